"""Tables and text that are safe to print."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Table


def new_console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Folder names and transcripts must not be able to steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def new_table(first: str, columns: Mapping[str, int]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="none", pad_edge=True, collapse_padding=True)
    table.add_column(first, min_width=22, no_wrap=True)
    for heading, width in columns.items():
        table.add_column(heading, justify="right", min_width=width, overflow="fold")
    return table
