"""A report's tables, whatever its format: a row for each system, with the published figures beneath."""

import math
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import NamedTuple

from fdb_datasets import catalog, citations, dialogue, indic, mpe, tool_use
from fdb_metrics.core.measures import Measure
from fdb_metrics.core.results import Result
from fdb_metrics.core.statistics import Estimate
from fdb_metrics.scoring.summary import summarise
from fdb_metrics.tasks import CLIP_TASKS, TASKS

BENCHMARK_OF = {
    **dict.fromkeys(CLIP_TASKS, ("Full-Duplex-Bench v1.0", citations.FDB_V1)),
    catalog.OVERLAP: ("Full-Duplex-Bench v1.5", citations.FDB_V1_5),
    dialogue.TASK: ("Full-Duplex-Bench v2", citations.FDB_V2),
    tool_use.TASK: ("Full-Duplex-Bench v3", citations.FDB_V3),
    **dict.fromkeys(indic.SIZES, ("IndicFDB", citations.INDIC_FDB)),
    mpe.TASK: ("Duplex-MPE", citations.DUPLEX_MPE),
}
_LEFT_TO_THE_JSON = ("uncertain", "unknown", "correct_rate")
_ORDER = list(TASKS)


class System(NamedTuple):
    name: str
    result: Result  # whose groups are plain subsets


class Column(NamedTuple):
    subset: str
    measure: Measure


@dataclass(frozen=True)
class Row:
    name: str
    cells: Mapping[Column, Estimate]
    system: int | None = None  # its place among the report's systems, unless it is a published row
    credit: str | None = None
    comparable: bool = True  # with every one of our rows


@dataclass(frozen=True)
class Sheet:
    title: str
    columns: list[Column]
    rows: list[Row]

    @property
    def credits(self) -> list[str]:
        return list(dict.fromkeys(row.credit for row in self.rows if row.credit))

    def footnote(self, row: Row) -> int | None:
        """The number of a published row's credit."""
        return self.credits.index(row.credit) + 1 if row.credit else None


def systems_in(name: str, result: Result) -> list[System]:
    """A tree of several systems has each one's folder in front of its groups."""
    members = defaultdict(list)
    for verdict in result.samples:
        prefix, *subset = verdict.group.rsplit("/", 2 if verdict.task in indic.SIZES else 1)
        if len(subset) < (2 if verdict.task in indic.SIZES else 1):
            prefix, subset = "", [verdict.group]
        members[prefix].append(replace(verdict, group="/".join(subset), id=verdict.id.removeprefix(f"{prefix}/")))
    if members.keys() == {""}:
        return [System(name, result)]
    return [System(prefix or name, summarise(verdicts, result.options)) for prefix, verdicts in members.items()]


def sheets_for(systems: Sequence[System]) -> list[Sheet]:
    subsets: dict[str, dict[str, str]] = defaultdict(dict)
    for name, group in sorted(
        (item for system in systems for item in system.result.groups.items()),
        key=lambda item: _ORDER.index(item[1].task),
    ):
        language = f", {name.partition('/')[0].title()}" if group.task in indic.SIZES else ""
        subsets[BENCHMARK_OF[group.task][0] + language][name] = group.task
    return [_sheet(title, tasks, systems) for title, tasks in subsets.items()]


def _sheet(title: str, tasks: Mapping[str, str], systems: Sequence[System]) -> Sheet:
    columns = [
        Column(subset, measure)
        for subset, task in tasks.items()
        for measure in TASKS[task].measures
        if not measure.is_diagnostic and measure.key not in _LEFT_TO_THE_JSON
    ]
    ours = []
    for place, (name, result) in enumerate(systems):
        known = {subset: group.metrics for subset, group in result.groups.items() if tasks.get(subset) == group.task}
        if known:
            ours.append(
                Row(
                    name,
                    {item: known[item.subset][item.measure.key] for item in columns if item.subset in known},
                    place,
                )
            )
    shown = [
        item for item in columns if any(item in row.cells and row.cells[item].value is not None for row in ours)
    ] or columns
    published = list(_published(shown, all(systems[row.system or 0].result.comparable for row in ours)))
    return Sheet(title, shown, ours + published)


def _published(columns: Sequence[Column], is_ours_comparable: bool) -> Iterator[Row]:
    by_name = {f"{column.subset} {column.measure.key}": column for column in columns}
    for table in tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))["tables"]:
        for source in table["sources"]:
            for name, values in source["rows"].items():
                pairs = zip(table["columns"], values, strict=True)
                if cells := {
                    by_name[key]: Estimate(value, 0) for key, value in pairs if key in by_name and not math.isnan(value)
                }:
                    yield Row(
                        name, cells, None, source["credit"], is_ours_comparable and source.get("by_the_scripts", False)
                    )
