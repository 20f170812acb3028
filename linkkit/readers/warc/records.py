"""A WARC file cut into its records. Each length is checked, as FastWARC takes a cut-off file for whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from linkkit.errors import InputError
from linkkit.readers.io.streams import ByteStream

MAX_RECORD_BYTES = 64 << 20
MAX_HEADER_BYTES = 256 << 10

_READ_BYTES = 4 << 20
_OPENING = b"WARC/"
_GAP = re.compile(rb"[\r\n]*")
_HEADER_END = re.compile(rb"\n\r?\n")
_LENGTH = re.compile(rb"\ncontent-length:[ \t]*(\d{1,18})[ \t]*\r?\n", re.IGNORECASE)
_TYPE = re.compile(rb"\nwarc-type:[ \t]*(\w+)", re.IGNORECASE)
_JSON = re.compile(rb"\s*\{")


class Record(NamedTuple):
    kind: str
    """Its WARC-Type, or `wat` for metadata in JSON."""
    data: bytes
    """The header and the block."""
    block_start: int
    is_whole: bool
    """False if it is over the limit, so that only its opening was kept."""

    def header(self, name: str) -> str:
        found = re.search(rb"(?i)\n" + name.encode() + rb":([^\r\n]*)", self.data[: self.block_start])
        return found[1].decode(errors="replace").strip() if found else ""


def records(stream: ByteStream, salvage: bool) -> Iterator[Record]:
    window, number = _Window(stream), 0
    while window.skip_gap():
        number += 1
        try:
            yield _next_record(window)
        except EOFError:
            stream.end_early(f"in record {number:,}", salvage)
            return
        except ValueError as error:
            raise InputError(
                stream.name, f"record {number:,} {error}; the file is damaged, so get it again"
            ) from None


class _Window:
    """The bytes just ahead in a stream."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream, self.data, self.at = stream, bytearray(), 0

    def has(self, size: int) -> bool:
        """Read on until `size` bytes lie ahead, if there are so many."""
        if (short := self.at + size - len(self.data)) > 0 and self._stream.peek(1):
            self.data, self.at = self._stream.take(max(short, _READ_BYTES), after=self.data[self.at :]), 0
        return self.at + size <= len(self.data)

    def take(self, size: int) -> bytes:
        if not self.has(size):
            raise EOFError
        self.at += size
        return bytes(memoryview(self.data)[self.at - size : self.at])

    def skip_gap(self) -> bool:
        """Move past the line ends between records, and say whether anything follows."""
        while self.has(1):
            self.at = _GAP.match(self.data, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.data):
                return True
        return False


def _next_record(window: _Window) -> Record:
    has_more = window.has(MAX_HEADER_BYTES)
    if not _OPENING.startswith(window.data[window.at : window.at + len(_OPENING)]):
        raise ValueError("does not start where the Content-Length before it says")
    end = _HEADER_END.search(window.data, window.at, window.at + MAX_HEADER_BYTES)
    if not end:
        raise ValueError(f"has a header of over {MAX_HEADER_BYTES >> 10} KB") if has_more else EOFError
    header = window.data[window.at : end.end()]
    if not (length := _LENGTH.search(header)):
        raise ValueError("has no Content-Length")
    size = int(length[1])
    kept = size if size <= MAX_RECORD_BYTES else MAX_HEADER_BYTES
    data = window.take(len(header) + kept)
    for left in range(size - kept, 0, -_READ_BYTES):
        window.take(min(left, _READ_BYTES))
    kind = found[1].decode().lower() if (found := _TYPE.search(header)) else ""
    return Record(
        "wat" if kind == "metadata" and _JSON.match(data, len(header)) else kind,
        data,
        len(header),
        kept == size,
    )
