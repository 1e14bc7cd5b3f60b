"""Gathering the clips of many threads into batches for one GPU."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

from fdb_datasets.errors import BadInput
from fdb_metrics.backends.threads import giving_up_the_core

T = TypeVar("T")


class Batches(Generic[T]):
    """`run(items, length, rows)` pads its items to that shape. While one batch runs, the next ones fill up."""

    def __init__(self, run: Callable[[Sequence[Any], int, int], list[T]], out_of_memory: type[Exception]) -> None:
        self._run, self._out_of_memory = run, out_of_memory
        self._waiting: dict[int, list[tuple[Any, Future[T]]]] = defaultdict(list)
        self._rows_that_fit: dict[int, int] = {}
        self._queue_lock, self._device_lock = threading.Lock(), threading.Lock()

    def result(self, item: Any, length: int, rows: int) -> T:
        """For a job of `run_all`. Only items of one length share a batch."""
        own = Future[T]()
        with self._queue_lock:
            self._waiting[length].append((item, own))
        with giving_up_the_core(), self._device_lock:
            while not own.done():
                self._run_next(length, self._rows_that_fit.get(length, rows))
        return own.result()

    def _run_next(self, length: int, rows: int) -> None:
        with self._queue_lock:
            items, futures = zip(*self._waiting[length][:rows], strict=True)
        try:
            for future, result in zip(futures, self._run(items, length, rows), strict=True):
                future.set_result(result)
        except self._out_of_memory:
            if rows > 1:
                self._rows_that_fit[length] = rows // 2
                return
            futures[0].set_exception(BadInput("the GPU has too little free memory for this clip. Try --device cpu"))
        except Exception as error:  # each clip's own thread raises it
            for future in futures:
                future.set_exception(error)
        with self._queue_lock:
            del self._waiting[length][: len(futures)]
