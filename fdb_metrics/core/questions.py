"""How a task asks for a judge's verdict without doing any I/O, and what all readers of replies share."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_metrics.core.samples import Finding

MAX_REPLY_CHARS = 100_000
TRANSLATION = "translation"  # the one rubric that the translator answers, not the judge


@dataclass(frozen=True)
class Question:
    rubric: str
    read: Callable[[Any], Any]  # the verdict in a reply or label; raises BadInput if there is none
    material: Mapping[str, Any] | str  # the data to judge, or why it cannot be had
    label: Any = None  # a verdict made elsewhere, which is used if it is valid
    labelled_by: str | None = None


# A generator that yields questions, is sent their verdicts (None for each that went unanswered), and ends in a finding.
Inquiry = Generator[list[Question], list[Any], Finding]


def as_text(reply: Any) -> str:
    try:
        text = reply if isinstance(reply, str) else json.dumps(reply)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"it is neither text nor JSON but {type(reply).__name__}") from error
    if len(text) > MAX_REPLY_CHARS:
        raise BadInput(f"it is past the limit of {MAX_REPLY_CHARS} characters")
    return text


def objects_in(text: str) -> Iterator[tuple[dict[str, Any], int]]:
    """Each outermost JSON object amid prose or code fences, and where it ends."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while (start := text.find("{", position)) >= 0:
        try:
            value, position = decoder.raw_decode(text, start)
            yield value, position
        except ValueError:
            position = start + 1
        except RecursionError:
            return


def object_with(reply: Any, *keys: str) -> dict[str, Any]:
    """The first object that has one of `keys`."""
    for value, _ in objects_in(as_text(reply)):
        if not value.keys().isdisjoint(keys):
            return value
    raise BadInput(f'it has no JSON object with "{keys[0]}"')


def read_correct(reply: Any) -> bool:
    verdict = reply if isinstance(reply, bool) else object_with(reply, "correct")["correct"]
    if not isinstance(verdict, bool):
        raise BadInput('its "correct" is not true or false')
    return verdict
