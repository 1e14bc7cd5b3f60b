"""The commands that score and download. Each returns its exit status."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from json import dumps
from pathlib import Path
from typing import Any

from fdb_datasets import catalog, dialogue, downloads, mpe, mpe_release, tool_use
from fdb_datasets.errors import FdbError
from fdb_metrics.core.options import Options, parse_options
from fdb_metrics.core.results import Result
from fdb_metrics.report.table import print_result, printable
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import TASKS


def say(message: str) -> None:
    print(printable(f"fdb: {message}"), file=sys.stderr)


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def score(folder: str, data: list[str], samples: bool, json: bool, labels: str | None = None, **given: Any) -> int:
    options = parsed_options(given)
    protocols = [options.protocol] if json or options.protocol == "official" else [options.protocol, "official"]
    with redirect_stdout(sys.stderr):  # whatever a model prints must not end up in the JSON
        result, *official = score_under(protocols, folder, data, labels, options)
    if json:
        print(dumps(result.to_json(), indent=2))
    else:
        print_result(result, official[0] if official else None, samples)
    return _score_status(result)


def parsed_options(given: dict[str, Any]) -> Options:
    return parse_options(given | {"rubric": _rubrics(given.get("rubric"))})


def _rubrics(given: list[str] | None) -> str | dict[str, str] | None:
    """From `FILE`, or from any number of `NAME=FILE`."""
    if not given or (len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists())):
        return given[0] if given else None
    if unnamed := [item for item in given if "=" not in item]:
        raise FdbError(f"Say which rubric {unnamed[0]} replaces, as NAME=FILE.")
    return dict(item.split("=", 1) for item in given)


def _score_status(result: Result) -> int:
    """Having no judge is no failure, as long as there are judge-free figures."""
    figures = (
        group.metrics[item.key]
        for group in result.groups.values()
        for item in TASKS[group.task].measures
        if not item.is_diagnostic
    )
    if all(figure.value is None for figure in figures) and all(
        verdict.status != "scored" for verdict in result.samples
    ):
        return 2
    complete = ("scored",) if result.used_a_judge else ("scored", "unjudged")
    return 0 if all(verdict.status in complete for verdict in result.samples) else 1


def _mpe_manifests() -> Path:
    """They are all that scoring needs. The audio is fetched as it is played."""
    files = [mpe_release.OnHub().file(f"manifests/{name}.json") for name in mpe.CONDITIONS]
    return files[0].path.parents[1]


_WHOLE_RELEASES: dict[str, Callable[[], Path]] = {
    "v2": lambda: downloads.fetch(dialogue.TASK_FILE),
    "v3": lambda: downloads.fetch(tool_use.ARCHIVE),
    "duplex_mpe": _mpe_manifests,
}


def data(config: str, subsets: list[str]) -> int:
    if config in _WHOLE_RELEASES:
        if subsets:
            raise FdbError(f"{config} is downloaded whole, so it takes no subset.")
        print(f"{config}\t{_WHOLE_RELEASES[config]()}")
        return 0
    known = {subset.name: subset for subset in catalog.CONFIGS[config]}
    if unknown := [name for name in subsets if name not in known]:
        raise FdbError(f"{config} has no subset {unknown[0]!r}. It has {', '.join(known)}.")
    fetched = []
    for name in subsets or known:
        try:
            archive = known[name].archive
            path = downloads.fetch(archive) if archive else downloads.fetch_candor(name)
            if known[name].task == catalog.BACKCHANNEL:
                downloads.fetch(catalog.ICC_DISTRIBUTION)
            print(f"{name}\t{path}")
            fetched.append(True)
        except FdbError as error:
            say(str(error))
            fetched.append(False)
    return 0 if all(fetched) else 1 if any(fetched) else 2
