"""Run from the checkout: `python -m benchmarks` for the ratios, `python -m benchmarks.scale` for sizes."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))  # for the loopback Hub and the tiny models
