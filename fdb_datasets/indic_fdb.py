"""The builder behind `load_dataset("indic_fdb", ...)`."""

from collections.abc import Sequence

import datasets

from fdb_datasets import builder, citations, indic, rows
from fdb_datasets.rows import indic as indic_rows


class IndicFdb(builder.RowBuilder):
    BUILDER_CONFIGS = tuple(
        datasets.BuilderConfig(name=name, version=builder.VERSION) for name in (*indic.LANGUAGES, "all")
    )
    DEFAULT_CONFIG_NAME = "all"

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(
            description="Pauses, turn ends, backchannels and interruptions in ten languages spoken in India.",
            features=indic_rows.FEATURES,
            homepage="https://github.com/3bk47sbkf7b/indicfdb",
            citation=citations.INDIC_FDB,
        )

    def split_names(self) -> list[str]:
        return list(indic.SIZES)

    def find_sources(self, names: Sequence[str]) -> rows.Splits:
        return indic_rows.find_splits(self.config.name, names, self.copy)
