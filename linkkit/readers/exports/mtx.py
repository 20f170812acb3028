"""Matrix Market's coordinate format. The entry in row i and column j is a link from i to j."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit.errors import InputError
from linkkit.options import ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.delimited.tokenizer import SPACES
from linkkit.readers.fields.cells import whole_numbers
from linkkit.readers.fields.values import Numerals, link_rows
from linkkit.readers.io.chunks import Text, chunks, parse_chunk, without_marks
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece, Rows

_BANNER = re.compile(
    rb"\s*%%?matrixmarket\s+matrix\s+coordinate\s+(real|double|integer|pattern)\s+(general|symmetric)\b"
)
_SIZE = re.compile(rb"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*")


@dataclass(frozen=True)
class _Matrix:
    layout: Layout
    size: int
    entries: int
    symmetric: bool

    def parse(self, text: Text, at_start: bool) -> Rows:
        cells = self.layout.cells(text, at_start)
        cells.drop(pc.starts_with(cells.columns["source"], "%"))
        for role in ("source", "target"):
            indices = whole_numbers(cells.columns[role])
            cells.columns[role] = pa.array(indices).cast(pa.string())
            cells.reject((indices < 1) | (indices > self.size), f"the {role} is not from 1 to {self.size:,}")
        rows = link_rows(cells, self.layout.numerals, at_start)
        return replace(rows, table=_mirrored(rows.table)) if self.symmetric else rows


def read(stream: ByteStream, options: ReadOptions) -> tuple[str, Iterator[Piece]]:
    return "mtx", _pieces(stream, _matrix(stream.name, head_of(stream)), options.salvage)


def _matrix(file: str, head: bytes) -> _Matrix:
    head = bytes(without_marks(head))
    if not (banner := _BANNER.match(head[:200].lower())):
        problem = (
            "only a coordinate matrix that is real, integer or pattern, and general or symmetric, is a graph"
        )
        raise InputError(file, problem, 1)
    lines = enumerate(head.splitlines(), 1)
    top, line = next((pair for pair in lines if pair[1].strip() and not pair[1].startswith(b"%")), (1, b""))
    if not (size := _SIZE.fullmatch(line)):
        raise InputError(file, "the numbers of rows, columns and entries should follow the comments", top)
    rows, columns, entries = map(int, size.groups())
    if rows != columns:
        raise InputError(file, f"the matrix is {rows:,} by {columns:,}, and a graph's must be square", top)
    roles = {"source": 0, "target": 1} | ({} if banner[1] == b"pattern" else {"weight": 2})
    layout = Layout(SPACES, roles, len(roles), Numerals(file, "."), open_ended=True, top=top)
    return _Matrix(layout, rows, entries, symmetric=banner[2] == b"symmetric")


def _pieces(stream: ByteStream, matrix: _Matrix, salvage: bool) -> Iterator[Piece]:
    """These are parsed here, as only their count shows whether the file is whole."""
    entries = 0
    for rows in resources.imap(partial(parse_chunk, matrix.parse), enumerate(chunks(stream))):
        mirrored = (
            pc.sum(rows.table["implied"], min_count=0).as_py() if "implied" in rows.table.schema.names else 0
        )
        entries += len(rows.table) - mirrored + len(rows.rejects)
        yield partial(replace, rows)
    if entries < matrix.entries:
        stream.end_early(f"after {entries:,} of its {matrix.entries:,} entries", salvage)


def _mirrored(table: pa.Table) -> pa.Table:
    back = table.filter(pc.not_equal(table["source"], table["target"]))
    back = back.rename_columns({"source": "target", "target": "source"}).select(table.column_names)
    implied = np.arange(len(table) + len(back)) >= len(table)
    return pa.concat_tables([table, back]).append_column("implied", pa.array(implied)).combine_chunks()
