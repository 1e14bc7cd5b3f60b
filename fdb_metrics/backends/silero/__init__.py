"""Silero's speech probabilities, for a whole recording or for audio that is still arriving."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.silero.network import CONTEXT, FRAME, inputs_for, network_with

__all__ = ["BUNDLED", "FRAME", "FRAME_SECONDS", "HYSTERESIS", "StreamingDetector", "installed_weights"]

FRAME_SECONDS = 0.032
HYSTERESIS = 0.15  # speech goes on until the probability is this far below the threshold
FRAMES_AT_ONCE = 256
# Duplex-MPE prescribes these weights, and later ones find other speech.
BUNDLED = Path(__file__).with_name("silero_vad_6.2.1.safetensors")


@cache
def installed_weights() -> Path:
    return Path(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k.safetensors")))


class StreamingDetector:
    def __init__(self, weights: Path = BUNDLED) -> None:
        self._network = network_with(weights)
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._context = np.zeros(CONTEXT, np.float32)

    def probabilities(self, frames: Samples) -> list[float]:
        """Of any number of whole frames."""
        samples = np.concatenate([self._context, frames.ravel()], dtype=np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(samples, CONTEXT + FRAME)[::FRAME]
        self._context, found = samples[-CONTEXT:], []
        for start in range(0, len(windows), FRAMES_AT_ONCE):
            inputs = inputs_for(windows[start : start + FRAMES_AT_ONCE]) | self._state
            block, self._state["h"], self._state["c"] = self._network.run(None, inputs)
            found += block.ravel().tolist()
        return found
