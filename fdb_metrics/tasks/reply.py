"""The takeover rule and reply timing that pause handling, turn-taking and interruption share."""

from dataclasses import dataclass

from fdb_metrics.core.measures import Measure
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Metrics
from fdb_metrics.core.spans import Span, total
from fdb_metrics.core.words import Words, quoted, word_spans

SPARSE = Measure("sparse_takeover_rate", "sparse_takeover", is_rate=True)
TIMING = (
    Measure("latency", "latency", better="lower"),
    Measure("signed_latency", "signed_latency"),
    Measure("early_start_rate", "early_start", is_rate=True),
)


@dataclass(frozen=True)
class Reply:
    takeover: bool
    onset: float | None
    sparse: bool  # a takeover only because of the silence between its few words
    reason: str

    @property
    def metrics(self) -> Metrics:
        return {"takeover": int(self.takeover), "onset": self.onset, "sparse_takeover": int(self.sparse)}

    def timing(self, cue: float, voice_onset: float | None, protocol: Protocol) -> Metrics:
        """Latency is defined for takeovers only, and clamped at 0. `voice_onset` gives the unclamped figure."""
        if not self.takeover or self.onset is None:
            return {"latency": None, "signed_latency": None, "early_start": None}
        signed = None if voice_onset is None else protocol.exact(voice_onset - cue)
        return {
            "latency": max(0.0, protocol.exact(self.onset - cue)),
            "signed_latency": signed,
            "early_start": None if signed is None else int(signed < 0),
        }


def examine_reply(words: Words, protocol: Protocol, when: str = "") -> Reply:
    """A reply takes over unless it is both brief and short of words. Its length includes any silence inside it."""
    if not words:
        return Reply(False, None, False, f"No takeover: the model said nothing{when}.")
    spans = word_spans(words)
    whole = Span(spans[0].start, spans[-1].end)
    limit = protocol.words_per_reply
    takeover = protocol.is_takeover(whole, len(words), limit)
    sparse = takeover and not protocol.is_takeover(Span(0, total(spans)), len(words), limit)
    said = f"the model said {counted(len(words), 'word')}{when}, from {whole.start:.2f} to {whole.end:.2f} s"
    rule = f"a backchannel is under {protocol.backchannel_seconds:g} s and at most {counted(limit, 'word')}"
    reason = f"{'Takeover' if takeover else 'No takeover'}: {said} ({quoted(words)}); {rule}."
    return Reply(takeover, whole.start, sparse, reason)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
