"""What a browser's parser finds in HTML: links, metadata and visible text."""

import html
import re
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError
from webencodings import UTF8, Encoding

from linkkit.readers.io import processes
from linkkit.readers.warc import charsets
from linkkit.readers.warc.headers import Relation, relation
from linkkit.readers.warc.packing import packed, unpacked
from linkkit.readers.warc.page import Html, Links, Page
from linkkit.readers.warc.scanning import Scanner, scanner
from linkkit.readers.warc.vocabulary import Scan

_MAX_TEXT_CHARACTERS = 8_000_000
# The HTML standard's parsing algorithm can take quadratic time and memory. A page this small is harmless even
# so. A larger one is limited to about twenty times what an ordinary page of its size needs.
_HARMLESS_BYTES = 8 << 10
_SECONDS, _SECONDS_PER_BYTE, _MAX_SECONDS = 1.0, 0.5e-6, 10.0
_MEMORY, _MEMORY_PER_BYTE, _MAX_MEMORY = 128 << 20, 64, 512 << 20
_EMPTY_ELEMENT = re.compile(rb"<([\w:-]++)([^<>]*+)(?<=/)>")
# Only these two entities are longer once decoded, and a few thousand of them overrun a buffer in lexbor.
_SWELLING_ENTITY = re.compile(rb"&n[GL]t;")
_EMBEDDING_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"}
# A URL in a srcset runs to the next space, and may have commas in it. Its descriptors run to the next comma.
_SRCSET_URL = re.compile(r"[\s,]*+(\S*[^\s,])(?:,|[^,]*+)")
_CACHED_CHARACTERS = 500
_OPTIONS = int(LexborDocumentOptions.WO_EVENTS)


class _Statement(NamedTuple):
    """What one element says about its page."""

    kind: str
    value: str = ""
    resources: tuple[str, ...] = ()
    relation: Relation | None = None
    charset: str = ""


def parse_pages(pages: list[Html]) -> list[Page | ValueError]:
    """An error stands for a page that is past a limit. Call it through `processes`, which enforces them."""
    scan = scanner([len(page.content) for page in pages])
    stated = [charsets.stated_encoding(page.content, page.content_type) for page in pages]
    scans = [*map(partial(_scanned, scan), pages, stated)]
    return [
        found if isinstance(found, ValueError) else _read(page, *found)
        for page, found in zip(pages, scans, strict=True)
    ]


def _scanned(scan: Scanner, page: Html, stated: Encoding | None) -> tuple[Scan, Encoding] | ValueError:
    size = len(page.content)
    seconds = min(_SECONDS + _SECONDS_PER_BYTE * size, _MAX_SECONDS)
    memory = min(_MEMORY + _MEMORY_PER_BYTE * size, _MAX_MEMORY)
    try:
        with processes.bounded(seconds, memory) if size > _HARMLESS_BYTES else nullcontext():
            tree = _parsed(page, stated or UTF8)
        found = scan(tree)
    except (processes.OverrunError, SelectolaxError):
        return ValueError(
            f"parsing the page takes more than {seconds:.1f} s or {memory >> 20} MB; "
            "its tags are too many or too deeply nested"
        )
    except ValueError as error:
        return ValueError(str(error))  # without the traceback, which holds the tree
    if stated:
        return found, stated
    del tree
    # Like a browser, start again if a meta tag names another encoding.
    labels = (said.charset for said in _statements(found) if said.charset)
    encoding = charsets.declared_encoding(page.content, labels)
    return (found, encoding) if encoding.name == UTF8.name else _scanned(scan, page, encoding)


def _parsed(page: Html, encoding: Encoding) -> LexborHTMLParser:
    markup = _SWELLING_ENTITY.sub(_unescaped, charsets.as_utf8(page.content, encoding))
    if "xhtml" in page.content_type.lower():  # in XML, `<script/>` is closed; in HTML it takes in the page
        markup = _EMPTY_ELEMENT.sub(rb"<\1\2></\1>", markup)
    return LexborHTMLParser(markup, options=_OPTIONS)


def _unescaped(entity: re.Match[bytes]) -> bytes:
    return html.unescape(entity[0].decode()).encode()


def _read(source: Html, found: Scan, encoding: Encoding) -> Page:
    links = Links(found.hrefs, found.rels, found.anchors, found.places)
    page = Page(links, ids=found.ids, html=source.content, is_whole=source.is_whole)
    if len(text := found.text.decode(errors="replace")) <= _MAX_TEXT_CHARACTERS:
        page.headings = found.title.decode(errors="replace"), found.heading.decode(errors="replace")
        page.text, page.prose = found.text, found.prose
        if "\ufffd" in text:
            page.text, page.prose = text.encode(), found.prose.decode(errors="replace").encode()
    page.resources = []
    for kind, value, embedded, related, _ in _statements(found):
        page.resources += embedded
        if related:
            page.relations.append(related)
        elif kind == "base" and page.base is None:
            page.base = value
        elif kind == "robots":
            page.directives.append(value)
        elif kind == "refresh":
            page.refreshes.append(value)
    # Browsers escape a link's path as UTF-8, but its query in the encoding of the page.
    if not encoding.name.startswith("utf-"):
        escaped = partial(charsets.with_query_encoded, encoding=encoding)
        page.links = links._replace(hrefs=packed(map(escaped, unpacked(links.hrefs))))
        page.resources, page.refreshes = [*map(escaped, page.resources)], [*map(escaped, page.refreshes)]
        page.relations = [each._replace(href=escaped(each.href)) for each in page.relations]
    return page


def _statements(found: Scan) -> Iterator[_Statement]:
    for element in found.elements.split(b"\0\0")[:-1]:
        # The pages of a site share most of these elements.
        yield _statement(element) if len(element) < _CACHED_CHARACTERS else _statement.__wrapped__(element)


@lru_cache(1 << 12)
def _statement(element: bytes) -> _Statement:
    tag, *fields = element.decode(errors="replace").split("\0")
    attributes = dict(field.split("=", 1) for field in fields)
    href, content = attributes.get("href"), attributes.get("content", "")
    if tag == "base" and href is not None:
        return _Statement("base", href)
    if tag == "link" and href:
        related = relation(href, attributes)
        return _Statement(tag, "", (href,) if _EMBEDDING_RELS.intersection(related.rels) else (), related)
    if tag == "meta":  # any of them may name the charset, whatever else it says
        header = attributes.get("http-equiv", "").lower()
        charset = charsets.label_in(content) if header == "content-type" else attributes.get("charset", "")
        if attributes.get("name", "").strip().lower() == "robots":
            return _Statement("robots", content, charset=charset)
        return _Statement("refresh" if header == "refresh" else tag, content, charset=charset)
    sources = [attributes.get(name, "") for name in ("src", "poster", "data")]
    return _Statement(tag, "", (*filter(None, sources), *_SRCSET_URL.findall(attributes.get("srcset", ""))))
