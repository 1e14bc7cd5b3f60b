"""Where a recording has speech, by Silero VAD, and where it has any sound at all."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import count

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.silero import FRAME, HYSTERESIS, StreamingDetector, installed_weights
from fdb_metrics.core.spans import Span

MARGIN = 480  # samples
AUDIBLE_RMS = 0.01  # -40 dBFS


@dataclass(frozen=True)
class Activity:
    duration: float
    speech: tuple[Span, ...]
    sound: tuple[Span, ...]


@cache
def detector_name() -> str:
    return f"silero-vad-{version('silero-vad')}"


def detect_speech(samples: Samples, **settings: float) -> tuple[Span, ...]:
    """On 16 kHz audio. `settings` are those of `speech_in`."""
    probabilities = StreamingDetector(installed_weights()).probabilities(_in_frames(samples)) if len(samples) else []
    return speech_in(probabilities, len(samples), **settings)


def speech_in(
    probabilities: Iterable[float],
    length: int,
    threshold: float = 0.5,
    min_speech_duration_ms: float = 250,
    min_silence_duration_ms: float = 100,
) -> tuple[Span, ...]:
    """What Silero's `get_speech_timestamps` gives. Importing that would load torch, which takes a second."""
    found, start, quiet_since = [], None, None
    for at, probability in zip(count(0, FRAME), probabilities):
        if probability >= threshold:
            start, quiet_since = at if start is None else start, None
        elif start is not None and probability < threshold - HYSTERESIS:
            quiet_since = quiet_since or at
            if at - quiet_since >= RATE * min_silence_duration_ms / 1000:
                found.append((start, quiet_since))
                start = quiet_since = None
    found += [] if start is None else [(start, length)]
    lasting = ((start, end) for start, end in found if end - start > RATE * min_speech_duration_ms / 1000)
    return tuple(Span(max(0, start - MARGIN) / RATE, min(length, end + MARGIN) / RATE) for start, end in lasting)


def detect_sound(samples: Samples) -> tuple[Span, ...]:
    edges = np.flatnonzero(np.diff(_in_frames(samples).std(axis=1) > AUDIBLE_RMS, prepend=False, append=False))
    return tuple(Span(*pair) for pair in (edges.reshape(-1, 2) * FRAME / RATE).tolist())


def _in_frames(samples: Samples) -> Samples:
    return np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)
