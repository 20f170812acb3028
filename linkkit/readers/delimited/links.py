"""Links in delimited text: tabs, commas, semicolons or spaces, with a header or without."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import string_buffers
from linkkit.options import NodeKind, ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.link_layout import link_layout
from linkkit.readers.delimited.pieces import CellPiece, cell_pieces, notation_of
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields.cells import ENDS
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Rows


@dataclass(frozen=True)
class LinkTable:
    """How to turn the text of one file into rows. It can be pickled."""

    layout: Layout
    notation: Notation

    @classmethod
    def of(cls, stream: ByteStream, options: ReadOptions) -> Self:
        head = head_of(stream)
        layout = link_layout(stream.name, head, options)
        return cls(layout, notation_of(stream, head, layout, options))

    @property
    def is_export(self) -> bool:
        """Whether it is Screaming Frog's, whose rows depend on one another."""
        return "type" in self.layout.roles

    def contents(self, pieces: Iterable[CellPiece]) -> Contents:
        if self.is_export:
            return Contents("screamingfrog", screamingfrog.pieces(pieces, self.notation), "url")
        kind: NodeKind | None = "url" if self.layout.of_urls else None
        return Contents("delimited", (partial(self._rows, piece) for piece in pieces), kind)

    def _rows(self, piece: CellPiece) -> Rows:
        cells = piece()
        has_total = "weight" in cells.columns and cells.ends_with_total("source")
        if has_total and not cells.columns["target"][-1].as_py():
            cells.skipped += cells.drop(cells.lines == cells.lines[-1])
        if self.layout.of_ids:
            cells.columns |= {end: _without_zero_fractions(cells.columns[end]) for end in ENDS}
        return link_rows(cells, self.notation)


def _without_zero_fractions(ids: pa.Array) -> pa.Array:
    """One empty cell makes pandas write a whole column of ids as floats."""
    names = ids.dictionary if pa.types.is_dictionary(ids.type) else ids
    if not (string_buffers(names)[1] == ord(".")).any():
        return ids
    whole = pc.replace_substring_regex(names, r"^(-?\d+)\.0+$", r"\1")
    return whole if names is ids else pa.DictionaryArray.from_arrays(ids.indices, whole, safe=False)


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    table = LinkTable.of(stream, options)
    return table.contents(cell_pieces(stream, table.layout))
