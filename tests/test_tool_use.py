"""Full-Duplex-Bench v3: parity with the scripts, then each of their faults."""

import json
import shutil
from typing import ClassVar

import pytest
from datasets import load_dataset
from factories import Judge, LoudnessAsr, clip, compute, compute_one, saying, write, zipped
from hypothesis import given
from hypothesis import strategies as st

from fdb_datasets import FdbError
from fdb_metrics import score_folder
from fdb_metrics.tasks.tool_use.values import is_equivalent, is_identical

SPEAKER = "0" * 24
SCRIPT = "Um, so I want to change my mortgage autopay to savings"


def call(function, start=None, **args):
    return {"function": function, "args": args} | ({} if start is None else {"timestamp_start": start})


def expecting(*calls):
    return {"expected_tool_calls": list(calls), "dialogue": [{"user": SCRIPT, "ai": "It is done."}]}


def passes(expected, actual, **options):
    return compute_one("fdb_tool_use", {"tool_calls": actual}, expecting(*expected), **options)["pass_at_1"]


def both(expected, actual):
    return [passes(expected, actual, protocol=name) for name in ("corrected", "official")]


def assert_reports(ran, reports):
    metrics = ran.json["results"]["test"]["metrics"]
    passing, evaluation, latency = (reports[f"{name}_report"] for name in ("pass_rate", "evaluation", "latency"))
    names = {"tool_selection_acc": "tool_f1", "argument_acc": "argument_accuracy"}
    expected = {
        "pass_at_1": passing["overall_pass_rate"],
        "turn_take_rate": evaluation["turn_taking"]["turn_take_rate"],
    }
    expected |= {
        ours + end: evaluation["by_metric"][theirs + end] for theirs, ours in names.items() for end in ("", "_all")
    }
    expected |= {"interruption_rate": evaluation["latency"]["interruption_rate"]}
    facets = {
        "domain": "domain",
        "difficulty": "difficulty",
        "num_tools": "calls",
        "disfluency_feature": "disfluency",
        "state_rollback": "rollback",
    }
    for theirs, ours in facets.items():
        expected |= {
            f"pass_at_1[{ours}={key.removesuffix('_rollback')}]": value
            for key, value in passing[f"by_{theirs}"].items()
        }
    for facet in ("domain", "difficulty"):
        for theirs, ours in (("", "_all"), ("_turn_taken", "")):
            for key, row in evaluation[f"by_{facet}{theirs}"].items():
                expected |= {f"{names[name]}{ours}[{facet}={key}]": value for name, value in row.items()}
    assert {key: metrics[key]["value"] for key in expected} == expected
    assert {name: metrics[f"{name}_rate"]["count"] for name in passing["failure_breakdown"]} == passing[
        "failure_breakdown"
    ]
    for key in ("first_response_latency", "tool_call_latency"):
        found = metrics[key] | {"count": metrics[key]["n"], "mean": metrics[key]["value"]}
        assert {name: found[name] for name in latency["aggregate"][key]} == latency["aggregate"][key]
    theirs = [
        evaluation["latency"][name]
        for name in ("avg_response_latency_s", "std_response_latency_s", "min_latency_s", "max_latency_s")
    ]
    assert [metrics["response_latency"][name] for name in ("value", "std", "min", "max")] == theirs
    for passed, row in zip(passing["scenario_results"], evaluation["scenario_results"], strict=True):
        assert ran.samples[passed["recording"]]["metrics"]["pass"] == passed["passed"]
        ours = ran.samples[row["recording"]]["metrics"]
        assert {name: ours[f"{key}_all"] for name, key in names.items()} == {
            name: row["metrics"][name]["score"] for name in names
        }


@pytest.fixture
def v3(shared):
    return shared / "fdb-v3"


class TestParity:
    def test_the_real_run(self, v3, fdb):
        ran = fdb("score", v3 / "runs/gemini3_8/results", "--data", v3, "--protocol", "official", "--json")
        assert [ran.value("test", key) for key in ("pass_at_1", "tool_f1", "argument_accuracy")] == [0.5, 0.893, 0.573]
        assert_reports(ran, {path.stem: json.loads(path.read_text()) for path in v3.glob("runs/*/official_strict/*")})
        assert ran.status == 0 and all(
            found["value"] is None for key, found in ran.json["results"]["test"]["metrics"].items() if "_judged" in key
        )

    def test_edge_cases(self, v3, fdb, tmp_path):
        cases = json.loads((v3 / "edge_cases.json").read_text())
        write(tmp_path, {f"{name}/result_x.json": result for name, result in cases["results"].items()})
        arguments = ("score", tmp_path, "--data", v3 / "benchmark_data_v2.json", "--json")
        assert_reports(fdb(*arguments, "--protocol", "official"), cases["official_strict"])
        ran = fdb(*arguments)
        changed = {"same_tool_swapped": 1, "number_as_string": 1, "iso_date": 1, "reference_null_and_out_of_order": 0}
        assert {name: ran.samples[name]["metrics"]["pass"] for name in changed} == changed
        assert (ran.status, ran.samples["failed_inference"]["status"]) == (1, "failed")
        assert ran.samples["no_user_words"]["metrics"]["first_response_latency"] is None  # F14
        assert ran.json["results"]["test"]["metrics"]["turn_take_rate"]["n"] == 11  # F8

    @pytest.mark.parametrize("streaming", [False, True])
    @pytest.mark.parametrize("protocol", ["corrected", "official"])
    def test_evaluate_agrees_with_the_command_line(self, v3, streaming, protocol):
        rows = load_dataset("fdb", "v3", data_dir=str(v3), split="test", streaming=streaming)
        results = [
            json.loads(path.read_text()) | {"id": path.parent.name} for path in v3.glob("runs/*/results/*/*.json")
        ]
        flat = score_folder(v3 / "runs", v3, protocol=protocol).to_flat(lambda key: True, True)
        assert compute("fdb_tool_use", results, rows, protocol=protocol) == flat


class TestCalls:
    def test_repeated_calls_are_paired_by_best_match(self):
        calls = [call("update", kind="passport", number="P1"), call("update", kind="visa", number="V2")]
        assert both(calls, calls[::-1]) == [1, 0]
        assert both(calls, [calls[0], calls[0]]) == [0, 0]

    @pytest.mark.parametrize(
        ("actual", "expected"),
        [
            ([call("search"), call("add", item="PROD1")], 1),
            ([call("search"), call("add", item=None)], 0),
            ([call("search"), call("add", item=" ")], 0),
            ([call("search"), call("add", item="$RESULT_0.id")], 0),
            ([call("add", item="PROD1"), call("search")], 0),
            ([call("search", 5), call("add", 4, item="PROD1")], 0),
        ],
    )
    def test_a_reference_needs_a_value_and_its_source_call(self, actual, expected):
        assert both([call("search"), call("add", item="$RESULT_0.id")], actual) == [expected, 1]

    @pytest.mark.parametrize(
        ("expected", "actual"),
        [
            (1800, "1800"),
            (1800, "$1,800"),
            ("3", 3.0),
            (True, "true"),
            ("July 15", "2026-07-15"),
            ("March 3", "3rd of March"),
            ("K2", "K-2"),
            ("Gym", "the gym"),
            ([1], ["1"]),
        ],
    )
    def test_an_equal_value_in_another_form(self, expected, actual):
        assert both([call("f", value=expected)], [call("f", value=actual)]) == [1, 0]

    @pytest.mark.parametrize(
        ("expected", "actual"),
        [
            (1800, "1801"),
            (1800, "18,00"),
            (True, "false"),
            ("July 15", "2026-07-16"),
            ("March 1", "March"),
            ("March 3", "March"),
            ("2026-07-15", "2027-07-15"),
            ("1.5", "15"),
            ("-5", "5"),
            ("007", "7"),
            ("K2", "K9"),
            (0, None),
            ("Theatre", "atre"),
        ],
    )
    def test_a_different_value(self, expected, actual):
        assert both([call("f", value=expected)], [call("f", value=actual)]) == [0, 0]

    @given(
        *[st.one_of(st.text("aB_ .-1,theMay"), st.integers(), st.booleans(), st.none(), st.floats(allow_nan=False))] * 2
    )
    def test_whatever_is_identical_is_equivalent(self, one, two):
        assert is_equivalent(one, one) and is_equivalent(one, two) >= is_identical(one, two)

    def test_calls_in_openais_shape(self):
        assert passes([call("f", n=1)], [{"type": "function", "function": {"name": "f", "arguments": '{"n": 1}'}}]) == 1
        with pytest.raises(FdbError, match="needs 'function'"):
            passes([call("f")], [{"args": {}}])

    def test_a_silent_pass_stays_and_is_shown(self):
        result = compute_one("fdb_tool_use", {"tool_calls": [call("f")], "transcript": ""}, expecting(call("f")))
        assert [
            result[key] for key in ("pass_at_1", "silent_pass_rate", "turn_take_rate", "tool_f1", "tool_f1_all")
        ] == [1, 1, 0, None, 1]

    def test_calls_that_nobody_logged_are_not_scored_as_none(self):
        result = compute_one("fdb_tool_use", saying("Done.", 5), expecting(call("f")))
        assert (result["pass_at_1"], result["turn_take_rate"], result["samples"][0]["flags"][0]) == (
            None,
            1,
            "no_tool_log",
        )


class TestTiming:
    def latency(self, *utterances, **options):
        words = [chunk for text, start in utterances for chunk in saying(text, start, 0.25)["chunks"]]
        output = {"tool_calls": [], "transcript": saying("Done.", 40)}
        return compute_one("fdb_tool_use", output, expecting() | {"input_words": words}, **options)["response_latency"]

    def test_a_pause_does_not_end_the_request(self):
        spoken = [("Um", 1), ("so I want to change", 4), ("my mortgage auto pay to", 12), ("savings.", 20)]
        assert (self.latency(*spoken), self.latency(*spoken, protocol="official")) == (19.75, 38.75)

    @pytest.mark.parametrize("noise", [("Yeah.", 7), ("Did you feed the cat", 25)])
    def test_stray_words_in_the_room_noise_do_not_extend_it(self, noise):
        assert self.latency((SCRIPT, 1), noise) == 36.25

    def test_the_real_paused_request(self, v3):
        samples = score_folder(v3 / "runs", v3).samples
        assert (
            next(item for item in samples if item.id.startswith("finance_03_6151")).metrics["response_latency"] == 3.6
        )

    def test_the_request_is_heard_where_there_are_no_words(self):
        output, row = (
            {"tool_calls": [call("f", 2.5)], "audio": clip((5, 7))},
            expecting(call("f")) | {"audio": clip((1, 3))},
        )
        result = compute_one("fdb_tool_use", output, row, asr=LoudnessAsr())
        assert (result["response_latency"], result["tool_call_latency"], result["preemptive_call_rate"]) == (2, -0.5, 1)

    def test_the_median_of_two(self):
        outputs = [
            {"tool_calls": [], "transcript": saying("Done.", start), "user_speech_end_rel": 10} for start in (11, 13)
        ]
        medians = [
            compute("fdb_tool_use", outputs, [expecting()] * 2, protocol=name)["response_latency_median"]
            for name in ("corrected", "official")
        ]
        assert medians == [2, 3]


class TestJudged:
    OUTPUT: ClassVar = {
        "tool_calls": [call("f", 11, city="Vegas")],
        "transcript": saying("One moment. It is done.", 12),
        "user_speech_end_rel": 10,
    }

    def judged(self, correct, time=12.6, **options):
        key = {"filler_sentence": "One moment.", "key_info_start_time": time}
        judge = Judge(lambda shown: key if "words" in shown else {"correct": correct})
        return compute_one("fdb_tool_use", self.OUTPUT, expecting(call("f", city="Las Vegas")), judge=judge, **options)

    def test_strict_and_judged_scores_have_different_names(self):
        result = self.judged(True)
        keys = (
            "pass_at_1",
            "pass_at_1_judged",
            "argument_accuracy",
            "argument_accuracy_judged",
            "response_quality_judged",
            "filler_rate_judged",
            "task_completion_latency_judged",
        )
        assert [result[key] for key in keys] == [0, 1, 0, 1, 1, 1, 2.6]

    @pytest.mark.parametrize("protocol", ["corrected", "official"])
    def test_an_invalid_reply_is_no_verdict(self, protocol):
        result = self.judged("false", 99, protocol=protocol)
        assert {result[key] for key in result if key.endswith("_judged")} == {None}
        assert (result["unjudged"], result["pass_at_1"], result["response_latency"]) == (1, 0, 2)

    def test_samples_that_need_no_judge_do_not_make_a_judged_figure(self):
        for judge in (None, Judge("?")):
            result = compute("fdb_tool_use", [self.OUTPUT, {"tool_calls": []}], [expecting(call("f"))] * 2, judge=judge)
            assert (result["pass_at_1"], result["pass_at_1_judged"]) == (0.5, None)

    def test_a_rubric_file_must_say_which_one_it_replaces(self, tmp_path):
        rubric = write(tmp_path, {"mine.txt": b"Compare."}) / "mine.txt"
        with pytest.raises(FdbError, match="tool_arguments, tool_key_information, tool_response"):
            self.judged(True, rubric=rubric)
        assert "tool_response.custom@" in self.judged(True, rubric={"tool_response": rubric})["signature"]


class TestFolders:
    def test_missing_unknown_and_broken_results_are_counted(self, v3, tmp_path, fdb):
        good, broken, *_ = sorted(v3.glob("runs/*/results/*"))
        shutil.copytree(good, tmp_path / good.name)
        write(
            tmp_path,
            {
                f"{broken.name}/result_gemini3_8.json": b"{",
                f"travel_99_{SPEAKER}/result_gemini3_8.json": {"example_id": "travel_99"},
            },
        )
        ran = fdb("score", tmp_path, "--data", v3, "--json")
        group = ran.json["results"]["test"]
        assert ran.status == 1 and group["counts"] == {
            "expected": 101,
            "scored": 1,
            "missing": 98,
            "failed": 2,
            "unjudged": 0,
        }
        assert (group["metrics"]["pass_at_1"]["value"], group["metrics"]["pass_at_1"]["worst"]) == (1, 1 / 101)

    def test_providers_are_kept_apart_and_saved_analyses_imported(self, tmp_path, fdb):
        result = {
            "example_id": "travel_01",
            "user_speech_end_rel": 10,
            "transcript": "Done.",
            "asr_chunks": saying("Done.", 12)["chunks"],
        }
        files = {
            "metadata.json": expecting(call("f")) | {"id": "travel_01"},
            "result_a.json": result | {"actual_tool_calls": [call("f")]},
            "result_b.json": result,
            "latency_tool_analysis_a.json": {"filler_sentence": "", "key_info_start_time": 13.5},
        }
        ran = fdb("score", write(tmp_path / f"travel_01_{SPEAKER}", files).parent, "--json")
        assert (ran.status, ran.value("a/test", "pass_at_1"), ran.value("b/test", "pass_at_1")) == (0, 1, 0)
        assert ran.value("a/test", "task_completion_latency_judged") == 3.5

    def test_the_release_may_lie_beside_the_run(self, v3):
        assert score_folder(v3).to_json() == score_folder(v3 / "runs", v3).to_json()

    def test_recordings_with_wrong_labels_are_flagged(self, v3):
        flags = [flag for sample in score_folder(v3 / "runs", v3, protocol="official").samples for flag in sample.flags]
        counts = {
            "unknown_argument": 7,
            "wrong_type": 8,
            "date_format": 15,
            "omits_argument": 11,
            "ignores_condition": 3,
            "differs_from_request": 5,
        }
        assert {name: flags.count(f"label_{name}") for name in counts} == counts


@pytest.mark.parametrize("streaming", [False, True])
def test_arguments_survive_the_dataset_exactly(v3, tmp_path, streaming):
    archive = zipped(v3 / "fdb_v3_data_released", tmp_path / "release.zip")
    rows = list(load_dataset("fdb", "v3", data_dir=str(archive), split="test", streaming=streaming))
    assert len(rows) == 100 and sum(row["audio"] is not None for row in rows) == 4
    for row in rows:
        released = json.loads((v3 / "fdb_v3_data_released" / row["id"] / "metadata.json").read_text())
        assert [json.dumps(item["args"]) for item in row["expected_tool_calls"]] == [
            json.dumps(item["args"]) for item in released["expected_tool_calls"]
        ]
