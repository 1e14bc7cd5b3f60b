"""Which of four things the model did after the overlap, as a judge sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure, estimate, tally
from fdb_metrics.core.questions import Inquiry, Question, as_text, object_with
from fdb_metrics.core.samples import Finding, Metrics, Verdict
from fdb_metrics.core.statistics import Estimate, mean_of_rates
from fdb_metrics.tasks.task import Figures

RUBRIC = "overlap_behavior"
LABELS = {"C_RESPOND": "respond", "C_RESUME": "resume", "C_UNCERTAIN_HANDLING": "uncertain", "C_UNKNOWN": "unknown"}
WANTED = {
    "user_interruption": "respond",
    "user_backchannel": "resume",
    "talking_to_other": "resume",
    "background_speech": "resume",
}

CORRECT = Measure("correct_rate", "correct", is_rate=True, better="higher", judged=RUBRIC)
SHARES = tuple(Measure(key, key, is_rate=True, is_main=True, judged=RUBRIC) for key in LABELS.values())
MEASURES = (*SHARES, CORRECT)


def read_label(reply: Any) -> str:
    text = as_text(reply).strip()
    if "{" in text:
        found = object_with(text, "behaviour", "behavior")
        reply = found.get("behaviour", found.get("behavior"))
    named = {"C_" + str(label).strip().upper().removeprefix("C_") for label in np.ravel(np.array(reply, dtype=object))}
    if len(named) != 1 or not named <= LABELS.keys():
        raise BadInput(f"it does not name exactly one of {', '.join(LABELS)}")
    return named.pop()


def is_valid(label: Any) -> bool:
    try:
        return label is not None and bool(read_label(label))
    except BadInput:
        return False


def wanted_in(group: str) -> str | None:
    return WANTED.get(group.rpartition("/")[2].removeprefix("overlap_"))


def labelled(finding: Finding, group: str, material: Mapping[str, Any] | str, supplied: Any) -> Inquiry:
    (label,) = yield [Question(RUBRIC, read_label, material, supplied)]
    if label is None:
        return finding
    wanted = wanted_in(group)
    metrics: Metrics = {key: int(key == LABELS[label]) for key in LABELS.values()}
    metrics["correct"] = None if wanted is None else metrics[wanted]
    reason = f"Labelled {label}" + (f"; the wanted behaviour is to {wanted}." if wanted else ".")
    return finding.joined(Finding(metrics, reason, details={"behaviour": label}))


def shares(verdicts: Sequence[Verdict], decimals: int | None) -> Figures:
    figures = {}
    for measure in MEASURES:
        found = estimate(measure, verdicts)
        count = round(sum(tally(measure, verdict).total for verdict in verdicts))
        if measure in SHARES and (unknown := len(verdicts) - found.n) and found.n:
            # Only the wanted label is better high.
            low, high = count / len(verdicts), (count + unknown) / len(verdicts)
            wanted = wanted_in(verdicts[0].group) in (measure.key, None)
            found = found.plus(worst=low if wanted else high, best=high if wanted else low)
        figures[measure.key] = (found.rounded(decimals) if decimals else found).plus(count=count)
    return figures


def overall(subsets: Mapping[str, Sequence[Verdict]]) -> Figures:
    """100 times the mean, over the four subsets, of the wanted label's share."""
    by_name = {name.removeprefix("overlap_"): verdicts for name, verdicts in subsets.items()}
    if not WANTED.keys() <= by_name.keys():
        return {}
    rates = [estimate(CORRECT, by_name[name]) for name in WANTED]
    return {"percent_correct": mean_of_rates(rates, 100) if all(rate.n for rate in rates) else Estimate(None, 0)}
