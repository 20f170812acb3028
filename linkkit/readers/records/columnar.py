"""Links in columns that have types, as in Parquet or in memory: plain ones, or a crawler's export."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self
from uuid import uuid4

import pyarrow as pa

from linkkit._runtime.arrays import spans
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.exports import advertools, screamingfrog
from linkkit.readers.fields.cells import Cells
from linkkit.readers.fields.headers import ColumnError, naming_file
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.records import typed
from linkkit.readers.roles import table_roles
from linkkit.readers.rows import Input, Piece, Rows

_SAMPLE_ROWS, _BATCH_ROWS = 1000, 1 << 18


@dataclass(frozen=True)
class ColumnarTable:
    name: str
    schema: pa.Schema
    batches: Callable[[Sequence[int]], Iterator[pa.RecordBatch]]
    """The columns at these positions, from the first row on. It may be called again, on any thread."""
    is_in_memory: bool = False

    @classmethod
    def of(cls, table: pa.Table, name: str = "") -> Self:
        def batches(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
            for part in (table.select(positions)[span] for span in spans(len(table), _BATCH_ROWS)):
                yield pa.record_batch([column.combine_chunks() for column in part.columns], part.column_names)

        return cls(name, table.schema, batches, is_in_memory=True)

    def roles(self, options: ReadOptions) -> dict[str, int]:
        """The position of each column in use. In memory, two columns or numbered ones need no names."""
        names = self.schema.names
        is_numbered = self.is_in_memory and all(name.removeprefix("column_").isdecimal() for name in names)
        if is_numbered and len(names) == 3 and not (options.source_column or options.target_column):
            third = self.schema.types[2]
            if pa.types.is_integer(third) or pa.types.is_floating(third):
                return {"source": 0, "target": 1, "weight": 2}
        if is_numbered or (self.is_in_memory and len(names) == 2):
            options = replace(options, input_header=True)

        def first_cells(at: int) -> list[str]:
            first = next(self.batches([at]), None)
            return [str(cell) for cell in first.column(0)[:_SAMPLE_ROWS].to_pylist()] if first else []

        return table_roles(names, first_cells, options, lists=True)

    def side_cells(self, roles: dict[str, int]) -> Iterator[Cells]:
        """These columns of a side file. Floats keep their type, unless they name nodes."""
        for batch in self.batches([*roles.values()]):
            cells = Cells.numbered(dict(zip(roles, batch.columns, strict=True)))
            for role, column in cells.columns.items():
                keeps_type = pa.types.is_floating(column.type) and role not in ("node", "id")
                cells.columns[role] = typed.plain(column, role, keeps_type)
            cells.decode()
            yield cells

    def pieces(self, options: ReadOptions) -> Generator[Piece, None, None]:
        if advertools.is_crawl_record(self.schema.names):
            used = [at for at, name in enumerate(self.schema.names) if advertools.is_used(name)]
            yield from (partial(_crawled_pages, batch, options) for batch in self.batches(used))
            return
        with naming_file(self.name):
            found = self.roles(options)

        def cells(batch: pa.RecordBatch) -> Cells:
            try:
                return typed.link_cells(batch, {role: at for at, role in enumerate(found)}, options)
            except (ColumnError, pa.ArrowNotImplementedError) as error:
                raise InputError(self.name, str(error)) from None

        def look_ahead(role: str) -> Iterator[pa.Array]:
            return (cells(batch).plain(role).cast(pa.string()) for batch in self.batches([*found.values()]))

        def rows(batch: pa.RecordBatch) -> Rows:
            return link_rows(cells(batch), notation)

        notation, batches = Notation(self.name, options, look_ahead), self.batches([*found.values()])
        if "type" in found:
            yield from screamingfrog.pieces((partial(cells, batch) for batch in batches), notation)
        else:
            yield from (partial(rows, batch) for batch in batches)


def table_input(table: pa.Table, options: ReadOptions, name: str = "the table") -> Input:
    """The links in an Arrow table, whose columns are found and checked as a Parquet file's are."""
    digest = uuid4().hex  # a table in memory is never taken for one that was read before
    return Input(name, "table", ColumnarTable.of(table, name).pieces(options), lambda: digest, unit="row")


def _crawled_pages(batch: pa.RecordBatch, options: ReadOptions) -> Rows:
    rows = RowBuilder(options.anchors)
    for line, page in enumerate(batch.to_pylist(), 1):
        advertools.add_page(rows, line, page)
    return rows.finish(len(batch))
