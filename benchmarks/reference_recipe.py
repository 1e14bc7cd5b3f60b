"""The official method on the weights that we use: float32, one whole file at a time, Silero's TorchScript per frame.

It shares no code with the package, so that it also checks our verdicts.
"""

import json
import warnings
from pathlib import Path

import soundfile
import soxr
import torch

MODEL = "nvidia/parakeet-tdt-0.6b-v3"


def read(path: Path, start: float = 0.0):
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    samples = samples.mean(axis=1)[int(start * rate) :]
    return samples if rate == 16000 else soxr.resample(samples, rate, 16000)


class Detector:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad

        # Officially the detector is another process, so the single thread that it sets must not slow the ASR.
        torch.set_num_threads(threads)
        self.silero, self.model = silero_vad, silero_vad.load_silero_vad()

    def __call__(self, samples, **settings) -> list[dict]:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        found = self.silero.get_speech_timestamps(torch.from_numpy(samples), self.model, **settings)
        torch.set_num_threads(threads)
        return found


class Recipe:
    def __init__(self, device: str) -> None:
        from transformers import AutoModelForTDT, AutoProcessor

        self.processor = AutoProcessor.from_pretrained(MODEL)
        self.model = AutoModelForTDT.from_pretrained(MODEL, dtype=torch.float32).to(device)
        self.detector = Detector()

    def word_times(self, samples, offset: float) -> list[list[float]]:
        with torch.inference_mode(), warnings.catch_warnings(action="ignore"):
            inputs = self.processor(samples, sampling_rate=16000).to(self.model.device)
            output = self.model.generate(**inputs, return_dict_in_generate=True)
        words: list[list[float]] = []
        for token in self.processor.decode(output.sequences, durations=output.durations)[1][0]:
            if not words or token["token"].startswith(" "):
                words.append([token["start"] + offset, 0.0])
            words[-1][1] = token["end"] + offset
        return words

    def score(self, sample: Path) -> dict:
        offset = 0.0
        if (sample / "interrupt.json").exists():
            offset = json.loads((sample / "interrupt.json").read_text())[0]["timestamp"][1]
        samples = read(sample / "output.wav", offset)
        words = self.word_times(samples, offset)
        if sample.parent.name != "icc_backchannel":
            takeover = bool(words) and (words[-1][1] - words[0][0] >= 1 or len(words) > 3)
            return {"takeover": int(takeover), "onset": words[0][0] if words else None}
        takeover = False
        for segment in self.detector(samples, return_seconds=True):
            start, end = segment["start"], segment["end"]
            if end - start > 3:
                return {"takeover": 1}
            count = sum((start <= a and b <= end) or a <= end < b or a <= start < b for a, b in words)
            takeover = end - start >= 1 or count > 2
        return {"takeover": int(takeover)}
