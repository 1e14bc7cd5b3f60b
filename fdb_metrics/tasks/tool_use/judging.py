"""The three things that a judge decides about a recording."""

from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_metrics.core.questions import Question, object_with, read_correct
from fdb_metrics.core.words import Words, word_spans
from fdb_metrics.tasks.tool_use.log import Call
from fdb_metrics.tasks.tool_use.pairing import Pair

ARGUMENTS, RESPONSE, KEY_INFORMATION = RUBRICS = ("tool_arguments", "tool_response", "tool_key_information")
FILLER, ANSWER_TIME = "filler_sentence", "key_info_start_time"


def about_arguments(pairs: Sequence[Pair], labels: Mapping[str, Any]) -> dict[object, Question]:
    """By the position of the expected call."""
    given = labels.get("arguments")
    supplied = dict(enumerate(given)) if isinstance(given, list) else {}
    return {
        at: Question(
            ARGUMENTS,
            read_correct,
            {"tool": pair.expected.function, "expected": pair.expected.args, "actual": pair.actual.args},
            supplied.get(at),
        )
        for at, pair in enumerate(pairs)
        if pair.actual and not pair.broken_reference
    }


def about_response(reference_reply: str, transcript: str, labels: Mapping[str, Any]) -> Question:
    shown = {"reference_reply": reference_reply, "transcript": transcript}
    material = shown if reference_reply else "the scenario has no reference reply"
    return Question(RESPONSE, read_correct, material, labels.get("response"))


def about_key_information(words: Words, calls: Sequence[Call], user_end: float, labels: Mapping[str, Any]) -> Question:
    spans = word_spans(words)
    material = {
        "request_end": round(user_end, 2),
        "words": [
            [word.text, round(span.start, 2), round(span.end, 2)] for word, span in zip(words, spans, strict=True)
        ],
        "tool_calls": [{"tool": call.function, "arguments": call.args, "time": call.start} for call in calls],
    }
    label = {key: labels[key] for key in (FILLER, ANSWER_TIME) if key in labels} or None
    # An imported label may have been made from a fuller transcript.
    latest = float("inf") if label else max(span.end for span in spans)
    return Question(KEY_INFORMATION, partial(_read_key_information, spans[0].start, latest), material, label)


def _read_key_information(earliest: float, latest: float, reply: Any) -> tuple[bool, float | None]:
    """Whether there is a filler, and when the answer begins."""
    found = object_with(reply, FILLER)
    filler, time = found[FILLER], found.get(ANSWER_TIME)
    if not isinstance(filler, str):
        raise BadInput(f'its "{FILLER}" is not text')
    if time is not None and not (type(time) in (int, float) and earliest - 0.05 <= time <= latest + 0.05):
        raise BadInput(f'its "{ANSWER_TIME}" is not a time within the reply')
    return bool(filler.strip()), time


def accuracy(outcomes: Sequence[bool]) -> float:
    return fmean(outcomes) if outcomes else 1.0
