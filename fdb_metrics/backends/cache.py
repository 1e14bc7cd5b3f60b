"""Detector and ASR results on disk, one file each, keyed by content and settings."""

import hashlib
import logging
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")

logger = logging.getLogger(__name__)

VERSION = 1  # raise it whenever the same audio and settings would give another result


class Cache:
    """Safe for several processes at once. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._writable = True

    def get(self, key: tuple[object, ...], schema: type[T], compute: Callable[[], T]) -> T:
        if self._folder is None:
            return compute()
        name = hashlib.sha256(repr((VERSION, *key)).encode()).hexdigest()
        path = self._folder / name[:2] / name[2:]
        try:
            checksum, _, payload = path.read_bytes().partition(b"\n")
            if checksum == _checksum(name, payload):
                return msgspec.json.decode(payload, type=schema)
        except (OSError, msgspec.DecodeError):
            pass
        value = compute()
        payload = msgspec.json.encode(value)
        self._store(path, _checksum(name, payload) + b"\n" + payload)
        return value

    def _store(self, path: Path, content: bytes) -> None:
        if not self._writable:
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{uuid.uuid4().hex}")
            partial.write_bytes(content)
            partial.replace(path)
        except OSError as error:
            self._writable = False
            logger.warning("Results will not be cached, because %s cannot be written: %s", self._folder, error.strerror)


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).hexdigest().encode()
