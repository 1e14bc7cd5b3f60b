"""Ways to keep a few wild values out of a mean or a test."""

from collections.abc import Callable, Sequence

import numpy as np

TRIM = 5  # per cent, at each end


def by_percentile(values: Sequence[float]) -> list[float]:
    """Among distinct values, this drops the two extremes however few there are."""
    return _within(values, *np.percentile(values, [TRIM, 100 - TRIM]))


def by_rank(values: Sequence[float]) -> list[float]:
    from scipy import stats

    return stats.trimboth(values, TRIM / 100).tolist()


def bounds(values: Sequence[float], rule: str) -> tuple[float, float]:
    from scipy import stats

    if rule == "iqr":
        low, high = np.percentile(values, [25, 75])
        return low - 1.5 * (high - low), high + 1.5 * (high - low)
    if rule == "mad" and (reach := 3.5 * 1.4826 * stats.median_abs_deviation(values)):
        return np.median(values) - reach, np.median(values) + reach
    if rule == "zscore" and (reach := 3 * np.std(values, ddof=1)):
        return np.mean(values) - reach, np.mean(values) + reach
    return -np.inf, np.inf


def filtered(values: Sequence[float], rule: str, trimmed: Callable[[Sequence[float]], list[float]]) -> list[float]:
    if len(values) < 3:
        return list(values)
    if rule == "winsor":
        return np.clip(values, *np.percentile(values, [TRIM, 100 - TRIM])).tolist()
    return trimmed(values) if rule == "trim" else _within(values, *bounds(values, rule))


def _within(values: Sequence[float], low: float, high: float) -> list[float]:
    return [value for value in values if low <= value <= high]
