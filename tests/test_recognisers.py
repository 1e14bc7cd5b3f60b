"""The ASR backends, on tiny random models and on real weights."""

import copy
import shutil
from importlib.util import find_spec

import pytest
import torch
import transformers
from factories import PAUSE, clip, compute_one, interruption, turn, voice

from fdb_metrics import FdbError, score_folder
from fdb_metrics.backends.asr import fast_layers
from fdb_metrics.backends.asr.parakeet import words_from_pieces
from fdb_metrics.backends.asr.pipeline import within_reason
from fdb_metrics.backends.asr.recogniser import DEFAULT_ASR, recogniser_for
from fdb_metrics.backends.checkpoint import BENCHMARK_ASR, find_checkpoint
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.scoring.summary import summarise


@pytest.mark.parametrize("onednn", [True, False], ids=["packed", "portable"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
@pytest.mark.parametrize("frames", [9, 257, 3300], ids=["tiny", "two pieces", "past the position table"])
@torch.inference_mode()
def test_the_fast_layers_compute_what_the_stock_ones_do(onednn, dtype, tolerance, frames, monkeypatch):
    if onednn and dtype == torch.bfloat16 and not fast_layers.has_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")
    if not onednn:  # the path that CUDA and Arm take
        monkeypatch.setattr(fast_layers, "_has_onednn", lambda device: False)
    torch.manual_seed(0)
    encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    encoder |= {"subsampling_conv_channels": 8, "initializer_range": 0.2, "scale_input": False}
    config = transformers.ParakeetTDTConfig(
        encoder_config=encoder, vocab_size=20, blank_token_id=19, decoder_hidden_size=16
    )
    stock = transformers.ParakeetForTDT(config).eval()
    fast = copy.deepcopy(stock)
    fast_layers.accelerate(fast, dtype)

    features = torch.randn(1, frames, config.encoder_config.num_mel_bins)
    expected, found = (model.get_audio_features(features).last_hidden_state for model in (stock, fast))
    assert found.shape == expected.shape
    assert (found - expected).norm() < tolerance * expected.norm()
    steps, state = torch.randn(1, 3, 16), None
    for step, expected in zip(steps[0], stock.decoder.lstm(steps)[0][0], strict=True):
        found, state = fast.decoder.lstm(step[None], state)
        torch.testing.assert_close(found[0], expected)


def test_pieces_join_into_words():
    pieces = [("It", 0, 1), ("'s", 1, 2), (" ", 3, 4), ("4", 4, 5), (".", 5, 5), (" Go", 6, 7), (" ", 8, 9)]
    words = words_from_pieces([{"token": token, "start": start, "end": end} for token, start, end in pieces])
    assert [word[:3] for word in words] == [("It's", 0, 2), ("4.", 3, 5), ("Go", 6, 7)]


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

    @pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
    def test_our_decoding_gives_the_words_and_times_of_generate(self):
        samples = voice((1, 5), (7, 10), duration=11)
        processor = transformers.AutoProcessor.from_pretrained(DEFAULT_ASR)
        model = transformers.AutoModelForTDT.from_pretrained(DEFAULT_ASR)
        output = model.generate(**processor(samples, sampling_rate=16000), return_dict_in_generate=True)
        expected = words_from_pieces(processor.decode(output.sequences, durations=output.durations)[1][0])
        found = recogniser_for(Options(precision="float32")).transcribe(samples)
        assert len(expected) > 15
        assert (found.words, found.by.rpartition("/")[2]) == (expected, "float32")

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
