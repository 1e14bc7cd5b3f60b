"""Each benchmark's columns, and its files as rows of them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from fdb_datasets.files import StoredFile

T = TypeVar("T")
Row = dict[str, Any]

SCHEMA_VERSION = 1  # raise it whenever a row would change, so that prepared copies are rebuilt


class Entry(NamedTuple):
    """What is known of a row without reading it."""

    id: str
    group: str
    task: str
    pair: str | None = None


class Split(Protocol):
    """Picklable, so that it can be handed to DataLoader workers."""

    @property
    def size(self) -> int:
        """Known before anything is downloaded."""

    def stamps(self) -> list[str]:
        """Strings that change whenever the rows would."""

    def entries(self) -> list[Entry]: ...

    def rows(self, shard: int, count: int) -> Iterator[Row]: ...


Splits = tuple[dict[str, Split], dict[str, str]]  # those that can be had, and for each of the others the reason why not


def share(items: Sequence[T], shard: int, count: int) -> Sequence[T]:
    return items[len(items) * shard // count : len(items) * (shard + 1) // count]


def embedded(file: StoredFile | None, row_id: str) -> Row | None:
    if file is None:
        return None
    return {"bytes": file.read(), "path": f"{row_id}/{file.name}"}
