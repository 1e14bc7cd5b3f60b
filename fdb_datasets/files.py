"""Reading one file, on disk or inside a zip, with errors that name it; and writing one whole."""

import hashlib
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from fdb_datasets.errors import BadInput

T = TypeVar("T")

MAX_FILE_MB = 256
MAX_JSON_MB = 16
ZIP_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError)


@dataclass(frozen=True)
class StoredFile:
    path: Path
    member: str | None = None  # its name inside the zip at `path`

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def name(self) -> str:
        return (self.member or self.path.name).replace("\\", "/").rpartition("/")[2]

    def stamp(self) -> str:
        """A string that changes whenever the file does."""
        try:
            stat = self.path.stat()
        except FileNotFoundError:  # a broken link
            return str(self.path)
        return f"{self.path}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"

    def archive(self) -> zipfile.ZipFile:
        """The zip at `path`. It is shared, so leave it open."""
        return _shared_zip(replace(self, member=None), self.stamp(), os.getpid())

    def read(self, limit_mb: int = MAX_FILE_MB) -> bytes:
        try:
            archive = self.archive() if self.member else None
            size = archive.getinfo(str(self.member)).file_size if archive else self._size()
            if 0 < size <= limit_mb * 2**20:
                return archive.read(str(self.member)) if archive else self._content()
        except ZIP_ERRORS as error:
            raise BadInput(f"{self}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
        raise BadInput(
            f"{self}: the file is " + (f"larger than the limit of {limit_mb} MB" if size else "empty (0 bytes)")
        )

    def _size(self) -> int:
        return self.path.stat().st_size

    def _content(self) -> bytes:
        return self.path.read_bytes()

    def _open_zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self.path)

    def parse_json(self, parse: Callable[[Any], T], limit_mb: int = MAX_JSON_MB) -> T:
        content = self.read(limit_mb)
        with blaming(self):
            try:
                value = json.loads(content)  # given bytes, json accepts a BOM and UTF-16
            except (ValueError, RecursionError) as error:
                raise BadInput(f"not valid JSON: {error}") from error
            return parse(value)


def escapes(name: str) -> bool:
    """Whether a path from someone else's file leads out of its root, on any system."""
    if ".." not in name and ":" not in name and name[:1] not in "/\\":  # parsing is slow
        return False
    path = PureWindowsPath(name)  # splits at both kinds of slash
    return bool(path.anchor) or ".." in path.parts


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_whole(path: Path, content: bytes, survives_power_cut: bool = True) -> None:
    """The file is never seen half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            if survives_power_cut:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file or value in front of any complaint about it."""
    try:
        yield
    except BadInput as error:
        raise type(error)(f"{source}: {error}") from error


@lru_cache(maxsize=16)
def _shared_zip(file: StoredFile, stamp: str, pid: int) -> zipfile.ZipFile:
    # Keyed by process because forked DataLoader workers would otherwise share one file offset.
    return file._open_zip()
