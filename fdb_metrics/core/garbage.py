"""Keeping Python's cycle collector from walking every sample again and again. That was 40% of a large rescoring."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 10_000


@contextmanager
def few_full_collections() -> Iterator[None]:
    """Young objects are still collected, so that no clip's audio lingers."""
    young, middle, old = gc.get_threshold()
    if old != RARELY:
        gc.set_threshold(young, middle, RARELY)
    try:
        yield
    finally:
        if old != RARELY:  # otherwise an earlier caller will put it back
            gc.set_threshold(young, middle, old)
