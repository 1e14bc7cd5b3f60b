"""A visitor's files, taken in within limits and kept from every other visitor."""

import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fdb_datasets import audio
from fdb_datasets.errors import BadInput
from fdb_datasets.files import ZIP_ERRORS, StoredFile, blaming, write_whole
from fdb_datasets.layout import AUDIO_SUFFIXES
from fdb_datasets.walk import list_zip

MAX_UPLOAD_MB = 200
MAX_UNPACKED_MB = 600
MAX_FILES = 5000
MAX_CLIP_SECONDS = 120
MAX_TOTAL_SECONDS = 3600
MAX_RUNS = 3
_KEPT = (*AUDIO_SUFFIXES, ".json", ".jsonl")


class Workspace:
    """One visitor's runs. The folder goes when their session does."""

    def __init__(self) -> None:
        self.runs: dict[str, Path] = {}
        self._folder: Path | None = None

    @contextmanager
    def new_run(self, name: str) -> Iterator[Path]:
        """A folder to fill. If that succeeds, it replaces the run of that name, or else the oldest."""
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="fdb-visitor-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            yield folder
            self.runs.pop(name, None)
            self.runs = dict([*self.runs.items(), (name, folder)][-MAX_RUNS:])
        finally:
            for unused in set(self._folder.iterdir()) - set(self.runs.values()):
                shutil.rmtree(unused)


def take_audio(upload: Path, target: Path) -> None:
    content = StoredFile(upload).read(MAX_UPLOAD_MB)
    _seconds(content)
    write_whole(target, content)


def take_archive(upload: Path, folder: Path) -> None:
    """Only audio and JSON are unpacked, always as plain files, and only inside `folder`."""
    try:
        with zipfile.ZipFile(upload) as archive:
            members = archive.infolist()
    except (*ZIP_ERRORS, ValueError):
        raise BadInput("This is not a readable zip archive.") from None
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_MB << 20:
        raise BadInput(f"The archive is past the limits of {MAX_FILES} files and {MAX_UNPACKED_MB} MB unpacked.")
    seconds = 0.0
    for place, files in list_zip(StoredFile(upload)).items():
        for name, file in ((name, file) for name, file in files.items() if name.endswith(_KEPT)):
            content = file.read() if archive.getinfo(str(file.member)).file_size else b""
            if content and name.endswith(AUDIO_SUFFIXES):
                with blaming(file.member):
                    seconds += _seconds(content)
            if seconds > MAX_TOTAL_SECONDS:
                raise BadInput(f"The archive holds more than {MAX_TOTAL_SECONDS // 60} minutes of audio.")
            write_whole(folder / place.relative_to(upload.with_suffix("")) / file.name, content)


def _seconds(content: bytes) -> float:
    if (seconds := audio.duration_of(content)) > MAX_CLIP_SECONDS:
        raise BadInput(f"the audio lasts {seconds:.0f} s, past the limit of {MAX_CLIP_SECONDS} s")
    return seconds
