"""Reading one byte range of a large file, so that several processes can share the file between them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from linkkit.options import ReadOptions
from linkkit.readers.delimited import interned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.delimited.sample import head_of
from linkkit.readers.delimited.sniff import sniff_layout
from linkkit.readers.formats import DELIMITED, identify
from linkkit.readers.io.chunks import text_pieces
from linkkit.readers.io.streams import ByteStream, open_stream
from linkkit.readers.rows import Input

__all__ = ["Layout", "open_split", "splittable_layout"]


def splittable_layout(path: str, options: ReadOptions) -> Layout | None:
    """The layout of a file that can be entered at any byte: uncompressed delimited text."""
    with open_stream(path, options.salvage) as (stream, _):
        form, stream = identify(stream, options)
        if form != DELIMITED or not stream.plain_path:
            return None
        layout = sniff_layout(path, head_of(stream), options)
    return None if layout.is_export else layout


@contextmanager
def open_split(path: str, layout: Layout, start: int, stop: int) -> Iterator[Input]:
    """The records of a byte range. Ranges that lie end to end give each record of the file once."""
    with open(path, "rb") as file:
        start, stop = (_record_start(file, place, layout) for place in (start, stop))
        file.seek(start)
        stream = ByteStream(path, lambda view: file.readinto(view[: max(0, stop - file.tell())]))
        pieces = text_pieces(
            stream, lambda text, first: interned.parse(layout, text, first and not start), layout.cut
        )
        yield Input(path, "delimited", pieces, str)


def _record_start(file: BinaryIO, place: int, layout: Layout) -> int:
    if place == os.fstat(file.fileno()).st_size:
        return place
    reach = 2 * MAX_QUOTED_BYTES
    while True:
        start = file.seek(max(0, place - reach))
        if (end := layout.cut(file.read(place - start))) or not start:
            return start + end
        reach *= 2
