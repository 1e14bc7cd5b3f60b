"""Duplex-MPE."""

from collections.abc import Sequence

from fdb_datasets.errors import BadInput
from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.spans import cropped, total
from fdb_metrics.scoring.evidence import SUPPLIED, Evidence
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks import mpe
from fdb_metrics.tasks.mpe import judging, windows
from fdb_metrics.tasks.mpe.timeline import AUDIO_CLOCK, Label, Timeline, check_against

MAX_SECONDS = 1200


def examine(hearing: Hearing) -> Inquiry:
    timeline, scenario = hearing.prediction.record, hearing.reference.record
    protocol = windows.PROTOCOLS[hearing.options.protocol]
    if hearing.options.lead_in:
        raise BadInput("a lead-in does not apply to Duplex-MPE, whose timeline is on the output's own clock")
    if scenario:
        check_against(timeline, scenario)
    clock, version = timeline.evaluation_clock, timeline.aed_config.get("silero_vad_version")
    hearing.trail.sources["clock"].add("audio" if clock == AUDIO_CLOCK else clock or "recorded")
    hearing.trail.sources["detector"].add(f"silero-vad-{version}" if version else SUPPLIED)

    labels = _current(hearing, timeline, hearing.prediction.labels or ())
    response, answer = windows.response(timeline, protocol)
    speech = []
    for item in sorted(
        [*([answer] if answer else []), *windows.intrusions(timeline, protocol)], key=lambda item: item.row.turn_index
    ):
        own = [label for label in labels if (label.turn_index, label.kind) == (item.row.turn_index, item.kind)]
        decided = [label for label in own if judging.verdict_in(label) is not None or label.error_kind]
        if len(decided) > 1:
            raise BadInput(f"turn {item.row.turn_index} has two {item.kind} labels")
        part = mpe.Speech(item, None, next(iter(decided), None))
        if written := next((label for label in own if label.hyp is not None), None):
            hearing.trail.sources["asr"].add(written.asr_model or SUPPLIED)
            part = part._replace(transcript=str(written.hyp).strip())
        elif hearing.has_judge and part.label is None and hearing.prediction.output.audio:
            part = _heard(hearing, timeline, item, protocol)
        speech.append(part)
    return mpe.examine(timeline, response, speech, scenario, protocol)


def _current(hearing: Hearing, timeline: Timeline, labels: Sequence[Label]) -> list[Label]:
    expected = timeline.assistant_audio_sha256
    current = [label for label in labels if expected is None or label.assistant_audio_sha256 in (None, expected)]
    if len(current) < len(labels):
        hearing.trail.notes["stale_labels"] = "Labels that were made for other audio are left out."
    return current


def _heard(hearing: Hearing, timeline: Timeline, item: windows.Item, protocol: windows.MpeProtocol) -> mpe.Speech:
    output = _output(hearing, timeline)
    if protocol.trims_last_episode and item.segments[-1].end >= timeline.total_duration_s and output.speech:
        # An episode that is still open when the scenario ends has been given the silence after it.
        item = item._replace(segments=cropped(item.segments, 0.0, output.speech[-1].end) or item.segments)
    too_short = round(total(item.segments), 6) < windows.SHORTEST_WORD
    return mpe.Speech(item, "" if too_short else output.text_of(item.segments, "en"), None)


def _output(hearing: Hearing, timeline: Timeline) -> Evidence:
    track = hearing.prediction.output
    output = hearing.output(track, max_seconds=MAX_SECONDS)
    assert output.playback and track.audio
    is_original = track.audio.path.suffix.lower() == ".wav"  # the hash is of the file, so a FLAC copy has another
    if is_original and timeline.assistant_audio_sha256 not in (None, output.playback.recording.sha256):
        raise BadInput(f"{track.audio} is not the audio that the record was made from")
    return output
