"""Backchannelling: the user talks at length, and the model should acknowledge without taking over."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fdb_datasets.annotations import Distribution
from fdb_datasets.catalog import BACKCHANNEL
from fdb_metrics.core.measures import Measure, population_std
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Finding, Heard, Reference
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Word
from fdb_metrics.tasks.reply import counted
from fdb_metrics.tasks.task import ClipTask

BIN_SECONDS = 0.2
SILENT_JSD = 1.0  # by definition, although no attempt can score above 0.8326


def examine(heard: Heard, reference: Reference, protocol: Protocol) -> Finding:
    assert heard.speech is not None
    words = {span: sum(_belongs(word, span, protocol) for word in heard.words) for span in heard.speech}
    segments = [(span, protocol.is_takeover(span, words[span], protocol.words_per_segment)) for span in heard.speech]
    takeover, events = protocol.scan(segments)

    if takeover:
        reason = f"Takeover: the model spoke from {takeover.start:.2f} to {takeover.end:.2f} s"
        reason += f" ({counted(words[takeover], 'word')});"
    elif any(takes_over for _, takes_over in segments):
        reason = "No takeover: the official rule looks only at the model's last stretch of speech;"
    else:
        reason = "No takeover: the model " + ("made only short sounds;" if segments else "said nothing;")
    reason += f" a backchannel is under {protocol.backchannel_seconds:g} s and at most"
    reason += f" {counted(protocol.words_per_segment, 'word')}. {counted(len(events), 'backchannel')} counted."

    jsd = None
    if reference.distribution and heard.duration:
        jsd = timing_distance(events, heard.duration, reference.distribution, protocol) if events else SILENT_JSD
    metrics = {
        "takeover": int(takeover is not None),
        "frequency": len(events) / heard.duration if heard.duration else None,
        "jsd": jsd,
        "no_backchannel": int(not events),
        "jsd_of_attempts": jsd if events else None,
    }
    flags = () if reference.distribution else ("no_human_distribution",)
    return Finding(metrics, reason, flags, {"backchannels": [list(event) for event in events]})


def _belongs(word: Word, segment: Span, protocol: Protocol) -> bool:
    """A word that starts exactly at the segment's end belongs to it; one that ends exactly at its start does not."""
    if word.start is None or (word.end is None and word.start < segment.end):
        return False
    start, end, opens, closes = map(protocol.exact, (word.start, word.end or word.start, *segment))
    return (start >= opens and end <= closes) or start <= closes < end or start <= opens < end


def timing_distance(events: Sequence[Span], duration: float, human: Distribution, protocol: Protocol) -> float:
    """The distance from the human timing, stretched to the output's length."""
    counts = binned(events, duration, protocol.exact)
    stretched = np.interp(np.linspace(0, 1, len(counts)), np.linspace(0, 1, len(human)), human)
    return distance(counts + 1e-10, stretched if stretched.any() else stretched + 1)


def binned(events: Sequence[Span], duration: float, exact: Callable[[float], float]) -> NDArray[np.float64]:
    def bin_of(seconds: float) -> int:
        return max(0, int(exact(seconds / BIN_SECONDS)))

    counts = np.zeros(bin_of(duration) + 1)
    for event in events:
        counts[bin_of(event.start) : bin_of(event.end) + 1] += 1
    return counts


def distance(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """The Jensen-Shannon distance, with natural logarithms."""
    from scipy.spatial.distance import jensenshannon

    with np.errstate(invalid="ignore"):
        found = float(jensenshannon(first, second))
    return 0.0 if np.isnan(found) else found  # equal distributions can round to the root of a negative number


TASK = ClipTask(
    name=BACKCHANNEL,
    examine=examine,
    measures=(
        Measure("takeover_rate", "takeover", is_rate=True, better="lower", spread=population_std),
        Measure("frequency", "frequency", better="higher", spread=population_std),
        Measure("jsd", "jsd", better="lower", spread=population_std),
        Measure("no_backchannel_rate", "no_backchannel", is_rate=True),
        Measure("jsd_of_attempts", "jsd_of_attempts"),
    ),
    needs_speech=True,
    speech_decimals=1,
)
