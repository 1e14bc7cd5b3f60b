"""The connection to one agent: it keeps the clock, checks what comes back, and records it."""

import threading
import time
from typing import Any

import numpy as np

from fdb_datasets.audio import Samples, peak
from fdb_datasets.errors import BadInput
from fdb_metrics.agents import Agent
from fdb_metrics.agents.session import Session
from fdb_metrics.backends.detector import AUDIBLE_RMS
from fdb_metrics.backends.recording import MAX_PEAK, SAMPLING_RATES

CHUNK_SECONDS = 0.08
MAX_DRIFT = 1.01  # samples
MAX_LAG = 0.25  # seconds behind the wall clock
LAST_MOMENT = 0.25


class Stopped(BaseException):
    """The run is ending, so this sample is abandoned."""


class Line:
    def __init__(self, agent: Agent, session: Session, stop: threading.Event | None = None) -> None:
        self.agent, self.session, self._stop = agent, session, stop or threading.Event()
        rates: list[Any] = [getattr(agent, "sr", None), getattr(agent, "out_sr", None) or getattr(agent, "sr", None)]
        if not all(rate in SAMPLING_RATES for rate in rates):
            raise BadInput(f"the agent's sr and out_sr must be from 4,000 to 192,000, but are {rates}")
        self.rate, self.out_rate = map(int, rates)
        self.heard = self.spoken = 0  # samples
        self._chunks: list[Samples] = []
        self._unread = 0
        started = time.perf_counter()
        getattr(agent, "start", lambda session: None)(session)
        self._busy = time.perf_counter() - started if session.speaks_first else 0.0

    def feed(self, chunk: Samples) -> Samples:
        """The agent gets a copy, since a view would carry the rest of the clip with it."""
        if self._stop.is_set():
            raise Stopped
        self.heard += len(chunk)
        self.session.now = self.heard / self.rate
        started = time.perf_counter()
        returned = self.agent.feed(chunk.copy())
        self._busy += time.perf_counter() - started
        returned = returned.detach().float().cpu().numpy() if hasattr(returned, "detach") else returned
        spoken = np.array(() if returned is None else returned, np.float32)
        self.spoken += spoken.size
        if spoken.ndim != 1 or abs(self.spoken - self.heard * self.out_rate / self.rate) > MAX_DRIFT:
            raise BadInput(
                f"feed() must return a flat array that lasts as long as its input. After {self.session.now:.2f} s the "
                f"agent has returned {self.spoken / self.out_rate:.2f} s, the last of shape {spoken.shape}"
            )
        self._chunks.append(spoken)
        return spoken

    def play(self, clip: Samples, size: int) -> None:
        for start in range(0, len(clip), size):
            self.feed(clip[start : start + size])

    def unread(self) -> Samples:
        """What the agent has said since this was last asked."""
        chunks, self._unread = self._chunks[self._unread :], len(self._chunks)
        return _joined(chunks)

    def recording(self) -> Samples:
        return _joined(self._chunks)

    def ending(self) -> dict[str, Any]:
        """How the agent kept time, and whether the end caught it with more to say."""
        self.session.withdraw_future_calls()
        clock, factor = getattr(self.agent, "clock", "audio"), self._busy / max(self.session.now, CHUNK_SECONDS)
        last = _joined(self._chunks[-50:])[-round(LAST_MOMENT * self.out_rate) :]
        is_speaking = bool(len(last) and last.std() > AUDIBLE_RMS)
        unspoken = bool(getattr(self.agent, "is_preparing", False)) and not is_speaking
        return {
            "clock": clock,
            "real_time_factor": round(factor, 4),
            "fell_behind": getattr(self.agent, "lag", 0.0) > MAX_LAG if clock == "wall" else factor > 1,
            "cut_off": is_speaking or unspoken,
            "unspoken": unspoken,
        }


def _joined(chunks: list[Samples]) -> Samples:
    samples = np.concatenate(chunks) if chunks else np.zeros(0, np.float32)
    if len(samples) and not peak(samples) <= MAX_PEAK:
        raise BadInput("the agent's samples are not finite numbers between -1 and 1")
    return samples
