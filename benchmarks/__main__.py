"""Every speed ratio, with both sides measured in this run. The exit status is 1 if a verdict differs."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ("transcribing", "detecting", "streaming", "playing")

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--outputs", type=Path, help="real outputs, as <system>/v1.0/<subset>/<id>/ (default: stand-ins)")
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
arguments = parser.parse_args()

agreed = []
for part in arguments.only:
    with tempfile.TemporaryDirectory(prefix="fdb-bench-") as scratch:
        agreed.append(import_module(f"benchmarks.{part}").measure(Path(scratch), arguments))
sys.exit(not all(agreed))
