"""A system's output as one checked channel on the input's clock."""

import hashlib
from dataclasses import astuple, dataclass

import numpy as np
from propcache import cached_property

from fdb_datasets import audio
from fdb_datasets.audio import Samples
from fdb_datasets.errors import BadInput
from fdb_datasets.files import StoredFile, blaming

RATE = 16000  # of the detector and of every recogniser
MAX_SECONDS = 300
MAX_CHANNELS = 8
SAMPLING_RATES = range(4000, 192001)
SILENT_PEAK = 1e-3  # -60 dBFS
MAX_PEAK = 16  # float audio can overshoot 1, but not by this much


class AmbiguousChannels(BadInput):
    """Which channel is the model's cannot be guessed."""


@dataclass(frozen=True)
class Reading:
    """How to get one channel out of a file."""

    channel: int | None = None
    lead_in: float = 0.0
    mixed: bool = False  # for the benchmark's own inputs, in which every channel is the user's
    max_seconds: int = MAX_SECONDS


class Recording:
    """Decoded only when the cache cannot answer."""

    def __init__(self, file: StoredFile, reading: Reading) -> None:
        self._file, self._reading = file, reading
        self._content = file.read()
        self.sha256 = hashlib.sha256(self._content).hexdigest()
        self.key = (self.sha256, *astuple(reading))

    @cached_property
    def _mono(self) -> tuple[Samples, int]:
        with blaming(self._file):
            with audio.opened(self._content) as header:
                _check_limits(header.frames, header.samplerate, header.channels, self._reading.max_seconds)
            samples, rate = audio.decode(self._content)
            skipped = int(self._reading.lead_in * rate)
            if len(samples) <= skipped:
                raise BadInput("the audio ends inside the lead-in" if len(samples) else "the audio has no samples")
            if not audio.peak(samples) <= MAX_PEAK:
                raise BadInput("the samples are not finite numbers between -1 and 1")
            mono = samples.mean(axis=1) if self._reading.mixed else _models_channel(samples, self._reading.channel)
            return np.ascontiguousarray(mono[skipped:]), rate  # a view would keep every channel in memory

    @property
    def duration(self) -> float:
        samples, rate = self._mono
        return len(samples) / rate

    def clip(self, start: float = 0.0, end: float | None = None) -> Samples:
        """Cut at the file's own rate, as the official script does, then resampled."""
        samples, rate = self._mono
        cut = samples[int(start * rate) : None if end is None else int(end * rate)]
        return audio.resample(cut, rate, RATE)


def _check_limits(frames: int, rate: int, channels: int, max_seconds: int) -> None:
    if rate not in SAMPLING_RATES or channels > MAX_CHANNELS:
        raise BadInput(f"{channels} channels at {rate} Hz are past the limits of {MAX_CHANNELS} and 4 to 192 kHz")
    if frames > max_seconds * rate:
        raise BadInput(f"the audio lasts {frames / rate:.0f} s, past the limit of {max_seconds} s")


def _models_channel(samples: Samples, channel: int | None) -> Samples:
    count = samples.shape[1]
    if count == 1:
        return samples[:, 0]
    if channel is not None:
        if channel >= count:
            raise AmbiguousChannels(f"--channel is {channel}, but the audio has only channels 0 to {count - 1}")
        return samples[:, channel]
    first, *others = [column for column in samples.T if audio.peak(column) > SILENT_PEAK] or [samples[:, 0]]
    # Lossy codecs leave copies of one channel slightly different.
    if any(np.linalg.norm(other - first) > 0.02 * np.linalg.norm(first) for other in others):
        raise AmbiguousChannels(
            f"the audio has {count} different channels. Say which is the model's with --channel (channel= in Python); "
            "runners usually put the user on 0 and the model on 1"
        )
    return first
