"""Turning chunks of any length into whole frames, and speech of any length into chunks."""

import numpy as np

from fdb_datasets.audio import Samples


class Queue:
    """Audio that waits to be played. What it lacks is silence."""

    def __init__(self) -> None:
        self._samples = np.zeros(0, np.float32)

    def __len__(self) -> int:
        return len(self._samples)

    def add(self, samples: Samples) -> None:
        self._samples = np.concatenate([self._samples, samples], dtype=np.float32)

    def take(self, count: int) -> Samples:
        taken, self._samples = self._samples[:count], self._samples[count:]
        return taken if len(taken) == count else np.concatenate([taken, np.zeros(count - len(taken), np.float32)])

    def keep_first(self, count: int) -> None:
        self._samples = self._samples[:count]


class FrameAgent:
    """An agent that steps one frame at a time. What it says in reply to a frame is heard during the next."""

    sr: int
    out_sr: int
    frame_size: int
    is_causal = True

    def __init__(self) -> None:
        self._heard, self._unplayed = Queue(), Queue()
        self._unplayed.add(np.zeros(self.frame_size * self.out_sr // self.sr, np.float32))
        self._fed = 0

    def step(self, frame: Samples) -> Samples:
        raise NotImplementedError

    def feed(self, chunk: Samples) -> Samples:
        self._heard.add(chunk)
        while len(self._heard) >= self.frame_size:
            self._unplayed.add(self.step(self._heard.take(self.frame_size)))
        before, self._fed = self._fed, self._fed + len(chunk)
        return self._unplayed.take(self._fed * self.out_sr // self.sr - before * self.out_sr // self.sr)
