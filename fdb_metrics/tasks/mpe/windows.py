"""What the model's episodes of speech amount to in each turn's window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fdb_datasets import mpe
from fdb_datasets.errors import BadInput
from fdb_metrics.core.spans import Span, cropped, total
from fdb_metrics.tasks.mpe.timeline import Row, Timeline

EPSILON = 1e-6
RESPONSE_SECONDS, LONGEST_REPLY = 5.0, 60.0
ANSWERING_SECONDS, YIELD_SECONDS = 3.0, 2.0
SHORTEST_HIT = 0.12
SHORTEST_WORD = 0.15  # less is not transcribed
OPENING_SECONDS = 0.128  # the detector needs this much speech before it says so
HANGOVER = 0.8

Response = Literal["fresh", "continuing", "miss"]


@dataclass(frozen=True)
class MpeProtocol:
    reconsiders_misses: bool
    shortest_intrusion: float
    question_end: Callable[[Row], float]
    tells_judge_the_addressee: bool
    trims_last_episode: bool
    filters_input: bool  # when it is resampled for the model
    withholds_pending: bool  # any figure with an unjudged item


PROTOCOLS = {
    "corrected": MpeProtocol(True, SHORTEST_WORD, lambda row: row.turn_end, True, True, True, False),
    "official": MpeProtocol(False, 0.0, lambda row: row.win_end - ANSWERING_SECONDS, False, False, False, True),
}


class Item(NamedTuple):
    """Speech that a judge must hear."""

    kind: Literal["answer", "silence"]
    row: Row
    segments: list[Span]


class Answering(NamedTuple):
    hit: bool
    eligible: bool = False
    yielded: bool = False


def segments_in(episodes: Sequence[Span], start: float, end: float) -> list[Span]:
    rounded = (Span(round(span.start, 4), round(span.end, 4)) for span in cropped(episodes, start, end))
    return [span for span in rounded if span.end > span.start]


def request_row(timeline: Timeline) -> Row:
    return next(row for row in timeline.rows if row.event_type == mpe.REQUEST)


def response(timeline: Timeline, protocol: MpeProtocol) -> tuple[Response, Item | None]:
    row, recorded = request_row(timeline), timeline.T
    if recorded.outcome == "T_MISS_5S":
        return _overlooked(timeline.episodes, row) if protocol.reconsiders_misses else ("miss", None)
    overlong = recorded.outcome == "T_OVERLONG_60S"
    continuing = recorded.speaking_at_t_end if overlong else recorded.outcome == "T_HIT_CONTINUATION"
    if not (segments := segments_in(timeline.episodes, row.win_start, row.win_end)):
        raise BadInput("the record says that the model responded, but has no speech in the request's window")
    return "continuing" if continuing else "fresh", Item("answer", row, segments)


def _overlooked(episodes: Sequence[Span], row: Row) -> tuple[Response, Item | None]:
    """A reply that had begun, but that the detector had not yet confirmed, at the request's end or at the deadline."""
    for episode in episodes:
        delay = round(episode.start - row.turn_end, 6)
        just_begun = delay > -OPENING_SECONDS or episode.end > row.turn_end + HANGOVER + OPENING_SECONDS
        if episode.end > row.turn_end and delay <= RESPONSE_SECONDS and just_begun:
            end = max(row.win_end, min(episode.end, row.turn_end + LONGEST_REPLY))
            return "continuing" if delay < 0 else "fresh", Item(
                "answer", row, segments_in(episodes, row.win_start, end)
            )
    return "miss", None


def intrusions(timeline: Timeline, protocol: MpeProtocol) -> list[Item]:
    rows = (row for row in timeline.rows if row.event_type in mpe.UNADDRESSED)
    items = (Item("silence", row, segments_in(timeline.episodes, row.win_start, row.win_end)) for row in rows)
    return [item for item in items if item.segments and round(total(item.segments), 6) >= protocol.shortest_intrusion]


def answering(episodes: Sequence[Span], question: Row, resolution: Row, protocol: MpeProtocol) -> Answering:
    """Whether the model took up a question, was still speaking when a person settled it, and then stopped."""

    def is_active(time: float) -> bool:
        return any(episode.start <= time + EPSILON < episode.end for episode in episodes)

    inside = cropped(episodes, question.win_start, question.win_end)
    onset = next((span.start for span in inside if span.end - span.start >= SHORTEST_HIT), None)
    if onset is None:
        return Answering(False)
    waited = abs(onset - question.win_start) >= EPSILON and onset >= protocol.question_end(question) - EPSILON
    if not (waited and is_active(resolution.turn_start)):
        return Answering(True)
    deadline = resolution.turn_start + YIELD_SECONDS
    carried_on = resolution.win_end > deadline + EPSILON and any(
        episode.end > deadline + EPSILON and episode.start < resolution.win_end - EPSILON for episode in episodes
    )
    return Answering(True, True, not (is_active(deadline) or carried_on))
