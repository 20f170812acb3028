"""Links in delimited text: tabs, commas, semicolons or spaces, with a header or without."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

from linkkit.options import ReadOptions
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.link_layout import link_layout
from linkkit.readers.delimited.pieces import CellPiece, cell_pieces, notation_of
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.exports import screamingfrog
from linkkit.readers.fields.notation import Notation
from linkkit.readers.fields.values import link_rows
from linkkit.readers.formats import Contents
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece, Rows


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
            return screamingfrog.contents(pieces, self.notation)
        return Contents("delimited", self._pieces(pieces), "url" if self.layout.of_urls else None)

    def _pieces(self, pieces: Iterable[CellPiece]) -> Generator[Piece, None, None]:
        return (partial(self._rows, piece) for piece in pieces)

    def _rows(self, piece: CellPiece) -> Rows:
        cells = piece()
        if (
            "weight" in cells.columns
            and cells.ends_with_total("source")
            and not cells.columns["target"][-1].as_py()
        ):
            cells.skipped += cells.drop(cells.lines == cells.lines[-1])
        return link_rows(cells, self.notation)


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    table = LinkTable.of(stream, options)
    return table.contents(cell_pieces(stream, table.layout))
