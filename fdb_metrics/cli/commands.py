"""The commands that score and download. Each returns its exit status."""

import logging
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from json import dumps
from pathlib import Path
from typing import Any

from fdb_datasets import catalog, dialogue, downloads, mpe, mpe_release, tool_use
from fdb_datasets.errors import FdbError
from fdb_metrics.core.options import Options, parse_options
from fdb_metrics.core.results import Result
from fdb_metrics.report.differences import print_sensitivity
from fdb_metrics.report.sensitivity import Sensitivity, examine
from fdb_metrics.report.table import print_result, printable
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import TASKS


def say(message: str) -> None:
    print(printable(f"fdb: {message}"), file=sys.stderr)


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def score(
    folder: str,
    data: list[str],
    samples: bool,
    json: bool,
    labels: str | None = None,
    sensitivity: bool = False,
    **given: Any,
) -> int:
    named = {name: given.get(name) or [] for name in ("asr", "judge")}
    options = parsed_options(given | {name: found[:1] for name, found in named.items() if sensitivity})
    with redirect_stdout(sys.stderr):  # whatever a model prints must not end up in the JSON
        under = partial(
            score_under, folder=folder, data=data, labels=labels, with_scenes=sensitivity and bool(named["asr"])
        )
        moved = examine(under, options, named["asr"], named["judge"]) if sensitivity else None
        beside = [] if json or options.protocol == "official" else [replace(options, protocol="official")]
        results = list(moved.variants.values())[: 1 + len(beside)] if moved else under([options, *beside])
    return show(results, samples, json, moved)


def show(results: list[Result], samples: bool, json: bool, moved: Sensitivity | None = None) -> int:
    """`results` are the result itself, and perhaps the official protocol's."""
    result, *official = results
    if json:
        print(dumps(result.to_json() | ({"sensitivity": moved.to_json()} if moved else {}), indent=2))
    else:
        print_result(result, official[0] if official else None, samples)
        if moved:
            print_sensitivity(moved)
    return score_status(result)


def parsed_options(given: dict[str, Any]) -> Options:
    named = {name: given.get(name) or [None] for name in ("asr", "judge")}
    if repeated := [name for name, found in named.items() if len(found) > 1]:
        raise FdbError(f"--{repeated[0]} can be repeated only with fdb score --sensitivity.")
    return parse_options(
        given | {name: found[0] for name, found in named.items()} | {"rubric": _rubrics(given.get("rubric"))}
    )


def _rubrics(given: list[str] | None) -> str | dict[str, str] | None:
    """From `FILE`, or from any number of `NAME=FILE`."""
    if not given or (len(given) == 1 and ("=" not in given[0] or Path(given[0]).exists())):
        return given[0] if given else None
    if unnamed := [item for item in given if "=" not in item]:
        raise FdbError(f"Say which rubric {unnamed[0]} replaces, as NAME=FILE.")
    return dict(item.split("=", 1) for item in given)


def score_status(result: Result) -> int:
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


def app(host: str, port: int | None, **given: Any) -> int:
    from fdb_metrics.app import launch

    launch(host, port, parsed_options(given))
    return 0
