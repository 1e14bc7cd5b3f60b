"""Full-Duplex-Bench v2."""

from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.samples import Track
from fdb_metrics.core.words import Words
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks import dialogue
from fdb_metrics.tasks.dialogue.conversation import Conversation


def examine(hearing: Hearing) -> Inquiry:
    prediction, protocol = hearing.prediction, dialogue.PROTOCOLS[hearing.options.protocol]
    split, goals = hearing.reference.record

    def words(track: Track, is_needed: bool) -> Words | None:
        if not is_needed and track.words is None:
            return None
        evidence = hearing.output(track)
        return evidence.words if evidence.has_words else None

    closing_matters = prediction.labels is not None and protocol.ends_at_closing
    examiner = words(prediction.examiner, hearing.has_judge or closing_matters)
    talk = Conversation(examiner, words(prediction.output, hearing.has_judge), prediction.record or ())
    return dialogue.examine(talk, split, goals, prediction.labels, protocol)
