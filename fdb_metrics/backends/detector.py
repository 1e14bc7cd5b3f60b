"""Where a recording has speech, by Silero VAD, and where it has any sound at all."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.silero import FRAME, StreamingDetector, installed_weights
from fdb_metrics.backends.threads import loaded_once, one_torch_thread
from fdb_metrics.core.spans import Span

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
    """On 16 kHz audio. `settings` are those of Silero's `get_speech_timestamps`."""
    silero, weights = _load()
    probabilities = StreamingDetector(weights).probabilities(_in_frames(samples)) if len(samples) else []
    found = silero.get_speech_timestamps_from_probs(probabilities, audio_length_samples=len(samples), **settings)
    return tuple(Span(span["start"] / RATE, span["end"] / RATE) for span in found)


def detect_sound(samples: Samples) -> tuple[Span, ...]:
    edges = np.flatnonzero(np.diff(_in_frames(samples).std(axis=1) > AUDIBLE_RMS, prepend=False, append=False))
    return tuple(Span(*pair) for pair in (edges.reshape(-1, 2) * FRAME / RATE).tolist())


def _in_frames(samples: Samples) -> Samples:
    return np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME)


@loaded_once
def _load() -> tuple[Any, Path]:
    with one_torch_thread():  # importing Silero sets torch to one thread for good; leaving this block undoes that
        import silero_vad
    return silero_vad, installed_weights()
