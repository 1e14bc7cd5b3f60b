"""The documented limits, each tried in a process with a cap on its memory and processor time."""

import json
import sys
import zipfile

import numpy as np
import pytest
import soundfile
from factories import evenly, python, said, saying, voice, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
CAPPED = """
import contextlib, os, resource, sys
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # each core's threads reserve memory
resource.setrlimit(resource.RLIMIT_DATA, [int(sys.argv[1]) << 20] * 2)
resource.setrlimit(resource.RLIMIT_CPU, [60] * 2)
from fdb_metrics.cli.main import main
with contextlib.redirect_stderr(sys.stdout):
    print("status", main(sys.argv[2:]))
"""
PAUSE = "synthetic_pause_handling/1"


def capped(megabytes, *arguments):
    printed, _, status = python(CAPPED, megabytes, *arguments).rpartition("status")
    return int(status), " ".join(printed.split())


def silence(path, seconds, rate=16000, channels=1):
    path.parent.mkdir(parents=True)
    with soundfile.SoundFile(path, "w", rate, channels) as file:
        for _ in range(seconds):
            file.write(np.zeros((rate, channels), np.int16))


def huge(path):
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        file.truncate(4 << 30)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda sample: silence(sample / "output.flac", 301), "limit of 300 s"),
        (lambda sample: silence(sample / "output.flac", 6 * 3600, 8000), "limit of 300 s"),
        (lambda sample: silence(sample / "output.wav", 1, channels=9), "9 channels"),
        (lambda sample: silence(sample / "output.wav", 1, rate=384000), "384000 Hz"),
        (lambda sample: huge(sample / "output.wav"), "limit of 256 MB"),
        (lambda sample: huge(sample / "output.json"), "limit of 16 MB"),
        (lambda sample: write(sample, {"output.json": b"[" * 10**7}), "not valid JSON"),
        (lambda sample: write(sample, {"output.json": said(*[(1, 2)] * 20_001)}), "length <= 20000"),
        (lambda sample: write(sample, {"output.json": said((1, 3601))}), "<= 3600"),
    ],
)
def test_past_a_limit_a_sample_is_refused_before_it_costs_anything(make, cause, tmp_path):
    make(tmp_path / PAUSE)
    status, printed = capped(600, "score", tmp_path)
    assert status == 2 and cause in printed


def test_a_zip_that_unpacks_past_the_limit_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open(f"{PAUSE}/pause.json", "w") as member:
            for _ in range(700):
                member.write(b" " * 2**20)
        archive.writestr(f"{PAUSE}/input.wav", b"x")
    write(tmp_path / "run" / PAUSE, {"output.json": said((1, 2))})
    status, printed = capped(600, "score", tmp_path / "run", "--data", tmp_path / "data.zip")
    assert status == 2 and "limit of 16 MB" in printed


def test_at_every_limit_at_once_a_sample_is_scored(tmp_path):
    speech = voice(*((start, start + 0.6) for start in range(299)), duration=300, rate=192000)
    sample = write(tmp_path / "icc_backchannel/1", {"output.json": said(*evenly(0, 300, 20_000))})
    with soundfile.SoundFile(sample / "output.flac", "w", 192000, 8) as file:
        for second in np.split(speech, 300):
            file.write(np.pad(second[:, None], ((0, 0), (3, 4))))
    write(tmp_path, {"icc_gt_distribution.json": {"1": [1, 2]}})
    status, printed = capped(3500, "score", tmp_path, "--json")
    assert status == 0 and json.loads(printed[printed.index("{") :])["samples"][0]["metrics"]["takeover"] == 1
    status, printed = capped(1500, "score", tmp_path, "--no-cache")
    assert status == 2 and "out of memory" in printed


def test_a_conversation_of_the_most_words_is_scored(tmp_path):
    words, scores = saying("on " * 20_000, 0, 0.01), {"Turn-taking event and score": [[[1, 2], 4, 3]]}
    write(tmp_path / "Daily", {"Daily.a.001/A.json": words, "Daily.a.001/B.json": words, "Daily.a.001.json": scores})
    assert capped(600, "score", tmp_path)[0] == 0


def test_computes_memory_does_not_grow_with_the_audio():
    code = """
import resource, evaluate, numpy, fdb_metrics
for count in (10, 100):  # 5 MB each
    clips = ({"array": numpy.full(1_250_000, 1e-5 * n, "float32"), "sampling_rate": 16000} for n in range(count))
    inputs = ((numpy.full(1_250_000, -1e-5 * n, "float32"), 16000) for n in range(count))
    references = ({"audio": audio, "events": [[1, 2]]} for audio in inputs)
    assert evaluate.load("fdb_overlap_latency").compute(predictions=clips, references=references)["scored"] == count
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
"""
    few, many = map(int, python(code).split())
    assert many - few < 200
