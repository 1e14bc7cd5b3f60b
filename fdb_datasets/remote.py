"""A copy of the data on the Hub or a web server, of which only the bytes that are read are fetched."""

import io
import zipfile
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from huggingface_hub import constants

from fdb_datasets.errors import BadInput, Unavailable, cause_of
from fdb_datasets.files import StoredFile
from fdb_datasets.walk import Listing, is_clutter

SCHEMES = ("hf://", "http://", "https://")
PIECE_BYTES = 4 << 20
TIMEOUT = 60
_WANTED = "not the URL of a zip, nor like hf://datasets/ORG/NAME/FOLDER"


@dataclass(frozen=True, kw_only=True)
class RemoteFile(StoredFile):
    """`path` only names it. The URL may hold a signature or a password, so it is never shown."""

    url: str = field(repr=False)
    token: str | bool | None = field(repr=False)
    size: int
    version: str

    def stamp(self) -> str:
        return f"{self.path}:{self.size}:{self.version}"

    def fetch(self, start: int, end: int) -> bytes:
        from huggingface_hub.utils import http_backoff

        with _reaching(self.path):
            response = http_backoff(**_request(self.url, self.token, start, end)).raise_for_status()
        if response.headers.get("Content-Range") != f"bytes {start}-{end - 1}/{self.size}":
            raise Unavailable(f"{self.path} changed while it was being read.")
        return response.content

    def _size(self) -> int:
        return self.size

    def _content(self) -> bytes:
        return self.fetch(0, self.size)

    def _open_zip(self) -> zipfile.ZipFile:
        archive = zipfile.ZipFile(pieces := _Pieces(self))
        pieces.cut_along(archive)
        return archive


class _Pieces(io.RawIOBase):
    """One request for each sample's folder. Reading ahead would fetch most bytes many times, since the order of a zip's
    members is not that of the rows."""

    def __init__(self, file: RemoteFile) -> None:
        self._file, self._position, self._cuts = file, 0, list[int]()
        self._fetch = lru_cache(maxsize=2)(file.fetch)

    def cut_along(self, archive: zipfile.ZipFile) -> None:
        cuts, folder = [0], None
        members = sorted(archive.infolist(), key=lambda member: member.header_offset)
        for member in members:
            *parents, name = member.filename.split("/")
            own = folder if any(map(is_clutter, [*parents, name])) else parents
            if own != folder or member.header_offset + member.compress_size > cuts[-1] + PIECE_BYTES:
                cuts.append(member.header_offset)
            folder = own
        self._cuts = [*cuts, archive.start_dir]

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._file.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, end = self._position, self._file.size if size < 0 else min(self._position + size, self._file.size)
        if end <= start:
            return b""
        at, self._position = bisect_right(self._cuts, start), end
        first, last = self._cuts[at - 1 : at + 1] if 0 < at < len(self._cuts) else (start, end)
        return self._fetch(first, max(last, end))[start - first : end - first]


@dataclass(frozen=True)
class RemoteCopy:
    path: Path
    listing: Listing = field(repr=False)

    def __str__(self) -> str:
        return str(self.path)


def remote_copy(url: str, token: str | bool | None) -> RemoteCopy:
    """`url` is that of a zip or, on the Hub, of a folder."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise BadInput(f"This is {_WANTED}.") from None
    path = Path(parts.netloc.rpartition("@")[2] + unquote(parts.path))
    listing: Listing = {}
    with _reaching(path):
        for file in _on_the_hub(url, token) if parts.scheme == "hf" else [_on_the_web(url, path, token)]:
            if not any(map(is_clutter, file.path.parts)):
                listing.setdefault(file.path.parent, {})[file.path.name.lower()] = file
    if not listing:
        raise Unavailable(f"{url} does not exist, or needs a token that may read it (hf auth login).")
    return RemoteCopy(path, listing)


def _on_the_hub(url: str, token: str | bool | None) -> Iterator[RemoteFile]:
    from huggingface_hub import HfFileSystem

    hub: Any = HfFileSystem(token=token, skip_instance_cache=True)
    for name, found in hub.find(url, detail=True).items():
        yield RemoteFile(Path(name), url=hub.url(name), token=token, size=found["size"], version=found["blob_id"])


def _on_the_web(url: str, path: Path, token: str | bool | None) -> RemoteFile:
    from huggingface_hub.utils import http_stream_backoff

    with http_stream_backoff(**_request(url, token, 0, 1)) as response:
        headers = response.raise_for_status().headers
    if not (size := headers.get("Content-Range", "").rpartition("/")[2]).isdecimal():
        raise Unavailable(f"{path} cannot be streamed: its server does not send parts of a file. Download it first.")
    version = headers.get("ETag") or headers.get("Last-Modified", "")
    named = path if path.suffix.lower() in (".zip", ".json") else Path(f"{path}.zip")
    return RemoteFile(named, url=url, token=token, size=int(size), version=version)


def _request(url: str, token: str | bool | None, start: int, end: int) -> Mapping[str, Any]:
    """The token goes to the Hub alone. A retry logs the URL, so the query and any password are passed beside it."""
    from huggingface_hub.utils import build_hf_headers

    parts = urlsplit(url)
    headers = build_hf_headers(token=token if url.startswith(f"{constants.ENDPOINT}/") else False)
    return {
        "method": "GET",
        "url": f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}",
        "params": parts.query or None,
        "auth": (unquote(parts.username), unquote(parts.password or "")) if parts.username else None,
        "headers": headers | {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"},
        "timeout": TIMEOUT,
    }


@contextmanager
def _reaching(path: Path) -> Iterator[None]:
    import httpx2

    try:
        yield
    except (OSError, httpx2.HTTPError) as error:
        raise Unavailable(f"{path} could not be fetched: {cause_of(error)}.") from None
    except Unavailable:
        raise
    except (NotImplementedError, ValueError, httpx2.InvalidURL):
        raise BadInput(f"{path} is {_WANTED}.") from None
