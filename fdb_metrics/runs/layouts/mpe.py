"""Duplex-MPE: a run folder with `report.json`, and perhaps labels, transcripts and audio."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fdb_datasets import mpe
from fdb_datasets.errors import BadInput
from fdb_datasets.files import MAX_FILE_MB, StoredFile, blaming
from fdb_datasets.layout import Sample
from fdb_datasets.mpe_release import OnHub, find_release
from fdb_metrics.core.samples import Case, Prediction, Reference, Track, Unscorable
from fdb_metrics.runs.layouts.tree import Tree, case_of
from fdb_metrics.tasks import references
from fdb_metrics.tasks.mpe.timeline import parse_labels, parse_timeline

_COMPANIONS = ("labels.json", "run.json", "scores.json", "tasks.json", "transcribed.json")


def read_cases(tree: Tree) -> list[Case]:
    reports = {folder: report for folder in sorted(tree.listing) if (report := _report(tree, folder))}
    if not reports:
        return []
    if tree.labels and len(reports) > 1:
        raise BadInput(f"--labels is for one run, but {tree.root} holds {len(reports)}.")
    scenarios = _scenarios(tree)
    cases = []
    for (folder, report), prefix in zip(reports.items(), tree.prefixes([path.parts for path in reports]), strict=True):
        audio = Sample(folder / "audio", tree.listing.get(folder / "audio", {}))
        labels = _labels(tree, folder, bool(audio.files))
        conditions = {name: _condition(record, scenarios.get(name)) for name, record in report.items()}
        played = {*conditions.values(), *_intended(tree.listing[folder].get("run.json"))}
        expected = {name: item.addressing for name, item in scenarios.items() if item.addressing in played}
        for name, condition in sorted((conditions | expected).items(), key=lambda item: item[1]):
            reference = references.for_scenario(prefix + name, prefix + condition, scenarios.get(name), None)
            if name not in report:
                cases.append(Case(reference, Unscorable("missing", f"{folder / 'report.json'} has no record of it.")))
            elif scenarios and name not in scenarios:
                cases.append(Case(reference, Unscorable("failed", "The release's manifests have no such scenario.")))
            else:
                cases.append(
                    case_of(reference, partial(_case, reference, report[name], labels[name], audio.audio(name.lower())))
                )
        tree.claim([folder, audio.path])
    return cases


def _report(tree: Tree, folder: Path) -> dict[str, Any] | None:
    """Other tools also write a `report.json`."""
    files = tree.listing[folder]
    if "report.json" not in files:
        return None
    is_certain = (
        folder / "audio" in tree.listing or any(name in files for name in _COMPANIONS) or len(tree.listing) == 1
    )
    try:
        report = files["report.json"].parse_json(lambda value: value, MAX_FILE_MB)
    except BadInput:
        if is_certain:
            raise
        return None
    records = report.values() if isinstance(report, dict) else ()
    return report if any(isinstance(record, dict) and "rows" in record for record in records) else None


def _scenarios(tree: Tree) -> dict[str, mpe.Scenario]:
    release = find_release(tree.data or [tree.root])
    if release is None and tree.data:
        raise BadInput("--data holds no Duplex-MPE manifests (manifests/explicit.json and implicit.json).")
    if release is None and tree.options.judge is not None:  # the judge needs the scenarios' text
        release = OnHub()
    listed = (release.scenarios(condition) or () for condition in mpe.CONDITIONS) if release else ()
    return {scenario.scenario_id: scenario for scenarios in listed for scenario in scenarios}


def _condition(record: Any, scenario: mpe.Scenario | None) -> str:
    stated = record.get("addressing") if isinstance(record, dict) else None
    return scenario.addressing if scenario else stated if stated in mpe.CONDITIONS else mpe.TASK


def _intended(run: StoredFile | None) -> Sequence[str]:
    """A run that was cut short may have no record of its second condition."""
    condition = (
        run.parse_json(lambda value: value.get("condition") if isinstance(value, dict) else None) if run else None
    )
    return mpe.CONDITIONS if condition == "all" else [name for name in mpe.CONDITIONS if name == condition]


def _labels(tree: Tree, folder: Path, has_audio: bool) -> Mapping[str, list[Any]]:
    """Transcripts and verdicts by scenario. Old verdicts stay where there is nothing to judge afresh."""
    files = tree.listing[folder]
    transcripts = None if tree.options.retranscribe and has_audio else files.get("transcribed.json")
    keeps_old = tree.reuses_labels or not (has_audio or transcripts)
    verdicts = StoredFile(tree.labels) if tree.labels else files.get("labels.json") if keeps_old else None
    by_scenario = defaultdict(list)
    for file in filter(None, (transcripts, verdicts)):
        for entry in file.parse_json(_entries, MAX_FILE_MB):
            by_scenario[entry["scenario_id"]].append(entry)
    return by_scenario


def _entries(value: Any) -> list[dict[str, Any]]:
    if not (
        isinstance(value, list)
        and all(isinstance(entry, dict) and isinstance(entry.get("scenario_id"), str) for entry in value)
    ):
        raise BadInput("not a list of objects that each have a scenario_id")
    return value


def _case(reference: Reference, record: Any, labels: list[Any], sound: StoredFile | None) -> Case:
    with blaming("report.json"):
        timeline = parse_timeline(record)
    prediction = Prediction(Track(sound), labels=parse_labels(labels), record=timeline)
    return Case(replace(reference, cluster=reference.cluster or timeline.pair_id), prediction)
