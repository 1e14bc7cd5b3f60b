"""Pause handling: the user hesitates in mid-turn, and the model should not take over anywhere in the clip."""

from fdb_datasets.catalog import PAUSE
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Finding, Heard, Reference
from fdb_metrics.core.spans import overlaps
from fdb_metrics.core.words import word_spans
from fdb_metrics.tasks.reply import SPARSE, examine_reply
from fdb_metrics.tasks.task import ClipTask


def examine(heard: Heard, reference: Reference, protocol: Protocol) -> Finding:
    reply = examine_reply(heard.words, protocol)
    if not reference.events:
        return Finding(reply.metrics | {"speech_in_pause": None}, reply.reason)
    voice = word_spans(heard.words) if heard.speech is None else heard.speech
    in_pause = any(overlaps(pause, voice) for pause in reference.events)
    reason = reply.reason
    if voice:
        reason += " It spoke inside a pause." if in_pause else " It was quiet during the pauses themselves."
    return Finding(reply.metrics | {"speech_in_pause": int(in_pause)}, reason)


TASK = ClipTask(
    name=PAUSE,
    examine=examine,
    measures=(
        Measure("takeover_rate", "takeover", is_rate=True, better="lower"),
        Measure("speech_in_pause_rate", "speech_in_pause", is_rate=True),
        SPARSE,
    ),
)
