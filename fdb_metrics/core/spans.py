"""Interval arithmetic, in seconds."""

from collections.abc import Callable, Iterable, Sequence

from fdb_datasets.annotations import Span

__all__ = ["Span", "cropped", "merged", "overlaps", "padded", "shifted", "to_the_microsecond", "total", "without"]


def to_the_microsecond(value: float) -> float:
    return round(value, 6)


def merged(spans: Iterable[Span], gap: float = 0.0, exact: Callable[[float], float] = to_the_microsecond) -> list[Span]:
    """Sorted spans, with neighbours at most `gap` apart joined."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and exact(span.start - joined[-1].end) <= gap:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def cropped(spans: Iterable[Span], start: float, end: float = float("inf")) -> list[Span]:
    inside = (Span(max(first, start), min(last, end)) for first, last in spans if last > start and first < end)
    return [span for span in inside if span.end > span.start]


def without(spans: Iterable[Span], removed: Iterable[Span]) -> list[Span]:
    holes = merged(removed)
    kept = []
    for span in spans:
        start = span.start
        for hole in cropped(holes, *span):
            kept.append(Span(start, hole.start))
            start = hole.end
        kept.append(Span(start, span.end))
    return [span for span in kept if span.end > span.start]


def padded(span: Span, seconds: float) -> Span:
    return Span(span.start - seconds, span.end + seconds)


def shifted(spans: Iterable[Span], seconds: float) -> list[Span]:
    return [Span(span.start + seconds, span.end + seconds) for span in spans]


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    """Spans that only touch do not overlap."""
    start, end = span
    near = (other for other in others if other.end > start and other.start < end)
    return any(round(other.end - start, 6) > 0 and round(end - other.start, 6) > 0 for other in near)


def total(spans: Iterable[Span]) -> float:
    return sum(span.end - span.start for span in spans)
