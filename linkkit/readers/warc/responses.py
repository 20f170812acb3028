"""The HTTP responses in WARC records: their statuses, headers and bodies."""

import re
import zlib
from contextlib import suppress

import pyarrow as pa

from linkkit.crawl.answers import NO_ANSWER
from linkkit.readers.fields.redaction import shown
from linkkit.readers.warc.headers import Headers, is_html
from linkkit.readers.warc.hrefs import is_web
from linkkit.readers.warc.page import Body, Html, Response
from linkkit.readers.warc.records import MAX_HEADER_BYTES, MAX_RECORD_BYTES, WarcRecord, bare_uri, header_text

_TOO_LARGE = f"the page is larger than {MAX_RECORD_BYTES >> 20} MB"
_STATUS_LINE = re.compile(rb"\s{0,4}HTTP/[\d.]+[ \t]+([1-9]\d\d)\b", re.IGNORECASE)
_HEAD_END = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"\n([\w-]++)[ \t]*+:(.*+(?:\n[ \t].*+)*+)")
_CHUNK_SIZE = re.compile(rb"(?:\r?\n)?([0-9a-fA-F]{1,16})[ \t]*+(?:;[^\n]{0,200})?\r?\n")
_ARROW_CODECS = {"br": "brotli", "zstd": "zstd"}
_ZLIB_CODINGS = ("gzip", "x-gzip", "deflate")
_NO_CONTENT = 204
_MAX_CODINGS = 3
_STEP_BYTES = 1 << 16
_SNIFFED_BYTES = 512
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_OPENS_AS_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:[<#]|[ -~\s]{32}|[ -~\s]*\Z)")
# The signatures of the WHATWG MIME Sniffing Standard, and `meta`.
_OPENS_AS_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!--|(?:!doctype html|html|head|body|script|iframe|h1|div|font|table|a|style"
    rb"|title|b|br|p|meta)[\s>])",
    re.IGNORECASE,
)
_UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")


def response_of(record: WarcRecord) -> Response:
    """A ValueError says why the record cannot be read."""
    url = record.url
    status: int | None
    if record.kind == "resource":  # a body with no HTTP around it
        status, headers, start = 200, {"content-type": [record.header("content-type")]}, 0
    elif record.kind == "no-answer":
        status, headers, start = NO_ANSWER, {}, len(record.block)
    else:
        status, headers, start = read_head(record.block)
    if is_web(url) and record.kind == "response" and not status:
        raise ValueError("the response has no HTTP status line")
    if status == _NO_CONTENT:  # it has no body, whatever its headers say
        start = len(record.block)
        headers.pop("content-length", None)
    content_type = headers.get("content-type", [""])[-1]

    def body() -> Body:
        if record.is_too_large:
            raise ValueError(_TOO_LARGE)
        content, is_whole = _decoded(record.block[start:], headers, MAX_RECORD_BYTES)
        if len(content) > MAX_RECORD_BYTES:
            raise ValueError(f"{_TOO_LARGE} once decompressed")
        return Body(content, is_whole and not record.header("warc-truncated"))

    def opening() -> bytes:
        with suppress(ValueError):
            return _decoded(record.block[start : start + _STEP_BYTES], headers, _STEP_BYTES).content
        return b""

    is_typed = content_type.lower() not in _UNKNOWN_TYPES
    return Response(
        url,
        record.header("warc-date"),
        status,
        headers,
        is_html(content_type) if is_typed else bool(_OPENS_AS_HTML.match(opening())),
        lambda: Html(*body(), content_type),
        body,
        opening,
        repeats=bare_uri(record.header("warc-refers-to-target-uri")) if record.kind == "revisit" else None,
    )


def read_head(block: bytes) -> tuple[int | None, Headers, int]:
    """The status and headers of the final response, and where its body starts."""
    start = 0
    while line := _STATUS_LINE.match(block, start):
        blank = _HEAD_END.search(block, line.end(), MAX_HEADER_BYTES)
        if not blank and len(block) > MAX_HEADER_BYTES:
            raise ValueError(f"the response has headers of over {MAX_HEADER_BYTES >> 10} KB")
        start = blank.end() if blank else len(block)
        status = int(line[1])
        # Interim responses, such as 103 Early Hints, come before the real one.
        if status >= 200 or not _STATUS_LINE.match(block, start):
            headers: Headers = {}
            for name, value in _FIELD.findall(block, line.end(), start):
                headers.setdefault(name.lower().decode(), []).append(header_text(value))
            return status, headers, start
    return None, {}, 0


def _decoded(stored: bytes, headers: Headers, limit: int) -> Body:
    """A body without its chunking and compression, up to a little past `limit`.

    Crawlers often undo either and leave its header. So each is undone only if the bytes bear the header out.
    """
    named = ",".join([*headers.get("content-encoding", ()), *headers.get("transfer-encoding", ())])
    codings = re.findall(r"[\w-]+", named.lower())
    if "chunked" in codings and _CHUNK_SIZE.match(stored):
        content, is_whole = _unchunked(stored)
    else:
        length = headers.get("content-length", [""])[0]
        content, is_whole = stored, not (re.fullmatch("[0-9]{1,18}", length) and int(length) > len(stored))
    for coding in reversed(codings[:_MAX_CODINGS]):
        if (coding in _ZLIB_CODINGS or coding in _ARROW_CODECS) and not _is_text(content):
            content, is_whole = _decompressed(content, coding, limit)
    return Body(content, is_whole)


def _unchunked(stored: bytes) -> Body:
    content, at = bytearray(), 0
    while line := _CHUNK_SIZE.match(stored, at):
        if not (size := int(line[1], 16)):
            return Body(bytes(content), True)
        at = min(line.end() + size, len(stored))
        content += stored[line.end() : at]
    return Body(bytes(content), False)


def _is_text(content: bytes) -> bool:
    opening = content[:_SNIFFED_BYTES]
    return bool(_OPENS_AS_TEXT.match(opening) and not _CONTROLS.search(opening))


def _decompressed(packed: bytes, coding: str, limit: int) -> Body:
    """As much as can be decompressed. Whatever follows the end of the stream is ignored."""
    content, is_whole = bytearray(), False
    with suppress(zlib.error, OSError):
        if coding in _ARROW_CODECS:
            stream = pa.CompressedInputStream(pa.BufferReader(packed), _ARROW_CODECS[coding])
            while len(content) <= limit and not is_whole:
                content += (more := stream.read(_STEP_BYTES))
                is_whole = not more
        else:
            # Some servers send `deflate` without the zlib header, whose two bytes are a multiple of 31.
            is_bare = coding == "deflate" and not (
                packed[0] & 0xF == 8 and int.from_bytes(packed[:2]) % 31 == 0
            )
            inflater = zlib.decompressobj(-zlib.MAX_WBITS if is_bare else 32 + zlib.MAX_WBITS)
            for at in range(0, len(packed), _STEP_BYTES):
                content += inflater.decompress(packed[at : at + _STEP_BYTES], limit + 1 - len(content))
                if (is_whole := inflater.eof) or len(content) > limit:
                    break
    if not content and not is_whole:
        raise ValueError(f"the body cannot be decoded as {shown(coding)}")
    return Body(bytes(content), is_whole)
