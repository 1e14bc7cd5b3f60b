"""Fetching the official files into the local cache."""

from pathlib import Path

from huggingface_hub import constants

from fdb_datasets.catalog import CANDOR_REPOSITORY, Download
from fdb_datasets.errors import Unavailable
from fdb_datasets.files import sha256_of

CANDOR_ACCESS = (
    f"The CANDOR subsets are gated. To get access, sign in at https://huggingface.co/datasets/{CANDOR_REPOSITORY}, "
    "accept the CANDOR Corpus License, then run `hf auth login` or pass token=. "
    "If you already have a copy, pass its folder as data_dir=."
)


def cache_folder() -> Path:
    """Beside the Hugging Face caches, so that moving HF_HOME moves everything."""
    return Path(constants.HF_HOME) / "fdb"


def downloads_folder() -> Path:
    return cache_folder() / "downloads"


def fetch(download: Download, retries: int = 4) -> Path:
    """The file, verified against its pinned hash. An interrupted download resumes."""
    from filelock import FileLock

    target = downloads_folder() / download.name
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists() and sha256_of(target) == download.sha256:
            return target
        unverified = Path(f"{target}.unverified")
        _transfer(download, unverified, retries)
        found = sha256_of(unverified)
        if found != download.sha256:
            unverified.unlink()
            raise Unavailable(
                f"{download.name} from {download.url} has the wrong checksum (SHA-256 {found}, expected "
                f"{download.sha256}) and was discarded. Try again; if it persists, the published file has changed."
            )
        return unverified.replace(target)


def _transfer(download: Download, target: Path, retries: int) -> None:
    import gdown
    from gdown.exceptions import DownloadError

    advice = f"You can save {download.url} as {download.name} yourself and pass its folder as data_dir= or --data."
    if constants.HF_HUB_OFFLINE:
        raise Unavailable(f"{download.name} is not in the cache and HF_HUB_OFFLINE is set. {advice}")
    try:
        gdown.download(
            download.url,
            str(target),
            resume=True,
            retries=retries,
            timeout=(10, 60),
            use_cookies=False,
            log_messages={"start": f"Downloading {download.name}\n", "output": ""},
        )
    except (DownloadError, OSError) as error:
        raise Unavailable(f"{download.name} could not be downloaded: {error}\n{advice}") from error


def fetch_candor(subset: str, token: str | bool | None = None) -> Path:
    """The snapshot of the gated repository that holds `subset`. There is deliberately no mirror to fall back on."""
    import httpx2
    from huggingface_hub import snapshot_download

    try:
        snapshot = snapshot_download(CANDOR_REPOSITORY, repo_type="dataset", allow_patterns=f"{subset}*", token=token)
    except (OSError, httpx2.HTTPError) as error:
        raise Unavailable(f"{subset} could not be fetched ({type(error).__name__}). {CANDOR_ACCESS}") from error
    return Path(snapshot)


def fetch_from_hub(repository: str, revision: str, name: str, sha256: str, token: str | bool | None = None) -> Path:
    """One verified file of a dataset repository. With a commit as `revision`, a cached file costs no request."""
    import httpx2
    from huggingface_hub import hf_hub_download

    for again in (False, True):  # the cached copy may be the damaged one
        try:
            path = Path(
                hf_hub_download(
                    repository, name, repo_type="dataset", revision=revision, token=token, force_download=again
                )
            )
        except (OSError, ValueError, httpx2.HTTPError) as error:
            raise Unavailable(
                f"{name} could not be fetched from {repository} ({type(error).__name__}). "
                "If you have a copy of the release, pass its folder as data_dir= or --data."
            ) from error
        if sha256_of(path) == sha256:
            return path
    raise Unavailable(f"{name} from {repository} has the wrong checksum (expected SHA-256 {sha256}).")
