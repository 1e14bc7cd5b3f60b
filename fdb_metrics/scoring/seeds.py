"""One result from the results of the same samples under several seeds."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from fdb_metrics.core.results import Group
from fdb_metrics.core.statistics import Estimate


def merged_groups(groups: Sequence[Group]) -> Group:
    counts = {status: sum(group.counts[status] for group in groups) for status in groups[0].counts}
    return Group(groups[0].task, counts, groups[0].partial, merged_figures([group.metrics for group in groups]))


def merged_figures(figures: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    keys = dict.fromkeys(key for found in figures for key in found)
    return {key: _merged([found[key] for found in figures if key in found]) for key in keys}


def _merged(estimates: list[Estimate]) -> Estimate:
    """Playing a sample again does not make it another sample, so the interval is the seeds' mean and no narrower."""
    known = [found for found in estimates if found.value is not None]
    if not known:
        return estimates[0]
    values, intervals = [found.value or 0.0 for found in known], [found.ci for found in known if found.ci]
    ci = (
        (fmean(low for low, _ in intervals), fmean(high for _, high in intervals))
        if len(intervals) == len(known)
        else None
    )
    extras = {"seeds": len(known), "seed_min": min(values), "seed_max": max(values)}
    extras |= {"seed_std": stdev(values)} if len(values) > 1 else {}
    for case in ("worst", "best") if any("worst" in found.extras for found in estimates) else ():
        extras[case] = fmean(found.extras.get(case, found.value or 0.0) for found in estimates)
    for test in ("p", "p_holm"):
        extras |= (
            {test: max(found.extras[test] for found in known)} if all(test in found.extras for found in known) else {}
        )
    return Estimate(fmean(values), round(fmean(found.n for found in known)), ci, extras)
