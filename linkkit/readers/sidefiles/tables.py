"""Side files: seeds, caps, scores, judgments and the like, read as tolerantly as links are."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import call
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import to_numpy
from linkkit.errors import InputError
from linkkit.options import ReadOptions, StrPath
from linkkit.readers.delimited.pieces import chunk_pieces
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.fields.cells import Cells, joined
from linkkit.readers.fields.headers import listed, naming_file
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.numbers import mostly_numbers
from linkkit.readers.formats import identify
from linkkit.readers.io.paths import parts_of
from linkkit.readers.io.streams import ByteStream, open_stream
from linkkit.readers.records.columnar import ColumnarTable
from linkkit.readers.sidefiles.columns import NODE, REVERSED, Column, find_columns
from linkkit.readers.sidefiles.layout import side_layout
from linkkit.urls.names import reverse_labels

_log = logging.getLogger(__name__)

OnText = Callable[[bytes], object]
"""Is given the first lines of each file that is delimited text."""

_DEFAULTS = ReadOptions()
# The end of a Markdown fence that was copied with the text, or an empty row in a list that is not split.
_NO_ENTRY = r"^(?:```|[,;]+)$"


def read_table(
    path: StrPath,
    columns: Sequence[Column],
    options: ReadOptions = _DEFAULTS,
    *,
    keep_others: bool = False,
    on_text: OnText = len,
) -> pa.Table:
    """These columns, found by name or else by position, and the `line` of each row.

    An optional column that is absent or empty is null. `keep_others` adds the rest, as text.
    """
    return _concatenated(table_parts(os.fspath(path), columns, options, keep_others, on_text), columns)


def from_memory(name: str, frame: Any, columns: Sequence[Column], keep_others: bool = False) -> pa.Table:
    """`read_table` for a pandas, Polars or Arrow table, or a result that has `to_table`."""
    table = frame.to_table() if hasattr(frame, "to_table") else pa.table(frame)
    with naming_file(name):
        parts = ColumnarTable.of(table).side_cells(find_columns(table.column_names, columns, keep_others))
        return _concatenated(_tables(parts, columns, keep_others, Notation(name)), columns)


def table_parts(
    path: str,
    columns: Sequence[Column],
    options: ReadOptions,
    keep_others: bool = False,
    on_text: OnText = len,
) -> Iterator[pa.Table]:
    """`read_table`, a piece at a time."""
    options = ReadOptions(encoding=options.encoding, decimal=options.decimal)
    for file in parts_of(path) if os.path.isdir(path) else [path]:
        with open_stream(file) as (stream, _), naming_file(stream.name):
            parts, delimiter = _cells(stream, columns, options, keep_others, on_text)
            notation = Notation(stream.name, options, doubts_points=delimiter == ";")
            yield from _tables(parts, columns, keep_others, notation)


def _tables(
    parts: Iterable[Cells], columns: Sequence[Column], keep_others: bool, notation: Notation
) -> Iterator[pa.Table]:
    if any(column.numeric for column in columns):  # as one piece, the file has one decimal mark
        parts = [joined(whole)] if (whole := list(parts)) else []
    lines_above = 0
    for cells in parts:
        cells.move_down(lines_above)
        cells.has_file_lines, lines_above = True, cells.line_count
        if not keep_others:
            _drop_other_columns(notation.file, cells, columns)
        yield _checked(cells, columns, notation)


def _concatenated(parts: Iterable[pa.Table], columns: Sequence[Column]) -> pa.Table:
    fields = [(column.name, pa.float64() if column.numeric else pa.string()) for column in columns]
    empty = pa.schema([*fields, ("line", pa.int64())]).empty_table()
    return pa.concat_tables([empty, *parts], promote_options="default").combine_chunks()


def _cells(
    stream: ByteStream, columns: Sequence[Column], options: ReadOptions, keep_others: bool, on_text: OnText
) -> tuple[Iterable[Cells], str | None]:
    """A file's pieces, and its delimiter if it has one."""
    form, stream = identify(stream, options)
    if form.name in ("parquet", "jsonl"):
        return form.module.table_cells(stream, lambda names: find_columns(names, columns, keep_others)), None
    if form.name not in ("delimited", "xlsx"):
        raise InputError(stream.name, f"is a {form.name} file, where a table is needed")
    stream, delimiter = (form.module.as_text(stream), "\t") if form.name == "xlsx" else (stream, None)
    on_text(head := head_of(stream))
    layout = side_layout(stream.name, head, columns, keep_others, delimiter)
    return resources.imap(call, chunk_pieces(stream, layout, layout.cells)), layout.delimiter


def _drop_other_columns(file: str, cells: Cells, columns: Sequence[Column]) -> None:
    """An optional number that no column is named for takes the one spare column, if that is the last."""
    wanted = [column.name for column in columns if column.numeric and column.name not in cells.columns]
    if not wanted or not cells.columns:
        return
    last, asked = [*cells.columns][-1], {REVERSED, *(column.name for column in columns)}
    others = {name: cells.columns.pop(name) for name in [*cells.columns] if name not in asked}
    numeric = [name for name, values in others.items() if mostly_numbers(values.cast(pa.string()))]
    if numeric == [*others] == [last]:
        cells.columns[wanted[0]] = others[last]
    elif numeric:
        remedy = f"to use one of {listed(numeric)}, call it '{wanted[0]}'"
        _log.warning("%s: no column was taken for the %s; %s", file, wanted[0], remedy)


def _checked(cells: Cells, columns: Sequence[Column], notation: Notation) -> pa.Table:
    if REVERSED in cells.columns:
        cells.columns[NODE.name] = reverse_labels(cells.columns.pop(REVERSED).fill_null(""))
    numeric = {column.name for column in columns if column.numeric}
    for name in cells.columns.keys() - numeric:
        cells.columns[name] = cells.columns[name].cast(pa.string())
    present = [column for column in columns if column.name in cells.columns]
    if present and not present[0].numeric:
        cells.drop(pc.match_substring_regex(cells.columns[present[0].name], _NO_ENTRY))
    for column in present:
        _check_column(cells, column, notation)
    _drop_total(cells, present)
    if cells.rejects:
        line, reason, _ = min(cells.rejects)
        raise InputError(notation.file, reason, line)
    return pa.table(cells.columns | {"line": pa.array(cells.lines, pa.int64())})


def _drop_total(cells: Cells, columns: Sequence[Column]) -> None:
    """A last row called Total is not a node, if it holds the sum of the others."""
    if len(columns) == 2 and columns[1].numeric and cells.ends_with_total(columns[0].name):
        numbers = to_numpy(cells.columns[columns[1].name].fill_null(0))
        if math.isclose(numbers[-1], numbers[:-1].sum(), rel_tol=1e-3):
            cells.drop(cells.lines == cells.lines[-1])


def _check_column(cells: Cells, column: Column, notation: Notation) -> None:
    values = cells.columns[column.name]
    if column.numeric:
        if pa.types.is_string(values.type):
            cells.columns[column.name] = values = pc.replace_substring_regex(values, r"^nutch\.score=", "")
        notation.look_ahead = lambda _role: [values]
        notation.convert_numbers(cells, column.name, signed=True)
    else:
        if column.name == NODE.name:  # Heritrix's directive to fetch
            values = pc.replace_substring_regex(values, r"^F\+? +(https?://\S*).*", r"\1")
        cells.columns[column.name] = pc.if_else(pc.equal(values, ""), None, values)
    if column.required:
        cells.reject_missing(column.name)
