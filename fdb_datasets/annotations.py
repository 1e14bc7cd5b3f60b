"""A sample's annotation files: event times, texts and human backchannel timing."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from fdb_datasets.catalog import ANNOTATION_FILES, BACKCHANNEL, OVERLAP, PAUSE
from fdb_datasets.errors import BadInput
from fdb_datasets.layout import Sample
from fdb_datasets.values import MAX_ITEMS, Seconds, checked

Distribution = tuple[float, ...]


class Span(NamedTuple):
    """A stretch of time, in seconds."""

    start: float
    end: float


class Annotation(NamedTuple):
    events: tuple[Span, ...] = ()
    context_text: str | None = None
    event_text: str | None = None


class _Event(msgspec.Struct):
    timestamp: tuple[Seconds, Seconds]
    context: str | None = None
    interrupt: str | None = None


class _Overlap(msgspec.Struct):
    timestamps: tuple[Seconds, Seconds]
    context_text: str | None = None
    current_turn_text: str | None = None
    backchannel_text: str | None = None
    background_text: str | None = None


class _NamedSpan(msgspec.Struct):
    start: Seconds
    end: Seconds


_Spans = Annotated[list[tuple[Seconds, Seconds] | _NamedSpan], msgspec.Meta(max_length=MAX_ITEMS)]


def read_annotation(sample: Sample, task: str) -> Annotation:
    """Pause times are optional, since only a diagnostic reads them. Backchannel clips have no events."""
    if task == BACKCHANNEL or (task == PAUSE and ANNOTATION_FILES[PAUSE] not in sample.files):
        return Annotation()
    file = sample.files.get(ANNOTATION_FILES[task])
    if file is None:
        raise BadInput(f"{sample.path}: {ANNOTATION_FILES[task]} is missing")
    annotation = file.parse_json(_parse_overlap if task == OVERLAP else _parse_events)
    if task != PAUSE and not annotation.events:
        raise BadInput(f"{file}: it lists no event")
    return annotation


def _parse_events(value: Any) -> Annotation:
    events = checked(value, list[_Event], 'a list of events ([{"timestamp": [start, end]}], in seconds)')
    if not events:
        return Annotation()
    return Annotation(tuple(Span(*event.timestamp) for event in events), events[0].context, events[0].interrupt)


def _parse_overlap(value: Any) -> Annotation:
    overlap = checked(value, _Overlap, 'overlap metadata ({"timestamps": [start, end]}, in seconds)')
    text = overlap.current_turn_text or overlap.backchannel_text or overlap.background_text
    return Annotation((Span(*overlap.timestamps),), overlap.context_text, text)


def parse_spans(value: Any) -> tuple[Span, ...]:
    """Spans from `[start, end]` pairs or `{start, end}` dicts."""
    items = checked(value, _Spans, "a list of [start, end] pairs in seconds")
    return tuple(Span(*item) if isinstance(item, tuple) else Span(item.start, item.end) for item in items)


def parse_distribution(value: Any) -> Distribution:
    weights = checked(value, tuple[Annotated[float, msgspec.Meta(ge=0, le=1e9)], ...], "a list of weights")
    if not any(weights):
        raise BadInput("a backchannel distribution needs at least one positive weight")
    return weights


def parse_distributions(value: Any) -> Mapping[str, Distribution]:
    by_id = checked(value, dict[str, Any], "a mapping from sample id to backchannel distribution")
    return {sample_id: parse_distribution(weights) for sample_id, weights in by_id.items()}


def parse_speech(value: Any) -> tuple[Span, ...]:
    speech = parse_spans(value)
    if backwards := [span for span in speech if span.end < span.start]:
        raise BadInput(f"the speech span {list(backwards[0])} ends before it starts")
    return speech
