"""Words on the clip's clock. Either time of a word can be None, as older recognisers wrote them."""

from collections.abc import Iterable, Sequence

from fdb_datasets.transcripts import Word
from fdb_metrics.core.spans import Span

__all__ = ["Word", "Words", "quoted", "shifted_words", "timed", "word_spans"]

Words = tuple[Word, ...]


def word_spans(words: Sequence[Word]) -> list[Span]:
    """One span per word. A missing time is the word's other time or, lacking both, the nearest known one before it."""
    known = [time for word in words for time in (word.start, word.end) if time is not None]
    latest = known[0] if known else 0.0
    spans = []
    for word in words:
        times = [time for time in (word.start, word.end) if time is not None] or [latest]
        spans.append(Span(times[0], times[-1]))
        latest = times[-1]
    return spans


def timed(words: Sequence[Word]) -> bool:
    return not words or any(word.start is not None or word.end is not None for word in words)


def shifted_words(words: Iterable[Word], seconds: float) -> Words:
    def shift(time: float | None) -> float | None:
        return None if time is None else time + seconds

    return tuple(word._replace(start=shift(word.start), end=shift(word.end)) for word in words)


def quoted(words: Sequence[Word], limit: int = 8) -> str:
    return '"' + " ".join(word.text for word in words[:limit]) + (' ..."' if len(words) > limit else '"')
