"""One fetch in a web archive, and the rows that it makes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from linkkit.graph import Event
from linkkit.readers import sitemaps
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.times import parse_time
from linkkit.readers.fields.values import is_nofollow
from linkkit.readers.rows import Rows
from linkkit.readers.warc.directives import forbids_following, forbids_indexing
from linkkit.readers.warc.hrefs import absolute, is_web
from linkkit.urls import robots, sketches
from linkkit.urls.assets import is_asset
from linkkit.urls.normalise import normalise_url

Headers = dict[str, list[str]]
"""The values of each HTTP header, by its name in lower case."""

MAX_LINK_BYTES = 32 << 20
"""The limit on the total size of a page's links, counting the page's own URL once for each."""

_PARTIAL_CONTENT, _MOVED, _NOT_MODIFIED = 206, 301, 304
_MAX_GROWTH = 64
# This much text fits in the processor's cache while it is sketched.
_TEXT_AT_ONCE = 200_000
_ROBOTS_URL = re.compile(rf"[^/]*//[^/?]*{re.escape(robots.ROBOTS_PATH)}\Z")
_SITEMAP_URL = re.compile(r"sitemap[^/]{0,200}\.(?:xml|txt)(?:\.gz)?\Z", re.IGNORECASE)
_ASSET_TYPES = ("image/", "audio/", "video/", "font/", "text/css", "text/javascript")
_CANONICAL_HEADER = re.compile(
    r"""<([^<>]*+)>[^<,]*?;\s*+rel\s*+=\s*+(?:["'][\w ]{0,100}?)?\bcanonical\b""", re.IGNORECASE
)
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+(?=[\d.])(\d*+)[\d.]*+(?:\Z|[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*)))""",
    re.IGNORECASE | re.DOTALL,
)


class Body(NamedTuple):
    content: bytes
    is_whole: bool


@dataclass
class Page:
    """What a page's HTML says. Its URLs are as written."""

    hrefs: list[str] = field(default_factory=list)
    rels: list[str | None] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    base: str | None = None
    directives: list[str] = field(default_factory=list)
    canonicals: list[str] = field(default_factory=list)
    refreshes: list[str] = field(default_factory=list)
    text: str | None = None
    is_whole: bool = True


@dataclass(frozen=True)
class Fetch:
    """The body is read only on demand, as that is worth it only after a success. It may raise ValueError."""

    url: str
    date: str
    status: int | None
    headers: Headers
    is_html: bool
    page: Callable[[], Page]
    body: Callable[[], Body] | None = None
    """None in a WAT file, which keeps no bodies."""
    opening: Callable[[], bytes] = bytes
    """The first bytes of the body."""
    repeats: str | None = None
    """For a revisit, the URL whose body it repeats; empty if it does not say."""

    def header(self, name: str) -> str:
        return self.headers[name][0] if self.headers.get(name) else ""


def is_html(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().startswith(("text/html", "application/xhtml"))


class FetchRows:
    """Turns fetches into rows. Their texts are sketched many at a time."""

    def __init__(self, anchors: bool) -> None:
        self.builder = RowBuilder(anchors)
        self._unsketched: list[tuple[dict[str, Any], str]] = []
        self._characters = self._link_bytes = 0

    def add(self, line: int, fetch: Fetch, stored_size: int) -> None:
        """Raises ValueError for a fetch that cannot be read."""
        if not is_web(fetch.url):
            self.builder.skipped += 1
            return
        try:
            time = parse_time(fetch.date)
        except ValueError as error:
            raise ValueError(f"the WARC-Date {error}") from None
        status, url = fetch.status, fetch.url
        facts: dict[str, Any] = {"status": status, "fetched_at": time}
        is_success = not status or status // 100 == 2
        if status == _NOT_MODIFIED or (fetch.repeats is not None and is_success):
            # A revisit that repeats another URL's body does not say that this page is as it was.
            event = Event.UNCHANGED if fetch.repeats in (None, "", url) else Event.ATTEMPT
            self.builder.add(line, url, event=event, is_page=fetch.is_html and _could_be_page(fetch), **facts)
        elif status and status // 100 == 3 and (location := fetch.header("location")):
            self.builder.add(line, url, absolute([location], url), is_page=_could_be_page(fetch), **facts)
        elif not status or not is_success:
            self.builder.add(line, url, is_page=fetch.is_html and _could_be_page(fetch), **facts)
        elif status == _PARTIAL_CONTENT and not _covers_whole_body(fetch.header("content-range")):
            self.builder.add(line, url, event=Event.ATTEMPT, is_page=fetch.is_html, **facts)
        elif fetch.body and _is_robots_file(fetch):
            self._add_robots(line, url, fetch.body(), facts)
        elif fetch.body and _is_sitemap(fetch):
            self._add_sitemap(line, url, fetch.body().content, facts)
        elif fetch.is_html:
            self._add_page(line, fetch, facts, stored_size)
        else:
            self.builder.add(line, url, is_page=False, **facts, **_indexing_facts(fetch, Page()))

    def finish(self, line_count: int) -> Rows:
        self._sketch()
        return self.builder.finish(line_count)

    def _add_robots(self, line: int, url: str, body: Body, facts: dict[str, Any]) -> None:
        if not body.is_whole and len(body.content) < robots.MAX_BYTES:
            # The lost part may forbid anything, so this counts as no answer.
            self.builder.add(line, url, is_page=False, status=0, fetched_at=facts["fetched_at"])
            return
        rules, named = robots.read_robots(body.content)
        self.builder.add(line, url, is_page=False, robots=rules, **facts)
        index = sitemaps.Sitemap(absolute(named, url), [None] * len(named), is_index=True)
        sitemaps.add_entries(self.builder, line, index.on_domain_of(url), facts["fetched_at"])

    def _add_sitemap(self, line: int, url: str, content: bytes, facts: dict[str, Any]) -> None:
        sitemap = sitemaps.parse(content)
        if sitemap.problem:
            self.builder.reject(line, f"the sitemap {sitemap.problem}", url)
        time = facts["fetched_at"]
        self.builder.add(line, url, is_page=False, **facts)
        self.builder.add(line, url, event=Event.SITEMAP, is_page=False, fetched_at=time, implied=True)
        sitemaps.add_entries(self.builder, line, sitemap.on_domain_of(url), time)

    def _add_page(self, line: int, fetch: Fetch, facts: dict[str, Any], stored_size: int) -> None:
        page, url = fetch.page(), fetch.url
        self._make_room(len(page.hrefs) * (2 * len(url) + len(page.base or "")), stored_size)
        if not (page.is_whole or page.hrefs or (page.text or "").strip()):  # as in the answer to a HEAD
            self.builder.add(line, url, event=Event.ATTEMPT, **facts)
            return
        destination, is_instant = _refresh(fetch, page)
        if destination and is_instant:
            self.builder.add(line, url, [destination], status=_MOVED, fetched_at=facts["fetched_at"])
            return
        if destination:
            page.anchors += [""] if page.anchors else []
            page.hrefs.append(destination)
            page.rels.append(None)
        if forbids_following([*fetch.headers.get("x-robots-tag", ()), *page.directives]):
            nofollow = [True] * len(page.hrefs)
        else:
            marked = {rel for rel in set(page.rels) if rel and is_nofollow(rel)}
            nofollow = [rel in marked for rel in page.rels] if marked else []
        targets = absolute(page.hrefs, url, page.base)
        facts |= _indexing_facts(fetch, page) | ({} if page.is_whole else {"event": Event.PARTIAL})
        facts = self.builder.add(line, url, targets, nofollow, page.anchors, **facts)
        if page.text is not None and page.is_whole:
            self._unsketched.append((facts, page.text))
            self._characters += len(page.text)
            if self._characters >= _TEXT_AT_ONCE:
                self._sketch()

    def _make_room(self, link_bytes: int, stored_size: int) -> None:
        """Enforce the limit on the size of links, since a small record can expand into many long ones."""
        if link_bytes > MAX_LINK_BYTES:
            raise ValueError(f"the page's links would take more than {MAX_LINK_BYTES >> 20} MB as whole URLs")
        if link_bytes > _MAX_GROWTH * stored_size:
            if self._link_bytes + link_bytes > MAX_LINK_BYTES:
                raise ValueError(
                    f"the page's links would take over {_MAX_GROWTH} times its size, as did too many near it"
                )
            self._link_bytes += link_bytes

    def _sketch(self) -> None:
        if self._unsketched:
            pages, texts = zip(*self._unsketched, strict=True)
            for facts, digest, stable, sketch, count in zip(pages, *sketches.describe(texts), strict=True):
                facts.update(
                    digest=int(digest),
                    stable_digest=int(stable),
                    sketch=sketch.tobytes(),
                    shingles=int(count),
                )
        self._unsketched, self._characters = [], 0


def _could_be_page(fetch: Fetch) -> bool:
    """For a redirect or an error, whose own HTML says nothing of what was asked for."""
    return not (
        is_asset(fetch.url)
        or _ROBOTS_URL.match(fetch.url)
        or _SITEMAP_URL.search(fetch.url)
        or fetch.header("content-type").lower().startswith(_ASSET_TYPES)
    )


def _covers_whole_body(content_range: str) -> bool:
    sent = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", content_range)
    return bool(sent and int(sent[1]) + 1 == int(sent[2]))


def _is_robots_file(fetch: Fetch) -> bool:
    if _ROBOTS_URL.match(fetch.url):
        return True
    # A robots.txt may redirect to a file of another name.
    return (not fetch.is_html or "robots" in fetch.url) and robots.opens_as_robots(fetch.opening())


def _is_sitemap(fetch: Fetch) -> bool:
    is_named_so = "sitemap" in fetch.url.lower()
    # Servers send sitemaps under any media type, but looking into every page would be slow.
    return (is_named_so or not fetch.is_html) and sitemaps.is_sitemap(fetch.opening(), is_named_so)


def _indexing_facts(fetch: Fetch, page: Page) -> dict[str, Any]:
    stated = absolute(page.canonicals[:10], fetch.url, page.base) if page.canonicals else []
    if links := fetch.headers.get("link"):
        stated += absolute(_CANONICAL_HEADER.findall(",".join(links))[:10], fetch.url)
    # Canonicals that contradict each other count for nothing, as in Google's search.
    canonicals = {normalise_url(url)[0] for url in stated} - {""}
    return {
        "canonical": canonicals.pop() if len(canonicals) == 1 else None,
        "noindex": forbids_indexing([*fetch.headers.get("x-robots-tag", ()), *page.directives]),
    }


def _refresh(fetch: Fetch, page: Page) -> tuple[str | None, bool]:
    """Where a Refresh header or meta tag sends a browser, if to another page, and whether at once."""
    stated = [(value, None) for value in fetch.headers.get("refresh", ())]
    for value, base in [*stated, *((value, page.base) for value in page.refreshes)]:
        if found := _REFRESH.match(value):
            href = (found[2] or found[3] or found[4] or "").strip()
            url = normalise_url(absolute([href], fetch.url, base)[0])[0] if href else ""
            return url if url not in ("", normalise_url(fetch.url)[0]) else None, not found[1].strip("0")
    return None, False
