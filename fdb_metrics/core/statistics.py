"""Means with 95% intervals, and paired differences. Both resample whole clusters, never the items inside one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import fsum
from typing import Any, NamedTuple

import numpy as np

RESAMPLES, BATCH = 2000, 100
_BOOTSTRAP = {"n_resamples": RESAMPLES, "batch": BATCH, "method": "percentile", "rng": 0}


class Tally(NamedTuple):
    """One cluster's share of a mean."""

    total: float
    weight: float


@dataclass(frozen=True)
class Estimate:
    value: float | None
    n: int
    ci: tuple[float, float] | None = None
    extras: Mapping[str, float] = field(default_factory=dict)  # such as std, p, or the worst and best case

    def plus(self, **extras: float) -> "Estimate":
        return replace(self, extras={**self.extras, **extras})

    def rounded(self, decimals: int, *extras: str) -> "Estimate":
        """As an official script prints it."""
        if self.value is None:
            return self
        ci = self.ci and (round(self.ci[0], decimals), round(self.ci[1], decimals))
        more = {key: round(self.extras[key], decimals) for key in extras if key in self.extras}
        return replace(self, value=round(self.value, decimals), ci=ci).plus(**more)


def mean(tallies: Sequence[Tally]) -> float:
    return fsum(tally.total for tally in tallies) / fsum(tally.weight for tally in tallies)


def interval(tallies: Sequence[Tally], is_rate: bool) -> tuple[float, float] | None:
    from scipy import stats

    value = mean(tallies)
    if is_rate and (value in (0, 1) or all(tally.weight == 1 for tally in tallies)):
        # Unlike a bootstrap, Wilson's interval does not claim certainty when every sample agrees.
        low, high = stats.binomtest(round(value * len(tallies)), len(tallies)).proportion_ci(method="wilson")
        return float(low), float(high)
    if len(tallies) < 2:
        return None
    totals, weights = np.array(sorted(tallies)).T  # sorted, so that the order of the samples cannot move the interval
    if (weights == 1).all():
        return _around(value, stats.bootstrap([totals], np.mean, **_BOOTSTRAP))
    return _around(value, stats.bootstrap([totals, weights], _ratio, paired=True, **_BOOTSTRAP))


def paired_difference(pairs: Sequence[tuple[Tally, Tally]]) -> Estimate:
    """The second side's mean minus the first's. `p` is McNemar's exact test for yes-or-no outcomes, and otherwise
    comes from swapping the sides of random pairs. Equal sides give 1."""
    from scipy import stats

    if not all(any(pair[side].weight for pair in pairs) for side in (0, 1)):
        return Estimate(None, 0)
    ordered = sorted(pairs)
    first, second = np.array(ordered, dtype=float).transpose(1, 2, 0)
    value = mean([pair[1] for pair in ordered]) - mean([pair[0] for pair in ordered])
    if len(pairs) < 2:
        return Estimate(value, 1, extras={"p": 1.0})

    def difference(*columns: Any, axis: int) -> Any:
        return _ratio(columns[2], columns[3], axis) - _ratio(columns[0], columns[1], axis)

    if all(tally in ((0, 1), (1, 1)) for pair in pairs for tally in pair):
        return _paired_rates(first[0], second[0], value)
    ci = _around(value, stats.bootstrap([*first, *second], difference, paired=True, **_BOOTSTRAP))
    is_exact = 2 ** len(pairs) <= RESAMPLES
    chance = np.random.default_rng(0)
    swaps = (
        [np.array(list(product((0, 1), repeat=len(pairs))))]
        if is_exact
        else (chance.random((BATCH, len(pairs))) < 0.5 for _ in range(RESAMPLES // BATCH))
    )
    moved = np.concatenate([batch @ (second - first).T for batch in swaps])
    swapped = difference(*(first.sum(axis=1) + moved).T[..., None], *(second.sum(axis=1) - moved).T[..., None], axis=1)
    as_large = int((np.abs(swapped) >= abs(value) - 1e-12).sum())
    return Estimate(
        value, len(pairs), ci, {"p": as_large / len(moved) if is_exact else (as_large + 1) / (RESAMPLES + 1)}
    )


def _paired_rates(first: Any, second: Any, value: float) -> Estimate:
    """With Newcombe's interval, since a bootstrap would claim certainty when every pair changes the same way."""
    from scipy import stats

    if not (changes := int((first != second).sum())):
        return Estimate(0.0, len(first), (0.0, 0.0), {"p": 1.0})
    rates = [stats.binomtest(int(side.sum()), len(side)) for side in (first, second)]
    (down, up), (fall, rise) = (
        np.abs(np.array(rate.proportion_ci(method="wilson")) - rate.statistic) for rate in rates
    )
    phi = np.corrcoef(first, second)[0, 1] if first.std() and second.std() else 0.0
    below, above = (float(np.sqrt(max(0.0, a * a + b * b - 2 * phi * a * b))) for a, b in ((fall, up), (rise, down)))
    p = float(stats.binomtest(int((second > first).sum()), changes).pvalue)
    return Estimate(value, len(first), (value - below, value + above), {"p": p})


def mean_of_rates(rates: Sequence[Estimate], scale: float = 1.0) -> Estimate:
    """The plain mean of independent rates. Its interval combines theirs (Zou and Donner's MOVER)."""
    values, lows, highs = np.array([(rate.value, *(rate.ci or (0.0, 1.0))) for rate in rates], float).T * scale
    value = float(values.mean())
    below, above = (float(np.linalg.norm(values - edges)) / len(rates) for edges in (lows, highs))
    found = Estimate(value, sum(rate.n for rate in rates), (value - below, value + above))
    if not any("worst" in rate.extras for rate in rates):
        return found
    cases = {case: [rate.extras.get(case, rate.value or 0.0) for rate in rates] for case in ("worst", "best")}
    return found.plus(**{case: scale * fsum(values) / len(values) for case, values in cases.items()})


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)[np.argsort(order)].tolist()


def _ratio(totals: Any, weights: Any, axis: int) -> Any:
    return totals.sum(axis) / np.maximum(weights.sum(axis), 1e-300)  # a resample can hold no item at all


def _around(value: float, result: Any) -> tuple[float, float]:
    """Rounding can put a mean an ulp outside an interval of equal values."""
    return min(value, float(result.confidence_interval.low)), max(value, float(result.confidence_interval.high))
