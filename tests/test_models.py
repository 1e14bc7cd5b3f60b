"""The agents made from transformers models."""

import json

import numpy as np
import pytest
import releases
import soundfile
import tiny_models
import torch
import transformers
from datasets import load_dataset
from factories import clip, voice, write

from fdb_datasets import FdbError
from fdb_metrics import generate
from fdb_metrics.agents import cascade, moshi
from fdb_metrics.agents.mimi import StreamingMimi
from fdb_metrics.agents.session import Session
from fdb_metrics.agents.turn_taking import Turn
from fdb_metrics.agents.weights import TurnConfig, Weights
from fdb_metrics.backends.asr.recogniser import recogniser_for
from fdb_metrics.backends.voices import voice_for
from fdb_metrics.core.options import Options
from fdb_metrics.runs.players.mock_tools import TOOLBOX

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ONE, OTHER = voice((0, 1.5), duration=4), np.roll(voice((0, 4), duration=4), 30000) * (np.arange(64000) < 24000)


def heard(model, *clips, **options):
    """Each clip under the same id, and so with the same seed."""
    rows = ([{"id": "a", "audio": {"array": samples, "sampling_rate": 16000}}] for samples in clips)
    outputs = [generate(model, row, **options)[0] for row in rows]
    assert [output.get("error") for output in outputs] == [None] * len(clips)
    return [soundfile.read(output["audio"], dtype="float32")[0] for output in outputs]


def spelt(text):
    """A TTS whose sound is its text."""
    return np.repeat(np.frombuffer(text.encode(), np.uint8) / 256, 200), 24000


@pytest.fixture(scope="module")
def moshi_folder(tmp_path_factory):
    tiny_models.moshi(folder := tmp_path_factory.mktemp("moshi"))
    return folder


class TestMoshi:
    def test_it_listens_while_it_speaks_and_never_hears_the_future(self, moshi_folder):
        first, again, interrupted = heard(moshi_folder, ONE, ONE, voice((0, 1.5), (2.5, 3.5), duration=4))
        cue = int(2.49 * 24000)  # the resampler's filter reaches a few milliseconds ahead
        assert np.array_equal(first, again) and len(first) == 4 * 24000 and first[:cue].any()
        assert np.array_equal(first[:cue], interrupted[:cue]) and not np.array_equal(first[cue:], interrupted[cue:])

    def test_a_sample_does_not_depend_on_the_rest_of_its_batch(self, moshi_folder):
        rows = [{"id": str(at), "audio": clip((0, 0.3 * at), duration=1 + at / 2)} for at in range(1, 6)]
        broken = {"id": "broken", "audio": {"bytes": b"not audio"}}
        together = generate(moshi_folder, [broken, *rows], batch_size=4)
        assert "not readable" in together[0]["error"]
        for row, output in zip(rows, together[1:], strict=True):
            (alone,) = generate(moshi_folder, [row], batch_size=4)
            assert np.array_equal(soundfile.read(alone["audio"])[0], soundfile.read(output["audio"])[0])

    def test_the_streaming_codec_equals_the_whole_one(self):
        mimi = tiny_models.moshi().audio_encoder
        samples = torch.from_numpy(voice((0, 2.4), duration=2.4, rate=24000))[None]
        with torch.no_grad():
            codes, codec = mimi.encode(samples[:, None], num_quantizers=4).audio_codes, StreamingMimi(mimi, 4)
            assert len(codes.unique()) > 4
            assert torch.equal(torch.stack([codec.encode(frame) for frame in samples.split(1920, 1)], -1), codes)
            streamed = torch.cat([codec.decode(frame) for frame in codes.unbind(-1)], -1)
            torch.testing.assert_close(streamed, mimi.decode(codes).audio_values[:, 0], atol=1e-4, rtol=1e-4)

    def test_stepping_equals_one_pass_over_the_librarys_delay_pattern(self):
        model, frames = tiny_models.moshi(), voice((0, 1.6), duration=1.6, rate=24000).reshape(-1, 1920)
        streams, texts, own = moshi.Streams(model, moshi.MoshiConfig(0, 1, 0, 1), 1), [], []
        decode, advance = streams._codec.decode, streams._advance
        streams._codec.decode = lambda codes: own.append(codes) or decode(codes)
        streams._advance = lambda user: texts.append(streams.text) or advance(user)
        for frame in frames:
            streams.step({0: frame})
        start = model.get_unconditional_inputs()
        with torch.no_grad():
            user = model.audio_encoder.encode(torch.from_numpy(frames).view(1, 1, -1), num_quantizers=4).audio_codes
            delayed = [
                model.build_delay_pattern_mask(torch.cat([start.user_audio_codes, codes], -1), 32, 32, 30)[0]
                for codes in (torch.stack(own, -1), user)
            ]
            logits = model(
                input_ids=torch.stack(texts, -1), moshi_audio_codes=delayed[0], user_audio_codes=delayed[1]
            ).logits
        assert logits[0, :-1].argmax(-1).tolist() == torch.cat(texts[1:]).tolist()

    def test_a_loaded_model_plays_the_closed_loop(self, tmp_path):
        rows = load_dataset("duplex_mpe", "explicit", data_dir=releases.duplex_mpe(tmp_path, 2), split="test")
        for output in generate(tiny_models.moshi(), rows, batch_size=2):
            assert soundfile.info(output["audio"]).duration == pytest.approx(
                output["timeline"]["total_duration_s"], abs=0.032
            )


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (tiny_models.qwen2_audio, {"tts": spelt, "config": {"max_new_tokens": 12}}),
        (tiny_models.qwen2_5_omni, {"config": {"max_new_tokens": 6, "generate": {"talker_max_new_tokens": 12}}}),
        (tiny_models.qwen3_omni, {"config": {"max_new_tokens": 6, "generate": {"talker_max_new_tokens": 6}}}),
    ],
)
def test_a_turn_based_models_speech_depends_on_what_it_hears(build, options, tmp_path):
    build(tmp_path)
    first, again, other, silent = heard(tmp_path, ONE, ONE, OTHER, 0 * ONE, clock="audio", **options)
    assert first.any() and not first[: 2 * 24000].any() and not silent.any()
    assert np.array_equal(first, again) and not np.array_equal(np.trim_zeros(first), np.trim_zeros(other))


def test_an_unsupported_model_is_told_how_to_be_wrapped(tmp_path, fdb):
    write(tmp_path, {"model/config.json": {"model_type": "bert", "architectures": ["BertModel"]}})
    ran = fdb("run", "demo", "--model", tmp_path / "model", "-o", tmp_path / "run")
    assert (
        ran.status == 2
        and "is a bert model" in ran.err
        and "feed(chunk)" in ran.err
        and not (tmp_path / "run").exists()
    )


def test_a_misspelt_setting_is_an_error(moshi_folder):
    with pytest.raises(FdbError, match="temprature"):
        generate(moshi_folder, [], config={"temprature": 0})


class TestToolCalling:
    TEMPLATE = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ m.tool_calls }}{% endfor %}"

    def converse(self, tmp_path, template, *replies):
        tokenizer, prompts, replies = tiny_models.tokenizer(), [], iter(replies)
        tokenizer.chat_template = template
        tokenizer.save_pretrained(tmp_path)

        class Scripted:
            device = "cpu"

            def generate(self, input_ids, **settings):
                prompts.append(tokenizer.decode(input_ids[0]))
                return torch.cat([input_ids, tokenizer(next(replies), return_tensors="pt").input_ids], 1)

        weights = Weights("m", str(tmp_path), None, {}, "cpu", False, Scripted())
        asr = recogniser_for(Options(asr=lambda audio: "Where is order A1?"))
        reply = cascade.load(weights, TurnConfig(), asr, voice_for(lambda text: text, "cpu", False))
        session = Session(toolbox=TOOLBOX)
        return reply(Turn(ONE, [], session)), session.calls, prompts

    @pytest.mark.parametrize("native", [True, False])
    def test_a_call_is_run_and_its_result_is_shown_to_the_model(self, tmp_path, native):
        call = f"<tool_call>{json.dumps({'name': 'track_order', 'arguments': {'order_id': 'A1'}})}</tool_call>"
        said, calls, prompts = self.converse(
            tmp_path, "{{ tools | tojson }}" * native + self.TEMPLATE, call, "It is **near**."
        )
        assert (said, calls[0]["function"], calls[0]["args"]) == ("It is near.", "track_order", {"order_id": "A1"})
        assert prompts[0].count('"add_to_cart"') == 1 and "Where is order A1?" in prompts[0]
        assert "Out for delivery" in prompts[1] and ("[tool]" in prompts[1]) == native

    def test_a_model_that_never_stops_calling_is_stopped(self, tmp_path):
        said, calls, _ = self.converse(
            tmp_path, self.TEMPLATE, *['{"name": "book_flight", "parameters": {"passenger_name": "A"}}'] * 9
        )
        assert (said, len(calls)) == (None, 6)


def test_a_transformers_tts(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "ffn_dim": 16, "flow_size": 16, "upsample_initial_channel": 32}
    transformers.VitsModel(transformers.VitsConfig(vocab_size=4, **sizes)).save_pretrained(tmp_path)
    vocabulary = write(tmp_path, {"vocab.json": {"<pad>": 0, "h": 1, "i": 2, "<unk>": 3}}) / "vocab.json"
    transformers.VitsTokenizer(vocabulary, phonemize=False).save_pretrained(tmp_path)
    samples, rate = voice_for(tmp_path, "cpu", False).say("hi")
    assert rate == 16000 and samples.size > 256


@pytest.mark.weights
def test_a_cascade_of_real_weights(tmp_path, fdb):
    cascade = ("--model", CHAT_MODEL, "--model-asr", "openai/whisper-tiny", "--config", '{"max_new_tokens": 20}')
    ran = fdb(
        "run",
        "demo",
        "--subset",
        "smooth_turn_taking",
        "--limit",
        1,
        *cascade,
        "--clock",
        "audio",
        "-o",
        tmp_path,
        "--json",
    )
    assert ran.status == 0 and ran.value("smooth_turn_taking", "takeover_rate") == 1
    assert (
        0.5 < ran.value("smooth_turn_taking", "latency") < 1.2
        and "|tts:piper:en_US-ljspeech-medium@" in ran.json["signature"]
    )
