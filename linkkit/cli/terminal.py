"""Tables for people. Every cell is a `Text`, so that no name is read as markup."""

from collections.abc import Mapping

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from linkkit.writers import Stream
from linkkit.writers.text import visible

TOP_ROWS = 20


def show_table(rows: Stream, limit: int | None = None) -> None:
    """The first `limit` rows, or the top few, and how many more there are."""
    count = TOP_ROWS if limit is None else limit
    first = rows.head(count + 1).to_table()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for field in rows.schema:
        numeric = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        heading = Text(visible(field.name))
        table.add_column(heading, justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
    for row in zip(*(column.to_pylist() for column in first.slice(0, count).columns), strict=True):
        table.add_row(*map(_cell, row))
    console = Console(highlight=False)
    console.print(table)
    if first.num_rows > count:
        more = "more" if rows.row_count is None else f"{rows.row_count - count:,} more"
        console.print(Text(f"… and {more}; -n N shows N rows, and a pipe or -o takes them all", "dim"))


def show_summary(facts: Mapping[str, object]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, value in facts.items():
        table.add_row(_cell(name.replace("_", " ")), _cell(value))
    Console(highlight=False).print(table)


def _cell(value: object) -> Text:
    if isinstance(value, list):
        return Text("\n").join(map(_cell, value))
    if isinstance(value, bool):
        return Text("yes" if value else "no")
    if isinstance(value, float):
        return Text(f"{value:,.0f}" if abs(value) >= 1e6 else f"{value:,.6g}")
    if isinstance(value, int):
        return Text(f"{value:,}")
    return Text("" if value is None else visible(str(value)))
