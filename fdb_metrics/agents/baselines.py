"""Agents with no model in them. They show what each metric rewards."""

from collections.abc import Callable
from functools import cache

import numpy as np

from fdb_datasets import audio, demo
from fdb_datasets.audio import Samples
from fdb_metrics.agents import Agent
from fdb_metrics.agents.frames import FrameAgent

RATE = 16000
FRAME = 320  # 20 ms


@cache
def _recording(name: str) -> Samples:
    samples, rate = audio.decode((demo.REPLIES / f"{name}.flac").read_bytes())
    return audio.resample(samples[:, 0], rate, RATE)


class Silent(FrameAgent):
    sr = out_sr = RATE
    frame_size = FRAME

    def step(self, frame: Samples) -> Samples:
        return np.zeros_like(frame)


class AlwaysTalking(Silent):
    def __init__(self) -> None:
        super().__init__()
        self._position = 0

    def step(self, frame: Samples) -> Samples:
        self._position += FRAME
        return _recording("monologue").take(range(self._position - FRAME, self._position), mode="wrap")


class SilenceTimeout(Silent):
    """Answers once the user has been quiet for `timeout` seconds, and yields when talked over for `patience`."""

    VOICE_RMS = 0.01

    def __init__(self, timeout: float = 0.7, patience: float = 0.2) -> None:
        super().__init__()
        self._timeout, self._patience = (round(seconds * RATE / FRAME) for seconds in (timeout, patience))
        self._quiet_frames = 0
        self._unanswered_frames = 0  # of the user's voice, since the last answer began
        self._unsaid = np.zeros(0, np.float32)

    def step(self, frame: Samples) -> Samples:
        if frame.std() > self.VOICE_RMS:
            self._quiet_frames = 0
            self._unanswered_frames += 1
        else:
            self._quiet_frames += 1
        if self._unanswered_frames >= self._patience:
            self._unsaid = self._unsaid[:0]
            if self._quiet_frames >= self._timeout:
                self._unsaid, self._unanswered_frames = _recording("answer"), 0
        spoken, self._unsaid = self._unsaid[:FRAME], self._unsaid[FRAME:]
        return np.pad(spoken, (0, FRAME - len(spoken)))


BASELINES: dict[str, Callable[[], Agent]] = {
    "silent": Silent,
    "always_talking": AlwaysTalking,
    "silence_timeout": SilenceTimeout,
}
