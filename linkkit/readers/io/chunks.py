"""Text cut at line ends into chunks that can be parsed apart."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice

from linkkit.readers.io.streams import ByteStream
from linkkit.readers.rows import ROW_SCHEMA, Piece, Reject, Rows

CHUNK_BYTES = 8 << 20
MAX_LINE_BYTES = 16 << 20
LONG_LINE = f"the line is longer than {MAX_LINE_BYTES >> 20} MB"

Text = bytes | bytearray
Cut = Callable[[Text], int]
"""Where the last whole record of some text ends; 0 if there is none."""

_EXCERPT_BYTES = 300
_LINE_END = re.compile(rb"\r\n?|\n")


class LongLine(bytes):
    """The opening of a line that was too long to keep."""


def last_line_end(text: Text) -> int:
    # A final carriage return may be half of a pair.
    return text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1


def chunks(stream: ByteStream, cut: Cut = last_line_end) -> Iterator[Text]:
    """Whole records, about `CHUNK_BYTES` at a time. The cuts depend on the bytes alone."""
    rest: Text = b""
    while True:
        size = min(CHUNK_BYTES, MAX_LINE_BYTES + 1 - len(rest))
        text = stream.take(size, after=rest)
        ended = len(text) < len(rest) + size
        end = len(text) if ended and not stream.cut_short else cut(text)
        if not end and len(text) > MAX_LINE_BYTES:
            yield LongLine(text[:_EXCERPT_BYTES])
            rest = _after_line(stream)
            continue
        rest = text[end:]
        del text[end:]
        if text:
            yield text
        if ended:
            return


def parse_chunk(parse: Callable[[Text, bool], Rows], numbered: tuple[int, Text]) -> Rows:
    number, chunk = numbered
    if isinstance(chunk, LongLine):
        return no_rows(1, [Reject(1, LONG_LINE, excerpt(chunk))])
    return parse(chunk, number == 0)


def text_pieces(
    stream: ByteStream, parse: Callable[[Text, bool], Rows], cut: Cut = last_line_end
) -> Iterator[Piece]:
    """A piece for each chunk. `parse` is also told whether its chunk is the first."""
    for numbered in enumerate(chunks(stream, cut)):
        yield partial(parse_chunk, parse, numbered)


def no_rows(line_count: int = 0, rejects: list[Reject] | None = None) -> Rows:
    return Rows(ROW_SCHEMA.empty_table().select(["source", "target", "line"]), line_count, rejects or [])


def excerpt(text: Text) -> str:
    """Enough of a bad row to know it by."""
    return text[:_EXCERPT_BYTES].decode(errors="backslashreplace").rstrip("\r\n")


def line_finder(text: Text) -> Callable[[int], str]:
    """An excerpt of a line, by its number from 1. The text is split only if one is asked for."""
    lines = cache(lambda: bytes(text).splitlines())
    return lambda line: excerpt(lines()[line - 1])


def after_lines(text: Text, count: int) -> Text:
    ends = [end.end() for end in islice(_LINE_END.finditer(text), count)]
    return text[ends[-1] if len(ends) == count else len(text) :] if count else text


def without_marks(text: Text) -> Text:
    """Text less its byte-order marks, of which files joined by `cat` have one each."""
    return text.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[:1] in text else text


def _after_line(stream: ByteStream) -> Text:
    while text := stream.take(CHUNK_BYTES):
        if end := _LINE_END.search(text):
            return text[end.end() :]
    return b""
