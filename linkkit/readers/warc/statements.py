"""What a response says of itself, in its headers and its page's tags."""

import re
from collections.abc import Iterable
from typing import Any

from linkkit.readers.fields.times import parse_time
from linkkit.readers.warc.directives import forbids_indexing
from linkkit.readers.warc.headers import Relation, link_relations, media_type, retry_time
from linkkit.readers.warc.hrefs import absolute, normal, web_urls
from linkkit.readers.warc.page import Page, Response

Facts = dict[str, Any]
"""Values of the columns of `ROW_SCHEMA` that tell of a fetch."""

# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*+(?=[\d.])(\d*+)[\d.]*+(?:\Z|[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*)))""",
    re.IGNORECASE | re.DOTALL,
)


def header_facts(response: Response) -> Facts:
    try:
        time = parse_time(response.date)
    except ValueError as error:
        raise ValueError(f"the WARC-Date {error}") from None
    return {
        "status": response.status,
        "fetched_at": time,
        "retry_at": retry_time(response.headers, time),
        "media_type": media_type("".join(response.headers.get("content-type", ())[-1:])),
        "etag": response.header("etag") or None,
        "last_modified": response.header("last-modified") or None,
    }


def indexing_facts(response: Response, page: Page) -> Facts:
    # Canonicals that contradict each other count for nothing, as in Google's search.
    canonicals: set[str] = set()
    for relations, base in _relations(response, page):
        hrefs = [found.href for found in relations if "canonical" in found.rels and found.href]
        canonicals.update(web_urls(hrefs[:10], response.url, base))
    canonical = canonicals.pop() if len(canonicals) == 1 else None
    return {"canonical": canonical, "noindex": forbids_indexing(directives(response, page))}


def directives(response: Response, page: Page) -> list[str]:
    return [*response.headers.get("x-robots-tag", ()), *page.directives]


def announced(response: Response, page: Page) -> tuple[list[str], list[str]]:
    """The translations and next and previous pages that a page names, and its feeds."""
    pages, feeds = list[str](), list[str]()
    for relations, base in _relations(response, page):
        for found in relations:
            if found.is_announcement:
                (feeds if found.is_feed else pages).extend(web_urls([found.href], response.url, base))
    # By convention the site's own feed comes first. Those after it are for this page's comments or tag.
    is_home = not "".join(response.url.split("/", 3)[3:])
    return pages, feeds if is_home else feeds[:1]


def refresh(response: Response, page: Page) -> tuple[str | None, bool]:
    """Where a Refresh header or meta tag sends a browser, if to another page, and whether at once."""
    stated = [(value, None) for value in response.headers.get("refresh", ())]
    for value, base in [*stated, *((value, page.base) for value in page.refreshes)]:
        if found := _REFRESH.match(value):
            href = (found[2] or found[3] or found[4] or "").strip()
            url = normal(absolute([href], response.url, base)[0]) if href else ""
            return url if url not in ("", normal(response.url)) else None, not found[1].strip("0")
    return None, False


def _relations(response: Response, page: Page) -> list[tuple[Iterable[Relation], str | None]]:
    """Those of the tags and those of the headers, each with the base that applies to them."""
    return [(page.relations, page.base), (link_relations(response.headers), None)]
