"""The builder behind `load_dataset("fdb", ...)`."""

from collections.abc import Iterator, Sequence
from typing import Any

import datasets
import pyarrow as pa
from datasets.builder import Key

from fdb_datasets import catalog, rows
from fdb_datasets.citations import FDB_V1, FDB_V1_5
from fdb_datasets.errors import FdbError
from fdb_datasets.hooks import split_builder
from fdb_datasets.icc import Distributions
from fdb_datasets.sources import Source, find_sources

MAX_SHARDS = 8


class Fdb(split_builder.SplitBuilder):
    """Full-Duplex-Bench v1.0 and v1.5, and the bundled demo set."""

    BUILDER_CONFIGS = tuple(
        datasets.BuilderConfig(name=name, version=datasets.Version(f"{rows.SCHEMA_VERSION}.0.0"))
        for name in catalog.CONFIGS
    )
    DEFAULT_WRITER_BATCH_SIZE = 16

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="User audio with timed events, for testing voice models that listen while they speak.",
            features=rows.clip_features({subset.task for subset in catalog.CONFIGS[self.config.name]}),
            homepage="https://github.com/DanielLin94144/Full-Duplex-Bench",
            citation={"v1.5": FDB_V1_5, "demo": ""}.get(self.config.name, FDB_V1),
        )

    def split_names(self) -> list[str]:
        return [subset.name for subset in catalog.CONFIGS[self.config.name]]

    def find_sources(self, names: Sequence[str]) -> tuple[dict[str, Source], dict[str, str]]:
        if self.config.data_files:
            raise FdbError("Pass a local copy as data_dir=, which takes a folder or a zip, not as data_files=.")
        subsets = [subset for subset in catalog.CONFIGS[self.config.name] if subset.name in names]
        return find_sources(self.config.name, subsets, self.config.data_dir, self.token)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        generators = []
        for name, source in self.sources.items():
            count = min(MAX_SHARDS, len(source.local.samples) if source.local else source.subset.size)
            shards = {"source": source, "shards": list(range(count)), "count": count}
            generators.append(datasets.SplitGenerator(name=name, gen_kwargs=shards))
        return generators

    def _generate_tables(self, source: Source, shards: list[int], count: int) -> Iterator[tuple[Key, pa.Table]]:
        schema = self._info().features.arrow_schema
        samples = list(source.folder.samples.items())
        distributions = Distributions(source.distribution_file)
        for position, shard in enumerate(shards):
            share = samples[len(samples) * shard // count : len(samples) * (shard + 1) // count]
            for index, (sample_id, sample) in enumerate(share):
                row = rows.clip_row(source.subset, sample_id, sample, distributions)
                yield Key(position, index), pa.Table.from_pylist([row], schema=schema)
