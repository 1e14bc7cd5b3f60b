"""The detector, the recogniser and the prosody meters behind one cache."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from propcache import cached_property

from fdb_datasets.audio import Samples
from fdb_datasets.downloads import cache_folder
from fdb_metrics.backends import detector, prosody
from fdb_metrics.backends.asr.recogniser import Transcription, recogniser_for
from fdb_metrics.backends.cache import Cache
from fdb_metrics.backends.detector import Activity
from fdb_metrics.backends.recording import RATE, Recording
from fdb_metrics.backends.threads import loaded_once
from fdb_metrics.core import spans
from fdb_metrics.core.options import Options
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Word, shifted_words, word_spans

SPEECH_THRESHOLD = 0.5
UTTERANCE_GAP = 1.0
UTTERANCE_MARGIN = 0.1
# Seconds of context before and after, and of added silence: alone, in context, and set apart.
RETRY_CUTS = ((0.0, 0.0, 0.0), (3.0, 1.0, 0.0), (0.0, 0.0, 1.0))
ENOUGH_COVERAGE = 0.7
SHORTEST_CLIP = RATE // 10  # feature extractors fail on less


class Listener:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.cache = Cache(cache_folder() / "listening" if options.cache else None)
        self.recogniser = loaded_once(partial(recogniser_for, options))
        self.meters = loaded_once(partial(prosody.meters_for, options))


class Playback:
    """One recording. Each question about it is answered once, however many protocols ask."""

    def __init__(self, recording: Recording, listener: Listener, threshold: float = SPEECH_THRESHOLD) -> None:
        self.recording, self._listener, self._threshold = recording, listener, threshold
        self._transcribed: dict[tuple[float, float | None, float], Transcription] = {}

    @cached_property
    def activity(self) -> Activity:
        def detect() -> Activity:
            samples = self.recording.clip()
            speech = detector.detect_speech(samples, threshold=self._threshold)
            return Activity(self.recording.duration, speech, detector.detect_sound(samples))

        return self._listener.cache.get(
            (self.recording.key, detector.detector_name(), self._threshold), Activity, detect
        )

    def measure(self, start: float, end: float | None, even_silence: bool) -> prosody.Features:
        """The prosody of the speech in a part. A part that has none is measured whole, or not at all."""

        @cache
        def voice() -> Samples:
            part = self.recording.clip()[round(start * RATE) : None if end is None else round(end * RATE)]
            speech = prosody.speech_only(part) if len(part) else part
            return part if even_silence and not len(speech) else speech

        def compute(meter: prosody.Meter) -> prosody.Features:
            return meter.measure(voice()) if len(voice()) >= SHORTEST_CLIP else {}

        features: prosody.Features = {}
        for meter in self._listener.meters():
            key = (self.recording.key, start, end, even_silence, detector.detector_name(), meter.name)
            store = self._listener.cache if meter.is_cached else Cache(None)
            features |= store.get(key, prosody.Features, partial(compute, meter))
        return features

    def transcribe_text(self, parts: Sequence[Span], language: str) -> Transcription:
        """The parts, joined with no gap. The words may have no times."""
        recogniser = self._listener.recogniser()

        def compute() -> Transcription:
            return recogniser.transcribe(
                _long_enough(np.concatenate([self.recording.clip(*part) for part in parts])), language
            )

        store = self._listener.cache if recogniser.key else Cache(None)
        return store.get((self.recording.key, tuple(parts), language, recogniser.key), Transcription, compute)

    def transcribe_from(self, start: float, speech: Sequence[Span]) -> list[Transcription]:
        """The rest of the recording in one piece: trimming its silence changes verdicts."""
        if not self._listener.recogniser().by_utterance:
            return [self._transcribe(start, None)]
        utterances = (spans.padded(span, UTTERANCE_MARGIN) for span in spans.merged(speech, UTTERANCE_GAP))
        return [self._transcribe(*span) for span in spans.cropped(utterances, start, self.activity.duration)]

    def transcribe_again(self, stretch: Span) -> Transcription:
        """Which speech Parakeet drops depends on how it is cut, so a few cuts are tried until one covers it."""
        wanted = spans.padded(stretch, UTTERANCE_MARGIN)
        attempts = []
        for before, after, silence in RETRY_CUTS:
            found = self._transcribe(max(0.0, wanted.start - before), wanted.end + after, silence)
            pairs = zip(found.words, word_spans(found.words), strict=True)
            words = tuple(
                Word(word.text, max(span.start, stretch.start), max(span.end, stretch.start))
                for word, span in pairs
                if wanted.start <= (span.start + span.end) / 2 <= wanted.end
            )
            covered = spans.merged(spans.padded(span, UTTERANCE_MARGIN) for span in word_spans(words))
            attempts.append((spans.total(covered) / spans.total([wanted]), Transcription(words, found.by)))
            if attempts[-1][0] >= ENOUGH_COVERAGE:
                break
        return max(attempts, key=lambda attempt: attempt[0])[1]

    def _transcribe(self, start: float, end: float | None, silence: float = 0.0) -> Transcription:
        recogniser = self._listener.recogniser()

        def compute() -> Transcription:
            samples = np.pad(self.recording.clip(start, end), int(silence * RATE))
            found = recogniser.transcribe(_long_enough(samples))
            return Transcription(shifted_words(found.words, start - silence), found.by)

        cut = (start, end, silence)
        if cut not in self._transcribed:
            store = self._listener.cache if recogniser.key else Cache(None)
            self._transcribed[cut] = store.get((self.recording.key, cut, recogniser.key), Transcription, compute)
        return self._transcribed[cut]


def _long_enough(samples: Samples) -> Samples:
    return np.pad(samples, (0, max(0, SHORTEST_CLIP - len(samples))))
