"""A simulation's report as one HTML page, with tables and with plots as inline SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from linkkit._runtime import html
from linkkit.evaluate.simulate.study import Study
from linkkit.report import plots

_HEADINGS = {
    **plots.TITLES,
    "top_coverage": "Top coverage",
    "unfetched_share": "Unfetched",
    "n": "Budget",
    "domain_cap": "Domain cap",
}
_SETTING = ("policy", "n", "domain_cap")
_FATES = "in all (stable), came and stayed (increase), left for good (decrease), or other (churn)"
_NOT_SMALLER_CRAWLS = (
    "These are not smaller crawls, which would have seen fewer links. To plot those, give several budgets."
)


def render(study: Study, title: str) -> str:
    plan, focal = study.plan, plots.focus(study)[0]
    last, budget = f"Round {plan.rounds}", f"a budget of {focal.n:,}"
    cap = "no domain cap" if focal.domain_cap is None else f"a domain cap of {focal.domain_cap:,}"
    setting = f"{budget} and {cap}"
    series = f"Over rounds 1 to {plan.rounds}" if plan.rounds else "In round 0"
    drawn = []  # each plot that would have more than one point, with its title and its caption
    if len(plan.budgets) > 1:
        drawn.append((plots.by_size, "Quality against crawl size", f"{last} of each budget, with {cap}."))
    elif len(focal.rounds[-1]) > 1:
        caption = f"{last}, with {setting}, in the order of its picks. {_NOT_SMALLER_CRAWLS}"
        drawn.append((plots.by_size, "Quality of the first pages of one crawl", caption))
    if len(plan.domain_caps) > 1:
        drawn.append((plots.by_cap, "The effect of caps", f"{last}, with {budget}."))
    if plan.rounds:
        drawn.append((plots.by_round, "Quality and Jaccard by round", f"With {setting}."))
    if len(plan.policies) > 1:
        drawn.append((plots.overlap, "Jaccard between policies", f"{last}, with {setting}."))
    if plan.rounds > 1:
        caption = f"{series}, with {setting}: {_FATES}."
        drawn.append((plots.fates, "Stable, increase, decrease and churn", caption))
    runs = _columns([{**vars(run), **asdict(study.fates(run)), "rounds": None} for run in study.runs])
    rounds = _columns(study.table.to_pylist())
    return html.render(
        "simulation.html",
        title=title,
        web=study.web,
        caution=study.caution,
        setting=f"{last}, with {setting}.",
        series=series,
        ends=_columns([study.rows[run.setting][-1] for run in plots.focus(study)]),
        plots=[(name, caption, plots.as_svg(plot(study), name)) for plot, name, caption in drawn],
        runs=runs,
        rounds=rounds,
        headings={name: name.capitalize() for name in (*runs[0], *rounds[0])} | _HEADINGS,
    )


def _columns(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, object]]:
    """The setting first, and no column that is empty."""
    return html.without_empty_columns([{**dict.fromkeys(_SETTING), **row} for row in rows])
