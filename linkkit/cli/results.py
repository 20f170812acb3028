"""A small, wide table of measures, for people. Columns that do not fit go on below: no digit is cut off."""

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from linkkit.writers.text import visible

_LABEL_WIDTH = 32


def show_measures(table: pa.Table) -> None:
    """The first column labels the rows. Empty columns are left out."""
    label, *measures = (name for name in table.column_names if table[name].null_count < len(table))
    cells = {name: _cells(table[name]) for name in (label, *measures)}
    widths = {name: max(map(len, [*name.split("_"), *texts])) + 1 for name, texts in cells.items()}
    console = Console(highlight=False)
    room = console.width - min(widths[label], _LABEL_WIDTH + 1)
    parts: list[list[str]] = [[]]
    for name in measures:
        if parts[-1] and sum(widths[other] for other in (*parts[-1], name)) > room:
            parts.append([])
        parts[-1].append(name)
    for number, names in enumerate(parts):
        part = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
        part.add_column(Text(label), max_width=_LABEL_WIDTH, overflow="fold")
        for name in names:
            part.add_column(Text(name.replace("_", "\n")), justify="right", overflow="fold")
        for row in zip(*(cells[name] for name in (label, *names)), strict=True):
            part.add_row(*map(Text, row))
        console.line(min(number, 1))
        console.print(part)


def _cells(column: pa.ChunkedArray) -> list[str]:
    values = column.to_pylist()
    if pa.types.is_string(column.type):
        return [visible(value or "") for value in values]
    decimals = 4 if any(value % 1 for value in values if value) else 0
    return ["" if value is None else f"{value:,.{decimals}f}" for value in values]
