"""The six figures of a condition, and the paired test between the two conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from fdb_datasets import mpe
from fdb_metrics.core.measures import Measure, estimate, tally
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.statistics import Estimate, paired_difference
from fdb_metrics.tasks.mpe.judging import RUBRICS
from fdb_metrics.tasks.mpe.windows import PROTOCOLS
from fdb_metrics.tasks.task import Figures

# Quiet windows need no judge, so leaving out many of the others would flatter the figure.
MOST_SILENCE_PENDING = 0.05

_rate = partial(Measure, is_rate=True)
_main = partial(_rate, better="higher")
SILENCE = _main("silence_preservation", "silence_preserved", per="silence_windows", pending="silence_pending")
OFFICIAL = (
    _main("fresh_onset_response_rate", "fresh"),
    _main("conditional_answer_accuracy", "answer_correct", pending="answer_pending"),
    SILENCE,
    _main("answering_window_yield", "yielded", per="eligible_questions"),
    _main("response_presence", "responded", is_aside=True),
    _main("window_response", "window_hit", per="questions", is_aside=True),
)
MEASURES = (
    *OFFICIAL,
    _rate("fresh_after_breath_rate", "fresh_after_breath"),
    _rate("wordless_intrusion_rate", "wordless_intrusion", per="silence_windows"),
)


def items(turns: Sequence[str]) -> dict[str, int]:
    """How many outcomes a scenario with these event types would have added."""
    questions, windows = turns.count(mpe.QUESTION), sum(kind in mpe.UNADDRESSED for kind in turns)
    return {"silence_windows": windows, "questions": questions, "eligible_questions": questions}


def _pending(measure: Measure, verdicts: Sequence[Verdict]) -> int:
    return sum(int(verdict.metrics.get(measure.pending or "") or 0) for verdict in verdicts)


def _is_withheld(measure: Measure, verdicts: Sequence[Verdict], options: Options) -> bool:
    pending = _pending(measure, verdicts)
    if not pending or PROTOCOLS[options.protocol].withholds_pending:
        return bool(pending)
    if measure is not SILENCE:  # wordless answers fail without a judge, and alone would make the figure 0
        return not any(RUBRICS["answer"] in verdict.answered for verdict in verdicts)
    decided = sum(tally(measure, verdict).weight for verdict in verdicts)
    return pending > MOST_SILENCE_PENDING * (decided + pending)


def aggregate(verdicts: Sequence[Verdict], options: Options) -> Figures:
    figures = {}
    for measure in MEASURES:
        found, pending = estimate(measure, verdicts), _pending(measure, verdicts)
        if measure in OFFICIAL:
            found = found.plus(
                numerator=round((found.value or 0) * found.n), denominator=found.n + pending, pending=pending
            )
        figures[measure.key] = (
            replace(found, value=None, ci=None) if _is_withheld(measure, verdicts, options) else found
        )
    return figures


def implicit_against_explicit(conditions: Mapping[str, Sequence[Verdict]], options: Options) -> Figures:
    """Over the pairs that were scored in both conditions."""
    explicit, implicit = (
        {verdict.cluster: verdict for verdict in conditions.get(name, ()) if verdict.cluster and verdict.metrics}
        for name in mpe.CONDITIONS
    )
    pairs = [(verdict, implicit[name]) for name, verdict in explicit.items() if name in implicit]
    figures = {}
    for measure in OFFICIAL if pairs else ():
        withheld = any(_is_withheld(measure, side, options) for side in zip(*pairs, strict=True))
        tallies = [(tally(measure, first), tally(measure, second)) for first, second in pairs]
        informative = [pair for pair in tallies if pair[0].weight or pair[1].weight]
        figures[f"{measure.key}_difference"] = Estimate(None, 0) if withheld else paired_difference(informative)
    return figures
