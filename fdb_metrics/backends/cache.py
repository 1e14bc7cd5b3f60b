"""Results of the detector, the ASR and the judges on disk, one file each, keyed by content and settings."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from fdb_datasets.files import write_whole

T = TypeVar("T")

logger = logging.getLogger(__name__)

VERSION = 1  # raising it also discards the verdicts that were paid for, so change one backend's key instead


class Cache:
    """Safe for several processes at once. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._writable = True

    def get(self, key: tuple[object, ...], schema: type[T], compute: Callable[[], T]) -> T:
        if (value := self.find(key, schema)) is None:
            self.keep(key, value := compute())
        return value

    def find(self, key: tuple[object, ...], schema: type[T]) -> T | None:
        if self._folder is None:
            return None
        name = _name(key)
        try:
            checksum, _, payload = (self._folder / name[:2] / name[2:]).read_bytes().partition(b"\n")
            return msgspec.json.decode(payload, type=schema) if checksum == _checksum(name, payload) else None
        except (OSError, msgspec.DecodeError):
            return None

    def keep(self, key: tuple[object, ...], value: object) -> None:
        if self._folder is not None:
            name, payload = _name(key), msgspec.json.encode(value)
            self._store(self._folder / name[:2] / name[2:], _checksum(name, payload) + b"\n" + payload)

    def _store(self, path: Path, content: bytes) -> None:
        if not self._writable:
            return
        try:
            write_whole(path, content, survives_power_cut=False)  # the checksum would tell
        except OSError as error:
            self._writable = False
            logger.warning("Results will not be cached, because %s cannot be written: %s", self._folder, error.strerror)


def _name(key: tuple[object, ...]) -> str:
    return hashlib.sha256(repr((VERSION, *key)).encode()).hexdigest()


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).hexdigest().encode()
