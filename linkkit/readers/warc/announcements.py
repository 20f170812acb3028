"""The rows for the URLs that a response names without linking to them."""

import re
from typing import Any

from linkkit.graph import Event
from linkkit.readers.collector import RowBuilder
from linkkit.readers.sitemaps import Sitemap, past_date
from linkkit.readers.warc.headers import link_relations
from linkkit.readers.warc.hrefs import absolute, is_web, web_urls
from linkkit.readers.warc.page import Page, Response

_STARTS_WITH_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)+/")


def add_entries(rows: RowBuilder, line: int, announcer: str, time: int, listed: Sitemap) -> None:
    """Add a row for each URL. Which of them the announcer may speak for is judged later."""
    # Some generators leave out the scheme, or the host too.
    written = [f"//{url}" if _STARTS_WITH_HOST.match(url) else url for url in listed.urls]
    facts: dict[str, Any] = {
        "event": listed.event,
        "announcer": announcer,
        "fetched_at": time,
        "implied": True,
    }
    facts["is_page"] = listed.event not in (Event.SITEMAP, Event.FEED)
    for url, date in zip(absolute(written, announcer), listed.modified_at, strict=True):
        if is_web(url):
            rows.add(line, url, modified_at=past_date(date, time), **facts)


def announced_by(response: Response, page: Page) -> tuple[list[str], list[str]]:
    """The translations and next and previous pages that a page names, and its feeds."""
    pages: list[str] = []
    feeds: list[str] = []
    for relations, base in ((page.relations, page.base), (link_relations(response.headers), None)):
        for found in relations:
            if found.is_announcement:
                (feeds if found.is_feed else pages).extend(web_urls([found.href], response.url, base))
    # By convention the site's own feed comes first. Those after it are for this page's comments or tag.
    is_home = not "".join(response.url.split("/", 3)[3:])
    return pages, feeds if is_home else feeds[:1]
