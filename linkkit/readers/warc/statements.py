"""What a response says of itself, in its headers and its page's tags."""

import re
from collections.abc import Iterable
from typing import Any

from linkkit.readers.fields.times import parse_time
from linkkit.readers.warc.directives import forbids_indexing
from linkkit.readers.warc.headers import link_relations, media_type, retry_time
from linkkit.readers.warc.hrefs import absolute, normal, web_urls
from linkkit.readers.warc.packing import unpacked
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
    for relations, base in ((page.relations, page.base), (link_relations(response.headers), None)):
        hrefs = [found.href for found in relations if "canonical" in found.rels and found.href]
        canonicals.update(web_urls(hrefs[:10], response.url, base))
    return {
        "canonical": canonicals.pop() if len(canonicals) == 1 else None,
        "noindex": forbids_indexing([*response.headers.get("x-robots-tag", ()), *page.directives]),
    }


def refresh(response: Response, page: Page) -> tuple[str | None, bool]:
    """Where a Refresh header or meta tag sends a browser, if to another page, and whether at once."""
    stated = [(value, None) for value in response.headers.get("refresh", ())]
    for value, base in [*stated, *((value, page.base) for value in page.refreshes)]:
        if found := _REFRESH.match(value):
            href = (found[2] or found[3] or found[4] or "").strip()
            url = normal(absolute([href], response.url, base)[0]) if href else ""
            return url if url not in ("", normal(response.url)) else None, not found[1].strip("0")
    return None, False


def audit_facts(page: Page, anchors: bool) -> Facts:
    """The lists that need resolving are left empty."""
    facts = {} if page.resources is None else {"resources": ""}
    if anchors:
        facts["fragments"] = ""
        if page.ids is not None and page.is_whole:
            facts["ids"] = as_lines(unpacked(page.ids))
    return facts


def as_lines(entries: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(filter(None, entries)))
