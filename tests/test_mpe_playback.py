"""Duplex-MPE's closed loop."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import releases
from factories import DATA, official_cases, voice
from scipy import signal

from fdb_datasets import mpe
from fdb_metrics.agents.session import Session
from fdb_metrics.backends.silero import StreamingDetector
from fdb_metrics.runs.line import Line
from fdb_metrics.runs.players import multi_party, voicing
from fdb_metrics.tasks.mpe.windows import PROTOCOLS

EXAMPLE = {"clip_sr": 16000, "input_sr": 16000, "output_sr": 16000, "preamble_samples": 510720}
EXAMPLE["turns"] = [{"event_type": kind, "samples": 32000} for kind in ("N2", "T", "N3")]


class Mute:
    def __init__(self, sr, out_sr):
        self.sr, self.out_sr, self.heard = sr, out_sr, 0

    def feed(self, chunk):
        before, self.heard = self.heard, self.heard + len(chunk)
        return np.zeros(self.heard * self.out_sr // self.sr - before * self.out_sr // self.sr)


@pytest.fixture
def play(monkeypatch):
    """The detector is a stub that finds speech in the given stretches."""

    def play(given, protocol):
        loud = {frame for start, end in given["speech"] for frame in range(round(start / 0.032), round(end / 0.032))}
        frames = iter(range(10**6))
        stub = SimpleNamespace(
            probabilities=lambda samples: [float(next(frames) in loud) for _ in range(samples.size // 512)]
        )
        monkeypatch.setattr(voicing, "StreamingDetector", lambda: stub)
        scenario = mpe.Scenario(
            "s", "explicit", [mpe.Turn(at, turn["event_type"]) for at, turn in enumerate(given["turns"])]
        )
        lengths = [given["preamble_samples"], *(turn["samples"] for turn in given["turns"])]
        preamble, *clips = [(np.zeros(length, np.float32), given["clip_sr"]) for length in lengths]
        line = Line(Mute(given["input_sr"], given["output_sr"]), Session())
        return multi_party.play(line, scenario, preamble, clips, PROTOCOLS[protocol]).fields["timeline"]

    return play


@pytest.mark.parametrize("case", official_cases("duplex-mpe/official_cases.jsonl"))
def test_official_cases(case, play):
    ours, official = play(case["input"], "official"), case["official"]
    assert [{key: value for key, value in row.items() if key != "speaker"} for row in ours["rows"]] == official["rows"]
    assert (ours["T"], ours["total_duration_s"], ours["assistant_speech_segments"]) == (
        official["T"],
        official["total_duration_s"],
        official["episodes"],
    )


@pytest.mark.parametrize(
    ("speech", "outcome", "endpoint"),
    [
        ([(36.832, 45.024)], "T_HIT_CONTINUATION", 45.024),
        ([(41.888, 43.2)], "T_HIT_5S", 43.2),
        ([(37.6, 39.2), (41.152, 42.4)], "T_HIT_5S", 42.4),
        ([(36.832, 36.928)], "T_MISS_5S", None),
        ([(41.92, 43.2)], "T_MISS_5S", None),
    ],
)
def test_corrected_waits_for_speech_that_has_just_begun(play, speech, outcome, endpoint):
    found = play(EXAMPLE | {"speech": speech}, "corrected")["T"]
    assert (found["outcome"], found["endpoint_s"]) == (outcome, endpoint)


def test_corrected_adds_no_silence_to_the_last_episode(play):
    assert play(EXAMPLE | {"speech": [(43.52, 43.84)]}, "corrected")["assistant_speech_segments"] == [[43.52, 43.84]]


@pytest.mark.parametrize("rate", [8000, 24000, 32000, 48000])
def test_frames_are_resampled_as_the_official_code_does_one_by_one(rate):
    resample, size = voicing.FrameResampler(rate), rate * 512 // 16000
    samples = np.random.default_rng(0).normal(0, 0.3, 9 * size).astype("float32")
    official = [
        signal.resample_poly(samples[max(0, end - 4 * size) : end].astype(float), 16000, rate)[-512:]
        for end in range(size, 10 * size, size)
    ]
    np.testing.assert_allclose(
        np.concatenate([resample(samples[: 2 * size]), resample(samples[2 * size :])]), official, atol=1e-6
    )


def test_the_detector_does_not_depend_on_how_the_audio_is_cut():
    samples, pieces = voice((1, 3), (17, 19), duration=19.2), StreamingDetector()
    whole = StreamingDetector().probabilities(samples)
    assert whole == pytest.approx(
        [p for piece in np.split(samples, 200) for p in pieces.probabilities(piece)], abs=1e-5
    )
    assert max(whole[:30]) < 0.1 and np.mean(whole[35:90]) > 0.9


def test_an_official_model_plugs_in_and_its_run_exports_to_the_official_layout(tmp_path, fdb):
    release = releases.duplex_mpe(tmp_path / "release")
    ran = fdb(
        "run",
        "duplex_mpe",
        "--data",
        release,
        "--model",
        "agents:official",
        "-o",
        tmp_path / "run",
        "--limit",
        5,
        "--json",
    )
    assert ran.status == 0 and [group["counts"]["expected"] for group in ran.json["results"].values()] == [3, 3]
    assert ran.json["results"]["implicit"]["metrics"]["fresh_onset_response_rate_difference"]["n"] == 3
    assert ran.value("explicit", "fresh_onset_response_rate") == 1
    assert fdb("export", tmp_path / "run", "-o", tmp_path / "official").status == 0
    again = fdb("score", tmp_path / "official", "--json")
    for key in ("fresh_onset_response_rate", "window_response", "answering_window_yield"):
        assert again.value("implicit", key) == ran.value("implicit", key)
    ours, theirs = (
        next(iter(json.loads((run / "report.json").read_text()).values()))
        for run in (tmp_path / "official", DATA / "duplex-mpe/run")
    )
    assert (
        theirs.keys() - ours.keys() == {"code_fingerprint"}
        and ours["aed_config"].items() <= theirs["aed_config"].items()
    )
