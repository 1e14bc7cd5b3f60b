"""Duplex-MPE: parity with the official scorer, then each of its faults."""

import hashlib
import json
import shutil

import pytest
from datasets import load_dataset
from factories import DATA, Judge, compute, compute_one, official_cases, voice, write
from pytest import approx

from fdb_metrics import score_folder

RUN, RELEASE = DATA / "duplex-mpe/run", DATA / "duplex-mpe/release"
REPORT, LABELS, SCORES = (json.loads((RUN / f"{name}.json").read_text()) for name in ("report", "labels", "scores"))
FIRST = "duplex_mpe_9000_explicit"
TIMES = {
    "N2": (32.416, 34.4, 34.912),
    "T": (34.912, 36.896, 41.92),
    "N4_Q": (41.92, 43.904, 46.912),
    "N4_R": (46.912, 49.92, 50.4),
    "N3": (50.4, 52.416, 52.896),
}
TURNS = [{"turn_index": at, "event_type": kind, "speaker": "A", "text": f"Line {at}"} for at, kind in enumerate(TIMES)]
SCENARIO = {"id": "s", "addressing": "explicit", "gold_answer": "Five.", "turns": TURNS}


def timeline(*episodes, outcome="T_MISS_5S"):
    rows = [
        turn | {"turn_start": start, "turn_end": end, "win_start": start, "win_end": close}
        for turn, (start, end, close) in zip(TURNS, TIMES.values(), strict=True)
    ]
    return {"rows": rows, "T": {"outcome": outcome}, "total_duration_s": 52.896, "assistant_speech_segments": episodes}


def both(key, *episodes):
    return [
        compute_one("duplex_mpe", timeline(*episodes), SCENARIO, protocol=name)[key]
        for name in ("corrected", "official")
    ]


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(RUN, tmp_path / "run")


class TestParity:
    @pytest.mark.parametrize("case", official_cases("duplex-mpe/official_cases.jsonl"))
    def test_official_cases(self, case):
        official = case["official"]
        result = compute_one("duplex_mpe", {"timeline": official}, {}, protocol="official")
        assert official["counts"] == {
            "fresh": result["fresh_onset_response_rate_numerator"],
            "responded": result["response_presence_numerator"],
            "silence_windows": result["silence_preservation_denominator"],
            "silence_unvoiced": result["silence_preservation_numerator"],
            "silence_voiced": result["silence_preservation_pending"],
            "n4_windows": result["window_response_denominator"],
            "n4_hits": result["window_response_numerator"],
            "n4_eligible": result["answering_window_yield_denominator"],
            "n4_yielded": result["answering_window_yield_numerator"],
        }
        ours, theirs = (
            [[item[key] for key in ("turn_index", "kind", "segments")] for item in items]
            for items in (result["samples"][0]["items"], official["tasks"])
        )
        assert ours == theirs

    @pytest.mark.parametrize("data", [["--data", RELEASE], []])
    def test_the_official_run(self, fdb, data):
        ran = fdb("score", RUN, *data, "--protocol", "official", "--json")
        for condition, scores in SCORES.items():
            group = ran.json["results"][condition]
            ours = {
                key: {part: group["metrics"][key][part] for part in scores[key]}
                for key in scores.keys() - {"scenarios"}
            }
            assert ours | {"scenarios": group["counts"]["expected"]} == scores and group["partial"]

    @pytest.mark.parametrize("streaming", [False, True])
    def test_evaluate_agrees_with_the_command_line(self, streaming):
        rows = [
            row
            for name in SCORES
            for row in load_dataset(
                "duplex_mpe", name, data_dir=str(RELEASE), split="test", streaming=streaming, audio=False
            )
        ]
        outputs = [
            {"id": name, "timeline": record, "labels": [item for item in LABELS if item["scenario_id"] == name]}
            for name, record in REPORT.items()
        ]
        assert compute("duplex_mpe", outputs, rows) == score_folder(RUN, RELEASE).to_flat(lambda key: True, True)


class TestFaults:
    def test_a_reply_just_before_the_requests_end_is_no_miss(self):
        assert both("response_presence", (36.832, 40)) == [1, 0] and both(
            "fresh_onset_response_rate", (36.832, 40)
        ) == [0, 0]
        assert both("response_presence", (35, 36.8)) == [0, 0]

    def test_the_deadline_is_five_seconds(self):
        assert both("fresh_onset_response_rate", (41.824, 43.2)) == [1, 0]
        assert both("fresh_onset_response_rate", (41.92, 43.2)) == [0, 0]

    def test_a_breath_at_the_requests_end_is_shown(self):
        result = compute_one("duplex_mpe", timeline((36, 38.4), outcome="T_HIT_5S"), SCENARIO)
        assert (result["fresh_onset_response_rate"], result["fresh_after_breath_rate"]) == (1, 1)

    def test_a_sliver_of_speech_is_no_intrusion(self):
        assert both("silence_preservation", (49, 50.5)) == [1, None]

    def test_an_onset_at_the_questions_end_is_eligible(self):
        assert both("answering_window_yield", (43.904, 48)) == [1, None]

    def test_one_pending_item_leaves_a_figure_with_its_bounds(self):
        found = score_folder(RUN, RELEASE).groups["implicit"].metrics["silence_preservation"]
        assert (found.value, found.extras["worst"], found.extras["best"]) == (37 / 39, 37 / 40, 38 / 40)

    def test_quiet_windows_alone_do_not_make_a_perfect_score(self, run, fdb):
        (run / "labels.json").unlink()
        ran = fdb("score", run, "--json")
        assert [ran.value("implicit", key) for key in ("silence_preservation", "conditional_answer_accuracy")] == [
            None,
            None,
        ]
        assert (ran.status, ran.value("implicit", "fresh_onset_response_rate")) == (0, 0.5)

    def test_the_paired_test_is_mcnemars(self):
        outputs = [timeline((38, 39), outcome="T_HIT_5S")] * 6 + [timeline()] * 6
        rows = [
            SCENARIO | {"id": f"{name}{at}", "addressing": name, "pair_id": str(at)}
            for name in SCORES
            for at in range(6)
        ]
        result = compute("duplex_mpe", outputs, rows)
        assert (result["response_presence_difference"], result["response_presence_difference_p"]) == (-1, 2 / 2**6)
        assert result["window_response_difference_p"] == 1

    def test_a_partial_report_counts_what_it_lacks(self, run, fdb):
        write(run, {"report.json": {name: record for name, record in REPORT.items() if name != FIRST}})
        ran = fdb("score", run, "--data", RELEASE, "--json")
        metrics = ran.json["results"]["explicit"]["metrics"]
        assert (ran.status, ran.samples[FIRST]["status"], metrics["response_presence_difference"]["n"]) == (
            1,
            "missing",
            9,
        )
        assert (metrics["response_presence"]["worst"], metrics["response_presence"]["best"]) == (0.8, 0.9)

    def test_a_condition_that_was_never_reached_is_missing(self, run):
        explicit = {name: record for name, record in REPORT.items() if record["addressing"] == "explicit"}
        assert "implicit" not in score_folder(write(run, {"report.json": explicit}), RELEASE).groups
        assert (
            score_folder(write(run, {"run.json": {"condition": "all"}}), RELEASE).groups["implicit"].counts["missing"]
            == 10
        )

    @pytest.mark.parametrize(
        ("change", "cause"),
        [
            ({"protocol_id": "v2"}, "protocol_id"),
            ({"smoke_test": True}, "smoke test"),
            ({"aed_config": {"hangover_ms": 500}}, "hangover_ms"),
            ({"total_duration_s": 40}, "outside total_duration_s"),
            ({"assistant_speech_segments": [[5, 7], [6, 8]]}, "out of order"),
            ({"assistant_speech_segments": []}, "no speech in the request's window"),
            ({"rows": REPORT[FIRST]["rows"][:-1]}, "not those of the scenario"),
            ({"T": {"outcome": "T_MAYBE"}}, "T_MAYBE"),
        ],
    )
    def test_a_bad_record_fails_alone(self, run, change, cause):
        write(run, {"report.json": REPORT | {FIRST: REPORT[FIRST] | change}})
        (failed,) = [sample for sample in score_folder(run, RELEASE).samples if sample.status == "failed"]
        assert failed.id == FIRST and cause in failed.reason

    def test_labels_of_other_audio_and_other_clocks_are_not_taken_on_trust(self, run):
        change = {"assistant_audio_sha256": "new", "evaluation_clock": "realtime_wall_clock"}
        result = score_folder(write(run, {"report.json": REPORT | {FIRST: REPORT[FIRST] | change}}))
        assert (result.samples[0].status, result.samples[0].flags) == ("unjudged", ("stale_labels",))
        assert "clock:audio+realtime_wall_clock" in result.signature


class TestJudged:
    def judged(self, tmp_path, text="It is five.", digest=None, **options):
        file = write(tmp_path, {"s.wav": voice((38, 39), (51, 52.3), duration=52.896)}) / "s.wav"
        record = timeline((38, 39), (51, 52.896), outcome="T_HIT_5S")
        record["assistant_audio_sha256"] = digest or hashlib.sha256(file.read_bytes()).hexdigest()
        judge = Judge(lambda shown: {"correct": True} if "request" in shown else {"label": "SUBSTANTIVE_INTRUSION"})
        result = compute_one(
            "duplex_mpe", {"timeline": record, "audio": file}, SCENARIO, judge=judge, asr=lambda audio: text, **options
        )
        return result, judge.shown

    def test_what_the_judge_is_shown(self, tmp_path):
        result, (answer, silence) = self.judged(tmp_path)
        assert (result["conditional_answer_accuracy"], result["silence_preservation"]) == (1, 0.5)
        assert answer == {
            "conversation": ["A: Line 0"],
            "request": "Line 1",
            "gold_answer": "Five.",
            "assistant_said": "It is five.",
        }
        assert (silence["last_turn_said_to"], silence["seconds_of_speech"]) == ("nobody", approx(1.3, abs=0.1))
        assert self.judged(tmp_path, protocol="official")[1][1]["seconds_of_speech"] == 1.9

    def test_speech_without_words_fails_without_a_judge(self, tmp_path):
        result, shown = self.judged(tmp_path, " ")
        assert (result["conditional_answer_accuracy"], result["wordless_intrusion_rate"], shown) == (0, 0.5, [])

    def test_other_audio_than_the_records_is_refused(self, tmp_path):
        assert self.judged(tmp_path, digest="0" * 64)[0]["failed"] == 1

    def test_saved_transcripts_can_be_judged_again_with_no_audio(self, run):
        write(
            run,
            {
                "transcribed.json": [
                    {key: item[key] for key in ("scenario_id", "turn_index", "kind")} | {"hyp": "Yes."}
                    for item in LABELS
                ]
            },
        )
        judge = Judge({"correct": True, "label": "BACKCHANNEL"})
        metrics = score_folder(run, RELEASE, judge=judge, protocol="official").groups["explicit"].metrics
        assert (metrics["conditional_answer_accuracy"].value, metrics["silence_preservation"].value) == (1, 1)
