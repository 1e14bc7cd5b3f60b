"""Duplex-MPE's view of the model's speech: runs of voicing, which steer the playback, and episodes, which are saved."""

from math import gcd

import numpy as np

from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.silero import FRAME, StreamingDetector

ONSET, OFFSET = 0.5, 0.35
OPENING_FRAMES, HANGOVER_FRAMES, FINISHED_FRAMES = 4, 25, 63


class FrameResampler:
    """What `resample_poly` gives for each frame with only its past beside it, for many frames at once."""

    def __init__(self, rate: int) -> None:
        from scipy import signal

        if rate * FRAME % RATE:
            raise BadInput(f"Duplex-MPE needs an output rate such as 16, 24 or 48 kHz, not {rate} Hz")
        self.size = rate * FRAME // RATE
        self._up, self._down = RATE // gcd(rate, RATE), rate // gcd(rate, RATE)
        factor = max(self._up, self._down)
        self._filter = None if factor == 1 else signal.firwin(20 * factor + 1, 1 / factor, window=("kaiser", 5.0))
        self._past = np.zeros(self._down * (10 * factor // (self._up * self._down) + 1), np.float32)

    def __call__(self, frames: Samples) -> Samples:
        from scipy import signal

        if self._filter is None:
            return frames
        samples = np.concatenate([self._past, frames])
        windows = np.lib.stride_tricks.sliding_window_view(samples, len(self._past) + self.size)[:: self.size]
        self._past = samples[-len(self._past) :]
        resampled = np.zeros((len(windows), FRAME), np.float32)
        if (sounding := windows.any(axis=1)).any():  # most models are digitally silent most of the time
            found = signal.resample_poly(
                windows[sounding].astype(np.float64), self._up, self._down, axis=1, window=self._filter
            )
            resampled[sounding] = found[:, -FRAME:]
        return resampled


class Voicing:
    """Times are frames of 32 ms. Audio can be handed over in any pieces, so it is put off until a decision needs it."""

    def __init__(self, rate: int) -> None:
        self._resample, self._detector = FrameResampler(rate), StreamingDetector()
        self.frame_size, self._rest = self._resample.size, np.zeros(0, np.float32)
        self.now = 0
        self.opening = 0  # loud frames in a row, while no run is open
        self.is_open = False
        self.run_starts: list[int] = []
        self.last_run_end: int | None = None
        self._episodes: list[tuple[int, int]] = []
        self._episode_start: int | None = None
        self._loud = self._quiet = 0

    @property
    def is_finished(self) -> bool:
        return not self.is_open and self.last_run_end is not None and self.now - self.last_run_end >= FINISHED_FRAMES

    def hear(self, samples: Samples) -> None:
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) - len(samples) % self.frame_size
        self._rest = samples[whole:]
        for probability in self._detector.probabilities(self._resample(samples[:whole])) if whole else ():
            self._follow(probability)

    def _follow(self, probability: float) -> None:
        self.now += 1
        self._loud = self._loud + 1 if probability >= ONSET else 0
        self._quiet = self._quiet + 1 if probability < OFFSET else 0
        if self.is_open and self._quiet:
            self.is_open, self.last_run_end = False, self.now - 1
        elif not self.is_open and self._loud >= OPENING_FRAMES:
            self.is_open = True
            self.run_starts.append(self.now - OPENING_FRAMES)
            self._episode_start = self.run_starts[-1] if self._episode_start is None else self._episode_start
        self.opening = 0 if self.is_open else self._loud
        if self._episode_start is not None and self._quiet >= HANGOVER_FRAMES:
            self._episodes.append((self._episode_start, self.now - HANGOVER_FRAMES))
            self._episode_start = None

    def episodes(self, trim_last: bool) -> list[tuple[int, int]]:
        if self._episode_start is None:
            return self._episodes
        return [*self._episodes, (self._episode_start, self.now - self._quiet * trim_last)]
