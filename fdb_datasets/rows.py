"""The columns of the clip datasets, and a sample folder as a row of them."""

import logging
from typing import Any

from datasets import Audio, Features, List, Value

from fdb_datasets import audio, catalog
from fdb_datasets.annotations import read_annotation
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile, blaming
from fdb_datasets.icc import Distributions
from fdb_datasets.layout import Sample
from fdb_datasets.transcripts import parse_transcript

logger = logging.getLogger(__name__)

SCHEMA_VERSION = 1  # raise it whenever a row would change, so that prepared copies are rebuilt


def clip_features(tasks: set[str]) -> Features:
    span = {"start": Value("float64"), "end": Value("float64")}
    words = List({"text": Value("string"), **span, "speaker": Value("int64")})
    features = {
        "id": Value("string"),
        "subset": Value("string"),
        "task": Value("string"),
        "audio": Audio(),
        "duration": Value("float64"),
        "events": List(span),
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


def clip_row(subset: catalog.Subset, sample_id: str, sample: Sample, distributions: Distributions) -> dict[str, Any]:
    annotation = read_annotation(sample, subset.task)
    row_id = f"{subset.name}/{sample_id}"
    clip = _embedded(sample.audio("input"), row_id)
    with blaming(sample.audio("input")):
        duration = audio.duration_of(clip["bytes"]) if clip else None
    if clip is None:
        logger.warning("%s has no input.wav, so its audio is None", sample.path)
    return {
        "id": row_id,
        "subset": subset.name,
        "task": subset.task,
        "audio": clip,
        "duration": duration,
        "events": [event._asdict() for event in annotation.events],
        "context_text": annotation.context_text,
        "event_text": annotation.event_text,
        "context_audio": _embedded(sample.audio("context"), row_id),
        "event_audio": _embedded(sample.audio("interrupt", "backchannel", "current_turn", "background"), row_id),
        "input_words": _words(sample.files.get("transcription.json") or sample.files.get("input.json")),
        "backchannel_distribution": distributions.of(sample_id),
        "clean_audio": _embedded(sample.audio("clean_input"), row_id),
        "clean_input_words": _words(sample.files.get("clean_input.json")),
    }


def _embedded(file: StoredFile | None, row_id: str) -> dict[str, Any] | None:
    if file is None:
        return None
    name = (file.member or file.path.name).replace("\\", "/").rpartition("/")[2]
    return {"bytes": file.read(), "path": f"{row_id}/{name}"}


def _words(file: StoredFile | None) -> list[dict[str, Any]] | None:
    try:
        return [word._asdict() for word in file.parse_json(parse_transcript)] if file else None
    except BadInput as error:  # these files are optional and their shapes undocumented
        logger.warning("Leaving out the input's words. %s", error)
        return None
