"""A folder of outputs, and what every benchmark's reader needs to know about it."""

import json
import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile
from fdb_datasets.layout import Sample
from fdb_datasets.transcripts import parse_transcript
from fdb_datasets.walk import Listing
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Case, Prediction, Reference, Track, Unscorable

logger = logging.getLogger(__name__)

MAX_LABEL_MB = 1


@dataclass
class Tree:
    root: Path
    listing: Listing  # what no reader has claimed yet
    data: Sequence[Path]
    options: Options
    labels: Path | None = None  # the user's own choice of labels

    @property
    def reuses_labels(self) -> bool:
        """Label files that lie beside the outputs were made from the transcripts there, by another judge."""
        return self.options.judge is None and not self.options.retranscribe

    def claim(self, folders: Iterable[Path]) -> None:
        for folder in list(folders):
            self.listing.pop(folder, None)

    def track(self, sample: Sample, stem: str) -> Track:
        """`<stem>.wav` and `<stem>.json`."""
        transcript = None if self.options.retranscribe else sample.files.get(f"{stem}.json")
        return Track(sample.audio(stem), transcript.parse_json(parse_transcript) if transcript else None)

    def label(self, sample: Sample, name: str) -> str | None:
        file = sample.files.get(name) if self.reuses_labels else None
        return read_label(file) if file else None

    def prefixes(self, places: Collection[Sequence[str]], ignored: Collection[str] = ()) -> list[str]:
        """For each place, its path below the root and a slash, where the tree holds more than one system."""
        systems = [[part for part in place[len(self.root.parts) :] if part.lower() not in ignored] for place in places]
        several = any(system != systems[0] for system in systems)
        return ["".join(f"{part}/" for part in system) if several else "" for system in systems]


def read_label(file: StoredFile) -> str:
    """As text, since a judge's reply need not be JSON. What cannot be read is a label that holds no verdict."""
    try:
        content = file.read(MAX_LABEL_MB)
    except BadInput:
        return ""
    return content.decode(json.detect_encoding(content), errors="replace")


def case_of(reference: Reference, read: Callable[[], Case]) -> Case:
    """A file that cannot be read fails only its own sample."""
    try:
        return read()
    except BadInput as error:
        return Case(reference, Unscorable("failed", str(error)))


def or_missing(prediction: Prediction, reason: str) -> Prediction | Unscorable:
    has_nothing = prediction.output.is_empty and prediction.labels is None and prediction.record is None
    return Unscorable("missing", reason) if has_nothing else prediction


def warn_of_strangers(group: str, names: Sequence[Any]) -> None:
    if names:
        logger.warning("%s: %d samples, such as %s, are not in --data and are left out.", group, len(names), names[0])
