"""A table of links that is already in memory, as an input."""

from dataclasses import replace
from functools import partial
from uuid import uuid4

import pyarrow as pa

from linkkit._runtime.arrays import spans
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.fields import headers
from linkkit.readers.fields.headers import ColumnError
from linkkit.readers.fields.values import Numerals, link_rows
from linkkit.readers.records import typed
from linkkit.readers.rows import Input, Rows

# Each piece spells out and sorts the ids that it uses, so pieces of ids are large. Text must fit in 2 GB.
_PIECE_ROWS_OF_IDS, _PIECE_ROWS_OF_TEXT = 1 << 24, 1 << 18


def table_input(table: pa.Table, options: ReadOptions, name: str = "the table") -> Input:
    """The links in an Arrow table, whose columns are found and checked as a Parquet file's are.

    A table of two columns, or of columns that are only numbered, may have any names.
    """
    try:
        roles = table_roles(table, options)
    except ColumnError as error:
        raise InputError(name, str(error)) from None
    table = table.select(list(roles.values())).rename_columns(list(roles))
    of_ids = all(pa.types.is_integer(table[end].type) for end in ("source", "target"))
    parts = spans(len(table), _PIECE_ROWS_OF_IDS if of_ids else _PIECE_ROWS_OF_TEXT)
    pieces = (partial(_rows, table[span], options, Numerals(name, options.decimal)) for span in parts)
    digest = uuid4().hex  # a table in memory is never taken for one that was read before
    return Input(name, "table", pieces, lambda: digest, "name" if of_ids else None, "row")


def table_roles(table: pa.Table, options: ReadOptions) -> dict[str, int]:
    names = table.column_names
    is_numbered = all(name.removeprefix("column_").isdecimal() for name in names)
    if is_numbered and len(names) == 3 and not (options.source_column or options.target_column):
        third = table.schema.types[2]
        if pa.types.is_integer(third) or pa.types.is_floating(third):
            return {"source": 0, "target": 1, "weight": 2}
    if is_numbered or len(names) == 2:
        options = replace(options, input_header=True)
    return headers.link_roles(names, options, lists=True)


def _rows(part: pa.Table, options: ReadOptions, numerals: Numerals) -> Rows:
    batch = pa.record_batch({role: part[role].combine_chunks() for role in part.column_names})
    try:
        cells = typed.link_cells(batch, {role: at for at, role in enumerate(part.column_names)}, options)
    except ColumnError as error:
        raise InputError(numerals.file, str(error)) from None
    return link_rows(cells, numerals)
