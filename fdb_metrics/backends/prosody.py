"""Pitch and intensity by Praat, and speech quality by a model of the user's choice, on 16 kHz audio."""

import math
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from fdb_datasets.audio import Samples
from fdb_datasets.errors import FdbError, Unavailable
from fdb_metrics.backends.detector import detect_speech
from fdb_metrics.backends.devices import usable_device
from fdb_metrics.backends.recording import RATE
from fdb_metrics.core.naming import name_of
from fdb_metrics.core.options import Options

Features = dict[str, float | None]

PITCH_RANGE = (50, 600)
STEP = 0.01
SILENT_DB = -200


@dataclass(frozen=True)
class Meter:
    measure: Callable[[Samples], Features]
    name: str
    is_cached: bool = True


def meters_for(options: Options) -> list[Meter]:
    """There is no stand-in for Praat: other methods put the same audio 95 dB lower."""
    if not find_spec("parselmouth"):
        raise Unavailable('Prosody needs Praat: pip install "fdb-eval[praat]".')
    meters = [Meter(_praat, f"parselmouth-{version('praat-parselmouth')}")]
    quality = options.quality
    if callable(quality):
        name = f"callable:{name_of(quality)}"
        return [*meters, Meter(_alone(lambda samples: quality({"array": samples, "sampling_rate": RATE})), name, False)]
    if quality == "none" or (quality == "auto" and not find_spec("utmosv2")):
        return meters
    if quality not in ("auto", *_MODELS):
        raise FdbError(f"quality= takes auto, {', '.join(_MODELS)}, none or a callable: {quality!r}")
    package, advice, predict = _MODELS["utmosv2" if quality == "auto" else quality]
    if not find_spec(package):
        raise Unavailable(f"quality={quality} needs {package}: {advice}.")
    return [*meters, Meter(_alone(partial(predict, options.device)), f"{predict.__name__[1:]}-{version(package)}")]


def speech_only(samples: Samples) -> Samples:
    spans = detect_speech(samples, min_speech_duration_ms=60, min_silence_duration_ms=50)
    return np.concatenate(
        [samples[:0], *(samples[round(span.start * RATE) : round(span.end * RATE)] for span in spans)]
    )


def _praat(samples: Samples) -> Features:
    import parselmouth

    sound = parselmouth.Sound(samples.astype(np.float64), RATE)
    pitch = level = np.zeros(0)
    with suppress(parselmouth.PraatError):  # raised for a sound shorter than the analysis window
        pitch = sound.to_pitch(STEP, *PITCH_RANGE).selected_array["frequency"]
        level = sound.to_intensity(time_step=STEP).values[0]
    frames = {"pitch": pitch[(pitch > 0) & (pitch <= PITCH_RANGE[1])], "intensity": level[level > SILENT_DB]}
    features: Features = {}
    for name, values in frames.items():
        features[f"mean_{name}"] = float(values.mean()) if len(values) else None
        features[f"std_{name}"] = float(values.std(ddof=1)) if len(values) > 1 else None
    return features


def _alone(predict: Callable[[Samples], Any]) -> Callable[[Samples], Features]:
    """Wrap code that returns a score or a dict of scores, and may not be thread-safe."""
    lock = threading.Lock()

    def measure(samples: Samples) -> Features:
        with lock:
            found = predict(samples)
        try:
            scores = {
                str(name): float(value)
                for name, value in (found if isinstance(found, Mapping) else {"quality": found}).items()
            }
        except (TypeError, ValueError) as error:
            raise FdbError(f"The quality model must return a number or a dict of numbers: {error}") from error
        return {name: score if math.isfinite(score) else None for name, score in scores.items()}

    return measure


@cache
def _model(package: str, device: str) -> Any:
    try:
        if package == "utmosv2":
            import utmosv2

            return utmosv2.create_model(pretrained=True, device=device)
        from torchaudio.pipelines import SQUIM_OBJECTIVE

        return SQUIM_OBJECTIVE.get_model().to(device)
    except (OSError, ImportError) as error:
        raise Unavailable(f"The quality model from {package} could not be loaded: {error}") from error


def _utmosv2(device: str, samples: Samples) -> dict[str, Any]:
    device = usable_device(device)
    with tempfile.TemporaryDirectory(prefix="fdb-") as folder:
        soundfile.write(path := Path(folder, "speech.wav"), samples, RATE)
        model = _model("utmosv2", device)
        return {"utmosv2": model.predict(input_path=path, device=device, num_workers=0, verbose=False)}


def _squim(device: str, samples: Samples) -> dict[str, Any]:
    import torch

    device = usable_device(device)
    with torch.inference_mode():
        scores = _model("torchaudio", device)(torch.from_numpy(samples)[None].to(device))
    return dict(zip(("stoi", "pesq", "si_sdr"), scores, strict=True))


_MODELS = {
    "utmosv2": ("utmosv2", "pip install git+https://github.com/sarulab-speech/UTMOSv2.git", _utmosv2),
    "squim": ("torchaudio", 'pip install "fdb-eval[squim]"', _squim),
}
