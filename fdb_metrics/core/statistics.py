"""Means with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Literal

import numpy as np

RESAMPLES = 2000


@dataclass(frozen=True)
class Measure:
    """A reported number: the mean of one per-sample metric over the samples for which it is defined."""

    key: str
    of: str
    is_rate: bool = False
    better: Literal["lower", "higher"] | None = None  # None marks a diagnostic
    with_std: bool = False


@dataclass(frozen=True)
class Estimate:
    value: float | None
    n: int
    ci: tuple[float, float] | None = None
    std: float | None = None
    worst: float | None = None  # if every unscored sample had gone against the system
    best: float | None = None


def estimate(measure: Measure, values: Sequence[float], unscored: int = 0) -> Estimate:
    worst = best = None
    if unscored and measure.is_rate and measure.better:
        low, high = (hits / (len(values) + unscored) for hits in (sum(values), sum(values) + unscored))
        worst, best = (high, low) if measure.better == "lower" else (low, high)
    if not values:
        return Estimate(None, 0, worst=worst, best=best)
    ci = _wilson(values) if measure.is_rate else _bootstrap(values)
    return Estimate(fmean(values), len(values), ci, pstdev(values) if measure.with_std else None, worst, best)


def _wilson(outcomes: Sequence[float]) -> tuple[float, float]:
    """Unlike a bootstrap, it does not claim certainty when every sample agrees."""
    from scipy import stats

    low, high = stats.binomtest(int(sum(outcomes)), len(outcomes)).proportion_ci(method="wilson")
    return float(low), float(high)


def _bootstrap(values: Sequence[float]) -> tuple[float, float] | None:
    from scipy import stats

    if len(values) < 2:
        return None
    ordered = sorted(values)  # so that the order of the samples cannot move the interval
    result = stats.bootstrap([ordered], np.mean, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0)
    mean = fmean(values)  # rounding can put it an ulp outside an interval of equal values
    return min(mean, float(result.confidence_interval.low)), max(mean, float(result.confidence_interval.high))
