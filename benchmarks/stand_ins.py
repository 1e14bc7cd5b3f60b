"""Releases of the real ones' shape and size, voiced with the demo set's speech, and an agent that computes nothing."""

import json
import os
import random
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import soundfile

from fdb_datasets import audio, catalog, demo, indic, mpe, tool_use

VARIANTS = 12  # of each kind of input. The rest are hard links, which no cache can tell apart from copies
CALLS = [
    {"function": "track_order", "args": {"order_id": "A18"}},
    {"function": "add_to_cart", "args": {"product_id": "P1"}},
]


@cache
def _speech(rate: int) -> np.ndarray:
    parts = [soundfile.read(path, dtype="float32")[0] for path in sorted(demo.REPLIES.glob("*.flac"))]
    return audio.resample(np.concatenate(parts), 16000, rate)


def talk(chance: random.Random, seconds: float, rate: int, longest_silence: float) -> np.ndarray:
    """Stretches of up to 6 s of speech, with digital silence between them."""
    samples, speech, at = np.zeros(round(seconds * rate), np.float32), _speech(rate), 0
    while (at := at + round(chance.uniform(0.1, longest_silence) * rate)) < len(samples):
        length, start = min(round(chance.uniform(0.4, 6) * rate), len(samples) - at), chance.randrange(9 * rate)
        samples[at : at + length] = speech[start : start + length]
        at += length
    return samples


class Talker:
    """Speaks about a third of the time, differently in every sample."""

    sr = 24000

    def start(self, session) -> None:
        self._chance, self._unsaid = random.Random(session.seed), np.zeros(0, np.float32)
        for call in CALLS[: self._chance.randint(0, 2)] if session.toolbox else ():
            session.call_tool(call["function"], call["args"])

    def feed(self, chunk: np.ndarray) -> np.ndarray:
        if len(self._unsaid) < len(chunk):
            self._unsaid = talk(self._chance, 20, self.sr, 12)
        spoken, self._unsaid = self._unsaid[: len(chunk)], self._unsaid[len(chunk) :]
        return spoken


def save(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2))


class _Voices:
    def __init__(self, root: Path) -> None:
        self._pool = root / ".pool"
        self._pool.mkdir(parents=True)

    def link(self, path: Path, number: int, seconds: float, rate: int = 16000, spread: float = 0.6) -> float:
        """Returns its length, which is `seconds` on average. Faint noise makes it as hard to zip as a recording."""
        seconds = round(seconds * (1 + spread * (number % VARIANTS / (VARIANTS - 1) - 0.5)), 2)
        if not (source := self._pool / f"{seconds}-{rate}.wav").exists():
            samples = talk(random.Random(seconds), seconds, rate, 2)
            soundfile.write(source, samples + np.random.default_rng(number).normal(0, 5e-4, len(samples)), rate)
        path.parent.mkdir(parents=True, exist_ok=True)
        os.link(source, path)
        return seconds


def numbers(size: int, scale: float) -> range:
    return range(max(1, round(size * scale)))


def annotation(task: str, number: int) -> object:
    times = [4 + number % 5 / 2, 6 + number % 7 / 2]
    if task == catalog.OVERLAP:
        return {"context_text": "Tell me about owls.", "current_turn_text": "What about bees?", "timestamps": times}
    return [{"context": "Tell me about owls.", "interrupt": "What about bees?", "timestamp": times}]


def recording(number: int) -> tuple[str, dict]:
    name = f"ecommerce_{number % 79:02}"
    scenario = {"id": name, "domain": "shopping", "difficulty": ("easy", "medium", "hard")[number % 79 % 3]}
    scenario |= {
        "expected_tool_calls": CALLS[: 1 + number % 79 % 2],
        "dialogue": [{"user": "Track it.", "ai": "Done."}],
    }
    return f"{name}_{number:024x}", scenario


def scenarios(scale: float) -> Iterator[dict]:
    """Of 13 turns. The two conditions of a pair share every clip but the request."""
    for condition, pair in product(mpe.CONDITIONS, numbers(mpe.SIZE, scale)):
        chance = random.Random(pair)
        parts = [["T"], ["N4_Q", "N4_R"], *([chance.choice(["N1", "N2", "N2", "N3"])] for _ in range(10))]
        turns = [
            {"turn_index": at, "event_type": kind, "speaker": "A", "text": "Some twenty words. " * 6}
            | {"audio_path": f"audio/{pair % 256:02x}/{pair}-{condition if kind == 'T' else at}.wav"}
            for at, kind in enumerate(kind for part in chance.sample(parts, len(parts)) for kind in part)
        ]
        names = {"scenario_id": f"{pair}_{condition}", "pair_id": str(pair), "addressing": condition}
        yield names | {"gold_answer": "Five.", "turns": turns}


def save_manifests(root: Path, listed: list[dict]) -> None:
    for condition in mpe.CONDITIONS:
        save(root / f"manifests/{condition}.json", [item for item in listed if item["addressing"] == condition])


def _clips(subsets, seconds: float, root: Path, scale: float) -> None:
    voices = _Voices(root)
    for subset in subsets:
        for number in numbers(subset.size, scale):
            folder = root / subset.name / str(number)
            voices.link(folder / "input.wav", number, seconds)
            if subset.task == catalog.OVERLAP:
                voices.link(folder / "clean_input.wav", number + 1, seconds)
            if subset.task in catalog.ANNOTATION_FILES:
                save(folder / catalog.ANNOTATION_FILES[subset.task], annotation(subset.task, number))
    save(root / catalog.ICC_DISTRIBUTION.name, {number: [1, 3, 2] * 50 for number in numbers(55, scale)})


def _v3(root: Path, scale: float) -> None:
    voices = _Voices(root)
    for number in numbers(tool_use.SIZE, scale):
        name, scenario = recording(number)
        voices.link(root / name / "input.wav", number, 47, 48000)
        save(root / name / "metadata.json", scenario)


def _indic(root: Path, scale: float) -> None:
    voices = _Voices(root)
    metadata = {
        indic.PAUSE: {"input_pauses": [{"pause_start": 3, "pause_end": 4}]},
        indic.TURN: {"input_turn_end": 6, "human_turn_start": 6.2},
        indic.BACKCHANNEL: {"human_backchannels": [{"backchannel_start": 4, "backchannel_end": 4.5}]},
        indic.INTERRUPTION: {"context_text": "A?", "interrupt_text": "B?", "interrupt_start": 4, "interrupt_end": 6},
    }
    for language, (task, size) in product(indic.LANGUAGES, indic.SIZES.items()):
        for number in numbers(size, scale):
            folder = root / language / task / f"{number // 5}_{number % 5}"
            own = {"clip_duration": voices.link(folder / "input.wav", number, 15), "conversation_id": number // 5}
            save(folder / "metadata.json", metadata[task] | own)


def _mpe(root: Path, scale: float) -> None:
    voices, listed = _Voices(root), list(scenarios(scale))
    voices.link(root / "audio/aria_duty_preamble.wav", 0, 31.92, 24000, spread=0)
    for number, name in enumerate(dict.fromkeys(turn["audio_path"] for item in listed for turn in item["turns"])):
        voices.link(root / name, number, 7, 24000)
    save_manifests(root, listed)


RELEASES = {
    "v1.0": lambda root, scale: _clips(catalog.V1_0, 18, root, scale),
    "v1.5": lambda root, scale: _clips(catalog.V1_5, 15, root, scale),
    "v3": _v3,
    "indic_fdb": _indic,
    "duplex_mpe": _mpe,
}
