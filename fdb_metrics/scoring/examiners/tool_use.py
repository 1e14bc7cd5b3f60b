"""Full-Duplex-Bench v3."""

import msgspec

from fdb_metrics.core.questions import Inquiry
from fdb_metrics.core.words import Words, shifted_words, spoken_text, timed
from fdb_metrics.scoring.hearing import Hearing
from fdb_metrics.tasks import tool_use
from fdb_metrics.tasks.tool_use.log import Log


def examine(hearing: Hearing) -> Inquiry:
    options, track, user = hearing.options, hearing.prediction.output, hearing.reference.user
    log = _without_lead_in(hearing.prediction.record, options.lead_in)
    transcript = track.text and track.text.strip()
    words: Words = ()
    if track.audio or (track.words is not None and timed(track.words)):
        output = hearing.output(track)
        words = output.words
        hearing.check_length(output)
        if not transcript or len(words) != len(track.words or ()) or (options.retranscribe and track.audio):
            transcript = spoken_text(words)
    elif track.words:
        transcript = transcript or spoken_text(track.words)

    request = None if log.request is None else shifted_words(log.request, -options.lead_in)
    is_timed = words or log.reply_start is not None or any(call.start is not None for call in log.calls)
    if options.retranscribe and user.audio:
        log, request = msgspec.structs.replace(log, user_end=None, reply_start=None), None
    protocol = tool_use.PROTOCOLS[options.protocol]
    is_logged = log.user_end is not None if protocol.trusts_the_log else bool(log.user_end)
    if is_timed and not request and not is_logged and (heard := hearing.input(user)).has_words:
        request = heard.words
    attempt = tool_use.Attempt(log, transcript, words, request, hearing.prediction.labels or {})
    return tool_use.examine(attempt, hearing.reference.record, protocol)


def _without_lead_in(log: Log, seconds: float) -> Log:
    def earlier(time: float | None) -> float | None:
        return time and time - seconds

    calls = [msgspec.structs.replace(call, start=earlier(call.start)) for call in log.calls]
    return msgspec.structs.replace(
        log, calls=calls, user_end=earlier(log.user_end), reply_start=earlier(log.reply_start)
    )
