"""The files of the Duplex-MPE release, on the Hub or in a local copy."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from propcache import cached_property

from fdb_datasets import downloads
from fdb_datasets.errors import BadInput
from fdb_datasets.files import MAX_FILE_MB, StoredFile
from fdb_datasets.mpe import Scenario, parse_manifest
from fdb_datasets.values import checked
from fdb_datasets.walk import list_zip

REPOSITORY = "ChengqianMa/Duplex-MPE"
REVISION = "6d5f59fab1237c14ee8229ea36f111b7423b0fe6"
PREAMBLE = "audio/aria_duty_preamble.wav"
INVENTORY = "audio_inventory.json"
HASHES = {
    "manifests/explicit.json": "4db23f171e1eb967f67552036cbe2909efc65d605dbe3778e9d7ba791f689007",
    "manifests/implicit.json": "19220dedd3f4f72f9bf0622cd176ce3bb63bd6f2b6bb958435ec192cd99a7128",
    INVENTORY: "f64739344f09fa76468990c3c8982f6a16fccddb0aaa999693233f9896636b17",
    PREAMBLE: "256a3381a7137078e76085dbe6564f5a8a32bddbfc415c1fccd328261b0097f6",
}
_INVENTORY_LOCK = threading.RLock()  # clips are fetched side by side, and it should be read once


class _Listed(msgspec.Struct):
    path: str
    sha256: str


class Release:
    def file(self, name: str) -> StoredFile | None:
        """`name` is relative to the release's root."""
        raise NotImplementedError

    def scenarios(self, condition: str) -> list[Scenario] | None:
        manifest = self.file(f"manifests/{condition}.json")
        return manifest.parse_json(partial(parse_manifest, condition=condition), MAX_FILE_MB) if manifest else None


@dataclass
class OnHub(Release):
    """Each file is fetched when first needed, into the Hub cache, and checked against its hash."""

    token: str | bool | None = None

    def __repr__(self) -> str:  # without the token
        return f"{REPOSITORY}@{REVISION}"

    def file(self, name: str) -> StoredFile:
        with _INVENTORY_LOCK:
            sha256 = HASHES.get(name) or self._clip_hashes.get(name)
        if sha256 is None:
            raise BadInput(f"{name} is not in the inventory of {REPOSITORY}")
        return StoredFile(downloads.fetch_from_hub(REPOSITORY, REVISION, name, sha256, self.token))

    @cached_property
    def _clip_hashes(self) -> dict[str, str]:
        listed = self.file(INVENTORY).parse_json(lambda value: checked(value, list[_Listed], "an inventory"), 64)
        return {item.path: item.sha256 for item in listed}


@dataclass
class InFolder(Release):
    root: Path

    def file(self, name: str) -> StoredFile | None:
        path = self.root / name  # links are followed, since a Hub cache snapshot is made of them
        return StoredFile(path) if path.is_file() else None


@dataclass
class InZip(Release):
    archive: Path
    root: Path

    def file(self, name: str) -> StoredFile | None:
        path = self.root / name
        return self._listing.get(path.parent, {}).get(path.name.lower())

    @cached_property
    def _listing(self) -> dict[Path, dict[str, StoredFile]]:
        return list_zip(StoredFile(self.archive))


def find_release(roots: Iterable[Path]) -> Release | None:
    """In or just below one of `roots`, which covers a repository's folder in the Hub cache."""
    for root in roots:
        found: list[Release] = []
        if root.is_dir():
            for depth in ("", f"snapshots/{REVISION}/", "*/", "*/*/"):
                found = found or [InFolder(path.parent) for path in root.glob(f"{depth}manifests") if _has_one(path)]
        for archive in [] if found else root.glob("*.zip") if root.is_dir() else [root] * (root.suffix == ".zip"):
            folders = (folder for folder in list_zip(StoredFile(archive)) if folder.name == "manifests")
            found += [InZip(archive, folder.parent) for folder in folders]
        if len(found) > 1:
            raise BadInput(f"{root} holds more than one Duplex-MPE release. Name the folder of the one you mean.")
        if found:
            return found[0]
    return None


def _has_one(manifests: Path) -> bool:
    return "__MACOSX" not in manifests.parts and any(manifests.glob("[ei][xm]plicit.json"))
