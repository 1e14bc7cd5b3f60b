"""Audio to evidence, with the real detector."""

import threading
from dataclasses import replace

import hypothesis
import numpy as np
import pytest
from factories import (
    PAUSE,
    LoudnessAsr,
    clip,
    compute,
    compute_one,
    evenly,
    interruption,
    python,
    said,
    turn,
    voice,
    write,
)
from hypothesis import given
from hypothesis import strategies as st

from fdb_datasets import audio
from fdb_datasets.downloads import cache_folder
from fdb_metrics import FdbError
from fdb_metrics.backends import detector, listener, silero
from fdb_metrics.backends.asr.recogniser import Recogniser, Transcription, recogniser_for
from fdb_metrics.core.options import Options
from fdb_metrics.core.words import Word


def flags(result):
    return result["samples"][0]["flags"]


@pytest.mark.parametrize("hiss", [0, 0.01])
def test_the_rebuilt_network_gives_the_probabilities_of_sileros_own(hiss):
    import onnxruntime

    model = silero.installed_weights().with_name("silero_vad_16k_sequence.onnx")
    samples = voice((1, 3.5), (4, 4.6), (17, 19), duration=19.2)
    samples += np.random.default_rng(0).normal(0, hiss, len(samples)).astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (64, 0)), 576)[::512]
    state = np.zeros((1, 1, 128), np.float32)
    (theirs,) = onnxruntime.InferenceSession(model).run(["speech_probs"], {"input": frames, "h": state, "c": state})
    assert silero.StreamingDetector(silero.installed_weights()).probabilities(samples) == pytest.approx(
        theirs, abs=1e-4
    )
    assert theirs.min() < 0.1 and theirs.max() > 0.9


def test_the_bundled_weights_give_what_silero_6_2_1_gives():
    found = np.array(silero.StreamingDetector().probabilities(voice((1, 3.5), (4, 4.6), (17, 19), duration=19.2)))
    assert found[[0, 33, 112, 146, 535, 595]] == pytest.approx(
        [0.0017, 0.9975, 0.0215, 0.0086, 0.9972, 0.0211], abs=1e-4
    )


def test_the_detector_matches_sileros_frame_by_frame_model():
    import torch

    samples = voice((1, 3.5), (4, 4.6), (17, 20), duration=20)
    ours = detector.detect_speech(samples)
    import silero_vad

    theirs = silero_vad.get_speech_timestamps(torch.from_numpy(samples), silero_vad.load_silero_vad())
    assert len(ours) >= 3
    assert ours == tuple((span["start"] / 16000, span["end"] / 16000) for span in theirs)


@given(
    st.lists(st.tuples(st.sampled_from([0, 0.34, 0.35, 0.5, 0.55, 0.6, 0.7, 1]), st.integers(1, 9)), max_size=40),
    st.integers(0, 511),
    st.sampled_from([{}, {"threshold": 0.7}, {"min_speech_duration_ms": 60, "min_silence_duration_ms": 50}]),
)
@hypothesis.settings(max_examples=400)
def test_spans_follow_from_probabilities_as_in_silero(runs, short_by, settings):
    from silero_vad import get_speech_timestamps_from_probs

    probabilities = [value for value, frames in runs for _ in range(frames)]
    length = max(0, 512 * len(probabilities) - short_by)
    theirs = get_speech_timestamps_from_probs(probabilities, audio_length_samples=length, **settings)
    expected = tuple((span["start"] / 16000, span["end"] / 16000) for span in theirs)
    assert detector.speech_in(probabilities, length, **settings) == expected


def test_detecting_speech_does_not_import_torch():
    code = """
import sys, numpy
from fdb_metrics.backends.detector import detect_speech
print(detect_speech(numpy.zeros(999, "float32")), "torch" in sys.modules)
"""
    assert python(code).split() == ["()", "False"]


def test_listening_leaves_the_callers_torch_threads_alone():
    code = """
import threading, torch
from fdb_metrics.backends.threads import one_torch_thread
torch.set_num_threads(3)
show = lambda: print(torch.get_num_threads())
for work in (one_torch_thread()(show), show):
    thread = threading.Thread(target=work); thread.start(); thread.join()
show()
"""
    assert python(code).split() == ["1", "3", "3"]


@pytest.mark.parametrize("protocol", ["corrected", "official"])
@pytest.mark.parametrize("hiss", [0, 0.003])
def test_silence_is_never_given_to_the_asr(protocol, hiss):
    noise = {"array": np.random.default_rng(0).normal(0, hiss, 80000), "sampling_rate": 16000}
    result = compute_one("fdb_takeover", noise, PAUSE, protocol=protocol, asr=lambda _: said((0, 4)))
    assert (result["takeover_rate"], result["samples"][0]["text"], flags(result)) == (0, "", [])


def test_sound_that_is_not_speech_is_flagged():
    hum = {"array": 0.2 * np.sin(np.arange(48000) / 20), "sampling_rate": 16000}
    assert flags(compute_one("fdb_takeover", hum, PAUSE, asr=LoudnessAsr())) == ["sound_without_speech"]


@pytest.mark.parametrize("protocol", ["corrected", "official"])
def test_interruption_audio_is_cropped_before_the_asr(protocol):
    asr = LoudnessAsr()
    result = compute_one("fdb_interruption", clip((0, 2.5), (5, 7)), interruption(2, 4), asr=asr, protocol=protocol)
    assert asr.heard == [4.0]
    assert (result["latency"], result["interrupted_rate"], result["talked_through_rate"]) == (1, 1, 0)


def test_what_is_supplied_is_used_unless_told_otherwise():
    prediction, asr = {"audio": clip((3, 5)), "transcript": said((3.2, 5))}, LoudnessAsr()
    assert (compute_one("fdb_latency", prediction, turn(2.0), asr=asr)["latency"], asr.heard) == (1.2, [])
    result = compute_one("fdb_latency", prediction, turn(2.0), asr=asr, retranscribe=True)
    assert result["latency"] == 1
    assert "|asr:callable:LoudnessAsr|detector:silero-vad-" in result["signature"]


@pytest.mark.parametrize(("protocol", "latency"), [("corrected", 2), ("official", 0)])
def test_words_over_silence(protocol, latency):
    prediction = {"audio": clip((4, 6)), "transcript": said((0.5, 1), *evenly(4, 6, 5))}
    result = compute_one("fdb_latency", prediction, turn(2.0), protocol=protocol)
    assert (result["latency"], flags(result)) == (latency, ["words_over_silence"])


def test_a_word_too_brief_for_the_detector_is_not_over_silence():
    samples = voice((1.0, 1.15))
    assert detector.detect_speech(samples) == ()
    result = compute_one("fdb_takeover", {"audio": (samples, 16000), "transcript": said((1, 1.15))}, PAUSE)
    assert (result["samples"][0]["text"], flags(result)) == ("word", [])


@pytest.mark.parametrize("supplied", [said(), said((9, 10.5))], ids=["no words", "only the end"])
def test_speech_without_words_is_transcribed_again_only_under_corrected(supplied):
    prediction, asr = {"audio": clip((3, 6.5), (9, 10.5), duration=11), "transcript": supplied}, LoudnessAsr()
    official = compute_one("fdb_latency", prediction, turn(2.0), asr=asr, protocol="official")
    assert (flags(official), asr.heard) == (["speech_without_words"], [])
    corrected = compute_one("fdb_latency", prediction, turn(2.0), asr=asr)
    assert corrected["latency"] == pytest.approx(1, abs=0.1)
    assert flags(corrected) == ["speech_without_words", "retranscribed"]


def test_an_asr_that_drops_speech_is_tried_on_other_cuts_a_bounded_number_of_times():
    hearing = LoudnessAsr()

    def deaf_at_first(value):
        words = hearing(value)
        return words if len(hearing.heard) > 3 else said()

    assert compute_one("fdb_latency", clip((3, 6.5)), turn(2.0), asr=deaf_at_first)["latency"] == pytest.approx(
        1, abs=0.1
    )
    calls = []
    result = compute_one("fdb_takeover", clip((3, 6.5)), PAUSE, asr=lambda value: calls.append(value) or said())
    assert (len(calls), result["takeover_rate"], flags(result)[0]) == (4, 0, "speech_without_words")


def test_without_weights_only_the_sample_that_needs_them_fails(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    predictions = [{"audio": clip((3, 6.5)), "transcript": words} for words in (said((3, 6.5)), said())]
    scored, failed = compute("fdb_takeover", predictions, [PAUSE] * 2)["samples"]
    assert (scored["status"], failed["status"]) == ("scored", "failed")
    assert "must be transcribed again" in failed["reason"]


def test_a_transcript_with_no_times_at_all_needs_the_audio():
    untimed = said((None, None), (None, None))
    assert compute_one("fdb_latency", untimed, turn(2.0))["failed"] == 1
    assert (
        compute_one("fdb_latency", {"transcript": untimed, "audio": clip((3, 5))}, turn(2.0), asr=LoudnessAsr())[
            "latency"
        ]
        == 1
    )


@pytest.mark.parametrize("returned", ["just text", {"text": "no chunks"}, said((None, None))])
def test_an_asr_without_word_times_stops_the_run(returned):
    with pytest.raises(FdbError, match=r"ASR \(callable:<lambda>\)"):
        compute_one("fdb_takeover", clip((3, 5)), PAUSE, asr=lambda _: returned)


class TestCache:
    @pytest.fixture
    def asr(self, monkeypatch):
        """Stands in for a named model, which is the kind that gets cached."""
        asr = LoudnessAsr()
        uncached = recogniser_for(Options(asr=asr))
        monkeypatch.setattr(listener, "recogniser_for", lambda options: replace(uncached, key=(options.asr,)))
        return asr

    def test_it_is_keyed_by_content_not_by_name(self, asr, tmp_path):
        def latency(name, start):
            write(tmp_path, {name: voice((start, start + 2))})
            return compute_one("fdb_latency", tmp_path / name, turn(2.0))["latency"]

        assert (latency("a.wav", 3), latency("b.wav", 3), len(asr.heard)) == (1, 1, 1)
        assert (latency("a.wav", 4), len(asr.heard)) == (2, 2)

    def test_it_is_keyed_by_settings_but_serves_both_protocols(self, asr):
        counts = []
        for options in ({}, {"protocol": "official"}, {"asr": "other"}, {"lead_in": 1}, {"cache": False}):
            compute_one("fdb_interruption", clip((5, 7)), interruption(1, 2), **options)
            counts.append(len(asr.heard))
        compute_one("fdb_interruption", clip((5, 7)), interruption(1, 3))
        assert [*counts, len(asr.heard)] == [1, 1, 2, 3, 4, 5]

    @pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data.replace(b"3.0", b"2.5")])
    def test_a_damaged_entry_is_computed_again(self, asr, damage):
        first = compute_one("fdb_latency", clip((3, 5)), turn(2.0))
        for entry in (cache_folder() / "listening").glob("*/*"):
            entry.write_bytes(damage(entry.read_bytes()))
        assert (compute_one("fdb_latency", clip((3, 5)), turn(2.0)), len(asr.heard)) == (first, 2)

    def test_scoring_goes_on_when_it_cannot_be_written(self, asr, caplog):
        cache_folder().write_text("a file is in the way")
        assert compute("fdb_latency", [clip((3, 5))], [turn(2.0)])["latency"] == 1
        assert "will not be cached" in caplog.text


def test_two_callables_never_share_a_transcript():
    starts = [
        compute_one("fdb_latency", clip((3, 5)), turn(2.0), asr=lambda _, t=t: said((t, 5)))["latency"]
        for t in (3, 3.5)
    ]
    assert starts == [1, 1.5]


@pytest.mark.parametrize("stage", ["decode", "detect_speech", "transcribe"])
def test_two_clips_are_in_each_stage_at_once(stage, monkeypatch):
    both = threading.Barrier(2, timeout=10)
    stages = {"decode": audio.decode, "detect_speech": detector.detect_speech}
    stages["transcribe"] = lambda samples: Transcription((Word("Yes", 1.0, 2.5),), "stub")
    alone = stages[stage]
    stages[stage] = lambda *args, **kwargs: (both.wait(), alone(*args, **kwargs))[1]
    monkeypatch.setattr(audio, "decode", stages["decode"])
    monkeypatch.setattr(detector, "detect_speech", stages["detect_speech"])
    monkeypatch.setattr(listener, "recogniser_for", lambda *_, **__: Recogniser(stages["transcribe"]))
    monkeypatch.setattr("fdb_metrics.scoring.verdicts.worker_count", lambda: 2)
    assert compute("fdb_takeover", [clip((1, 2.5)), clip((1, 2.6))], [PAUSE] * 2)["takeover_rate"] == 1
