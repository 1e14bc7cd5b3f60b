"""Where a recording has speech, by Silero VAD, and where it has any sound at all."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from fdb_datasets.audio import Samples
from fdb_metrics.backends.recording import RATE
from fdb_metrics.backends.threads import LOADING, one_torch_thread
from fdb_metrics.core.spans import Span

LEVEL_FRAME = 512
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
    with LOADING:
        silero, model = _load()
    probabilities = model.audio_forward(samples).tolist()  # Silero's loop over them is slow on NumPy scalars
    found = silero.get_speech_timestamps_from_probs(probabilities, audio_length_samples=len(samples), **settings)
    return tuple(Span(span["start"] / RATE, span["end"] / RATE) for span in found)


def detect_sound(samples: Samples) -> tuple[Span, ...]:
    frames = np.pad(samples, (0, -len(samples) % LEVEL_FRAME)).reshape(-1, LEVEL_FRAME)
    edges = np.flatnonzero(np.diff(frames.std(axis=1) > AUDIBLE_RMS, prepend=False, append=False))
    return tuple(Span(*pair) for pair in (edges.reshape(-1, 2) * LEVEL_FRAME / RATE).tolist())


@cache
def _load() -> tuple[Any, Any]:
    with one_torch_thread():  # importing Silero sets torch to one thread for good; leaving this block undoes that
        import silero_vad

    return silero_vad, silero_vad.load_silero_vad(sequence=True)
