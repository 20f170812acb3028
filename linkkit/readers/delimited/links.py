"""Links in delimited text: tabs, commas, semicolons or spaces, with a header or without."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import string_buffers
from linkkit.options import ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.link_layout import link_layout
from linkkit.readers.delimited.pieces import cell_pieces
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields.cells import ENDS, CellPiece, parse_chunk
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io.chunks import chunks_ahead
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Rows


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    table = LinkTable(stream, options)
    return table.contents(cell_pieces(stream, table.layout))


class LinkTable:
    """How to turn the text of one file into rows. It can be pickled."""

    def __init__(self, stream: ByteStream, options: ReadOptions) -> None:
        head = head_of(stream)
        self.layout = layout = link_layout(stream.name, head, options)
        look_ahead = partial(_column_ahead, stream.path or head, layout, options)
        self.notation = Notation(stream.name, options, look_ahead, doubts_points=layout.delimiter == ";")
        self.is_export = "type" in layout.roles
        """Whether it is Screaming Frog's, whose rows depend on one another."""

    def contents(self, pieces: Iterable[CellPiece]) -> Contents:
        if self.is_export:
            return Contents("screamingfrog", screamingfrog.pieces(pieces, self.notation), "url")
        parsed = (partial(self._rows, piece) for piece in pieces)
        return Contents("delimited", parsed, "url" if self.layout.of_urls else None)

    def _rows(self, piece: CellPiece) -> Rows:
        cells = piece()
        has_total = "weight" in cells.columns and cells.ends_with_total("source")
        if has_total and not cells.columns["target"][-1].as_py():
            cells.skipped += cells.drop(cells.lines == cells.lines[-1])
        if self.layout.of_ids:
            cells.columns |= {end: _without_zero_fractions(cells.columns[end]) for end in ENDS}
        return link_rows(cells, self.notation)


def _column_ahead(origin: str | bytes, layout: Layout, options: ReadOptions, role: str) -> Iterator[pa.Array]:
    for text in chunks_ahead(origin, options, layout.cut, layout.top_bytes):
        yield parse_chunk(layout.cells, text).columns[role]


def _without_zero_fractions(ids: pa.Array) -> pa.Array:
    """One empty cell makes pandas write a whole column of ids as floats."""
    names = ids.dictionary if pa.types.is_dictionary(ids.type) else ids
    if not (string_buffers(names)[1] == ord(".")).any():
        return ids
    whole = pc.replace_substring_regex(names, r"^(-?\d+)\.0+$", r"\1")
    return whole if names is ids else pa.DictionaryArray.from_arrays(ids.indices, whole, safe=False)
