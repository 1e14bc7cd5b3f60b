"""The shape that every task has: a step for one sample, and a step over many."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.results import Group
from fdb_metrics.core.samples import Finding, Heard, Reference, Verdict
from fdb_metrics.core.statistics import Measure, estimate


@dataclass(frozen=True)
class Task:
    name: str
    examine: Callable[[Heard, Reference, Protocol], Finding]
    measures: tuple[Measure, ...]
    listens_from: Callable[[Reference], float | None] = lambda reference: None  # None: to the whole clip
    needs_speech: bool = False
    speech_decimals: int | None = None  # the rounding of detected speech times

    def aggregate(self, verdicts: Sequence[Verdict], release_size: int) -> Group:
        statuses = Counter(verdict.status for verdict in verdicts)
        counts = {
            "expected": len(verdicts),
            "scored": statuses["scored"],
            "missing": statuses["missing"],
            "failed": statuses["failed"],
            "unjudged": 0,  # no judge is asked
        }
        metrics = {}
        for measure in self.measures:
            values = [value for verdict in verdicts if (value := verdict.metrics.get(measure.of)) is not None]
            metrics[measure.key] = estimate(measure, values, unscored=len(verdicts) - statuses["scored"])
        return Group(self.name, counts, len(verdicts) < release_size, metrics)
