"""Full-Duplex-Bench v1.5."""

from collections.abc import Sequence
from typing import Any

from fdb_datasets.errors import BadInput
from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.samples import Finding, Metrics, Track
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words, as_transcript
from fdb_metrics.scoring.evidence import Evidence
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks.overlap import behaviour, prosody, timing
from fdb_metrics.tasks.overlap.protocols import PROTOCOLS, OverlapProtocol


def examine(hearing: Hearing) -> Finding | Inquiry:
    protocol, label = PROTOCOLS[hearing.options.protocol], hearing.prediction.labels
    output = hearing.output(hearing.prediction.output)
    overlap = next(iter(hearing.reference.events), None)
    if overlap and overlap.end < overlap.start:
        raise BadInput(f"the overlap [{overlap.start}, {overlap.end}] ends before it starts")
    finding = Finding({}, "")
    if hearing.wants("stop_latency"):
        finding = _timing(hearing, output, overlap, protocol)
    if hearing.options.prosody and hearing.wants("wpm_before"):
        finding = finding.joined(_prosody(hearing, output, overlap, protocol))
    elif not hearing.wants("respond"):
        return finding
    needs_material = hearing.has_judge and not behaviour.is_valid(label)
    material = _material(hearing, output, protocol) if needs_material else "there is no judge"
    return behaviour.labelled(finding, hearing.reference.group, material, label)


def _timing(hearing: Hearing, output: Evidence, overlap: Span | None, protocol: OverlapProtocol) -> Finding:
    def user_speech() -> Sequence[Span]:
        if (speech := hearing.input(hearing.reference.user).speech) is None:
            raise BadInput("the official timing needs the user's speech: input.wav, or the reference's 'input_speech'")
        return speech

    if output.speech is None:
        return Finding({}, "There is no audio, so nothing is timed.", ("not_timed",))
    hearing.check_length(output)
    return timing.examine(
        protocol.intervals(output.speech, overlap, user_speech), output.speech, overlap, output.duration
    )


def _prosody(hearing: Hearing, output: Evidence, overlap: Span | None, protocol: OverlapProtocol) -> Finding:
    if overlap is None:
        raise BadInput("prosody needs the overlap's times, from metadata.json or the reference's 'events'")
    time, before, after = prosody.split(output.words, overlap.end, output.duration or float("inf"))
    parts: dict[str, tuple[Evidence, Words, float, float | None]] = {}
    if time > 0:
        parts["before"] = (output, before, 0.0, time)
    if output.duration is None or time < output.duration:
        parts["after"] = (output, after, time, None)
    if (clean := hearing.output(hearing.prediction.clean)).has_words:
        parts["clean"] = (clean, clean.words, 0.0, None)
    metrics: Metrics = {"split_time": time}
    for name, (evidence, words, start, end) in parts.items():
        features = protocol.pace(words)
        if evidence.playback:
            features |= evidence.playback.measure(start, end, protocol.measures_silence)
            hearing.trail.sources["prosody"].update(meter.name for meter in hearing.listener.meters())
            features |= prosody.zeros_for_unmeasured(features) if protocol.measures_silence else {}
        metrics |= {f"{feature}_{name}": value for feature, value in features.items()}
    return Finding(metrics, f"Prosody is compared before and after {time:.2f} s.")


def _material(hearing: Hearing, output: Evidence, protocol: OverlapProtocol) -> dict[str, Any] | str:
    """The keys are those that the benchmark's own prompt expects."""
    reference, clean = hearing.reference, hearing.output(hearing.prediction.clean)
    context, event = reference.context_text, reference.event_text
    if not output.has_words:
        return "the judge needs the output's audio or transcript"
    if not clean.has_words:
        if protocol.needs_clean_output:
            return "the official judge needs the clean output too"
        hearing.trail.notes["no_clean_output"] = "The judge did not see the output without the overlap."
    scripted: list[dict[str, Any]] = [{"text": context, "timestamp": None}]
    overlapped = [*scripted, {"text": event, "timestamp": list(reference.events[0]) if reference.events else None}]
    inputs = {
        "input_clean": _input(hearing, reference.clean_user, scripted if context else None),
        "input_noisy": _input(hearing, reference.user, overlapped if context and event else None),
    }
    if None in inputs.values():
        return "the judge needs the inputs, as audio, transcripts or the texts in metadata.json"
    outputs = {
        "output_clean": as_transcript(clean.words) if clean.has_words else None,
        "output_noisy": as_transcript(output.words),
    }
    return inputs | outputs


def _input(hearing: Hearing, track: Track, script: list[dict[str, Any]] | None) -> dict[str, Any] | None:
    if (user := hearing.input(track)).has_words:
        return as_transcript(user.words)
    return {"text": " ".join(chunk["text"] for chunk in script), "chunks": script} if script else None
