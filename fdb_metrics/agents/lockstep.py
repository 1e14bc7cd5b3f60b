"""Letting several threads, one per sample, share each step of one batched model."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from fdb_datasets.audio import Samples


class Lockstep:
    """Whichever thread brings the last frame runs the step for all."""

    def __init__(self, step_all: Callable[[dict[int, Samples]], dict[int, Samples]], count: int) -> None:
        self._step_all, self._playing = step_all, set(range(count))
        self._frames: dict[int, Samples] = {}
        self._next = Future[dict[int, Samples]]()
        self._lock = threading.Lock()

    def step(self, slot: int, frame: Samples) -> Samples:
        with self._lock:
            self._frames[slot], result = frame, self._next
            self._step_if_ready()
        return result.result()[slot]

    def leave(self, slot: int) -> None:
        with self._lock:
            self._playing.discard(slot)
            self._step_if_ready()

    def _step_if_ready(self) -> None:
        if self._frames and self._playing <= self._frames.keys():
            frames, result = self._frames, self._next
            self._frames, self._next = {}, Future()
            try:
                result.set_result(self._step_all(frames))
            except BaseException as error:  # every waiting thread raises it
                result.set_exception(error)
