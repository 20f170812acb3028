"""Delimited text cut into pieces, each of which gives its cells by one of the two tokenizers.

A large plain file is cut into byte ranges, and each thread reads its own. Anything else comes in chunks.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa

from linkkit._runtime import resources, tuning
from linkkit._runtime.resources import Share
from linkkit.options import ReadOptions
from linkkit.readers.delimited import tuned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.fields.cells import Cells, joined
from linkkit.readers.fields.notation import Notation
from linkkit.readers.io import chunks
from linkkit.readers.io.chunks import LONG_LINE, MAX_LINE_BYTES, LongLine, Text, excerpt
from linkkit.readers.io.plain import Mapped, PlainFile
from linkkit.readers.io.streams import ByteStream, stream_of_range
from linkkit.readers.rows import Reject

CellPiece = Callable[[], Cells]

# A string is normalised and sorted once for each range that holds it, so ranges are as long as memory allows.
RANGE_ROWS = 1 << 19
_MAX_RANGE_BYTES = 1 << 27
_FIRST_RANGE_BYTES = 1 << 21
_BYTES_PER_ROW = 256  # beside two copies of its text


def cell_pieces(stream: ByteStream, layout: Layout) -> Iterator[CellPiece]:
    """The pieces of a whole file, from a stream that has not been read yet."""
    tuning.foresee(stream.least_size * tuned.SECONDS_SAVED_PER_BYTE)
    if (file := stream.plain) and file.size > chunks.CHUNK_BYTES and _pays(file.size):
        return range_pieces(file, layout, 0, file.size)
    stream.take(layout.top_bytes)
    texts = chunks.chunks(stream, layout.cut)
    return _after_top(layout, (partial(_chunk_cells, layout, text) for text in texts))


def general_cells(stream: ByteStream, layout: Layout) -> Iterator[Cells]:
    """The cells of a whole file, a chunk at a time, by the general tokenizer."""
    stream.take(layout.top_bytes)
    texts = chunks.chunks(stream, layout.cut)
    pieces = _after_top(layout, (partial(_general, layout, text) for text in texts))
    return resources.imap(lambda piece: piece(), pieces)


def range_pieces(file: PlainFile, layout: Layout, start: int, stop: int) -> Iterator[CellPiece]:
    """The records that start in a byte range, or just before it.

    Ranges that lie end to end give each record once.
    """
    first, last = (record_start(file, layout, place) for place in (start, stop))
    pieces = _ranges(file, layout, first, last)
    return pieces if start else _after_top(layout, pieces)


def record_start(file: PlainFile, layout: Layout, place: int) -> int:
    """Where the record that holds a byte starts; or where it ends, if it is a line too long to read."""
    if place <= layout.top_bytes or place >= file.size:
        return min(max(place, layout.top_bytes), file.size)
    for reach in (2 * MAX_QUOTED_BYTES, 2 * MAX_LINE_BYTES):
        start = max(layout.top_bytes, place - reach)
        if (end := layout.cut(file.read(start, place - start))) or start == layout.top_bytes:
            return start + end
    while place < file.size:
        if line_end := re.search(rb"\r\n?|\n", text := file.read(place, MAX_QUOTED_BYTES)):
            return place + line_end.end()
        place += len(text)
    return file.size


def notation_of(stream: ByteStream, head: bytes, layout: Layout, options: ReadOptions) -> Notation:
    """The file's notation. It looks ahead by opening the file again, or else at the head that it has."""
    ahead = (
        partial(_column_of_file, stream.path, layout, options)
        if stream.path
        else partial(_column_of_head, head, layout)
    )
    return Notation(stream.name, options, ahead, doubts_points=layout.delimiter == ";")


def _column_of_file(path: str, layout: Layout, options: ReadOptions, role: str) -> Iterator[pa.Array]:
    texts = chunks.chunks_again(path, options, layout.cut, layout.top_bytes)
    return (_general(layout, text).columns[role] for text in texts)


def _column_of_head(head: bytes, layout: Layout, role: str) -> list[pa.Array]:
    return [layout.cells(head[layout.top_bytes :]).columns[role]]


def _ranges(file: PlainFile, layout: Layout, start: int, stop: int) -> Iterator[CellPiece]:
    # The first is short, because ingest may have to look at its rows before it can start on the others.
    size = min(_FIRST_RANGE_BYTES, chunks.CHUNK_BYTES)
    opening = file.read(start, 1 << 16)
    row_bytes = len(opening) / max(1, opening.count(b"\n"), opening.count(b"\r"))
    rows = min(RANGE_ROWS, Share.BATCH.holds(_BYTES_PER_ROW + 2 * int(row_bytes), per_thread=True))
    usual = int(min(rows * row_bytes, _MAX_RANGE_BYTES)) + 1
    place = start
    while start < stop:
        place, size = place + min(size, usual), usual
        if (end := stop if place >= stop else min(stop, record_start(file, layout, place))) > start:
            file.report(end)
            yield partial(_range_cells, file, layout, start, end)
            start, place = end, max(place, end)


def _after_top(layout: Layout, pieces: Iterator[CellPiece]) -> Iterator[CellPiece]:
    """The same pieces, with the lines of the header counted in the first."""

    def first(piece: CellPiece) -> Cells:
        cells = piece()
        cells.move_down(layout.top_lines)
        cells.opens_file = True
        return cells

    yield partial(first, next(pieces, partial(layout.cells, b"")))
    yield from pieces


def _pays(size: int) -> bool:
    return tuning.kernel_pays(size * tuned.SECONDS_SAVED_PER_BYTE)


def _chunk_cells(layout: Layout, text: Text) -> Cells:
    is_tuned = not isinstance(text, LongLine) and _pays(len(text))
    return (is_tuned and tuned.tokenize(layout, tuned.reader_of(text), len(text))) or _general(layout, text)


def _range_cells(file: PlainFile, layout: Layout, start: int, stop: int) -> Cells:
    def read_into(place: int, view: memoryview) -> None:
        file.read_into(start + place, view)

    def map_range(place: int, size: int) -> Mapped | None:
        return file.map(start + place, size)

    if _pays(stop - start):
        with file.leased() as is_leased:
            if cells := tuned.tokenize(layout, read_into, stop - start, map_range if is_leased else None):
                return cells
    parts = [_general(layout, text) for text in chunks.chunks(stream_of_range(file, start, stop), layout.cut)]
    return joined(parts)


def _general(layout: Layout, text: Text) -> Cells:
    if not isinstance(text, LongLine):
        return layout.cells(text)
    cells = layout.cells(b"")
    cells.line_count, cells.rejects = 1, [Reject(1, LONG_LINE, excerpt(text))]
    return cells
