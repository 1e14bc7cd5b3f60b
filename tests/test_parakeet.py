"""Our Parakeet beside the one in transformers, alone and in the batches that a GPU gets."""

import shutil
from functools import partial

import pytest
import torch
import transformers
from factories import PAUSE, clip, compute_one, voice
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fdb_datasets.errors import BadInput, Unavailable
from fdb_metrics.backends.asr.parakeet import FILES, Parakeet, linear, words_from_pieces
from fdb_metrics.backends.asr.recogniser import DEFAULT_ASR, recogniser_for
from fdb_metrics.backends.checkpoint import find_checkpoint
from fdb_metrics.backends.threads import run_all
from fdb_metrics.core.options import Options

pytestmark = [pytest.mark.weights, pytest.mark.filterwarnings("ignore:Using the model-agnostic default")]
CLIPS = [voice((0.2, seconds), duration=seconds + 0.5) for seconds in (1, 6, 2.3, 7.7, 4, 0.6, 5.1, 3)]


@pytest.fixture(scope="module")
def processor():
    return transformers.AutoProcessor.from_pretrained(find_checkpoint(DEFAULT_ASR).folder_with(FILES))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, processor):
    """Unlike the real one it has biases, scales its input and is saved in shards."""
    torch.manual_seed(0)
    encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    encoder |= {"subsampling_conv_channels": 8, "initializer_range": 0.2, "num_mel_bins": 128}
    config = transformers.ParakeetTDTConfig(encoder_config=encoder, decoder_hidden_size=16, initializer_range=0.5)
    model, folder = transformers.ParakeetForTDT(config).eval(), tmp_path_factory.mktemp("parakeet")
    for name, tensor in model.state_dict().items():
        if name.endswith(("bias", "running_mean", "running_var")):
            tensor.add_(torch.rand_like(tensor) / 2)
    model.save_pretrained(folder, max_shard_size="300KB"), processor.save_pretrained(folder)
    return model, folder


def ours(folder, precision="float32"):
    return Parakeet(find_checkpoint(str(folder)), "cpu", precision)


def in_batches(parakeet, clips):
    parakeet.gains_from_batches = True
    return run_all([partial(parakeet, samples, may_wait=True) for samples in clips], 2, "", "", spare=len(clips))


@pytest.mark.parametrize("onednn", [True, False], ids=["packed", "portable"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("auto", 0.03)])
@pytest.mark.parametrize("length", [7, 257, 5203], ids=["one frame", "two pieces", "past the position table"])
@torch.inference_mode()
def test_the_encoder_computes_what_the_stock_one_does(tiny, onednn, precision, tolerance, length, monkeypatch):
    if not onednn:  # the path that CUDA and Arm take
        monkeypatch.setattr(linear, "_has_onednn", lambda device: False)
        monkeypatch.setattr("fdb_metrics.backends.asr.parakeet.has_bfloat16", lambda device: True)
    features, encode = torch.randn(length, 128), ours(tiny[1], precision)._encode
    (expected,) = tiny[0].get_audio_features(features[None]).pooler_output
    alone = encode([features], 1, len(expected))[0]
    padded = encode([torch.randn(40, 128), features], 3, len(expected) + 9)[1, : len(expected)]
    assert max((found - expected).norm() for found in (alone, padded)) < tolerance * expected.norm()


class OnOneDevice(TorchDispatchMode):
    """As strict as CUDA about mixing devices, which the meta device is not."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor) and leaf.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, operator
        return operator(*args, **kwargs or {})


def test_on_another_device_no_tensor_is_left_on_the_cpu(tiny, monkeypatch):
    parakeet = Parakeet(find_checkpoint(str(tiny[1])), "meta", "float32")
    monkeypatch.setattr(torch.Tensor, "tolist", lambda choices: [[[5, 4]] * choices.shape[1]] * len(choices))
    with OnOneDevice():
        found = parakeet._tokens([torch.randn(64, 128), torch.randn(32, 128)], 700, 3)
    assert parakeet.gains_from_batches and found == [[(5, 0, 4), (5, 4, 4)], [(5, 0, 4)]]


def test_pieces_join_into_words():
    pieces = [("It", 0, 1), ("'s", 1, 2), (" ", 3, 4), ("4", 4, 5), (".", 5, 6), (" Go", 6, 7), (" ", 8, 9)]
    assert [word[:3] for word in words_from_pieces(pieces)] == [("It's", 0, 2), ("4.", 3, 5), ("Go", 6, 7)]


def test_real_weights_give_the_words_and_times_of_generate(processor):
    samples = voice((1, 5), (7, 10), duration=11)
    model = transformers.AutoModelForTDT.from_pretrained(DEFAULT_ASR)
    output = model.generate(**processor(samples, sampling_rate=16000), return_dict_in_generate=True)
    (pieces,) = processor.decode(output.sequences, durations=output.durations)[1]
    expected = words_from_pieces((piece["token"], piece["start"], piece["end"]) for piece in pieces)
    found = recogniser_for(Options(precision="float32")).transcribe(samples)
    assert len(expected) > 15
    assert (found.words, found.by.rpartition("/")[2]) == (expected, "float32")


def test_neither_batches_nor_their_order_change_a_word(tiny, monkeypatch):
    parakeet = ours(tiny[1])
    alone = list(map(parakeet, CLIPS))
    assert all(alone) and in_batches(parakeet, CLIPS) == alone == in_batches(parakeet, CLIPS[::-1])[::-1]
    monkeypatch.setattr("fdb_metrics.backends.asr.parakeet.MAX_ROWS", 3)
    assert in_batches(ours(tiny[1]), CLIPS) == alone


def test_a_batch_that_runs_out_of_memory_is_split_and_a_clip_that_cannot_fit_fails_alone(tiny):
    parakeet = ours(tiny[1])
    alone, encode, shapes = list(map(parakeet, CLIPS)), parakeet._encode, set()

    def with_little_memory(clips, rows, frames):
        if rows * frames > 256:
            raise torch.OutOfMemoryError
        shapes.add((rows, frames))
        return encode(clips, rows, frames)

    parakeet._encode = with_little_memory
    with pytest.raises(BadInput, match="--device cpu"):
        in_batches(parakeet, [voice((1, 2), duration=30)])
    assert in_batches(parakeet, CLIPS) == alone and shapes == {(4, 64), (2, 128)}


@pytest.mark.parametrize("name", ["model-00001-of-*", "tokenizer.json", "processor_config.json"])
@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(path.read_bytes()[:99]), lambda path: path.unlink()])
def test_a_damaged_checkpoint_is_explained(tiny, name, damage, tmp_path):
    damage(next(shutil.copytree(tiny[1], tmp_path / "model").glob(name)))
    with pytest.raises(Unavailable, match="could not be loaded"):
        compute_one("fdb_takeover", clip((1, 3)), PAUSE, asr=tmp_path / "model")
