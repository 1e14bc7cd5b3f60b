"""What each command does. Each returns its exit status."""

import logging
import sys
from contextlib import redirect_stdout
from json import dumps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fdb_datasets import catalog, downloads
from fdb_datasets.errors import FdbError
from fdb_datasets.sources import find_sources
from fdb_metrics.agents.baselines import BASELINES
from fdb_metrics.core.options import parse_options
from fdb_metrics.report.table import print_result, printable
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.runs.playback import play_subset
from fdb_metrics.tasks import TASKS


def say(message: str) -> None:
    print(printable(f"fdb: {message}"), file=sys.stderr)


class WarningHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def score(folder: str, data: list[str], samples: bool, json: bool, **given: Any) -> int:
    options = parse_options(given)
    protocols = [options.protocol] if json or options.protocol == "official" else [options.protocol, "official"]
    with redirect_stdout(sys.stderr):  # whatever a model prints must not end up in the JSON
        result, *official = score_under(protocols, folder, data, options)
    if json:
        print(dumps(result.to_json(), indent=2))
    else:
        print_result(result, official[0] if official else None, samples)
    return _exit_status([verdict.status == "scored" for verdict in result.samples])


def demo(output: str | None, **given: Any) -> int:
    if output is None:
        with TemporaryDirectory(prefix="fdb-demo-") as scratch:
            return demo(scratch, **given)
    if Path(output).exists() and any(Path(output).iterdir()):
        raise FdbError(f"{output} is not empty. Name a new folder.")
    sources, _ = find_sources("demo", [subset for subset in catalog.DEMO if subset.task in TASKS])
    say(f"playing the demo set to {', '.join(BASELINES)}. These scores are not benchmark results.")
    for agent, new_agent in BASELINES.items():
        for name, source in sources.items():
            play_subset(new_agent, source, Path(output, agent, name))
    return score(output, [], **given)


def data(config: str, subsets: list[str]) -> int:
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
    return _exit_status(fetched)


def _exit_status(succeeded: list[bool]) -> int:
    return 0 if all(succeeded) else 1 if any(succeeded) else 2
