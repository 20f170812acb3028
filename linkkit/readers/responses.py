"""The HTTP responses in WARC records, by FastWARC."""

import re
from functools import cache, partial
from typing import Any

from fastwarc.warc import WarcRecord

from linkkit.readers.fetches import Fetch, Page, is_html, target_uri
from linkkit.readers.hrefs import is_web
from linkkit.readers.markup import parse_page
from linkkit.readers.warc_records import MAX_HEADER_BYTES, MAX_RECORD_BYTES, Record

_TOO_LARGE = f"the page is larger than {MAX_RECORD_BYTES >> 20} MB"
_STEP_BYTES = 1 << 16
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body|!--|a\b|p\b|div|script|title)", re.I
)
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def fetch_of(record: Record, anchors: bool) -> Fetch:
    """A `response`, `revisit` or `resource` record. A ValueError says why it cannot be read."""
    parsed = _parsed(record, "none")
    url, date = target_uri(parsed.headers.get("WARC-Target-URI")), parsed.headers.get("WARC-Date") or ""
    headers = parsed.http_headers if record.kind != "resource" else None
    status = headers.status_code if headers else 200 if record.kind == "resource" else None
    if is_web(url) and record.kind == "response" and not (status and 100 <= status <= 999):
        raise ValueError("the response has no HTTP status line")
    content_type = (parsed.headers if record.kind == "resource" else headers or {}).get("Content-Type") or ""
    body = cache(partial(_body, record, parsed))
    untyped = not content_type and record.kind == "response" and status == 200 and record.is_whole

    def page() -> Page:
        charset = _CHARSET.search(content_type)
        return parse_page(body(), charset and charset[1], anchors)

    return Fetch(
        url,
        date,
        status if status and 100 <= status <= 999 else None,
        bool(_LOOKS_LIKE_HTML.match(parsed.reader.read(512))) if untyped else is_html(content_type),
        page,
        location=headers.get("Location") if headers else None,
        robots=headers.get_multiple("X-Robots-Tag") if headers else (),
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


def _body(record: Record, parsed: Any) -> bytes:
    """Archivers often undo chunking or compression and leave the header, so each reading is tried."""
    if not record.is_whole:
        raise ValueError(_TOO_LARGE)
    headers = parsed.http_headers or {}
    encoded = headers.get("Transfer-Encoding") or headers.get("Content-Encoding")
    for decode in ("all", "content", "transfer", "none") if encoded else ("none",):
        body, failed = _read(record, decode)
        if not encoded or ((body or not failed) and not _is_binary(body)):
            return body
    raise ValueError(f"the body cannot be decoded as {headers.get('Content-Encoding') or encoded}")


def _read(record: Record, decode: str) -> tuple[bytes, bool]:
    """As much of the body as decodes, since crawlers cut long ones short, and whether the rest failed."""
    body = bytearray()
    try:
        reader = _parsed(record, decode).reader
        while len(body) <= MAX_RECORD_BYTES and (step := reader.read(_STEP_BYTES)):
            body += step
    except (OSError, ValueError):
        return bytes(body), True
    if len(body) > MAX_RECORD_BYTES:
        raise ValueError(f"{_TOO_LARGE} once decompressed")
    return bytes(body), False


def _is_binary(body: bytes) -> bool:
    return not body.startswith((b"\xff\xfe", b"\xfe\xff")) and len(_CONTROLS.findall(body[:256])) > 2
