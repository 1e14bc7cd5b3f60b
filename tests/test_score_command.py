"""`fdb score` on folders as people really have them."""

import io
import json

import numpy as np
import pytest
import soundfile
from factories import compute, evenly, python, said, turn, turn_sample, voice, write, zipped

from fdb_metrics import score_folder

TURNS = "candor_turn_taking"


def two_turns(subset):
    turn_sample(subset / "2", reply=(3.0, 5.0))
    turn_sample(subset / "10", reply=(4.0, 6.0))
    return subset


def encoded(samples, rate=16000, **settings):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, **{"format": "WAV"} | settings)
    return buffer.getvalue()


def test_the_json_has_the_documented_shape_and_agrees_with_the_other_interfaces(tmp_path, fdb):
    two_turns(tmp_path / TURNS)
    before = sorted(tmp_path.rglob("*"))
    ran = fdb("score", tmp_path, "--json")
    assert (ran.status, ran.err, list(ran.json)) == (0, "", ["signature", "results", "samples"])
    group = ran.json["results"][TURNS]
    assert group["counts"] == {"expected": 2, "scored": 2, "missing": 0, "failed": 0, "unjudged": 0}
    assert (group["partial"], group["metrics"]["latency"]) == (True, {"value": 1.5, "n": 2, "ci": [1.0, 2.0]})
    assert list(ran.samples) == [f"{TURNS}/2", f"{TURNS}/10"]
    assert list(ran.json["samples"][0]) == ["id", "status", "metrics", "reason", "flags"]
    assert "began 1.00 s after the user's turn ended" in ran.json["samples"][0]["reason"]
    assert sorted(tmp_path.rglob("*")) == before
    assert score_folder(tmp_path).to_json() == ran.json
    module = compute("fdb_latency", [said((3, 5)), said((4, 6))], [turn(2.0)] * 2)
    assert (module["latency_ci"], module["signature"]) == ([1.0, 2.0], ran.json["signature"])


@pytest.mark.parametrize(
    ("subset", "scored"),
    [
        (f"v1.0/{TURNS}", "v1.0"),
        (f"v1_0/{TURNS}", "."),
        (f"v1/{TURNS}", f"v1/{TURNS}"),
        (f"{TURNS}/{TURNS}", "."),
        (f"{TURNS}/{TURNS}", TURNS),
        (f"{TURNS}/{TURNS}", f"{TURNS}/{TURNS}"),
        (f"résultats 模型 [a]/2025/v1.0/v1.0/{TURNS}", "."),
    ],
)
def test_any_layout_with_any_clutter_scores_as_a_clean_tree(subset, scored, tmp_path, fdb):
    clean = fdb("score", two_turns(tmp_path / "clean" / TURNS), "--json").json
    root = tmp_path / "messy"
    folder = two_turns(root / subset)
    junk = b"\0\5\26\7"
    write(folder, {"notes.md": junk, "run.log": junk, ".DS_Store": junk, "metadata.json": {}, "logs/output.json": {}})
    write(
        folder / "2", {"._output.json": junk, "clean_output.json": said(), "old/output.json": said(), "input.wav": junk}
    )
    write(folder, {".ipynb_checkpoints/output.json": said(), "10/transcription.json": junk})
    write(root / "__MACOSX" / subset, {"2/._output.json": junk, "3/output.json": junk})
    (folder / "loop").symlink_to(folder)
    assert fdb("score", root / scored, "--json").json == clean


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-8"])
def test_json_as_windows_saves_it(encoding, tmp_path, fdb):
    for path in two_turns(tmp_path / TURNS).rglob("*.json"):
        text = json.dumps(json.loads(path.read_text()), indent=1).replace("word", " café")
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    ran = fdb("score", tmp_path, "--json")
    assert ran.value(TURNS, "latency") == 1.5
    assert '"café café' in ran.json["samples"][0]["reason"]


def test_systems_in_one_tree_are_kept_apart(tmp_path, fdb):
    turn_sample(tmp_path / "quick/v1.0" / TURNS / "1", reply=(2.5, 5))
    turn_sample(tmp_path / "slow" / TURNS / "1", reply=(4, 6))
    turn_sample(tmp_path / "slow/v1_0" / TURNS / "1", reply=(5, 7))
    write(tmp_path / "quick/v1.5/user_interruption/1", {"output.json": said(), "metadata.json": {}})
    ran = fdb("score", tmp_path, "--json")
    latencies = {group: ran.value(group, "latency") for group in ran.json["results"] if TURNS in group}
    assert latencies == {f"quick/{TURNS}": 0.5, f"slow/{TURNS}": 2, f"slow/v1_0/{TURNS}": 3}
    assert ran.samples["quick/user_interruption/1"]["status"] == "failed"


@pytest.mark.parametrize("name", ["user_interruption", "my outputs"])
def test_a_folder_is_recognised_by_its_annotations(name, tmp_path, fdb):
    write(tmp_path / name / "a", {"interrupt.json": [{"timestamp": [1, 2]}], "output.json": said((0, 1), (2.5, 4))})
    assert fdb("score", tmp_path, "--json").value(name, "latency") == 0.5


@pytest.mark.parametrize(
    ("name", "rate", "settings"),
    [
        ("output.wav", 8000, {}),
        ("output.wav", 48000, {"subtype": "FLOAT"}),
        ("OUTPUT.WAV", 22050, {"subtype": "PCM_24"}),
        ("output.flac", 24000, {"format": "FLAC"}),
        ("output.mp3", 44100, {"format": "MP3"}),
        ("output.ogg", 48000, {"format": "OGG"}),
    ],
)
@pytest.mark.parametrize("gains", [[1], [1, 1], [0, 1]], ids=["mono", "copied", "one silent"])
def test_any_format_gives_the_same_verdict(name, rate, settings, gains, tmp_path, fdb):
    samples = voice((2, 2.5), (5, 6.5), rate=rate)[:, None] * gains
    files = {name: encoded(samples, rate, **settings), "output.json": said((2, 2.5), *evenly(5, 6.5, 5))}
    write(
        tmp_path, {"icc_gt_distribution.json": {"0": [1, 1]}} | {f"icc_backchannel/0/{n}": c for n, c in files.items()}
    )
    (sample,) = fdb("score", tmp_path / "icc_backchannel", "--json").json["samples"]
    assert (sample["metrics"]["takeover"], sample["flags"]) == (1, [])
    assert sample["metrics"]["frequency"] == pytest.approx(1 / 8, abs=1e-3)


def test_two_different_channels_need_the_channel_option(tmp_path, fdb):
    turn_sample(tmp_path / TURNS / "1", output_wav=np.stack([voice((0, 2)), voice((3, 5))], axis=1))
    for arguments in ([], ["--channel", 2]):
        ran = fdb("score", tmp_path, "--json", *arguments)
        assert ran.status == 2
        assert "--channel" in ran.err
    ran = fdb("score", tmp_path, "--json", "--channel", 1)
    assert (ran.status, ran.value(TURNS, "latency"), ran.json["samples"][0]["flags"]) == (0, 1, [])


def test_a_short_output_is_scored_and_flagged(tmp_path, fdb):
    turn_sample(tmp_path / TURNS / "1", output_wav=voice((3, 5), duration=5), input_wav=voice((0, 2)))
    ran = fdb("score", tmp_path, "--json")
    assert (ran.status, ran.value(TURNS, "latency"), ran.json["samples"][0]["flags"]) == (0, 1, ["short_output"])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("output.wav", b"", "empty"),
        ("output.wav", b"<html>quota exceeded</html>", "not readable as WAV"),
        ("output.wav", encoded(np.zeros(0)), "no samples"),
        ("output.wav", encoded(np.full(99, np.nan), subtype="FLOAT"), "not finite"),
        ("output.wav", encoded(np.full(99, 9000.0), subtype="FLOAT"), "between -1 and 1"),
        ("output.wav", encoded(np.zeros(301 * 8000), 8000, format="FLAC"), "limit of 300 s"),
        ("output.json", b'{"text": "cut of', "not valid JSON"),
        ("output.json", b"[" * 100_000, "not valid JSON"),
        ("output.json", b" " * (17 << 20), "limit of 16 MB"),
        ("output.json", {"text": "no times"}, "chunks"),
        ("turn_taking.json", [], "no event"),
        ("turn_taking.json", [{"timestamp": [None, 2]}], "timestamp"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_fails_its_own_sample_only(name, content, cause, tmp_path, fdb):
    write(two_turns(tmp_path / TURNS) / "10", {name: content})
    ran = fdb("score", tmp_path, "--json")
    failed = ran.samples[f"{TURNS}/10"]
    assert (ran.status, failed["status"], ran.value(TURNS, "latency")) == (1, "failed", 1)
    assert str(tmp_path / TURNS / "10" / name) in failed["reason"]
    assert cause in failed["reason"]
    assert failed["reason"] in ran.err


def test_retranscribe_does_not_read_the_transcript(tmp_path, fdb):
    write(two_turns(tmp_path / TURNS) / "2", {"output.json": b"broken", "output.wav": voice()})
    ran = fdb("score", tmp_path, "--json", "--retranscribe")
    assert [sample["status"] for sample in ran.json["samples"]] == ["scored", "missing"]
    assert ran.value(TURNS, "takeover_rate") == 0


@pytest.mark.parametrize("pack", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("name", [TURNS, "outputs"])
def test_data_gives_the_annotations_and_the_expected_samples(pack, name, tmp_path, fdb):
    data = tmp_path / "data" / TURNS
    for number in range(1, 120):
        turn_sample(data / str(number), turn_end=1.0, reply=None)
    write(tmp_path / "run" / name, {"1/output.json": said((3, 5)), "500/output.json": said((9, 11))})
    ran = fdb("score", tmp_path / "run", "--json", "--data", zipped(data, tmp_path / "a.zip") if pack else data.parent)
    group = ran.json["results"][name]
    assert (ran.status, group["partial"], ran.value(name, "latency")) == (1, False, 2)
    assert (group["counts"]["expected"], group["counts"]["missing"]) == (119, 118)
    assert group["metrics"]["takeover_rate"]["worst"] == 1 / 119
    assert "such as 500, are not in --data" in ran.err


def test_data_can_supply_just_the_human_distribution(tmp_path, fdb):
    write(tmp_path / "run/icc_backchannel/0", {"output.wav": voice()})
    without = fdb("score", tmp_path / "run", "--json")
    assert (without.value("icc_backchannel", "jsd"), without.value("icc_backchannel", "frequency")) == (None, 0)
    assert "icc_gt_distribution.json" in without.err
    write(tmp_path / "data", {"icc_gt_distribution.json": {"0": [1]}})
    for data in (tmp_path / "data", tmp_path / "data/icc_gt_distribution.json"):
        assert fdb("score", tmp_path / "run", "--json", "--data", data).value("icc_backchannel", "jsd") == 1


def test_nothing_to_score_exits_with_2_and_says_why(tmp_path, fdb):
    two_turns(tmp_path / "run" / TURNS)
    write(tmp_path, {"other/readme.txt": b"x", "unnamed/1/output.json": said()})
    for arguments, message in (
        ([tmp_path / "nowhere"], "does not exist"),
        ([tmp_path / "other/readme.txt"], "not a folder"),
        ([tmp_path / "other"], "holds no outputs of a benchmark"),
        ([tmp_path / "unnamed"], "no annotation files"),
        ([tmp_path / "run", "--data", tmp_path / "other"], "--data holds none"),
        ([tmp_path / "run", "--lead-in", "-1"], "lead_in"),
    ):
        ran = fdb("score", *arguments, "--json")
        assert (ran.status, ran.out) == (2, "")
        assert message in ran.err


def test_the_table_shows_the_official_figure_only_where_it_differs(tmp_path, fdb):
    sample = write(tmp_path / "synthetic_pause_handling/1", {"output.json": said((1.3, 2.3))})
    rows = [line.split() for line in fdb("score", tmp_path).out.splitlines()]
    assert ["takeover_rate", "↓", "1.000", "0.207", "to", "1.000", "1", "0.000"] in rows
    write(sample, {"output.json": said((1.5, 2.5))})
    assert "official:" not in fdb("score", tmp_path).out


def test_names_and_words_stay_text_in_the_terminal(tmp_path, fdb):
    words = {"chunks": [{"text": "[bold]hi[/red] :smile:\x1b[2J", "timestamp": [1, 3]}]}
    write(tmp_path / "[red]pause_handling/1", {"output.json": words})
    out = fdb("score", tmp_path, "--samples").out
    assert "[red]pause_handling  1 of 1 scored" in out
    assert r"[bold]hi[/red] :smile:\x1b[2J" in out


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "numpy"), (["score", "."], "torch")])
def test_quick_paths_import_nothing_heavy(arguments, unwanted, tmp_path):
    two_turns(tmp_path / TURNS)
    code = """
import contextlib, sys
from fdb_metrics.cli.main import main
with contextlib.suppress(SystemExit):
    assert main(sys.argv[1:]) == 0
print(*sys.modules)
"""
    imported = python(code, *arguments, cwd=tmp_path).splitlines()[-1].split()
    assert "fdb_metrics" in imported
    assert not {unwanted, "datasets", "evaluate", "transformers"} & set(imported)
