"""One row, ready to be played."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from fdb_datasets import audio, catalog, dialogue, indic, mpe, tool_use
from fdb_datasets.annotations import parse_spans
from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile, blaming
from fdb_datasets.licences import may_be_candor
from fdb_datasets.values import checked
from fdb_metrics.backends.recording import MAX_SECONDS
from fdb_metrics.modules.audio_values import audio_source
from fdb_metrics.modules.references import task_of, without_audio

_WORDS = ("input_words", "clean_input_words")


@dataclass(frozen=True)
class Unreadable:
    """In place of a row whose files are broken. It fails alone."""

    id: str
    cause: str


@dataclass(frozen=True)
class Job:
    id: str
    task: str | None
    repeat: int
    seed: int
    reference: dict[str, Any]
    inputs: Mapping[str, StoredFile | bytes | None]  # "audio", "clean"; or "preamble" and each turn's index
    digest: str

    @property
    def keeps_inputs(self) -> bool:
        """For metrics and reports. CANDOR may not be passed on, and IndicFDB has no licence."""
        reference = self.reference
        if self.task in (None, *indic.SIZES):
            return False
        events = parse_spans(reference.get("events") or ())
        return not may_be_candor(str(self.task), str(reference.get("subset")), events)

    def clip(self, name: str) -> tuple[Samples, int]:
        source = self.inputs.get(name)
        if source is None:
            raise BadInput("the row has no audio" + ("" if name == "audio" else f" for {name!r}"))
        content = _content(source)
        if audio.duration_of(content) > MAX_SECONDS:
            raise BadInput(f"the input is past the limit of {MAX_SECONDS} s")
        samples, rate = audio.decode(content)
        return samples[:, 0] if samples.shape[1] == 1 else samples.mean(axis=1), rate


def jobs_for(row: Any, position: int, seed: int, repeats: int) -> Iterator[Job]:
    """A sample's seed depends on its id alone, and so not on the order or the sharding."""
    with blaming(f"data[{position}]"):
        reference = checked(without_audio(row), dict[str, Any], "a row of plain values")
        name = reference["id"] = next(
            (str(row[key]) for key in ("id", "scenario_id") if row.get(key) is not None), str(position)
        )
        task = task_of(reference)
        sounds = {"audio": row.get("audio"), "clean": row.get("clean_audio")}
        if task == mpe.TASK:
            sounds = {"preamble": row.get("preamble")} | {
                str(at): turn.get("audio") for at, turn in enumerate(row["turns"])
            }
        if task not in (catalog.OVERLAP, tool_use.TASK):  # nothing reads them, and CANDOR's may not be passed on
            reference = {key: value for key, value in reference.items() if key not in _WORDS}
        if task not in (mpe.TASK, dialogue.TASK) and "audio" not in row:
            raise BadInput("a row needs 'audio'")
        inputs = {key: audio_source(value) for key, value in sounds.items() if value is not None}
        digest = hashlib.sha256(
            msgspec.json.encode({key: value for key, value in reference.items() if value is not None}, order="sorted")
        )
        for source in inputs.values() if task != mpe.TASK else ():  # Duplex-MPE names its clips by their hashes
            digest.update(_content(source) if isinstance(source, bytes) or source.path.exists() else b"")
    for repeat in range(repeats):
        own = int.from_bytes(hashlib.sha256(f"{seed + repeat}/{name}".encode()).digest()[:4], "big")
        yield Job(name, task, repeat, own, reference, inputs, digest.hexdigest()[:16])


def _content(source: StoredFile | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read()
