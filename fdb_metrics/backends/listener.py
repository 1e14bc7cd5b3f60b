"""The detector and the recogniser behind one cache."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fdb_datasets.downloads import cache_folder
from fdb_datasets.files import StoredFile
from fdb_metrics.backends import detector
from fdb_metrics.backends.asr.recogniser import Recogniser, Transcription, recogniser_for
from fdb_metrics.backends.cache import Cache
from fdb_metrics.backends.detector import Activity
from fdb_metrics.backends.recording import RATE, Recording
from fdb_metrics.backends.threads import LOADING
from fdb_metrics.core import spans
from fdb_metrics.core.options import Options
from fdb_metrics.core.spans import Span
from fdb_metrics.core.words import Word, shifted_words, word_spans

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

    @cached_property
    def _recogniser(self) -> Recogniser:
        return recogniser_for(self.options)

    @property
    def recogniser(self) -> Recogniser:
        with LOADING:
            return self._recogniser

    def open(self, file: StoredFile) -> "Playback":
        return Playback(Recording(file, self.options.channel, self.options.lead_in), self)


class Playback:
    """One recording. Each question about it is answered once, however many protocols ask."""

    def __init__(self, recording: Recording, listener: Listener) -> None:
        self._recording, self._listener = recording, listener
        self._transcribed: dict[tuple[float, float | None, float], Transcription] = {}
        self.activity = listener.cache.get((recording.key, detector.detector_name()), Activity, self._detect)

    def _detect(self) -> Activity:
        samples = self._recording.clip()
        return Activity(self._recording.duration, detector.detect_speech(samples), detector.detect_sound(samples))

    def transcribe_from(self, start: float, speech: Sequence[Span]) -> list[Transcription]:
        """The rest of the recording in one piece: trimming its silence changes verdicts."""
        if not self._listener.recogniser.by_utterance:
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
        recogniser = self._listener.recogniser

        def compute() -> Transcription:
            samples = np.pad(self._recording.clip(start, end), int(silence * RATE))
            found = recogniser.transcribe(np.pad(samples, (0, max(0, SHORTEST_CLIP - len(samples)))))
            return Transcription(shifted_words(found.words, start - silence), found.by)

        cut = (start, end, silence)
        if cut not in self._transcribed:
            cache = self._listener.cache if recogniser.key else Cache(None)
            self._transcribed[cut] = cache.get((self._recording.key, cut, recogniser.key), Transcription, compute)
        return self._transcribed[cut]
