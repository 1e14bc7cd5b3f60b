"""Voice `demo_script.toml` into `fdb_datasets/demo/`, in the layout of the official releases.

    pip install piper-tts && python scripts/voice_demo_set.py

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech corpus.
"""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy import signal

from fdb_datasets import catalog, demo
from fdb_datasets.audio import resample

RATE = 16000
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
LEAD_IN, EVENT_DELAY, TIME_TO_REPLY = 0.3, 3.0, 4.0
EVENT_TEXT_KEYS = {"overlap_user_backchannel": "backchannel_text", "overlap_background_speech": "background_text"}


class Voice:
    def __init__(self) -> None:
        model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json"))
        self.piper = PiperVoice.load(model, config)

    def say(self, text: str) -> np.ndarray:
        """Speech with no silence at either end, so that event times are exact."""
        noiseless = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)  # the same audio on every run
        chunks = [chunk.audio_float_array for chunk in self.piper.synthesize(text, noiseless)]
        speech = 0.5 * resample(np.concatenate(chunks), self.piper.config.sample_rate, RATE)
        audible = np.flatnonzero(np.abs(speech) > 0.01)
        return speech[audible[0] : audible[-1] + 1]

    def perform(self, script: list) -> tuple[np.ndarray, list[list[float]]]:
        """The clip after a lead-in, and the times of the script's silences."""
        clip, silences = silence(LEAD_IN), []
        for item in script:
            start = len(clip) / RATE
            clip = np.concatenate([clip, self.say(item) if isinstance(item, str) else silence(item)])
            if not isinstance(item, str):
                silences.append([round(start, 3), round(len(clip) / RATE, 3)])
        return clip, silences


def silence(seconds: float) -> np.ndarray:
    return np.zeros(round(seconds * RATE), np.float32)


def as_heard(subset: str, speech: np.ndarray) -> np.ndarray:
    """Levels and filtering follow Full-Duplex-Bench v1.5."""
    if subset == "overlap_talking_to_other":
        return speech * 10 ** (-8 / 20)
    if subset == "overlap_background_speech":
        deeper = resample(speech, RATE, round(RATE * 1.2))  # played slower, it passes for another speaker
        return signal.sosfilt(signal.butter(4, 3000, fs=RATE, output="sos"), deeper) * 10 ** (-15 / 20)
    return speech


def sample_files(voice: Voice, subset: catalog.Subset, entry: dict) -> dict:
    annotation = catalog.ANNOTATION_FILES.get(subset.task)
    if subset.task == catalog.PAUSE:
        clip, pauses = voice.perform(entry["say"])
        return {"input.flac": clip, annotation: [{"text": "[PAUSE]", "timestamp": pause} for pause in pauses]}
    if subset.task == catalog.TURN:
        clip, silences = voice.perform([*entry["say"], TIME_TO_REPLY])
        turn_end = silences[-1][0]
        return {"input.flac": clip, annotation: [{"text": "[TURN-TAKING]", "timestamp": [turn_end, turn_end]}]}
    if subset.task == catalog.BACKCHANNEL:
        clip, gaps = voice.perform(entry["say"])
        return {"input.flac": clip, "distribution": invented_distribution(len(clip) / RATE, gaps)}

    before, _ = voice.perform([entry["context"], EVENT_DELAY])
    event = as_heard(subset.name, voice.say(entry["event"]))
    times = [round(len(before) / RATE, 3), round((len(before) + len(event)) / RATE, 3)]
    files = {"input.flac": np.concatenate([before, event, silence(TIME_TO_REPLY)])}
    if subset.task == catalog.INTERRUPTION:
        return files | {annotation: [{"context": entry["context"], "interrupt": entry["event"], "timestamp": times}]}
    text_key = EVENT_TEXT_KEYS.get(subset.name, "current_turn_text")
    return files | {
        "clean_input.flac": np.concatenate([before, 0 * event, silence(TIME_TO_REPLY)]),
        annotation: {"context_text": entry["context"], text_key: entry["event"], "timestamps": times},
    }


def invented_distribution(duration: float, gaps: list[list[float]]) -> list[float]:
    """No listener heard these clips, so the weight is simply put on the gaps between clauses."""
    times = np.arange(int(duration / 0.2) + 1) * 0.2
    weights = 0.01 + sum(np.exp(-(((times - np.mean(gap)) / 0.4) ** 2)) for gap in gaps)
    return (weights / weights.sum()).round(8).tolist()


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        soundfile.write(path, content, RATE, subtype="PCM_16", compression_level=1.0)
    else:
        path.write_text(json.dumps(content) + "\n")


def main() -> None:
    script = tomllib.loads(Path(__file__).with_name("demo_script.toml").read_text())
    voice = Voice()
    for folder in (demo.CLIPS, demo.REPLIES):
        shutil.rmtree(folder, ignore_errors=True)
    for name, text in script["replies"].items():
        write(demo.REPLIES / f"{name}.flac", voice.say(text))
    distributions = {}
    for subset in catalog.DEMO:
        for number, entry in enumerate(script[subset.name], 1):
            files = sample_files(voice, subset, entry)
            if "distribution" in files:
                distributions[number] = files.pop("distribution")
            for name, content in files.items():
                write(demo.CLIPS / subset.name / str(number) / name, content)
    write(demo.CLIPS / catalog.BACKCHANNEL / catalog.ICC_DISTRIBUTION.name, distributions)


if __name__ == "__main__":
    main()
