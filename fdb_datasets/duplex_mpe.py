"""The builder behind `load_dataset("duplex_mpe", ...)`."""

from collections.abc import Sequence
from dataclasses import dataclass

import datasets

from fdb_datasets import builder, citations, mpe, mpe_release, rows
from fdb_datasets.rows import mpe as mpe_rows


@dataclass
class DuplexMpeConfig(datasets.BuilderConfig):
    audio: bool = True  # False fetches the manifest alone, which is all that scoring needs


class DuplexMpe(builder.RowBuilder):
    BUILDER_CONFIG_CLASS = DuplexMpeConfig
    BUILDER_CONFIGS = tuple(DuplexMpeConfig(name=name, version=builder.VERSION) for name in mpe.CONDITIONS)

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="Conversations among three or four people, in which an assistant is asked one thing.",
            features=mpe_rows.features(self.config.audio),
            homepage=f"https://huggingface.co/datasets/{mpe_release.REPOSITORY}",
            citation=citations.DUPLEX_MPE,
            license="cc-by-4.0",
        )

    def split_names(self) -> list[str]:
        return [mpe.SPLIT]

    def find_sources(self, names: Sequence[str]) -> rows.Splits:
        return mpe_rows.find_splits(self.config.name, self.config.data_dir, self.token, self.config.audio)
