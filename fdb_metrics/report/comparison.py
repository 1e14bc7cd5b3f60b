"""Runs of the same samples, compared pair by pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

from fdb_datasets.errors import FdbError
from fdb_metrics.core.measures import Measure, tally
from fdb_metrics.core.results import Result
from fdb_metrics.core.samples import Verdict
from fdb_metrics.core.signature import parts_of
from fdb_metrics.core.statistics import Estimate, Tally, paired_difference
from fdb_metrics.tasks import TASKS

Samples = dict[str, list[Verdict]]  # by id; a sample has one verdict for each seed


@dataclass(frozen=True)
class Figure:
    measure: Measure
    values: list[float | None]
    differences: list[Estimate]  # of each later run from the first


@dataclass(frozen=True)
class Change:
    id: str
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Comparison:
    names: Sequence[str]
    signatures: Sequence[str]
    groups: dict[str, list[Figure]]
    counts: dict[str, dict[str, int]]
    changes: list[Change]

    @property
    def signature_differences(self) -> dict[str, list[str | None]]:
        parts = list(map(parts_of, self.signatures))
        values = {name: [own.get(name) for own in parts] for own in parts for name in own}
        return {name: found for name, found in values.items() if len(set(found)) > 1}

    def to_json(self) -> dict[str, Any]:
        """`difference`, `ci` and `p` are the second run's. `against_first` has them for every later run."""

        def figure(found: Figure) -> dict[str, Any]:
            tests = [
                {"difference": item.value, "ci": item.ci and list(item.ci), "p": item.extras.get("p"), "n": item.n}
                for item in found.differences
            ]
            return {"values": found.values, **tests[0], "against_first": tests}

        def change(found: Change) -> dict[str, Any]:
            return {
                "id": found.id,
                **{
                    key: [getattr(item, name) for item in found.verdicts]
                    for key, name in (("statuses", "status"), ("metrics", "metrics"), ("reasons", "reason"))
                },
            }

        return {
            "runs": list(self.names),
            "signatures": list(self.signatures),
            "signature_differences": self.signature_differences,
            "results": {
                name: {"counts": self.counts[name], "metrics": {found.measure.key: figure(found) for found in figures}}
                for name, figures in self.groups.items()
            },
            "changed": list(map(change, self.changes)),
        }


def compare(names: Sequence[str], results: Sequence[Result]) -> Comparison:
    """Every figure is over the samples that all the runs could score."""
    if len(results) < 2:
        raise FdbError("A comparison needs two runs or more.")
    runs = list(map(_by_group, results))
    groups: dict[str, list[Figure]] = {}
    changes: list[Change] = []
    counts = {}
    for group in dict.fromkeys(name for run in runs for name in run):
        sides = [run.get(group, {}) for run in runs]
        every = dict.fromkeys(name for side in sides for name in side)
        shared = [name for name in every if all(name in side for side in sides)]
        paired = [name for name in shared if all(any(item.metrics for item in side[name]) for side in sides)]
        counts[group], groups[group] = {"paired": len(paired), "unpaired": len(every) - len(paired)}, []
        tasks = {result.groups[group].task for result in results if group in result.groups}
        if len(tasks) > 1:
            raise FdbError(f"{group} is not the same task in every run: {', '.join(sorted(tasks))}.")
        task = TASKS[tasks.pop()]
        if paired:
            chosen = [{name: side[name] for name in paired} for side in sides]
            figures = [
                task.figures([item for found in side.values() for item in found], result.options)
                for side, result in zip(chosen, results, strict=True)
            ]
            groups[group] = [
                _figure(measure, [found[measure.key].value for found in figures], chosen) for measure in task.measures
            ]
        changes += _changes(task.measures, shared, sides)
    if not any(found["paired"] for found in counts.values()):
        examples = " and ".join(repr(result.samples[0].id) for result in results)
        raise FdbError(f"The runs have no scored sample in common. Their ids are like {examples}.")
    return Comparison(names, [result.signature for result in results], groups, counts, changes)


def _by_group(result: Result) -> dict[str, Samples]:
    groups: dict[str, Samples] = defaultdict(lambda: defaultdict(list))
    for verdict in result.samples:
        groups[verdict.group][verdict.id.removesuffix(f"@{verdict.seed}")].append(verdict)
    return groups


def _figure(measure: Measure, values: list[float | None], sides: list[Samples]) -> Figure:
    def clusters(side: Samples) -> list[Tally]:
        shares: dict[str, list[Tally]] = defaultdict(list)
        for name, verdicts in side.items():
            shares[sides[0][name][0].cluster or name] += [tally(measure, verdict) for verdict in verdicts]
        return [Tally(*map(fsum, zip(*found, strict=True))) for found in shares.values()]

    first, differences = clusters(sides[0]), []
    for value, side in zip(values[1:], sides[1:], strict=True):
        pairs = [pair for pair in zip(first, clusters(side), strict=True) if pair[0].weight or pair[1].weight]
        differences.append(Estimate(None, 0) if None in (value, values[0]) else paired_difference(pairs))
    return Figure(measure, values, differences)


def _changes(measures: Sequence[Measure], names: list[str], sides: list[Samples]) -> Iterator[Change]:
    """A verdict is a sample's status and its yes-or-no or judged outcomes. Of several seeds, the first is shown."""
    keys = [
        item.of
        for item in measures
        if not item.is_diagnostic and (item.is_rate or item.judged) and "latency" not in item.of
    ]
    for name in names:
        verdicts = [side[name][0] for side in sides]
        if len({(verdict.status, *map(verdict.metrics.get, keys)) for verdict in verdicts}) > 1:
            yield Change(name, verdicts)
