"""The text that `nutch readlinkdb -dump` writes: a target, then a line for each link to it."""

from collections.abc import Generator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from linkkit.options import ReadOptions
from linkkit.readers.fields.cells import Cells, mask, parse_chunk
from linkkit.readers.formats import Contents
from linkkit.readers.io.chunks import Text, chunks, without_boms
from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import Piece, Rows

_HEADING = b"\tInlinks:"
# Newer versions add `metadata:` after the anchor.
_LINE = (
    r"^(?:(?P<target>[^\t]+)\tInlinks:\s*"
    r"|\s*fromUrl: (?P<source>.+?) anchor:(?P<anchor>.*?)(?: metadata:.*)?)$"
)


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    return Contents("nutch", _pieces(stream, options))


def _pieces(stream: ByteStream, options: ReadOptions) -> Generator[Piece, None, None]:
    target = None
    for text in chunks(stream):
        yield partial(parse_chunk, partial(_parse, target, options.anchors), text)
        if (end := text.rfind(_HEADING)) >= 0:
            start = max(text.rfind(b"\n", 0, end), text.rfind(b"\r", 0, end)) + 1
            target = bytes(without_boms(text[start:end]))


def _parse(open_target: bytes | None, anchors: bool, text: Text) -> Rows:
    """`open_target` is the one whose list the chunk before left off in."""
    cells = Cells.from_lines(text, _LINE)
    cells.reject(
        cells.columns["target"].is_null(), "the line is neither 'URL<TAB>Inlinks:' nor 'fromUrl: URL anchor:'"
    )
    is_heading = mask(pc.not_equal(cells.columns["target"], b""))
    targets = pc.fill_null_forward(pc.if_else(is_heading, cells.columns["target"], None))
    cells.columns["target"] = targets.fill_null(pa.scalar(open_target, pa.binary()))
    cells.drop(is_heading)
    cells.reject(cells.columns["target"].is_null(), "the target is missing: no 'Inlinks:' line comes before")
    if not anchors:
        del cells.columns["anchor"]
    cells.decode()
    return cells.rows()
