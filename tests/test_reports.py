"""Comparisons, sensitivity, and the report in each format."""

import csv
import json
import re
import subprocess
import tomllib
from importlib.resources import files

import pytest
from chat_server import completion
from factories import DATA, evenly, said, saying, turn_sample, voice, write
from playwright.sync_api import expect
from pytest import approx

from fdb_metrics.core.options import Options
from fdb_metrics.core.statistics import Tally, paired_difference
from fdb_metrics.report import sensitivity
from fdb_metrics.report.sheets import Column, _published
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import TASKS

TURNS, PAUSES, INTERRUPTIONS = "candor_turn_taking", "synthetic_pause_handling", "synthetic_user_interruption"
NASTY = '</script><img src=x onerror="document.title=1"> =1+1 \\input{x} 50% & $5_#'
NASTY_NAME = "=<b>A_1|50%&$#^~\\{x} [é] नमस्ते"


def turns(folder, *onsets):
    for number, onset in enumerate(onsets):
        turn_sample(
            folder / TURNS / str(number),
            **({"reply": (onset, onset + 2)} if onset else {"reply": None, "output.json": said()}),
        )
    return folder


class TestCompare:
    def test_a_run_against_itself(self, fdb):
        run = DATA / "duplex-mpe/run"
        ran = fdb("compare", run, run, "--json")
        figures = [found for group in ran.json["results"].values() for found in group["metrics"].values()]
        assert {(found["difference"], found["p"]) for found in figures} == {(0, 1)}
        assert (ran.json["changed"], ran.json["signature_differences"]) == ([], {})

    def test_differences_tests_and_changed_clips(self, tmp_path, fdb):
        first, second = turns(tmp_path / "a", *[3] * 8, *[None] * 6), turns(tmp_path / "b", *[3.5] * 14)
        ran = fdb("compare", first, second, first, "--json")
        takeover, latency = (ran.json["results"][TURNS]["metrics"][key] for key in ("takeover_rate", "latency"))
        assert (takeover["values"], takeover["difference"], takeover["p"]) == (
            approx([8 / 14, 1, 8 / 14]),
            approx(6 / 14),
            2 / 2**6,
        )
        assert (latency["difference"], latency["ci"], latency["against_first"][1]["p"]) == (
            0.5,
            [0.5, 0.5],
            1,
        ) and latency["p"] < 0.02
        assert [change["id"] for change in ran.json["changed"]] == [f"{TURNS}/{number}" for number in range(8, 14)]
        assert "Verdicts that changed: 6" in fdb("compare", first, second).out

    def test_the_interval_of_paired_rates_is_newcombes(self):
        """His example with 20 pairs both yes, 12 and 2 that differ, and 16 both no: 0.0618 to 0.3242."""
        pairs = [(1, 1)] * 20 + [(0, 1)] * 12 + [(1, 0)] * 2 + [(0, 0)] * 16
        assert paired_difference([(Tally(a, 1), Tally(b, 1)) for a, b in pairs]).ci == approx(
            (0.0618, 0.3242), abs=5e-4
        )

    def test_only_samples_that_both_have_are_compared_and_signatures_are_told_apart(self, tmp_path, fdb):
        ran = fdb("compare", turns(tmp_path / "a", 3, 3, 9), turns(tmp_path / "b", 4, 4), "--json")
        assert (ran.status, ran.json["results"][TURNS]["counts"]) == (1, {"paired": 2, "unpaired": 1})
        assert ran.json["results"][TURNS]["metrics"]["latency"]["values"] == [1, 2] and list(
            ran.json["signature_differences"]
        ) == ["data"]

    def test_runs_with_nothing_in_common(self, tmp_path, fdb):
        ran = fdb("compare", turns(tmp_path, 3), DATA / "duplex-mpe/run")
        assert ran.status == 2 and "no scored sample in common" in ran.err


class TestSensitivity:
    def test_protocols_and_published_thresholds(self, tmp_path, fdb):
        replies = [said((1.3, 2.3)), said(*evenly(1, 1.6, 2)), said(*evenly(1, 2.2, 4)), said(*evenly(1, 5, 9))]
        write(tmp_path / PAUSES, {f"{number}/output.json": reply for number, reply in enumerate(replies)})
        ran = fdb("score", tmp_path, "--sensitivity", "--json")
        found = ran.json["sensitivity"]["results"][PAUSES]["takeover_rate"]
        assert (list(found["values"].values()), found["min"], found["max"]) == ([0.75, 0.5, 0.75, 0.25], 0.25, 0.75)
        assert ran.json["results"] == fdb("score", tmp_path, "--json").json["results"]
        assert re.search(
            r"takeover_rate +0.750 +0.500 +0.750 +0.250 +0.500", fdb("score", tmp_path, "--sensitivity").out
        )

    def test_two_judges_and_their_kappa(self, tmp_path, fdb, chat):
        for number in range(4):
            write(
                tmp_path / INTERRUPTIONS / str(number),
                {
                    "interrupt.json": [{"interrupt": "?", "timestamp": [1, 2]}],
                    "output.json": saying(f"a b c d {number}", 3),
                },
            )
        chat.script = [completion(rating) for rating in "11551555"]
        judges = ("--judge", "one", "--judge", "two", "--judge-url", chat.url, "--judge-concurrency", 1)
        found = fdb("score", tmp_path, "--sensitivity", "--json", *judges).json["sensitivity"]
        assert (
            found["agreement"] == {"judge two": {"kappa": {"interruption": {"value": 0.5, "n": 4}}}}
            and len(chat.requests) == 8
        )
        assert [found["results"][INTERRUPTIONS]["rating"][end] for end in ("min", "max")] == [3, 4]
        assert "only with fdb score --sensitivity" in fdb("score", tmp_path, *judges).err

    def test_judges_that_never_vary_have_no_kappa(self):
        assert sensitivity.cohens_kappa([("a", "a")] * 3) is None

    @pytest.mark.weights
    def test_an_asr_against_the_supplied_transcript(self, tmp_path, fdb):
        turn_sample(tmp_path / TURNS / "1", output_wav=voice((3, 5)))
        found = fdb("score", tmp_path, "--sensitivity", "--json", "--asr", "openai/whisper-tiny").json["sensitivity"]
        assert (
            found["agreement"]["ASR openai/whisper-tiny"]["wer"] >= 1
            and "whisper-tiny@" in found["signatures"]["ASR openai/whisper-tiny"]
        )


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / NASTY_NAME
    for number, onset in enumerate((3.5, 5.0, 4.0)):
        files = {
            "interrupt.json": [{"context": "Owls?", "interrupt": "Bees?", "timestamp": [2, 3]}],
            "input.wav": voice((0, 1), (2, 3)),
        }
        write(
            folder / INTERRUPTIONS / str(number),
            files | {"output.wav": voice((onset, onset + 2.5)), "output.json": saying(NASTY, onset, 0.25)},
        )
    private = {
        "input.wav": voice((0, 2)),
        "output.wav": voice((3, 5)),
        "output.json": saying("my private life story", 3, 0.5),
    }
    turn_sample(folder / TURNS / "1", **private)
    return folder


def data_in(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text(), re.DOTALL)[1])


class TestDocuments:
    def test_markdown_has_credited_baselines_methods_and_citations(self, run, tmp_path, fdb):
        assert fdb("report", run, "-o", tmp_path / "r.md").status == 0
        text = (tmp_path / "r.md").read_text()
        rows = [re.split(r"(?<!\\)\|", line) for line in text.splitlines() if line.startswith("|")]
        assert (
            len({len(row) for row in rows}) == 1
            and "<b>" not in text
            and "| Moshi [1] † | 0.941 | 0.265 | 1.000 | 0.257 |" in text
        )
        assert all(
            part in text
            for part in (
                "[1] Lin et al. 2025",
                "corrected protocol",
                "not the whole release",
                "reece2023candor",
                "2503.04721",
            )
        )

    def test_csv_cells_are_never_formulas(self, run, tmp_path, fdb):
        fdb("report", run, "-o", tmp_path / "r.csv")
        rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
        ours = next(row for row in rows if (row["subset"], row["metric"]) == (INTERRUPTIONS, "latency"))
        assert (ours["system"], float(ours["value"]), ours["n"]) == (f"'{NASTY_NAME}", approx(3.5 / 3), "3")
        assert {row["comparable"] for row in rows} == {"False"}

    def test_latex_compiles(self, run, shared, tmp_path, fdb, pdflatex):
        others = (
            DATA / "duplex-mpe/run",
            DATA / "run-format-1",
            shared / "field/nemotron-v1.5-labels",
            shared / "fdb-v2/examples",
        )
        fdb("report", run, *others, "-o", tmp_path / "r.tex")
        finished = subprocess.run(
            [pdflatex, "-halt-on-error", "-interaction=nonstopmode", "r.tex"], cwd=tmp_path, capture_output=True
        )
        assert finished.returncode == 0, finished.stdout[-1500:]
        assert (tmp_path / "r.tex").read_text().count(r"\begin{table}") == 5

    def test_every_published_figure_has_a_column(self):
        tables = tomllib.loads(files("fdb_metrics.report").joinpath("published.toml").read_text())["tables"]
        measures = {measure.key: measure for task in TASKS.values() for measure in task.measures}
        columns = [Column(name.split()[0], measures[name.split()[1]]) for table in tables for name in table["columns"]]
        rows = list(_published(columns, True))
        assert len(rows) == 43 and {row.credit for row in rows if row.comparable} == {
            "Lin et al. 2025, arXiv 2503.04721",
            "Full-Duplex-Bench README, May 2026",
        }

    @pytest.mark.parametrize("name", [TURNS, "my renamed folder"])
    def test_a_page_for_sharing_has_nothing_of_candors(self, run, tmp_path, fdb, name):
        folder = (run / TURNS).rename(run / name)
        fdb("report", folder, "-o", tmp_path / "shared.html")
        fdb("report", folder, "-o", tmp_path / "own.html", "--private")
        shared, own = data_in(tmp_path / "shared.html"), data_in(tmp_path / "own.html")
        assert (
            shared["audio"] == []
            and not re.search("life|\\.wav", json.dumps(shared))
            and shared["systems"][0]["clips"][0]["lanes"][1]["speech"]
        )
        assert len(own["audio"]) == 2 and "life" in json.dumps(own)


class TestPage:
    def test_a_conversation_has_its_lanes_without_a_judge(self, tmp_path):
        write(tmp_path / "Daily/Daily.ordering.001", {"A.wav": voice((1, 2)), "B.wav": voice((4, 6))})
        (sample,) = score_under([Options()], tmp_path, with_scenes=True)[0].samples
        assert [(lane.name, round(lane.speech[0].start)) for lane in sample.scene.lanes] == [
            ("examiner", 1),
            ("model", 4),
        ]

    @pytest.mark.parametrize("embedded", [120, 0])
    def test_a_cell_leads_to_its_clips_which_play(self, run, tmp_path, fdb, browser, embedded):
        fdb("report", run, "-o", tmp_path / "r.html", "--audio-clips", embedded)
        requests = []
        browser.on("request", lambda request: requests.append(request.url))
        browser.goto((tmp_path / "r.html").as_uri())
        browser.locator(f"button.cell[title$='{INTERRUPTIONS}, latency']").click()
        expect(browser.locator("#list span")).to_have_text([f"{INTERRUPTIONS}/{number}" for number in (1, 2, 0)])
        browser.locator("#list button").nth(1).click()
        expect(browser.locator(".said.model")).to_contain_text(NASTY)
        expect(browser.locator(".reason")).to_contain_text("Latency 1.00 s")
        expect(browser.locator("tbody th").first).to_have_text(NASTY_NAME)
        assert (browser.title(), browser.locator("img").count(), browser.locator(".lane .speech").count()) == (
            "Full-duplex results",
            0,
            3,
        )
        browser.locator(".said.model span").first.click()
        browser.get_by_role("button", name="Play").click()
        expect(browser.locator(".cursor")).to_have_attribute("style", re.compile(r"left: ([6-9]\d|100)\b"))  # from 50%
        assert all(url.startswith(("file:", "data:")) for url in requests)

    def test_a_long_list_comes_a_page_at_a_time(self, tmp_path, fdb, browser):
        fdb("report", turns(tmp_path / "run", *[3] * 149, None), "-o", tmp_path / "r.html")
        browser.goto((tmp_path / "r.html").as_uri())
        expect(browser.locator("#list .clip")).to_have_count(100)
        expect(browser.locator("#clip h3")).to_have_text(f"{TURNS}/149")
        browser.get_by_text("50 more").click()
        expect(browser.locator("#list .clip")).to_have_count(150)


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "csv"])
def test_a_report_does_not_name_the_folders_of_a_broken_file(tmp_path, fdb, suffix):
    run = turns(tmp_path / "O'Neil private (2)" / "model", 3, 3)
    (run / TURNS / "1" / "output.json").write_text("{broken")
    fdb("report", run, "-o", tmp_path / "O'Neil private (2)" / f"report.{suffix}")
    text = (run.parent / f"report.{suffix}").read_text("utf-8")
    assert "Neil" not in text and tmp_path.name not in text
    assert ('"output.json: not valid JSON' in text) == (suffix == "html")
