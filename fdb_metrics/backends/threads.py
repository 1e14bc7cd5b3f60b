"""Sharing the cores between clips without disturbing the caller's torch settings."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")
P = ParamSpec("P")

MAX_WORKERS = 16

# Importing torch and transformers from two threads at once can leave them half initialised.
LOADING = threading.RLock()

_own = threading.local()
_settings_lock = threading.Lock()
_borrowers = 0
_callers_threads = 0


def loaded_once(load: Callable[P, T]) -> Callable[P, T]:
    """As `functools.cache`, but a second thread waits for the first one's result."""
    remembered: Any = cache(load)

    def once(*args: P.args, **kwargs: P.kwargs) -> T:
        with LOADING:
            return remembered(*args, **kwargs)

    return once


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


def progress(total: int | None, activity: str, unit: str) -> Any:
    delay, pace = (0, 0.2) if sys.stderr.isatty() else (2, 5)  # a log file should not fill up with bars
    return tqdm(None, activity, total, False, unit=unit, delay=delay, mininterval=pace, disable=total == 0)


def run_all(jobs: Sequence[Callable[[], T]], workers: int, activity: str, unit: str, spare: int = 0) -> list[T]:
    """In order, `workers` at a time, with a progress bar. Up to `spare` more can be `giving_up_the_core`. The first
    exception ends it, without waiting for the rest."""
    cores, turns, ended = threading.Semaphore(workers), iter(enumerate(jobs)), threading.Event()
    results: list[Any] = [None] * len(jobs)
    finished: SimpleQueue[BaseException | None] = SimpleQueue()
    unstarted = iter(range(min(len(jobs), workers + spare)))

    def recruit() -> None:
        if next(unstarted, None) is not None:
            threading.Thread(target=work).start()

    def work() -> None:
        _own.cores, _own.recruit = cores, recruit
        with cores:
            try:
                while not ended.is_set() and (turn := next(turns, None)):
                    results[turn[0]] = turn[1]()
                    finished.put(None)
            except BaseException as error:
                finished.put(error)

    try:
        for _ in range(workers):
            recruit()
        with progress(len(jobs), activity, unit) as bar:
            for _ in jobs:
                if error := finished.get():
                    raise error
                bar.update()
    finally:
        ended.set()
    return results


def is_one_of_many() -> bool:
    """Whether this is a job of `run_all`, and not a model's reply whose delay is being measured."""
    return hasattr(_own, "cores")


@contextmanager
def giving_up_the_core() -> Iterator[None]:
    """Within a job of `run_all`, let the next job start while this one waits."""
    _own.recruit()
    _own.cores.release()
    try:
        yield
    finally:
        _own.cores.acquire()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """One core per clip beats all cores on each clip in turn, and makes a result independent of the core count."""
    import torch

    global _borrowers, _callers_threads
    with _settings_lock:
        current = torch.get_num_threads()
        if _borrowers == 0:
            _callers_threads = current
        _borrowers += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _settings_lock:
            _borrowers -= 1
            torch.set_num_threads(_callers_threads)
