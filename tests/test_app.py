"""The Space, in a browser and behind it."""

import json
import zipfile
from pathlib import Path

import httpx2
import pytest
from factories import LoudnessAsr, saying, voice, write, zipped
from playwright.sync_api import expect
from test_reports import NASTY

from fdb_datasets import FdbError
from fdb_metrics import generate
from fdb_metrics.app import launch, uploads
from fdb_metrics.app.desk import Desk
from fdb_metrics.app.uploads import Workspace
from fdb_metrics.core.options import Options

OPTIONS = Options(asr=LoudnessAsr())


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path / "gradio"))
    app = launch(options=OPTIONS, prevent_thread_lock=True, quiet=True)
    yield app
    app.close()


@pytest.fixture(scope="module")
def desk():
    return Desk(Options(asr=LoudnessAsr(), cache=False))


def archive(folder, files):
    with zipfile.ZipFile(path := folder / "run.zip", "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return path


def test_a_visit(app, browser, tmp_path):
    expect.set_options(timeout=20_000)
    assert app.local_url.startswith("http://127.0.0.1:")
    browser.goto(app.local_url)
    report = browser.frame_locator("#browsed iframe")
    report.locator("button.cell[title='silence_timeout: user_interruption, latency']").click()
    expect(report.locator("#clip h3")).to_contain_text("user_interruption/")
    report.get_by_role("button", name="Play").click()
    expect(report.locator(".cursor")).to_be_visible()

    browser.get_by_label("Takeover: more words than").click()
    browser.get_by_role("option", name="20", exact=True).click()
    browser.get_by_label("number input for Takeover: seconds").fill("6")
    expect(browser.locator("#changed")).to_contain_text("silence_timeout: smooth_turn_taking/1")

    browser.get_by_role("tab", name="Score your own").click()
    own, upload = browser.frame_locator("#own iframe"), browser.locator("#upload input[type=file]")
    upload.set_input_files(write(tmp_path, {"reply.wav": voice((3, 5))}) / "reply.wav")
    expect(own.locator(".reason")).to_contain_text("It began 0.85 s after the user's turn ended")
    write(tmp_path / "mine/synthetic_pause_handling/1", {"output.json": saying(NASTY, 1)})
    upload.set_input_files(zipped(tmp_path / "mine", tmp_path / "mine.zip"))
    expect(own.locator(".said.model")).to_contain_text(NASTY)
    assert browser.title() == "fdb-eval" and not [
        path for path in (tmp_path / "gradio").rglob("*") if path.is_file() and path.read_bytes()
    ]

    browser.get_by_role("tab", name="Compare").click()
    browser.get_by_label("Second run").click()
    browser.get_by_role("option", name="silent").click()
    expect(browser.locator("#compared")).to_contain_text("The signatures differ in: asr, model")


def test_server_paths_cannot_be_read(app, tmp_path):
    secret = write(tmp_path, {"secret.wav": voice((3, 5))}) / "secret.wav"
    for path in (secret, write(Path.cwd(), {"notes.json": {}}) / "notes.json"):
        assert httpx2.get(f"{app.local_url}gradio_api/file={path}").status_code == 403
    event = {"data": [None, "smooth_turn_taking/1", {"path": str(secret), "meta": {"_type": "gradio.FileData"}}]}
    started = httpx2.post(f"{app.local_url}gradio_api/call/take", json=event).json()
    assert (
        "event: error" in httpx2.get(f"{app.local_url}gradio_api/call/take/{started['event_id']}").text
        and secret.exists()
    )


def test_visitors_do_not_see_each_others_runs(desk, tmp_path):
    one, other = Workspace(), Workspace()
    name = desk.add_audio(one, "backchannel/1", write(tmp_path, {"a.wav": voice((3, 3.5))}) / "a.wav")
    assert name in desk.names(one) and name not in desk.names(other) and "JSD" in desk.browse(one, name)[0]
    with pytest.raises(FdbError, match="no such run"):
        desk.browse(other, name)
    folder = one.runs[name]
    del one
    assert not folder.exists()


def test_an_uploaded_run_cannot_name_the_servers_files_or_learn_its_paths(desk, tmp_path):
    secret = write(tmp_path, {"secret.json": saying("the server's secret", 1), "secret.wav": voice((1, 3))})
    generate("silent", [{"id": "a", "task": "pause_handling", "audio": (voice(), 16000)}], tmp_path / "run")
    (results,) = tmp_path.glob("run/results/*.jsonl")
    record = json.loads(results.read_text())
    record["fields"] |= {"transcript": str(secret / "secret.json"), "audio": str(secret / "secret.wav")}
    results.write_text(json.dumps(record))
    write(tmp_path / "run", {"../more/synthetic_pause_handling/1/output.json": b"{"})
    visitor = Workspace()
    for name, expected in (("run", "said nothing"), ("more", "not valid JSON")):
        page = desk.browse(visitor, desk.add_archive(visitor, zipped(tmp_path / name, tmp_path / f"{name}.zip")))[0]
        assert expected in page and "secret" not in page and "fdb-visitor" not in page


@pytest.mark.parametrize(
    ("files", "limit", "message"),
    [
        ({"../outside.json": "{}"}, {}, "escapes"),
        ({"/outside.json": "{}"}, {}, "escapes"),
        ({f"{number}.json": "{}" for number in range(3)}, {"MAX_FILES": 2}, "past the limits"),
        ({"a.json": " " * (2 << 20)}, {"MAX_UNPACKED_MB": 1}, "past the limits"),
        ({"1/output.wav": None}, {"MAX_CLIP_SECONDS": 7}, "lasts 8 s"),
        ({"1/output.wav": None, "2/output.wav": None}, {"MAX_TOTAL_SECONDS": 15}, "minutes of audio"),
    ],
)
def test_limits(desk, tmp_path, monkeypatch, files, limit, message):
    for name, value in limit.items():
        monkeypatch.setattr(uploads, name, value)
    sound, visitor = (write(tmp_path, {"a.wav": voice()}) / "a.wav").read_bytes(), Workspace()
    with pytest.raises(FdbError, match=message):
        desk.add_archive(visitor, archive(tmp_path, {name: content or sound for name, content in files.items()}))
    assert visitor.runs == {}
