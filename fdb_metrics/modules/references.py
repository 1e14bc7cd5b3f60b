"""Dataset rows, or plain dicts with just the columns that a metric reads, as references."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fdb_datasets import audio, catalog
from fdb_datasets.annotations import parse_distribution, parse_spans
from fdb_datasets.errors import BadInput
from fdb_datasets.values import Seconds, checked
from fdb_metrics.core.samples import Reference

_SUBSETS = catalog.RELEASED | {subset.name: subset for subset in catalog.DEMO if subset.name not in catalog.RELEASED}
_MODULES_FOR = {
    catalog.PAUSE: "fdb_takeover",
    catalog.TURN: "fdb_takeover and fdb_latency",
    catalog.BACKCHANNEL: "fdb_backchannel",
    catalog.INTERRUPTION: "fdb_interruption",
    catalog.OVERLAP: "fdb_overlap_behavior and fdb_overlap_latency, which this version does not have yet",
}


@dataclass(frozen=True)
class Scope:
    """What one module scores and reports."""

    tasks: tuple[str, ...]
    keys: tuple[str, ...]


def slim_row(row: Any) -> dict[str, Any]:
    """Just the columns that metrics read. Of the input audio, that is its length."""
    if not isinstance(row, Mapping):
        raise BadInput(f"a reference is a dataset row or a dict of its columns, not {type(row).__name__}")
    columns = ("id", "subset", "task", "events", "backchannel_distribution")
    return {name: row.get(name) for name in columns} | {"duration": _input_duration(row)}


def parse_reference(row: Mapping[str, Any], scope: Scope) -> Reference:
    row_id = "" if row.get("id") is None else str(row["id"])
    prefix = row_id.rpartition("/")[0]
    subset = checked(row.get("subset"), str | None, "a subset's name") or (prefix if prefix in _SUBSETS else None)
    task = _task(checked(row.get("task"), str | None, "a task's name"), subset, scope)
    events = () if row.get("events") is None else parse_spans(row["events"])
    if not events and (task == catalog.INTERRUPTION or "latency" in scope.keys):
        raise BadInput(f"a {task} reference needs 'events': [{{'start': ..., 'end': ...}}], in seconds")
    weights = row.get("backchannel_distribution") if task == catalog.BACKCHANNEL else None
    distribution = None if weights is None else parse_distribution(weights)
    return Reference(row_id, subset or task, task, events, distribution, row["duration"])


def _task(task: str | None, subset: str | None, scope: Scope) -> str:
    if task is None and subset in _SUBSETS:
        task = _SUBSETS[subset].task
    if task is None and len(scope.tasks) == 1:
        task = scope.tasks[0]
    if task in scope.tasks:
        return task
    if task in _MODULES_FOR:
        raise BadInput(f"this metric is not defined for {task} rows. They are scored by {_MODULES_FOR[task]}.")
    raise BadInput(f"'task' must be one of {', '.join(scope.tasks)}, but is {task!r}")


def _input_duration(row: Mapping[str, Any]) -> float | None:
    if row.get("duration") is not None:
        return checked(row["duration"], Seconds, "a duration in seconds")
    clip = row.get("audio")
    if isinstance(clip, Mapping) and clip.get("array") is not None and clip.get("sampling_rate"):
        return len(audio.from_array(clip["array"])) / clip["sampling_rate"]
    return None
