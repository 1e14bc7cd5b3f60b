"""From per-sample metrics to a reported number."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from statistics import pstdev
from typing import Literal

from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.statistics import Estimate, Tally, interval, mean


@dataclass(frozen=True)
class Measure:
    """The mean of one per-sample metric over the samples for which it is defined."""

    key: str
    of: str
    is_rate: bool = False
    better: Literal["lower", "higher"] | None = None
    is_main: bool = False  # a figure that is neither better high nor low is otherwise a diagnostic
    is_aside: bool = False  # a diagnostic, although it is better one way
    judged: str | None = None  # the rubric that it depends on
    per: str | None = None  # the metric that counts the items which `of` is the mean of; items are pooled
    weight: str | None = None  # as `per`, for an amount that is not a count
    pending: str | None = None  # the metric that counts further items, which await a judge
    spread: Callable[[Sequence[float]], Mapping[str, float]] | None = None

    @property
    def needs_judge(self) -> bool:
        return bool(self.judged or self.pending)

    @property
    def is_diagnostic(self) -> bool:
        return self.is_aside or not (self.better or self.is_main)


def population_std(values: Sequence[float]) -> dict[str, float]:
    return {"std": pstdev(values)}


def tally(measure: Measure, verdict: Verdict) -> Tally:
    value, counted_by = verdict.metrics.get(measure.of), measure.per or measure.weight
    weight = verdict.metrics.get(counted_by) if counted_by else 1
    if value is None or not weight:
        return Tally(0, 0)
    return Tally(round(value * weight) if measure.is_rate else value * weight, weight)


def estimate(measure: Measure, verdicts: Sequence[Verdict]) -> Estimate:
    clusters: dict[object, list[Tally]] = defaultdict(list)
    for position, verdict in enumerate(verdicts):
        if (share := tally(measure, verdict)).weight:
            clusters[verdict.cluster or position].append(share)
    shares = [share for cluster in clusters.values() for share in cluster]
    hits, n = fsum(share.total for share in shares), len(shares)
    if measure.per:
        n = round(fsum(share.weight for share in shares))

    extras: dict[str, float] = {}
    if shares and measure.spread:
        extras |= measure.spread([share.total / share.weight for share in shares])
    if measure.is_rate and measure.better and (unknown := sum(_unknown(measure, verdict) for verdict in verdicts)):
        low, high = hits / (n + unknown), (hits + unknown) / (n + unknown)
        extras |= {"worst": high, "best": low} if measure.better == "lower" else {"worst": low, "best": high}
    if not shares:
        return Estimate(None, 0, extras=extras)
    pooled = [Tally(*map(fsum, zip(*cluster, strict=True))) for cluster in clusters.values()]
    return Estimate(mean(shares), n, interval(pooled, measure.is_rate), extras)


def estimates(measures: Iterable[Measure], verdicts: Sequence[Verdict]) -> dict[str, Estimate]:
    return {measure.key: estimate(measure, verdicts) for measure in measures}


def _unknown(measure: Measure, verdict: Verdict) -> int:
    """How many of this sample's outcomes could have gone either way."""
    if measure.pending and measure.pending in verdict.metrics:
        return int(verdict.metrics[measure.pending] or 0)
    if verdict.status == "scored" or measure.of in verdict.metrics:
        return 0
    return verdict.items.get(measure.per or "", 1)
