"""Words on the clip's clock. Either time of a word can be None, as older recognisers wrote them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from fdb_datasets.transcripts import Word
from fdb_metrics.core.spans import Span

__all__ = [
    "Word",
    "Words",
    "as_transcript",
    "filled_from_speech",
    "quoted",
    "shifted_words",
    "spoken_text",
    "timed",
    "utterances",
    "word_spans",
]

Words = tuple[Word, ...]


def word_spans(words: Sequence[Word]) -> list[Span]:
    """One span per word. A missing time is the word's other time or, lacking both, the nearest known one before it."""
    if all(word.start is not None and word.end is not None for word in words):
        return [Span._make(word[1:3]) for word in words]
    known = [time for word in words for time in (word.start, word.end) if time is not None]
    latest = known[0] if known else 0.0
    spans = []
    for word in words:
        times = [time for time in (word.start, word.end) if time is not None] or [latest]
        spans.append(Span(times[0], times[-1]))
        latest = times[-1]
    return spans


def filled_from_speech(words: Sequence[Word], speech: Sequence[Span]) -> Words:
    """A word with one time runs to the edge of its stretch of speech, or to its neighbour if that is nearer."""
    known = word_spans(words)
    filled = list(words)
    for index, word in enumerate(words):
        if (word.start is None) == (word.end is None):
            continue
        time = known[index].start
        stretch = next((span for span in speech if span.start - 0.25 <= time <= span.end + 0.25), known[index])
        if word.start is None:
            earliest = max(stretch.start, known[index - 1].end if index else 0.0)
            filled[index] = word._replace(start=min(time, earliest))
        else:
            latest = min([stretch.end, *(span.start for span in known[index + 1 : index + 2])])
            filled[index] = word._replace(end=max(time, latest))
    return tuple(filled)


def timed(words: Sequence[Word]) -> bool:
    return not words or any(word.start is not None or word.end is not None for word in words)


def shifted_words(words: Iterable[Word], seconds: float) -> Words:
    def shift(time: float | None) -> float | None:
        return None if time is None else time + seconds

    return tuple(word._replace(start=shift(word.start), end=shift(word.end)) for word in words)


def quoted(words: Sequence[Word], limit: int = 8) -> str:
    return '"' + spoken_text(words[:limit]) + (' ..."' if len(words) > limit else '"')


def spoken_text(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


def utterances(words: Sequence[Word], gap: float) -> list[tuple[Span, Words]]:
    """The words in runs, split wherever the silence between two is longer than `gap`."""
    spans = word_spans(words)
    firsts = [at for at, span in enumerate(spans) if not at or span.start - spans[at - 1].end > gap]
    runs = pairwise([*firsts, len(words)])
    return [(Span(spans[first].start, spans[end - 1].end), tuple(words[first:end])) for first, end in runs]


def as_transcript(words: Sequence[Word]) -> dict[str, Any]:
    """In the official scripts' shape."""
    chunks = [{"text": word.text, "timestamp": [time and round(time, 3) for time in word[1:3]]} for word in words]
    return {"text": spoken_text(words), "chunks": chunks}
