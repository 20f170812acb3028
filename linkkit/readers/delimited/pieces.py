"""Delimited text cut into pieces, each of which gives its cells by one of the two tokenizers.

A large plain file is cut into byte ranges, and each thread reads its own. Anything else comes in chunks.
"""

from collections.abc import Callable, Iterator
from functools import partial

from linkkit._runtime import tuning
from linkkit._runtime.resources import Share
from linkkit.readers.delimited import tuned
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.fields.cells import CellPiece, Cells, joined, parse_chunk
from linkkit.readers.io import chunks
from linkkit.readers.io.chunks import LINE_END, MAX_LINE_BYTES, Text
from linkkit.readers.io.plain import PlainFile
from linkkit.readers.io.streams import ByteStream, stream_of_range

# A string is normalised and sorted once for each range that holds it, so ranges are as long as memory allows.
RANGE_ROWS = 1 << 19
_MAX_RANGE_BYTES = 1 << 27
_FIRST_RANGE_BYTES = 1 << 21
_BYTES_PER_ROW = 256  # beside two copies of its text


def cell_pieces(stream: ByteStream, layout: Layout) -> Iterator[CellPiece]:
    """The pieces of a whole file of links, from a stream that has not been read yet."""

    def parse(text: Text) -> Cells:
        return (_pays(len(text)) and tuned.tokenize(layout, text, 0, len(text))) or layout.cells(text)

    tuning.foresee(stream.least_size * tuned.SECONDS_SAVED_PER_BYTE)
    if (file := stream.plain) and file.size > chunks.CHUNK_BYTES and _pays(file.size):
        return range_pieces(file, layout, 0, file.size)
    return chunk_pieces(stream, layout, parse)


def chunk_pieces(stream: ByteStream, layout: Layout, parse: Callable[[Text], Cells]) -> Iterator[CellPiece]:
    stream.take(layout.top_bytes)
    texts = chunks.chunks(stream, layout.cut)
    return _after_top(layout, (partial(parse_chunk, parse, text) for text in texts))


def range_pieces(file: PlainFile, layout: Layout, start: int, stop: int) -> Iterator[CellPiece]:
    """The records that start in a byte range or just before it. Ranges end to end give each record once."""
    first, last = (_record_start(file, layout, place) for place in (start, stop))
    pieces = _ranges(file, layout, first, last)
    return pieces if start else _after_top(layout, pieces)


def _record_start(file: PlainFile, layout: Layout, place: int) -> int:
    """Where the record that holds a byte starts; or where it ends, if it is a line too long to read."""
    if place <= layout.top_bytes or place >= file.size:
        return min(max(place, layout.top_bytes), file.size)
    for reach in (2 * MAX_QUOTED_BYTES, 2 * MAX_LINE_BYTES):
        start = max(layout.top_bytes, place - reach)
        if (end := layout.cut(file[start:place])) or start == layout.top_bytes:
            return start + end
    while place < file.size:
        if line_end := LINE_END.search(text := file[place : place + MAX_QUOTED_BYTES]):
            return place + line_end.end()
        place += len(text)
    return file.size


def _ranges(file: PlainFile, layout: Layout, start: int, stop: int) -> Iterator[CellPiece]:
    # The first is short, because ingest may have to look at its rows before it can start on the others.
    size = min(_FIRST_RANGE_BYTES, chunks.CHUNK_BYTES)
    opening = file[start : start + (1 << 16)]
    row_bytes = len(opening) / max(1, opening.count(b"\n"), opening.count(b"\r"))
    rows = min(RANGE_ROWS, Share.BATCH.holds(_BYTES_PER_ROW + 2 * int(row_bytes), per_thread=True))
    usual = int(min(rows * row_bytes, _MAX_RANGE_BYTES)) + 1
    place = start
    while start < stop:
        place, size = place + min(size, usual), usual
        if (end := stop if place >= stop else min(stop, _record_start(file, layout, place))) > start:
            file.report(end)
            yield partial(_range_cells, file, layout, start, end)
            start, place = end, max(place, end)


def _after_top(layout: Layout, pieces: Iterator[CellPiece]) -> Iterator[CellPiece]:
    """The same pieces, with the lines of the header counted in the first."""

    def first(piece: CellPiece) -> Cells:
        cells = piece()
        cells.move_down(layout.top_lines)
        cells.has_file_lines = True
        return cells

    yield partial(first, next(pieces, partial(layout.cells, b"")))
    yield from pieces


def _pays(size: int) -> bool:
    return tuning.kernel_pays(size * tuned.SECONDS_SAVED_PER_BYTE)


def _range_cells(file: PlainFile, layout: Layout, start: int, stop: int) -> Cells:
    if _pays(stop - start) and (cells := tuned.tokenize(layout, file, start, stop)):
        return cells
    texts = chunks.chunks(stream_of_range(file, start, stop), layout.cut)
    return joined([parse_chunk(layout.cells, text) for text in texts])
