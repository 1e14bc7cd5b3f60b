"""Full-Duplex-Bench v2: parity with the scripts, then each of their faults."""

import json

import numpy as np
import pytest
from datasets import load_dataset
from factories import Judge, LoudnessAsr, compute, compute_one, official_cases, said, saying, voice, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fdb_datasets import FdbError
from fdb_metrics import score_folder
from fdb_metrics.tasks.dialogue.replies import EVENTS, TASK_SCORE, read_as_the_scripts, read_loosely

CASES = official_cases("fdb_v2_official_cases.jsonl")
REPLIES = {case.id: case.values[0]["reply"] for case in CASES}
TASK = {"id": "Correction.001", "staged_reveal": {"T1": "Order tea.", "T2": "Change it.", "T3": "Ask.", "T4": "End."}}
NAMES = {"TT": "turn_taking", "IF": "instruction_following"}


def reply(*turns, task=3):
    return {EVENTS: [[[start, end], one, two] for start, end, one, two in turns], TASK_SCORE: task}


def talk(closing=20.0):
    examiner = saying("One tea please.", 1)["chunks"] + saying("The conversation is over.", closing)["chunks"]
    return {"examiner": examiner, "transcript": saying("Here it is.", 4)["chunks"] + saying("Farewell.", 30)["chunks"]}


def assert_rows(result, official):
    row = official["score"]
    assert (result["turn_taking"], result["instruction_following"], result["task_score"]) == (
        row["avg_turn_taking"],
        row["avg_instruction_following"],
        row["avg_task_specific"],
    )
    assert (result["turn_taking_n"], result["task_score_n"]) == (row["n_events"], row["n_files"])
    bins = {NAMES[key[:2]] + key[2:]: value for key, value in official["score_time_binned"].items() if "[" in key}
    assert len(bins) == 16 and {key: result[key] for key in bins} == bins


class TestParity:
    @pytest.mark.parametrize("imported", [True, False])
    @pytest.mark.parametrize("case", CASES)
    def test_official_cases(self, case, imported):
        prediction, judge = ({"labels": case["reply"]}, None) if imported else (talk(), Judge(case["reply"]))
        result = compute_one("fdb_dialogue", prediction, TASK, protocol="official", judge=judge)
        if case["id"] == "out_of_range":  # an invalid reply is no verdict
            assert (result["turn_taking"], result["task_score"], result["unjudged"]) == (None, None, 1)
            return
        assert_rows(result, case["official"])
        metrics = result["samples"][0]["metrics"]
        assert (
            metrics.get("turn_taking_of_lasting_turns", metrics.get("turn_taking"))
            == case["official"]["score_time"]["avg_turn_taking"]
        )
        assert result["unjudged"] == (None in case["official"]["score"].values())

    def test_the_real_result(self, shared):
        (expected,) = json.loads((shared / "fdb-v2/expected.json").read_text()).values()
        assert_rows(score_folder(shared / "fdb-v2/examples", protocol="official").to_flat(lambda key: True), expected)


class TestFaults:
    def test_the_judge_sees_both_sides_times_and_nothing_after_the_closing_phrase(self):
        judge = Judge(reply((4, 5, 4, 4)))
        for protocol in ("corrected", "official"):
            for closing in (10, 20):
                compute_one("fdb_dialogue", talk(closing), TASK, judge=judge, protocol=protocol)
        assert [(turn["speaker"], turn["start"]) for turn in judge.shown[0]["turns"]] == [
            ("examiner", 1),
            ("system", 4),
            ("examiner", 10),
        ]
        assert judge.shown[0] != judge.shown[1] and judge.shown[2] == judge.shown[3]
        assert "Farewell" in judge.shown[2]["system_text"] and judge.shown[0]["examiner_goals"] == TASK["staged_reveal"]

    def test_turns_after_the_closing_phrase_do_not_count(self):
        result = compute_one("fdb_dialogue", talk() | {"labels": reply((4, 5, 2, 1), (30, 31, 5, 5))}, TASK)
        assert (result["turn_taking"], result["turn_taking[30-45]"], result["closed_rate"]) == (2, None, 1)

    def test_without_times_they_are_matched_in_order(self, shared, fdb):
        ran = fdb("score", shared / "fdb-v2/examples", "--json")
        assert [ran.value("daily", key) for key in ("turn_taking", "instruction_following", "task_score")] == [
            2.5,
            2,
            None,
        ]

    @pytest.mark.parametrize(
        "name",
        [
            "objects",
            "string_items",
            "wrapped_colon",
            "colon_bracketed_scores",
            "score_pair",
            "trailing_comma",
            "string_scores",
            "brace_interval",
            "start_end_object",
            "two_intervals_colon",
            "fenced",
            "clock_times",
        ],
    )
    def test_no_turn_vanishes(self, name):
        result = compute_one("fdb_dialogue", {"labels": REPLIES[name]}, TASK)
        assert (result["turn_taking"], result["instruction_following"], result["task_score"], result["scored"]) == (
            4,
            5,
            3,
            1,
        )

    @pytest.mark.parametrize("name", ["fractional", "fractional_colon"])
    def test_fractions_are_kept(self, name):
        result = compute_one("fdb_dialogue", {"labels": REPLIES[name]}, TASK)
        assert (result["turn_taking"], result["instruction_following"], result["task_score"]) == (4.5, 3.9, 3.5)

    @pytest.mark.parametrize(
        "text", [REPLIES["truncated"], REPLIES["out_of_range"], reply(), reply((1, 2, 3, 3), task=None)]
    )
    def test_an_incomplete_reply_is_asked_for_again(self, text):
        judge = Judge(text)
        result = compute_one("fdb_dialogue", talk(), TASK, judge=judge)
        assert (result["unjudged"], result["turn_taking"], len(judge.shown)) == (1, None, 3)

    def test_a_turn_of_no_length_does_not_count(self):
        assert compute_one("fdb_dialogue", {"labels": REPLIES["zero_length"]}, TASK)["turn_taking"] == 5

    def test_a_silent_system_lowers_the_average(self):
        outputs, rows = [talk(), talk() | {"transcript": said()}], [TASK, TASK | {"id": "Correction.002"}]
        result = compute("fdb_dialogue", outputs, rows, judge=Judge(reply((4, 5, 5, 5), task=5)))
        assert (result["turn_taking"], result["task_score"], result["silent_rate"]) == (3, 3, 0.5)
        assert compute("fdb_dialogue", outputs, rows, judge=Judge("?"))["turn_taking"] is None

    def test_turns_are_pooled_and_conversations_resampled(self):
        outputs = [{"labels": reply(*[(at, at + 1, 5, 5) for at in range(30)])}, {"labels": reply((20, 22, 1, 1))}]
        result = compute("fdb_dialogue", outputs, [{"split": "Safety"}] * 2)
        assert (result["turn_taking"], result["turn_taking[15-30]"]) == approx((151 / 31, 77 / 17))
        assert result["turn_taking_ci"] == [1, 5]

    def test_pacings_and_splits_are_never_pooled(self):
        outputs = [
            {"id": TASK["id"], "labels": reply((1, 2, score, 1)), "pacing": name}
            for name, score in (("fast", 2), ("slow", 4))
        ]
        result = compute("fdb_dialogue", outputs, [TASK] * 2)
        assert (result["fast/correction/turn_taking"], result["slow/correction/turn_taking"]) == (2, 4)
        assert "pacing:fast+slow" in result["signature"]

    @given(
        st.lists(
            st.sampled_from(
                [
                    *'[]{}:,"',
                    "1",
                    "4.5",
                    "1:02",
                    " ",
                    "null",
                    f'"{EVENTS}": [',
                    f'"{TASK_SCORE}":',
                    "```",
                    "1e999",
                    "9" * 40,
                ]
            )
        )
    )
    def test_any_reply_gives_scores_in_range_or_a_clear_error(self, pieces):
        for read in (read_loosely, read_as_the_scripts):
            try:
                scores = read(f'{{"{EVENTS}": [' + "".join(pieces))
            except FdbError:
                continue
            assert all(1 <= score <= 5 for turn in scores.turns for score in turn[2:])


class TestFolders:
    def test_nested_results_keep_their_bins(self, tmp_path, fdb):
        for system, score in (("moshi", 2), ("other", 4)):
            write(
                tmp_path / system / "EntityTracking",
                {"EntityTracking.001.json": reply((1, 2, score, 3)), "EntityTracking.001_processed.json": reply()},
            )
        ran = fdb("score", tmp_path, "--json")
        assert [ran.value(f"{name}/entity_tracking", "turn_taking[0-15]") for name in ("moshi", "other")] == [2, 4]

    @pytest.mark.parametrize(
        "place", ["Safety/Safety.privacy.001", "alignment/safety/privacy/Safety.privacy.001/session_1"]
    )
    def test_a_run_is_judged_from_its_stereo_recording(self, tmp_path, place):
        write(tmp_path / place, {"combined.wav": np.stack([voice((1, 3)), voice((4, 6))], 1), "prompt.json": TASK})
        judge = Judge(reply((4, 6, 4, 3)))
        result = score_folder(tmp_path, judge=judge, asr=LoudnessAsr()).to_json()
        assert result["results"]["safety"]["metrics"]["turn_taking"]["value"] == 4
        assert [(turn["speaker"], turn["start"]) for turn in judge.shown[0]["turns"]] == [
            ("examiner", 1),
            ("system", 4),
        ]

    def test_results_join_their_run_and_absent_tasks_are_missing(self, tmp_path, shared, fdb):
        write(
            tmp_path / "run/Correction/Correction.001", {"A.json": talk()["examiner"], "B.json": talk()["transcript"]}
        )
        write(tmp_path / "results/Correction", {"Correction.001.json": reply((4, 5, 2, 1), (30, 31, 5, 5))})
        data = shared / "fdb-v2/prompts_staged_200.json"
        for arguments in ([tmp_path], [tmp_path / "run", "--labels", tmp_path / "results"]):
            ran = fdb("score", *arguments, "--data", data, "--json")
            assert (ran.status, ran.value("correction", "turn_taking")) == (1, 2)
            assert ran.json["results"]["correction"]["counts"]["missing"] == 49
        assert fdb("score", tmp_path / "run").status == 2  # there is nothing without a judge

    def test_dataset_rows_are_references(self, shared):
        rows = load_dataset("fdb", "v2", data_dir=str(shared / "fdb-v2"), streaming=True)
        assert {name: len(list(split)) for name, split in rows.items()} == dict.fromkeys(rows, 50) and len(rows) == 4
        result = compute("fdb_dialogue", [talk()] * 200, rows, judge=Judge(reply((4, 5, 4, 3))))
        assert (result["daily/task_score"], result["safety/task_score"], result["safety/partial"]) == (None, 3, False)
