"""Delimited text: tabs, commas, semicolons or spaces, with a header or without."""

from collections.abc import Iterator
from functools import partial

from linkkit._runtime import tuning
from linkkit.options import ReadOptions
from linkkit.readers.delimited import interned
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.delimited.sniff import sniff_layout
from linkkit.readers.exports import screamingfrog
from linkkit.readers.io.chunks import text_pieces
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece


def read(stream: ByteStream, options: ReadOptions) -> tuple[str, Iterator[Piece]]:
    """The format, which may turn out to be Screaming Frog's, and the pieces."""
    layout = sniff_layout(stream.name, head_of(stream), options)
    if layout.is_export:
        return "screamingfrog", screamingfrog.pieces(stream, layout)
    if options.vertices:  # whose ids are looked up as they are
        return "delimited", text_pieces(stream, layout.parse, layout.cut)
    tuning.foresee(stream.least_size * interned.SECONDS_SAVED_PER_BYTE)
    return "delimited", text_pieces(stream, partial(interned.parse, layout), layout.cut)
