"""Files that list URLs: sitemaps and their indexes (sitemaps.org), RSS and Atom feeds, and plain lists.

Each entry is parsed by itself, so that a slip in one costs no other.
"""

import html
import re
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import NamedTuple

from linkkit.errors import InputError
from linkkit.graph.state import DAY_MS, Event
from linkkit.options import ReadOptions
from linkkit.readers.fields.times import latest_time
from linkkit.readers.formats import Contents
from linkkit.readers.io.streams import ByteStream, open_stream
from linkkit.readers.rows import Piece, Rows, linkless
from linkkit.urls.robots import as_utf8

MAX_URLS, MAX_BYTES = 50_000, 50 << 20  # the protocol's limits
MAX_URL_BYTES = 12 << 20
"""For all of a file's URLs together, which ingest copies several times. That is 250 bytes for each."""
_ENTRY_BYTES = 1 << 18
"""Only this much of an entry is parsed, since a tree takes many times the room of its text."""
_OPENING_BYTES = 1 << 14
_GZIP = b"\x1f\x8b"
_PREFIX = rb"(?:[\w.-]{1,40}:)?"
_PHP_WARNINGS = rb"(?:(?:\s|<br ?/?>|<b>|PHP)*+(?:Warning|Notice|Deprecated)\b.*?(?=<\?xml))?"
_ROOT = re.compile(
    rb"(?s)%b(?:\s|<\?.*?\?>|<!--.*?-->|<![^<>]*+>?|\]\s*>)*+<%b(\w+)" % (_PHP_WARNINGS, _PREFIX)
)
_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,100}encoding=["']([\w-]+)""")
_LIST_OPENING = re.compile(rb"\s*https?://[^\s<]+[ \t]*(?:[\r\n][^<]*)?\Z")
_LINE = re.compile(rb"\S[^\r\n]*")
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_ENTITY = re.compile(r"&[\w.-]+;")


class _Layout(NamedTuple):
    """The element of an entry, its children that hold the URL and the date, and what the entry says."""

    entry: bytes
    url: str
    date: str
    event: Event


_LAYOUTS = {
    b"urlset": _Layout(b"url", "loc", "lastmod", Event.IN_SITEMAP),
    b"sitemapindex": _Layout(b"sitemap", "loc", "lastmod", Event.SITEMAP),
    b"rss": _Layout(b"item", "link", "pubDate", Event.IN_FEED),
    b"RDF": _Layout(b"item", "link", "date", Event.IN_FEED),
    b"feed": _Layout(b"entry", "link", "updated", Event.IN_FEED),
}
"""The layout of each format, by the name of its root element."""


@dataclass
class Sitemap:
    urls: list[str] = field(default_factory=list)
    """The URLs, as the file writes them."""
    modified_at: list[int | None] = field(default_factory=list)
    """Each URL's `lastmod`, in milliseconds since the epoch."""
    event: Event = Event.IN_SITEMAP
    """What being in this file says of a URL."""
    is_xml: bool = True
    is_cut: bool = False
    """Whether its end is missing, so that it may well have had more URLs."""
    problem: str | None = None
    """Why some of its URLs are missing, if any may be."""

    @property
    def is_index(self) -> bool:
        return self.event == Event.SITEMAP


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    """A sitemap file as an input. It has no URL of its own, so it is trusted for every domain."""

    def pieces() -> Generator[Piece, None, None]:
        sitemap = _whole(stream)
        dates = [past_date(date, None) for date in sitemap.modified_at]
        lines = range(1, len(sitemap.urls) + 1)
        facts = {"line": lines, "event": sitemap.event, "is_page": not sitemap.is_index, "modified_at": dates}
        yield partial(Rows, linkless(sitemap.urls, **facts), len(lines))

    return Contents("sitemap", pieces())


def read_sitemap(path: str) -> Sitemap:
    """A file in XML or with a URL on each line, which may be compressed."""
    with open_stream(path) as (stream, _):
        return _whole(stream)


def lists_urls(opening: bytes) -> bool:
    """Whether a body starts as a sitemap, a feed or a list of URLs does."""
    opening = _plain(opening[:_OPENING_BYTES], _OPENING_BYTES)
    root = _ROOT.match(opening)
    return bool(root[1] in _LAYOUTS if root else _LIST_OPENING.match(opening))


def parse(content: bytes, is_whole: bool = True) -> Sitemap:
    """The entries, as far as the limits allow."""
    content = _plain(content, MAX_BYTES + 1)
    root = _ROOT.match(content, 0, _OPENING_BYTES)
    if root and (layout := _LAYOUTS.get(root[1])):
        closing = re.compile(rb"</%b%b\s*>|<%b%b[^<>]*+(?<=/)>" % ((_PREFIX, root[1]) * 2))
        sitemap = Sitemap(event=layout.event)
        if not closing.search(content, max(0, len(content) - _OPENING_BYTES)):
            sitemap.is_cut, sitemap.problem = True, "is not well-formed XML: it is cut short"
        entries = _xml_entries(content, layout, is_whole=not sitemap.is_cut)
    elif _LIST_OPENING.match(content, 0, _OPENING_BYTES):
        sitemap = Sitemap(is_xml=False)
        end = len(content) if is_whole else content.rfind(b"\n")  # half a URL is another URL
        entries = ((line[0].decode(errors="replace"), "") for line in _LINE.finditer(content, 0, end))
    else:
        problem = "is not a sitemap: its root is neither <urlset> nor <sitemapindex>"
        return Sitemap(problem=problem if content.strip() else "is empty")
    if len(content) > MAX_BYTES:
        sitemap.problem = f"is larger than {MAX_BYTES >> 20} MB, which is the protocol's limit"
    sitemap.problem = _add_entries(sitemap, entries) or sitemap.problem
    return sitemap


def past_date(date: int | None, now: int | None) -> int | None:
    """The date, or None if it is in the future, which would make the page look changed for ever."""
    return date if date and 0 < date <= (now + DAY_MS if now else latest_time()) else None


def _add_entries(sitemap: Sitemap, entries: Iterable[tuple[str, str]]) -> str | None:
    """Returns what kept any of them out."""
    problem, size = None, 0
    for number, (url, date) in enumerate(entries):
        if number == MAX_URLS:
            return f"has more than {MAX_URLS:,} URLs, which is the protocol's limit"
        if (size := size + len(url)) > MAX_URL_BYTES:
            return f"has more than {MAX_URL_BYTES >> 20} MB of URLs"
        if sitemap.is_xml and _ENTITY.search(_REFERENCE.sub(" ", url)):
            problem = "declares XML entities or uses them in a URL, and linkkit does not expand them"
        elif url := url.strip():
            sitemap.urls.append(_REFERENCE.sub(lambda found: html.unescape(found[0]), url))
            sitemap.modified_at.append(_milliseconds(date.strip()))
    return problem


def _xml_entries(content: bytes, layout: _Layout, is_whole: bool) -> Iterator[tuple[str, str]]:
    """Each entry's URL and date, with any `&amp;` still in them. An image's URL lies deeper."""
    from lxml import etree

    declared = _ENCODING.match(content)
    encoding = declared[1].decode() if declared and b"16" not in declared[1] else "utf-8"
    try:
        parser = etree.XMLParser(recover=True, remove_comments=True, encoding=encoding)
    except LookupError:
        parser = etree.XMLParser(recover=True, remove_comments=True)
    for text in _entry_texts(content, layout.entry, is_whole):
        fields: dict[str, str] = {}
        with suppress(etree.XMLSyntaxError):
            # With every `&` escaped, a bare one is no fault, and the parser meets no entity.
            for child in etree.fromstring(text.replace(b"&", b"&#38;"), parser).iterchildren("*"):
                # Atom has the URL in an attribute.
                if child.get("rel", "alternate") == "alternate" and (value := child.get("href", child.text)):
                    fields.setdefault(re.sub(".*[:}]", "", child.tag), value)
        yield fields.get(layout.url, ""), fields.get(layout.date, "")


def _entry_texts(content: bytes, tag: bytes, is_whole: bool) -> Iterator[bytes]:
    """The text from the start of each entry to its end or, if that is missing, to the next entry."""
    marks = rb"(?s)<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(/?)%b%b(?=[\s>])" % (_PREFIX, tag)
    start = None
    for mark in re.finditer(marks, content):
        if mark[1] is not None:
            if start is not None:
                yield content[start : min(mark.start(), start + _ENTRY_BYTES)]
            start = None if mark[1] else mark.start()
    if start is not None and is_whole:
        yield content[start : start + _ENTRY_BYTES]


def _whole(stream: ByteStream) -> Sitemap:
    sitemap = parse(bytes(stream.take(MAX_BYTES + 1)))
    if sitemap.problem:
        raise InputError(stream.name, sitemap.problem)
    return sitemap


def _plain(content: bytes, limit: int) -> bytes:
    """Without gzip, and without UTF-16."""
    if content.startswith(_GZIP):
        with suppress(zlib.error):
            content = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(content, limit)
    return as_utf8(content)


def _milliseconds(lastmod: str) -> int | None:
    """A W3C date, which may be as short as a year, or an RSS date. One that cannot be read is left out."""
    try:
        if lastmod[:4].isdigit():
            moment = datetime.fromisoformat(lastmod + "-01" * ((10 - len(lastmod)) // 3))
        else:
            moment = parsedate_to_datetime(lastmod)
    except (ValueError, OverflowError):
        return None
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
