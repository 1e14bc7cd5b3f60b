"""A user's own copy of the data: unpacked, zipped or partial."""

import logging
import os
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from fdb_datasets import catalog
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import SubsetFolder, find_subset_folders, merged
from fdb_datasets.walk import Listing, list_directory, list_zip

logger = logging.getLogger(__name__)


def existing_path(path: str | os.PathLike[str]) -> Path:
    absolute = Path(os.path.abspath(Path(path).expanduser()))  # not resolve(): a link's own name may be the subset's
    if not absolute.exists():
        raise BadInput(f"{absolute} does not exist")
    return absolute


def list_copy(root: Path) -> Listing:
    """A zip, a single file, or a folder together with the zips in it. Zipped files come first."""
    if not root.is_dir():
        return list_zip(root) if root.suffix.lower() == ".zip" else {root.parent: {root.name.lower(): StoredFile(root)}}
    unpacked = list_directory(root)
    listing: Listing = {}
    for archive in (file.path for files in unpacked.values() for name, file in files.items() if name.endswith(".zip")):
        try:
            listing |= list_zip(archive)
        except BadInput as error:  # it may have nothing to do with this benchmark
            logger.warning("Skipping %s", error)
    return listing | {folder: listing.get(folder, {}) | files for folder, files in unpacked.items()}


def find_file(roots: Iterable[Path], name: str) -> StoredFile | None:
    """The shallowest file called `name` under the first root that has one. A root can be that file."""
    for root in roots:
        found = [files[name] for files in list_copy(root).values() if name in files]
        if found:
            return min(found, key=lambda file: (file.member is not None, len(file.path.parts)))
    return None


def file_above(places: Iterable[Path], name: str) -> StoredFile | None:
    """The first file called `name` in or above one of `places`."""
    candidates = (folder / name for place in places for folder in (place, *place.parents))
    return next((StoredFile(path) for path in candidates if path.is_file()), None)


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
