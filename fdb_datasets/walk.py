"""Listing the folders and files of a directory or a zip, without the clutter that archivers add."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fdb_datasets.errors import BadInput, Unavailable
from fdb_datasets.files import ZIP_ERRORS, StoredFile, escapes

logger = logging.getLogger(__name__)

Listing = dict[Path, dict[str, StoredFile]]  # folder -> lower-case file name -> file


class UnreadableZip(BadInput):
    pass


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def list_directory(root: Path) -> Listing:
    return dict(_walk(root, frozenset()))


def _walk(folder: Path, ancestors: frozenset[tuple[int, int]]) -> Iterator[tuple[Path, dict[str, StoredFile]]]:
    try:
        stat = folder.stat()
        entries = [entry for entry in os.scandir(folder) if not is_clutter(entry.name)]
        children = [entry for entry in entries if entry.is_dir()]
    except OSError as error:
        logger.warning("%s cannot be read: %s", folder, error.strerror)
        yield folder, {}
        return
    identity = (stat.st_dev, stat.st_ino)
    if identity in ancestors:  # a symbolic link back up the tree
        return
    yield folder, {entry.name.lower(): StoredFile(folder / entry.name) for entry in entries if not entry.is_dir()}
    for child in children:
        yield from _walk(folder / child.name, ancestors | {identity})


def list_zip(archive: StoredFile) -> Listing:
    """The archive as it would unpack into a folder of its own name."""
    try:
        members = archive.archive().namelist()
    except Unavailable:
        raise
    except (*ZIP_ERRORS, ValueError) as error:
        raise UnreadableZip(f"{archive}: not a readable zip archive ({error}); download it again") from error
    folders: dict[tuple[str, ...], dict[str, StoredFile]] = defaultdict(dict)
    for member in members:
        if escapes(member):
            raise BadInput(f"{archive}: refused, because the path {member!r} escapes the archive's root")
        *parents, name = member.replace("\\", "/").split("/")
        parents = [part for part in parents if part not in ("", ".")]
        if name and not any(map(is_clutter, [*parents, name])):
            folders[tuple(parents)][name.lower()] = replace(archive, member=member)
    return {archive.path.with_suffix("").joinpath(*parts): files for parts, files in folders.items()}
