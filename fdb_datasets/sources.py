"""Deciding where each subset of a config comes from."""

from collections.abc import Sequence
from dataclasses import dataclass

from propcache import cached_property

from fdb_datasets import catalog, demo, downloads
from fdb_datasets.copies import Root, find_file, find_subsets
from fdb_datasets.errors import Unavailable
from fdb_datasets.files import StoredFile
from fdb_datasets.icc import find_distribution_file
from fdb_datasets.layout import SubsetFolder
from fdb_datasets.remote import RemoteCopy


@dataclass
class Source:
    """One subset's files. An official archive is downloaded when they are first needed."""

    subset: catalog.Subset
    local: SubsetFolder | None = None
    root: Root | None = None  # of the copy that holds `local`

    @cached_property
    def folder(self) -> SubsetFolder:
        if self.local:
            return self.local
        assert self.subset.archive
        return find_subsets([downloads.fetch(self.subset.archive)], [self.subset.name])[self.subset.name]

    @cached_property
    def distribution_file(self) -> StoredFile | None:
        if self.subset.task != catalog.BACKCHANNEL:
            return None
        if isinstance(self.root, RemoteCopy):
            return find_file([self.root], catalog.ICC_DISTRIBUTION.name) or find_distribution_file([])
        return find_distribution_file([self.local.path] if self.local else [])


def find_sources(
    config: str, subsets: Sequence[catalog.Subset], copy: Root | None = None, token: str | bool | None = None
) -> tuple[dict[str, Source], dict[str, str]]:
    """The `subsets` that can be had, and for each of the others the reason why not."""
    if config == "demo" and copy is None:
        return _local_sources(subsets, demo.CLIPS)
    if copy is not None:
        return _local_sources(subsets, copy)
    sources: dict[str, Source] = {}
    reasons: dict[str, str] = {}
    for subset in subsets:
        if subset.archive:
            sources[subset.name] = Source(subset)
            continue
        try:
            found, missing = _local_sources([subset], downloads.fetch_candor(subset.name, token))
            sources |= found
            reasons |= missing
        except Unavailable as error:
            reasons[subset.name] = str(error)
    return sources, reasons


def _local_sources(subsets: Sequence[catalog.Subset], root: Root) -> tuple[dict[str, Source], dict[str, str]]:
    folders = find_subsets([root], [subset.name for subset in subsets])
    sources, reasons = {}, {}
    for subset in subsets:
        folder = folders.get(subset.name)
        if folder and folder.subset and folder.subset.task == subset.task:
            sources[subset.name] = Source(subset, folder, root)
        else:
            advice = f" {downloads.CANDOR_ACCESS}" if subset in catalog.CANDOR else ""
            reasons[subset.name] = f"{root} holds no {subset.name}/<id>/ folders, unpacked or in a zip.{advice}"
    return sources, reasons
