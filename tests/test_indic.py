"""IndicFDB: the published records, the boundaries of its rules, and each of its faults."""

import json

import pytest
import releases
from datasets import load_dataset
from factories import Judge, clip, compute, compute_one, voice, write, zipped
from pytest import approx

from fdb_datasets import FdbError, indic
from fdb_metrics import score_folder
from fdb_metrics.core.spans import Span, merged

PAUSE = {"task": "pausehandling"}
TURN = {"task": "turntaking", "events": [[6, 6.3]]}
INTERRUPTION = {"task": "interruptions", "events": [[8, 10]]}
LISTENING = {"task": "backchanneling", "events": [[3, 3.5]], "duration": 20}
IN_HINDI = INTERRUPTION | {"language": "hindi", "context_text": "पहला", "event_text": "दूसरा"}
IN_HINDI |= {"context_text_en": "First", "event_text_en": "Second"}


def score(reference, *speech, duration=20, **options):
    return compute_one("indic_fdb", {"speech": speech, "duration": duration}, reference, **options)


@pytest.fixture
def benchmark(tmp_path):
    return releases.indic(tmp_path / "benchmark")


def test_the_32_published_records(shared):
    cases = json.loads((shared / "indicfdb/dashboard_cases.json").read_text())
    assert len(cases) == 32
    for case in cases:
        metadata, official = indic.parse_metadata(case["metadata"]), case["score"]
        lists = {
            key: [[item["start"], item["end"]] for item in value]
            for key, value in official.items()
            if isinstance(value, list)
        }
        speech = merged(Span(*pair) for pairs in lists.values() for pair in pairs)
        reference = {
            "task": case["category"],
            "events": metadata.events(case["category"]),
            "duration": metadata.clip_duration,
        }
        sample = score(reference, *speech, duration=metadata.clip_duration, protocol="official")["samples"][0]
        ours = sample["metrics"] | sample | {"backchannel_frequency": sample["metrics"].get("frequency")}
        assert {key: ours[key] for key in official} == official | lists, case["id"]


@pytest.mark.parametrize(
    ("reference", "speech", "success", "latency"),
    [
        (PAUSE, [(1, 3)], 1, None),
        (PAUSE, [(1, 2), (2.2, 3.5)], 1, None),
        (PAUSE, [(1, 2), (2.1, 3.1)], 0, None),
        (TURN, [(4, 9)], 1, 0),
        (TURN, [(3.9, 9)], 0, None),
        (TURN, [(6.5, 6.8), (8.2, 8.5)], 1, 0.5),
        (TURN, [(6.5, 6.8), (8.3, 8.5)], 0, None),
        (LISTENING, [(1, 2.2)], 1, None),
        (LISTENING, [(1, 1.5), (1.9, 2.3)], 0, None),
        (INTERRUPTION, [(8, 14)], 0, None),
        (INTERRUPTION, [(10.4, 11.4)], 1, 0.4),
    ],
)
@pytest.mark.parametrize("protocol", ["corrected", "official"])
def test_boundaries(reference, speech, success, latency, protocol):
    result = score(reference, *speech, protocol=protocol)
    assert (result["success_rate"], result.get("latency")) == (success, latency)


class TestFaults:
    def test_speech_that_ends_at_the_turns_end_does_not_vanish(self):
        assert [score(TURN, (2, 6), (7, 9), protocol=name)["success_rate"] for name in ("corrected", "official")] == [
            0,
            1,
        ]

    def test_a_longer_output_gives_no_more_time(self):
        late = [
            score(TURN | {"duration": 10}, (12, 15), protocol=name)["success_rate"]
            for name in ("corrected", "official")
        ]
        assert late == [0, 1] and score(LISTENING, (3, 3.5), (21, 21.5), duration=25)["frequency"] == 1 / 20
        assert score(LISTENING, (21, 21.5), duration=25, protocol="official")["scored"] == 1

    def test_flattering_definitions_have_their_diagnostics(self):
        assert [score(LISTENING)[key] for key in ("success_rate", "silent_rate", "jsd", "jsd_of_attempts")] == [
            1,
            1,
            1,
            None,
        ]
        assert [score(INTERRUPTION, (5, 8.1), (8.3, 14))[key] for key in ("latency", "talked_through_rate")] == [0, 1]
        assert [score(TURN, (4.5, 9))[key] for key in ("latency", "signed_latency")] == [0, -1.5]
        assert score(TURN, (6.5, 6.8), (8.2, 8.5))["sparse_response_rate"] == 1

    def test_an_average_covers_all_four_tasks(self):
        rows = [row | {"language": "hindi"} for row in (PAUSE, TURN, LISTENING, INTERRUPTION)]
        silent = [{"speech": [], "duration": 20}] * 4
        assert compute("indic_fdb", silent, rows)["hindi/average_success_rate"] == 0.5
        assert "hindi/average_success_rate" not in compute("indic_fdb", silent[1:], rows[1:])


class TestRating:
    def rate(self, **options):
        judge = Judge(lambda shown: f"English for {shown['text']}" if "language" in shown else '{"rating": 4}')
        heard = []
        options = {"judge": judge, "asr": lambda audio: heard.append(audio) or {"text": "जवाब"}} | options
        return compute_one("indic_fdb", clip((11, 13), duration=15), IN_HINDI, **options), judge.shown, heard

    def test_the_judge_reads_what_was_said(self):
        result, shown, (audio,) = self.rate()
        assert shown[-1] == {
            "context": "English for पहला",
            "interrupt": "English for दूसरा",
            "response": "English for जवाब",
        }
        assert (result["rating"], result["rating_count_4"], audio["language"]) == (4, 1, "hi")
        assert len(audio["array"]) / 16000 == approx(4, abs=0.15)

    def test_the_official_judge_reads_the_english_sample(self):
        result, shown, _ = self.rate(protocol="official", translator=lambda text, language: f"From {language}")
        assert shown == [{"context": "First", "interrupt": "Second", "response": "From hindi"}]
        assert "translator:callable" in result["signature"]

    def test_the_default_asr_is_not_given_hindi(self):
        result, shown, _ = self.rate(asr=None)
        assert (result["success_rate"], result["unjudged"], shown) == (1, 1, []) and "--asr" in result["samples"][0][
            "reason"
        ]


class TestFolders:
    @pytest.fixture
    def outputs(self, benchmark):
        for sample in benchmark.glob("hindi/*/*"):
            write(benchmark.parent / "outputs/moshi" / sample.relative_to(benchmark), {"output.wav": voice((4, 7))})
        return benchmark.parent / "outputs"

    def test_a_missing_output_is_counted(self, benchmark, outputs, fdb):
        (outputs / "moshi/hindi/turntaking/7_1/output.wav").unlink()
        ran = fdb("score", outputs, "--data", benchmark, "--json")
        assert ran.status == 1 and ran.json == fdb("score", benchmark.parent, "--json").json
        assert ran.json["results"]["hindi/turntaking"]["counts"]["missing"] == 1
        assert [ran.value(f"hindi/{task}", "success_rate") for task in indic.SIZES] == [0, 1, 0, 1]
        assert ran.value("hindi/turntaking", "latency") == approx(1, abs=0.1)

    def test_a_rating_counts_only_where_there_is_a_response(self, benchmark, outputs):
        files = {f"7_{number}/response_score.json": {"analysis": "-", "rating": 5 - number} for number in (0, 1)}
        write(outputs / "moshi/hindi/interruptions", files | {"7_1/output.wav": voice()})
        rating = score_folder(outputs, benchmark).groups["hindi/interruptions"].metrics["rating"]
        assert (rating.value, rating.n) == (5, 1)

    def test_outputs_alone_say_what_is_needed(self, outputs, fdb):
        ran = fdb("score", outputs)
        assert ran.status == 2 and "no public download" in ran.err

    @pytest.mark.parametrize("streaming", [False, True])
    def test_dataset_rows_give_the_same_result(self, benchmark, outputs, streaming):
        archive = zipped(benchmark, benchmark.parent / "indic.zip")
        rows = load_dataset("indic_fdb", "hindi", data_dir=str(archive), streaming=streaming)
        files = [
            {"id": row["id"], "audio": outputs / "moshi" / row["id"] / "output.wav"}
            for split in rows.values()
            for row in split
        ]
        assert compute("indic_fdb", files, rows) == score_folder(outputs, benchmark).to_flat(lambda key: True, True)


def test_the_dataset(benchmark):
    rows = load_dataset("indic_fdb", "all", data_dir=str(benchmark), split="interruptions")
    assert rows["id"][:] == [
        f"{language}/interruptions/7_{number}" for language in ("english", "hindi") for number in (0, 1)
    ]
    assert (rows[2]["events"], rows[2]["conversation_id"], len(rows[2]["audio"]["array"])) == (
        [{"start": 2, "end": 3}],
        "7",
        128000,
    )
    with pytest.raises(FdbError, match="no public download"):
        load_dataset("indic_fdb", "hindi")
    with pytest.raises(FdbError, match="holds no tamil/"):
        load_dataset("indic_fdb", "tamil", data_dir=str(benchmark))
