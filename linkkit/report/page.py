"""A simulation's report as one HTML page, with tables and with plots as inline SVG."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from linkkit import __version__
from linkkit.errors import needs_extra
from linkkit.evaluate.simulate.study import Study
from linkkit.report import plots
from linkkit.report.document import as_html, document

with needs_extra("plot", "`report`"):
    import matplotlib
    from matplotlib.figure import Figure

_STYLE = """
dd { color: #555; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 0; }
svg { width: 100%; height: auto; }
th, td { text-align: right; }
th:first-child, td:first-child { text-align: left; white-space: nowrap; }
"""
_HEADINGS = {
    **plots.TITLES,
    "top_coverage": "Top coverage",
    "unfetched_share": "Unfetched",
    "n": "Budget",
    "domain_cap": "Domain cap",
}
_MEANINGS = {
    "max_ndcg": "The NDCG that a perfect search engine could reach with only these pages.",
    "click_utility": "The clicks on these pages.",
    "rank_mass": "Their summed PageRank in the whole graph. It favours PageRank, by construction.",
    "top_coverage": "The share that they hold of as many top pages by that PageRank.",
    "jaccard": "The pages in both of two sets, over the pages in either.",
    "unfetched_share": "The share of picks that the graph never fetched. Here they are dead ends.",
}
_SETTING = ("policy", "n", "domain_cap")


def render(study: Study, title: str) -> str:
    return document(f"Crawl policies on {title}", _STYLE, _body(study))


def _body(study: Study) -> Iterator[str]:
    plan, web, focal = study.plan, study.web, plots.focus(study)[0]
    yield (
        f"<p>The web is a graph of {web.node_count:,} nodes and {web.link_count:,} links. Round 0 is breadth "
        "first from the seeds. In each later round, a policy sees only the links out of the pages of the "
        f"round before. Made by linkkit {__version__}.</p>"
    )
    last, budget = f"Round {plan.rounds}", f"a budget of {focal.n:,}"
    cap = "no domain cap" if focal.domain_cap is None else f"a domain cap of {focal.domain_cap:,}"
    ends = [study.rows(run)[-1] for run in plots.focus(study)]
    yield _section("Where each policy ends", f"{last}, with {budget} and {cap}.", _table(ends))

    sizes = f"{last} of each budget" if len(plan.budgets) > 1 else f"The first pages of {last.lower()}"
    series = f"Over rounds 1 to {plan.rounds}" if plan.rounds else "In round 0"
    histories = "in all (stable), came and stayed (increase), left for good (decrease), or other (churn)"
    points = {  # how many each plot would have
        plots.by_size: len(plan.budgets) if len(plan.budgets) > 1 else len(focal.rounds[-1]),
        plots.by_cap: len(plan.domain_caps),
        plots.by_round: plan.rounds + 1,
        plots.overlap: len(plan.policies),
        plots.fates: plan.rounds,
    }
    for name, caption, plot in (
        ("Quality against crawl size", f"{sizes}, with {cap}.", plots.by_size),
        ("The effect of caps", f"{last}, with {budget}.", plots.by_cap),
        ("Quality and Jaccard by round", f"With {budget} and {cap}.", plots.by_round),
        ("Jaccard between policies", f"{last}, with {budget} and {cap}.", plots.overlap),
        (
            "Stable, increase, decrease and churn",
            f"{series}, with {budget} and {cap}: {histories}.",
            plots.fates,
        ),
    ):
        if points[plot] > 1:
            yield _section(name, caption, _svg(plot(study), name))

    counts = [{**vars(run), **asdict(study.fates(run)), "rounds": None} for run in study.runs]
    yield _section("Every run", f"{series}: what became of its pages.", _table(counts))
    yield _section("Every round", "The table that the command prints.", _table(study.table.to_pylist()))
    measured = (name for name in _MEANINGS if study.table[name].null_count < len(study.table))
    yield (
        "<dl>"
        + "".join(f"<dt>{_heading(name)}</dt><dd>{_MEANINGS[name]}</dd>" for name in measured)
        + "</dl>"
    )


def _section(heading: str, caption: str, content: str) -> str:
    return f"<section>\n<h2>{as_html(heading)}</h2>\n<p>{as_html(caption)}</p>\n{content}\n</section>"


def _svg(figure: Figure, label: str) -> str:
    """Without a date or random ids, the same study gives the same bytes."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": label}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    drawing = text.getvalue().partition("<svg")[2]
    # HTML needs no namespaces, and the ids of groups would repeat from one plot to the next.
    drawing = re.sub(r' xmlns(?::\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", drawing)
    return f'<svg role="img" aria-label="{as_html(label)}"{drawing}'


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    """The setting first, and no column that is empty."""
    names = [
        name for name in dict.fromkeys([*_SETTING, *rows[0]]) if any(row[name] is not None for row in rows)
    ]
    head = "".join(f"<th>{_heading(name)}</th>" for name in names)
    body = ("".join(f"<td>{_cell(name, row[name])}</td>" for name in names) for row in rows)
    return (
        '<div class="table"><table>\n'
        + "".join(f"<tr>{row}</tr>\n" for row in (head, *body))
        + "</table></div>"
    )


def _heading(name: str) -> str:
    return _HEADINGS.get(name, name.capitalize())


def _cell(name: str, value: str | float | None) -> str:
    if value is None:
        return "none" if name == "domain_cap" else ""
    if isinstance(value, str):
        return as_html(value)
    return f"{value:.4f}" if isinstance(value, float) and name != "click_utility" else f"{value:,.12g}"
