"""From parsed arguments to the options of scoring."""

from pathlib import Path
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_metrics.core.options import Options, parse_options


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
