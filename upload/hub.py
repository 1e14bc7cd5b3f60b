"""Publishing to the Hub. Each repository changes in one commit, and one that is not ours is left alone."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from fdb_datasets.cards import read_card
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants

from fdb_datasets.benchmarks import BENCHMARKS
from fdb_datasets.downloads import cache_folder
from fdb_datasets.errors import FdbError, Unavailable, cause_of, http_status
from fdb_datasets.licences import terms_of

from . import parquet, wheel

DEMO_SPACE = "fdb-demo"
SPACE_MARK = "fdb-eval"  # a tag on each Space's card
_DEMO_APP = 'from fdb_metrics.app import launch\n\nlaunch(host="0.0.0.0")\n'
_METRIC_APP = """import gradio

with open("README.md", encoding="utf-8") as card, gradio.Blocks() as app:
    gradio.Markdown(card.read().split("---", 2)[2])
app.launch()
"""

Files = Mapping[str, bytes | Path]


@dataclass(frozen=True)
class Step:
    repository: str
    what: str
    publish: Callable[[], None] | None  # None: it is left out


def plan(org: str, benchmarks: Sequence[str], data: str | None, scripts: Mapping[str, str]) -> list[Step]:
    """Nothing is fetched or sent here. `scripts` are the metrics' own, by name."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,95}", org, re.ASCII):
        raise FdbError(f"{org!r} is not the name of a Hub user or organisation.")
    steps = []
    for benchmark in benchmarks:
        repository, terms = (
            f"{org}/{BENCHMARKS[benchmark].dataset}",
            {name: terms_of(benchmark, name) for name in BENCHMARKS[benchmark].splits},
        )
        if allowed := {name: found.licence for name, found in terms.items() if found.licence}:
            what = f"{benchmark}: {', '.join(allowed)} ({', '.join(sorted(set(allowed.values())))})"
            steps.append(Step(f"datasets/{repository}", what, partial(_publish_dataset, repository, benchmark, data)))
        steps += [
            Step(f"datasets/{repository}", f"{benchmark} {name}: {found.why_not}", None)
            for name, found in terms.items()
            if not found.licence
        ]
    built = wheel.build_wheel()
    place = f"wheels/{hashlib.sha256(built).hexdigest()[:12]}/{wheel.NAME}"
    url = f"{constants.ENDPOINT}/spaces/{org}/{DEMO_SPACE}/resolve/main/{place}"
    files = {
        place: built,
        "app.py": _DEMO_APP.encode(),
        "requirements.txt": f"fdb-eval[app] @ {url}\n".encode(),
        "README.md": _card("spaces/demo", url),
    }
    steps.append(
        Step(
            f"spaces/{org}/{DEMO_SPACE}",
            "the demo app, and this package as a wheel",
            partial(_publish_space, f"{org}/{DEMO_SPACE}", files),
        )
    )
    for name, script in scripts.items():
        files = {
            f"{name}.py": script.replace("# From: fdb-eval", f"# From: {url}").encode(),
            "app.py": _METRIC_APP.encode(),
            "requirements.txt": f"fdb-eval @ {url}\n".encode(),
            "README.md": _card(f"metrics/{name}", url),
        }
        steps.append(
            Step(
                f"spaces/{org}/{name}",
                f'for evaluate.load("{org}/{name}")',
                partial(_publish_space, f"{org}/{name}", files),
            )
        )
    return steps


def _card(name: str, url: str) -> bytes:
    card = read_card(name)
    card.text += f"\nTo use it on your own machine: `pip install {url}`\n"
    return str(card).encode()


@contextmanager
def talking_about(repository: str) -> Iterator[HfApi]:
    try:
        yield HfApi()
    except httpx2.HTTPError as error:
        is_refused = http_status(error) in (401, 403)
        advice = " Sign in with a token that may write there: hf auth login." if is_refused else ""
        raise Unavailable(f"{repository} could not be written: {cause_of(error)}.{advice}") from None


def _claim(api: HfApi, repository: str, kind: str, mark: str) -> tuple[list[str], str]:
    """The repository's files and card, after making it if it is new."""
    api.create_repo(repository, repo_type=kind, exist_ok=True, space_sdk="gradio" if kind == "space" else None)
    names = api.list_repo_files(repository, repo_type=kind)
    card = (
        Path(api.hf_hub_download(repository, parquet.CARD, repo_type=kind)).read_text("utf-8")
        if parquet.CARD in names
        else ""
    )
    if mark not in card and set(names) - {".gitattributes", parquet.CARD}:
        raise FdbError(f"{repository} exists and holds something else, so it was left alone.")
    return names, card if mark in card else ""


def commit(api: HfApi, repository: str, kind: str, files: Files, deleted: Sequence[str] = ()) -> None:
    """The client leaves out files that have not changed, and makes no commit if none has."""
    operations: list[Any] = [
        *(CommitOperationAdd(name, content) for name, content in files.items()),
        *map(CommitOperationDelete, deleted),
    ]
    api.create_commit(repository, operations, commit_message="Publish with fdb-eval", repo_type=kind)


def _publish_space(repository: str, files: Files) -> None:
    """Older wheels stay, since the Spaces and users that name them would break."""
    with talking_about(repository) as api:
        _claim(api, repository, "space", SPACE_MARK)
        commit(api, repository, "space", files)


def _publish_dataset(repository: str, benchmark: str, data: str | None) -> None:
    """From a fresh export, so that nothing but what the licences allow is there to be sent."""
    dataset = BENCHMARKS[benchmark].dataset
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch, talking_about(repository) as api:
        folder = parquet.export(benchmark, Path(scratch), None if benchmark == "demo" else data, to_publish=True)
        ours = parquet.configs_in((folder / parquet.CARD).read_text("utf-8"))
        names, card = _claim(api, repository, "dataset", parquet.MARK)
        configs = parquet.merged_configs(dataset, parquet.configs_in(card) if card else [], ours)
        stale = [
            name
            for name in names
            if name.startswith("data/") and name.endswith(".parquet") and name not in parquet.files_of(configs)
        ]
        files: Files = {
            **{name: folder / name for name in parquet.files_of(ours)},
            parquet.CARD: parquet.card_for(dataset, configs).encode(),
        }
        commit(api, repository, "dataset", files, stale)
