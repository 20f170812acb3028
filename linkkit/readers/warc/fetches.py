"""The rows that the responses in a web archive make."""

import re
from contextlib import suppress
from typing import NamedTuple

import xxhash

from linkkit.crawl.answers import NO_ANSWER, NOT_MODIFIED, Answer, means
from linkkit.graph import Event
from linkkit.readers import sitemaps
from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.warc import notices
from linkkit.readers.warc.announcements import add_entries, announced_by
from linkkit.readers.warc.directives import forbids_following
from linkkit.readers.warc.page import Body, Links, Page, Response
from linkkit.readers.warc.page_rows import Linking, PageRows
from linkkit.readers.warc.statements import Facts, audit_facts, indexing_facts, refresh
from linkkit.urls import robots, sketches
from linkkit.urls.assets import has_asset_ending

MAX_LINK_BYTES = 32 << 20
"""The limit on the total size of a page's links, counting the page's own URL once for each."""

_PARTIAL_CONTENT, _MOVED, _FORBIDDEN, _UNAVAILABLE = 206, 301, 403, 503
_MAX_GROWTH = 64
# Only a sitemap of short, numbered URLs packs tighter than that, and it has less than this.
_HARMLESS_SITEMAP_BYTES = 6 << 20
# The part of a robots.txt that could not be read may forbid anything, so it counts as no answer.
_UNREAD_ROBOTS: Facts = {"status": NO_ANSWER}
_ROBOTS_URL = re.compile(rf"[^/]*//[^/?]*{re.escape(robots.ROBOTS_PATH)}\Z")
_SITEMAP_URL = re.compile(r"sitemap[^/]{0,200}\.(?:xml|txt)(?:\.gz)?\Z", re.IGNORECASE)
_ASSET_TYPES = ("image/", "audio/", "video/", "font/", "text/css", "text/javascript")


class Fetch(NamedTuple):
    line: int
    response: Response
    facts: Facts
    stored_size: int


class ResponseRows:
    def __init__(self, anchors: bool) -> None:
        self.builder, self._anchors, self._link_bytes = PageRows(anchors), anchors, 0

    def add(self, fetch: Fetch, page: Page | ValueError | None) -> None:
        """An error in place of the page matters only after a success."""
        line, url = fetch.line, fetch.response.url
        try:
            self._add(*fetch, page)
        except ValueError as error:
            self.builder.reject(line, str(error), url)
            # It is still a try, or it would be asked for again every night.
            failure = _UNREAD_ROBOTS if _ROBOTS_URL.match(url) else {"event": Event.ATTEMPT}
            self.builder.add(line, url, is_page=False, implied=True, **fetch.facts | failure)

    def _add(
        self, line: int, response: Response, facts: Facts, stored_size: int, parsed: Page | ValueError | None
    ) -> None:
        status, url = response.status, response.url
        is_success = status is None or status // 100 == 2
        page = parsed if isinstance(parsed, Page) else None
        if notices.is_challenge(response, page):
            facts |= {"status": _refusal(response), "challenge": True}
            self.builder.add(line, url, is_page=response.is_html and _could_be_page(response), **facts)
        elif is_success and page and notices.is_outage(page):
            facts["status"] = _UNAVAILABLE
            self.builder.add(line, url, is_page=_could_be_page(response), **facts)
        elif status == NOT_MODIFIED or (response.repeats is not None and is_success):
            # A revisit that repeats another URL's body does not say that this page is as it was.
            facts["event"] = Event.UNCHANGED if response.repeats in (None, "", url) else Event.ATTEMPT
            self.builder.add(line, url, is_page=response.is_html and _could_be_page(response), **facts)
        elif status and status // 100 == 3 and (location := response.header("location")):
            self.builder.add(line, url, is_page=_could_be_page(response), **facts)
            self.builder.add_links(Linking(Links.to(location)))
        elif not status or not is_success:
            self.builder.add(line, url, is_page=response.is_html and _could_be_page(response), **facts)
        elif status == _PARTIAL_CONTENT and not _covers_whole_body(response.header("content-range")):
            self.builder.add(line, url, event=Event.ATTEMPT, is_page=response.is_html, **facts)
        elif response.body and _is_robots_file(response):
            self._add_robots(line, url, response.body(), facts)
        elif response.body and _is_sitemap(response, page):
            self._add_sitemap(line, url, response.body(), facts, stored_size)
        elif isinstance(parsed, ValueError):
            raise parsed
        elif page:
            self._add_page(line, response, page, facts, stored_size)
        else:
            self._add_document(line, response, facts)

    def _add_robots(self, line: int, url: str, body: Body, facts: Facts) -> None:
        if not body.is_whole and len(body.content) < robots.MAX_BYTES:
            self.builder.add(line, url, is_page=False, **facts | _UNREAD_ROBOTS)
            return
        rules, named = robots.read_robots(body.content)
        if not rules and not named and body.content.lstrip().startswith(b"<"):
            # An HTML page in its place says that there is no such file, or is the notice of an outage.
            self.builder.add(line, url, is_page=False, soft_404=True, **facts)
            return
        self.builder.add(line, url, is_page=False, robots=rules, **facts)
        add_entries(
            self.builder, line, url, facts["fetched_at"], sitemaps.Sitemap.undated(named, Event.SITEMAP)
        )

    def _add_sitemap(self, line: int, url: str, body: Body, facts: Facts, stored_size: int) -> None:
        sitemap, time = sitemaps.parse(body.content, body.is_whole), facts["fetched_at"]
        if (size := sum(map(len, sitemap.urls))) > max(_HARMLESS_SITEMAP_BYTES, _MAX_GROWTH * stored_size):
            raise ValueError(f"the sitemap's URLs would take over {_MAX_GROWTH} times its size")
        self._make_room(size + len(url) * len(sitemap.urls), stored_size)
        if not body.is_whole or sitemap.is_cut:
            facts |= {"event": Event.PARTIAL}
        # Only the entries tell of a change, since many feeds print the time at which they were made.
        entries = "\n".join([*sitemap.urls, *map(str, sitemap.modified_at)])
        digest = xxhash.xxh3_64_intdigest(entries.encode(errors="replace"))
        self.builder.add(line, url, is_page=False, stable_digest=digest, **facts)
        # A feed or a text file is a sitemap only by its name, or if a robots.txt or an index says so.
        if "sitemap" in url.lower() or (sitemap.is_xml and sitemap.event != Event.IN_FEED):
            self.builder.add(line, url, event=Event.SITEMAP, is_page=False, fetched_at=time, implied=True)
            if sitemap.problem:
                self.builder.reject(line, f"the sitemap {sitemap.problem}", url)
        add_entries(self.builder, line, url, time, sitemap)

    def _add_document(self, line: int, response: Response, facts: Facts) -> None:
        facts |= indexing_facts(response, Page())
        facts = self.builder.add(line, response.url, is_page=False, **facts)
        with suppress(ValueError):
            content, is_whole = response.body() if response.body else (b"", False)
            if content and is_whole:
                # This digest tells of changes, while `digest` would merge copies.
                facts["stable_digest"] = xxhash.xxh3_64_intdigest(content)
                if facts["media_type"] == "text/plain":
                    text = content[: sketches.MAX_CHARACTERS].decode(errors="replace")
                    self.builder.add_text(None, " ".join(text.split()).encode())

    def _add_page(self, line: int, response: Response, page: Page, facts: Facts, stored_size: int) -> None:
        url, links = response.url, page.links
        if links.size > MAX_LINKS:
            raise ValueError(TOO_MANY_LINKS)
        count = links.size + len(page.resources or ()) + len(page.relations)
        self._make_room(count * (2 * len(url) + len(page.base or "")), stored_size)
        if not (page.is_whole or page.html):  # as in the answer to a HEAD
            self.builder.add(line, url, event=Event.ATTEMPT, **facts)
            return
        destination, is_instant = refresh(response, page)
        if destination and is_instant:
            facts["status"] = _MOVED
            self.builder.add(line, url, **facts)
            self.builder.add_links(Linking(Links.to(destination)))
            return
        if destination:
            links = Links.joined([links, Links.to(destination)])
        if is_dead_end := forbids_following([*response.headers.get("x-robots-tag", ()), *page.directives]):
            links = links._replace(rels=b"nofollow\0" * links.size)
        facts |= indexing_facts(response, page) | ({} if page.is_whole else {"event": Event.PARTIAL})
        facts["soft_404"] = notices.is_soft_404(url, page)
        announced, feeds = ([], []) if is_dead_end or facts["soft_404"] else announced_by(response, page)
        self.builder.add(line, url, **facts, **audit_facts(page, self._anchors))
        self.builder.add_links(Linking(links, page.base, page.resources or (), announced))
        if page.text is not None and page.is_whole:
            self.builder.add_text(page.text, page.prose)
        if feeds:
            add_entries(
                self.builder, line, url, facts["fetched_at"], sitemaps.Sitemap.undated(feeds, Event.FEED)
            )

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


def _refusal(response: Response) -> int:
    """The status that a challenge counts as. For a robots.txt, a 403 would allow everything."""
    if response.status and means(response.status, Answer.OVERLOAD):
        return response.status
    return _UNAVAILABLE if _ROBOTS_URL.match(response.url) else _FORBIDDEN


def _could_be_page(response: Response) -> bool:
    """For a redirect or an error, whose own HTML says nothing of what was asked for."""
    return not (
        has_asset_ending(response.url)
        or _ROBOTS_URL.match(response.url)
        or _SITEMAP_URL.search(response.url)
        or response.header("content-type").lower().startswith(_ASSET_TYPES)
    )


def _covers_whole_body(content_range: str) -> bool:
    sent = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", content_range)
    return bool(sent and int(sent[1]) + 1 == int(sent[2]))


def _is_robots_file(response: Response) -> bool:
    if _ROBOTS_URL.match(response.url):
        return True
    # A robots.txt may redirect to a file of another name.
    return (not response.is_html or "robots" in response.url) and robots.opens_as_robots(response.opening())


def _is_sitemap(response: Response, page: Page | None) -> bool:
    """Servers send sitemaps and feeds under any name and media type. A page with links needs no look."""
    return not (page and page.links.hrefs) and sitemaps.lists_urls(response.opening())
