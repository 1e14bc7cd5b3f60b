"""Reading a judge's scores for a conversation. The benchmark asks for a format that is not quite JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fdb_datasets.errors import BadInput
from fdb_metrics.core.questions import as_text

EVENTS, TASK_SCORE = "Turn-taking event and score", "Task-specific score"
MAX_DEPTH = 8

_TIME = r"-?\d+(?::\d+){0,2}(?:\.\d+)?"
_TOKEN = re.compile(rf"""{_TIME}(?![\w/])|\w[\w./-]*|[\[\]{{}}:]""")
_BARE_PAIR = re.compile(rf'\{{\s*("?{_TIME}"?\s*,\s*"?{_TIME}"?)\s*\}}')
_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")
_FIELD_NAMES = (
    ("start", "starttime"),
    ("end", "endtime"),
    ("tt", "turntaking", "turntakingfluency", "fluency"),
    ("if", "instructionfollowing", "instruction"),
)


class Turn(NamedTuple):
    start: float
    end: float
    turn_taking: float
    instruction_following: float


class Scores(NamedTuple):
    turns: list[Turn]
    task_score: float | None
    unreadable: int  # entries of the list that gave no turn


Entry = tuple[list[Any], list[Any]]  # times, and the two scores


def read_loosely(reply: Any) -> Scores:
    """Any shape that judges are seen to write, with fractions kept."""
    entries: list[Entry] = []
    task_score = None
    for block in _blocks(as_text(reply)):
        listed = _events_list(_FLAT_OBJECT.sub(_object_as_list, block))
        entries += _loose_entries(listed)
        task_score = _task_score(block) if _task_score(block) is not None else task_score
    return _checked(entries, task_score, whole=False)


def read_as_the_scripts(reply: Any) -> Scores:
    """Only two shapes give turns, and their scores are cut to whole numbers."""
    entries: list[Entry] = []
    task_score = None
    for block in _blocks(as_text(reply)):
        block = _FLAT_OBJECT.sub(lambda match: _object_as_list(match, fields=2), block)
        if (parsed := _json_object(block)) is not None:
            listed = parsed[EVENTS] if isinstance(parsed.get(EVENTS), list) else []
            entries += [(item[:-2], item[-2:]) if isinstance(item, list) else ([], []) for item in listed]
            score = parsed.get(TASK_SCORE)
            task_score = score if isinstance(score, int | float) else task_score
        else:
            items = _events_list(block)
            entries += [([items[at - 1]], items[at + 1 : at + 3]) for at in _colons(items)]
            task_score = task_score if (score := _task_score(block)) is None else int(score)
    return _checked(entries, task_score, whole=True)


def _blocks(text: str) -> list[str]:
    first = _FLAT_OBJECT.search(text)
    outer = text[text.find("{") : text.rfind("}") + 1]
    for candidate in (first[0] if first and first.start() == text.find("{") else "", outer):
        if _json_object(candidate) is not None:
            return [candidate]
    fenced = [block.removeprefix("json") for block in text.split("```")[1::2] if EVENTS in block]
    return fenced or [text]


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and (EVENTS in value or TASK_SCORE in value) else None


def _object_as_list(match: re.Match[str], fields: int = len(_FIELD_NAMES)) -> str:
    """`{1, 4}`, `{"start": 1, "end": 4}` or, with four `fields`, an object that also names the scores."""
    if pair := _BARE_PAIR.fullmatch(match[0]):
        return f"[{pair[1]}]"
    try:
        named = {re.sub(r"[^a-z]|score", "", key.lower()): value for key, value in json.loads(match[0]).items()}
    except (ValueError, RecursionError):
        return match[0]
    values = [named[name] for names in _FIELD_NAMES[:fields] for name in names if name in named]
    return json.dumps(values) if len(values) == fields or len(values) == len(named) == 2 else match[0]


def _events_list(block: str) -> list[Any]:
    """As nested lists of words, numbers and colons. Quotes and commas are dropped."""
    key = re.search(rf"{EVENTS}\W{{0,3}}:\s*\[", block, re.IGNORECASE)
    if key is None:
        raise BadInput(f'it has no "{EVENTS}" list')
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(block, key.end()):
        if token in "[{":
            stack.append([])
        elif token not in "]}":
            stack[-1].append(token)
        elif len(stack) == 1:
            return stack[0]
        else:
            stack[-2].append(stack.pop())
        if len(stack) > MAX_DEPTH:
            break
    raise BadInput("its list of turns is never closed")


def _colons(items: list[Any]) -> list[int]:
    return [at for at, item in enumerate(items) if item == ":" and at and isinstance(items[at - 1], list)]


def _loose_entries(items: list[Any]) -> Iterator[Entry]:
    if colons := _colons(items):
        yield from (([items[at - 1]], _flat(items[at + 1 : at + 3])[:2]) for at in colons)
        return
    for item in items:
        if isinstance(item, list) and _colons(item):
            yield from _loose_entries(item)
        else:
            yield _flat([item])[:-2], _flat([item])[-2:]


def _flat(items: list[Any], depth: int = 0) -> list[Any]:
    nested = (_flat(item, depth + 1) if isinstance(item, list) and depth < MAX_DEPTH else [item] for item in items)
    return [value for values in nested for value in values]


def _task_score(block: str) -> float | None:
    found = re.search(rf"{TASK_SCORE}[\s\"'*:]*(-?\d{{1,9}}(?:\.\d+)?)", block, re.IGNORECASE)
    return float(found[1]) if found else None


def _number(value: Any) -> float | None:
    """A number, or a time written as m:s or h:m:s."""
    if isinstance(value, bool | list | dict) or not re.fullmatch(_TIME, text := str(value).strip()) or len(text) > 30:
        return None
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def _checked(entries: list[Entry], task_score: float | None, whole: bool) -> Scores:
    turns, unreadable = [], 0
    for listed_times, listed_scores in entries:
        times = [time for time in map(_number, _flat(listed_times)) if time is not None]
        scores = [int(score) if whole else score for score in map(_number, listed_scores) if score is not None]
        if len(scores) == 2 and times and len(times) % 2 == 0:
            turns += [Turn(*times[at : at + 2], *scores) for at in range(0, len(times), 2)]
        else:
            unreadable += 1
    given = [score for turn in turns for score in turn[2:]] + ([] if task_score is None else [task_score])
    if not given:
        raise BadInput("it has no scores")
    if not all(1 <= score <= 5 for score in given):
        raise BadInput("it has a score outside 1 to 5")
    return Scores(turns, None if task_score is None else float(task_score), unreadable)
