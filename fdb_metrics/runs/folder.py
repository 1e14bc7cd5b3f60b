"""A run folder: `run.json`, results that are only ever appended to, and FLAC audio."""

import hashlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np
import soundfile
from filelock import FileLock, Timeout

from fdb_datasets import __version__
from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput, FdbError
from fdb_datasets.files import MAX_FILE_MB, StoredFile, escapes, write_whole
from fdb_datasets.values import checked
from fdb_metrics.tasks import TASKS

FORMAT, VERSION = "fdb-run", 1
MANIFEST = "run.json"
# A run can come from anyone, so nothing in it but `files` may name a file.
_FIELDS = ("tool_calls", "timeline", "pacing", "playback")
_FULL_SCALE = 2**23

Planned = tuple[str, str, str]  # a sample's id, group and task


class _Needed(msgspec.Struct):
    """The settings that scoring reads."""

    seed: int
    repeats: Annotated[int, msgspec.Meta(ge=1, le=100)]
    pacing: str | None = None


class Manifest(msgspec.Struct):
    format: str
    version: int
    created_by: str
    settings: dict[str, Any]
    expected: list[Planned] | None = None  # None: whatever has been played

    @property
    def repeats(self) -> range:
        return range(self.settings["repeats"])


class Record(msgspec.Struct, omit_defaults=True):
    id: str
    repeat: int
    seed: int
    inputs: str  # a digest of the row
    reference: dict[str, Any]  # the row without its audio
    error: str | None = None
    fields: dict[str, Any] = {}  # of the prediction
    files: dict[str, tuple[str, int]] = {}  # by role: a path below the folder, and its size


def is_run(manifest: StoredFile | None) -> bool:
    """Duplex-MPE's official runs also have a `run.json`."""
    with suppress(BadInput):
        content = manifest.read() if manifest else b""
        return bool(re.search(rf'"format"\s*:\s*"{FORMAT}"'.encode(), content.replace(b"\0", b"")))  # UTF-16 too
    return False


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_run(file := StoredFile(path / MANIFEST)):
            raise BadInput(f"{path} is not a run folder: it has no {MANIFEST} of ours.")
        self.manifest: Manifest = file.parse_json(_parse_manifest, MAX_FILE_MB)

    @classmethod
    def open_or_create(cls, path: Path, settings: Mapping[str, Any], expected: list[Planned] | None) -> "RunFolder":
        wanted = msgspec.json.encode(Manifest(FORMAT, VERSION, f"fdb-eval {__version__}", dict(settings), expected))
        path.mkdir(parents=True, exist_ok=True)
        if not is_run(StoredFile(path / MANIFEST)) and {item.name for item in path.iterdir() if item.name[0] != "."} - {
            MANIFEST
        }:
            raise FdbError(f"{path} is not empty, and is not a run folder. Name a new one.")
        with FileLock(path / ".lock"):
            if not (path / MANIFEST).exists() or cls(path)._is_false_start(wanted):
                for results in path.glob("results/*.jsonl"):
                    results.unlink()
                write_whole(path / MANIFEST, msgspec.json.format(wanted, indent=1))
        folder, asked = cls(path), msgspec.json.decode(wanted, type=Manifest)
        found = folder.manifest.settings
        if changed := [key for key in found | asked.settings if found.get(key) != asked.settings.get(key)]:
            changes = "; ".join(
                f"{key} was {found.get(key)!r}, and is now {asked.settings.get(key)!r}" for key in changed
            )
            raise FdbError(f"{path} holds a run with other settings: {changes}. Repeat those, or name a new folder.")
        if asked.expected != folder.manifest.expected:
            raise FdbError(f"{path} holds a run of other samples. Use the same data, or name a new folder.")
        return folder

    def _is_false_start(self, wanted: bytes) -> bool:
        """A run under other settings that played nothing and has ended, as after a mistyped name."""
        if msgspec.json.decode(wanted, type=Manifest) == self.manifest or any(self.path.glob("audio/*")):
            return False
        try:
            for lock in self.path.glob("results/.*.lock"):
                FileLock(lock).acquire(timeout=0).lock.release()
        except Timeout:
            return False
        return all(record.error for record in self.records().values())

    def records(self) -> dict[tuple[str, int], Record]:
        """By id and repeat. A line that a crash cut short, or whose audio is not whole, counts as never written."""
        records: dict[tuple[str, int], Record] = {}
        for file in sorted(self.path.glob("results/[!.]*.jsonl")):
            with file.open("rb") as lines:
                for line in lines:
                    with suppress(msgspec.DecodeError, UnicodeError, OSError):
                        record = msgspec.json.decode(line.removeprefix(b"\xef\xbb\xbf"), type=Record)
                        is_whole = all(
                            self._inside(name).stat().st_size == size for name, size in record.files.values()
                        )
                        if is_whole and (record.error is None or (record.id, record.repeat) not in records):
                            records[record.id, record.repeat] = record
        return records

    def _inside(self, name: str) -> Path:
        if escapes(name):
            raise BadInput(f"{self.path}: refused, because the path {name!r} escapes the run folder")
        return self.path / name

    def prediction(self, record: Record) -> dict[str, Any]:
        if record.error is not None:
            return {"id": record.id, "error": record.error}
        fields = {key: value for key, value in record.fields.items() if key in _FIELDS}
        files = {role: str(self.path / name) for role, (name, _) in record.files.items()}
        others: dict[str, Any] = {role: {"audio": files[role]} for role in ("clean", "examiner") if role in files}
        return {"id": record.id, "audio": files.get("audio"), **others, **fields}

    def reference(self, record: Record) -> dict[str, Any]:
        inputs = {"input": "audio", "clean_input": "clean_audio"}
        return {key: value for key, value in record.reference.items() if key not in inputs.values()} | {
            inputs[role]: str(self.path / name) for role, (name, _) in record.files.items() if role in inputs
        }

    def save_audio(self, sample_id: str, repeat: int, role: str, samples: Samples, rate: int) -> tuple[str, int]:
        """As 24-bit FLAC. An id can be any text, so a hash keeps names apart."""
        readable = re.sub(r"[^A-Za-z0-9_-]+", "-", sample_id)[-80:].strip("-")
        stem = f"{readable}-{hashlib.sha256(sample_id.encode()).hexdigest()[:8]}"
        name, content = f"audio/{stem}.{repeat}.{role}.flac", io.BytesIO()
        whole = np.clip(np.rint(samples * np.float32(_FULL_SCALE)), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int32)
        soundfile.write(content, whole << 8, rate, "PCM_24", format="FLAC")
        write_whole(self.path / name, content.getvalue())
        return name, content.getbuffer().nbytes

    @contextmanager
    def appending(self, shard: tuple[int, int]) -> Iterator[BinaryIO]:
        path = self.path / "results" / f"{shard[0]}-of-{shard[1]}.jsonl"
        path.parent.mkdir(exist_ok=True)
        try:
            lock = FileLock(path.with_name(f".{path.stem}.lock")).acquire(timeout=0)
        except Timeout:
            raise FdbError(f"Another process is playing the same samples into {self.path}.") from None
        with lock, path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                file.write(b"" if file.read(1) == b"\n" else b"\n")
            yield file


def append(file: BinaryIO, record: Record) -> None:
    file.write(msgspec.json.encode(record) + b"\n")
    file.flush()


def _parse_manifest(value: Any) -> Manifest:
    if isinstance(value, dict) and value.get("version") != VERSION:
        raise BadInput(
            f"it has format version {value.get('version')}, and this release reads {VERSION}. Upgrade fdb-eval"
        )
    manifest = checked(value, Manifest, "a run's description")
    manifest.settings |= msgspec.to_builtins(checked(manifest.settings, _Needed, "a run's settings"))
    if unknown := {task for _, _, task in manifest.expected or ()} - TASKS.keys():
        raise BadInput(f"it expects samples of an unknown task, {min(unknown)!r}")
    return manifest
