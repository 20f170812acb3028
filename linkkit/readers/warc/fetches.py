"""One fetch in a web archive, and the rows that it makes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from linkkit.graph import Event
from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.times import parse_time
from linkkit.readers.fields.values import is_nofollow
from linkkit.readers.warc.directives import forbids_following
from linkkit.readers.warc.hrefs import absolute, is_web

_NOT_MODIFIED = 304


@dataclass
class Page:
    """What a page's HTML says of links."""

    hrefs: list[str] = field(default_factory=list)
    rels: list[str | None] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    base: str | None = None
    robots: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Fetch:
    url: str
    date: str
    status: int | None
    is_html: bool
    page: Callable[[], Page]
    """Parses the body, which is worth it only after a success. It may raise ValueError."""
    location: str | None = None
    robots: tuple[str, ...] = ()
    is_revisit: bool = False


def target_uri(written: str | None) -> str:
    """wget puts it in angle brackets, as WARC 1.0's grammar wrongly did."""
    return (written or "").strip().removeprefix("<").removesuffix(">")


def is_html(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower().startswith(("text/html", "application/xhtml"))


def add_fetch(rows: RowBuilder, line: int, fetch: Fetch) -> None:
    if not is_web(fetch.url):
        rows.skipped += 1
        return
    status = fetch.status
    try:
        facts: dict[str, Any] = {"status": status, "fetched_at": parse_time(fetch.date)}
    except ValueError as error:
        raise ValueError(f"the WARC-Date {error}") from None
    if fetch.is_revisit:
        rows.add(line, fetch.url, event=Event.ATTEMPT, is_page=fetch.is_html, **facts)
    elif status and status // 100 == 3 and status != _NOT_MODIFIED and fetch.location:
        rows.add(line, fetch.url, absolute([fetch.location], fetch.url), **facts)
    elif status and status // 100 == 2 and fetch.is_html:
        page = fetch.page()
        if forbids_following([*fetch.robots, *page.robots]):
            nofollow = [True] * len(page.hrefs)
        else:
            marked = {rel for rel in set(page.rels) if rel and is_nofollow(rel)}
            nofollow = [rel in marked for rel in page.rels] if marked else []
        rows.add(line, fetch.url, absolute(page.hrefs, fetch.url, page.base), nofollow, page.anchors, **facts)
    else:
        rows.add(line, fetch.url, is_page=fetch.is_html, **facts)
