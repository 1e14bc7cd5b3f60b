"""Recognising `<subset>/<id>/` folders in a tree, however it was unpacked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from fdb_datasets import catalog
from fdb_datasets.files import StoredFile
from fdb_datasets.walk import Listing

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3")

_INPUT_FILES = frozenset({*catalog.ANNOTATION_FILES.values(), *(f"input{suffix}" for suffix in AUDIO_SUFFIXES)})
_SAMPLE_FILES = _INPUT_FILES | {"content_tag.json"} | {f"output{suffix}" for suffix in (*AUDIO_SUFFIXES, ".json")}


@dataclass(frozen=True)
class Sample:
    path: Path
    files: dict[str, StoredFile]

    def audio(self, *stems: str) -> StoredFile | None:
        names = (stem + suffix for stem in stems for suffix in AUDIO_SUFFIXES)
        return next((self.files[name] for name in names if name in self.files), None)


@dataclass(frozen=True)
class SubsetFolder:
    path: Path
    samples: dict[str, Sample]  # in id order

    @property
    def subset(self) -> catalog.Subset | None:
        """What the folder holds, going by its annotation files and then by its name."""
        name = self.path.name.lower()
        files = {file for sample in self.samples.values() for file in sample.files}
        annotated = [task for task, file in catalog.ANNOTATION_FILES.items() if file in files]
        released = catalog.RELEASED.get(name)
        # `user_interruption` is both a v1.5 subset and what people call v1.0's interruption folder.
        if released and not (released.task == catalog.OVERLAP and catalog.INTERRUPTION in annotated):
            return released
        named = [task for task in (catalog.PAUSE, catalog.TURN, catalog.BACKCHANNEL) if task in name]
        tasks = annotated or named
        return catalog.unofficial_subset(self.path.name, tasks[0]) if tasks else None


def find_subset_folders(listing: Listing) -> list[SubsetFolder]:
    candidates = {folder for folder, files in listing.items() if not _SAMPLE_FILES.isdisjoint(files)}
    # A stray metadata.json does not make a sample of a folder that has numbered samples below it.
    candidates -= {parent for folder in candidates if _is_number(folder.name) for parent in folder.parents}
    children: dict[Path, list[Path]] = defaultdict(list)
    for folder in listing:
        children[folder.parent].append(folder)

    found: dict[Path, list[Sample]] = defaultdict(list)
    for parent, folders in children.items():
        holds_samples = parent.name in catalog.RELEASED or not candidates.isdisjoint(folders)
        if holds_samples and candidates.isdisjoint([parent, *parent.parents]):
            found[_undoubled(parent)] += _samples_among(folders, candidates, listing)
    return [SubsetFolder(path, merged(samples)) for path, samples in sorted(found.items()) if samples]


def _samples_among(folders: list[Path], candidates: set[Path], listing: Listing) -> list[Sample]:
    """Numbered folders count even when empty. Beside them, another folder must hold a benchmark input."""
    numbered = [folder for folder in folders if _is_number(folder.name)]
    others = [folder for folder in folders if folder in candidates and not _is_number(folder.name)]
    if numbered:  # a backchannel clip is known by its number alone, so nothing else can be one
        others = [folder for folder in others if not _INPUT_FILES.isdisjoint(listing[folder])]
        others = [folder for folder in others if catalog.BACKCHANNEL not in folder.parent.name]
    return [Sample(folder, listing[folder]) for folder in numbered + others]


def merged(samples: Iterable[Sample]) -> dict[str, Sample]:
    """Samples by id, in numeric order. Where two copies of a sample hold the same file, the later one wins."""
    by_id: dict[str, Sample] = {}
    for sample in samples:
        earlier = by_id.get(sample.path.name)
        by_id[sample.path.name] = Sample(sample.path, earlier.files | sample.files) if earlier else sample
    return dict(sorted(by_id.items(), key=lambda item: (not _is_number(item[0]), item[0].zfill(20))))


def input_stamps(samples: Mapping[str, Sample]) -> list[str]:
    """Strings that change whenever an input does, but not when a run leaves its outputs beside them."""
    stamps = []
    for name, sample in samples.items():
        inputs = [file for file_name, file in sorted(sample.files.items()) if "output" not in file_name]
        stamps += [name, *(file.stamp() for file in inputs)]
    return stamps


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdigit()


def _undoubled(folder: Path) -> Path:
    while folder.name and folder.name == folder.parent.name:
        folder = folder.parent
    return folder
