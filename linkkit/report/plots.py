"""The plots of a study. Each varies one thing, and holds the others where `focus` puts them."""

import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from itertools import cycle

import numpy as np
from markupsafe import Markup

from linkkit.errors import needs_extra
from linkkit.evaluate.simulate.study import Run, Study
from linkkit.evaluate.stability import jaccard_matrix
from linkkit.selection import POLICIES

with needs_extra("plot", "`report`"):
    from matplotlib import rc_context
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, StrMethodFormatter

TITLES = {"max_ndcg": "maxNDCG", "click_utility": "Click utility", "rank_mass": "RankMass"}
_WIDTH = 10
_PREFIXES = 10
# Okabe and Ito's colours, which stay apart for colour-blind readers; shapes help where lines coincide.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_BASELINE_COLOUR = "#808080"
_MARKERS = dict(zip(POLICIES, cycle("o*s^Pp.xDvh")))
_FATE_COLOURS = {"stable": "#0072b2", "increase": "#009e73", "decrease": "#e69f00", "churn": "#d55e00"}

Point = tuple[float, Mapping[str, float | None]]
"""A place on the x axis, and the measures there."""


def focus(study: Study) -> list[Run]:
    """Each policy's run with the largest budget and the first cap."""
    setting = max(study.plan.budgets), study.plan.domain_caps[0]
    return [run for run in study.runs if (run.n, run.domain_cap) == setting]


def by_size(study: Study) -> Figure:
    """Quality against size: the last round of each budget or, with one budget, that round's first pages."""
    budgets = sorted(study.plan.budgets)

    def points(run: Run) -> Iterable[Point]:
        if len(budgets) > 1:
            return [(n, study.rows[run.policy, n, run.domain_cap][-1]) for n in budgets]
        pages = run.rounds[-1]
        sizes = np.unique(np.linspace(0, len(pages), _PREFIXES + 1).round().astype(int))
        return [(size, study.evaluator.measure(pages[:size])) for size in sizes if size]

    return _lines(study, points, _qualities(study), "budget" if len(budgets) > 1 else "first pages")


def by_cap(study: Study) -> Figure:
    caps = sorted(study.plan.domain_caps, key=lambda cap: np.inf if cap is None else cap)

    def points(run: Run) -> Iterable[Point]:
        return enumerate(study.rows[run.policy, run.n, cap][-1] for cap in caps)

    figure = _lines(study, points, _qualities(study), "domain cap")
    for axes in figure.axes:
        axes.set_xticks(range(len(caps)), ["none" if cap is None else f"{cap:,}" for cap in caps])
    return figure


def by_round(study: Study) -> Figure:
    panels = _qualities(study)
    if study.plan.rounds > 1:  # round 0 has no round before it
        panels["jaccard"] = "Jaccard with the round before"
    return _lines(study, lambda run: enumerate(study.rows[run.setting]), panels, "round")


def overlap(study: Study) -> Figure:
    runs = focus(study)
    matrix = jaccard_matrix([run.rounds[-1] for run in runs], study.web.node_count)
    figure = Figure(figsize=(_WIDTH, 0.9 + 0.45 * len(runs)), layout="constrained")
    axes = figure.subplots()
    axes.pcolormesh(matrix, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(matrix):
        colour = "white" if share > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.2f}", ha="center", va="center", color=colour)
    middles, policies = np.arange(len(runs)) + 0.5, [_label(run) for run in runs]
    axes.set_xticks(middles, policies, rotation=30 * (len(runs) > 7))
    axes.set_yticks(middles, policies)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def fates(study: Study) -> Figure:
    runs = focus(study)
    counts = [asdict(study.fates(run)) for run in runs]
    figure = Figure(figsize=(_WIDTH, 1.2 + 0.4 * len(runs)), layout="constrained")
    axes, left = figure.subplots(), np.zeros(len(runs))
    for fate, colour in _FATE_COLOURS.items():
        widths = [count[fate] for count in counts]
        axes.barh([_label(run) for run in runs], widths, left=left, color=colour, label=fate)
        left += widths
    axes.invert_yaxis()
    _style_x_axis(axes, "pages")
    _legend(figure, axes)
    return figure


def as_svg(figure: Figure, salt: str) -> Markup:
    """The drawing from just after `<svg`. Without a date or random ids, one study gives the same bytes."""
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}):
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    drawing = text.getvalue().partition("<svg")[2]
    # HTML needs no namespaces, and the ids of groups would repeat from one plot to the next.
    return Markup(re.sub(r' xmlns(?::\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", drawing))


def _qualities(study: Study) -> dict[str, str]:
    return {name: title for name, title in TITLES.items() if study.table[name].null_count < len(study.table)}


def _lines(
    study: Study, points_of: Callable[[Run], Iterable[Point]], panels: Mapping[str, str], x_label: str
) -> Figure:
    """A panel for each measure, with a line for each policy."""
    rows = 2 if len(panels) == 4 else 1
    figure = Figure(figsize=(_WIDTH, 0.6 + 3 * rows), layout="constrained")
    grid = figure.subplots(rows, len(panels) // rows, squeeze=False, sharex=True).ravel()
    colours = cycle(_COLOURS)
    for run in focus(study):
        colour = _BASELINE_COLOUR if run.policy == "bfs" else next(colours)
        points, marker = list(points_of(run)), _MARKERS.get(run.policy, "X")
        places = [place for place, _ in points]
        for axes, name in zip(grid, panels, strict=True):
            heights = np.array([measures[name] for _, measures in points], float)  # None leaves a gap
            axes.plot(places, heights, label=_label(run), color=colour, marker=marker, markerfacecolor="none")
    for axes, title in zip(grid, panels.values(), strict=True):
        axes.set_title(title, loc="left")
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        axes.grid(alpha=0.25)
        _style_x_axis(axes, x_label)
    _legend(figure, grid[0])
    return figure


def _label(run: Run) -> str:
    """A policy's name, escaped: matplotlib would typeset one that has a $, and hide one that opens with _."""
    return re.sub("^_", " _", run.policy).replace("$", r"\$")


def _style_x_axis(axes: Axes, x_label: str) -> None:
    axes.set_xlabel(x_label)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.spines[["top", "right"]].set_visible(False)


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
