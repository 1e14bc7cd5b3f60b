"""The commands that play a benchmark. Each returns its exit status."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fdb_datasets.benchmarks import benchmark_named
from fdb_datasets.errors import FdbError
from fdb_metrics.agents.baselines import BASELINES
from fdb_metrics.backends.judges.panel import Panel
from fdb_metrics.cli.messages import say
from fdb_metrics.cli.options import parsed_options
from fdb_metrics.cli.reporting import write_report
from fdb_metrics.cli.scoring import score, show, shown_variants
from fdb_metrics.report.sheets import systems_in
from fdb_metrics.runs.folder import RunFolder
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.runs.generation import play_demo
from fdb_metrics.runs.plan import plan
from fdb_metrics.runs.processes import Part
from fdb_metrics.runs.runner import described, play_rows
from fdb_metrics.runs.settings import NAMES, parse_settings
from fdb_metrics.runs.stage import Stage
from fdb_metrics.tasks import TASKS

DEMO_REPORT = "fdb-demo.html"
_SHARED = ("protocol", "device", "trust_remote_code")


def run(
    benchmark: str,
    model: str,
    output: str,
    data: str | None,
    subset: list[str],
    limit: int | None,
    shard: str | None,
    samples: bool,
    json: bool,
    **given: Any,
) -> int:
    part = Part.of(shard)
    scoring = {name: value for name, value in given.items() if name not in NAMES or name in _SHARED}
    with redirect_stdout(sys.stderr), part.together() as is_launched:
        folder = _play(benchmark, model, Path(output), data, subset, limit, part, given, scoring)
    if is_launched and part.rank:
        return 0
    expected = len(folder.manifest.expected or ()) * len(folder.manifest.repeats)
    if part.count > 1 and (played := len(folder.records())) < expected:
        say(f"this shard is done, and {played} of {expected} samples are in. When all are, run: fdb score {output}")
        return 0
    return score(output, [], samples, json, **scoring)


def _play(
    name: str,
    model: str,
    output: Path,
    data: str | None,
    subsets: list[str],
    limit: int | None,
    part: Part,
    given: dict[str, Any],
    scoring: dict[str, Any],
) -> RunFolder:
    benchmark, options = benchmark_named(name), parsed_options(scoring)
    settings = parse_settings({key: value for key, value in given.items() if key in NAMES})
    if limit is not None and limit < 1:
        raise FdbError("--limit must be at least 1.")
    if (benchmark == "v2") != (settings.examiner is not None):
        raise FdbError("v2 is a live conversation and needs --examiner, which no other benchmark takes.")
    items = plan(benchmark, subsets, data, limit, settings.seed)
    Panel(options, {rubric for item in items for rubric in TASKS[item.entry.task].rubrics})  # a mistake shows now
    stage = Stage(model, replace(settings, device=part.device(settings.device)))
    about = {"benchmark": benchmark, "limit": limit, **described(stage)}
    about |= {"protocol": settings.protocol} if benchmark == "duplex_mpe" else {}
    folder = RunFolder.open_or_create(output.expanduser().absolute(), about, [item.entry[:3] for item in items])
    own = list(enumerate(items))[part.index :: part.count]
    play_rows(stage, ((at, item.row()) for at, item in own), folder, (part.index, part.count), len(own))
    return folder


def demo(output: str | None, samples: bool, json: bool, **given: Any) -> int:
    with TemporaryDirectory(prefix="fdb-demo-") as scratch:
        folder, options = Path(output or scratch), parsed_options(given)
        if folder.exists() and any(folder.iterdir()):
            raise FdbError(f"{output} is not empty. Name a new folder.")
        say(f"playing the demo set to {', '.join(BASELINES)}. These scores are not benchmark results.")
        play_demo(folder)
        with redirect_stdout(sys.stderr):
            results = score_under(shown_variants(options, json), folder, with_scenes=True)
        status = show(results, samples, json)
        write_report(systems_in("demo", results[0]), Path(output, "report.html") if output else Path(DEMO_REPORT))
    return status
