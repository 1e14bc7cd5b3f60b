"""Decoding and resampling audio, with no need for FFmpeg."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from fdb_datasets.errors import BadInput

Samples = NDArray[np.float32]


@contextmanager
def opened(content: bytes) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise BadInput(f"not readable as WAV, FLAC, MP3 or Ogg audio: {error.error_string}") from error


def duration_of(content: bytes) -> float:
    with opened(content) as file:
        return file.frames / file.samplerate


def decode(content: bytes) -> tuple[Samples, int]:
    """Samples as (frames, channels), and their rate."""
    with opened(content) as file:
        return file.read(dtype="float32", always_2d=True), file.samplerate


def encode(samples: Samples, rate: int) -> bytes:
    """A float WAV, which loses nothing, of (frames,) or (frames, channels)."""
    from scipy.io import wavfile  # libsndfile stamps float WAVs with the time, which would defeat content hashes

    buffer = io.BytesIO()
    wavfile.write(buffer, rate, samples)
    return buffer.getvalue()


def from_array(array: object) -> Samples:
    """Float samples as (frames, channels), from a list, array or tensor of floats or integer PCM, either way round."""
    if hasattr(array, "detach"):
        tensor = array.detach().cpu()
        array = tensor.float() if tensor.is_floating_point() else tensor
    try:
        values = np.asarray(array)
        samples = values.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise BadInput(f"not an array of audio samples: {error}") from error
    if values.dtype in (np.int16, np.int32):
        samples /= np.iinfo(values.dtype).max + 1.0
    samples = np.atleast_1d(samples.squeeze())
    if samples.ndim > 2:
        raise BadInput(f"an array of shape {values.shape} is not one recording")
    if samples.ndim == 1:
        return samples[:, None]
    return samples.T if samples.shape[0] < samples.shape[1] else samples


def peak(samples: Samples) -> float:
    """NaN if any sample is."""
    return float(max(samples.max(), -samples.min()))


def resample(samples: Samples, rate: int, target: int) -> Samples:
    return samples if rate == target else soxr.resample(samples, rate, target)
