import atexit
import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

# Before the Hugging Face libraries are imported: keep the user's downloaded weights, and touch nothing else of theirs.
_home = Path(os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface"))
os.environ.setdefault("HF_HUB_CACHE", str(_home.expanduser() / "hub"))
os.environ["HF_HOME"] = tempfile.mkdtemp(prefix="fdb-tests-")
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
for _name in [
    name for name in os.environ if name.startswith(("HF_TOKEN", "OPENAI_", "GEMINI_", "FDB_JUDGE", "FDB_MODEL"))
]:
    del os.environ[_name]
atexit.register(shutil.rmtree, os.environ["HF_HOME"], ignore_errors=True)

import hypothesis  # noqa: E402
import pytest  # noqa: E402
from chat_server import ChatServer  # noqa: E402
from hub_server import Hub  # noqa: E402
from huggingface_hub import constants  # noqa: E402
from loopback import TOKEN  # noqa: E402

from fdb_metrics.cli.main import main  # noqa: E402

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path_factory, monkeypatch):
    """A fresh cache, and no host but this machine unless the test needs weights."""
    home = str(tmp_path_factory.mktemp("home"))
    monkeypatch.setattr(constants, "HF_HOME", home)
    monkeypatch.setenv("HF_HOME", home)
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))  # `fdb demo` writes its page there
    if request.node.get_closest_marker("weights"):
        return
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # for child processes
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror(f"tests may not reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="session")
def shared():
    """Real benchmark files, which their licences keep out of this repository."""
    folder = Path(os.environ.get("FDB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "fdb-v1").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("real benchmark files not found: set FDB_TEST_DATA")
    return folder


class Ran:
    def __init__(self, status, captured):
        self.status, self.out, self.err = status, captured.out, captured.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def samples(self):
        return {sample["id"]: sample for sample in self.json["samples"]}

    def value(self, group, key):
        return self.json["results"][group]["metrics"][key]["value"]


@pytest.fixture
def fdb(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Ran(main([str(argument) for argument in arguments]), capsys.readouterr())

    return run


@pytest.fixture
def chat():
    with ChatServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        hub.fresh = os.environ | {
            "HF_ENDPOINT": hub.url,
            "HF_HUB_OFFLINE": "0",
            "HF_HOME": str(tmp_path / "fresh"),
            "HF_HUB_CACHE": str(tmp_path / "fresh/hub"),
        }
        yield hub
        hub.shutdown()


def _program(name):
    return shutil.which(name) or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


@pytest.fixture
def pdflatex():
    return _program("pdflatex")


@pytest.fixture
def browser():
    """A page that can reach nothing but this machine, and in which a script's error fails the test."""
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=_program("chromium"), args=flags)
        page, errors = chromium.new_page(viewport={"width": 1280, "height": 900}), []
        page.on("pageerror", errors.append)
        yield page
        chromium.close()
    assert errors == []
