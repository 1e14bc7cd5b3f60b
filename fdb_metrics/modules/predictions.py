"""Every accepted form of a prediction, checked and reduced to one."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from fdb_datasets import audio
from fdb_datasets.annotations import parse_spans
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import AUDIO_SUFFIXES
from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.values import checked
from fdb_metrics.core.samples import Prediction, Unscorable
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words

FIELDS = ("audio", "transcript", "speech", "duration")
Duration = Annotated[float, Meta(gt=0, le=3600)]

_FORMS = (
    "A prediction is audio (a path, {array, sampling_rate} or (tensor, rate)), a word-timed transcript "
    f"({{text, chunks}}), or a dict of id, {', '.join(FIELDS)}."
)


class Spool:
    """Audio that arrives in memory waits on disk, so that memory does not grow with the number of clips."""

    @cached_property
    def _folder(self) -> Path:
        folder = tempfile.mkdtemp(prefix="fdb-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def keep(self, content: bytes) -> StoredFile:
        path = self._folder / hashlib.sha256(content).hexdigest()[:32]
        path.write_bytes(content)
        return StoredFile(path)


def parse_prediction(value: Any, spool: Spool) -> Prediction | Unscorable:
    """A malformed value is an error. A file that is absent or broken is that sample's outcome."""
    fields = _as_fields(value)
    sound, transcript, speech, duration = (fields.get(name) for name in FIELDS)
    if sound is None and transcript is None and speech is None:
        return Unscorable("missing", "There is no output for this sample.")
    file = None if sound is None else _audio_file(sound, spool)
    transcript_file = _file(transcript) if isinstance(transcript, str | os.PathLike) else None
    for named in (file, transcript_file):
        if named and not named.path.exists():
            return Unscorable("missing", f"{named} does not exist.")
    words: Words | None
    if transcript_file:
        try:
            words = transcript_file.parse_json(parse_transcript)
        except BadInput as error:
            return Unscorable("failed", str(error))
    else:
        words = None if transcript is None else parse_transcript(transcript)
    return Prediction(
        file,
        words,
        None if speech is None else _speech(speech),
        checked(duration, Duration | None, "a duration in seconds"),
    )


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
    if value.keys().isdisjoint(FIELDS) and value.keys() - {"id"}:
        raise BadInput(f"a dict with the keys {list(value)} is not a prediction. {_FORMS}")
    return value


def _file(path: str | os.PathLike[str]) -> StoredFile:
    if not (os.fspath(path).lower().endswith((*AUDIO_SUFFIXES, ".json")) or os.path.isfile(path)):
        raise BadInput(f"{os.fspath(path)[:80]!r} is not an audio or JSON file. {_FORMS}")
    return StoredFile(Path(path).expanduser().absolute())


def _audio_file(value: Any, spool: Spool) -> StoredFile:
    if isinstance(value, str | os.PathLike):
        return _file(value)
    if isinstance(value, bytes):
        return spool.keep(value)
    if hasattr(value, "get_all_samples"):  # torchcodec's decoder, whose ["array"] would mix the channels
        decoded = value.get_all_samples()
        value = (decoded.data, decoded.sample_rate)
    if isinstance(value, Mapping):
        if value.get("array") is None:
            return _audio_file(value.get("bytes") or value.get("path"), spool)
        channels = getattr(value, "channels", None)
        value = (value["array"] if channels is None else channels, value.get("sampling_rate"))
    if not (isinstance(value, tuple) and len(value) == 2):
        raise BadInput(f"{type(value).__name__} is not audio with a sampling rate. {_FORMS}")
    rate = checked(value[1], Annotated[int, Meta(gt=0, le=10**6)], "a sampling rate")
    return spool.keep(audio.encode(audio.from_array(value[0]), rate))


def _speech(value: Any) -> tuple[Span, ...]:
    speech = parse_spans(value)
    if backwards := [span for span in speech if span.end < span.start]:
        raise BadInput(f"the speech span {list(backwards[0])} ends before it starts")
    return speech
