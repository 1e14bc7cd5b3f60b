"""The step over many samples that every task has, and the shape of the four v1 tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fdb_datasets import catalog
from fdb_metrics.core.measures import Measure, estimates
from fdb_metrics.core.options import Options
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Finding, Heard, Reference, Verdict
from fdb_metrics.core.statistics import Estimate

Figures = dict[str, Estimate]


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    measures: tuple[Measure, ...]
    size: int | None = None  # of a group in the release, where all have the same
    rubrics: tuple[str, ...] = ()
    needs_judge: bool = False  # for its main figures, so that a sample without a verdict is always `unjudged`
    aggregate: Callable[[Sequence[Verdict], Options], Figures] | None = None  # where plain means will not do
    # Figures across sibling groups, given their verdicts by the last part of each group's name.
    overall: Callable[[Mapping[str, Sequence[Verdict]], Options], Figures] | None = None

    def figures(self, verdicts: Sequence[Verdict], options: Options) -> Figures:
        return self.aggregate(verdicts, options) if self.aggregate else estimates(self.measures, verdicts)

    def release_size(self, subset: str) -> int:
        released = catalog.RELEASED.get(subset)
        if released and released.task == self.name:
            return released.size
        return self.size or catalog.unofficial_subset(subset, self.name).size


@dataclass(frozen=True, kw_only=True)
class ClipTask(Task):
    examine: Callable[[Heard, Reference, Protocol], Finding]
    listens_from: Callable[[Reference], float | None] = lambda reference: None  # None: to the whole clip
    needs_speech: bool = False
    speech_decimals: int | None = None  # the rounding of detected speech times
