"""What goes into scoring one sample, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fdb_datasets.annotations import Distribution
from fdb_datasets.files import StoredFile
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words

Status = Literal["scored", "missing", "failed", "unjudged"]
Metrics = dict[str, int | float | None]  # None: does not apply to this sample. Absent: not known


@dataclass(frozen=True)
class Track:
    """One speaker's channel. Whatever is None is worked out from the audio."""

    audio: StoredFile | None = None
    words: Words | None = None
    speech: tuple[Span, ...] | None = None
    duration: float | None = None
    text: str | None = None  # a transcript without times
    channel: int | None = None  # where the file's layout says which is this speaker's

    @property
    def is_empty(self) -> bool:
        return self.audio is None and self.words is None and self.speech is None and self.text is None


@dataclass(frozen=True)
class Reference:
    """What the benchmark says about a sample."""

    id: str
    group: str
    task: str
    events: tuple[Span, ...] = ()
    distribution: Distribution | None = None
    duration: float | None = None  # of the input
    context_text: str | None = None
    event_text: str | None = None
    user: Track = Track()
    clean_user: Track = Track()
    record: Any = None  # what only its benchmark has: v2's goals, IndicFDB's wording, a v3 or Duplex-MPE scenario
    pacing: str | None = None
    seed: int | None = None  # where the same samples were played under several
    cluster: str | None = None  # samples that share one are resampled together
    facets: tuple[str, ...] = ()  # the breakdowns that it belongs to, such as "difficulty=hard"
    items: Mapping[str, int] = field(default_factory=dict)  # the most it can add to each pooled count


@dataclass(frozen=True)
class Played:
    """What our own runner noted."""

    clock: str
    real_time_factor: float
    fell_behind: bool
    cut_off: bool
    unspoken: bool
    sources: dict[str, str]
    user: tuple[Span, ...] | None = None  # where the input has sound, for a run that does not keep it


@dataclass(frozen=True)
class Prediction:
    """What a system produced."""

    output: Track = Track()
    clean: Track = Track()
    examiner: Track = Track()
    labels: Any = None  # a judge's verdicts, made elsewhere
    record: Any = None  # what the runner logged: v2 turns, v3 calls or a Duplex-MPE timeline
    pacing: str | None = None
    played: Played | None = None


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

    metrics: Metrics
    reason: str
    flags: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON values behind the verdict
    status: Status = "scored"

    def joined(self, other: "Finding") -> "Finding":
        return Finding(
            self.metrics | other.metrics,
            f"{self.reason} {other.reason}".strip(),
            self.flags + other.flags,
            {**self.details, **other.details},
            other.status if self.status == "scored" else self.status,
        )


@dataclass(frozen=True)
class Lane:
    name: str
    speech: tuple[Span, ...] = ()
    words: Words = ()
    audio: StoredFile | None = None
    reading: tuple[int | None, float] = (None, 0.0)  # its channel and lead-in


@dataclass(frozen=True)
class Scene:
    """A sample on one time axis, for a person to look at."""

    lanes: tuple[Lane, ...]
    events: tuple[tuple[Span, str], ...]
    duration: float
    is_restricted: bool  # it may be CANDOR's


@dataclass(frozen=True)
class Verdict:
    id: str
    group: str
    task: str
    status: Status
    reason: str
    metrics: Mapping[str, int | float | None] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    cluster: str | None = None
    facets: tuple[str, ...] = ()
    items: Mapping[str, int] = field(default_factory=dict)
    labelled: tuple[str, ...] = ()  # the rubrics for which it came with a label
    answered: tuple[str, ...] = ()  # those under which it has a verdict
    unanswered: Mapping[str, str] = field(default_factory=dict)  # by rubric, why it lacks one
    labels: str = ""  # a digest of the reference, for the signature
    sources: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # which ASR, detector, judge and so on
    seed: int | None = None
    rulings: Mapping[str, tuple[str | None, ...]] = field(default_factory=dict)  # the judge's, by rubric
    scene: Scene | None = None
