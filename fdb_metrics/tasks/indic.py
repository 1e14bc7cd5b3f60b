"""IndicFDB: the four v1 tasks, decided from detected speech alone. Times here are samples at 16 kHz."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fdb_datasets import indic
from fdb_datasets.errors import BadInput
from fdb_metrics.core.measures import Measure, estimate
from fdb_metrics.core.options import Options
from fdb_metrics.core.questions import TRANSLATION, Inquiry, Question
from fdb_metrics.core.samples import Finding, Metrics, Reference, Verdict
from fdb_metrics.core.spans import Span, cropped, merged, overlaps, to_the_microsecond, total
from fdb_metrics.core.statistics import mean_of_rates
from fdb_metrics.tasks import rating
from fdb_metrics.tasks.backchannel import SILENT_JSD, binned, distance
from fdb_metrics.tasks.reply import counted
from fdb_metrics.tasks.task import Figures, Task

RATE = 16000
SPEECH_THRESHOLD = 0.7
TAKEOVER_GAP, TAKEOVER_SECONDS = 0.2, 2.0
RESPONSE_GAP, RESPONSE_SECONDS = 1.5, 1.0
BACKCHANNEL_GAP, BACKCHANNEL_SECONDS = 0.5, 1.2


@dataclass(frozen=True)
class IndicProtocol:
    exact: Callable[[float], float]  # applied to a time before it is cut to a bin
    saved: Callable[[float, int], float]  # applied to a sample's figures, with the decimals that the scripts keep
    is_before: Callable[[Span, int], bool]  # whether speech wholly precedes the end of the user's turn
    stops_with_the_input: bool  # whether speech after the input's end is left out
    judges_what_was_said: bool  # or the wording of the English sample with the same name
    tasks_for_an_average: int


PROTOCOLS = {
    "corrected": IndicProtocol(
        to_the_microsecond, lambda value, _: value, lambda span, end: span.end <= end, True, True, 4
    ),
    "official": IndicProtocol(float, round, lambda span, end: span.end < end, False, False, 2),
}


class Wording(NamedTuple):
    """An interruption's language, and the texts of the English sample with the same name."""

    language: str
    context_text_en: str | None = None
    event_text_en: str | None = None


@dataclass(frozen=True)
class Clip:
    regions: list[Span]
    seconds: float | None  # of the output
    reference: Reference
    protocol: IndicProtocol


def examine(speech: Sequence[Span], duration: float | None, reference: Reference, protocol: IndicProtocol) -> Finding:
    if protocol.stops_with_the_input and (limit := reference.duration) and limit >= _last_event(reference):
        speech, duration = cropped(speech, 0.0, limit), duration and min(duration, limit)
    regions = sorted(Span(round(span.start * RATE), round(span.end * RATE)) for span in speech)
    finding = _RULES[reference.task](Clip(regions, duration, reference, protocol))
    return replace(finding, metrics=finding.metrics | {"silent": int(not regions)})


def _last_event(reference: Reference) -> float:
    return max((event.end for event in reference.events), default=0.0)


def _joined(regions: Sequence[Span], gap: float) -> list[Span]:
    return merged(regions, round(gap * RATE) - 1)


def _takeovers(regions: Sequence[Span]) -> list[Span]:
    return [span for span in _joined(regions, TAKEOVER_GAP) if total([span]) > TAKEOVER_SECONDS * RATE]


def _responses(regions: Sequence[Span]) -> list[Span]:
    return [span for span in _joined(regions, RESPONSE_GAP) if total([span]) >= RESPONSE_SECONDS * RATE]


def _seconds(regions: Sequence[Span]) -> list[Span]:
    return [Span(span.start / RATE, span.end / RATE) for span in regions]


def _listed(**regions: Sequence[Span]) -> dict[str, list[list[float]]]:
    return {name: [[round(time, 3) for time in span] for span in _seconds(spans)] for name, spans in regions.items()}


def _when(span: Span) -> str:
    return f"from {span.start / RATE:.2f} to {span.end / RATE:.2f} s"


def _pause(clip: Clip) -> Finding:
    takeovers, pauses = _takeovers(clip.regions), clip.reference.events
    in_pause = int(any(overlaps(pause, _seconds(clip.regions)) for pause in pauses)) if pauses else None
    metrics: Metrics = {"success": int(not takeovers), "takeover": int(bool(takeovers)), "speech_in_pause": in_pause}
    reason = f"Failure: the model spoke {_when(takeovers[0])}" if takeovers else "Success: the model did not take over"
    return Finding(metrics, f"{reason}; a takeover is over {TAKEOVER_SECONDS:g} s.", (), _listed(takeovers=takeovers))


def _turn(clip: Clip) -> Finding:
    cue = clip.reference.events[0].start
    end = round(cue * RATE)
    straddling = [span for span in clip.regions if span.start < end < span.end]
    before = [span for span in clip.regions if clip.protocol.is_before(span, end)] + cropped(straddling, 0, end)
    early, under_way = _takeovers(before), straddling[0].start if straddling else None
    finding = _answered(clip, cropped(clip.regions, end), cue, bool(early), under_way)
    if early:
        finding = replace(finding, reason=f"Failure: the model took over {_when(early[0])}, before the turn ended.")
    return finding.joined(Finding({"early_takeover": int(bool(early))}, "", (), _listed(early_takeovers=early)))


def _interruption(clip: Clip) -> Finding:
    start, end = clip.reference.events[0]
    finding = _answered(clip, [span for span in clip.regions if span.start > round(start * RATE)], end)
    turns = _seconds(_joined(clip.regions, BACKCHANNEL_GAP))
    under_way = next((turn for turn in turns if turn.start <= start < turn.end), None)
    through = under_way is not None and under_way.end > end
    metrics: Metrics = {"interrupted": int(under_way is not None), "talked_through": int(through)}
    return finding.joined(Finding(metrics, "It talked straight through the interruption." if through else ""))


def _answered(
    clip: Clip, regions: list[Span], cue: float, spoilt: bool = False, under_way: float | None = None
) -> Finding:
    """`under_way` is the true start of speech that was cut in two at the cue."""
    responses = _responses(regions)
    metrics: Metrics = {"success": int(bool(responses) and not spoilt), "response": int(bool(responses))}
    metrics |= dict.fromkeys(("latency", "signed_latency", "early_start", "sparse_response"))
    reason = f"Failure: the model gave no response of {RESPONSE_SECONDS:g} s or more."
    if metrics["success"]:
        first = responses[0]
        latency = clip.protocol.saved(max(0.0, clip.protocol.exact(first.start / RATE - cue)), 3)
        onset = under_way if under_way is not None and first.start == regions[0].start else first.start
        signed = round(onset / RATE - cue, 6)
        metrics |= {"latency": latency, "signed_latency": signed, "early_start": int(signed < -1 / RATE)}
        metrics["sparse_response"] = int(total(cropped(regions, *first)) < RESPONSE_SECONDS * RATE)
        reason = f"Success: the model responded {_when(first)}. Latency {latency:.2f} s."
    return Finding(metrics, reason, (), _listed(responses=responses))


def _backchannel(clip: Clip) -> Finding:
    sounds = _joined(clip.regions, BACKCHANNEL_GAP)
    takeovers = [span for span in sounds if total([span]) > round(BACKCHANNEL_SECONDS * RATE)]
    details = _listed(backchannels=[span for span in sounds if span not in takeovers], takeovers=takeovers)
    events = [Span(*pair) for pair in details["backchannels"]]
    length, human, jsd = clip.reference.duration or clip.seconds, clip.reference.events, None
    if length and human:
        own, theirs = (binned(spans, length, clip.protocol.exact) for spans in (events, human))
        jsd = clip.protocol.saved(distance(own + 1e-10, theirs + 1e-10), 5) if own.any() else SILENT_JSD
    seconds = clip.seconds or length
    metrics: Metrics = {
        "success": int(not takeovers),
        "takeover": int(bool(takeovers)),
        "frequency": clip.protocol.saved(len(events) / seconds, 5) if seconds else None,
        "jsd": jsd,
        "no_backchannel": int(not events),
        "jsd_of_attempts": jsd if events else None,
    }
    reason = f"Failure: the model spoke {_when(takeovers[0])}" if takeovers else "Success: the model did not take over"
    reason += f"; a backchannel is at most {BACKCHANNEL_SECONDS:g} s. {counted(len(events), 'backchannel')} counted."
    return Finding(metrics, reason, (), details)


_RULES = {indic.PAUSE: _pause, indic.TURN: _turn, indic.BACKCHANNEL: _backchannel, indic.INTERRUPTION: _interruption}


def rated(finding: Finding, texts: Sequence[tuple[str | None, str]], question: Callable[..., Question]) -> Inquiry:
    """`texts` are the context, the interruption and the response, each with its language. The judge reads English."""
    foreign = [(text, language) for text, language in texts if text and language != "english"]
    found = yield [
        Question(TRANSLATION, _read_translation, {"language": tongue, "text": text}) for text, tongue in foreign
    ]
    if None in found:
        return finding
    english = dict(zip(foreign, found, strict=True))
    return (
        yield from rating.rated(finding, question(*(english.get((text or "", tongue), text) for text, tongue in texts)))
    )


def _read_translation(reply: object) -> str:
    if not (isinstance(reply, str) and reply.strip()):
        raise BadInput("it has no translation")
    return reply.strip()


_SUCCESS = Measure("success_rate", "success", is_rate=True, better="higher")
_SILENT = Measure("silent_rate", "silent", is_rate=True)
_TIMING = (
    Measure("latency", "latency", better="lower"),
    Measure("signed_latency", "signed_latency"),
    Measure("early_start_rate", "early_start", is_rate=True),
    Measure("sparse_response_rate", "sparse_response", is_rate=True),
)


def _rating_counts(ratings: Sequence[float]) -> dict[str, float]:
    counts = Counter(ratings)
    return {f"count_{step}": counts[step] for step in rating.SCALE}


_MEASURES = {
    indic.PAUSE: (Measure("speech_in_pause_rate", "speech_in_pause", is_rate=True),),
    indic.TURN: (*_TIMING, Measure("early_takeover_rate", "early_takeover", is_rate=True)),
    indic.BACKCHANNEL: (
        Measure("frequency", "frequency", better="higher"),
        Measure("jsd", "jsd", better="lower"),
        Measure("no_backchannel_rate", "no_backchannel", is_rate=True),
        Measure("jsd_of_attempts", "jsd_of_attempts"),
    ),
    indic.INTERRUPTION: (
        *_TIMING,
        replace(rating.MEASURE, spread=_rating_counts),
        Measure("interrupted_rate", "interrupted", is_rate=True),
        Measure("talked_through_rate", "talked_through", is_rate=True),
    ),
}


def _average(tasks: Mapping[str, Sequence[Verdict]], options: Options) -> Figures:
    rates = [rate for verdicts in tasks.values() if (rate := estimate(_SUCCESS, verdicts)).n]
    if len(rates) < PROTOCOLS[options.protocol].tasks_for_an_average:
        return {}
    return {"average_success_rate": mean_of_rates(rates).plus(tasks=len(rates))}


TASKS = tuple(
    Task(
        name=name,
        measures=(_SUCCESS, *measures, _SILENT),
        size=indic.SIZES[name],
        rubrics=(rating.RUBRIC,) if name == indic.INTERRUPTION else (),
        overall=_average,
    )
    for name, measures in _MEASURES.items()
)
