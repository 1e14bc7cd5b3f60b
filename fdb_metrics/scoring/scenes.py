"""What scoring heard of a sample, laid out on one time axis. Nothing is transcribed for it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from fdb_datasets import catalog, indic, mpe
from fdb_datasets.errors import BadInput
from fdb_datasets.licences import may_be_candor
from fdb_metrics.core.samples import Lane, Scene, Track
from fdb_metrics.core.spans import Span, merged
from fdb_metrics.core.words import Word, word_spans
from fdb_metrics.scoring.evidence import Evidence
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks.mpe.timeline import Timeline
from fdb_metrics.tasks.tool_use.log import Log

WORD_GAP = 0.3
_EVENTS = {
    **dict.fromkeys((catalog.PAUSE, indic.PAUSE), "pause"),
    **dict.fromkeys((catalog.TURN, indic.TURN), "turn ends"),
    **dict.fromkeys((catalog.INTERRUPTION, indic.INTERRUPTION), "interruption"),
    catalog.OVERLAP: "overlap",
    mpe.REQUEST: "request",
    mpe.QUESTION: "question",
    mpe.RESOLUTION: "settled",
    indic.BACKCHANNEL: "human backchannel",
}


def scene_of(hearing: Hearing) -> Scene:
    reference, prediction = hearing.reference, hearing.prediction
    events = [(event, _EVENTS[reference.task]) for event in reference.events if reference.task in _EVENTS]
    model = _lane(hearing, "model", prediction.output)
    if isinstance(record := prediction.record, Timeline):
        turns = reference.record.turns if reference.record else [mpe.Turn(0, row.event_type) for row in record.rows]
        said = tuple(
            Word(turn.text, row.turn_start, row.turn_end) for turn, row in zip(turns, record.rows, strict=True)
        )
        user, model = Lane("people", tuple(word_spans(said)), said), replace(model, speech=tuple(record.episodes))
        events = [
            (Span(row.turn_start, row.turn_end), _EVENTS[row.event_type])
            for row in record.rows
            if row.event_type not in mpe.UNADDRESSED
        ]
    elif not prediction.examiner.is_empty:
        user = _lane(hearing, "examiner", prediction.examiner)
    else:
        user = _user(hearing)
    if isinstance(record, Log):
        events = [(Span(call.start, call.start), call.function) for call in record.calls if call.start is not None]
        user = replace(user, words=user.words or record.request or ())
    lanes = tuple(
        replace(lane, speech=lane.speech or tuple(merged(word_spans(lane.words), WORD_GAP))) for lane in (user, model)
    )
    spans: Sequence[Span] = [*(span for lane in lanes for span in lane.speech), *(span for span, _ in events)]
    duration = max([reference.duration or 1.0, *(span.end for span in spans)])
    return Scene(lanes, tuple(events), duration, may_be_candor(reference.task, reference.group, reference.events))


def _lane(hearing: Hearing, name: str, track: Track) -> Lane:
    evidence: Evidence | None = hearing.heard.get(track)
    known = vars(evidence) if evidence else {}  # only what has been worked out already
    channel = hearing.options.channel if track.channel is None else track.channel
    reading = (channel, evidence.lead_in if evidence else 0.0)
    speech = known.get("speech") or track.speech
    if speech is None and name != "user" and not isinstance(hearing.prediction.record, Timeline):
        speech = _detected(hearing.output, track)
    return Lane(name, speech or (), known.get("words", track.words or ()), track.audio, reading)


def _detected(listen: Callable[[Track], Evidence], track: Track) -> tuple[Span, ...]:
    with suppress(BadInput):  # no figure depends on it
        if playback := listen(track).playback:
            return playback.activity.speech
    return ()


def _user(hearing: Hearing) -> Lane:
    reference, played = hearing.reference, hearing.prediction.played
    lane = _lane(hearing, "user", reference.user)
    speech = lane.speech or (played and played.user) or _detected(hearing.input, reference.user)
    words = lane.words
    if not words and reference.event_text and reference.events:
        event = reference.events[0]
        opening = [span for span in speech or () if span.end < event.start] or [Span(0.0, 0.0)]
        words = (
            Word(reference.context_text or "", opening[0].start, opening[-1].end),
            Word(reference.event_text, *event),
        )
    return Lane("user", speech or (), words, lane.audio)
