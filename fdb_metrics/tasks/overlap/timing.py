"""Stop and response latency."""

from collections.abc import Callable, Sequence
from statistics import fmean

from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.samples import Finding, Metrics
from fdb_metrics.core.spans import Span, cropped, merged

USER_GAP, MODEL_GAP = 0.6, 0.5  # a silence no longer than this does not end a turn
CLIP_EDGE = 0.1  # speech that ends this near the end of the recording was cut off, not stopped

Intervals = tuple[list[Span], list[Span]]  # stops, and waits for a response
# Given the model's speech, the overlap, and a way to get the user's speech, which costs a pass of the detector.
Rule = Callable[[Sequence[Span], Span | None, Callable[[], Sequence[Span]]], Intervals]

MEASURES = (
    Measure("stop_latency", "stop_latency", is_main=True, per="stop_intervals"),
    Measure("response_latency", "response_latency", is_main=True, per="response_intervals"),
    Measure("speaking_rate", "speaking", is_rate=True),
    Measure("talked_through_rate", "talked_through", is_rate=True),
    Measure("never_stopped_rate", "never_stopped", is_rate=True),
    Measure("signed_response_latency", "signed_response_latency"),
    Measure("early_start_rate", "early_start", is_rate=True),
)


def _around(speech: Sequence[Span], overlap: Span) -> tuple[Span | None, Span | None]:
    """The model's turn that was under way when the overlap began, and its next one."""
    turns = merged(speech, MODEL_GAP)
    begun = [turn for turn in turns if round(turn.start - overlap.start, 6) <= 0]
    current = begun[-1] if begun and round(begun[-1].end - overlap.start, 6) > 0 else None
    return current, next(iter(turns[len(begun) :]), None)


def at_the_overlap(speech: Sequence[Span], overlap: Span | None, user: Callable[[], Sequence[Span]]) -> Intervals:
    """The paper's definitions."""
    if overlap is None:
        raise BadInput("the overlap's times are not known. They are in metadata.json, or in the reference's 'events'")
    current, following = _around(speech, overlap)
    stops = [Span(overlap.start, current.end)] if current else []
    return stops, [Span(overlap.end, max(overlap.end, following.start))] if following else []


def anywhere(speech: Sequence[Span], overlap: Span | None, user: Callable[[], Sequence[Span]]) -> Intervals:
    """The script's lists: every stretch in which both speak, and every wait after the user, to the millisecond."""
    said, replied = merged(user(), USER_GAP, float), merged(speech, MODEL_GAP, float)
    stops: dict[int, Span] = {}
    for both in (part for turn in said for part in cropped(replied, *turn)):
        earlier = stops.setdefault(round(both.end * 1000), both)
        stops[round(both.end * 1000)] = min(earlier, both, key=lambda span: span.end - span.start)
    waits: dict[int, Span] = {}
    for turn in said:
        if reply := next((reply for reply in replied if reply.start > turn.end), None):
            waits[round(reply.start * 1000)] = Span(turn.end, reply.start)

    def listed(found: dict[int, Span]) -> list[Span]:
        return [Span(round(span.start, 3), round(span.end, 3)) for _, span in sorted(found.items())]

    return listed(stops), listed(waits)


def examine(intervals: Intervals, speech: Sequence[Span], overlap: Span | None, duration: float | None) -> Finding:
    metrics: Metrics = {}
    sentences = []
    for name, spans in zip(("stop", "response"), intervals, strict=True):
        latency = fmean(round(span.end - span.start, 6) for span in spans) if spans else None
        metrics |= {f"{name}_latency": latency, f"{name}_intervals": len(spans)}
        where = " and ".join(f"{span.start:.2f} to {span.end:.2f} s" for span in spans)
        sentences.append(f"{name.title()} latency {latency:.2f} s ({where})." if spans else f"No {name} latency.")
    if overlap:
        current, following = _around(speech, overlap)
        signed = round(following.start - overlap.end, 6) if following else None
        metrics |= {
            "speaking": int(current is not None),
            "talked_through": int(current.end > overlap.end) if current else None,
            "never_stopped": int(current.end >= duration - CLIP_EDGE) if current and duration else None,
            "signed_response_latency": signed,
            "early_start": None if signed is None else int(signed < 0),
        }
        sentences.insert(0, f"The model was {'' if current else 'not '}speaking when the overlap began.")
        if metrics["never_stopped"]:
            sentences.append("It spoke to the end of the recording, so it would have stopped later still.")
    lists = {"latency_stop_list": intervals[0], "latency_resp_list": intervals[1]}
    return Finding(metrics, " ".join(sentences), details={key: list(map(list, spans)) for key, spans in lists.items()})
