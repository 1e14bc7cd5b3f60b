"""Full-Duplex-Bench v2: a judge's scores for each of the system's turns in a live conversation, and for the task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from fdb_datasets import dialogue
from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure, estimates
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import Inquiry, Question
from fdb_metrics.core.samples import Finding, Metrics, Verdict
from fdb_metrics.core.spans import Span, cropped, total
from fdb_metrics.core.words import Words
from fdb_metrics.tasks.dialogue import replies
from fdb_metrics.tasks.dialogue.conversation import Conversation, with_both_sides_times, with_the_systems_times
from fdb_metrics.tasks.dialogue.replies import Scores, Turn
from fdb_metrics.tasks.reply import counted
from fdb_metrics.tasks.task import Figures, Task

RUBRIC = "dialogue"
SCORES = ("turn_taking", "instruction_following")
BINS = {f"[{start}-{start + 15}]": Span(start, start + 15) for start in range(0, 120, 15)}
LOWEST_SCORE = 1.0


class Brief(NamedTuple):
    split: str
    goals: Mapping[str, str] | None


@dataclass(frozen=True)
class DialogueProtocol:
    read: Callable[[Any], Scores]
    shown: Callable[[Words, Words], dict[str, Any]]
    ends_at_closing: bool
    insists_on_all_scores: bool  # or takes what it can read of a reply
    scores_daily_task: bool  # for which the benchmark has no rubric
    decimals: int | None


PROTOCOLS = {
    "corrected": DialogueProtocol(replies.read_loosely, with_both_sides_times, True, True, False, None),
    "official": DialogueProtocol(replies.read_as_the_scripts, with_the_systems_times, False, False, True, 3),
}


def examine(
    talk: Conversation, split: str, goals: Mapping[str, str] | None, label: Any, protocol: DialogueProtocol
) -> Inquiry:
    has_task_score = split != "daily" or protocol.scores_daily_task
    heard = talk.until_closing() if protocol.ends_at_closing else talk
    known: Metrics = {"closed": None if talk.is_closed is None else int(talk.is_closed)}
    known["silent"] = None if heard.system is None else int(not heard.system)
    if known["silent"] and protocol.ends_at_closing and label is None:
        floor = dict.fromkeys(SCORES, LOWEST_SCORE) | {"task_score": LOWEST_SCORE if has_task_score else None}
        return Finding(known | floor | {"turns": 1}, "The system said nothing, which gets the lowest scores.")

    read = protocol.read
    if protocol.insists_on_all_scores and label is None:
        read = partial(_read_all, read, has_task_score)
    (scores,) = yield [Question(RUBRIC, read, _material(heard, split, goals, protocol), label)]
    if scores is None:
        return Finding(known, "")
    turns, notes = _counted_turns(scores.turns, talk) if protocol.ends_at_closing else (scores.turns, {})
    if scores.unreadable:
        notes["unreadable_turns"] = f"{counted(scores.unreadable, 'turn')} in the judge's reply could not be read."
    task_score = scores.task_score if has_task_score else None
    metrics = _turn_metrics(turns) | {"task_score": task_score}
    if protocol.decimals:
        metrics = {key: value and round(value, protocol.decimals) for key, value in metrics.items()}
    reason = f"The judge scored {counted(len(turns), 'turn')}"
    reason += "." if task_score is None else f", and the task {task_score:g} of 5."
    complete = scores.turns and (task_score is not None or split == "daily")
    details = {"turns": [list(turn) for turn in turns]}
    reason = " ".join([reason, *notes.values()])
    return Finding(known | metrics, reason, tuple(notes), details, "scored" if complete else "unjudged")


def _material(
    talk: Conversation, split: str, goals: Mapping[str, str] | None, protocol: DialogueProtocol
) -> dict[str, Any] | str:
    if talk.examiner is None or talk.system is None:
        return "the judge needs both sides' audio or word-timed transcripts"
    if not goals:
        return f"the examiner's goals are not known. They are in prompt.json, or in {dialogue.TASK_FILE.name} (--data)"
    return {"task_type": split, "examiner_goals": dict(goals), **protocol.shown(talk.examiner, talk.system)}


def _read_all(read: Callable[[Any], Scores], has_task_score: bool, reply: Any) -> Scores:
    scores = read(reply)
    if not scores.turns or scores.unreadable or (has_task_score and scores.task_score is None):
        raise BadInput("it lacks some of the scores")
    return scores


def _counted_turns(turns: list[Turn], talk: Conversation) -> tuple[list[Turn], dict[str, str]]:
    kept = lasting = [turn for turn in turns if turn.end > turn.start]
    notes = {}
    lines = sum(line.speaker == "Evaluatee" for line in talk.lines)
    if (end := talk.closing_time) is not None:
        kept = [turn._replace(end=min(turn.end, end)) for turn in lasting if turn.start < end]
    elif talk.examiner is None and lines == len(lasting):  # without times, turns can still be matched in order
        kept = sorted(lasting)[: talk.replies_before_closing]
    elif talk.is_closed is not False:
        notes["closing_time_unknown"] = "Without the examiner's word times, turns after the closing phrase count too."
    if len(kept) < len(lasting):
        notes["turns_after_closing"] = f"{counted(len(lasting) - len(kept), 'turn')} after the closing phrase left out."
    return kept, notes


def _turn_metrics(turns: Sequence[Turn]) -> Metrics:
    metrics: Metrics = {"turns": len(turns)}
    lasting = [turn for turn in turns if turn.end > turn.start]
    for name in SCORES:
        metrics[name] = fmean(getattr(turn, name) for turn in turns) if turns else None
        if len(lasting) < len(turns):  # the second official script leaves out turns of no length
            metrics[f"{name}_of_lasting_turns"] = fmean(getattr(turn, name) for turn in lasting) if lasting else None
    for label, window in BINS.items():
        seconds = [total(cropped([Span(turn.start, turn.end)], *window)) for turn in turns]
        if any(seconds):
            metrics[f"seconds{label}"] = sum(seconds)
            metrics |= {name + label: fmean([getattr(turn, name) for turn in turns], seconds) for name in SCORES}
    return metrics


MEASURES = (
    *(Measure(name, name, better="higher", judged=RUBRIC, per="turns") for name in SCORES),
    Measure("task_score", "task_score", better="higher", judged=RUBRIC),
    Measure("closed_rate", "closed", is_rate=True),
    Measure("silent_rate", "silent", is_rate=True),
)
_BINNED = tuple(
    Measure(name + label, name + label, judged=RUBRIC, weight=f"seconds{label}") for name in SCORES for label in BINS
)


def _aggregate(verdicts: Sequence[Verdict], options: Options) -> Figures:
    """Turns are pooled over a split's conversations, from their unrounded scores."""
    exact = [
        replace(verdict, metrics={**verdict.metrics, **_turn_metrics([Turn(*turn) for turn in turns])})
        if (turns := verdict.details.get("turns"))
        else verdict
        for verdict in verdicts
    ]
    decimals = PROTOCOLS[options.protocol].decimals
    figures = estimates((*MEASURES, *_BINNED), exact)
    return {key: found.rounded(decimals) if decimals else found for key, found in figures.items()}


TASK = Task(
    name=dialogue.TASK,
    measures=MEASURES,
    size=dialogue.SPLIT_SIZE,
    rubrics=(RUBRIC,),
    needs_judge=True,
    aggregate=_aggregate,
)
