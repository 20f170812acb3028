"""Text cut at line ends into chunks that can be parsed apart."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from linkkit._runtime.resources import Share
from linkkit.options import ReadOptions
from linkkit.readers.io.streams import ByteStream, as_utf8, open_stream

CHUNK_BYTES = 8 << 20
MAX_LINE_BYTES = 16 << 20
LONG_LINE = f"the line is longer than {MAX_LINE_BYTES >> 20} MB"
LINE_END = re.compile(rb"\r\n?|\n")

Text = bytes | bytearray
Cut = Callable[[Text], int]
"""Where the last whole record of some text ends; 0 if there is none."""

_EXCERPT_BYTES = 300
_LOOK_AHEAD_BYTES = 1 << 18
_MAX_LINES = 1 << 21
_BYTES_PER_BAD_ROW = 1 << 10


class LongLine(bytes):
    """The opening of a line that was too long to keep."""


def last_line_end(text: Text) -> int:
    # A final carriage return may be half of a pair.
    return text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1


def chunks(stream: ByteStream, cut: Cut = last_line_end, size: int | None = None) -> Iterator[Text]:
    """Whole records, about `size` bytes at a time, or fewer where lines are short."""
    rest: Text = b""
    while True:
        wanted = min(size or CHUNK_BYTES, MAX_LINE_BYTES + 1 - len(rest))
        text = stream.take(wanted, after=rest)
        ended = len(text) < len(rest) + wanted
        end = len(text) if ended and not stream.cut_short else cut(text)
        if not end and len(text) > MAX_LINE_BYTES:
            yield LongLine(text[:_EXCERPT_BYTES])
            rest = _after_line(stream)
            continue
        rest = text[end:]
        del text[end:]
        if text:
            yield from [text] if size else _within_budget(text, cut)
        if ended:
            return


def chunks_ahead(
    origin: str | bytes, options: ReadOptions, cut: Cut = last_line_end, skip: int = 0
) -> Iterator[Text]:
    """A second reading from byte `skip` on, in small chunks that depend on the bytes alone.

    `origin` is a file's path, or the head of a pipe, which cannot be opened again.
    """
    if isinstance(origin, bytes):
        yield origin[skip:]
        return
    with open_stream(origin, options.salvage, quietly=True) as (stored, _):
        stream = as_utf8(stored, options.encoding)
        stream.take(skip)
        yield from chunks(stream, cut, _LOOK_AHEAD_BYTES)


def _within_budget(text: Text, cut: Cut) -> Iterator[Text]:
    """Halve a chunk until its lines would fit the memory budget even if all were bad rows."""
    limit = min(_MAX_LINES, Share.BATCH.holds(_BYTES_PER_BAD_ROW))
    # Counting tabs as well as line ends takes one pass, and errs on the safe side.
    is_crowded = len(text) > limit and np.count_nonzero(np.frombuffer(text, np.uint8) <= ord("\r")) > limit
    if is_crowded and (middle := cut(text[: len(text) // 2])):
        yield from _within_budget(text[:middle], cut)
        yield from _within_budget(text[middle:], cut)
    else:
        yield text


def excerpt(text: Text) -> str:
    """The start of a bad row, long enough to recognise it by."""
    return text[:_EXCERPT_BYTES].decode(errors="backslashreplace").rstrip("\r\n")


def line_finder(text: Text) -> Callable[[int], str]:
    """An excerpt of a line, by its number from 1. The text is split only if one is asked for."""
    lines = cache(lambda: bytes(text).splitlines())
    return lambda line: excerpt(lines()[line - 1])


def size_of_lines(text: Text, count: int) -> int:
    """How many bytes the first lines take."""
    return sum(map(len, text.splitlines(keepends=True)[:count]))


def without_boms(text: Text) -> Text:
    """Text less its byte-order marks, of which files joined by `cat` have one each."""
    return text.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[:1] in text else text


def _after_line(stream: ByteStream) -> Text:
    while text := stream.take(CHUNK_BYTES):
        if end := LINE_END.search(text):
            return text[end.end() :]
    return b""
