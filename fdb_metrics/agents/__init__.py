"""Systems under test."""

from typing import Protocol

from fdb_datasets.audio import Samples


class Agent(Protocol):
    """Made afresh for each clip. It hears the user a frame at a time, and is told nothing else."""

    sampling_rate: int
    frame_size: int

    def step(self, frame: Samples) -> Samples:
        """Hear one frame, and return one frame of speech or silence."""
