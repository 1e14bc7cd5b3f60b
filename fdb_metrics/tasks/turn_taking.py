"""Smooth turn-taking: the user finishes, and the model should answer promptly."""

from fdb_datasets.catalog import TURN
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Finding, Heard, Reference
from fdb_metrics.tasks.reply import SPARSE, TIMING, examine_reply
from fdb_metrics.tasks.task import ClipTask


def examine(heard: Heard, reference: Reference, protocol: Protocol) -> Finding:
    reply = examine_reply(heard.words, protocol)
    if not reference.events:  # the takeover rate alone needs no cue
        return Finding(reply.metrics, reply.reason)
    turn_end = reference.events[0].start
    timing = reply.timing(turn_end, reply.onset, protocol)
    reason = reply.reason
    if (signed := timing["signed_latency"]) is not None:
        reason += f" It began {abs(signed):.2f} s {'before' if signed < 0 else 'after'} the user's turn ended"
        reason += f" at {turn_end:.2f} s{', which counts as latency 0' if signed < 0 else ''}."
    return Finding(reply.metrics | timing, reason)


TASK = ClipTask(
    name=TURN,
    examine=examine,
    measures=(Measure("takeover_rate", "takeover", is_rate=True, better="higher"), *TIMING, SPARSE),
)
