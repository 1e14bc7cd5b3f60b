"""Timing fresh processes, and sides that alternate because a machine's speed drifts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import ROOT


class Ran(NamedTuple):
    seconds: float
    megabytes: float  # at the peak
    output: str


def environment(home: Path, **more: str) -> dict[str, str]:
    """Caches of its own, beside the weights that this machine already has."""
    from huggingface_hub import constants

    return os.environ | {"HF_HOME": str(home), "HF_HUB_CACHE": constants.HF_HUB_CACHE, "PYTHONPATH": str(ROOT)} | more


def python(*arguments: object, env: dict[str, str]) -> Ran:
    """A child's peak memory starts at its parent's, so callers that report it import nothing heavy."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=errors, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        if child.returncode:
            sys.exit(f"{arguments} ended with status {child.returncode}:\n{errors.read()[-3000:]}")
        return Ran(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.read())


def alternating(sides: dict[str, Callable], rounds: int) -> dict[str, list]:
    results = [{name: side() for name, side in sides.items()} for _ in range(rounds)]
    return {name: [result[name] for result in results] for name in sides}


def show(label: str, reference: list[float], ours: list[float], target: float | None = None) -> None:
    ratio = median(reference) / median(ours)
    verdict = "" if target is None else f"  (target {target:g}x: {'met' if ratio >= target else 'MISSED'})"
    print(f"  {label:<48}{median(reference):7.2f} s /{median(ours):6.2f} s ={ratio:6.1f}x{verdict}", flush=True)
