"""The bundled demo set, written and voiced by `scripts/voice_demo_set.py`. Its scores are never a benchmark result."""

from pathlib import Path

CLIPS = Path(__file__).parent / "clips"
REPLIES = Path(__file__).parent / "replies"  # what the baseline agents say
