"""The cost of the runner itself. Duplex-MPE's agent computes nothing, and Moshi has small random weights."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from factories import voice

from fdb_metrics import generate

RATE, CHUNK = 24000, 1920
KINDS = ["N2", "N1", "N2", "N3", "N2", "T", "N2", "N4_Q", "N4_R", "N2", "N3", "N2", "N2"]
SPEECH = voice((0, 4), duration=20, rate=RATE)
HISS = np.random.default_rng(0).standard_normal(len(SPEECH), np.float32)


class Free:
    """Speaks for 4 s of every 20, and computes nothing."""

    sr = RATE

    def __init__(self, hiss: float = 0.0) -> None:
        self.position, self.loop = 0, np.tile(SPEECH + np.float32(hiss) * HISS, 2)

    def feed(self, chunk: np.ndarray) -> np.ndarray:
        start, self.position = self.position, (self.position + len(chunk)) % len(SPEECH)
        return self.loop[start : start + len(chunk)]


def scenarios(folder: Path, count: int):
    """Of the release's shape: a 32 s preamble and 13 turns of about 7 s."""

    def clip(seconds: float) -> str:
        if not (path := folder / f"{seconds}.wav").exists():
            soundfile.write(path, voice((0, seconds), duration=seconds, rate=RATE), RATE)
        return str(path)

    for number in range(count):
        turns = [
            {"turn_index": at, "event_type": kind, "audio": clip(5 + (at + number) % 9 / 2)}
            for at, kind in enumerate(KINDS)
        ]
        yield {"id": str(number), "addressing": "explicit", "preamble": clip(31.92), "turns": turns}


class PlainLoop:
    """The official method: one chunk and one detector frame at a time, float WAVs, and the report saved each time."""

    def __init__(self) -> None:
        from silero_vad import load_silero_vad

        self.detector = load_silero_vad()

    def feed(self, samples: np.ndarray, until=lambda: False) -> None:
        import torch
        from scipy.signal import resample_poly

        for start in range(0, len(samples), CHUNK):
            self.spoken.append(self.agent.feed(samples[start : start + CHUNK]))
            self.pending = np.concatenate([self.pending, self.spoken[-1]])
            while len(self.pending) >= 768:
                self.past, self.pending = (
                    np.concatenate([self.past[-3 * 768 :], self.pending[:768]]),
                    self.pending[768:],
                )
                frame = resample_poly(self.past.astype(np.float64), 2, 3)[-512:].astype(np.float32)
                with torch.no_grad():
                    self.quiet = 0 if self.detector(torch.from_numpy(frame), 16000).item() >= 0.5 else self.quiet + 1
            if until():
                return

    def play(self, rows, folder: Path) -> None:
        report = {}
        for row in rows:
            self.detector.reset_states()
            self.agent, self.spoken, self.quiet = Free(), [], 0
            self.pending = self.past = np.zeros(0, np.float32)
            for turn in [{"audio": row["preamble"], "event_type": ""}, *row["turns"]]:
                self.feed(soundfile.read(turn["audio"], dtype="float32")[0])
                if turn["event_type"] == "T":
                    self.feed(np.zeros(5 * RATE, np.float32), lambda: not self.quiet)
                    self.feed(np.zeros(60 * RATE, np.float32), lambda: self.quiet >= 63)
                else:
                    self.feed(np.zeros(3 * RATE if turn["event_type"] == "N4_Q" else RATE // 2, np.float32))
            soundfile.write(folder / f"{row['id']}.wav", np.concatenate(self.spoken), RATE, "FLOAT")
            report[row["id"]] = row["turns"]
            (folder / "report.json").write_text(json.dumps(report, indent=2))


def measured(work) -> tuple[float, float, int]:
    """Seconds taken, seconds of audio written, and bytes."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        work(Path(folder))
        taken, files = time.perf_counter() - started, [path for path in Path(folder).rglob("*") if path.is_file()]
        audio = sum(soundfile.info(path).duration for path in files if path.suffix in (".wav", ".flac"))
        return taken, audio, sum(path.stat().st_size for path in files)


def side_by_side(sides: dict, rounds: int) -> None:
    found = {name: [] for name in sides}
    for _ in range(rounds + 1):  # the first round warms up
        for name, work in sides.items():
            found[name].append(measured(work))
    speeds = {name: median(audio / taken for taken, audio, _ in runs[1:]) for name, runs in found.items()}
    sizes = {name: runs[0][2] / runs[0][1] for name, runs in found.items()}
    first = next(iter(sides))
    for name in sides:
        print(
            f"  {name:24} {speeds[name]:6.1f}x real time ({speeds[name] / speeds[first]:.1f}x),",
            f"{sizes[name] / sizes[first]:.0%} of the disk",
        )


def measure(scratch: Path, arguments) -> bool:
    print("Playing 12 Duplex-MPE scenarios at 24 kHz")
    rows, plain = list(scenarios(scratch, 12)), PlainLoop()
    side_by_side(
        {
            "plain loop": lambda folder: plain.play(rows, folder),
            "ours": lambda folder: generate(Free, rows, folder, protocol="official"),
            "ours, never quite silent": lambda folder: generate(Free(1e-4), rows, folder, protocol="official"),
        },
        arguments.rounds,
    )
    import tiny_models

    rows = [{"audio": (voice((0, 3), duration=4), 16000)}] * 16
    for sizes in ({}, {"hidden_size": 512, "ffn_dim": 2048, "num_hidden_layers": 8, "num_attention_heads": 8}):
        model = tiny_models.moshi(**sizes)
        print(f"Moshi of {model.num_parameters():,} parameters, 16 clips of 4 s")
        play = {f"{size} at a time": partial(generate, model, rows, batch_size=size) for size in (1, 8, 16)}
        side_by_side(play, arguments.rounds)
    return True
