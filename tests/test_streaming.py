"""`data_dir=` as a URL, against a loopback Hub that counts what it sends."""

import io
import logging
import pickle
import random
import zipfile

import numpy as np
import pytest
import releases
from datasets import load_dataset
from factories import python, write, zipped

from fdb_metrics import FdbError

SPLIT, SAMPLES = "synthetic_pause_handling", 30


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """With Finder's clutter, and folders in neither numeric nor alphabetical order."""
    root, noise = tmp_path_factory.mktemp("release"), np.random.default_rng(0)
    for number in range(SAMPLES):
        files = {"input.wav": noise.uniform(-1, 1, 150_000), "pause.json": releases.events([1, 2 + number])}
        write(root / SPLIT / str(number), files)
    with zipfile.ZipFile(root / "data.zip", "w", zipfile.ZIP_DEFLATED) as opened:
        for folder in random.Random(0).sample(sorted((root / SPLIT).iterdir()), SAMPLES):
            for file in folder.iterdir():
                opened.write(file, file.relative_to(root))
                opened.writestr(f"__MACOSX/{SPLIT}/{folder.name}/._{file.name}", b"\0\5\26\7")
    return root / "data.zip"


@pytest.fixture
def url(hub, archive):
    hub.repositories["datasets/lab/copy"] = {f"v1.0/{SPLIT}.zip": archive.read_bytes(), "README.md": b"A copy."}
    return f"{hub.url}/datasets/lab/copy/resolve/main/v1.0/{SPLIT}.zip"


def rows(place, *names, split=SPLIT):
    return load_dataset(*names or ("fdb", "v1.0"), split=split, data_dir=str(place), streaming=True).decode(False)


@pytest.mark.parametrize("place", ["hf://datasets/lab/copy", f"hf://datasets/lab/copy@main/v1.0/{SPLIT}.zip", None])
def test_each_row_costs_one_request_for_its_own_bytes(place, url, hub, archive):
    stream, size = iter(rows(place or url)), archive.stat().st_size
    found = [next(stream)]
    assert hub.sent < 1.5 * size / SAMPLES
    assert [*found, *stream] == list(rows(archive))
    assert hub.sent < 1.05 * size and len(hub.requests) < SAMPLES + 12


@pytest.mark.parametrize(
    ("release", "names", "split"),
    [
        (releases.v1_5, ("fdb", "v1.5"), "talking_to_other"),
        (lambda root: write(releases.v1_0(root), {"icc_gt_distribution.json": {"0": [1]}}), (), "icc_backchannel"),
        (releases.v2, ("fdb", "v2"), "correction"),
        (releases.v3, ("fdb", "v3"), "test"),
        (releases.indic, ("indic_fdb", "all"), "interruptions"),
    ],
)
def test_other_benchmarks_zipped_or_unpacked(release, names, split, hub, tmp_path):
    root = release(tmp_path / "release")
    loose = {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*.*") if path.is_file()}
    hub.repositories["datasets/lab/loose"] = loose
    hub.repositories["datasets/lab/zipped"] = {"a.zip": zipped(root, tmp_path / "a.zip").read_bytes()}
    expected = list(rows(root, *names, split=split))
    for place in ("hf://datasets/lab/loose", "hf://datasets/lab/zipped/a.zip"):
        assert list(pickle.loads(pickle.dumps(rows(place, *names, split=split)))) == expected != []


def test_a_prepared_copy_follows_the_remote_file(url, hub, archive, tmp_path):
    def prepared():
        return len(load_dataset("fdb", "v1.0", split=SPLIT, data_dir="hf://datasets/lab/copy", cache_dir=tmp_path))

    assert prepared() == SAMPLES
    smaller = zipped(releases.v1_0(tmp_path / "new") / SPLIT, tmp_path / "new.zip")
    hub.repositories["datasets/lab/copy"][f"v1.0/{SPLIT}.zip"] = smaller.read_bytes()
    assert prepared() == 3


def test_a_transfer_that_drops_is_repeated_and_its_secrets_stay_out_of_the_log(url, hub, archive, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    stream, hub.drops = rows(url.replace("//", "//me:hunter2@") + "?signature=hunter2"), 1
    assert list(stream) == list(rows(archive))
    assert "Retrying" in caplog.text and "hunter2" not in caplog.text


def test_the_token_goes_to_the_hub_alone(url, hub):
    next(iter(rows(url.replace("127.0.0.1", "localhost"))))
    assert hub.authorisations == {None}
    next(iter(rows(url)))
    assert len(hub.authorisations) == 2


def test_a_file_that_changes_midway_is_not_read_on(url, hub):
    next(stream := iter(rows(url)))
    hub.repositories["datasets/lab/copy"][f"v1.0/{SPLIT}.zip"] += b"more"
    with pytest.raises(FdbError, match="changed while"):
        list(stream)


def test_what_cannot_be_streamed_is_explained(url, hub):
    with zipfile.ZipFile(escaping := io.BytesIO(), "w") as opened:
        opened.writestr("../1/input.wav", b"x")
    hub.repositories["datasets/lab/bad"] = {"a.zip": b"Not a zip." * 9, "b.zip": escaping.getvalue()}
    for place, message in {
        url + "x?key=hunter2": "HTTP 404",
        f"{hub.url}/api/datasets/lab/copy": "does not send parts",
        "hf://datasets/lab/absent": "does not exist|could not be fetched",
        "hf://datasets": "ORG/NAME",
        "http://[": "not the URL",
        "hf://datasets/lab/bad/a.zip": "not a readable zip",
        "hf://datasets/lab/bad/b.zip": "escapes",
    }.items():
        with pytest.raises(FdbError, match=message) as raised:
            rows(place)
        assert "hunter2" not in str(raised.value)


def test_a_run_plays_from_a_url(url, fdb, tmp_path):
    ran = fdb(
        "run", "v1.0", "--split", SPLIT, "--data", url, "--model", "silent", "--limit", 2, "-o", tmp_path, "--json"
    )
    assert (ran.status, len(ran.samples), ran.value(SPLIT, "takeover_rate")) == (0, 2, 0)


def test_an_export_on_the_hub_gives_its_first_row_after_one_row_group(hub, archive, fdb, tmp_path):
    assert fdb("export", "v1.0", "--data", archive, "-o", tmp_path).status == 0
    files = (path for path in (tmp_path / "fdb").rglob("*.*") if path.is_file())
    hub.repositories["datasets/lab/fdb"] = {
        path.relative_to(tmp_path / "fdb").as_posix(): path.read_bytes() for path in files
    }
    code = f"""
import os, datasets
datasets.config.USE_PARQUET_EXPORT = False
next(iter(datasets.load_dataset("lab/fdb", "v1.0", split="{SPLIT}", streaming=True).decode(False)))
os._exit(0)
"""
    python(code, env=hub.fresh)
    assert 300_000 < hub.sent < 3_000_000 < archive.stat().st_size / 2
