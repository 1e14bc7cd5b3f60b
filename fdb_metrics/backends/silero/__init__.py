"""Silero's speech probabilities for audio that is still arriving. The weights are those of version 6.2.1: Duplex-MPE
prescribes them, and later ones find other speech."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.threads import LOADING

FRAME, FRAME_SECONDS = 512, 0.032  # at 16 kHz
CONTEXT = 64
FRAMES_AT_ONCE = 512


@cache
def _network() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    weights = Path(__file__).with_name("silero_vad_6.2.1.onnx")
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


class StreamingDetector:
    def __init__(self) -> None:
        with LOADING:
            self._network = _network()
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._context = np.zeros(CONTEXT, np.float32)

    def probabilities(self, frames: Samples) -> list[float]:
        """Of any number of whole frames."""
        samples = np.concatenate([self._context, frames.ravel()], dtype=np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(samples, CONTEXT + FRAME)[::FRAME]
        self._context, found = samples[-CONTEXT:], []
        for start in range(0, len(windows), FRAMES_AT_ONCE):
            inputs = _without_repeated_silence(windows[start : start + FRAMES_AT_ONCE]) | self._state
            block, self._state["h"], self._state["c"] = self._network.run(["speech_probs", "hn", "cn"], inputs)
            found += block.ravel().tolist()
        return found


def _without_repeated_silence(windows: Samples) -> dict[str, Any]:
    """The convolutions are most of the work, and give the same for every frame of digital silence."""
    distinct: Any = windows.any(axis=1)
    silent = np.flatnonzero(~distinct)
    distinct[silent[:1]] = True
    order = np.cumsum(distinct, dtype=np.int64) - 1
    order[silent] = order[silent[:1]]
    return {"input": windows[distinct], "order": order}
