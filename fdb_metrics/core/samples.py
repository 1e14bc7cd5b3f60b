"""What goes into scoring one sample, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fdb_datasets.annotations import Distribution
from fdb_datasets.files import StoredFile
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words

Status = Literal["scored", "missing", "failed"]


@dataclass(frozen=True)
class Reference:
    """What the benchmark says about a clip."""

    id: str
    group: str
    task: str
    events: tuple[Span, ...] = ()
    distribution: Distribution | None = None
    duration: float | None = None  # of the input


@dataclass(frozen=True)
class Prediction:
    """What a system produced. Whatever is None is worked out from the audio."""

    audio: StoredFile | None = None
    words: Words | None = None
    speech: tuple[Span, ...] | None = None
    duration: float | None = None


@dataclass(frozen=True)
class Unscorable:
    status: Status
    reason: str


@dataclass(frozen=True)
class Case:
    reference: Reference
    prediction: Prediction | Unscorable


@dataclass(frozen=True)
class Heard:
    """The evidence that a task's rules are applied to."""

    words: Words
    speech: tuple[Span, ...] | None = None
    duration: float | None = None


@dataclass(frozen=True)
class Finding:
    """The outcome of a task's rules for one sample."""

    metrics: Mapping[str, float | None]
    reason: str
    flags: tuple[str, ...] = ()
    backchannels: tuple[Span, ...] | None = None


@dataclass(frozen=True)
class Verdict:
    id: str
    group: str
    task: str
    status: Status
    reason: str
    metrics: Mapping[str, int | float | None] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    text: str | None = None  # the words that were judged
    backchannels: tuple[Span, ...] | None = None
    labels: str = ""  # a digest of the reference, for the signature
    asr: tuple[str, ...] = ()  # where the words came from
    detector: str | None = None
