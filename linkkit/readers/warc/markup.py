"""The links in HTML, as a browser's parser finds them."""

import codecs
from contextlib import suppress

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.warc.fetches import Page
from linkkit.readers.warc.html_limits import check_nesting

_MAX_ANCHOR_CHARACTERS = 1000
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Browsers take these labels for Windows-1252.
_WESTERN = ("ascii", "iso8859-1")


def parse_page(body: bytes, charset: str | None, anchors: bool) -> Page:
    """`charset` is the HTTP header's, which yields only to a byte-order mark."""
    check_nesting(body)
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
