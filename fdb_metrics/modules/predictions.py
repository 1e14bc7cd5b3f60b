"""Every accepted form of a prediction, checked and reduced to one."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from fdb_datasets.annotations import parse_speech
from fdb_datasets.errors import BadInput
from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.values import checked
from fdb_metrics.core.samples import Played, Prediction, Track, Unscorable
from fdb_metrics.modules.audio_values import Spool, audio_file, named_file
from fdb_metrics.tasks.dialogue.conversation import parse_lines
from fdb_metrics.tasks.mpe.timeline import parse_timeline
from fdb_metrics.tasks.tool_use.log import parse_log, parse_reply

FIELDS = ("audio", "transcript", "speech", "duration", "clean", "examiner", "tool_calls", "timeline", "labels")
_TRACKS = ("audio", "clean", "examiner", "labels")
_LOG_FIELDS = ("tool_calls", "actual_tool_calls", "example_id")
Duration = Annotated[float, Meta(gt=0, le=3600)]

_FORMS = (
    "A prediction is audio (a path, {array, sampling_rate} or (tensor, rate)), a word-timed transcript "
    f"({{text, chunks}}), or a dict of id, {', '.join(FIELDS)}."
)


class _Absent(Exception):
    """A file that is absent or broken is that sample's outcome, not an error."""


def parse_prediction(value: Any, spool: Spool) -> Prediction | Unscorable:
    if isinstance(value, Mapping) and value.keys() == {"id", "error"}:  # as `generate` gives it
        return Unscorable("failed", str(value["error"]))
    fields = _as_fields(value)
    if all(
        fields.get(name) is None for name in (*FIELDS, *_LOG_FIELDS) if name not in ("duration", "clean", "examiner")
    ):
        return Unscorable("missing", "There is no output for this sample.")
    try:
        output, clean, examiner = (
            _track(part, spool) for part in (fields, fields.get("clean"), fields.get("examiner"))
        )
        record = _record(fields)
    except _Absent as absent:
        return Unscorable(*absent.args)
    if "example_id" in fields or "asr_chunks" in fields:  # an official v3 result
        output = replace(
            parse_reply({name: fields.get(name) for name in ("transcript", "asr_chunks")}), audio=output.audio
        )
    pacing = checked(fields.get("pacing"), str | None, "the name of a pacing")
    played = checked(fields.get("playback"), Played | None, "a record of the playback")
    return Prediction(output, clean, examiner, fields.get("labels"), record, pacing, played)


def _record(fields: Mapping[str, Any]) -> Any:
    if fields.get("timeline") is not None:
        try:
            return parse_timeline(fields["timeline"])
        except BadInput as error:
            raise _Absent("failed", str(error)) from error
    if any(fields.get(name) is not None for name in _LOG_FIELDS):
        return parse_log({name: value for name, value in fields.items() if name not in _TRACKS})
    return None if fields.get("transcripts") is None else parse_lines(fields["transcripts"])


def _track(value: Any, spool: Spool) -> Track:
    sound, transcript, speech, duration = (_as_fields(value).get(name) for name in FIELDS[:4])
    file = None if sound is None else audio_file(sound, spool)
    is_path = isinstance(transcript, os.PathLike) or (
        isinstance(transcript, str) and transcript.lower().endswith(".json")
    )
    transcript_file = named_file(str(transcript)) if is_path else None
    for named in (file, transcript_file):
        if named and not named.path.exists():
            raise _Absent("missing", f"{named} does not exist.")
    track = Track(
        file,
        None,
        None if speech is None else parse_speech(speech),
        checked(duration, Duration | None, "a duration in seconds"),
    )
    if transcript_file:
        try:
            return replace(track, words=transcript_file.parse_json(parse_transcript))
        except BadInput as error:
            raise _Absent("failed", str(error)) from error
    if isinstance(transcript, Mapping) and transcript.keys() == {"text"}:
        transcript = checked(transcript["text"], str, "text")
    if isinstance(transcript, str):
        return replace(track, text=transcript)
    return track if transcript is None else replace(track, words=parse_transcript(transcript))


def _as_fields(value: Any) -> Mapping[str, Any]:
    if value is None:
        return {}
    if isinstance(value, str | os.PathLike) and os.fspath(value).lower().endswith(".json"):
        return {"transcript": value}
    if isinstance(value, list) and all(isinstance(chunk, Mapping) for chunk in value):
        return {"transcript": value}
    if not isinstance(value, Mapping):
        return {"audio": value}
    if "transcript" not in value and "chunks" in value:
        return {**value, "transcript": {"chunks": value["chunks"]}}
    if "audio" not in value and not value.keys().isdisjoint({"array", "bytes", "path"}):
        return {**value, "audio": value}
    if "rows" in value and "timeline" not in value:  # a record of Duplex-MPE's report
        return {"timeline": {name: item for name, item in value.items() if name not in _TRACKS}, **value}
    if value.keys().isdisjoint((*FIELDS, *_LOG_FIELDS)) and value.keys() - {"id", "pacing"}:
        raise BadInput(f"a dict with the keys {list(value)} is not a prediction. {_FORMS}")
    return value
