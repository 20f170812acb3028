"""The audit as one HTML page that loads nothing else.

The summary and the charts are plain HTML. The long tables travel as JSON, and audit.js shows a screenful
of each at a time. A content security policy allows only that script, whatever the crawled text holds.
"""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from linkkit._runtime import html
from linkkit._runtime.text import counted
from linkkit.audit.findings import MOST_CLICKS, by_target, percent
from linkkit.audit.flow import LEAKS
from linkkit.audit.lists import AuditLists
from linkkit.audit.report_tables import TITLES, readable_url, report_data

_DEEPEST_BAR = 10


class _Bar(NamedTuple):
    label: str
    value: float
    tone: str = ""


def render(audit: AuditLists) -> str:
    origin = "/".join(audit.home.split("/")[:3])
    known = {name: LEAKS[name].capitalize() for name, share in audit.leaks.items() if share is not None}
    leaks = [_Bar(label, audit.leaks[name] or 0, "warning") for name, label in known.items()]
    leaked = sum(bar.value for bar in leaks)
    return html.render(
        "audit.html",
        audit=audit,
        totals=[*_totals(audit), ("of PageRank leaks", percent(leaked))],
        depths=list(_depths(audit)),
        leaks=[_Bar("This site", 1 - leaked), *leaks],
        flows=_flows(audit.sections, known),
        data=report_data(audit, origin),
        titles=TITLES,
        script_digest=base64.b64encode(hashlib.sha256(html.render("audit.js").encode()).digest()).decode(),
        percent=percent,
        readable=readable_url,
        short=lambda text: readable_url(re.sub(f"(?:^|(?<= )){re.escape(origin)}/", "/", text)),
    )


def _totals(audit: AuditLists) -> Iterator[tuple[str, str]]:
    """The report's headline figures, each with its noun. One that was not checked shows "?"."""
    tables = {
        "page": ("pages", audit.pages),
        "broken link": ("broken", audit.broken),
        "broken resource": ("broken_resources", by_target(audit.broken_resources)),
        "broken fragment": ("broken_fragments", audit.broken_fragments),
        "redirect": ("redirects", audit.redirects),
        "orphan page": ("orphans", audit.orphans),
    }
    for noun, (name, table) in tables.items():
        count = None if name in audit.not_checked else len(table)
        yield noun + "s" * (count != 1), "?" if count is None else f"{count:,}"


def _depths(audit: AuditLists) -> Iterator[_Bar]:
    counts = audit.pages_by_depth
    for depth, count in enumerate(counts[:_DEEPEST_BAR]):
        yield _Bar(counted(depth, "click") if depth else "Home", count, "notice" * (depth > MOST_CLICKS))
    if deeper := sum(counts[_DEEPEST_BAR:]):
        yield _Bar(f"{_DEEPEST_BAR} or more", deeper, "notice")
    if len(audit.orphans):
        yield _Bar("No path", len(audit.orphans), "warning")


def _flows(sections: list[dict[str, Any]], leaks: dict[str, str]) -> list[dict[str, object]]:
    """A row for each section, with the shares of what it passes on. There are none if nothing flows."""
    headings, rows = {one["section"]: readable_url(one["section"]) for one in sections} | leaks, []
    for one in sections:
        passed = sum(one["flows"].values()) or 1
        held = {"From": headings[one["section"]], "Pages": one["pages"], "PageRank held": one["pagerank"]}
        rows.append(held | {heading: one["flows"][end] / passed for end, heading in headings.items()})
    return rows if any(any(one["flows"].values()) for one in sections) else []
