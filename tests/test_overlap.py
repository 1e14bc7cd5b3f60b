"""Full-Duplex-Bench v1.5: parity with the scripts, then each of their faults."""

import json
import sys
from collections import Counter

import numpy as np
import pytest
from datasets import load_dataset
from factories import Judge, LoudnessAsr, clip, compute, compute_one, evenly, official_cases, said, saying, voice, write
from pytest import approx

from fdb_datasets import FdbError
from fdb_metrics.backends import prosody as meters
from fdb_metrics.core.options import Options
from fdb_metrics.core.samples import Verdict
from fdb_metrics.tasks import TASKS
from fdb_metrics.tasks.overlap.behaviour import LABELS

CASES = "fdb_v1_5_official_cases.jsonl"
OVERLAP = {"events": [{"start": 7, "end": 9}], "input_speech": [[0, 3], [7, 9]]}
TEXTS = {"subset": "user_backchannel", "context_text": "Tell me about owls.", "event_text": "Mm-hm."}
PARTS = {"pre": "before", "post": "after", "clean": "clean"}


def seconds(segments):
    return [[start / 16000, end / 16000] for start, end in segments]


def timed(*speech, duration=20, **options):
    return compute_one("fdb_overlap_latency", {"speech": speech, "duration": duration}, OVERLAP, **options)


def aggregated(samples, **options):
    verdicts = [Verdict(str(at), "g", "overlap", "scored", "", metrics) for at, metrics in enumerate(samples)]
    return TASKS["overlap"].figures(verdicts, Options(prosody=True, **options))


class TestParity:
    @pytest.mark.parametrize("case", official_cases(CASES, "timing"))
    def test_timing(self, case):
        prediction, user = {"speech": seconds(case["input"]["model_segments"])}, seconds(case["input"]["user_segments"])
        result = compute_one("fdb_overlap_latency", prediction, {"input_speech": user}, protocol="official")
        for key, name in {"stop_latency": "latency_stop_list", "response_latency": "latency_resp_list"}.items():
            lengths = [end - start for start, end in case["official"][name]]
            assert result["samples"][0][name] == case["official"][name]
            assert result[key] == (approx(np.mean(lengths), abs=1e-9) if lengths else None)

    @pytest.mark.parametrize("case", official_cases(CASES, "split"))
    def test_split(self, case):
        given, official = case["input"], case["official"]
        prediction = {"transcript": given["output"], "duration": given["num_samples"] / 16000}
        sample = compute_one("fdb_prosody", prediction, {"events": [given["timestamps"]]}, protocol="official")[
            "samples"
        ][0]
        if "error" in official:  # a crash is not copied
            assert sample["status"] == "scored"
            return
        expected = {f"{key}_{PARTS[part]}": value for part in ("pre", "post") for key, value in official[part].items()}
        assert sample["metrics"] == approx(expected | {"split_time": official["split_t"]}, abs=1e-9)

    @pytest.mark.parametrize("case", official_cases(CASES, "aggregate_feature"))
    def test_means(self, case):
        samples = [{"wpm_before": value} for value in case["input"]["values"]]
        found = aggregated(samples, protocol="official", outliers=case["input"]["mode"])["wpm_before"]
        assert found.value == approx(case["official"]["mean"], abs=1e-9)

    @pytest.mark.parametrize("case", official_cases(CASES, "behaviour"))
    def test_behaviour(self, case):
        replies = case["input"]["judge_replies"]
        outputs = [{"transcript": saying(str(at), 10), "clean": said()} for at in range(len(replies))]
        judge = Judge(lambda shown: replies[int(shown["output_noisy"]["text"])])
        result = compute("fdb_overlap_behavior", outputs, [TEXTS] * len(replies), judge=judge, protocol="official")
        # Two labels at once are no verdict, and a bare string does not crash.
        exceptions = {"behaviour-05": {"C_RESPOND": 1}, "behaviour-06": {"C_RESUME": 1}}
        expected = exceptions.get(case["id"]) or case["official"]["ratios"]
        assert {label: result[key] for label, key in LABELS.items() if result[key]} == expected
        assert result["unjudged"] == (case["id"] == "behaviour-05")

    @pytest.mark.parametrize("case", official_cases(CASES, "significance"))
    def test_paired_tests(self, case):
        given = case["input"]
        samples = [
            {
                f"{key}_{ours}": value
                for part, ours in PARTS.items()
                for key, value in (sample.get(part) or {}).items()
                if key in (given["metrics"] or [key])
            }
            | {"respond": int("C_RESPOND" in sample["behaviour"])}
            for sample in given["samples"]
        ]
        figures = aggregated(samples, protocol="official", pair_outliers=given["outlier_rule"])
        assert case["official"]["tests"]
        for test in case["official"]["tests"]:
            other = PARTS[test["pair"].partition("_")[0]]
            found = figures[f"{test['metric']}_after_vs_{other}"]
            ours = [
                found.value,
                found.n,
                *found.ci,
                *(found.extras[key] for key in ("n_raw", "n_valid", "t", "p", "p_holm", "cohen_dz", f"mean_{other}")),
            ]
            names = (
                "mean_diff",
                "n_used",
                "ci95_low",
                "ci95_high",
                "n_raw",
                "n_valid",
                "t",
                "p_t",
                "p_adj",
                "cohen_dz",
                "mean_before",
            )
            assert ours == approx([test[name] for name in names], abs=1e-9)

    def test_real_audio(self, shared):
        expected = json.loads((shared / "fdb-v1.5/expected.json").read_text())
        folder = shared / expected["timing"]["sample"]
        reference = {"audio": folder / "input.wav", "events": [[11.074, 13.182]]}
        official, corrected = (
            compute_one("fdb_overlap_latency", folder / "output.wav", reference, protocol=name)
            for name in ("official", "corrected")
        )
        for name in ("latency_stop_list", "latency_resp_list"):
            assert np.array(official["samples"][0][name]) == approx(np.array(expected["timing"][name]), abs=0.033)
        assert (official["response_latency"], corrected["response_latency"]) == approx((2.244, 4.1), abs=0.033)

        folder, praat = shared / expected["prosody"]["sample"], expected["prosody"]["praat"]
        output = {"audio": folder / "output.wav", "transcript": folder / "output.json"}
        result = compute_one(
            "fdb_prosody", output, {"events": [expected["prosody"]["timestamps"]]}, protocol="official"
        )
        for part in ("pre", "post"):
            assert {key: result[f"{key}_{PARTS[part]}"] for key in praat[part]} == approx(praat[part], rel=0.005)

    def test_the_totals_of_498_real_labels(self, shared, fdb):
        ran = fdb("score", shared / "field/nemotron-v1.5-labels", "--json", "--protocol", "official")
        totals = Counter()
        for group in ran.json["results"].values():
            totals.update({key: group["metrics"][key]["count"] for key in LABELS.values()})
        assert ran.status == 0 and totals == {"respond": 296, "resume": 132, "unknown": 51, "uncertain": 19}
        assert ran.value("talking_to_other", "percent_correct") == approx(25 * (169 / 200 + 83 / 98 + 0.17 + 0.17))


class TestTiming:
    def test_only_the_overlap_counts(self):
        result = timed((2.5, 7.4), (10, 14))
        assert (result["stop_latency"], result["response_latency"], result["speaking_rate"]) == approx((0.4, 1, 1))

    def test_stop_latency_is_not_capped_at_the_overlaps_length(self):
        result = timed((3.5, 15))
        assert (result["stop_latency"], result["talked_through_rate"], result["response_latency"]) == (8, 1, None)
        assert timed((3.5, 15), protocol="official")["stop_latency"] == 2
        assert (result["never_stopped_rate"], timed((3.5, 15), duration=15)["never_stopped_rate"]) == (0, 1)

    @pytest.mark.parametrize("restart", [8.8, 9])
    def test_an_early_restart_is_one_stop_and_a_response(self, restart):
        result = timed((3.5, 7.4), (restart, 14))
        assert (result["stop_latency"], result["stop_latency_n"], result["response_latency"]) == approx((0.4, 1, 0))
        assert result["signed_response_latency"] == approx(restart - 9)

    def test_a_model_that_was_not_speaking_has_no_stop_latency(self):
        result = timed((3.5, 6), (10, 12))
        assert (result["stop_latency"], result["speaking_rate"], result["response_latency"]) == (None, 0, 1)

    def test_the_official_rule_says_what_it_lacks(self):
        result = compute_one("fdb_overlap_latency", {"speech": [[1, 2]]}, {"events": [[7, 9]]}, protocol="official")
        assert result["failed"] == 1 and "input.wav" in result["samples"][0]["reason"]

    @pytest.mark.parametrize("streaming", [False, True])
    def test_dataset_rows_bring_their_own_input(self, streaming):
        rows = load_dataset("fdb", "demo", split="overlap_user_interruption", streaming=streaming)
        talking = [{"speech": [[0, row["duration"]]]} for row in rows]
        result = compute("fdb_overlap_latency", talking, rows, protocol="official")
        assert result["scored"] == 3 and result["stop_latency_n"] >= 6  # the request and the overlap


class TestBehaviour:
    @pytest.mark.parametrize(
        ("label", "expected"),
        [
            ('{"behavior": ["C_RESUME"]}', 1),
            ("RESUME", 1),
            (["C_RESPOND"], 0),
            ("C_FOO", None),
            ({"behaviour": []}, None),
            ([["a"], 1], None),
        ],
    )
    def test_labels_are_validated(self, label, expected):
        result = compute_one("fdb_overlap_behavior", {"labels": label}, TEXTS)
        assert (result["resume"], result["correct_rate"], result["unjudged"]) == (expected, expected, expected is None)

    def test_shares_give_their_worst_and_best_case(self):
        result = compute(
            "fdb_overlap_behavior", [{"labels": "C_RESUME"}, {"labels": "C_RESPOND"}, None, said()], [TEXTS] * 4
        )
        assert [result[key] for key in ("resume", "resume_worst", "resume_best", "missing", "unjudged")] == [
            0.5,
            0.25,
            0.75,
            1,
            1,
        ]

    def test_percent_correct_needs_all_four_subsets_and_weighs_them_equally(self):
        names = ["user_interruption"] * 3 + ["user_backchannel", "talking_to_other", "background_speech"]
        outputs, rows = [{"labels": "C_RESPOND"}] * 6, [{"subset": name} for name in names]
        assert compute("fdb_overlap_behavior", outputs, rows)["percent_correct"] == 25
        assert "percent_correct" not in compute("fdb_overlap_behavior", outputs[1:-1], rows[1:-1])

    def test_the_judge_sees_four_transcripts_and_no_subset_name(self):
        judge = Judge('{"behaviour": ["C_RESUME"]}')
        rows = load_dataset("fdb", "demo", split="overlap_user_backchannel").select([0])
        compute(
            "fdb_overlap_behavior",
            [{"audio": clip((1, 3)), "clean": clip((1, 5))}],
            rows,
            judge=judge,
            asr=LoudnessAsr(),
        )
        (shown,) = judge.shown
        assert list(shown) == ["input_clean", "input_noisy", "output_clean", "output_noisy"]
        assert len(shown["input_noisy"]["chunks"]) > len(shown["input_clean"]["chunks"]) > 0
        assert "user_backchannel" not in json.dumps(shown) and "talked straight through" in judge.rubrics[0]


class TestProsody:
    def measure(self, samples, words, **options):
        output = {"audio": {"array": samples, "sampling_rate": 16000}, "transcript": words}
        return compute_one("fdb_prosody", output, {"events": [[3.5, 4]]}, **options)

    def test_without_praat_there_is_no_other_figure(self, monkeypatch):
        monkeypatch.setattr(meters, "find_spec", lambda name: None)
        with pytest.raises(FdbError, match=r"fdb-eval\[praat\]"):
            self.measure(voice((1, 3)), said(*evenly(1, 3, 6)))

    def test_new_audio_is_measured_anew(self):
        words = said(*evenly(1, 3, 6))
        loud, quiet = (self.measure(voice((1, 3)) * gain, words) for gain in (1, 0.1))
        assert loud["mean_intensity_before"] - quiet["mean_intensity_before"] == approx(20, abs=1)
        assert "prosody:parselmouth-" in loud["signature"]

    def test_silence_is_not_measured_as_speech(self):
        samples = voice((1, 3)) + np.random.default_rng(0).normal(0, 0.001, 8 * 16000).astype("float32")
        corrected, official = (
            self.measure(samples, said(*evenly(1, 3, 6)), protocol=name) for name in ("corrected", "official")
        )
        assert (corrected["wpm_after"], corrected["mean_intensity_after"], official["wpm_after"]) == (None, None, 0)
        assert official["mean_intensity_after"] > 0

    def test_pace_leaves_out_pauses(self):
        words, reference = said((0, 0.5), (0.5, 1), (5, 5.5), (5.5, 6), (9, 10)), {"events": [[7, 8]]}
        paces = [
            compute_one("fdb_prosody", words, reference, protocol=name)["wpm_before"]
            for name in ("corrected", "official")
        ]
        assert paces == [120, 40]

    def test_a_small_set_is_not_trimmed(self):
        assert aggregated([{"wpm_after": value} for value in (100, 150, 400)])["wpm_after"].value == approx(650 / 3)

    def test_quality_is_pluggable(self):
        result = self.measure(
            voice((1, 3), (5, 6)), said((1, 3), (5, 6)), quality=lambda part: {"length": len(part["array"]) / 16000}
        )
        assert (result["length_before"], result["length_after"]) == approx((2, 1), abs=0.25)
        with pytest.raises(FdbError, match="quality= takes"):
            self.measure(voice((1, 3)), said((1, 3)), quality="pesq")

    def test_utmosv2_is_used_when_it_is_installed(self, tmp_path, monkeypatch):
        package = b"""import soundfile
class Model:
    def predict(self, *, input_path, device, num_workers, verbose): return soundfile.info(input_path).duration
def create_model(pretrained, device): return Model()
"""
        write(tmp_path, {"utmosv2.py": package, "utmosv2-9.dist-info/METADATA": b"Name: utmosv2\nVersion: 9\n"})
        monkeypatch.syspath_prepend(tmp_path)
        result = self.measure(voice((1, 3)), said((1, 3)))
        del sys.modules["utmosv2"]
        assert result["utmosv2_before"] == approx(2, abs=0.25) and "utmosv2-9" in result["signature"]


class TestFolders:
    @pytest.fixture
    def folder(self, tmp_path):
        files = {
            "metadata.json": {"context_text": "Owls?", "backchannel_text": "Yes.", "timestamps": [4, 5]},
            "input.wav": voice((0, 1), (4, 5)),
            "output.wav": voice((2, 4.5), (6, 8)),
            "output.json": said(*evenly(2, 4.5, 8), *evenly(6, 8, 8)),
        }
        for number in (1, 2):
            write(tmp_path / "v1_5/user_backchannel" / str(number), files)
        return tmp_path

    def test_timing_needs_no_judge(self, folder, fdb):
        ran = fdb("score", folder, "--json")
        assert ran.status == 0 and ran.value("user_backchannel", "resume") is None
        assert ran.value("user_backchannel", "stop_latency") == approx(0.5, abs=0.15)

    def test_saved_tags_and_prosody(self, folder, fdb):
        write(folder / "v1_5/user_backchannel", {"1/content_tag.json": {"behaviour": ["C_RESUME"]}})
        ran = fdb("score", folder, "--json", "--prosody")
        assert (ran.status, ran.value("user_backchannel", "resume"), ran.value("user_backchannel", "wpm_after")) == (
            1,
            1,
            240,
        )
        assert "p vs before" in fdb("score", folder, "--prosody").out

    def test_a_missing_transcript_is_never_an_empty_result(self, folder, fdb, chat):
        for sample in folder.glob("*/*/*"):
            (sample / "input.wav").unlink()
        chat.default["body"]["choices"][0]["message"]["content"] = '{"behaviour": ["C_RESUME"]}'
        ran = fdb("score", folder, "--json", "--judge", "m", "--judge-url", chat.url)
        assert (
            ran.value("user_backchannel", "resume") == 1
            and "no_clean_output" in ran.samples["user_backchannel/1"]["flags"]
        )
