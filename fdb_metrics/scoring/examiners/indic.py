"""IndicFDB."""

from fdb_datasets.errors import BadInput
from fdb_datasets.indic import INTERRUPTION, LANGUAGES
from fdb_metrics.core.questions import Inquiry, Question
from fdb_metrics.core.samples import Finding
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import spoken_text, timed, word_spans
from fdb_metrics.scoring.evidence import SUPPLIED, Evidence
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks import indic, rating


def examine(hearing: Hearing) -> Finding | Inquiry:
    reference, label = hearing.reference, hearing.prediction.labels
    protocol = indic.PROTOCOLS[hearing.options.protocol]
    output = hearing.output(hearing.prediction.output, threshold=indic.SPEECH_THRESHOLD)
    if output.speech is None:
        raise BadInput("IndicFDB needs the output audio, or its speech spans")
    hearing.check_length(output)
    finding = indic.examine(output.speech, output.duration, reference, protocol)
    if reference.task != INTERRUPTION:
        return finding
    if not finding.metrics["response"]:
        return rating.rated(finding, None)

    read, wording = rating.READERS[hearing.options.protocol], reference.record
    if label is not None or not hearing.has_judge:
        return rating.rated(finding, Question(rating.RUBRIC, read, "the imported rating cannot be read", label))
    response = _response(hearing, output, finding.details["responses"][0][0], wording.language)
    if response is None:
        problem = "the rating needs the response's transcript, or its audio and an ASR for its language (--asr)"
        return rating.rated(finding, Question(rating.RUBRIC, read, problem))
    asked = [(reference.context_text, wording.language), (reference.event_text, wording.language)]
    if wording.event_text_en and not (protocol.judges_what_was_said and reference.event_text):
        asked = [(wording.context_text_en, "english"), (wording.event_text_en, "english")]
    finding = finding.joined(Finding({}, "", details={"text": response}))
    return indic.rated(
        finding,
        [*asked, (response, wording.language)],
        lambda *texts: Question(rating.RUBRIC, read, rating.material(*texts)),
    )


def _response(hearing: Hearing, output: Evidence, start: float, language: str) -> str | None:
    """What was said from the start of the response to the end of the file."""
    track = output.track
    if not (hearing.options.retranscribe and track.audio) and (track.words is not None or track.text is not None):
        hearing.trail.sources["asr"].add(SUPPLIED)
        if track.words is None or not timed(track.words):
            return spoken_text(track.words) if track.words else track.text
        pairs = zip(track.words, word_spans(track.words), strict=True)
        return spoken_text(word for word, span in pairs if span.end > start + hearing.options.lead_in)
    if language not in LANGUAGES or (language != "english" and hearing.options.asr is None):
        return None  # the default ASR knows European languages only
    return output.text_of([Span(start, output.duration or start)], LANGUAGES[language])
