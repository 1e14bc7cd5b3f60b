"""The report as Markdown, LaTeX or CSV. Names come from users and models, and stay text in each."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from fdb_metrics.report.figures import ARROWS, heading, shown, shown_interval
from fdb_metrics.report.methods import NOT_COMPARABLE, citations_owed, methods
from fdb_metrics.report.sheets import Row, Sheet, System, sheets_for

_LATEX_ARROWS = {"lower": r"$\downarrow$", "higher": r"$\uparrow$", None: ""}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
\sloppy"""
_ACCENTED = set("àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ")
_CSV_COLUMNS = "system source subset metric value ci_low ci_high n partial comparable signature"


def markdown(systems: Sequence[System]) -> str:
    def text(value: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~#!])", r"\\\1", " ".join(value.split()))

    lines = []
    for sheet in sheets_for(systems):
        names = [
            f"{text(item.subset)}: {heading(item.measure)} {ARROWS[item.measure.better]}".strip()
            for item in sheet.columns
        ]
        table = [["System", *names], ["---", *["---:"] * len(names)]]
        for row in sheet.rows:
            cells = (
                f"{shown(row.cells.get(item))} {shown_interval(row.cells.get(item))}".strip() for item in sheet.columns
            )
            table.append([text(row.name) + _marks(row, sheet, " [{}]", " †"), *cells])
        lines += [f"## {sheet.title}", "", *(f"| {' | '.join(cells)} |" for cells in table), ""]
        lines += [f"{note}\n" for note in _notes(sheet, "[{}]", "†")]
    lines += ["## Methods", ""]
    for name, result in systems:
        lines += [f"**{text(name)}.** {text(methods(result))}", "", f"Signature: {text(result.signature)}", ""]
    return "\n".join([*lines, "## Citations", "", "```bibtex", *citations_owed(systems), "```", ""])


def latex(systems: Sequence[System]) -> str:
    lines = [_PREAMBLE, *(line for sheet in sheets_for(systems) for line in _latex_table(sheet)), r"\section*{Methods}"]
    for name, result in systems:
        signature = _latex(result.signature).replace(r"{\textbar}", r"{\textbar}\allowbreak{}")
        lines += [
            rf"\paragraph{{{_latex(name)}.}} {_latex(methods(result))}",
            "",
            rf"{{\footnotesize Signature: {signature}\par}}",
        ]
    owed = citations_owed(systems)
    return "\n".join(
        [
            *lines,
            r"\section*{Citations}",
            r"{\scriptsize\begin{verbatim}",
            *owed,
            r"\end{verbatim}}",
            r"\end{document}",
            "",
        ]
    )


def _latex(text: str) -> str:
    """What pdfLaTeX's default fonts lack becomes a question mark."""
    from pylatexenc.latexencode import unicode_to_latex

    latin = "".join(
        char if char.isprintable() and (ord(char) < 0x7F or char in _ACCENTED) else "?"
        for char in " ".join(text.split())
    )
    return (
        unicode_to_latex(latin, replacement_latex_protection="braces-all")
        .replace("|", r"{\textbar}")
        .replace("[", "{[}")
    )


def _latex_table(sheet: Sheet) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return "{}" + " & ".join(cells) + r" \\"  # the braces keep a leading * from being read as part of \\

    spans = [(name, len(list(members))) for name, members in groupby(column.subset for column in sheet.columns)]
    yield from (r"\begin{table}[!ht]\centering", rf"\caption{{{sheet.title}, with 95\% intervals.}}")
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{l{'c' * len(sheet.columns)}}}\toprule"
    yield line(["", *(rf"\multicolumn{{{count}}}{{c}}{{{_latex(name.replace('_', ' '))}}}" for name, count in spans)])
    yield line(["System", *(f"{heading(item.measure)} {_LATEX_ARROWS[item.measure.better]}" for item in sheet.columns)])
    for _, rows in groupby(sheet.rows, lambda row: row.credit):
        yield r"\midrule"
        for row in rows:
            cells = [row.cells.get(column) for column in sheet.columns]
            yield line([_latex(row.name) + _marks(row, sheet, "$^{{{}}}$", r"$^\dagger$"), *map(shown, cells)])
            if any(map(shown_interval, cells)):
                yield line(["", *(rf"{{\scriptsize {shown_interval(cell)}}}" for cell in cells)])
    yield r"\bottomrule\end{tabular}}"
    notes = " ".join(_notes(sheet, "$^{{{}}}$", r"$^\dagger$"))
    yield rf"\par\smallskip{{\footnotesize {notes}\par}}\end{{table}}"


def _marks(row: Row, sheet: Sheet, source: str, dagger: str) -> str:
    return (source.format(sheet.footnote(row)) if row.credit else "") + ("" if row.comparable else dagger)


def _notes(sheet: Sheet, source: str, dagger: str) -> Iterator[str]:
    yield from (f"{source.format(number)} {credit}." for number, credit in enumerate(sheet.credits, 1))
    if not all(row.comparable for row in sheet.rows):
        yield f"{dagger} {NOT_COMPARABLE}"


def table_of_values(systems: Sequence[System]) -> str:
    """Every figure of our own, diagnostics and breakdowns included, and the published ones."""
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(_CSV_COLUMNS.split())
    for name, result in systems:
        for subset, group in result.to_json()["results"].items():
            for key, found in group["metrics"].items():
                figure = [found["value"], *(found["ci"] or (None, None)), found["n"]]
                writer.writerow(
                    [
                        *map(_inert, (name, "scored here", subset, key)),
                        *figure,
                        group["partial"],
                        result.comparable,
                        result.signature,
                    ]
                )
    for row in (row for sheet in sheets_for(systems) for row in sheet.rows if row.credit):
        for column, cell in row.cells.items():
            writer.writerow(
                [row.name, row.credit, column.subset, column.measure.key, cell.value, *[None] * 4, row.comparable, None]
            )
    return content.getvalue()


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in "\t\r" else text
