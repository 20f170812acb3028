"""The records of advertools' crawler: one for each page, in which a list is one string joined by `@@`."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

from linkkit.readers.collector import RowBuilder
from linkkit.readers.fields.times import parse_time
from linkkit.readers.fields.values import parse_status
from linkkit.readers.warc.directives import forbids_following
from linkkit.readers.warc.hrefs import absolute

_CONTENT_TYPE, _ROBOTS = "resp_headers_content-type", "resp_headers_x-robots-tag"
_USED = {
    "url", "status", "crawl_time", "errors", "links_url", "links_text", "links_nofollow", "redirect_urls",
    "redirect_reasons", _CONTENT_TYPE, _ROBOTS,
}  # fmt: skip
_TEMPORARY_REDIRECT = 302


def is_crawl_record(names: Collection[str]) -> bool:
    """Whether a record with these keys is one of advertools'.

    Most have `links_url`. A page with no links lacks it, and a failed fetch has little but `errors`.
    """
    if "url" not in names or "links" in names:
        return False
    return "links_url" in names or ("crawl_time" in names and ("download_slot" in names or "errors" in names))


def is_used(name: str) -> bool:
    return name.lower() in _USED


def add_page(rows: RowBuilder, line: int, record: Mapping[str, Any]) -> None:
    # pandas writes NaN for a missing value, and only NaN differs from itself.
    page = {name.lower(): str(value) for name, value in record.items() if is_used(name) and value == value}
    page = {name: value for name, value in page.items() if value not in ("None", "")}
    url = page.get("url", "").strip()
    try:
        time = parse_time(page["crawl_time"]) if "crawl_time" in page else None
        status = parse_status(page.get("status", "0" if "errors" in page else "200")) or 0
    except ValueError as error:
        rows.reject(line, str(error), url)
        return
    reasons = _items(page, "redirect_reasons")
    for step, (moved, location) in enumerate(pairwise([*_items(page, "redirect_urls"), url])):
        reason = reasons[step][:3] if step < len(reasons) else ""  # or words, such as "meta refresh"
        code = int(reason) if reason in ("301", "303", "307", "308") else _TEMPORARY_REDIRECT
        rows.add(line, moved, [location], status=code, fetched_at=time, implied=True)
    # A redirect's body may hold links. They are left out, or they would be taken for its location.
    targets = [] if status // 100 == 3 else absolute(_items(page, "links_url"), url)
    flags, anchors = _items(page, "links_nofollow"), _items(page, "links_text")
    nofollow = [flag.lower() == "true" for flag in flags] if len(flags) == len(targets) else []
    if forbids_following(_items(page, _ROBOTS)):
        nofollow = [True] * len(targets)
    anchors = [" ".join(text.split()) for text in anchors] if len(anchors) == len(targets) else []
    is_html = "html" in page.get(_CONTENT_TYPE, "html").lower()
    rows.add(line, url, targets, nofollow, anchors, status=status, fetched_at=time, is_page=is_html)


def _items(page: Mapping[str, str], name: str) -> list[str]:
    return page[name].split("@@") if name in page else []
