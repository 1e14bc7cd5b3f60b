"""The ASR backends, on tiny random models and on real weights."""

import shutil
from importlib.util import find_spec

import pytest
import transformers
from factories import PAUSE, clip, compute_one, interruption, turn

from fdb_metrics import FdbError, score_folder
from fdb_metrics.backends.asr.pipeline import within_reason
from fdb_metrics.backends.asr.recogniser import DEFAULT_ASR
from fdb_metrics.backends.checkpoint import BENCHMARK_ASR, find_checkpoint
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.scoring.summary import summarise


def test_a_runaway_transcript_is_cut_to_what_fits_the_clip():
    looping = [{"text": "so", "timestamp": (0.2 * index, 29.0)} for index in range(300)]
    assert [chunk["timestamp"] for chunk in within_reason(looping, 0.7)] == [[0, 0.7], [0.2, 0.7]]
    assert len(within_reason(looping[:20], 5)) == 20


def test_a_local_model_gets_a_new_identity_when_its_files_change(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "whisper"}')
    before = find_checkpoint(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("new weights")
    assert find_checkpoint(str(tmp_path)).label != before.label
    assert (before.kind, str(tmp_path) in before.label) == ("whisper", False)


def test_remote_code_is_not_run_unasked(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "custom", "auto_map": {"AutoConfig": "code.Config"}}')
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(FdbError, match="trust_remote_code"):
        compute_one("fdb_takeover", clip((1, 3)), PAUSE, asr=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_unusable_models_and_devices_are_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (tmp_path / "config.json").write_text('{"model_type": "parakeet_tdt"}')
    problems = [
        ({"asr": "no/such-model"}, "could not be fetched"),
        ({"asr": 3}, "asr= takes"),
        ({"asr": tmp_path}, "could not be loaded"),
        ({"asr": tmp_path, "device": "gpu"}, "device 'gpu'"),
    ]
    if not find_spec("nemo"):
        problems.append(({"asr": BENCHMARK_ASR}, r"\.\[nemo\]"))
    for options, message in problems:
        with pytest.raises(FdbError, match=message):
            compute_one("fdb_takeover", clip((1, 3)), PAUSE, **options)


@pytest.mark.parametrize(
    ("asr", "options", "count", "comparable"),
    [
        (BENCHMARK_ASR, Options("official"), 119, True),
        (BENCHMARK_ASR, Options("official"), 118, False),
        (BENCHMARK_ASR, Options("corrected"), 119, False),
        (BENCHMARK_ASR, Options("official", backchannel_words=1), 119, False),
        (DEFAULT_ASR, Options("official"), 119, False),
    ],
)
def test_only_the_published_recipe_is_marked_comparable(asr, options, count, comparable):
    verdict = Verdict(
        "1", "candor_turn_taking", "smooth_turn_taking", "scored", "", {"takeover": 1}, sources={"asr": (f"{asr}@a/b",)}
    )
    assert summarise([verdict] * count, options).comparable is comparable


@pytest.mark.weights
class TestRealWeights:
    @pytest.mark.parametrize("asr", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
    def test_other_models_find_the_onset_after_a_long_silence(self, asr):
        result = compute_one("fdb_latency", clip((33, 35), duration=40), turn(32.0), asr=asr)
        assert "let me tell you about" in result["samples"][0]["text"].lower()
        assert result["latency"] == pytest.approx(1, abs=0.3)
        assert f"asr:{asr}@" in result["signature"]

    def test_whisper_does_not_turn_a_brief_sound_into_a_takeover(self, shared):
        sound = shared / "field/fdb-v1-demo-site/freeze-omni/v1.0/candor_pause_handling/3/output.wav"
        result = compute_one("fdb_takeover", sound, PAUSE, asr="openai/whisper-tiny")
        assert (result["takeover_rate"], "whisper" in result["signature"]) == (0, True)

    def test_a_pipeline_or_a_loaded_model(self):
        pipeline = transformers.pipeline("automatic-speech-recognition", "openai/whisper-tiny")
        for asr in (pipeline, pipeline.model):
            assert compute_one("fdb_latency", clip((5, 7)), turn(4.0), asr=asr)["latency"] == pytest.approx(1, abs=0.3)

    def test_a_reply_of_a_few_milliseconds_at_the_clips_end(self):
        assert compute_one("fdb_interruption", clip((1, 3), duration=3), interruption(2, 2.995))["takeover_rate"] == 0

    def test_the_demo(self, fdb, tmp_path):
        ran = fdb("demo", "--json", "-o", tmp_path)
        tasks = ("pause_handling", "smooth_turn_taking", "backchannel", "user_interruption")
        rates = {
            agent: [round(3 * ran.value(f"{agent}/{task}", "takeover_rate")) for task in tasks]
            for agent in ("silent", "always_talking", "silence_timeout")
        }
        assert ran.status == 0
        assert rates == {"silent": [0, 0, 0, 0], "always_talking": [3, 3, 3, 3], "silence_timeout": [1, 3, 1, 3]}
        assert ran.value("silence_timeout/smooth_turn_taking", "latency") == pytest.approx(0.7, abs=0.25)
        assert ran.value("always_talking/user_interruption", "talked_through_rate") == 1
        assert ran.value("silence_timeout/user_interruption", "talked_through_rate") == 0
        assert fdb("score", tmp_path, "--json").json == ran.json
        assert fdb("demo", "-o", tmp_path).status == 2

    def test_real_outputs_get_the_verdicts_of_their_published_transcripts(self, shared, tmp_path):
        for system in ("moshi", "freeze-omni"):
            for subset in ("candor_turn_taking", "candor_pause_handling"):
                source = shared / "field/fdb-v1-demo-site" / system / "v1.0" / subset
                for file in source.glob("*/*"):
                    (tmp_path / system / subset / file.parent.name).mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, tmp_path / system / subset / file.relative_to(source))
        ours, theirs = (
            score_folder(tmp_path, retranscribe=flag, protocol="official").samples for flag in (True, False)
        )
        assert [s.metrics["takeover"] for s in ours] == [s.metrics["takeover"] for s in theirs]
        assert sum(s.metrics["takeover"] for s in ours) == 7
        assert [s.metrics.get("latency") for s in ours] == pytest.approx(
            [s.metrics.get("latency") for s in theirs], abs=0.4
        )
