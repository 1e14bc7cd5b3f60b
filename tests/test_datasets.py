"""`load_dataset("fdb", ...)` on local copies and the demo set."""

import shutil
import zipfile

import numpy as np
import pytest
import releases
from datasets import Audio, Dataset, get_dataset_split_names, load_dataset
from datasets.distributed import split_dataset_by_node
from factories import python, write, zipped
from torch.utils.data import DataLoader

from fdb_datasets import FdbError, catalog, demo
from fdb_datasets.fdb import Fdb

PAUSES = "synthetic_pause_handling"
both_ways = pytest.mark.parametrize("streaming", [True, False], ids=["streaming", "prepared"])


@pytest.fixture
def v1(tmp_path):
    return releases.v1_0(write(tmp_path / "data", {"icc_gt_distribution.json": {"0": [0.25, 0.75]}}) / "v1_0")


def ids(data):
    return [row["id"] for row in data]


@both_ways
def test_v1_0_rows(streaming, v1):
    data = load_dataset("fdb", "v1.0", data_dir=v1.parent, streaming=streaming)
    assert list(data) == [subset.name for subset in catalog.V1_0]
    assert ids(data[PAUSES]) == [f"{PAUSES}/2", f"{PAUSES}/7", f"{PAUSES}/10"]
    pause, candor, turn, icc, interruption = (next(iter(split)) for split in data.values())
    assert (pause["subset"], pause["task"], pause["duration"]) == (PAUSES, "pause_handling", 0.2)
    assert pause["events"] == [{"start": 0.1, "end": 1.2}, {"start": 3.0, "end": 4.0}]
    assert np.array_equal(pause["audio"]["array"], np.full(3200, 0.25))
    assert pause["input_words"] == candor["input_words"]
    assert pause["input_words"][1] == {"text": "word", "start": 0.4, "end": None, "speaker": None}
    assert candor["audio"]["sampling_rate"] == 48000
    assert (turn["task"], turn["events"], turn["input_words"]) == (
        "smooth_turn_taking",
        [{"start": 0.7, "end": 0.7}],
        None,
    )
    assert (icc["backchannel_distribution"], icc["events"], icc["input_words"][0]["speaker"]) == ([0.25, 0.75], [], 1)
    assert (interruption["context_text"], interruption["event_text"]) == ("Où ça?", "Wait.")
    assert len(interruption["event_audio"]["array"]) == 6400
    assert data[PAUSES].features["events"].feature["start"].dtype == "float64"
    assert data[PAUSES].features["audio"] == Audio()


@both_ways
def test_v1_5_rows(streaming, tmp_path):
    rows = list(load_dataset("fdb", "v1.5", split="all", data_dir=releases.v1_5(tmp_path), streaming=streaming))
    assert [row["event_text"] for row in rows] == [subset.name for subset in catalog.V1_5]
    for row in rows:
        assert (row["task"], row["context_text"], row["events"]) == ("overlap", "Hello", [{"start": 0.3, "end": 0.8}])
        assert [len(row[name]["array"]) for name in ("audio", "clean_audio", "event_audio")] == [16000, 14400, 8000]
        assert row["clean_input_words"][0]["end"] == 0.2


@pytest.mark.parametrize("form", ["zips", "one zip", "nested in a zip", "doubled", "subset", "zip beside outputs"])
def test_any_local_form_gives_the_same_rows(form, v1, tmp_path):
    root = tmp_path / "cöpy"
    if form in ("zips", "zip beside outputs"):
        zipped(v1 / PAUSES, root / "v1.0" / f"{PAUSES}.zip")
        write(root, {"unrelated.zip": b"damaged"})
        if form == "zip beside outputs":
            write(root / "v1.0" / PAUSES, {"2/output.wav": b""})
    elif form == "doubled":
        zipfile.ZipFile(zipped(v1 / PAUSES, tmp_path / "a.zip")).extractall(root / PAUSES)
    elif form == "subset":
        root = v1 / PAUSES
    else:
        root = zipped(v1 / PAUSES, root / "any name.zip", prefix="Data/v1.0/" if "nested" in form else "")
    expected, found = (load_dataset("fdb", "v1", split=PAUSES, data_dir=path) for path in (v1, root))
    assert found.data.table.equals(expected.data.table)


@both_ways
def test_a_partial_copy_loads_and_a_candor_split_says_how_to_get_access(streaming, v1):
    for subset in catalog.CANDOR:
        shutil.rmtree(v1 / subset.name)
    data = load_dataset("fdb", "v1.0", data_dir=v1, streaming=streaming)
    assert list(data) == [PAUSES, "icc_backchannel", "synthetic_user_interruption"]
    with pytest.raises(KeyError, match="betterup/candor-full-duplex-bench"):
        data["candor_turn_taking"]
    with pytest.raises(FdbError, match="accept the CANDOR Corpus License"):
        load_dataset("fdb", "v1.0", split="candor_turn_taking", data_dir=v1, streaming=streaming)


def test_a_prepared_copy_follows_its_files(v1):
    def load():
        return load_dataset("fdb", "v1.0", split=PAUSES, data_dir=v1)

    first = load()
    write(v1 / PAUSES / "2", {"output.wav": b"new output"})
    assert load().cache_files == first.cache_files
    write(v1 / PAUSES / "2", {"pause.json": releases.events([0.2, 1.2], [3, 4])})
    assert load()[0]["events"][0]["start"] == 0.2
    shutil.rmtree(v1 / PAUSES / "7")
    assert len(load()) == 2


def test_split_expressions_and_the_builder_itself(v1, tmp_path):
    assert ids(load_dataset("fdb", "v1.0", data_dir=v1, split=f"{PAUSES}[:1]+icc_backchannel")) == [
        f"{PAUSES}/2",
        "icc_backchannel/0",
    ]
    assert [len(s) for s in load_dataset("fdb", "v1.0", data_dir=v1, split=[PAUSES, "icc_backchannel"])] == [3, 1]
    assert len(load_dataset("fdb", "v1.0", data_dir=v1, split=PAUSES, num_proc=2, cache_dir=str(tmp_path / "c"))) == 3
    assert get_dataset_split_names("fdb", "demo") == [subset.name for subset in catalog.DEMO]
    builder = Fdb(config_name="v1.0", data_dir=str(v1))
    builder.download_and_prepare()
    assert builder.as_dataset().num_rows[PAUSES] == 3


@both_ways
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"1/turn_taking.json": b"{"}, r"1/turn_taking\.json: not valid JSON"),
        ({"1/input.wav": b"junk"}, r"1/input\.wav: not readable"),
        ({"2/input.wav": releases.wav(1)}, r"2: turn_taking\.json is missing"),
    ],
)
def test_a_bad_file_is_named(streaming, files, message, v1):
    write(v1 / "candor_turn_taking", files)
    with pytest.raises(FdbError, match=message):
        list(load_dataset("fdb", "v1.0", split="candor_turn_taking", data_dir=v1, streaming=streaming))
    assert len(ids(load_dataset("fdb", "v1.0", split=PAUSES, data_dir=v1, streaming=streaming))) == 3


@pytest.mark.parametrize("member", ["../evil", "/etc/evil", f"{PAUSES}/1/../../../evil", "..\\evil", "C:\\evil"])
def test_an_archive_path_that_escapes_is_refused(member, v1, tmp_path):
    archive = zipped(v1 / PAUSES, tmp_path / "zips" / f"{PAUSES}.zip")
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr(member, b"x")
    with pytest.raises(FdbError, match="escapes the archive's root"):
        load_dataset("fdb", "v1.0", data_dir=archive.parent, streaming=True)


def test_unusable_copies_are_explained(v1, tmp_path):
    shutil.copytree(v1, v1.with_name("second"))
    write(tmp_path, {f"cut/{PAUSES}.zip": b"PK\3\4", "empty/notes.txt": b"x"})
    for data_dir, split, message in (
        (v1.parent, PAUSES, "found more than once"),
        (tmp_path / "cut", PAUSES, "not a readable zip"),
        (tmp_path / "empty", None, f"holds no {PAUSES}"),
        (tmp_path / "nowhere", None, "does not exist"),
        (v1, "train", "Unknown split 'train'"),
    ):
        with pytest.raises(FdbError, match=message):
            load_dataset("fdb", "v1.0", data_dir=data_dir, split=split)
    with pytest.raises(FdbError, match="not as data_files"):
        load_dataset("fdb", "v1.0", data_files=str(tmp_path / "empty/notes.txt"))


@pytest.mark.parametrize(("start", "streaming"), [("fork", True), ("spawn", False)])
def test_workers_share_the_rows_and_can_decode_them(start, streaming, v1, tmp_path):
    archive = zipped(v1 / PAUSES, tmp_path / "a.zip")
    data = load_dataset("fdb", "v1.0", split=PAUSES, data_dir=archive, streaming=streaming)
    expected = sorted((row["id"], len(row["audio"]["array"])) for row in data)
    loader = DataLoader(data, batch_size=None, num_workers=2, multiprocessing_context=start)
    assert sorted((row["id"], len(row["audio"]["array"])) for row in loader) == expected


def test_nodes_share_the_rows():
    data = load_dataset("fdb", "demo", split="backchannel", streaming=True)
    assert [ids(split_dataset_by_node(data, rank, 3)) for rank in range(3)] == [[name] for name in ids(data)]


def test_the_demo_set_has_three_clips_per_task_and_is_small():
    data = load_dataset("fdb", "demo")
    assert {split[0]["task"] for split in data.values()} == {subset.task for subset in catalog.RELEASED.values()}
    assert len(data) == 8
    for split in data.values():
        assert len(split) >= 3
        for row in split:
            assert row["events"] or row["backchannel_distribution"]
            for event in row["events"] if row["task"] in ("user_interruption", "overlap", "pause_handling") else ():
                during = row["audio"]["array"][int(event["start"] * 16000) + 20 : int(event["end"] * 16000) - 20]
                assert during.any() == (row["task"] != "pause_handling")
    assert sum(path.stat().st_size for path in demo.CLIPS.parent.rglob("*.*")) < 5e6


def test_audio_can_be_cast_mapped_and_saved_without_torchcodec(tmp_path):
    data = load_dataset("fdb", "demo", split="pause_handling")
    samples = data[0]["audio"]["array"]
    assert len(data.cast_column("audio", Audio(sampling_rate=8000))[0]["audio"]["array"]) == pytest.approx(
        len(samples) / 2, abs=1
    )
    halved = data.map(lambda row: {"audio": {"array": row["audio"]["array"] / 2, "sampling_rate": 16000}})
    halved.to_parquet(tmp_path / "a.parquet")
    assert np.allclose(Dataset.from_parquet(str(tmp_path / "a.parquet"))[0]["audio"]["array"], samples / 2, atol=1e-4)


def test_a_second_process_reads_the_prepared_copy_without_importing_the_metrics(tmp_path):
    code = """
from datasets import load_dataset
import sys, fdb_datasets
print(len(load_dataset("fdb", "demo", split="backchannel")[0]["audio"]["array"]) > 0, "fdb_metrics" in sys.modules)
"""
    assert [python(code, cwd=tmp_path).strip() for _ in range(2)] == ["True False"] * 2


def test_other_names_still_reach_the_stock_loader(tmp_path):
    write(tmp_path, {"a.json": [{"x": 1}]})
    assert load_dataset("json", data_files=str(tmp_path / "a.json"), split="train")[0] == {"x": 1}


@pytest.mark.parametrize(
    ("name", "config", "split", "release"),
    [
        ("fdb", "v2", "correction", releases.v2),
        ("fdb", "v3", "test", releases.v3),
        ("indic_fdb", "all", "turntaking", releases.indic),
        ("duplex_mpe", "implicit", "test", releases.duplex_mpe),
    ],
)
@both_ways
def test_every_benchmark_shards_across_nodes_and_workers(streaming, tmp_path, name, config, split, release):
    archive = zipped(release(tmp_path / "copy"), tmp_path / "zipped/copy.zip")
    data = load_dataset(name, config, split=split, data_dir=archive, streaming=streaming)
    nodes = [DataLoader(split_dataset_by_node(data, rank, 2), batch_size=None, num_workers=2) for rank in range(2)]
    assert [len(ids(node)) for node in nodes] == [2, 2] and sorted(ids(nodes[0]) + ids(nodes[1])) == sorted(ids(data))
    assert ids(data) == ids(load_dataset(name, config, split=split, data_dir=tmp_path / "copy", streaming=streaming))


def test_a_clip_outside_the_duplex_mpe_release_is_refused(tmp_path):
    manifest = releases.duplex_mpe(tmp_path) / "manifests/explicit.json"
    manifest.write_text(manifest.read_text().replace('"audio/', '"../', 1))
    with pytest.raises(FdbError, match="escapes the release's root"):
        load_dataset("duplex_mpe", "explicit", data_dir=tmp_path)
