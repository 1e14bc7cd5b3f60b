"""Sharing the cores between clips without disturbing the caller's torch settings."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_WORKERS = 16

# Importing torch, transformers and Silero from two threads at once can leave them half initialised.
LOADING = threading.RLock()

_settings_lock = threading.Lock()
_borrowers = 0
_callers_threads = 0


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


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
