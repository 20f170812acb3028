"""The audit as one HTML page that loads nothing else.

The summary and the charts are plain HTML. The long tables travel as JSON, and report.js shows a screenful
of each at a time. A content security policy allows only that script, whatever the crawled text holds.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from html import escape
from importlib.resources import files

from linkkit import __version__
from linkkit._runtime.text import counted
from linkkit.audit.findings import MOST_CLICKS, Finding, percent
from linkkit.audit.flow import LEAKS
from linkkit.audit.report_tables import TITLES, readable_url, report_data
from linkkit.audit.result import Audit

_DEEPEST_BAR = 10
# With more columns than this, the headings of the table of flows are turned on their sides.
_ROOMY_COLUMNS = 7


def render(audit: Audit) -> str:
    style, script = (
        files(__package__).joinpath(f"report.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    host, origin = escape(audit.home.split("/")[2]), "/".join(audit.home.split("/")[:3])
    data = report_data(audit, origin)
    # No "<" is left in the data, so nothing in it can close its element.
    packed = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    crawled = f", crawled on {audit.crawled_on.day} {audit.crawled_on:%B %Y}" if audit.crawled_on else ""
    parts = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="referrer" content="no-referrer">',
        f"<title>Link audit of {host}</title>\n<style>{style}</style>",
        f"<header><p>Link audit</p><h1>{host}</h1><p>{_link(audit.home)}{crawled}</p></header>\n<main>",
        *_figures(audit),
        *_findings(audit, origin),
        *_depths(audit),
        *_flow(audit),
        *(
            f'<section id="{name}" class="list"><h2>{TITLES[name][0]}</h2><p>{TITLES[name][1]}</p>'
            "<noscript><p>Open this file in a web browser to see the table.</p></noscript></section>"
            for name in data["tables"]
        ),
        f"</main>\n<footer>Made with linkkit {__version__}</footer>",
        f'<script type="application/json" id="data">{packed}</script>\n<script>{script}</script>\n</html>\n',
    ]
    return "\n".join(parts)


def _link(url: str, origin: str | None = None) -> str:
    """A link that shows only the path of a URL at `origin`."""
    text = escape(readable_url(url[len(origin) :] if origin and url.startswith(f"{origin}/") else url))
    return f'<a href="{escape(url)}">{text}</a>' if url.startswith(("http://", "https://")) else text


def _figures(audit: Audit) -> Iterator[str]:
    has_statuses = audit.leaks["errors"] is not None
    leak = sum(share or 0 for share in audit.leaks.values())
    counts = {
        "page": len(audit.pages),
        "broken link": len(audit.broken) if has_statuses else None,
        "redirect": len(audit.redirects) if has_statuses else None,
        "orphan page": len(audit.orphans),
        "dead end": len(audit.dead_ends),
    }
    yield '<ul class="figures">'
    for noun, count in counts.items():
        figure, label = ("?", f"{noun}s") if count is None else counted(count, noun).split(" ", 1)
        yield f"<li><b>{figure}</b> {label}</li>"
    yield f"<li><b>{escape(percent(leak))}</b> of PageRank leaks</li>"
    yield "</ul>"


def _findings(audit: Audit, origin: str) -> Iterator[str]:
    yield "<section><h2>What to fix first</h2>"
    if audit.findings:
        yield f'<ol class="findings">{"".join(_finding(finding, origin) for finding in audit.findings)}</ol>'
    else:
        yield "<p>The crawl shows nothing to fix.</p>"
    if audit.notes:
        yield "<aside><h3>What this crawl could not tell</h3><ul>"
        yield from (f"<li>{escape(note)}</li>" for note in audit.notes)
        yield "</ul></aside>"
    yield "</section>"


def _finding(finding: Finding, origin: str) -> str:
    examples = "".join(
        f"<li>{_link(url, origin)} <span>{escape(remark)}</span></li>" for url, remark in finding.examples
    )
    return (
        f'<li class="{finding.severity}"><div><h3><span class="badge">{finding.severity}</span> '
        f'{finding.headline}</h3><p>{finding.advice} <a class="more" href="#{finding.list_name}">'
        f"See the list</a></p></div><ul>{examples}</ul></li>"
    )


def _depths(audit: Audit) -> Iterator[str]:
    counts = audit.pages_by_depth
    bars = [
        (counted(depth, "click") if depth else "Home", count, "notice" if depth > MOST_CLICKS else "")
        for depth, count in enumerate(counts[:_DEEPEST_BAR])
    ]
    if deeper := sum(counts[_DEEPEST_BAR:]):
        bars.append((f"{_DEEPEST_BAR} or more", deeper, "notice"))
    if len(audit.orphans):
        bars.append(("No path", len(audit.orphans), "warning"))
    yield "<section><h2>Pages by depth</h2>"
    yield "<p>The fewest clicks that lead to each page from the home page. A redirect is not a click.</p>"
    yield _bar_chart([(label, count, f"{count:,}", style) for label, count, style in bars])
    yield "</section>"


def _flow(audit: Audit) -> Iterator[str]:
    flow = audit.flow
    leaks = {name: share for name, share in audit.leaks.items() if share is not None}
    if not flow.flows.any():
        return
    bars = [
        ("This site", 1 - sum(leaks.values()), ""),
        *((LEAKS[name].capitalize(), share, "warning") for name, share in leaks.items()),
    ]
    yield "<section><h2>Where PageRank goes</h2>"
    yield (
        "<p>PageRank measures how strongly a site's own links favour each page. Every page passes its "
        "PageRank on through its links. Whatever does not reach an indexable page of the site is a leak.</p>"
    )
    yield _bar_chart([(label, share, escape(percent(share)), style) for label, share, style in bars])
    yield "<h3>Between the site's sections</h3>"
    yield "<p>Each row shows where the PageRank that a section passes on arrives.</p>"
    count = len(flow.sections)
    columns = {
        **dict(enumerate(flow.sections)),
        **{count + place: LEAKS[name].capitalize() for place, name in enumerate(LEAKS) if name in leaks},
    }
    yield f'<div class="scroll"><table class="flow{" crowded" * (len(columns) > _ROOMY_COLUMNS)}">'
    yield "<thead><tr><th>From</th><th>Pages</th><th>PageRank held</th>"
    yield from (f"<th><span>{escape(readable_url(name))}</span></th>" for name in columns.values())
    yield "</tr></thead><tbody>"
    for row, section in enumerate(flow.sections):
        shares = flow.flows[row] / (flow.flows[row].sum() or 1)
        cells = "".join(_heat_cell(float(shares[column]), is_leak=column >= count) for column in columns)
        held = escape(percent(float(flow.pagerank[row])))
        name = escape(readable_url(section))
        yield f"<tr><th>{name}</th><td>{flow.pages[row]:,}</td><td>{held}</td>{cells}</tr>"
    yield "</tbody></table></div></section>"


def _heat_cell(share: float, is_leak: bool) -> str:
    shade = f"rgb(var(--{'leak' if is_leak else 'flow'}) / {0.6 * share**0.7:.2f})"
    return f'<td class="heat" style="background: {shade}">{escape(percent(share)) if share else ""}</td>'


def _bar_chart(bars: list[tuple[str, float, str, str]]) -> str:
    """Each bar is its label, its value, that value as HTML, and its class."""
    longest = max((value for _, value, _, _ in bars), default=0) or 1
    rows = (
        f'<dt>{label}</dt><dd><i class="{style}" style="width: {85 * value / longest:.1f}%"></i>{text}</dd>'
        for label, value, text, style in bars
    )
    return f'<dl class="bars">{"".join(rows)}</dl>'
