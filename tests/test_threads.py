import threading
import time
from functools import partial

import pytest

from fdb_metrics.backends.batches import Batches
from fdb_metrics.backends.threads import run_all


def test_spare_threads_start_no_job_unless_a_core_is_given_up():
    running, peaks = set(), []

    def job(number):
        running.add(number)
        time.sleep(0.002)
        peaks.append(len(running))
        running.remove(number)
        return number

    assert run_all([partial(job, number) for number in range(40)], 2, "", "", spare=20) == list(range(40))
    assert max(peaks) <= 2


def test_clips_that_wait_for_the_device_gather_by_length():
    arrived, sizes = threading.Semaphore(0), []

    def run(items, length, rows):
        for _ in range(0 if sizes else 17):  # the first batch lasts until every job has begun
            assert arrived.acquire(timeout=10)
        time.sleep(0.1)
        sizes.append(len(items))
        return [(item, length) for item in items]

    batches = Batches(run, MemoryError)
    jobs = [partial(lambda n: (arrived.release(), batches.result(n, n % 2, 4))[1], n) for n in range(17)]
    assert run_all(jobs, 1, "", "", spare=20) == [(n, n % 2) for n in range(17)]
    assert sum(sizes) == 17 and max(sizes) == 4 and len(sizes) <= 6


def test_a_batch_that_fails_leaves_nothing_behind_for_the_next():
    batches = Batches(lambda items, length, rows: [1 / item for item in items], MemoryError)
    with pytest.raises(ZeroDivisionError):
        run_all([partial(batches.result, 0, 1, 4)], 1, "", "")
    assert run_all([partial(batches.result, 2, 1, 4)], 1, "", "") == [0.5]
