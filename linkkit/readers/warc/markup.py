"""What a browser's parser finds in HTML: links, metadata and visible text."""

import re
from contextlib import nullcontext

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError
from webencodings import UTF8, Encoding

from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.io import processes
from linkkit.readers.warc import charsets
from linkkit.readers.warc.fetches import Page

_MAX_ANCHOR_CHARACTERS = 1000
_MAX_TEXT_CHARACTERS = 8_000_000
# The HTML standard's parsing algorithm can take quadratic time and memory. A page this small is harmless even
# so. A larger one is limited to about twenty times what an ordinary page of its size needs.
_HARMLESS_BYTES = 8 << 10
_SECONDS, _SECONDS_PER_BYTE, _MAX_SECONDS = 1.0, 0.5e-6, 10.0
_MEMORY, _MEMORY_PER_BYTE, _MAX_MEMORY = 128 << 20, 64, 512 << 20
_EMPTY_ELEMENT = re.compile(rb"<([\w:-]++)([^<>]*+)(?<=/)>")


def parse_page(body: bytes, content_type: str, anchors: bool) -> Page:
    """Raises ValueError for a page that is past a limit. Call it through `processes`, which enforces them."""
    seconds = min(_SECONDS + _SECONDS_PER_BYTE * len(body), _MAX_SECONDS)
    memory = min(_MEMORY + _MEMORY_PER_BYTE * len(body), _MAX_MEMORY)
    try:
        with processes.bounded(seconds, memory) if len(body) > _HARMLESS_BYTES else nullcontext():
            return _read(*_parsed(body, content_type), anchors)
    except (processes.OverrunError, SelectolaxError):
        raise ValueError(
            f"parsing the page takes more than {seconds:.1f} s or {memory >> 20} MB; "
            "its tags are too many or too deeply nested"
        ) from None


def _parsed(body: bytes, content_type: str) -> tuple[LexborHTMLParser, Encoding]:
    def tree_in(encoding: Encoding) -> LexborHTMLParser:
        markup = charsets.as_utf8(body, encoding)
        if "xhtml" in content_type.lower():  # in XML, `<script/>` is closed; in HTML it takes in the page
            markup = _EMPTY_ELEMENT.sub(rb"<\1\2></\1>", markup)
        return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)

    if encoding := charsets.stated_encoding(body, content_type):
        return tree_in(encoding), encoding
    # Like a browser, start again if a meta tag names another encoding.
    tree = tree_in(UTF8)
    encoding = charsets.declared_encoding(body, [_charset_label(meta) for meta in tree.tags("meta")])
    return tree if encoding.name == UTF8.name else tree_in(encoding), encoding


def _charset_label(meta: LexborNode) -> str:
    attributes = meta.attributes
    if (attributes.get("http-equiv") or "").lower() == "content-type":
        return charsets.label_in(attributes.get("content") or "")
    return attributes.get("charset") or ""


def _read(tree: LexborHTMLParser, encoding: Encoding, anchors: bool) -> Page:
    page = Page()
    links = tree.css("a[href], area[href]")
    if len(links) > MAX_LINKS:
        raise ValueError(TOO_MANY_LINKS)
    # A page has either a body or a frameset.
    frame_nodes = tree.tags("frame" if tree.body is None else "iframe")
    frames = [node.attributes for node in frame_nodes]
    frames = [frame for frame in frames if frame.get("src") and "srcdoc" not in frame]
    attributes = [link.attributes for link in links]
    page.hrefs = [link.get("href") or "" for link in attributes] + [frame["src"] or "" for frame in frames]
    page.rels = [link.get("rel") for link in attributes] + [None] * len(frames)
    _read_metadata(tree, page)
    page.hrefs = charsets.with_queries_encoded(page.hrefs, encoding)
    page.canonicals = charsets.with_queries_encoded(page.canonicals, encoding)
    page.refreshes = charsets.with_queries_encoded(page.refreshes, encoding)
    if anchors:
        page.anchors = [*map(_anchor, links), *(_trimmed(frame.get("title")) for frame in frames)]
    tree.strip_tags(["script", "style", "iframe"] if frame_nodes else ["script", "style"])
    text = tree.root.text(separator=" ") if tree.root else ""
    page.text = text if len(text) <= _MAX_TEXT_CHARACTERS else None
    return page


def _read_metadata(tree: LexborHTMLParser, page: Page) -> None:
    bases = (base.attributes for base in tree.tags("base"))
    page.base = next((base["href"] or "" for base in bases if "href" in base), None)
    for link in tree.tags("link"):
        attributes = link.attributes
        if "canonical" in (attributes.get("rel") or "").lower().split() and (href := attributes.get("href")):
            page.canonicals.append(href)
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        content = attributes.get("content") or ""
        if (attributes.get("name") or "").strip().lower() == "robots":
            page.directives.append(content)
        # A browser that runs scripts stays on a page whose refresh is for those that do not.
        elif (attributes.get("http-equiv") or "").lower() == "refresh" and not _is_in_noscript(meta):
            page.refreshes.append(content)


def _is_in_noscript(node: LexborNode | None) -> bool:
    while node is not None and node.tag != "noscript":
        node = node.parent
    return node is not None


def _anchor(node: LexborNode) -> str:
    """A link's text or, for an image, what stands for it."""
    text = _trimmed(node.text())
    if not text and (image := node if node.tag == "area" else node.css_first("img[alt]")):
        return _trimmed(image.attributes.get("alt"))
    return text


def _trimmed(text: str | None) -> str:
    return " ".join((text or "").split())[:_MAX_ANCHOR_CHARACTERS]
