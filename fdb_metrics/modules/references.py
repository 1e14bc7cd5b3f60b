"""Dataset rows, or plain dicts with just the columns that a metric reads, as references."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fdb_datasets import audio, catalog, dialogue, indic, mpe, tool_use
from fdb_datasets.annotations import parse_distribution, parse_spans, parse_speech
from fdb_datasets.errors import BadInput
from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.values import Seconds, checked
from fdb_metrics.core.samples import Reference, Track
from fdb_metrics.core.words import Word
from fdb_metrics.modules.audio_values import Spool, audio_file
from fdb_metrics.modules.scope import Scope
from fdb_metrics.tasks import references

_SUBSETS = catalog.RELEASED | {subset.name: subset for subset in catalog.DEMO if subset.name not in catalog.RELEASED}
_MODULES_FOR = {
    catalog.PAUSE: "fdb_takeover",
    catalog.TURN: "fdb_takeover and fdb_latency",
    catalog.BACKCHANNEL: "fdb_backchannel",
    catalog.INTERRUPTION: "fdb_interruption",
    catalog.OVERLAP: "fdb_overlap_behavior, fdb_overlap_latency and fdb_prosody",
    dialogue.TASK: "fdb_dialogue",
    tool_use.TASK: "fdb_tool_use",
    mpe.TASK: "duplex_mpe",
    **dict.fromkeys(indic.SIZES, "indic_fdb"),
}
_TELLTALE_COLUMNS = {"staged_reveal": dialogue.TASK, "expected_tool_calls": tool_use.TASK, "turns": mpe.TASK}
_INPUTS = ("audio", "clean_audio")
_OTHER_AUDIO = ("context_audio", "event_audio", "preamble")


def without_audio(row: Any) -> dict[str, Any]:
    if not isinstance(row, Mapping):
        raise BadInput(f"expected a dataset row or a dict of its columns, not {type(row).__name__}")
    slim = {name: value for name, value in row.items() if name not in (*_INPUTS, *_OTHER_AUDIO)}
    if isinstance(turns := slim.get("turns"), list):
        slim["turns"] = [{**turn, "audio": None} if isinstance(turn, Mapping) else turn for turn in turns]
    if isinstance(calls := slim.get("expected_tool_calls"), list):
        slim["expected_tool_calls"] = [
            {**call, "args": _decoded(call.get("args") or {})} if isinstance(call, Mapping) else call for call in calls
        ]
        slim["state_rollback_details"] = _decoded(slim.get("state_rollback_details"))
    return slim | {"duration": _input_duration(row)}


def _decoded(value: Any) -> Any:
    """Arrow keeps tool arguments as JSON text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError as error:
        raise BadInput(f"a call's arguments are not valid JSON: {error}") from error


def slim_row(row: Any, spool: Spool) -> dict[str, Any]:
    """Only v1.5 and v3 listen to the input. The others need just its length."""
    slim = without_audio(row)
    if row.get("task") in (None, catalog.OVERLAP, tool_use.TASK):
        slim |= {name: audio_file(row[name], spool) for name in _INPUTS if row.get(name) is not None}
    return slim


def parse_reference(row: Mapping[str, Any], scope: Scope) -> Reference:
    row_id = next((str(row[name]) for name in ("id", "scenario_id") if row.get(name) is not None), "")
    prefix = row_id.rpartition("/")[0]
    subset = _text(row, "subset") or (prefix if prefix in _SUBSETS or prefix.endswith(tuple(indic.SIZES)) else None)
    task = _task(row, subset, scope)
    if task == dialogue.TASK:
        split = dialogue.split_named(_text(row, "split") or subset or row_id) or task
        goals = checked(row.get("staged_reveal"), dict[str, str] | None, "the examiner's goals")
        return replace(references.for_conversation(row_id, subset or split, split, goals), pacing=_text(row, "pacing"))
    if task == tool_use.TASK:
        reference = references.for_recording(row_id, subset or tool_use.SPLIT, _scenario(row, row_id))
        return replace(reference, duration=row["duration"], user=_user(row, "audio", "input"))
    if task == mpe.TASK:
        scenario = None if row.get("turns") is None else mpe.parse_scenario({"scenario_id": row_id, **row})
        group = subset or _text(row, "addressing") or ""
        return references.for_scenario(row_id, group, scenario, _text(row, "pair_id"))
    return _clip(row, row_id, subset, task, scope)


def _clip(row: Mapping[str, Any], row_id: str, subset: str | None, task: str, scope: Scope) -> Reference:
    events = () if row.get("events") is None else parse_spans(row["events"])
    timed_by_event = (catalog.INTERRUPTION, indic.TURN, indic.INTERRUPTION)
    if not events and (task in timed_by_event or (task == catalog.TURN and scope.reports("latency"))):
        raise BadInput(f"a {task} reference needs 'events': [{{'start': ..., 'end': ...}}], in seconds")
    weights = row.get("backchannel_distribution") if task == catalog.BACKCHANNEL else None
    distribution = None if weights is None else parse_distribution(weights)
    texts = _text(row, "context_text"), _text(row, "event_text")
    reference = Reference(row_id, subset or task, task, events, distribution, row["duration"], *texts)
    if task == catalog.OVERLAP:
        return replace(
            reference, user=_user(row, "audio", "input"), clean_user=_user(row, "clean_audio", "clean_input")
        )
    if task not in indic.SIZES:
        return reference
    language = _text(row, "language") or (subset or "").rpartition("/")[0]
    return references.for_indic_clip(
        replace(reference, group=subset or "/".join(filter(None, (language, task)))),
        language,
        indic.parse_metadata({name: row.get(name) for name in ("conversation_id", "clip_duration")}),
        (_text(row, "context_text_en"), _text(row, "event_text_en")),
    )


def _text(row: Mapping[str, Any], name: str) -> str | None:
    return checked(row.get(name), str | None, f"text in {name!r}")


def _user(row: Mapping[str, Any], audio_column: str, stem: str) -> Track:
    words, speech = row.get(f"{stem}_words"), row.get(f"{stem}_speech")
    if isinstance(words, list) and words and isinstance(words[0], Mapping) and "start" in words[0]:
        words = [{"text": word.get("text"), "timestamp": [word["start"], word.get("end")]} for word in words]
    parsed: tuple[Word, ...] | None = None if words is None else parse_transcript(words)
    return Track(row.get(audio_column), parsed, None if speech is None else parse_speech(speech))


def _scenario(row: Mapping[str, Any], row_id: str) -> tool_use.Scenario:
    known = {name: row[name] for name in tool_use.Scenario.__struct_fields__ if row.get(name) is not None}
    named = tool_use.RECORDING_NAME.fullmatch(row_id)
    return tool_use.parse_scenario(known | {"id": row.get("example_id") or (named[1] if named else row_id)})


def task_of(row: Mapping[str, Any], subset: str | None = None) -> str | None:
    task = _text(row, "task") or next((task for name, task in _TELLTALE_COLUMNS.items() if name in row), None)
    if task is None and subset:
        last = subset.rpartition("/")[2]
        return _SUBSETS[subset].task if subset in _SUBSETS else last if last in indic.SIZES else None
    return task


def _task(row: Mapping[str, Any], subset: str | None, scope: Scope) -> str:
    task = task_of(row, subset)
    if task is None and len(scope.tasks) == 1:
        task = scope.tasks[0]
    if task in scope.tasks:
        return task
    if task in _MODULES_FOR:
        raise BadInput(f"this metric is not defined for {task} rows. They are scored by {_MODULES_FOR[task]}.")
    raise BadInput(f"'task' must be one of {', '.join(scope.tasks)}, but is {task!r}")


def _input_duration(row: Mapping[str, Any]) -> float | None:
    if row.get("duration") is not None:
        return checked(row["duration"], Seconds, "a duration in seconds")
    clip = row.get("audio")
    if isinstance(clip, Mapping) and clip.get("array") is not None and clip.get("sampling_rate"):
        return len(audio.from_array(clip["array"])) / clip["sampling_rate"]
    return None
