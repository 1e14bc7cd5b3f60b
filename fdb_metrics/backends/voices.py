"""Text to speech, for models that only write: a Piper voice, a transformers model or a callable."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fdb_datasets.errors import FdbError, Unavailable
from fdb_datasets.files import StoredFile
from fdb_metrics.backends.checkpoint import Checkpoint, find_checkpoint, hub_file
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.core.naming import name_of

DEFAULT_VOICE = "en_US-ljspeech-medium"
PIPER_VOICES = "rhasspy/piper-voices"
_PIPER_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(\w+)")


@dataclass(frozen=True)
class Voice:
    label: str
    synthesise: Callable[[str], Any]

    def say(self, text: str) -> Any:
        return self.synthesise(text) if text.strip() else None


def voice_for(choice: Any, device: str, trust_remote_code: bool) -> Voice:
    if callable(choice):
        return Voice(f"callable:{name_of(choice)}", partial(_called, choice))
    name = os.fspath(choice or DEFAULT_VOICE).removeprefix("piper:")
    if not ((parts := _PIPER_NAME.fullmatch(name)) or name.endswith(".onnx")):
        checkpoint = find_checkpoint(name)
        load = cache(partial(_pipeline, checkpoint, device, trust_remote_code))
        return Voice(checkpoint.label, lambda text: _called(load(), text))
    if not find_spec("piper"):
        raise Unavailable(
            'This model needs a voice: pip install "fdb-eval[piper]", or name a transformers TTS with --tts.'
        )
    if parts:
        place = f"{parts[2]}/{parts[1]}/{parts[3]}/{parts[4]}/{name}.onnx"
        files = [hub_file(PIPER_VOICES, place + suffix, "main") for suffix in ("", ".json")]
    else:
        files = [Path(name + suffix) for suffix in ("", ".json")]
    digest = hashlib.sha256(b"".join(StoredFile(file).read() for file in files)).hexdigest()
    return Voice(f"piper:{files[0].stem}@{digest[:10]}", partial(_piper, files[0], files[1]))


def _called(synthesise: Callable[[str], Any], text: str) -> Any:
    spoken = synthesise(text)
    return (spoken["audio"], spoken["sampling_rate"]) if isinstance(spoken, dict) and "audio" in spoken else spoken


def _pipeline(checkpoint: Checkpoint, device: str, trust_remote_code: bool) -> Any:
    from transformers import pipeline

    settings = {
        "revision": checkpoint.revision,
        "device": usable_device(device),
        "trust_remote_code": trust_remote_code,
    }
    try:
        return pipeline("text-to-speech", checkpoint.source, **settings)
    except (OSError, ValueError) as error:
        raise FdbError(f"{checkpoint.source} could not be loaded as a TTS: {error}") from error


@cache
def _piper_voice(model: Path, config: Path) -> Any:
    from piper import PiperVoice

    return PiperVoice.load(model, config)


def _piper(model: Path, config: Path, text: str) -> Any:
    from piper import SynthesisConfig

    voice = _piper_voice(model, config)
    noiseless = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.5)  # its noise cannot be seeded
    chunks = [chunk.audio_float_array for chunk in voice.synthesize(text, noiseless)]
    return (np.concatenate(chunks), voice.config.sample_rate) if chunks else None
