"""The links in HTML, as a browser's parser finds them."""

import codecs
import re
from contextlib import suppress

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.fetches import Page

MAX_DEPTH = 10_000
MAX_TAGS = 3_000_000

_MAX_ANCHOR_CHARACTERS = 1000
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Browsers take these labels for Windows-1252.
_WESTERN = ("ascii", "iso8859-1")
# Tags that have no end, or that the next of their kind ends.
_FLAT = "a|area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|td|th|tr|track|wbr"
_NESTING = re.compile(rf"<(/?)(?!(?:{_FLAT})\b)[a-z][\w-]*+(?![^<>]*+(?<=/)>)".encode(), re.IGNORECASE)


def parse_page(body: bytes, charset: str | None, anchors: bool) -> Page:
    """`charset` is the HTTP header's, which yields only to a byte-order mark."""
    _check_size(body)
    tree = LexborHTMLParser(_decoded(body, charset), encoding=True, options=LexborDocumentOptions.WO_EVENTS)
    nodes = tree.css("a[href], area[href]")
    if len(nodes) > MAX_LINKS:
        raise ValueError(TOO_MANY_LINKS)
    attributes = [node.attributes for node in nodes]
    page = Page([found.get("href") or "" for found in attributes], [found.get("rel") for found in attributes])
    page.anchors = [_anchor(node) for node in nodes] if anchors else []
    for node in tree.css('base[href], meta[name="robots" i]'):
        if node.tag == "meta":
            page.robots.append(node.attributes.get("content") or "")
        elif page.base is None:
            page.base = node.attributes.get("href") or ""
    return page


def _decoded(body: bytes, charset: str | None) -> bytes | str:
    if charset and not body.startswith(_MARKS):
        with suppress(LookupError, ValueError):
            return body.decode("cp1252" if codecs.lookup(charset).name in _WESTERN else charset, "replace")
    return body


def _anchor(node: LexborNode) -> str:
    """A link's text or, for an image, what stands for it."""
    text = " ".join(node.text().split())
    if not text and (image := node if node.tag == "area" else node.css_first("img[alt]")):
        text = " ".join((image.attributes.get("alt") or "").split())
    return text[:_MAX_ANCHOR_CHARACTERS]


def _check_size(body: bytes) -> None:
    """The parser's memory grows with the number of tags, and its time with the square of their depth."""
    if len(body) < 3 * MAX_DEPTH:
        return
    data = np.frombuffer(body, np.uint8)
    after = data[np.flatnonzero(data[:-1] == ord("<")) + 1]
    if len(after) > MAX_TAGS:
        raise ValueError(f"the page has more than {MAX_TAGS:,} tags")
    if _depth(after == ord("/")) > MAX_DEPTH and _depth(np.array(_NESTING.findall(body)) == b"/") > MAX_DEPTH:
        raise ValueError(f"the page's elements are nested more than {MAX_DEPTH:,} deep")


def _depth(closes: np.ndarray) -> int:
    return int(np.cumsum(np.where(closes, -1, 1)).max(initial=0))
