"""The NeMo backend against the installed NeMo, with a tiny random model of Parakeet TDT's architecture."""

import json
import subprocess
import sys

import pytest
from factories import PAUSE, clip, compute_one, turn_sample, voice

from fdb_metrics.backends.checkpoint import BENCHMARK_ASR

pytestmark = pytest.mark.nemo

DURATIONS = [0, 1, 2, 3, 4]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    import sentencepiece
    import torch
    from nemo.collections.asr.models import EncDecRNNTBPEModel
    from omegaconf import OmegaConf

    folder = tmp_path_factory.mktemp("nemo")
    sentences = iter(["let me tell you about the weather this week", "monday starts out cloudy with light rain"] * 9)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=sentences, model_prefix=str(folder / "tokenizer"), vocab_size=48, model_type="bpe"
    )
    (folder / "vocab.txt").write_text((folder / "tokenizer.vocab").read_text())
    modules = "nemo.collections.asr.modules"
    config = {
        "sample_rate": 16000,
        "validation_ds": {"defer_setup": True},
        "tokenizer": {"dir": str(folder), "type": "bpe"},
        "model_defaults": {"enc_hidden": 32, "pred_hidden": 16, "tdt_durations": DURATIONS},
        "preprocessor": {
            "_target_": f"{modules}.AudioToMelSpectrogramPreprocessor",
            "features": 80,
            "window_stride": 0.01,
        },
        "encoder": {
            "_target_": f"{modules}.ConformerEncoder",
            "feat_in": 80,
            "n_layers": 1,
            "d_model": 32,
            "subsampling": "dw_striding",
            "subsampling_factor": 8,
        },
        "decoder": {"_target_": f"{modules}.RNNTDecoder", "prednet": {"pred_hidden": 16, "pred_rnn_layers": 1}},
        "joint": {
            "_target_": f"{modules}.RNNTJoint",
            "jointnet": {"joint_hidden": 16, "activation": "relu"},
            "num_extra_outputs": len(DURATIONS),
        },
        "decoding": {
            "strategy": "greedy_batch",
            "model_type": "tdt",
            "durations": DURATIONS,
            "greedy": {"max_symbols": 2},
        },
        "loss": {"loss_name": "tdt_pytorch", "tdt_pytorch_kwargs": {"durations": DURATIONS}},
    }
    torch.manual_seed(0)
    EncDecRNNTBPEModel(OmegaConf.create(config)).save_to(str(folder / "tiny.nemo"))
    return folder / "tiny.nemo"


def test_our_words_and_times_are_nemos_own_for_the_file(checkpoint, tmp_path):
    import soundfile
    from nemo.collections.asr.models import ASRModel

    soundfile.write(tmp_path / "a.wav", voice((1, 4), duration=5), 16000)
    (theirs,) = ASRModel.restore_from(str(checkpoint)).transcribe([str(tmp_path / "a.wav")], timestamps=True)
    words = theirs.timestamp["word"]
    (ours,) = compute_one("fdb_takeover", tmp_path / "a.wav", PAUSE, asr=checkpoint, protocol="official")["samples"]
    assert words
    assert (ours["text"], ours["metrics"]["onset"]) == (" ".join(word["word"] for word in words), words[0]["start"])


def test_the_benchmarks_asr_is_found_by_name_in_the_hub_cache(checkpoint, tmp_path, monkeypatch):
    repository = tmp_path / "models--nvidia--parakeet-tdt-0.6b-v2"
    snapshot = repository / "snapshots" / ("a" * 40)
    for folder in (snapshot, repository / "refs"):
        folder.mkdir(parents=True)
    (repository / "refs/main").write_text(snapshot.name)
    (snapshot / "parakeet-tdt-0.6b-v2.nemo").symlink_to(checkpoint)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    result = compute_one("fdb_takeover", clip((1, 4)), PAUSE, asr=BENCHMARK_ASR)
    assert f"asr:{BENCHMARK_ASR}@aaaaaaaaaa/" in result["signature"]


def test_nemos_log_stays_out_of_the_json(checkpoint, tmp_path):
    turn_sample(tmp_path / "candor_turn_taking/1", reply=None, output_wav=voice((3, 5)))
    command = [sys.executable, "-m", "fdb_metrics", "score", tmp_path, "--json", "--asr", checkpoint]
    assert "asr:local:tiny.nemo@" in json.loads(subprocess.check_output(command))["signature"]
