"""The result as a table for the terminal."""

from collections import Counter
from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fdb_metrics.core.results import Group, Result
from fdb_metrics.core.statistics import Estimate
from fdb_metrics.tasks import TASKS

ARROWS = {"lower": " ↓", "higher": " ↑", None: ""}


def print_result(result: Result, official: Result | None = None, per_sample: bool = False) -> None:
    """`official` is shown beside each figure that it changes."""
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    differs = official is not None and any(
        _official_cell(group.metrics[key], official.groups[name].metrics[key])
        for name, group in result.groups.items()
        for key in group.metrics
    )
    for name, group in result.groups.items():
        console.print(Text.assemble((printable(name), "bold"), "  ", _counts(group)))
        console.print(_table(group, official.groups[name] if official and differs else None))
        for line in _bounds(group):
            console.print(line)
        console.print()
    for verdict in result.samples if per_sample else ():
        console.print(printable(f"{verdict.id} [{verdict.status}] {verdict.reason}"))
    for line in _notes(result, differs, per_sample):
        console.print(printable(line))


def printable(text: str) -> str:
    """Folder names and transcripts must not be able to steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def _counts(group: Group) -> str:
    counts = group.counts
    parts = [f"{counts['scored']} of {counts['expected']} scored"]
    parts += [f"{counts[status]} {status}" for status in ("missing", "failed", "unjudged") if counts[status]]
    return ", ".join(parts) + (" (partial)" if group.partial else "")


def _table(group: Group, official: Group | None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="none")
    table.add_column("metric", min_width=22)
    for heading, width in {"value": 6, "95% interval": 16, "n": 3, **({"official": 8} if official else {})}.items():
        table.add_column(heading, justify="right", min_width=width)
    for measure in sorted(TASKS[group.task].measures, key=lambda measure: measure.better is None):
        found = group.metrics[measure.key]
        beside = [_official_cell(found, official.metrics[measure.key])] if official else []
        if found.n or measure.better or any(beside):
            interval = f"{found.ci[0]:.3f} to {found.ci[1]:.3f}" if found.ci else ""
            label = measure.key + ARROWS[measure.better] if measure.better else f"  {measure.key}"
            table.add_row(
                label, _value(found), interval, str(found.n), *beside, style=None if measure.better else "dim"
            )
    return table


def _value(found: Estimate) -> str:
    return "-" if found.value is None else f"{found.value:.3f}"


def _official_cell(found: Estimate, official: Estimate) -> str:
    return _value(official) if _value(official) != _value(found) else ""


def _bounds(group: Group) -> Iterator[str]:
    for key, found in group.metrics.items():
        if found.worst is not None:
            yield f" Counting the unscored samples, {key} is {found.worst:.3f} at worst and {found.best:.3f} at best."


def _notes(result: Result, shows_official: bool, per_sample: bool) -> Iterator[str]:
    yield "Indented rows are diagnostics. Partial: fewer samples than the release has."
    if shows_official:
        yield "official: the figure by the official scripts' arithmetic, where it differs."
    if any("rating" in group.metrics for group in result.groups.values()):
        yield "rating needs a judge, which this version does not have."
    if flags := Counter(flag for verdict in result.samples for flag in verdict.flags):
        advice = "" if per_sample else " (--samples gives each verdict's reason)"
        yield "Flagged: " + ", ".join(f"{flag} {count}" for flag, count in sorted(flags.items())) + advice
    if result.comparable:
        yield "Comparable with the published v1.0 tables."
    else:
        yield "Not comparable with published tables: they use every sample, the official protocol and Parakeet v2."
    yield f"Signature: {result.signature}"
