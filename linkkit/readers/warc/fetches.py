"""What each response in a web archive counts as: a page, a redirect, a robots.txt, a sitemap or a failure."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import xxhash

from linkkit.crawl.answers import NO_ANSWER, NOT_MODIFIED, Answer, means
from linkkit.graph import Event
from linkkit.readers import sitemaps
from linkkit.readers.collector import MAX_LINKS, TOO_MANY_LINKS
from linkkit.readers.warc import notices, statements
from linkkit.readers.warc.directives import forbids_following
from linkkit.readers.warc.packing import unpacked
from linkkit.readers.warc.page import Body, Html, Links, Page, Response
from linkkit.readers.warc.page_rows import Linking, PageRows, as_lines
from linkkit.readers.warc.statements import Facts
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


@dataclass
class Fetch:
    response: Response
    facts: Facts
    """What its record and its headers say, with its `line` and `source`."""
    stored_size: int
    page: Page | Html | ValueError | None = None
    """An error in its place matters only after a success."""


class ResponseRows(PageRows):
    _link_bytes = 0

    def add_fetch(self, fetch: Fetch) -> None:
        try:
            self._add_answer(fetch)
        except ValueError as error:
            self.reject(fetch.facts["line"], str(error), url := fetch.response.url)
            # It is still a try, or it would be asked for again every night.
            failure = _UNREAD_ROBOTS if _ROBOTS_URL.match(url) else {"event": Event.ATTEMPT}
            self._add(fetch, is_page=False, implied=True, **failure)

    def _add(self, fetch: Fetch, **facts: Any) -> Facts:
        return self.add(**fetch.facts | facts)

    def _add_answer(self, fetch: Fetch) -> None:
        response, status = fetch.response, fetch.response.status
        is_success = status is None or status // 100 == 2
        page = fetch.page if isinstance(fetch.page, Page) else None
        if notices.is_challenge(response, page):
            self._add(fetch, status=_refusal(response), challenge=True, is_page=_stands_for_page(response))
        elif is_success and page and notices.is_outage(page):
            self._add(fetch, status=_UNAVAILABLE, is_page=_could_be_page(response))
        elif status == NOT_MODIFIED or (response.repeats is not None and is_success):
            # A revisit that repeats another URL's body does not say that this page is as it was.
            event = Event.UNCHANGED if response.repeats in (None, "", response.url) else Event.ATTEMPT
            self._add(fetch, event=event, is_page=_stands_for_page(response))
        elif status and status // 100 == 3 and (location := response.header("location")):
            self._add(fetch, is_page=_could_be_page(response))
            self.add_links(Linking(Links.to(location)))
        elif not status or not is_success:
            self._add(fetch, is_page=_stands_for_page(response))
        elif status == _PARTIAL_CONTENT and not _covers_whole_body(response.header("content-range")):
            self._add(fetch, event=Event.ATTEMPT, is_page=response.is_html)
        elif response.body and _is_robots_file(response):
            self._add_robots(fetch, response.body())
        elif response.body and _is_sitemap(response, page):
            self._add_sitemap(fetch, response.body())
        elif isinstance(fetch.page, ValueError):
            raise fetch.page
        elif page:
            self._add_page(fetch, page)
        else:
            self._add_document(fetch)

    def _add_robots(self, fetch: Fetch, body: Body) -> None:
        if not body.is_whole and len(body.content) < robots.MAX_BYTES:
            self._add(fetch, is_page=False, **_UNREAD_ROBOTS)
            return
        rules, named = robots.read_robots(body.content)
        if not rules and not named and body.content.lstrip().startswith(b"<"):
            # An HTML page in its place says that there is no such file, or is the notice of an outage.
            self._add(fetch, is_page=False, soft_404=True)
        else:
            self.announce(self._add(fetch, is_page=False, robots=rules), Event.SITEMAP, named)

    def _add_sitemap(self, fetch: Fetch, body: Body) -> None:
        sitemap, line, url = sitemaps.parse(*body), fetch.facts["line"], fetch.response.url
        size = sum(map(len, sitemap.urls))
        if size > max(_HARMLESS_SITEMAP_BYTES, _MAX_GROWTH * fetch.stored_size):
            raise ValueError(f"the sitemap's URLs would take over {_MAX_GROWTH} times its size")
        self._make_room(fetch, size + len(url) * len(sitemap.urls))
        # Only the entries tell of a change, since many feeds print the time at which they were made.
        entries = "\n".join([*sitemap.urls, *map(str, sitemap.modified_at)]).encode(errors="replace")
        facts = self._add(fetch, is_page=False, stable_digest=xxhash.xxh3_64_intdigest(entries))
        if not body.is_whole or sitemap.is_cut:
            facts["event"] = Event.PARTIAL
        # A feed or a text file is a sitemap only by its name, or if a robots.txt or an index says so.
        if "sitemap" in url.lower() or (sitemap.is_xml and sitemap.event != Event.IN_FEED):
            self.add(
                line, url, event=Event.SITEMAP, is_page=False, fetched_at=facts["fetched_at"], implied=True
            )
            if sitemap.problem:
                self.reject(line, f"the sitemap {sitemap.problem}", url)
        self.announce(facts, sitemap.event, sitemap.urls, sitemap.modified_at)

    def _add_document(self, fetch: Fetch) -> None:
        facts = self._add(fetch, is_page=False, **statements.indexing_facts(fetch.response, Page()))
        with suppress(ValueError):
            content, is_whole = fetch.response.body() if fetch.response.body else (b"", False)
            if content and is_whole:
                # This digest tells of changes, while `digest` would merge copies.
                facts["stable_digest"] = xxhash.xxh3_64_intdigest(content)
                if facts["media_type"] == "text/plain":
                    text = content[: sketches.MAX_CHARACTERS].decode(errors="replace")
                    self.add_text(None, " ".join(text.split()).encode())

    def _add_page(self, fetch: Fetch, page: Page) -> None:
        response, url, links = fetch.response, fetch.response.url, page.links
        if (count := links.size) > MAX_LINKS:
            raise ValueError(TOO_MANY_LINKS)
        count += len(page.resources or ()) + len(page.relations)
        self._make_room(fetch, count * (2 * len(url) + len(page.base or "")))
        if not (page.is_whole or page.html):  # as in the answer to a HEAD
            self._add(fetch, event=Event.ATTEMPT)
            return
        destination, is_instant = statements.refresh(response, page)
        if destination and is_instant:
            self._add(fetch, status=_MOVED)
            self.add_links(Linking(Links.to(destination)))
            return
        if destination:
            links = Links.joined([links, Links.to(destination)])
        if is_dead_end := forbids_following(statements.directives(response, page)):
            links = links._replace(rels=b"nofollow\0" * links.size)
        is_missing = notices.is_soft_404(url, page)
        announced, feeds = ([], []) if is_dead_end or is_missing else statements.announced(response, page)
        facts = self._add(fetch, soft_404=is_missing, **statements.indexing_facts(response, page))
        self.add_links(Linking(links, page.base, page.resources, announced, self.keeps_anchors))
        if self.keeps_anchors and page.is_whole and page.ids is not None:
            facts["ids"] = as_lines(unpacked(page.ids))
        if not page.is_whole:
            facts["event"] = Event.PARTIAL
        elif page.text is not None:
            self.add_text(page.text, page.prose)
        if feeds:
            self.announce(facts, Event.FEED, feeds)

    def _make_room(self, fetch: Fetch, link_bytes: int) -> None:
        """Enforce the limit on the size of links, since a small record can expand into many long ones."""
        if link_bytes > MAX_LINK_BYTES:
            raise ValueError(f"the page's links would take more than {MAX_LINK_BYTES >> 20} MB as whole URLs")
        if link_bytes > _MAX_GROWTH * fetch.stored_size:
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


def _stands_for_page(response: Response) -> bool:
    return response.is_html and _could_be_page(response)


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
