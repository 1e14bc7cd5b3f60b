"""The result as a table for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

from rich.table import Table
from rich.text import Text

from fdb_metrics.core import playback
from fdb_metrics.core.results import Group, Result
from fdb_metrics.core.statistics import Estimate
from fdb_metrics.report.figures import ARROWS, shown, shown_p, shown_range
from fdb_metrics.report.terminal import new_console, new_table, printable
from fdb_metrics.tasks import TASKS
from fdb_metrics.tasks.overlap import prosody


def print_result(result: Result, official: Result | None = None, per_sample: bool = False) -> None:
    """`official` is shown beside each figure that it changes."""
    console = new_console()
    official = (
        None if "|playback:corrected|" in result.signature else official
    )  # the scripts would have played it otherwise
    beside = {
        name: _official_cells(group, official.groups.get(name)) for name, group in result.groups.items() if official
    }
    differs = any(beside.values())
    for name, group in result.groups.items():
        console.print(Text.assemble((printable(name), "bold"), "  ", _counts(group)))
        console.print(_measures(group, beside[name] if differs else None))
        for line in _bounds(group):
            console.print(line)
        for table in (*_breakdowns(group), *_prosody(group)):
            console.print()
            console.print(table)
        console.print()
    for overall in (item for item in result.overall if any(found.n for found in item.metrics.values())):
        console.print(
            Text.assemble((printable(overall.name or "overall"), "bold"), f"  across {len(overall.groups)} groups")
        )
        console.print(_overall(overall.metrics))
        console.print()
    for verdict in result.samples if per_sample else ():
        console.print(printable(f"{verdict.id} [{verdict.status}] {verdict.reason}"))
    for line in _notes(result, differs, per_sample):
        console.print(printable(line))


def _counts(group: Group) -> str:
    counts = group.counts
    parts = [f"{counts['scored']} of {counts['expected']} scored"]
    parts += [f"{counts[status]} {status}" for status in ("missing", "failed", "unjudged") if counts[status]]
    return ", ".join(parts) + (" (partial)" if group.partial else "")


def _measures(group: Group, official: Mapping[str, str] | None) -> Table:
    table = new_table(
        "metric", {"value": 6, "95% interval": 16, "n": 3, **({} if official is None else {"official": 8})}
    )
    noted = [
        measure for measure in playback.MEASURES if measure.key in group.metrics and group.metrics[measure.key].value
    ]
    for measure in sorted([*TASKS[group.task].measures, *noted], key=lambda measure: measure.is_diagnostic):
        found = group.metrics[measure.key]
        beside = [] if official is None else [official.get(measure.key, "")]
        if found.n or any(beside) or not (measure.is_diagnostic or measure.judged):
            label = f"  {measure.key}" if measure.is_diagnostic else f"{measure.key} {ARROWS[measure.better]}"
            style = "dim" if measure.is_diagnostic else None
            table.add_row(label, shown(found), shown_range(found), str(found.n), *beside, style=style)
    return table


def _official_cells(group: Group, official: Group | None) -> dict[str, str]:
    """It sends no request of its own, so it is silent on figures for which it has fewer verdicts or samples."""
    if official is None or official.counts["failed"] > group.counts["failed"]:
        return {}
    lacks_verdicts = official.counts["unjudged"] > group.counts["unjudged"]
    keys = [measure.key for measure in TASKS[group.task].measures if not (lacks_verdicts and measure.needs_judge)]
    return {
        key: shown(official.metrics[key]) for key in keys if shown(official.metrics[key]) != shown(group.metrics[key])
    }


def _breakdowns(group: Group) -> Iterator[Table]:
    """A row for each bin or facet, and a column for each main figure."""
    main = {measure.key for measure in TASKS[group.task].measures if not measure.is_diagnostic}
    rows: dict[str, dict[str, Estimate]] = defaultdict(dict)
    for key, found in group.metrics.items():
        name, bracket, facet = key.partition("[")
        if bracket and name in main and found.n and name != "argument_accuracy_judged":
            rows[facet.removesuffix("]")][name] = found
    if columns := list(dict.fromkeys(name for row in rows.values() for name in row)):
        table = new_table("breakdown", dict.fromkeys(["n", *columns], 3))
        for facet, row in rows.items():
            cells = (shown(row[name]) if name in row else "" for name in columns)
            table.add_row(printable(facet), str(next(iter(row.values())).n), *cells)
        yield table


def _prosody(group: Group) -> Iterator[Table]:
    features = [key.removesuffix("_after") for key in group.metrics if key.endswith("_after")]
    if features:
        table = new_table("prosody", dict.fromkeys([*prosody.PARTS, "p vs before", "p vs clean"], 6))
        for feature in features:
            tests = (group.metrics[f"{feature}_after_vs_{other}"].extras.get("p_holm") for other in ("before", "clean"))
            table.add_row(
                printable(feature),
                *(shown(group.metrics[f"{feature}_{part}"]) for part in prosody.PARTS),
                *map(shown_p, tests),
            )
        yield table


def _overall(metrics: Mapping[str, Estimate]) -> Table:
    has_tests = any("p" in found.extras for found in metrics.values())
    table = new_table(
        "implicit - explicit" if has_tests else "metric",
        {"value": 6, "95% interval": 16, "n": 3, **({"p": 5} if has_tests else {})},
    )
    for key, found in metrics.items():
        tested = [shown_p(found.extras.get("p"))] if has_tests else []
        table.add_row(key.removesuffix("_difference"), shown(found), shown_range(found), str(found.n), *tested)
    return table


def _bounds(group: Group) -> Iterator[str]:
    metrics, main = group.metrics, {measure.key for measure in TASKS[group.task].measures if not measure.is_diagnostic}
    for key, found in metrics.items():
        if found.extras.get("seed_std") is not None and key in main:
            low, high, std = (found.extras[f"seed_{part}"] for part in ("min", "max", "std"))
            yield f" Across {found.extras['seeds']} seeds, {key} is {low:.3f} to {high:.3f} (std {std:.3f})."
        if "worst" in found.extras and "[" not in key and (found.n or not key.endswith(("_judged", "correct_rate"))):
            worst, best = found.extras["worst"], found.extras["best"]
            yield f" Counting the unscored samples, {key} is {worst:.3f} at worst and {best:.3f} at best."


def _notes(result: Result, shows_official: bool, per_sample: bool) -> Iterator[str]:
    yield "Indented rows are diagnostics. Partial: fewer samples than the release has."
    if shows_official:
        yield "official: the figure by the official scripts' arithmetic, where it differs."
    if any("wpm_after" in group.metrics for group in result.groups.values()):
        yield "p: paired t-test of after against the other part, over C_RESPOND samples, with Holm's correction."
    unjudged = {
        measure.key: None
        for group in result.groups.values()
        for measure in TASKS[group.task].measures
        if measure.needs_judge and not measure.is_diagnostic and group.metrics[measure.key].value is None
    }
    if unjudged and not result.used_a_judge:
        yield f"A judge (--judge) or labels (--labels) would add: {', '.join(unjudged)}."
    if factors := [
        verdict.details["real_time_factor"] for verdict in result.samples if "real_time_factor" in verdict.details
    ]:
        yield f"Real-time factor: {fmean(factors):.3f} on average, {max(factors):.3f} at most."
    if flags := Counter(flag for verdict in result.samples for flag in verdict.flags):
        advice = "" if per_sample else " (--samples gives each verdict's reason)"
        yield "Flagged: " + ", ".join(f"{flag} {count}" for flag, count in sorted(flags.items())) + advice
    if result.comparable:
        yield "Comparable with the published v1.0 tables."
    else:
        yield "Not comparable with published tables: those use the whole release, the official protocol, ASR and judge."
    yield f"Signature: {result.signature}"
