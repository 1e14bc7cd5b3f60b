"""Each stage under kills, a disk that fills up, a damaged cache and a second process."""

import hashlib
import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from factories import python, saying, write

from fdb_datasets.downloads import cache_folder
from fdb_metrics.cli.main import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults need fork and Linux's limits")
TESTS = Path(__file__).parent
PLAY = ("run", "demo", "--model", "agents:official", "--subset", "overlap_user_interruption")  # it needs no ASR
every_fault = pytest.mark.parametrize("fault", ["killed", "killed in a write", "disk full"])


def suffer(fault, folder, *arguments, **environment):
    """Every attempt but the last met the fault, and none ended in a traceback."""
    code = "import runpy; runpy.run_path('faults.py')"
    printed = python(code, fault, folder, *arguments, cwd=TESTS, env=os.environ | environment)
    *broken, last = attempts = list(map(json.loads, printed.splitlines()))
    assert last["status"] == 0 and (broken or "too large" in last["said"])
    for attempt in broken:
        assert attempt["status"] < 0 if "killed" in fault else attempt["status"] == 2, attempt["said"]
        assert "killed" in fault or "File too large" in attempt["said"]
    return attempts


def visible(files, pattern=""):
    return {
        name: digest for name, digest in files.items() if not re.search(r"(^|/)\.", name) and re.search(pattern, name)
    }


def hashes(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return visible({str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    assert main([*PLAY, "--no-cache", "-o", str(folder)]) == 0
    return folder


@every_fault
def test_playing(fault, run, tmp_path, fdb):
    for attempt in suffer(fault, tmp_path, *PLAY, "-o", tmp_path):
        assert visible(attempt["files"], "flac").items() <= hashes(run).items()
    assert fdb("score", tmp_path, "--json").json == fdb("score", run, "--json").json
    lines = (tmp_path / "results/0-of-1.jsonl").read_text().splitlines()
    assert sum(line.endswith("]}}") for line in lines) == 3  # nothing that had finished was played again


@every_fault
def test_listening(fault, run, fdb):
    kept = [visible(attempt["files"]) for attempt in suffer(fault, cache_folder(), "score", run)]
    assert all(files.items() <= kept[-1].items() for files in kept)
    assert fdb("score", run, "--json").json == fdb("score", run, "--json", "--no-cache").json


def test_judging_pays_again_for_no_verdict_that_was_kept(chat, tmp_path, fdb):
    for number in range(12):
        files = {"interrupt.json": [{"interrupt": f"Why {number}?", "timestamp": [1, 2]}]}
        write(tmp_path / f"synthetic_user_interruption/{number}", files | {"output.json": saying("For all of us.", 3)})
    score = ("score", tmp_path, "--judge", "m", "--judge-url", chat.url, "--judge-concurrency", 1)
    attempts = suffer("killed", cache_folder(), *score)
    asked, resumed = len(chat.requests), fdb(*score, "--json").json
    assert len(chat.requests) == asked <= 12 + len(attempts) - 1 and len(attempts) > 3
    assert resumed == fdb(*score, "--json", "--no-cache").json


@every_fault
@pytest.mark.parametrize("job", ["official layout", "report"])
def test_an_export_or_a_report_appears_whole_or_not_at_all(fault, job, run, tmp_path, fdb):
    def arguments(folder):
        return ("export", run, "-o", folder) if job != "report" else ("report", run, "-o", folder / "page.html")

    assert fdb(*arguments(tmp_path / "whole")).status == 0
    for attempt in suffer(fault, tmp_path / "out", *arguments(tmp_path / "out")):
        assert visible(attempt["files"]) in ({}, hashes(tmp_path / "whole"))
    assert hashes(tmp_path / "out") == hashes(tmp_path / "whole") != {}


@every_fault
def test_exporting_parquet(fault, tmp_path, fdb):
    assert fdb("export", "demo", "-o", tmp_path / "whole").status == 0
    whole = hashes(tmp_path / "whole")
    for attempt in suffer(fault, tmp_path / "out", "export", "demo", "-o", tmp_path / "out"):
        files = visible(attempt["files"])
        assert files == whole if "fdb/README.md" in files else files.items() <= whole.items()
    assert hashes(tmp_path / "out") == whole and not (tmp_path / "out/fdb/.shard").exists()


@every_fault
def test_downloading(fault, hub):
    content = random.Random(0).randbytes(3_000_000)
    hub.repositories["datasets/lab/copy"], digest = {"own.zip": content}, hashlib.sha256(content).hexdigest()
    source = f"{hub.url}/datasets/lab/copy/resolve/main/own.zip {digest}"
    attempts = suffer(fault, cache_folder(), "data", "v1.5", ARCHIVE=source, HF_HUB_OFFLINE="0")
    found = [attempt["files"].get("downloads/own.zip") for attempt in attempts]
    assert found[-1] == digest and set(found) == {None, digest}


def test_a_cache_that_is_damaged_at_random_changes_no_number(run, fdb):
    whole, chance = fdb("score", run, "--samples").out, random.Random(0)
    for _ in range(8):
        entries = sorted(path for path in cache_folder().rglob("*") if path.is_file())
        contents = [path.read_bytes() for path in entries]
        for path, content in zip(entries, contents, strict=True):
            at = chance.randrange(len(content))
            changed = content[:at] + chance.choice([b"7", b"\xff", b"\n"]) + content[at + 1 :]
            path.write_bytes(chance.choice([changed, content[:at], chance.choice(contents), bytes(len(content))]))
        assert len(entries) == 6 and fdb("score", run, "--samples").out == whole


def test_scorers_share_one_cache_while_it_is_being_deleted(run, fdb):
    command = [sys.executable, "-m", "fdb_metrics", "score", run, "--json"]
    scorers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    while all(scorer.poll() is None for scorer in scorers):
        subprocess.run(["rm", "-rf", cache_folder()], stderr=subprocess.DEVNULL)
    expected = fdb("score", run, "--json", "--no-cache").json
    assert [json.loads(scorer.communicate()[0]) for scorer in scorers] == [expected] * 2
    assert fdb("score", run, "--json").json == expected
