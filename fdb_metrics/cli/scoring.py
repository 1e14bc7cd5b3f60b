"""`fdb score`, and the printing and exit status of any result."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from json import dumps
from typing import Any

from fdb_metrics.cli.options import parsed_options
from fdb_metrics.core.options import Options
from fdb_metrics.core.results import Result
from fdb_metrics.report.differences import print_sensitivity
from fdb_metrics.report.sensitivity import Sensitivity, examine
from fdb_metrics.report.table import print_result
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import TASKS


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
        variants = shown_variants(options, json)
        results = list(moved.variants.values())[: len(variants)] if moved else under(variants)
    return show(results, samples, json, moved)


def shown_variants(options: Options, json: bool) -> list[Options]:
    """The table has the official protocol's figures beside the default's."""
    return [options] if json or options.protocol == "official" else [options, replace(options, protocol="official")]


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
