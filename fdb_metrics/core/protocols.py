"""The two protocols of Full-Duplex-Bench v1: shared thresholds, and the few rules on which they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fdb_metrics.core.options import Options
from fdb_metrics.core.spans import Span, to_the_microsecond
from fdb_metrics.core.words import Word, Words, word_spans

Segment = tuple[Span, bool]  # a stretch of speech, and whether it is long or wordy enough to be a takeover


@dataclass(frozen=True)
class Protocol:
    name: str
    exact: Callable[[float], float]  # applied to a number before it is compared or cut to a bin
    tidy: Callable[[Words], Words]
    is_after: Callable[[Span, float], bool]  # whether a word comes after an interruption that ends at the given time
    scan: Callable[[Sequence[Segment]], tuple[Span | None, list[Span]]]  # the takeover, and the backchannel events
    repairs_transcripts: bool
    # Speech is a backchannel, not a takeover, when it is shorter than this and has at most this many words.
    backchannel_seconds: float = 1.0
    words_per_reply: int = 3
    words_per_segment: int = 2

    def is_takeover(self, span: Span, words: int, limit: int) -> bool:
        return self.exact(span.end - span.start) >= self.backchannel_seconds or words > limit


def _filled_and_sorted(words: Words) -> Words:
    filled = (Word(word.text, *span) for word, span in zip(words, word_spans(words), strict=True))
    return tuple(sorted(filled, key=lambda word: word.start or 0.0))


def _starts_after(word: Span, time: float) -> bool:
    return round(word.start - time, 6) >= -0.005  # transcripts are often saved to two decimals


def _reaches_past(word: Span, time: float) -> bool:
    """The scripts crop the audio, which keeps the tail of a word that straddles the cut."""
    return word.start >= time or word.end > time


def _any_takeover_stands(segments: Sequence[Segment]) -> tuple[Span | None, list[Span]]:
    first_takeover = next((span for span, takes_over in segments if takes_over), None)
    return first_takeover, [span for span, takes_over in segments if not takes_over]


def _last_segment_decides(segments: Sequence[Segment]) -> tuple[Span | None, list[Span]]:
    """Every segment counts as an event, until one over 3 s ends the scan."""
    takeover, events = None, list[Span]()
    for span, takes_over in segments:
        if span.end - span.start > 3:
            return span, events
        takeover = span if takes_over else None
        events.append(span)
    return takeover, events


CORRECTED = Protocol(
    "corrected", to_the_microsecond, _filled_and_sorted, _starts_after, _any_takeover_stands, repairs_transcripts=True
)
OFFICIAL = Protocol("official", float, tuple, _reaches_past, _last_segment_decides, repairs_transcripts=False)


def protocol_for(options: Options) -> Protocol:
    protocol = {"corrected": CORRECTED, "official": OFFICIAL}[options.protocol]
    if options.backchannel_seconds is not None:
        protocol = replace(protocol, backchannel_seconds=options.backchannel_seconds)
    if (words := options.backchannel_words) is not None:
        protocol = replace(protocol, words_per_reply=words, words_per_segment=words)
    return protocol
