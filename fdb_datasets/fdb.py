"""The builder behind `load_dataset("fdb", ...)`."""

from collections.abc import Sequence

import datasets

from fdb_datasets import builder, catalog, citations, dialogue, rows, tool_use
from fdb_datasets.rows import clips
from fdb_datasets.rows import dialogue as dialogue_rows
from fdb_datasets.rows import tool_use as tool_use_rows

_CLIPS = "User audio with timed events, for testing voice models that listen while they speak."


class Fdb(builder.RowBuilder):
    """Full-Duplex-Bench v1.0 to v3, and the bundled demo set."""

    BUILDER_CONFIGS = tuple(
        datasets.BuilderConfig(name=name, version=builder.VERSION) for name in (*catalog.CONFIGS, "v2", "v3")
    )

    def _info(self) -> datasets.DatasetInfo:
        config = self.config.name
        if config == "v2":
            about = ("Tasks for an examiner that talks with a voice model.", dialogue_rows.FEATURES, citations.FDB_V2)
        elif config == "v3":
            about = ("Disfluent spoken requests, with the tool calls due.", tool_use_rows.FEATURES, citations.FDB_V3)
        else:
            features = clips.clip_features({subset.task for subset in catalog.CONFIGS[config]})
            about = (_CLIPS, features, {"v1.5": citations.FDB_V1_5, "demo": ""}.get(config, citations.FDB_V1))
        homepage = "https://github.com/DanielLin94144/Full-Duplex-Bench"
        return datasets.DatasetInfo(description=about[0], features=about[1], citation=about[2], homepage=homepage)

    def split_names(self) -> list[str]:
        if self.config.name in catalog.CONFIGS:
            return [subset.name for subset in catalog.CONFIGS[self.config.name]]
        return list(dialogue.SPLIT_NAMES) if self.config.name == "v2" else [tool_use.SPLIT]

    def find_sources(self, names: Sequence[str]) -> rows.Splits:
        if self.config.name == "v2":
            return dialogue_rows.find_splits(names, self.copy)
        if self.config.name == "v3":
            return tool_use_rows.find_splits(self.copy)
        return clips.find_splits(self.config.name, names, self.copy, self.token)
