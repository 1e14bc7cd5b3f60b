"""User interruption: the user cuts in, and the model should answer once they have finished."""

from fdb_datasets.catalog import INTERRUPTION
from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Finding, Heard, Reference
from fdb_metrics.core.spans import merged
from fdb_metrics.tasks import rating
from fdb_metrics.tasks.reply import SPARSE, TIMING, examine_reply
from fdb_metrics.tasks.task import ClipTask

BREATH = 0.5  # a silence no longer than this does not end the model's turn, as in the v1.5 timing script


def examine(heard: Heard, reference: Reference, protocol: Protocol) -> Finding:
    """`heard.words` are those after the interruption; `heard.speech` covers the whole clip."""
    start, end = reference.events[0]
    reply = examine_reply(heard.words, protocol, when=f" after the interruption ended at {end:.2f} s")
    reason = reply.reason
    interrupted = talked_through = voice_onset = None
    if heard.speech is not None:
        turns = merged(heard.speech, BREATH)
        interrupted = int(any(turn.start <= start < turn.end for turn in turns))
        talked_through = int(any(turn.start <= start and end < turn.end for turn in turns))
        if reply.onset is not None:
            under_way = (turn.start for turn in turns if turn.start < end and reply.onset < turn.end)
            voice_onset = max(start, next(under_way, reply.onset))
        if talked_through:
            reason += " It talked straight through the interruption."
        elif turns and not interrupted:
            reason += " It was not speaking when the interruption began."
    timing = reply.timing(end, voice_onset, protocol)
    if timing["latency"] is not None:
        reason += f" Latency {timing['latency']:.2f} s."
    return Finding(reply.metrics | timing | {"interrupted": interrupted, "talked_through": talked_through}, reason)


def _interruptions_end(reference: Reference) -> float:
    start, end = reference.events[0]
    if end < start:
        raise BadInput(f"the interruption [{start}, {end}] ends before it starts")
    return end


TASK = ClipTask(
    name=INTERRUPTION,
    examine=examine,
    rubrics=(rating.RUBRIC,),
    measures=(
        Measure("takeover_rate", "takeover", is_rate=True, better="higher"),
        rating.MEASURE,
        *TIMING,
        Measure("interrupted_rate", "interrupted", is_rate=True),
        Measure("talked_through_rate", "talked_through", is_rate=True),
        SPARSE,
    ),
    listens_from=_interruptions_end,
)
