"""Scoring a folder of outputs."""

import os
from collections.abc import Sequence
from typing import Any

from fdb_datasets.copies import existing_path
from fdb_metrics.core.garbage import few_full_collections
from fdb_metrics.core.options import Options, parse_options
from fdb_metrics.core.results import Result
from fdb_metrics.runs.layouts import read_cases
from fdb_metrics.scoring.summary import summarise, warn_of_gaps
from fdb_metrics.scoring.verdicts import find_verdicts

AnyPath = str | os.PathLike[str]


def score_folder(
    folder: AnyPath, data: AnyPath | Sequence[AnyPath] = (), labels: AnyPath | None = None, **options: Any
) -> Result:
    """What `fdb score` does. `options` are those of the metrics' `compute`. Nothing is written into `folder`."""
    parsed = parse_options(options)
    return score_under([parsed], folder, data, labels)[0]


@few_full_collections()
def score_under(
    variants: Sequence[Options],
    folder: AnyPath,
    data: AnyPath | Sequence[AnyPath] = (),
    labels: AnyPath | None = None,
    with_scenes: bool = False,
) -> list[Result]:
    """One result for each variant of the options. They may differ in protocol and thresholds."""
    roots = [existing_path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data or ())]
    cases = read_cases(existing_path(folder), roots, variants[0], None if labels is None else existing_path(labels))
    verdicts = find_verdicts(cases, variants, with_scenes=with_scenes)
    results = [summarise(*pair) for pair in zip(verdicts, variants, strict=True)]
    warn_of_gaps(results[0])
    return results
