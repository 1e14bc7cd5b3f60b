"""The real gdown and Hub clients, against loopback servers."""

import hashlib
import json
import threading
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import huggingface_hub
import loopback
import numpy as np
import pytest
import releases
import requests
from datasets import load_dataset
from factories import write, zipped

from fdb_datasets import FdbError, catalog, dialogue, downloads, icc, mpe_release, tool_use

PAUSES = "synthetic_pause_handling"
OPEN_SUBSETS = [PAUSES, "icc_backchannel", "synthetic_user_interruption"]


def pinned(download, content):
    return replace(download, sha256=hashlib.sha256(content).hexdigest())


def drive_id(name):
    return catalog.RELEASED[name].archive.url.partition("id=")[2]


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = loopback.Server()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    release = releases.v1_5(releases.v1_0(tmp_path / "release"))
    write(release / PAUSES, {"ballast.bin": np.random.default_rng(0).bytes(4 << 20)})  # several of gdown's chunks
    for config in ("v1.0", "v1.5"):
        subsets = []
        for subset in catalog.CONFIGS[config]:
            if subset.archive:
                content = zipped(release / subset.name, tmp_path / subset.archive.name).read_bytes()
                server.drive[drive_id(subset.name)] = content
                subset = replace(subset, archive=pinned(subset.archive, content))
            subsets.append(subset)
        monkeypatch.setitem(catalog.CONFIGS, config, tuple(subsets))
    server.hub = {path.relative_to(release).as_posix(): path.read_bytes() for path in release.glob("candor*/*/*")}
    server.github = json.dumps({"0": [0.25, 0.75]}).encode()
    for module in (catalog, icc):
        monkeypatch.setattr(module, "ICC_DISTRIBUTION", pinned(catalog.ICC_DISTRIBUTION, server.github))

    send = requests.adapters.HTTPAdapter.send

    def to_loopback(adapter, request, **kwargs):
        request.url = urlsplit(request.url)._replace(scheme="http", netloc=urlsplit(server.url).netloc).geturl()
        return send(adapter, request, **kwargs | {"proxies": {}})

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", to_loopback)
    constants = huggingface_hub.constants
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "prepared")
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("streaming", [True, False])
class TestLoading:
    def test_one_split_downloads_one_archive_once(self, streaming, server):
        for _ in range(2):
            (row,) = load_dataset("fdb", "v1.0", split="icc_backchannel", streaming=streaming)
            assert (row["backchannel_distribution"], len(row["audio"]["array"])) == ([0.25, 0.75], 16000)
        assert server.transfers == [(drive_id("icc_backchannel"), 0)]

    def test_v1_5(self, streaming, server):
        data = load_dataset("fdb", "v1.5", streaming=streaming)
        assert len(server.transfers) == (0 if streaming else 4)
        assert [row["event_text"] for split in data.values() for row in split] == list(data)

    @pytest.mark.parametrize("token", [None, "hf_not_accepted"])
    def test_without_candor_access(self, streaming, token, server, caplog):
        assert list(load_dataset("fdb", "v1.0", streaming=streaming, token=token)) == OPEN_SUBSETS
        assert "Loading without candor_pause_handling, candor_turn_taking" in caplog.text
        with pytest.raises(FdbError, match=r"huggingface\.co/datasets/betterup.*hf auth login"):
            load_dataset("fdb", "v1.0", split="candor_turn_taking", streaming=streaming, token=token)
        assert len(load_dataset("fdb", "v1.0", streaming=streaming, token=loopback.TOKEN)) == 5

    def test_candor_with_a_token_which_is_never_stored(self, streaming, server, tmp_path, caplog):
        (row,) = load_dataset("fdb", "v1.0", split="candor_pause_handling", streaming=streaming, token=loopback.TOKEN)
        assert (row["id"], row["audio"]["sampling_rate"]) == ("candor_pause_handling/1", 48000)
        assert server.transfers == []
        files = [path for root in (tmp_path, downloads.cache_folder()) for path in root.rglob("*") if path.is_file()]
        assert not any(loopback.TOKEN.encode() in path.read_bytes() + bytes(path) for path in files)
        assert loopback.TOKEN not in caplog.text


@pytest.fixture
def archive(server):
    return catalog.CONFIGS["v1.0"][0].archive


@pytest.mark.parametrize("retries", [1, 0], ids=["at once", "on the next run"])
def test_a_dropped_download_resumes(retries, server, archive):
    server.drops = 1
    if not retries:
        with pytest.raises(FdbError, match="could not be downloaded"):
            downloads.fetch(archive, retries)
    assert downloads.fetch(archive, retries).read_bytes() == server.drive[drive_id(PAUSES)]
    assert server.transfers[-1][1] >= 1 << 20


def test_a_wrong_checksum_is_refused_and_not_kept(server, archive):
    good = server.drive[drive_id(PAUSES)]
    server.drive[drive_id(PAUSES)] = good + b"\0"
    with pytest.raises(FdbError, match="wrong checksum"):
        load_dataset("fdb", "v1.0", split=PAUSES)
    server.drive[drive_id(PAUSES)] = good
    assert len(load_dataset("fdb", "v1.0", split=PAUSES)) == 3


def test_a_damaged_cached_archive_is_fetched_again(server, archive):
    downloads.fetch(archive).write_bytes(b"damaged")
    assert downloads.fetch(archive).read_bytes() == server.drive[drive_id(PAUSES)]


def test_drives_quota_page_is_explained(server, archive):
    server.over_quota = True
    with pytest.raises(FdbError, match=r"(?s)Too many users.*data_dir="):
        downloads.fetch(archive)


def test_offline_mode_uses_the_cache_and_nothing_else(server, archive, monkeypatch):
    load_dataset("fdb", "v1.0", split=f"{PAUSES}+candor_turn_taking", token=loopback.TOKEN)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    data = load_dataset("fdb", "v1.0", split=f"{PAUSES}+candor_turn_taking", streaming=True)
    assert len(list(data)) == 4
    with pytest.raises(FdbError, match="HF_HUB_OFFLINE"):
        load_dataset("fdb", "v1.5")


def test_fdb_data_prints_paths_that_fdb_score_accepts(server, fdb, tmp_path):
    ran = fdb("data", "v1.0")
    paths = dict(line.split("\t") for line in ran.out.splitlines())
    assert (ran.status, list(paths)) == (1, OPEN_SUBSETS)
    assert "CANDOR Corpus License" in ran.err
    write(tmp_path / "run/icc_backchannel/0", {"output.wav": np.zeros(16000)})
    scored = fdb("score", tmp_path / "run", "--json", "--data", Path(paths[PAUSES]).parent)
    assert scored.value("icc_backchannel", "jsd") == 1
    assert fdb("data", "v1.5", "no_such_subset").status == 2


def test_the_pinned_distribution_is_the_official_file(shared):
    content = (shared / "fdb-v1/icc_gt_distribution.json").read_bytes()
    assert hashlib.sha256(content).hexdigest() == catalog.ICC_DISTRIBUTION.sha256


def test_v2_and_v3_come_from_their_official_sources(server, tmp_path, monkeypatch, fdb):
    server.github = (releases.v2(tmp_path) / dialogue.TASK_FILE.name).read_bytes()
    content = zipped(releases.v3(tmp_path / "fdb_v3_data_released"), tmp_path / "v3.zip").read_bytes()
    server.drive[tool_use.ARCHIVE.url.partition("id=")[2]] = content
    monkeypatch.setattr(dialogue, "TASK_FILE", pinned(dialogue.TASK_FILE, server.github))
    monkeypatch.setattr(tool_use, "ARCHIVE", pinned(tool_use.ARCHIVE, content))
    assert len(load_dataset("fdb", "v2", split="correction")) == 4
    (call,) = next(iter(load_dataset("fdb", "v3", split="test", streaming=True)))["expected_tool_calls"]
    assert json.dumps(call["args"]) == '{"order_id": "1800", "count": 1800, "gift": true}'
    assert Path(fdb("data", "v3").out.split("\t")[1].strip()).read_bytes() == content and len(server.transfers) == 1


class TestDuplexMpe:
    @pytest.fixture(autouse=True)
    def published(self, server, tmp_path, monkeypatch):
        root = releases.duplex_mpe(tmp_path / "mpe")
        server.hub = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.*")}
        hashes = {name: hashlib.sha256(server.hub[name]).hexdigest() for name in mpe_release.HASHES}
        monkeypatch.setattr(mpe_release, "HASHES", hashes)

    def test_the_first_scenario_comes_without_the_rest(self, server):
        row = next(iter(load_dataset("duplex_mpe", "explicit", split="test", streaming=True)))
        assert len(row["preamble"]["array"]) == 3 * 24000 and len(row["turns"][0]["audio"]["array"]) == 24000
        clips = {name for name in server.hub_transfers if name.startswith("audio/")}
        assert clips == {mpe_release.PREAMBLE, *(turn["audio_path"] for turn in row["turns"])}

    @pytest.mark.parametrize("streaming", [True, False])
    def test_a_shared_clip_is_fetched_once_and_the_snapshot_can_be_read(self, server, tmp_path, streaming):
        for condition in ("explicit", "implicit"):
            assert len(list(load_dataset("duplex_mpe", condition, split="test", streaming=streaming))) == 4
        assert sorted(server.hub_transfers) == sorted(server.hub)
        (snapshot,) = (tmp_path / "hub").glob("*/snapshots/*")
        assert (snapshot / mpe_release.PREAMBLE).is_symlink()
        for folder in (snapshot, snapshot.parents[1]):
            rows = load_dataset("duplex_mpe", "implicit", split="test", data_dir=folder, streaming=streaming)
            assert [len(row["turns"][3]["audio"]["array"]) for row in rows] == [60000] * 4

    def test_without_audio_only_the_manifest_is_fetched(self, server):
        rows = load_dataset("duplex_mpe", "implicit", split="test", audio=False)
        assert (len(rows), server.hub_transfers) == (4, ["manifests/implicit.json"]) and "audio" not in rows[0][
            "turns"
        ][0]

    def test_a_clip_with_the_wrong_checksum_is_refused(self, server):
        server.hub[mpe_release.PREAMBLE] += b"0"
        with pytest.raises(FdbError, match="wrong checksum"):
            next(iter(load_dataset("duplex_mpe", "explicit", split="test", streaming=True)))
