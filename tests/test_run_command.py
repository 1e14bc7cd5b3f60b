"""`fdb run`: resuming, sharding, limits, repeats and exports."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import releases
import soundfile
from datasets import load_dataset
from factories import DATA, LoudnessAsr, voice, write

from fdb_datasets import FdbError
from fdb_metrics import generate, score_folder
from fdb_metrics.core.options import Options
from fdb_metrics.runs.export import export_run

# v1.5's timing needs no ASR.
RUN = (
    "run",
    "demo",
    "--model",
    "agents:official",
    "--json",
    "--subset",
    "overlap_user_interruption",
    "--subset",
    "overlap_talking_to_other",
)


def process(*arguments, launcher=(), **environment):
    command = [sys.executable, *launcher, "-m", "fdb_metrics", *map(str, arguments)]
    return subprocess.run(
        command, cwd=Path(__file__).parent, env=os.environ | environment, capture_output=True, text=True
    )


def audio_of(run):
    return {path.name: path.read_bytes() for path in (run / "audio").glob("*.flac")}


@pytest.fixture
def whole(tmp_path, fdb):
    ran = fdb(*RUN, "-o", tmp_path / "whole")
    assert ran.status == 0 and len({sample["metrics"]["response_latency"] for sample in ran.samples.values()}) == 6
    return ran.json


class TestResuming:
    @pytest.mark.parametrize(("signal", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
    def test_after_a_signal(self, tmp_path, fdb, whole, signal, status):
        assert process(*RUN, "-o", tmp_path / "run", DIE_AT="8", DIE_OF=signal).returncode == status
        partial = fdb("score", tmp_path / "run", "--json")
        assert (
            partial.status == 1
            and [sample["status"] for sample in partial.samples.values()] == ["scored"] * 3 + ["missing"] * 3
        )
        kept = {path: path.stat().st_mtime_ns for path in (tmp_path / "run/audio").iterdir()}
        assert fdb(*RUN, "-o", tmp_path / "run").json == whole and audio_of(tmp_path / "run") == audio_of(
            tmp_path / "whole"
        )
        assert kept == {path: path.stat().st_mtime_ns for path in kept}

    def test_after_a_full_disk(self, tmp_path, fdb, whole, monkeypatch):
        writes = iter(range(11))

        def fsync(file):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            ran = fdb(*RUN, "-o", tmp_path / "run")
        assert ran.status == 2 and "No space left" in ran.err and fdb(*RUN, "-o", tmp_path / "run").json == whole

    def test_a_torn_line_and_damaged_audio_are_played_again(self, tmp_path, fdb, whole):
        before, (results,) = audio_of(tmp_path / "whole"), (tmp_path / "whole").glob("results/*.jsonl")
        results.write_bytes(results.read_bytes()[:-40])
        write(tmp_path / "whole/audio", {min(before): b"fLaC"})
        assert fdb(*RUN, "-o", tmp_path / "whole").json == whole and audio_of(tmp_path / "whole") == before

    @pytest.mark.parametrize(
        "change",
        [
            ("--seed", 1),
            ("--config", '{"least": 1}'),
            ("--lead-in", 1),
            ("--limit", 2),
            ("--model", "silent"),
            ("--subset", "backchannel"),
        ],
    )
    def test_other_settings_are_refused(self, tmp_path, fdb, whole, change):
        before = audio_of(tmp_path / "whole")
        ran = fdb(*RUN, "-o", tmp_path / "whole", *change)
        assert ran.status == 2 and "name a new folder" in ran.err and audio_of(tmp_path / "whole") == before

    def test_other_audio_under_the_same_id_is_refused(self, tmp_path):
        generate("silent", [{"id": "a", "audio": (voice((0, 1)), 16000)}], tmp_path)
        with pytest.raises(FdbError, match="from other data"):
            generate("silent", [{"id": "a", "audio": (voice((0, 2)), 16000)}], tmp_path)

    def test_a_failed_sample_ends_nothing_and_is_tried_again(self, tmp_path):
        class Flaky:
            sr, failures = 16000, iter([True])

            def feed(self, chunk):
                assert not next(self.failures, False), "out of memory"
                return chunk

        rows = [{"audio": (voice(duration=1), 16000)}] * 2
        assert ["error" in output for output in generate(Flaky, rows, tmp_path)] == [True, False]
        assert ["error" in output for output in generate(Flaky, rows, tmp_path)] == [False, False]

    def test_a_broken_annotation_fails_only_its_sample(self, tmp_path, fdb):
        data = write(releases.indic(tmp_path / "data"), {"hindi/turntaking/7_0/metadata.json": b"{"})
        ran = fdb(
            "run",
            "indic_fdb",
            "--data",
            data,
            "--subset",
            "turntaking",
            "--model",
            "silent",
            "-o",
            tmp_path / "run",
            "--json",
        )
        (failed,) = [sample for sample in ran.samples.values() if sample["status"] != "scored"]
        assert (ran.status, len(ran.samples)) == (1, 4) and "metadata.json: not valid JSON" in failed["reason"]

    def test_a_run_that_never_played_anything_can_be_put_right(self, tmp_path, fdb):
        assert fdb(*RUN, "-o", tmp_path, "--config", '{"least": "long"}').status == 2
        assert fdb(*RUN, "-o", tmp_path, "--config", '{"least": 1}').status == 0

    def test_a_folder_of_other_things_is_left_alone(self, tmp_path, fdb):
        ran = fdb(*RUN, "-o", write(tmp_path, {"thesis.tex": b"..."}))
        assert ran.status == 2 and [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


class TestSeveralProcesses:
    @pytest.mark.parametrize("shards", [("0/2", "1/2"), ("3/3", "1/3", "2/3")])
    def test_shards_give_the_result_of_one(self, tmp_path, fdb, whole, shards):
        *early, last = (fdb(*RUN, "-o", tmp_path / "run", "--shard", shard) for shard in shards)
        assert all(ran.status == 0 and not ran.out and "this shard is done" in ran.err for ran in early)
        assert last.json == whole

    def test_torchrun_gives_the_result_of_one(self, tmp_path, whole):
        launcher = (
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            "--master-port=29731",
        )
        finished = process(*RUN, "-o", tmp_path / "run", launcher=launcher, GLOO_SOCKET_IFNAME="lo")
        assert json.loads(finished.stdout) == whole and len(list(tmp_path.glob("run/results/*.jsonl"))) == 2


def test_a_limit_is_a_seeded_sample_across_subsets(tmp_path, fdb):
    def chosen(name, *more):
        ran = fdb(*RUN, "-o", tmp_path / name, "--limit", 2, *more)
        assert [(group["counts"]["expected"], group["partial"]) for group in ran.json["results"].values()] == [
            (1, True)
        ] * 2
        return list(ran.samples)

    assert chosen("a") == chosen("b") != chosen("c", "--seed", 1)


def test_repeats_report_the_spread_across_seeds(tmp_path, fdb, whole):
    group, second = "overlap_talking_to_other", fdb(*RUN, "-o", tmp_path / "second", "--seed", 1).json
    values = [result["results"][group]["metrics"]["response_latency"]["value"] for result in (whole, second)]
    found = fdb(*RUN, "-o", tmp_path / "both", "--repeats", 2).json["results"][group]["metrics"]["response_latency"]
    assert (found["value"], found["n"], found["seed_std"]) == pytest.approx(
        (sum(values) / 2, 3, abs(values[0] - values[1]) / 2**0.5)
    )
    assert "Across 2 seeds, stop_latency" in fdb("score", tmp_path / "both").out


class TestFormat:
    def test_a_run_of_format_1_opens_whole(self, fdb, tmp_path):
        ran = fdb("score", shutil.copytree(DATA / "run-format-1", tmp_path / "moved"), "--json")
        assert [sample["status"] for sample in ran.samples.values()] == ["scored", "failed", "missing"]
        assert ran.value("hindi/turntaking", "latency") == pytest.approx(0.75, abs=0.1)

    def test_a_later_format_is_refused(self, fdb, tmp_path):
        ran = fdb("score", write(tmp_path, {"run.json": {"format": "fdb-run", "version": 2}}))
        assert ran.status == 2 and "Upgrade fdb-eval" in ran.err

    def test_an_id_cannot_leave_the_folder(self, tmp_path):
        (output,) = generate("silent", [{"id": "../../a", "audio": (voice(duration=1), 16000)}], tmp_path / "run")
        assert Path(output["audio"]).parent == tmp_path / "run/audio"
        with pytest.raises(FdbError, match="cannot be a folder's name"):
            export_run(tmp_path / "run", tmp_path / "out", Options())

    def test_a_run_keeps_neither_candors_audio_nor_its_words(self, tmp_path):
        row = {
            "task": "pause_handling",
            "subset": "candor_pause_handling",
            "audio": (voice((0, 1)), 16000),
            "input_words": [{"text": "private"}],
        }
        generate("silent", [row], tmp_path)
        assert "private" not in next(tmp_path.glob("results/*.jsonl")).read_text()
        assert not any(soundfile.read(path)[0].any() for path in tmp_path.glob("audio/*"))


@pytest.mark.parametrize("benchmark", ["demo", "v2", "v3", "indic"])
def test_an_export_scores_as_its_run_does(tmp_path, benchmark):
    data = tmp_path / "data"
    rows = {
        "demo": lambda: {name: split.take(1) for name, split in load_dataset("fdb", "demo", streaming=True).items()},
        "v2": lambda: load_dataset("fdb", "v2", data_dir=releases.v2(data, 1)),
        "v3": lambda: load_dataset("fdb", "v3", data_dir=releases.v3(data, 2)),
        "indic": lambda: load_dataset("indic_fdb", "hindi", data_dir=releases.indic(data)),
    }[benchmark]()
    options = {"examiner": "agents:examiner"} if benchmark == "v2" else {}
    generate("silence_timeout", (row for split in rows.values() for row in split), tmp_path / "run", **options)
    export_run(tmp_path / "run", tmp_path / "out", Options("official", asr=LoudnessAsr()))
    judge = (
        (lambda messages: {"Turn-taking event and score": [[[3, 5], len(messages[1]["content"]) % 5 + 1, 2]]})
        if options
        else None
    )
    scoring = {"asr": LoudnessAsr(), "protocol": "official", "judge": judge}
    ours, theirs = (
        score_folder(tmp_path / "run", **scoring),
        score_folder(tmp_path / "out", [data] * (benchmark == "indic"), **scoring),
    )
    expected = {
        sample.id: {key: value for key, value in sample.metrics.items() if key not in ("cut_off", "unspoken")}
        for sample in ours.samples
    }
    assert {sample.id: sample.metrics for sample in theirs.samples} == expected and all(expected.values())
