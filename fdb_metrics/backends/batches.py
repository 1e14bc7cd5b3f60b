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
        self._rows: dict[int, int] = {}
        self._changed, self._is_busy = threading.Condition(), False

    def result(self, item: Any, length: int, rows: int) -> T:
        """For a job of `run_all`. Only items of one length share a batch."""
        own = Future[T]()
        with self._changed:
            self._waiting[length].append((item, own))
            self._rows.setdefault(length, rows)
        with giving_up_the_core():
            while self._takes_the_device(own):
                try:
                    self._run_the_fullest()
                finally:
                    with self._changed:
                        self._is_busy = False
                        self._changed.notify_all()
        return own.result()

    def _takes_the_device(self, own: Future[T]) -> bool:
        """False once another thread's batch has brought this one's result."""
        with self._changed:
            self._changed.wait_for(lambda: own.done() or not self._is_busy)
            if own.done():
                return False
            self._is_busy = True
            return True

    def _run_the_fullest(self) -> None:
        with self._changed:
            length = max(self._waiting, key=lambda length: len(self._waiting[length]) / self._rows[length])
            items, futures = zip(*self._waiting[length][: (rows := self._rows[length])], strict=True)
        try:
            for future, result in zip(futures, self._run(items, length, rows), strict=True):
                future.set_result(result)
        except self._out_of_memory:
            if rows > 1:
                self._rows[length] = rows // 2
                return
            futures[0].set_exception(BadInput("the GPU has too little free memory for this clip. Try --device cpu"))
        except Exception as error:  # each clip's own thread raises it
            for future in futures:
                future.set_exception(error)
        with self._changed:
            del self._waiting[length][: len(futures)]
