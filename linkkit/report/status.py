"""A crawl's status as one HTML page.

The bars are drawn in CSS, so the page needs no plotting library and fits any width.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from linkkit import __version__
from linkkit.report.document import as_html, document

Row = Mapping[str, Any]

_MAX_ROWS = 500
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_OUTCOMES = {
    "ok": "#0072b2",
    "redirect": "#56b4e9",
    "gone": "#999",
    "refused": "#e69f00",
    "failed": "#d55e00",
}
_STYLE = """
h2 { font-size: 1.2rem; }
p { margin: .3rem 0 1rem; }
.figures { display: flex; flex-wrap: wrap; gap: 1rem 3rem; color: #555; }
.figures b { display: block; font-size: 1.8rem; color: #222; }
.legend, .plot, .ends { font-size: 14px; font-variant-numeric: tabular-nums; }
.legend span { white-space: nowrap; margin-right: 1rem; }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .3em; }
.plot { display: flex; gap: 0 .3%; height: 11rem; margin: 1.5rem 0 0 4rem; position: relative;
  border-top: 1px solid #e4e4e4; border-bottom: 1px solid #888; }
.plot > span { position: absolute; right: 100%; padding-right: .4rem;
  transform: translateY(-50%); color: #555; }
.plot > div { flex: 1; display: flex; flex-direction: column-reverse; align-items: center; }
.plot > div:hover { background: #f2f2f2; }
.plot i { width: 100%; max-width: 4rem; }
.ends { display: flex; justify-content: space-between; margin-left: 4rem; color: #555; }
th, td { text-align: left; }
td { overflow-wrap: anywhere; min-width: 9rem; }
.number { text-align: right; white-space: nowrap; min-width: 0; }
"""


def render(status: Row) -> str:
    """`status` is what `Status.to_dict` gives."""
    ingests = status["ingests"]
    figures = {
        "URLs in the frontier": f"{status['frontier']:,}",
        "new pages in the last ingest": f"{ingests[-1]['new_pages'] if ingests else 0:,}",
        "of the last tries failed": f"{status['failed_share']:.1%}",
    }
    nights = _nights(ingests)
    sections = (
        ("Tries", "Requests, by how they ended.", _plot(nights, _OUTCOMES)),
        (
            "New pages",
            "URLs fetched with success for the first time.",
            _plot(nights, {"new_pages": "#009e73"}),
        ),
        ("New domains", "Domains that gave their first page.", _plot(nights, {"new_domains": "#cc79a7"})),
        (
            "Hosts being slowed",
            "They get a smaller share until they recover.",
            _table(status["slowed_hosts"]),
        ),
        (
            "Patterns held back",
            "They brought little new text, and get only probes.",
            _table(status["patterns"]),
        ),
        ("Parameters learned", "They make no difference, and are dropped.", _table(status["parameters"])),
        ("Ingests", "The newest first.", _table(ingests[::-1])),
    )
    boxes = "".join(f"<div><b>{value}</b>{name}</div>" for name, value in figures.items())
    body = [
        f'<div class="figures">{boxes}</div>',
        *(f"<h2>{heading}</h2>\n<p>{caption}</p>\n{content}" for heading, caption, content in sections),
        f"<p><br>Made by linkkit {__version__}.</p>",
    ]
    return document(f"Crawl status of {status['store']}", _STYLE, body)


def _nights(ingests: Sequence[Row]) -> dict[str, list[Row]]:
    """Group the ingests by day, one group for each bar. If all are from one day, each gets its own bar."""
    days: dict[str, list[Row]] = {}
    for ingest in ingests:
        days.setdefault(ingest["time"][:10], []).append(ingest)
    return days if len(days) > 1 else {f"ingest {ingest['id']}": [ingest] for ingest in ingests}


def _plot(nights: Mapping[str, list[Row]], colours: Mapping[str, str]) -> str:
    """A stacked bar for each night, with a part for each column that has a colour."""
    if not nights:
        return "<p>None.</p>"
    labels = list(map(as_html, nights))
    totals = [{name: sum(row[name] for row in rows) for name in colours} for rows in nights.values()]
    top = max(1, *(sum(counts.values()) for counts in totals))
    bars = ""
    for label, counts in zip(labels, totals, strict=True):
        in_words = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
        parts = (
            f'<i style="height:{counts[name] / top:.2%};background:{colours[name]}"></i>' for name in counts
        )
        bars += f'<div title="{label}: {in_words}">{"".join(parts)}</div>'
    keys = "".join(f'<span><i style="background:{colours[name]}"></i>{name}</span> ' for name in colours)
    ends = "".join(f"<span>{label}</span>" for label in dict.fromkeys((labels[0], labels[-1])))
    return (
        (f'<div class="legend">{keys}</div>' if len(colours) > 1 else "")
        + '<div class="plot" role="img" aria-label="A bar chart of the numbers in the table of ingests">'
        + f'<span>{top:,}</span><span style="top:100%">0</span>{bars}</div><div class="ends">{ends}</div>'
    )


def _table(rows: Sequence[Row]) -> str:
    if not rows:
        return "<p>None.</p>"
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    head = "".join(_cell("th", rows[0][name], name.replace("_", " ")) for name in names)
    body = ("".join(_cell("td", row[name]) for name in names) for row in rows[:_MAX_ROWS])
    lines = "".join(f"<tr>{line}</tr>\n" for line in (head, *body))
    more = f"<p>And {len(rows) - _MAX_ROWS:,} more.</p>" if len(rows) > _MAX_ROWS else ""
    return f'<div class="table"><table>\n{lines}</table></div>{more}'


def _cell(tag: str, value: object, heading: str | None = None) -> str:
    """A table cell that shows `heading` if it is given, and otherwise `value`. Numbers align right."""
    if isinstance(value, int | float):
        return f'<{tag} class="number">{heading or f"{value:,}"}</{tag}>'
    return f"<{tag}>{heading or as_html('' if value is None else str(value))}</{tag}>"
