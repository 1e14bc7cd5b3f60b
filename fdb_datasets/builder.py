"""What the builders share: rows streamed one at a time, in shards for DataLoader workers and nodes."""

import abc
from collections.abc import Iterable, Iterator
from typing import Any

import datasets
import pyarrow as pa
from datasets.builder import Key

from fdb_datasets.copies import Root, copy_at
from fdb_datasets.hooks import split_builder
from fdb_datasets.rows import SCHEMA_VERSION, Row, Split

VERSION = datasets.Version(f"{SCHEMA_VERSION}.0.0")
MAX_SHARDS = 8


class RowBuilder(split_builder.SplitBuilder, abc.ABC):
    DEFAULT_WRITER_BATCH_SIZE = 16

    @property
    def copy(self) -> Root | None:
        return None if self.config.data_dir is None else copy_at(self.config.data_dir, self.token)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generators = []
        for name, split in self.sources.items():
            count = min(MAX_SHARDS, split.size)
            shards = {"split": split, "shards": list(range(count)), "count": count}
            generators.append(datasets.SplitGenerator(name=name, gen_kwargs=shards))
        return generators

    def _generate_tables(self, split: Split, shards: list[int], count: int) -> Iterator[tuple[Key, pa.Table]]:
        schema = self._info().features.arrow_schema
        for position, shard in enumerate(shards):
            for index, table in enumerate(as_tables(split.rows(shard, count), schema)):
                yield Key(position, index), table


def as_tables(rows: Iterable[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    """One for each row."""
    plain = pa.schema([field.with_type(_storage(field.type)) for field in schema])
    return (pa.Table.from_pylist([row], schema=plain).cast(schema) for row in rows)


def _storage(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot build its JSON type from Python values when it is nested, but can cast strings to it."""
    if pa.types.is_list(kind):
        return pa.list_(_storage(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_storage(field.type)) for field in kind])
    return getattr(kind, "storage_type", kind)
