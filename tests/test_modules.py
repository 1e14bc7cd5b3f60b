"""The `evaluate` interface."""

import json
import subprocess
import sys
from pathlib import Path

import evaluate
import numpy as np
import pytest
import soundfile
import torch
from datasets import Audio, Dataset, load_dataset
from factories import PAUSE, LoudnessAsr, clip, compute, compute_one, interruption, listening, python, said, turn, voice

import fdb_metrics
from fdb_metrics import FdbError, modules

TALKS, SILENT = said((3.0, 5.0)), said()


def test_the_result_has_intervals_counts_and_a_signature():
    result = evaluate.load("fdb_takeover").compute(predictions=[TALKS] * 8 + [SILENT] * 2, references=[PAUSE] * 10)
    assert (result["takeover_rate"], result["takeover_rate_n"]) == (0.8, 10)
    assert result["takeover_rate_ci"] == pytest.approx([0.4902, 0.9433], abs=1e-4)  # Wilson's, from tables
    counts = [result[key] for key in ("expected", "scored", "missing", "failed", "unjudged")]
    assert counts == [10, 10, 0, 0, 0]
    assert (result["partial"], result["comparable"]) == (True, False)
    assert result["signature"].startswith(f"fdb-eval:{fdb_metrics.__version__}|protocol:corrected|data:")
    assert "|asr:supplied|detector:none|" in result["signature"]
    assert "samples" not in result and "takeover_rate_worst" not in result
    assert json.loads(json.dumps(result)) == result


def test_the_interval_of_a_mean_matches_theory():
    onsets = np.random.default_rng(1).normal(4, 0.5, 400)
    result = compute("fdb_latency", [said((onset, onset + 2)) for onset in onsets], [turn(1.0)] * 400)
    margin = 1.96 * onsets.std() / 20
    assert result["latency_ci"] == pytest.approx([onsets.mean() - 1 - margin, onsets.mean() - 1 + margin], abs=0.005)


def test_other_annotations_give_another_signature():
    assert len({compute_one("fdb_latency", TALKS, turn(end))["signature"] for end in (1.0, 1.0, 2.0)}) == 2


@pytest.mark.parametrize(("reference", "worst", "best"), [(PAUSE, 0.75, 0.25), (turn(2.0), 0.25, 0.75)])
def test_unscored_samples_are_counted_and_bound_the_rate(reference, worst, best, tmp_path, caplog):
    (tmp_path / "empty.wav").touch()
    result = compute("fdb_takeover", [TALKS, SILENT, None, tmp_path / "empty.wav"], [reference] * 4)
    assert (result["takeover_rate"], result["takeover_rate_worst"], result["takeover_rate_best"]) == (0.5, worst, best)
    assert (result["scored"], result["missing"], result["failed"]) == (2, 1, 1)
    assert "empty.wav: the file is empty" in caplog.text


def test_subsets_and_tasks_are_never_pooled():
    references = [PAUSE | {"subset": "candor_pause_handling"}, {"id": "synthetic_pause_handling/7"}, turn(1.0)]
    result = compute("fdb_takeover", [TALKS, SILENT, TALKS], references)
    assert "takeover_rate" not in result
    groups = ("candor_pause_handling", "synthetic_pause_handling", "smooth_turn_taking")
    assert [result[f"{group}/takeover_rate"] for group in groups] == [1, 0, 1]
    assert [result[f"{group}/scored"] for group in groups] == [1, 1, 1]


def test_add_add_batch_and_compute_accumulate_and_then_start_afresh():
    metric = evaluate.load("fdb_latency")
    metric.add(prediction=TALKS, reference=turn(2.0))
    metric.add_batch(predictions=[TALKS], references=[turn(1.0)])
    assert len(metric) == 2
    assert metric.compute(predictions=[TALKS], references=[turn(0.0)])["latency"] == 2
    assert metric.compute(predictions=[TALKS], references=[turn(2.5)])["latency"] == 0.5
    with pytest.raises(FdbError, match="nothing to score"):
        metric.compute()


def test_a_failed_compute_can_be_retried_but_never_joins_other_samples():
    metric = evaluate.load("fdb_takeover")
    for inputs, rate in (({}, 1), ({"predictions": [SILENT], "references": [PAUSE]}, 0)):
        metric.add(prediction=TALKS, reference=PAUSE)
        with pytest.raises(FdbError, match="Did you mean 'protocol'"):
            metric.compute(protocl="official")
        result = metric.compute(**inputs)
        assert (result["takeover_rate"], result["scored"]) == (rate, 1)


def test_a_refused_batch_loses_nothing_and_adds_nothing():
    metric = evaluate.load("fdb_takeover")
    metric.add(prediction=TALKS, reference=PAUSE)
    with pytest.raises(FdbError, match=r"predictions\[1\]"):
        metric.add_batch(predictions=[SILENT, {"text": "no times"}], references=[PAUSE] * 2)
    assert metric.compute()["takeover_rate"] == 1


def test_combine_with_add_and_with_one_shot_iterators():
    combined = evaluate.combine(["fdb_takeover", "fdb_latency"])
    combined.add(prediction=TALKS, reference=turn(2.0))
    predictions, references = (clip((3, 5)) for _ in range(1)), iter([turn(1.0)])
    result = combined.compute(predictions=predictions, references=references, protocol="official", asr=LoudnessAsr())
    assert (result["takeover_rate"], result["latency"], result["fdb_latency_scored"]) == (1, 1.5, 2)


@pytest.mark.parametrize("name", modules.NAMES)
def test_loading_by_path_gives_the_same_module(name):
    by_path, by_name = evaluate.load(str(Path(modules.__file__).parent / name)), evaluate.load(name)
    assert by_path.name == by_name.name == name
    reference = {"task": by_name.scope.tasks[-1], "events": [[1, 2]], "expected_tool_calls": []}
    prediction = None if name == "duplex_mpe" else {"transcript": TALKS, "speech": [[3, 5]], "duration": 8}
    inputs = {"predictions": [prediction], "references": [reference]}
    assert by_path.compute(**inputs) == by_name.compute(**inputs)


@pytest.mark.parametrize(
    "imports",
    ["import fdb_metrics, evaluate, datasets", "import evaluate, datasets, fdb_metrics; fdb_metrics.register()"],
)
def test_names_resolve_in_any_import_order_and_directory(imports, tmp_path):
    code = f"{imports}; print(evaluate.load('fdb_latency').name, datasets.get_dataset_config_names('fdb'))"
    assert python(code, cwd=tmp_path).strip() == "fdb_latency ['v1.0', 'v1', 'v1.5', 'demo', 'v2', 'v3']"


def test_two_processes_give_the_result_of_one(tmp_path):
    code = """
import sys, evaluate, fdb_metrics
rank = int(sys.argv[1])
metric = evaluate.load("fdb_latency", num_process=2, process_id=rank, experiment_id="e", cache_dir=sys.argv[2])
words = {"chunks": [{"text": "hi", "timestamp": [3 + rank, 6]}]}
result = metric.compute(predictions=[words], references=[{"task": "smooth_turn_taking", "events": [[2, 2]]}])
print(result and (result["latency"], result["scored"]))
"""
    ranks = [subprocess.Popen([sys.executable, "-c", code, rank, tmp_path], stdout=subprocess.PIPE) for rank in "01"]
    assert [rank.communicate(timeout=120)[0].strip() for rank in ranks] == [b"(1.5, 2)", b"None"]


@pytest.mark.parametrize("form", ["streaming", "prepared", "columns", "rows", "numpy"])
def test_references_are_dataset_rows_as_they_come_and_pair_by_id(form):
    data = load_dataset("fdb", "demo", split="smooth_turn_taking", streaming=form == "streaming")
    outputs = [{"id": row["id"], "transcript": said((row["events"][0]["start"] + 0.5, 9))} for row in data]
    convert = {"columns": lambda: data[:], "rows": lambda: list(data), "numpy": lambda: data.with_format("numpy")}
    result = compute("fdb_latency", reversed(outputs), convert.get(form, lambda: data)())
    assert [sample["metrics"]["latency"] for sample in result["samples"]] == [0.5] * 3
    assert [sample["id"] for sample in result["samples"]] == [f"smooth_turn_taking/{number}" for number in "123"]


def test_every_form_of_audio_gives_the_same_verdict(tmp_path):
    samples, path = voice((3, 5)), tmp_path / "output.wav"
    soundfile.write(path, samples, 16000)
    column = Dataset.from_dict({"audio": [str(path)]}).cast_column("audio", Audio())
    forms = [
        path,
        str(path),
        {"path": str(path), "bytes": None},
        {"path": "gone.wav", "bytes": path.read_bytes()},
        {"array": samples, "sampling_rate": 16000},
        {"array": samples.tolist(), "sampling_rate": 16000},
        {"array": (samples * 32767).astype(np.int16), "sampling_rate": 16000},
        {"array": np.stack([samples, 0 * samples], axis=1).astype(np.float64), "sampling_rate": 16000},
        (torch.from_numpy(samples)[None].to(torch.bfloat16), 16000),
        column[0]["audio"],
        column[0],
    ]
    result = compute("fdb_latency", forms, [turn(2.0)] * len(forms), asr=LoudnessAsr())
    assert [sample["metrics"]["latency"] for sample in result["samples"]] == [1] * len(forms)


def test_two_voices_in_a_datasets_value_are_not_mixed(tmp_path):
    soundfile.write(tmp_path / "both.wav", np.stack([voice((0, 2)), voice((3, 5))], axis=1), 16000)
    column = Dataset.from_dict({"audio": [str(tmp_path / "both.wav")]}).cast_column("audio", Audio())
    with pytest.raises(FdbError, match="--channel"):
        compute("fdb_latency", column, [turn(2.0)], asr=LoudnessAsr())
    assert compute("fdb_latency", column, [turn(2.0)], asr=LoudnessAsr(), channel=1)["latency"] == 1


def named(name, value):
    return {"id": name} | value


@pytest.mark.parametrize(
    ("name", "predictions", "references", "message"),
    [
        ("fdb_takeover", [TALKS], [PAUSE] * 2, "1 predictions for 2 references"),
        ("fdb_takeover", [named("a", TALKS)], [named("b", PAUSE)], "ids do not match"),
        ("fdb_takeover", [named("a", TALKS)] * 2, [named("a", PAUSE), named("b", PAUSE)], "'a' occurs more than once"),
        ("fdb_takeover", [named("a", TALKS), None], [named("a", PAUSE)] * 2, "'a' occurs more than once"),
        ("fdb_takeover", [TALKS], [{"task": "overlap"}], "fdb_overlap_behavior"),
        ("fdb_latency", [TALKS], [PAUSE], "scored by fdb_takeover"),
        ("fdb_backchannel", [TALKS], [interruption(1, 2)], "scored by fdb_interruption"),
        ("fdb_takeover", [TALKS], [{}], "'task' must be one of"),
        ("fdb_latency", [TALKS], [{"task": "smooth_turn_taking"}], "needs 'events'"),
        ("fdb_takeover", ["Hello there."], [PAUSE], "not an audio or JSON file"),
        ("fdb_takeover", [np.zeros(9)], [PAUSE], "not audio with a sampling rate"),
        ("fdb_takeover", [{"transcrpt": TALKS}], [PAUSE], "not a prediction"),
        ("fdb_takeover", [said((3200, 5400))], [PAUSE], "in seconds"),
        ("fdb_takeover", [said((float("nan"), 1))], [PAUSE], "word-timed transcript"),
        ("fdb_takeover", TALKS, [PAUSE], "iterable of samples"),
        ("fdb_backchannel", [TALKS], [listening()], "needs 'audio', or 'speech' and 'duration'"),
        ("fdb_backchannel", [{"transcript": TALKS, "speech": [[3, 5]]}], [listening()], "'duration'"),
    ],
)
def test_bad_input_is_named(name, predictions, references, message):
    with pytest.raises(FdbError, match=message):
        compute(name, predictions, references)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "oficial"}, "corrected or official"),
        ({"lead_in": -1}, "lead_in"),
        ({"judge": "x"}, "OPENAI_API_KEY"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(FdbError, match=message):
        compute_one("fdb_takeover", TALKS, PAUSE, **options)


def test_an_option_given_to_load_is_not_swallowed():
    with pytest.raises(FdbError, match=r"Pass protocol to compute\(\)"):
        evaluate.load("fdb_takeover", protocol="official")
    with pytest.raises(FdbError, match="no configs"):
        evaluate.load("fdb_takeover", "official")


def test_a_spent_iterator_is_not_counted_twice():
    metric, predictions = evaluate.load("fdb_takeover"), iter([TALKS])
    metric.add_batch(predictions=predictions, references=[PAUSE])
    with pytest.raises(FdbError, match="already been added"):
        metric.add_batch(predictions=predictions, references=[PAUSE])


def test_text_that_is_not_valid_unicode_is_still_scored():
    assert compute_one("fdb_takeover", [{"text": "caf\udce9", "timestamp": [1, 3]}], PAUSE)["takeover_rate"] == 1


def test_an_interruption_that_ends_before_it_starts_fails_its_sample():
    assert "ends before it starts" in compute_one("fdb_interruption", TALKS, interruption(4, 1))["samples"][0]["reason"]
