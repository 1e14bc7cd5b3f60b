"""A comparison, or a sensitivity analysis, for the terminal."""

from rich.text import Text

from fdb_metrics.core.statistics import Estimate
from fdb_metrics.report.comparison import Comparison
from fdb_metrics.report.figures import ARROWS, shown, shown_p, shown_range
from fdb_metrics.report.sensitivity import Sensitivity
from fdb_metrics.report.terminal import new_console, new_table, printable

MAX_CHANGES = 20


def print_comparison(comparison: Comparison, every_change: bool) -> None:
    console, letters = new_console(), [chr(ord("A") + at) for at in range(len(comparison.names))]
    for letter, name in zip(letters, comparison.names, strict=True):
        console.print(printable(f"{letter}: {name}"))
    for group, figures in comparison.groups.items():
        counts = comparison.counts[group]
        left_out = f", {counts['unpaired']} left out because a run lacks them" if counts["unpaired"] else ""
        console.print(Text.assemble("\n", (printable(group), "bold"), f"  {counts['paired']} pairs{left_out}"))
        for at, letter in enumerate(letters[1:] if figures else ()):
            table = new_table("metric", {"A": 6, letter: 6, f"{letter} - A": 6, "95% interval": 16, "p": 5})
            for figure in (item for item in figures if not item.measure.is_diagnostic and set(item.values) != {None}):
                means = (shown(Estimate(figure.values[side], 0)) for side in (0, at + 1))
                found, label = figure.differences[at], f"{figure.measure.key} {ARROWS[figure.measure.better]}"
                table.add_row(label, *means, shown(found), shown_range(found), shown_p(found.extras.get("p")))
            console.print(table)
    console.print(f"\nVerdicts that changed: {len(comparison.changes)}")
    for change in comparison.changes[: None if every_change else MAX_CHANGES]:
        reasons = (f"\n  {letter}: {verdict.reason}" for letter, verdict in zip(letters, change.verdicts, strict=True))
        console.print(printable(change.id + "".join(reasons)))
    if len(comparison.changes) > MAX_CHANGES and not every_change:
        console.print("(--samples lists them all)")
    differences = comparison.signature_differences
    console.print("\nThe signatures differ in:" if differences else "\nThe signatures are the same.")
    for part, values in differences.items():
        console.print(
            printable(
                f"  {part}: "
                + "; ".join(f"{letter} {value or 'none'}" for letter, value in zip(letters, values, strict=True))
            )
        )
    console.print("p is not corrected for the number of tests.")


def print_sensitivity(sensitivity: Sensitivity) -> None:
    console, numbers = new_console(), {label: f"({at})" for at, label in enumerate(sensitivity.variants, 1)}
    console.print(Text("\nSensitivity", "bold"))
    for label, number in numbers.items():
        found = sensitivity.agreement.get(label, {})
        notes = [f"WER {found['wer']:.3f} against (1), over {found['n']} clips"] if found.get("wer") is not None else []
        notes += [
            f"{rubric} kappa {shown(Estimate(kappa['value'], 0))} against (1), over {kappa['n']}"
            for rubric, kappa in found.get("kappa", {}).items()
        ]
        console.print(printable(f"{number} {label}" + "".join(f"; {note}" for note in notes)))
    for group, figures in sensitivity.figures().items():
        console.print(Text.assemble("\n", (printable(group), "bold")))
        table = new_table("metric", dict.fromkeys([*numbers.values(), "range"], 5))
        for key, values in figures.items():
            spread = max(values.values()) - min(values.values())
            table.add_row(key, *(shown(Estimate(values.get(label), 0)) for label in numbers), f"{spread:.3f}")
        console.print(table)
