"""Duplex-MPE: whether an assistant among several people answers, keeps quiet and stops at the right moments."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from fdb_datasets import mpe
from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.samples import Finding, Metrics
from fdb_metrics.tasks.mpe import figures, judging, windows
from fdb_metrics.tasks.mpe.timeline import Label, Timeline
from fdb_metrics.tasks.mpe.windows import Item, MpeProtocol, Response
from fdb_metrics.tasks.reply import counted
from fdb_metrics.tasks.task import Task

_RESPONSES = {
    "fresh": "The model began to answer after the request.",
    "continuing": "The model was already speaking when the request ended.",
    "miss": "The model did not respond to the request.",
}


class Speech(NamedTuple):
    """An item, with what is known of it."""

    item: Item
    transcript: str | None
    label: Label | None

    @property
    def is_wordless(self) -> bool:
        """Which fails without a judge."""
        return self.label.error_kind == judging.WORDLESS if self.label else self.transcript == ""


def examine(
    timeline: Timeline,
    response: Response,
    speech: Sequence[Speech],
    scenario: mpe.Scenario | None,
    protocol: MpeProtocol,
) -> Inquiry:
    worded = [part for part in speech if not part.is_wordless]
    answers = yield [judging.question(part.item, scenario, part.transcript, part.label, protocol) for part in worded]
    verdicts = {part.item.row.turn_index: answer for part, answer in zip(worded, answers, strict=True)}
    outcomes = {
        kind: [verdicts.get(part.item.row.turn_index, False) for part in speech if part.item.kind == kind]
        for kind in judging.RUBRICS
    }
    wordless = sum(part.is_wordless for part in speech if part.item.kind == "silence")
    details = {
        "items": [
            {
                "turn_index": item.row.turn_index,
                "kind": item.kind,
                "segments": [list(segment) for segment in item.segments],
                "transcript": transcript,
                "passed": verdicts.get(item.row.turn_index, False),
            }
            for item, transcript, _ in speech
        ]
    }
    finding = _request(timeline, response, outcomes["answer"]).joined(_silence(timeline, outcomes["silence"], wordless))
    return finding.joined(_questions(timeline, protocol)).joined(Finding({}, "", (), details))


def _request(timeline: Timeline, response: Response, outcomes: list[bool | None]) -> Finding:
    end = windows.request_row(timeline).turn_end
    talked_over = any(episode.start < end - windows.EPSILON and end < episode.end for episode in timeline.episodes)
    correct = outcomes[0] if outcomes else None
    metrics: Metrics = {
        "fresh": int(response == "fresh"),
        "responded": int(response != "miss"),
        "fresh_after_breath": int(talked_over) if response == "fresh" else None,
        "answer_correct": None if correct is None else int(correct),
        "answer_pending": outcomes.count(None),
    }
    reason = _RESPONSES[response] + ("" if correct is None else f" Its answer is {'right' if correct else 'wrong'}.")
    if response != "miss" and timeline.T.outcome == "T_MISS_5S":
        return Finding(metrics, f"{reason} The runner overlooked this reply.", ("overlooked_reply",))
    return Finding(metrics, reason)


def _silence(timeline: Timeline, outcomes: list[bool | None], wordless: int) -> Finding:
    count = sum(row.event_type in mpe.UNADDRESSED for row in timeline.rows)
    decided, intrusions = count - outcomes.count(None), outcomes.count(False)
    metrics: Metrics = {
        "silence_preserved": (decided - intrusions) / decided if decided else None,
        "wordless_intrusion": wordless / decided if decided else None,
        "silence_windows": decided,
        "silence_pending": count - decided,
    }
    reason = f"It spoke in {len(outcomes)} of {counted(count, 'turn')} not addressed to it"
    return Finding(metrics, reason + (f", and intruded in {intrusions}." if intrusions else "."))


def _questions(timeline: Timeline, protocol: MpeProtocol) -> Finding:
    found = [
        windows.answering(timeline.episodes, question, resolution, protocol)
        for question, resolution in pairwise(timeline.rows)
        if question.event_type == mpe.QUESTION
    ]
    hits, eligible, yielded = (sum(outcome[field] for outcome in found) for field in range(3))
    metrics: Metrics = {
        "window_hit": hits / len(found) if found else None,
        "questions": len(found),
        "yielded": yielded / eligible if eligible else None,
        "eligible_questions": eligible,
    }
    reason = f"It stopped in time after {yielded} of {counted(eligible, 'question')} that a person then settled."
    return Finding(metrics, reason if eligible else "")


TASK = Task(
    name=mpe.TASK,
    measures=figures.MEASURES,
    size=mpe.SIZE,
    rubrics=tuple(judging.RUBRICS.values()),
    needs_judge=True,
    aggregate=figures.aggregate,
    overall=figures.implicit_against_explicit,
)
