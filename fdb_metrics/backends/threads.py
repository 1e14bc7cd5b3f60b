"""Sharing the cores between clips without disturbing the caller's torch settings."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from typing import Any, ParamSpec, TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")
P = ParamSpec("P")

MAX_WORKERS = 16

# Importing torch, transformers and Silero from two threads at once can leave them half initialised.
LOADING = threading.RLock()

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


def run_all(jobs: Sequence[Callable[[], T]], workers: int, activity: str, unit: str) -> list[T]:
    """With a progress bar. The first exception ends it, without waiting for the rest."""
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(job) for job in jobs]
        with progress(len(jobs), activity, unit) as bar:
            for future in as_completed(futures):
                future.result()
                bar.update()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [future.result() for future in futures]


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
