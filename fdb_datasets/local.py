"""A user's own copy of the data: unpacked, zipped or partial."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from fdb_datasets import catalog
from fdb_datasets.errors import BadInput
from fdb_datasets.layout import SubsetFolder, find_subset_folders, merged
from fdb_datasets.walk import list_directory, list_zip


def existing_path(path: str | os.PathLike[str]) -> Path:
    absolute = Path(os.path.abspath(Path(path).expanduser()))  # not resolve(): a link's own name may be the subset's
    if not absolute.exists():
        raise BadInput(f"{absolute} does not exist")
    return absolute


def find_local_subsets(roots: Iterable[Path], names: Collection[str]) -> dict[str, SubsetFolder]:
    """The subsets called `names` under `roots`. One that is there both zipped and unpacked is read as one."""
    zipped: list[SubsetFolder] = []
    unpacked: list[SubsetFolder] = []
    for root in roots:
        if root.is_dir():
            listing = list_directory(root)
            unpacked += find_subset_folders(listing)
            archives = [
                file.path for files in listing.values() for name, file in files.items() if name.endswith(".zip")
            ]
            zipped += (folder for archive in archives for folder in _folders_in_stray_zip(archive, names))
        else:
            zipped += find_subset_folders(list_zip(root))
    copies = [_one_copy_each(folders, names) for folders in (zipped, unpacked)]
    subsets = {}
    for name in names:
        if found := [copy[name] for copy in copies if name in copy]:
            samples = merged(sample for folder in found for sample in folder.samples.values())
            subsets[name] = SubsetFolder(found[-1].path, samples)
    return subsets


def _folders_in_stray_zip(archive: Path, names: Collection[str]) -> list[SubsetFolder]:
    """A damaged zip matters only if it is named after a wanted subset."""
    if archive.stem.lower() in names or (archive.stem.lower() not in catalog.RELEASED and zipfile.is_zipfile(archive)):
        return find_subset_folders(list_zip(archive))
    return []


def _one_copy_each(folders: list[SubsetFolder], names: Collection[str]) -> dict[str, SubsetFolder]:
    by_name: dict[str, dict[Path, SubsetFolder]] = defaultdict(dict)
    for folder in folders:
        subset = folder.subset
        if subset and subset.name in names:
            by_name[subset.name][folder.path.resolve()] = folder
    for name, copies in by_name.items():
        if len(copies) > 1:
            places = " and ".join(str(copy.path) for copy in copies.values())
            raise BadInput(
                f"{name} was found more than once, in {places}. Name the folder that holds the one you mean."
            )
    return {name: next(iter(copies.values())) for name, copies in by_name.items()}
