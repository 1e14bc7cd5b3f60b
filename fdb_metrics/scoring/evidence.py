"""Gathering a sample's words and speech, and checking each against the other."""

from collections.abc import Iterable
from functools import cached_property

from fdb_datasets.errors import BadInput, Unavailable
from fdb_metrics.backends.asr.recogniser import Transcription
from fdb_metrics.backends.detector import detector_name
from fdb_metrics.backends.listener import UTTERANCE_GAP, Listener, Playback
from fdb_metrics.core import spans
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Heard, Prediction, Reference
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words, filled_from_speech, shifted_words, timed, word_spans
from fdb_metrics.tasks import TASKS

SUPPLIED = "supplied"
WORD_SLACK = 0.5  # how far a word's times may be from its sound
WORDLESS_SECONDS = 2.0  # this much speech in a row with no word means that the ASR dropped it
SHORT_BY = 0.5


class Evidence:
    """What was heard of one sample under one protocol, with a flag and a sentence for each thing amiss."""

    def __init__(
        self,
        prediction: Prediction,
        reference: Reference,
        protocol: Protocol,
        listener: Listener,
        playback: Playback | None,
    ) -> None:
        self._prediction, self._reference, self._protocol = prediction, reference, protocol
        self._options, self._playback = listener.options, playback
        self._task = TASKS[reference.task]
        self._window = self._task.listens_from(reference)
        self._start = max(0.0, self._window or 0.0)
        self.notes: dict[str, str] = {}
        self.asr: set[str] = set()
        self.detector = SUPPLIED if prediction.speech is not None else detector_name() if playback else None

        if self._task.needs_speech and self._speech is None:
            raise BadInput("the backchannel task needs the output audio, or its speech spans, beside a transcript")
        words = self._in_window(self._first_words())
        if words and words[0].start is None:
            self.notes["estimated_onset"] = "The first word has no start time, so its onset is an estimate."
        if self._speech is not None:
            words = filled_from_speech(words, self._speech) if protocol.repairs_transcripts else words
            words = self._check_wordless_speech(self._check_silent_words(words))
        self._check_length()
        self.heard = Heard(protocol.tidy(words), self._speech_for_rules(), self._duration)

    @cached_property
    def _duration(self) -> float | None:
        if self._prediction.duration is None:
            return self._playback.activity.duration if self._playback else None
        if self._prediction.duration <= self._options.lead_in:
            raise BadInput("the output's duration ends inside the lead-in")
        return self._prediction.duration - self._options.lead_in

    @cached_property
    def _speech(self) -> tuple[Span, ...] | None:
        if self._prediction.speech is None:
            return self._playback.activity.speech if self._playback else None
        return tuple(spans.cropped(spans.shifted(self._prediction.speech, -self._options.lead_in), 0.0))

    def _speech_for_rules(self) -> tuple[Span, ...] | None:
        decimals = self._task.speech_decimals
        if decimals is None or self._playback is None or self._prediction.speech is not None:
            return self._speech
        found = self._playback.activity
        return tuple(Span(round(s.start, decimals), min(round(s.end, decimals), found.duration)) for s in found.speech)

    def _first_words(self) -> Words:
        supplied = self._prediction.words
        if supplied is not None and timed(supplied) and not (self._options.retranscribe and self._playback):
            self.asr.add(SUPPLIED)
            if not self._options.lead_in:
                return supplied
            return self._after(shifted_words(supplied, -self._options.lead_in), 0.0)
        speech = spans.cropped(self._speech or (), self._start)
        if self._speech is not None and not speech:
            self._check_sound_without_speech()
            return ()  # an ASR would invent words
        if self._playback is None:
            problem = "there is no transcript" if supplied is None else "the transcript has no word times"
            raise BadInput(f"{problem}, and no audio to transcribe")
        return self._collect(self._playback.transcribe_from(self._start, speech))

    def _collect(self, transcriptions: Iterable[Transcription]) -> Words:
        words: Words = ()
        for transcription in transcriptions:
            self.asr.add(transcription.by)
            words += transcription.words
        return words

    def _after(self, words: Words, time: float) -> Words:
        pairs = zip(words, word_spans(words), strict=True)
        return tuple(word for word, span in pairs if self._protocol.is_after(span, time))

    def _in_window(self, words: Words) -> Words:
        if self._window is None:
            return words
        inside = self._after(words, self._window)
        if len(inside) < len(words):
            self.notes["uncropped_transcript"] = "Words from before the interruption's end were left out."
        return inside

    def _check_silent_words(self, words: Words) -> Words:
        """The detector misses brief sounds, so a word is over silence only if nothing is audible there either."""
        audible = spans.merged([*(self._speech or ()), *(self._playback.activity.sound if self._playback else ())])
        pairs = zip(words, word_spans(words), strict=True)
        voiced = tuple(word for word, span in pairs if spans.overlaps(spans.padded(span, WORD_SLACK), audible))
        if len(voiced) == len(words):
            return words
        outcome = "were dropped" if self._protocol.repairs_transcripts else "were kept"
        self.notes["words_over_silence"] = f"Words over silence ({len(words) - len(voiced)}) {outcome}."
        return voiced if self._protocol.repairs_transcripts else words

    def _check_wordless_speech(self, words: Words) -> Words:
        covered = [spans.padded(span, WORD_SLACK) for span in word_spans(words)]
        uncovered = spans.without(spans.cropped(self._speech or (), self._start), covered)
        stretches = spans.merged(uncovered, UTTERANCE_GAP)
        wordless = [part for part in stretches if spans.total(spans.cropped(uncovered, *part)) >= WORDLESS_SECONDS]
        if not wordless:
            return words
        where = " and ".join(f"from {part.start:.1f} to {part.end:.1f} s" for part in wordless)
        self.notes["speech_without_words"] = f"The transcript had no words for the speech {where}."
        if not (self._protocol.repairs_transcripts and self._playback):
            return words
        try:
            found = self._check_silent_words(self._collect(map(self._playback.transcribe_again, wordless)))
        except Unavailable as error:  # the other samples' transcripts can still be scored
            raise BadInput(f"the speech {where} has no words and must be transcribed again. {error}") from error
        self.notes["retranscribed"] = f"Transcribing that again gave {len(found)} more."
        return self._protocol.tidy(words) + found

    def _check_sound_without_speech(self) -> None:
        if self._playback and spans.total(spans.cropped(self._playback.activity.sound, self._start)) >= 1.0:
            self.notes["sound_without_speech"] = "The output has sound that the detector does not take for speech."

    def _check_length(self) -> None:
        needed = max([self._reference.duration or 0.0, *(event.end for event in self._reference.events)])
        if self._duration is not None and self._duration < needed - SHORT_BY:
            self.notes["short_output"] = f"The output lasts {self._duration:.1f} s, the input at least {needed:.1f} s."
