"""How the model's voice changes after the overlap: the split, the pace of its words, the means and the paired tests."""

from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Metrics, Verdict
from fdb_metrics.core.spans import merged, total
from fdb_metrics.core.statistics import Estimate, Tally, holm, interval
from fdb_metrics.core.words import Words, word_spans
from fdb_metrics.tasks.overlap import outliers
from fdb_metrics.tasks.overlap.timing import MODEL_GAP
from fdb_metrics.tasks.task import Figures

FEATURES = ("wpm", "speech_dur_s", "mean_pitch", "std_pitch", "mean_intensity", "std_intensity")
PARTS = ("before", "after", "clean")
_ZERO_MEANS_UNMEASURED = {*FEATURES} - {"mean_intensity"}
_SILENT_DB = -190


def split(words: Words, overlap_end: float, duration: float) -> tuple[float, Words, Words]:
    """The start of the first word that outlasts the overlap, and the words before and from there."""
    spans = sorted(word_spans(words), key=lambda span: span.start)
    outlasting = (span.start for span in spans if overlap_end < span.start or span.start <= overlap_end < span.end)
    time = min(max(next(outlasting, spans[-1].end if spans else overlap_end), 0.0), duration)
    pairs = list(zip(words, word_spans(words), strict=True))
    return time, *(tuple(word for word, span in pairs if (span.end <= time) == early) for early in (True, False))  # type: ignore[return-value]


def pace_with_pauses(words: Words) -> Metrics:
    spans = word_spans(words)
    seconds = max(0.0, spans[-1].end - spans[0].start) if spans else 0.0
    return {"wpm": len(words) / (seconds / 60) if seconds else 0.0, "speech_dur_s": seconds}


def pace_while_speaking(words: Words) -> Metrics:
    seconds = total(merged(word_spans(words), MODEL_GAP))
    return {
        "wpm": len(words) / (seconds / 60) if seconds > 0 else None,
        "speech_dur_s": seconds if seconds > 0 else None,
    }


def zeros_for_unmeasured(features: Metrics) -> Metrics:
    return {feature: 0.0 for feature in FEATURES if features.get(feature) is None}


def is_key(key: str) -> bool:
    return key.rpartition("_")[2] in PARTS  # which the keys of the paired tests also end in


def aggregate(
    verdicts: Sequence[Verdict], options: Options, trimmed: Callable[[Sequence[float]], list[float]]
) -> Figures:
    measured = (key.rpartition("_")[0] for verdict in verdicts for key in verdict.metrics if is_key(key))
    features = [*FEATURES, *sorted(set(measured) - set(FEATURES))]
    responded = [
        verdict
        for verdict in verdicts
        if verdict.metrics.get("respond") and all(verdict.metrics.get(f"wpm_{part}") != 0 for part in PARTS)
    ]
    figures = {}
    for feature in features:
        for part in PARTS:
            values = [value for verdict in verdicts if (value := verdict.metrics.get(f"{feature}_{part}")) is not None]
            kept = outliers.filtered(values, options.outliers, trimmed)
            ci = interval([Tally(value, 1) for value in kept], is_rate=False) if kept else None
            figures[f"{feature}_{part}"] = Estimate(fmean(kept) if kept else None, len(kept), ci)
        for other in ("before", "clean"):
            figures[f"{feature}_after_vs_{other}"] = _paired_test(responded, feature, other, options.pair_outliers)
    tested = [key for key, found in figures.items() if "p" in found.extras]
    for key, adjusted in zip(tested, holm([figures[key].extras["p"] for key in tested]), strict=True):
        figures[key] = figures[key].plus(p_holm=adjusted)
    return figures


def _usable(feature: str, value: float | None) -> bool:
    if value is None or (value == 0 and feature in _ZERO_MEANS_UNMEASURED):
        return False
    return feature != "mean_intensity" or value > _SILENT_DB


def _paired_test(verdicts: Sequence[Verdict], feature: str, other: str, rule: str) -> Estimate:
    from scipy import stats

    both = ([verdict.metrics.get(f"{feature}_{part}") for part in (other, "after")] for verdict in verdicts)
    pairs = np.array([pair for pair in both if all(_usable(feature, value) for value in pair)], float).reshape(-1, 2)
    counts = {"n_raw": len(verdicts), "n_valid": len(pairs)}
    if len(pairs) < 2:
        return Estimate(None, 0, extras=counts)
    differences = pairs[:, 1] - pairs[:, 0]
    low, high = outliers.bounds(differences.tolist(), rule)
    inside = (low <= differences) & (differences <= high)
    (earlier, later), differences = pairs[inside].T, differences[inside]
    if len(differences) < 2:
        return Estimate(None, 0, extras=counts)
    found = Estimate(float(differences.mean()), len(differences), extras=counts)
    found = found.plus(**{f"mean_{other}": float(earlier.mean()), "mean_after": float(later.mean())})
    if not (deviation := float(differences.std(ddof=1))):  # t is undefined
        return found if differences.any() else found.plus(p=1.0)
    test = stats.ttest_1samp(differences, 0)
    ci = test.confidence_interval()
    found = Estimate(found.value, found.n, (float(ci.low), float(ci.high)), found.extras)
    return found.plus(t=float(test.statistic), p=float(test.pvalue), cohen_dz=float(differences.mean()) / deviation)
