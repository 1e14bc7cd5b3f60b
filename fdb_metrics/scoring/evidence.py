"""One speaker's words and speech: supplied or worked out on first use, and each checked against the other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from propcache import cached_property

from fdb_datasets.errors import BadInput, Unavailable
from fdb_metrics.backends.asr.recogniser import Transcription
from fdb_metrics.backends.detector import detector_name
from fdb_metrics.backends.listener import UTTERANCE_GAP, Playback
from fdb_metrics.core import spans
from fdb_metrics.core.protocols import Protocol
from fdb_metrics.core.samples import Track
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Words, filled_from_speech, shifted_words, spoken_text, timed, word_spans

SUPPLIED = "supplied"
WORD_SLACK = 0.5  # how far a word's times may be from its sound
WORDLESS_SECONDS = 2.0  # this much speech in a row with no word means that the ASR dropped it


@dataclass
class Trail:
    """What a verdict rests on, and a flag and a sentence for each thing amiss."""

    sources: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    notes: dict[str, str] = field(default_factory=dict)


@dataclass
class Evidence:
    track: Track
    playback: Playback | None
    protocol: Protocol
    trail: Trail
    lead_in: float = 0.0
    retranscribe: bool = False
    window: float | None = None  # only words from here on are wanted
    is_checked: bool = True  # the benchmark's own inputs are taken on trust

    @cached_property
    def duration(self) -> float | None:
        if self.track.duration is None:
            return self.playback.activity.duration if self.playback else None
        if self.track.duration <= self.lead_in:
            raise BadInput("the output's duration ends inside the lead-in")
        return self.track.duration - self.lead_in

    @cached_property
    def speech(self) -> tuple[Span, ...] | None:
        if self.track.speech is not None:
            self.trail.sources["detector"].add(SUPPLIED)
            return tuple(spans.cropped(spans.shifted(self.track.speech, -self.lead_in), 0.0))
        if self.playback is None:
            return None
        self.trail.sources["detector"].add(detector_name())
        return self.playback.activity.speech

    def rounded_speech(self, decimals: int | None) -> tuple[Span, ...] | None:
        """Supplied spans stay as they are."""
        if decimals is None or self.speech is None or self.track.speech is not None:
            return self.speech
        end = self.playback.activity.duration if self.playback else float("inf")
        return tuple(Span(round(span.start, decimals), min(round(span.end, decimals), end)) for span in self.speech)

    @property
    def has_words(self) -> bool:
        return self.playback is not None or self.track.words is not None

    @cached_property
    def words(self) -> Words:
        words = self._in_window(self._first_words())
        if not self.is_checked:
            return words
        if words and words[0].start is None:
            self.trail.notes["estimated_onset"] = "The first word has no start time, so its onset is an estimate."
        if self.speech is not None:
            words = filled_from_speech(words, self.speech) if self.protocol.repairs_transcripts else words
            words = self._check_wordless_speech(self._check_silent_words(words))
        return self.protocol.tidy(words)

    def text_of(self, parts: Sequence[Span], language: str) -> str | None:
        """Transcribed without word times, which few recognisers give beyond English."""
        if self.playback is None:
            return None
        return spoken_text(self._collect([self.playback.transcribe_text(parts, language)]))

    @property
    def _start(self) -> float:
        return max(0.0, self.window or 0.0)

    def _first_words(self) -> Words:
        supplied = self.track.words
        if supplied is not None and timed(supplied) and not (self.retranscribe and self.playback):
            self.trail.sources["asr"].add(SUPPLIED)
            return self._after(shifted_words(supplied, -self.lead_in), 0.0) if self.lead_in else supplied
        speech = spans.cropped(self.speech or (), self._start)
        if self.speech is not None and not speech:
            self._check_sound_without_speech()
            return ()  # an ASR would invent words
        if self.playback is None:
            problem = "there is no transcript" if supplied is None else "the transcript has no word times"
            raise BadInput(f"{problem}, and no audio to transcribe")
        return self._collect(self.playback.transcribe_from(self._start, speech))

    def _collect(self, transcriptions: Iterable[Transcription]) -> Words:
        words: Words = ()
        for transcription in transcriptions:
            self.trail.sources["asr"].add(transcription.by)
            words += transcription.words
        return words

    def _after(self, words: Words, time: float) -> Words:
        pairs = zip(words, word_spans(words), strict=True)
        return tuple(word for word, span in pairs if self.protocol.is_after(span, time))

    def _in_window(self, words: Words) -> Words:
        if self.window is None:
            return words
        inside = self._after(words, self.window)
        if len(inside) < len(words):
            self.trail.notes["uncropped_transcript"] = "Words from before the interruption's end were left out."
        return inside

    def _check_silent_words(self, words: Words) -> Words:
        """The detector misses brief sounds, so a word is over silence only if nothing is audible there either."""
        audible = spans.merged([*(self.speech or ()), *(self.playback.activity.sound if self.playback else ())])
        pairs = zip(words, word_spans(words), strict=True)
        voiced = tuple(word for word, span in pairs if spans.overlaps(spans.padded(span, WORD_SLACK), audible))
        if len(voiced) == len(words):
            return words
        outcome = "were dropped" if self.protocol.repairs_transcripts else "were kept"
        self.trail.notes["words_over_silence"] = f"Words over silence ({len(words) - len(voiced)}) {outcome}."
        return voiced if self.protocol.repairs_transcripts else words

    def _check_wordless_speech(self, words: Words) -> Words:
        covered = [spans.padded(span, WORD_SLACK) for span in word_spans(words)]
        uncovered = spans.without(spans.cropped(self.speech or (), self._start), covered)
        stretches = spans.merged(uncovered, UTTERANCE_GAP)
        wordless = [part for part in stretches if spans.total(spans.cropped(uncovered, *part)) >= WORDLESS_SECONDS]
        if not wordless:
            return words
        where = " and ".join(f"from {part.start:.1f} to {part.end:.1f} s" for part in wordless)
        self.trail.notes["speech_without_words"] = f"The transcript had no words for the speech {where}."
        if not (self.protocol.repairs_transcripts and self.playback):
            return words
        try:
            found = self._check_silent_words(self._collect(map(self.playback.transcribe_again, wordless)))
        except Unavailable as error:  # the other samples' transcripts can still be scored
            raise BadInput(f"the speech {where} has no words and must be transcribed again. {error}") from error
        self.trail.notes["retranscribed"] = f"Transcribing that again gave {len(found)} more."
        return self.protocol.tidy(words) + found

    def _check_sound_without_speech(self) -> None:
        if self.playback and spans.total(spans.cropped(self.playback.activity.sound, self._start)) >= 1.0:
            self.trail.notes["sound_without_speech"] = (
                "The output has sound that the detector does not take for speech."
            )
