"""Sitemaps and their indexes, by the protocol at sitemaps.org: XML, lists of URLs, and RSS or Atom feeds."""

import re
import zlib
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple, Self
from xml.parsers import expat

from linkkit.errors import InputError
from linkkit.graph import Event
from linkkit.options import ReadOptions
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.times import latest_time
from linkkit.readers.formats import Contents
from linkkit.readers.io.streams import ByteStream, open_stream
from linkkit.readers.rows import Piece, Rows
from linkkit.urls.domains import domain_of
from linkkit.urls.normalise import normalise_url

MAX_URLS = 50_000
MAX_BYTES = 50 << 20
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 32
_ROOT = re.compile(rb"(?s)(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<![^<>]*+>?|\]\s*>)*+<(?:\w+:)?(\w+)")
_GZIP = b"\x1f\x8b"
_OPENING_BYTES = 1 << 14
_LIST_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*https?://\S+[ \t]*(?:[\r\n]|\Z)")
_DAY_MS = 86_400_000


class _Layout(NamedTuple):
    """How deep a format's entries lie, and which of their children hold the URL and the date."""

    depth: int
    url: str
    date: str


_LAYOUTS = {
    "urlset": _Layout(2, "loc", "lastmod"),
    "sitemapindex": _Layout(2, "loc", "lastmod"),
    "rss": _Layout(3, "link", "pubDate"),
    "feed": _Layout(2, "link", "updated"),
}
"""The layout of each format, by the name of its root element."""


class _BadSitemapError(Exception):
    """Says what is wrong with a sitemap."""


@dataclass
class Sitemap:
    urls: list[str] = field(default_factory=list)
    """The URLs, as the file writes them."""
    modified_at: list[int | None] = field(default_factory=list)
    """Each URL's `lastmod`, in milliseconds since the epoch."""
    is_index: bool = False
    """Whether it is a sitemap index, whose URLs are those of other sitemaps."""
    problem: str | None = None
    """Why reading stopped early, if it did."""

    def on_domain_of(self, url: str) -> Self:
        """The entries that a file at this URL may speak for."""
        domain = _domain(url)
        kept = [place for place, entry in enumerate(self.urls[:MAX_URLS]) if _domain(entry) == domain]
        return replace(
            self, urls=[self.urls[at] for at in kept], modified_at=[self.modified_at[at] for at in kept]
        )

    def add(self, url: str, lastmod: str = "") -> None:
        if len(self.urls) == MAX_URLS:
            raise _BadSitemapError(f"has more than {MAX_URLS:,} URLs, which is the protocol's limit")
        self.urls.append(url)
        self.modified_at.append(_milliseconds(lastmod) if lastmod else None)


def read(stream: ByteStream, options: ReadOptions) -> Contents:
    """A sitemap file as an input. It has no URL of its own, so it is trusted for every domain."""

    def pieces() -> Generator[Piece, None, None]:
        sitemap = _whole(stream)

        def rows() -> Rows:
            builder = RowBuilder()
            add_entries(builder, None, sitemap, None)
            return builder.finish(len(sitemap.urls))

        yield rows

    return Contents("sitemap", pieces())


def read_sitemap(path: str) -> Sitemap:
    """A file in XML or with a URL on each line, which may be compressed."""
    with open_stream(path) as (stream, _):
        return _whole(stream)


def is_sitemap(opening: bytes, is_named_so: bool) -> bool:
    """Whether a body starts as a sitemap does. A feed or a list of URLs is one only if it is named so."""
    opening = _unzipped(opening, _OPENING_BYTES)[:_OPENING_BYTES]
    root = found[1].decode() if (found := _ROOT.match(opening)) else None
    if is_named_so:
        return root in _LAYOUTS or bool(_LIST_OPENING.match(opening))
    return root in ("urlset", "sitemapindex")


def parse(content: bytes) -> Sitemap:
    """The entries, as far as the first fault or limit."""
    content, sitemap = _unzipped(content, MAX_BYTES + 1), Sitemap()
    try:
        if len(content) > MAX_BYTES:
            raise _BadSitemapError(f"is larger than {MAX_BYTES >> 20} MB, which is the protocol's limit")
        if not content.strip():
            raise _BadSitemapError("is empty")
        if _LIST_OPENING.match(content):
            for line in re.finditer(r"\S[^\r\n]*", content.decode("utf-8-sig", "replace")):
                sitemap.add(line[0].strip())
        else:
            _XmlReader(sitemap).read(content)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are for odd encodings
        sitemap.problem = f"is not well-formed XML ({error})"
    except _BadSitemapError as error:
        sitemap.problem = str(error)
    return sitemap


def add_entries(rows: RowBuilder, line: int | None, sitemap: Sitemap, time: int | None) -> None:
    """Add a row for each URL of a sitemap that was fetched at `time`. With no `line`, they count from 1."""
    event = Event.SITEMAP if sitemap.is_index else Event.IN_SITEMAP
    facts = {"event": event, "is_page": not sitemap.is_index} | ({"fetched_at": time} if time else {})
    latest = time + _DAY_MS if time else latest_time()
    for number, (url, modified) in enumerate(zip(sitemap.urls, sitemap.modified_at, strict=True), 1):
        # A date in the future would make the page look changed for ever.
        modified = modified if modified and 0 < modified <= latest else None
        rows.add(line or number, url, (), (), (), modified_at=modified, **facts)


class _XmlReader:
    """Takes the URL and the date from each entry. Deeper ones, such as an image's, are not the page's."""

    def __init__(self, sitemap: Sitemap) -> None:
        self._sitemap = sitemap
        self._layout = _LAYOUTS["urlset"]
        self._depth = self._elements = 0
        self._entry: dict[str, str] = {}
        self._text: list[str] = []

    def read(self, content: bytes) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = self._doctype
        # Many generators print a blank line before the XML declaration.
        parser.Parse(content.removeprefix(b"\xef\xbb\xbf").lstrip(), True)

    def _doctype(self, name: str, system_id: str | None, public_id: str | None, has_subset: bool) -> None:
        if has_subset:
            raise _BadSitemapError("declares XML entities or defaults, which linkkit does not expand")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._elements += 1
        self._text.clear()
        if self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS:
            raise _BadSitemapError(
                f"has more than {MAX_ELEMENTS:,} elements, or nests them over {MAX_DEPTH} deep"
            )
        if self._depth == 1:
            if (root := name.rpartition(":")[2]) not in _LAYOUTS:
                raise _BadSitemapError("is not a sitemap: its root is neither <urlset> nor <sitemapindex>")
            self._layout, self._sitemap.is_index = _LAYOUTS[root], root == "sitemapindex"
        elif name == "link" and attributes.get("rel", "alternate") == "alternate":
            self._text.append(attributes.get("href", ""))  # Atom has the URL in an attribute

    def _end(self, name: str) -> None:
        layout = self._layout
        if self._depth == layout.depth + 1 and (text := "".join(self._text).strip()):
            self._entry.setdefault(name.rpartition(":")[2], text)
        elif self._depth == layout.depth:
            if name != "image" and (url := self._entry.get(layout.url)):  # RSS has its logo beside its items
                self._sitemap.add(url, self._entry.get(layout.date, ""))
            self._entry.clear()
        self._depth -= 1


def _whole(stream: ByteStream) -> Sitemap:
    sitemap = parse(bytes(stream.take(MAX_BYTES + 1)))
    if sitemap.problem:
        raise InputError(stream.name, sitemap.problem)
    return sitemap


def _unzipped(content: bytes, limit: int) -> bytes:
    if content.startswith(_GZIP):
        with suppress(zlib.error):
            return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(content, limit)
    return content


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


def _domain(url: str) -> str | None:
    origin = re.match(r"https?://[^/?#\\]{1,300}(?![^/?#\\])", url, re.IGNORECASE)
    return _domain_of_origin(origin[0]) if origin else None


@lru_cache(1024)
def _domain_of_origin(origin: str) -> str | None:
    if not (url := normalise_url(origin)[0]):
        return None
    # With the list's private suffixes, one blog on a shared host cannot speak for the next.
    return domain_of(re.sub(r":\d+$", "", url.split("/")[2]).rstrip("."), private_suffixes=True)
