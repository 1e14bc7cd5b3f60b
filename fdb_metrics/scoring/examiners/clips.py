"""Full-Duplex-Bench v1.0."""

from fdb_datasets.errors import BadInput
from fdb_metrics.core.questions import Inquiry, Question
from fdb_metrics.core.samples import Finding, Heard
from fdb_metrics.core.words import spoken_text
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks import CLIP_TASKS, rating


def examine(hearing: Hearing) -> Finding | Inquiry:
    reference, task = hearing.reference, CLIP_TASKS[hearing.reference.task]
    output = hearing.output(hearing.prediction.output, task.listens_from(reference))
    if task.needs_speech and output.speech is None:
        raise BadInput("the backchannel task needs the output audio, or its speech spans, beside a transcript")
    heard = Heard(output.words, output.rounded_speech(task.speech_decimals), output.duration)
    hearing.check_length(output)
    text = spoken_text(heard.words)
    finding = task.examine(heard, reference, output.protocol).joined(Finding({}, "", details={"text": text}))
    if not (task.rubrics and hearing.wants(rating.MEASURE.key)):
        return finding
    material = rating.material(reference.context_text, reference.event_text, text)
    question = Question(rating.RUBRIC, rating.READERS[hearing.options.protocol], material, hearing.prediction.labels)
    return rating.rated(finding, question if finding.metrics["takeover"] else None)
