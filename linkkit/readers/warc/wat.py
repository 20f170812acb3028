"""The fetches that a WAT file describes, each as JSON in a metadata record."""

import html
import json
import re
from functools import partial
from typing import Any

from linkkit.readers.warc.headers import is_html, relation
from linkkit.readers.warc.packing import packed
from linkkit.readers.warc.page import Links, Page, Response
from linkkit.readers.warc.records import MAX_RECORD_BYTES, WarcRecord, bare_uri

_HYPERLINKS = ("A@/href", "AREA@/href", "FRAME@/src", "IFRAME@/src")
# Older files leave these as the page wrote them. Without its semicolon, `&copy=1` is part of a query.
_ENTITY = re.compile(r"&#?\w{1,30};")


def response_of(record: WarcRecord) -> Response | None:
    """None for the description of a request, or other metadata. A ValueError says why it cannot be read."""
    if b'"Envelope"' not in record.block:
        return None
    if record.is_too_large:
        raise ValueError(f"the record is larger than {MAX_RECORD_BYTES >> 20} MB")
    try:
        envelope = _object(json.loads(record.block.decode(errors="replace")), "Envelope")
    except (ValueError, RecursionError):
        raise ValueError("the record is not valid JSON") from None
    warc = _object(envelope, "WARC-Header-Metadata")
    response = _object(envelope, "Payload-Metadata", "HTTP-Response-Metadata")
    kind = warc.get("WARC-Type", "response" if response else None)
    if kind not in ("response", "revisit"):
        return None
    headers = {name.lower(): _texts(value) for name, value in _object(response, "Headers").items()}
    status = str(
        _object(response, "Response-Message").get("Status", "200" if "HTML-Metadata" in response else "")
    )
    content_type = "".join(headers.get("content-type", [])[:1])
    return Response(
        bare_uri(str(warc.get("WARC-Target-URI") or record.url)),
        str(warc.get("WARC-Date") or record.header("warc-date")),
        int(status) if re.fullmatch("[1-9][0-9][0-9]", status) else None,
        headers,
        is_html(content_type) if content_type else "HTML-Metadata" in response,
        partial(_page, _object(response, "HTML-Metadata")),
        repeats=bare_uri(str(warc.get("WARC-Refers-To-Target-URI") or "")) if kind == "revisit" else None,
    )


def _page(metadata: dict[str, Any]) -> Page:
    head = _object(metadata, "Head")
    links = [
        link for link in _objects(metadata, "Links") if link.get("path") in _HYPERLINKS and "url" in link
    ]
    metas = _objects(head, "Metas")
    return Page(
        Links(
            packed(_unescaped(link["url"]) for link in links),
            packed(_unescaped(link.get("rel")) for link in links),
            packed(" ".join(_unescaped(link.get("text") or link.get("alt")).split()) for link in links),
            places=bytes(len(links)),
        ),
        base=_unescaped(head.get("Base")),
        directives=[
            str(meta.get("content", "")) for meta in metas if str(meta.get("name")).lower() == "robots"
        ],
        relations=[
            relation(_unescaped(link.get("url")), {name: str(value) for name, value in link.items()})
            for link in _objects(head, "Link")
        ],
        refreshes=[
            _unescaped(meta.get("content"))
            for meta in metas
            if str(meta.get("http-equiv")).lower() == "refresh"
        ],
    )


def _unescaped(value: object) -> str:
    text = value if isinstance(value, str) else ""
    text = text if text.isascii() else text.encode(errors="replace").decode()
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _object(value: Any, *path: str) -> dict[str, Any]:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _objects(holder: dict[str, Any], name: str) -> list[dict[str, Any]]:
    items = holder.get(name)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _texts(value: object) -> list[str]:
    """A header that is repeated is a list."""
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]
