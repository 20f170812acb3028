"""The HTTP responses in WARC records, by FastWARC."""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastwarc.warc import HeaderMap, WarcRecord

from linkkit.readers.fields.cells import shown
from linkkit.readers.warc.fetches import Fetch, Page, is_html, target_uri
from linkkit.readers.warc.hrefs import is_web
from linkkit.readers.warc.markup import parse_page
from linkkit.readers.warc.records import MAX_HEADER_BYTES, MAX_RECORD_BYTES, Record

_TOO_LARGE = f"the page is larger than {MAX_RECORD_BYTES >> 20} MB"
_STEP_BYTES = 1 << 16
_SMALL_STEP_BYTES = 64
_TAG = re.compile(rb"<(?:!doctype html|!--|(?:html|head|body|a|p|div|script|title|meta)[\s>])", re.IGNORECASE)
_OPENS_AS_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*" + _TAG.pattern, re.IGNORECASE)
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def fetch_of(record: Record, anchors: bool) -> Fetch:
    """A `response`, `revisit` or `resource` record. A ValueError says why it cannot be read."""
    parsed = _parsed(record, "none")
    url = target_uri(parsed.headers.get("WARC-Target-URI"))
    # A resource is a body with no HTTP around it, and a revisit need not repeat the headers.
    headers = parsed.headers if record.kind == "resource" else parsed.http_headers
    headers = HeaderMap() if headers is None else headers
    status = 200 if record.kind == "resource" else headers.status_code
    status = status if status and 100 <= status <= 999 else None
    if is_web(url) and record.kind == "response" and not status:
        raise ValueError("the response has no HTTP status line")
    content_type = headers.get("Content-Type") or ""

    def page() -> Page:
        charset = _CHARSET.search(content_type)
        return parse_page(_body(record, headers), charset and charset[1], anchors)

    return Fetch(
        url,
        parsed.headers.get("WARC-Date") or "",
        status,
        is_html(content_type) if content_type else bool(_OPENS_AS_HTML.match(parsed.reader.read(512))),
        page,
        location=headers.get("Location"),
        robots=headers.get_multiple("X-Robots-Tag"),
        is_revisit=record.kind == "revisit",
    )


def _parsed(record: Record, decode: str) -> Any:
    try:
        parsed: Any = WarcRecord.from_bytes(record.data)
        if record.kind != "resource" and record.data.startswith(b"HTTP/", record.block_start):
            parsed.is_http = True
            parsed.parse_http(auto_decode=decode, max_header_len=MAX_HEADER_BYTES, quirks_mode=True)
    except OSError as error:
        raise ValueError(f"the record's headers cannot be read ({error})") from None
    return parsed


def _body(record: Record, headers: HeaderMap) -> bytes:
    if not record.is_whole:
        raise ValueError(_TOO_LARGE)
    encoding = headers.get("Content-Encoding") or headers.get("Transfer-Encoding")
    body, failed = _read(record, "all")
    if failed and encoding:
        body = next(filter(_is_markup, _other_readings(record)), b"")
        if not body:
            raise ValueError(f"the body cannot be decoded as {shown(encoding)}")
    if len(body) > MAX_RECORD_BYTES:
        raise ValueError(f"{_TOO_LARGE} once decompressed")
    return body


def _other_readings(record: Record) -> Iterator[bytes]:
    """Crawlers cut long bodies short, and often undo chunking or compression but leave its header."""
    for decode in ("all", "content", "transfer", "none"):
        body, _ = _read(record, decode, _SMALL_STEP_BYTES if decode != "none" else _STEP_BYTES)
        yield body
        with suppress(zlib.error):  # some servers send `deflate` without its wrapper
            yield zlib.decompressobj(-zlib.MAX_WBITS).decompress(body, MAX_RECORD_BYTES + 1)


def _read(record: Record, decode: str, step: int = _STEP_BYTES) -> tuple[bytes, bool]:
    """The steps of the body that decode, to just past the limit, and whether the next step failed."""
    body = bytearray()
    try:
        reader = _parsed(record, decode).reader
        while len(body) <= MAX_RECORD_BYTES and (more := reader.read(step)):
            body += more
    except (OSError, ValueError):
        return bytes(body), True
    return bytes(body), False


def _is_markup(body: bytes) -> bool:
    return bool(_TAG.search(body, 0, _STEP_BYTES) and len(_CONTROLS.findall(body, 0, 256)) < 3)
