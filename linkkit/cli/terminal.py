"""Tables for people. Every cell is a `Text`, so that no name is read as markup."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from linkkit.writers import Stream
from linkkit.writers.text import visible

TOP_ROWS = 20
_DIGITS = 6
# Text may be folded down to this width. Numbers are never folded or cut.
_NARROWEST_TEXT = 24
_GAP = 2


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    is_number: bool

    @property
    def least_width(self) -> int:
        widest = max(map(len, [*self.heading.split(), *self.cells]))
        return _GAP + (widest if self.is_number else min(widest, _NARROWEST_TEXT))


def show_table(rows: Stream, limit: int | None = None) -> None:
    """The first `limit` rows, or the top few, and how many more there are."""
    count = TOP_ROWS if limit is None else limit
    first = rows.head(count + 1).to_table()
    show_whole(first.slice(0, count))
    if first.num_rows > count:
        more = "more" if rows.row_count is None else f"{rows.row_count - count:,} more"
        Console().print(Text(f"… and {more}; -n N shows N rows, and a pipe or -o takes them all", "dim"))


def show_whole(table: pa.Table) -> None:
    """Empty columns are left out. Columns that do not fit go in a further table, with the first repeated."""
    console = Console(highlight=False)
    names = [name for name in table.column_names if not 0 < len(table) == table[name].null_count]
    label, *others = (_column(name, table[name]) for name in names)
    for number, columns in enumerate(_parts(label, others, console.width)):
        part = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
        for heading, _, is_number in columns:
            part.add_column(
                Text(heading), justify="right" if is_number else "left", no_wrap=is_number, overflow="fold"
            )
        for row in zip(*(column.cells for column in columns), strict=True):
            part.add_row(*map(Text, row))
        console.line(min(number, 1))
        console.print(part)


def show_summary(facts: Mapping[str, object]) -> None:
    table = Table.grid(padding=(0, _GAP))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts.items():
        table.add_row(Text(_cell(name.replace("_", " "))), Text(_cell(value)))
    Console(highlight=False).print(table)


def _parts(label: _Column, others: list[_Column], width: int) -> Iterator[list[_Column]]:
    part = [label]
    for column in others:
        if len(part) > 1 and sum(member.least_width for member in (*part, column)) > width:
            yield part
            part = [label]
        part.append(column)
    yield part


def _column(name: str, column: pa.ChunkedArray) -> _Column:
    values = column.to_pylist()
    cells = list(map(_cell, values))
    if pa.types.is_floating(column.type):
        # One number of decimals for the whole column, so that the points line up.
        fractions = [abs(value) for value in values if value and math.isfinite(value) and value % 1]
        decimals = max(2, _DIGITS - 1 - math.floor(math.log10(max(fractions)))) if fractions else 0
        if decimals <= 2 * _DIGITS:
            cells = ["" if value is None else f"{value:,.{decimals}f}" for value in values]
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return _Column(visible(name).replace("_", "\n"), cells, is_number)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return "\n".join(map(_cell, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 10**_DIGITS else f"{value:,.{_DIGITS}g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else visible(str(value))
