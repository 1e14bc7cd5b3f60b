"""Rows of Full-Duplex-Bench v1.0 and v1.5, and of the demo set."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from datasets import Audio, Features, List, Value
from propcache import cached_property

from fdb_datasets import audio, catalog
from fdb_datasets.annotations import read_annotation
from fdb_datasets.copies import Root
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile, blaming
from fdb_datasets.icc import Distributions
from fdb_datasets.layout import Sample, input_stamps
from fdb_datasets.rows import Entry, Row, Splits, embedded, share
from fdb_datasets.sources import Source, find_sources
from fdb_datasets.transcripts import parse_transcript

logger = logging.getLogger(__name__)

SPAN = {"start": Value("float64"), "end": Value("float64")}


def clip_features(tasks: set[str]) -> Features:
    words = List({"text": Value("string"), **SPAN, "speaker": Value("int64")})
    features = {
        "id": Value("string"),
        "subset": Value("string"),
        "task": Value("string"),
        "audio": Audio(),
        "duration": Value("float64"),
        "events": List(SPAN),
        "context_text": Value("string"),
        "event_text": Value("string"),
        "context_audio": Audio(),
        "event_audio": Audio(),
        "input_words": words,
    }
    if catalog.BACKCHANNEL in tasks:
        features["backchannel_distribution"] = List(Value("float64"))
    if catalog.OVERLAP in tasks:
        features |= {"clean_audio": Audio(), "clean_input_words": words}
    return Features(features)


@dataclass
class ClipSplit:
    source: Source

    @property
    def size(self) -> int:
        return len(self.source.local.samples) if self.source.local else self.source.subset.size

    def stamps(self) -> list[str]:
        human, local = self.source.distribution_file, self.source.local
        return [repr(self.source.subset), human.stamp() if human else "", *input_stamps(local.samples if local else {})]

    def entries(self) -> list[Entry]:
        subset = self.source.subset
        return [Entry(f"{subset.name}/{name}", subset.name, subset.task) for name in self.source.folder.samples]

    def rows(self, shard: int, count: int) -> Iterator[Row]:
        return (_row(self.source.subset, *item, self._distributions) for item in share(self._samples, shard, count))

    @cached_property
    def _samples(self) -> list[tuple[str, Sample]]:
        return list(self.source.folder.samples.items())

    @cached_property
    def _distributions(self) -> Distributions:
        return Distributions(self.source.distribution_file)


def find_splits(config: str, names: Sequence[str], copy: Root | None, token: str | bool | None) -> Splits:
    subsets = [subset for subset in catalog.CONFIGS[config] if subset.name in names]
    sources, reasons = find_sources(config, subsets, copy, token)
    return {name: ClipSplit(source) for name, source in sources.items()}, reasons


def _row(subset: catalog.Subset, sample_id: str, sample: Sample, distributions: Distributions) -> Row:
    annotation = read_annotation(sample, subset.task)
    row_id = f"{subset.name}/{sample_id}"
    return {
        "id": row_id,
        "subset": subset.name,
        "task": subset.task,
        **input_columns(sample, row_id),
        "events": [event._asdict() for event in annotation.events],
        "context_text": annotation.context_text,
        "event_text": annotation.event_text,
        "context_audio": embedded(sample.audio("context"), row_id),
        "event_audio": embedded(sample.audio("interrupt", "backchannel", "current_turn", "background"), row_id),
        "input_words": _words(sample.files.get("transcription.json") or sample.files.get("input.json")),
        "backchannel_distribution": distributions.of(sample_id),
        "clean_audio": embedded(sample.audio("clean_input"), row_id),
        "clean_input_words": _words(sample.files.get("clean_input.json")),
    }


def input_columns(sample: Sample, row_id: str) -> Row:
    clip = embedded(sample.audio("input"), row_id)
    if clip is None:
        logger.warning("%s has no input.wav, so its audio is None", sample.path)
    with blaming(sample.audio("input")):
        return {"audio": clip, "duration": audio.duration_of(clip["bytes"]) if clip else None}


def _words(file: StoredFile | None) -> list[dict[str, Any]] | None:
    try:
        return [word._asdict() for word in file.parse_json(parse_transcript)] if file else None
    except BadInput as error:  # these files are optional and their shapes undocumented
        logger.warning("Leaving out the input's words. %s", error)
        return None
