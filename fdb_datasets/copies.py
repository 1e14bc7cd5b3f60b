"""A user's own copy of the data: unpacked, zipped or partial, on this machine or at a URL."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from fdb_datasets import catalog
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import SubsetFolder, find_subset_folders, merged
from fdb_datasets.remote import SCHEMES, RemoteCopy, remote_copy
from fdb_datasets.walk import Listing, UnreadableZip, list_directory, list_zip

logger = logging.getLogger(__name__)


Root = Path | RemoteCopy


def existing_path(path: str | os.PathLike[str]) -> Path:
    if os.fspath(path).startswith(SCHEMES):
        raise BadInput("A URL cannot be used here. Download the file, and give its path.")
    absolute = Path(os.path.abspath(Path(path).expanduser()))  # not resolve(): a link's own name may be the subset's
    if not absolute.exists():
        raise BadInput(f"{absolute} does not exist")
    return absolute


def copy_at(place: str | os.PathLike[str], token: str | bool | None) -> Root:
    return remote_copy(os.fspath(place), token) if os.fspath(place).startswith(SCHEMES) else existing_path(place)


def _contents(root: Root, matters: Callable[[str], bool | None]) -> tuple[list[Listing], Listing]:
    """What is zipped, and what is not. `matters` says whether a zip's name is wanted. If it cannot tell, the zip may
    have nothing to do with the benchmark, and damage to it is an error only if there is no other file."""
    if isinstance(root, Path) and not root.is_dir():
        file = StoredFile(root)
        return (
            ([], {root.parent: {root.name.lower(): file}}) if root.suffix.lower() == ".json" else ([list_zip(file)], {})
        )
    loose, zipped = list_directory(root) if isinstance(root, Path) else root.listing, []
    for name, archive in (item for files in loose.values() for item in files.items() if item[0].endswith(".zip")):
        try:
            zipped += [] if (wanted := matters(name.removesuffix(".zip"))) is False else [list_zip(archive)]
        except UnreadableZip as error:
            if wanted or sum(map(len, loose.values())) == 1:
                raise
            logger.warning("Skipping %s", error)
    return zipped, loose


def list_copy(root: Root) -> Listing:
    """A zip, a single file, or a folder together with the zips in it. Zipped files come first."""
    zipped, loose = _contents(root, lambda name: None)
    listing = {folder: files for archive in zipped for folder, files in archive.items()}
    return listing | {folder: listing.get(folder, {}) | files for folder, files in loose.items()}


def find_file(roots: Iterable[Root], name: str) -> StoredFile | None:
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


def find_subsets(roots: Iterable[Root], names: Collection[str]) -> dict[str, SubsetFolder]:
    """The subsets called `names` under `roots`. One that is there both zipped and unpacked is read as one."""
    zipped: list[SubsetFolder] = []
    unpacked: list[SubsetFolder] = []
    for root in roots:
        archives, loose = _contents(root, lambda name: name in names or (False if name in catalog.RELEASED else None))
        zipped += (folder for archive in archives for folder in find_subset_folders(archive))
        unpacked += find_subset_folders(loose)
    copies = [_one_copy_each(folders, names) for folders in (zipped, unpacked)]
    subsets = {}
    for name in names:
        if found := [copy[name] for copy in copies if name in copy]:
            samples = merged(sample for folder in found for sample in folder.samples.values())
            subsets[name] = SubsetFolder(found[-1].path, samples)
    return subsets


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
