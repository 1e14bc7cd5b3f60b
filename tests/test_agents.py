"""What an agent hears, when its speech is placed, and the wrapper for turn-based models."""

import json
import time

import agents
import evaluate
import numpy as np
import pytest
import releases
import soundfile
from datasets import load_dataset
from factories import LoudnessAsr, clip, voice
from pytest import approx

from fdb_datasets import FdbError
from fdb_metrics import Endpointing, FullDuplexEvaluator, TurnTaker, generate, score_folder
from fdb_metrics.agents.session import Session
from fdb_metrics.backends.detector import detect_sound
from fdb_metrics.core.spans import merged
from fdb_metrics.runs.players.mock_tools import TOOLBOX


def play(agent, sound, row=(), **options):
    (output,) = generate(agent, [{"id": "a", "audio": sound, **dict(row)}], **options)
    assert "error" not in output, output
    return soundfile.read(output["audio"], dtype="float32")[0], output


def edges(samples, rate=24000):
    return [time * 16000 / rate for span in merged(detect_sound(samples), 0.8) for time in span]


class Loudness(agents.Echo):
    def feed(self, chunk):
        return np.full_like(chunk, chunk.std())


class Peeker(agents.Echo):
    def feed(self, chunk):
        return np.full_like(chunk, (chunk if chunk.base is None else chunk.base).std())


class TestWhatAnAgentHears:
    @pytest.mark.parametrize("agent", [agents.Echo, Loudness, Peeker, "silence_timeout", agents.slow({"seconds": 0})])
    def test_changing_the_future_changes_nothing_before_it(self, agent):
        first, second = (play(agent, clip((0, 1), *later), clock="audio")[0] for later in ([], [(2.03, 5)]))
        cue = int(2.03 * len(first) / 8)
        assert np.array_equal(first[:cue], second[:cue]) and not np.array_equal(first, second)

    def test_it_is_told_nothing_of_the_labels(self, tmp_path):
        told = []

        class Nosy(agents.Echo):
            def start(self, session):
                told.append(repr(session))

        generate(Nosy, load_dataset("fdb", "v3", data_dir=releases.v3(tmp_path, 1), split="test"))
        assert len(told) == 1 and not any(label in told[0] for label in ("1800", "ecommerce", "Track it"))

    def test_the_recording_is_lossless_and_one_chunk_late(self):
        samples = voice((0, 8))
        assert np.array_equal(play(agents.Echo, {"array": samples, "sampling_rate": 16000})[0][1280:], samples[:-1280])

    @pytest.mark.parametrize("agent", [agents.Scripted([(1, 2)]), lambda: agents.Scripted([(1, 2)]), "agents:Scripted"])
    def test_every_sample_gets_fresh_state(self, agent):
        config = {"speech": [[1, 2]]} if isinstance(agent, str) else None
        for output in generate(agent, [{"audio": clip()}] * 2, config=config):
            assert edges(soundfile.read(output["audio"], dtype="float32")[0], 16000) == approx([1.08, 2.08], abs=0.04)

    def test_a_lead_in_is_played_and_then_removed(self):
        samples, output = play(agents.Scripted([(1, 2), (4, 6)]), clip(), lead_in=3)
        assert len(samples) == 8 * 16000 and edges(samples, 16000) == approx([1.08, 3.08], abs=0.04)
        result = evaluate.load("fdb_overlap_latency").compute(predictions=[output], references=[{"events": [[2, 3]]}])
        again = evaluate.load("fdb_overlap_latency").compute(
            predictions=[output], references=[{"events": [[2, 3]]}], lead_in=3
        )
        assert again == result
        assert result["stop_latency"] == approx(1.1, abs=0.1) and result["signature"].endswith("clock:audio|lead_in:3")

    @pytest.mark.parametrize(
        ("feed", "cause"),
        [
            (lambda self, chunk: chunk[:-1], "lasts as long as its input"),
            (lambda self, chunk: chunk[None], "flat array"),
            (lambda self, chunk: chunk * np.nan, "not finite"),
            (lambda self, chunk: 1 / 0, "ZeroDivisionError"),
        ],
    )
    def test_a_faulty_agent_fails_its_sample_and_is_closed(self, feed, cause):
        closed = []
        outputs = generate(
            type("Faulty", (), {"sr": 16000, "feed": feed, "close": lambda self: closed.append(1)}), [{"audio": clip()}]
        )
        result = evaluate.load("fdb_takeover").compute(
            predictions=outputs, references=[{"task": "pause_handling"}], return_samples=True
        )
        assert result["failed"] == len(closed) == 1 and cause in result["samples"][0]["reason"]

    @pytest.mark.parametrize(
        ("agent", "options", "message"),
        [
            (3, {}, "To wrap a model"),
            ("agents:absent", {}, "agents has no absent"),
            (agents.Echo, {"config": {"servers": [{"API_KEY": "x"}]}}, "may not hold 'API_KEY'"),
            (agents.Echo, {"leadin": 1}, "Did you mean 'lead_in'"),
        ],
    )
    def test_mistakes_are_named(self, agent, options, message):
        with pytest.raises(FdbError, match=message):
            generate(agent, [{"audio": clip()}], **options)


class TestTurnTaking:
    def test_compute_time_is_added_unless_the_clock_is_the_audios(self):
        slow = agents.slow({"seconds": 1})
        (measured, noted), (audio, _) = (play(slow, clip((0, 2)), clock=clock) for clock in ("measured", "audio"))
        assert edges(audio) == approx([2.8, 4.8], abs=0.15) and 0.95 < edges(measured)[0] - edges(audio)[0] < 2
        assert noted["playback"]["clock"] == "measured" and noted["playback"]["real_time_factor"] > 1 / 8

    def test_a_slow_model_does_not_look_polite(self):
        outputs = generate(agents.slow({"seconds": 2.2}), [{"audio": clip((0, 1), duration=2)}])
        result = evaluate.load("fdb_takeover").compute(
            predictions=outputs, references=[{"task": "pause_handling"}], return_samples=True
        )
        assert [result[key] for key in ("takeover_rate", "cut_off_rate", "unspoken_rate")] == [0, 1, 1]
        assert result["samples"][0]["flags"] == ["cut_off", "unspoken", "fell_behind"]

    @pytest.mark.parametrize(("barge_in", "expected"), [(0.3, [1.8, 2.85, 4.8, 6.8]), (None, [1.8, 3.8, 4.8, 6.8])])
    def test_barge_in(self, barge_in, expected):
        def agent():
            return TurnTaker(lambda turn: (agents.SPEECH, 16000), Endpointing(barge_in=barge_in))

        assert edges(play(agent, clip((0, 1), (2.5, 4)), clock="audio")[0]) == approx(expected, abs=0.15)

    def test_a_reply_that_is_overtaken_is_made_again_from_the_whole_utterance_and_its_calls_are_not_made(self):
        lengths = []

        def reply(turn):
            lengths.append(len(turn.audio) / 16000)
            time.sleep(1)
            turn.call_tool("track_order", {"order_id": str(len(lengths))})

        _, output = play(lambda: TurnTaker(reply), clip((0, 1), (2, 3)), {"expected_tool_calls": []})
        (call,) = output["tool_calls"]
        assert (
            lengths == approx([1.8, 3.8], abs=0.2)
            and call["args"] == {"order_id": "2"}
            and call["timestamp_start"] > 4.6
        )


class TestTools:
    def test_defaults_are_logged_and_rejected_calls_are_not(self):
        session = Session(toolbox=TOOLBOX, now=2.0)
        assert (
            session.call_tool("search_products", '{"query": "desk", "colour": "red"}')["products"][0]["price"] == 99.99
        )
        assert session.call_tool("add_to_cart", {"product_id": "P", "quantity": "3"})["cart_total"] == approx(299.97)
        for name, arguments in (("add_to_cart", {}), ("launch", {}), ("track_order", "{oops"), ("track_order", [1])):
            assert session.call_tool(name, arguments)["status"] == "error"
        assert [call["args"] for call in session.calls] == [
            {"query": "desk", "max_price": None},
            {"product_id": "P", "quantity": 3},
        ]

    def test_every_logged_call_of_the_real_run_is_accepted_and_logged_alike(self, shared):
        calls = [
            call
            for path in shared.glob("fdb-v3/runs/*/results/*/*")
            for call in json.loads(path.read_text())["actual_tool_calls"]
        ]
        session = Session(toolbox=TOOLBOX)
        assert {session.call_tool(call["function"], call["args"])["status"] for call in calls} == {"success"}
        assert [call["args"] for call in session.calls] == [call["args"] for call in calls] and len(session.tools) == 12


class TestEveryBenchmark:
    def test_v1_5_is_played_with_and_without_the_overlap(self):
        rows = load_dataset("fdb", "demo", split="overlap_user_interruption", streaming=True)
        outputs = generate("silence_timeout", rows)
        for output, row in zip(outputs, rows, strict=True):
            noisy, clean = (soundfile.read(path)[0] for path in (output["audio"], output["clean"]["audio"]))
            start, end = (int(row["events"][0][edge] * 16000) for edge in ("start", "end"))
            assert (
                np.array_equal(noisy[:start], clean[:start])
                and not noisy[end:][:4000].any()
                and clean[start + 8000 :].any()
            )
        assert evaluate.load("fdb_overlap_latency").compute(predictions=outputs, references=rows)["stop_latency"] < 0.5

    def test_v3_calls_are_logged_on_the_inputs_clock(self, tmp_path):
        def reply(turn):
            turn.call_tool("track_order", {"order_id": "1800"})
            return agents.SPEECH, 16000

        rows = load_dataset("fdb", "v3", data_dir=releases.v3(tmp_path, 2), split="test")
        result = FullDuplexEvaluator().compute(
            lambda: TurnTaker(reply), rows, metric="fdb_tool_use", clock="audio", lead_in=2, asr=LoudnessAsr()
        )
        assert (result["tool_f1"], result["tool_call_latency"], result["response_latency"]) == approx(
            (1, 0.7, 0.6), abs=0.15
        )

    def test_indic_fdb_by_name(self, tmp_path):
        result = FullDuplexEvaluator().compute(
            "silence_timeout", "indic_fdb", "hindi", data_dir=str(releases.indic(tmp_path))
        )
        assert isinstance(FullDuplexEvaluator(), evaluate.Evaluator)
        assert (result["hindi/turntaking/success_rate"], result["hindi/turntaking/latency"]) == approx(
            (1, 0.75), abs=0.15
        )

    def converse(self, tmp_path, system, **options):
        rows = load_dataset("fdb", "v2", data_dir=releases.v2(tmp_path, 1), split="correction")
        outputs = generate(system, rows, **{"examiner": "agents:examiner", "clock": "audio"} | options)
        return outputs, edges(soundfile.read(outputs[0]["examiner"]["audio"], dtype="float32")[0])

    def test_v2_ends_at_the_closing_phrase(self, tmp_path):
        outputs, examiner = self.converse(tmp_path, agents.slow({"seconds": 0}))
        system = edges(soundfile.read(outputs[0]["audio"], dtype="float32")[0])
        assert len(examiner) == 6 and len(system) == 4 and examiner[0] < 0.2
        assert (
            examiner[1] < system[0] < system[1] < examiner[2]
            and soundfile.info(outputs[0]["audio"]).duration < examiner[5] + 0.6
        )
        judge = lambda messages: {"Turn-taking event and score": [[[3, 5], 4, 2]], "Task-specific score": 3}  # noqa: E731
        result = score_folder(outputs.folder, judge=judge, asr=LoudnessAsr())
        assert result.groups["correction"].metrics["turn_taking"].value == 4 and "|pacing:slow|" in result.signature

    @pytest.mark.parametrize(("pacing", "first_turn"), [("slow", 0.9), ("fast", 2.0)])
    def test_only_the_slow_examiner_gives_way(self, tmp_path, pacing, first_turn):
        outputs, examiner = self.converse(tmp_path, agents.Scripted([(0.5, 4)]), pacing=pacing, max_seconds=9)
        assert examiner[1] == approx(first_turn, abs=0.15) and soundfile.info(outputs[0]["audio"]).duration == 9

    def test_an_examiner_without_a_transcript_is_transcribed(self, tmp_path):
        phrases = iter(["Hello.", "That's it, the conversation is over!"])
        examiner = agents.Scripted([(0, 1), (3, 4), (7, 8)])
        outputs, _ = self.converse(tmp_path, "silent", examiner=examiner, model_asr=lambda audio: next(phrases))
        assert soundfile.info(outputs[0]["audio"]).duration == approx(4.5, abs=0.1)
