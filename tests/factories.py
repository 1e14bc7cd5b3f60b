"""Small transcripts, recordings and folders with known times."""

import itertools
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import evaluate
import numpy as np
import pytest
import soundfile

import fdb_metrics  # noqa: F401
from fdb_datasets import audio, demo

RATE = 16000
PAUSE = {"task": "pause_handling"}


def said(*times):
    """A transcript with one word per (start, end)."""
    return {"text": " ".join("word" for _ in times), "chunks": [{"text": "word", "timestamp": list(t)} for t in times]}


def evenly(start, end, count):
    edges = np.linspace(start, end, count + 1).round(6).tolist()
    return list(itertools.pairwise(edges))


def turn(end):
    return {"task": "smooth_turn_taking", "events": [{"start": end, "end": end + 0.3}]}


def interruption(start, end):
    return {"task": "user_interruption", "events": [{"start": start, "end": end}]}


def listening(distribution=(1.0,) * 151):
    return {"task": "backchannel", "backchannel_distribution": distribution}


def spoke(*segments, duration=30.0):
    """A backchannel prediction from (start, end, number of words)."""
    words = [word for segment in segments for word in evenly(*segment)]
    return {"transcript": said(*words), "speech": [segment[:2] for segment in segments], "duration": duration}


def compute(name, predictions, references, **options):
    return evaluate.load(name).compute(predictions=predictions, references=references, return_samples=True, **options)


def compute_one(name, prediction, reference, **options):
    return compute(name, [prediction], [reference], **options)


def voice(*spans, duration=8.0, rate=RATE):
    """Real speech over each (start, end), and digital silence elsewhere."""
    speech = soundfile.read(demo.REPLIES / "monologue.flac", dtype="float32")[0]
    samples = np.zeros(round(duration * RATE), np.float32)
    for start, end in spans:
        samples[round(start * RATE) : round(end * RATE)] = np.resize(speech, round(end * RATE) - round(start * RATE))
    return audio.resample(samples, RATE, rate)


def clip(*spans, **kwargs):
    return {"array": voice(*spans, **kwargs), "sampling_rate": kwargs.get("rate", RATE)}


class LoudnessAsr:
    """Hears a word in every audible quarter of a second, and remembers how long each clip was."""

    def __init__(self):
        self.heard = []

    def __call__(self, value):
        samples, step = value["array"], value["sampling_rate"] // 4
        self.heard.append(len(samples) / value["sampling_rate"])
        loud = [index for index in range(len(samples) // step) if samples[index * step :][:step].std() > 0.01]
        return said(*((index / 4, (index + 1) / 4) for index in loud))


def write(folder, files):
    """Arrays become audio, bytes stay as they are, and anything else becomes JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            soundfile.write(path, content, RATE)
        else:
            path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


def turn_sample(folder, turn_end=2.0, reply=(3.0, 5.0), **files):
    contents = {"turn_taking.json": [{"text": "[TURN-TAKING]", "timestamp": [turn_end, turn_end + 0.3]}]}
    if reply:
        contents["output.json"] = said(*evenly(*reply, 5))
    return write(folder, contents | {name.replace("_wav", ".wav"): content for name, content in files.items()})


def zipped(folder, archive, prefix=""):
    """With the clutter that the official archives have."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as opened:
        for path in sorted(folder.rglob("*.*")):
            name = f"{prefix}{folder.name}/{path.relative_to(folder).as_posix()}"
            opened.write(path, name)
            opened.writestr(f"__MACOSX/{name.rpartition('/')[0]}/._{path.name}", b"\0\5\26\7")
        opened.writestr(f"{prefix}{folder.name}/.DS_Store", b"\0")
    return archive


def python(code, *arguments, **kwargs):
    finished = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **kwargs
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


DATA = Path(__file__).parent / "data"


def official_cases(name, kind=None):
    cases = map(json.loads, (DATA / name).read_text().splitlines())
    return [pytest.param(case, id=case["id"]) for case in cases if kind in (None, case.get("kind"))]


def saying(text, start, step=0.3):
    """A transcript of `text`, one word every `step` seconds."""
    times = ([round(start + step * at, 3), round(start + step * (at + 1), 3)] for at in itertools.count())
    return {"text": text, "chunks": [{"text": word, "timestamp": next(times)} for word in text.split()]}


class Judge:
    """Replies with `reply(material)`, or with `reply` itself, and remembers what it was shown."""

    def __init__(self, reply):
        self.reply, self.shown, self.rubrics = reply, [], []

    def __call__(self, messages):
        self.rubrics.append(messages[0]["content"])
        self.shown.append(json.loads(messages[1]["content"]))
        return self.reply(self.shown[-1]) if callable(self.reply) else self.reply
