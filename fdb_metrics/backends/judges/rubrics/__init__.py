"""The instructions that a judge gets: our own `<name>.v<version>.txt`, or a user's file, sent as it is."""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fdb_datasets.copies import existing_path
from fdb_datasets.errors import BadInput, FdbError
from fdb_datasets.files import StoredFile

BUNDLED = {path.name.partition(".")[0]: path for path in sorted(Path(__file__).parent.glob("*.txt"))}
MAX_RUBRIC_MB = 1


@dataclass(frozen=True)
class Rubric:
    text: str
    label: str  # for the signature


def choose_rubrics(given: Any, in_play: Collection[str]) -> dict[str, Rubric]:
    """Every rubric by name. `given` is a file, if only one rubric is in play, or a mapping from name to file."""
    if isinstance(given, str | os.PathLike):
        if len(in_play) > 1:
            raise FdbError(f"Say which rubric the file replaces, as NAME=FILE: one of {', '.join(sorted(in_play))}.")
        given = dict.fromkeys(in_play, given)
    if not isinstance(given or {}, Mapping):
        raise FdbError("rubric= takes a file, or a dict from rubric name to file.")
    if unknown := [name for name in given or {} if name not in BUNDLED]:
        raise FdbError(f"There is no rubric {unknown[0]!r}. The rubrics are: {', '.join(BUNDLED)}.")
    rubrics = {name: _read(path, path.stem) for name, path in BUNDLED.items()}
    return rubrics | {name: _read(existing_path(path), f"{name}.custom") for name, path in (given or {}).items()}


def _read(path: Path, name: str) -> Rubric:
    try:
        text = StoredFile(path).read(MAX_RUBRIC_MB).decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise BadInput(f"{path}: a rubric must be saved as UTF-8 text") from None
    if not text:
        raise BadInput(f"{path}: the rubric is blank")
    return Rubric(text, f"{name}@{hashlib.sha256(text.encode()).hexdigest()[:8]}")
