"""Every accepted form of audio, as a file."""

import hashlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta
from propcache import cached_property

from fdb_datasets import audio
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import AUDIO_SUFFIXES
from fdb_datasets.values import checked

_FORMS = "Audio is a path, {array, sampling_rate} or (tensor, rate), and a transcript is {text, chunks}."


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


def named_file(path: str | os.PathLike[str]) -> StoredFile:
    if not (os.fspath(path).lower().endswith((*AUDIO_SUFFIXES, ".json")) or os.path.isfile(path)):
        raise BadInput(f"{os.fspath(path)[:80]!r} is not an audio or JSON file. {_FORMS}")
    return StoredFile(Path(path).expanduser().absolute())


def audio_file(value: Any, spool: Spool) -> StoredFile:
    source = audio_source(value)
    return spool.keep(source) if isinstance(source, bytes) else source


def audio_source(value: Any) -> StoredFile | bytes:
    if isinstance(value, str | os.PathLike):
        return named_file(value)
    if isinstance(value, bytes):
        return value
    if hasattr(value, "get_all_samples"):  # torchcodec's decoder, whose ["array"] would mix the channels
        decoded = value.get_all_samples()
        value = (decoded.data, decoded.sample_rate)
    if isinstance(value, Mapping):
        if value.get("array") is None:
            return audio_source(value.get("bytes") or value.get("path"))
        channels = getattr(value, "channels", None)
        value = (value["array"] if channels is None else channels, value.get("sampling_rate"))
    if not (isinstance(value, tuple) and len(value) == 2):
        raise BadInput(f"{type(value).__name__} is not audio with a sampling rate. {_FORMS}")
    rate = checked(value[1], Annotated[int, Meta(gt=0, le=10**6)], "a sampling rate")
    return audio.encode(audio.from_array(value[0]), rate)
