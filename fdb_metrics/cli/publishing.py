"""The commands that export and publish. Each returns its exit status."""

import sys
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from fdb_datasets.upload import hub, model_card, parquet

from fdb_datasets.benchmarks import BENCHMARKS, benchmark_named
from fdb_datasets.errors import FdbError
from fdb_datasets.files import StoredFile
from fdb_datasets.licences import terms_of
from fdb_metrics import modules
from fdb_metrics.cli.messages import say
from fdb_metrics.cli.options import parsed_options
from fdb_metrics.cli.scoring import score_status
from fdb_metrics.core.results import Result
from fdb_metrics.report.sheets import BENCHMARK_OF
from fdb_metrics.runs.export import export_run
from fdb_metrics.runs.folder import MANIFEST, is_run
from fdb_metrics.runs.folder_scoring import score_under
from fdb_metrics.tasks import TASKS

PUBLISHED_BY_DEFAULT = ("demo", "v1.0", "v1.5", "v2", "v3")


def export(what: list[str], output: str, data: str | None, **given: Any) -> int:
    if len(what) == 1 and is_run(StoredFile(Path(what[0], MANIFEST))):
        count = export_run(Path(what[0]), Path(output), parsed_options(given | {"protocol": "official"}))
        say(f"wrote {count} samples to {output} in the official layout.")
        return 0
    for benchmark in list(map(benchmark_named, what)):
        for name in (name for name in BENCHMARKS[benchmark].splits if not terms_of(benchmark, name).may_copy):
            say(f"leaving out {name}: {terms_of(benchmark, name).why_not}.")
        say(f"wrote {benchmark} to {parquet.export(benchmark, Path(output), None if benchmark == 'demo' else data)}")
    return 0


def upload(org: str, benchmarks: list[str], data: str | None, yes: bool) -> int:
    scripts = {name: files(modules).joinpath(f"{name}/{name}.py").read_text("utf-8") for name in modules.NAMES}
    steps = hub.plan(org, list(map(benchmark_named, benchmarks or PUBLISHED_BY_DEFAULT)), data, scripts)
    print(
        "To be published, for anyone to see:",
        *(f"  {step.repository}  {step.what}" for step in steps if step.publish),
        sep="\n",
    )
    if left_out := [f"  {step.what}" for step in steps if not step.publish]:
        print("Left out:", *left_out, sep="\n")
    if not _confirmed(yes):
        return 0
    published = []
    for step in (step for step in steps if step.publish):
        assert step.publish
        try:
            step.publish()
            say(f"{step.repository} is up to date: {step.what}")
            published.append(True)
        except FdbError as error:
            if step.repository.endswith(hub.DEMO_SPACE):  # the metrics' Spaces would name a wheel that is not there
                raise
            say(f"not published: {step.what}. {error}")
            published.append(False)
    return int(not all(published))


def _confirmed(yes: bool) -> bool:
    if not yes and sys.stdin.isatty():
        yes = input("Publish? [y/N] ").strip().lower() in ("y", "yes")
    if not yes:
        say("nothing was published. --yes publishes without asking.")
    return yes


def card(folder: str, model: str, org: str, data: list[str], yes: bool, **given: Any) -> int:
    (result,) = score_under([parsed_options(given)], folder, data)
    if not (scores := list(_scores(result, org))):
        raise FdbError("No subset of the benchmark is whole and fully scored, so there is no result for a model card.")
    print(f"For {model}:", *(f"  {score.task_id}  {score.value:.3f}" for score in scores), sep="\n")
    if Path(model).is_dir():
        model_card.write_to_folder(Path(model), scores)
    elif _confirmed(yes):
        model_card.write_to_hub(model, scores)
    return score_status(result)


def _scores(result: Result, org: str) -> Iterator[model_card.Score]:
    places = {
        group: (found.dataset, config, split)
        for found in (found for name, found in BENCHMARKS.items() if name != "demo")
        for group, (config, split) in found.groups.items()
    }
    for name, group in result.groups.items():
        if name not in places or group.partial or group.counts["missing"] or group.counts["failed"]:
            say(f"leaving out {name}, which is not a whole subset of a benchmark.")
            continue
        dataset, config, split = places[name]
        for measure in TASKS[group.task].measures:
            value = group.metrics[measure.key].value
            if (
                value is not None
                and not measure.is_diagnostic
                and not (group.counts["unjudged"] and measure.needs_judge)
            ):
                title = BENCHMARK_OF[group.task][0]
                yield model_card.Score(
                    f"{org}/{dataset}", title, config, split, measure.key, round(value, 4), result.signature
                )
