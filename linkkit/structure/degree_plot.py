"""A degree distribution drawn on logarithmic axes."""

from importlib import import_module
from pathlib import Path

import numpy as np

from linkkit._runtime import files
from linkkit.errors import LinkkitError, UsageError, needs_extra
from linkkit.graph import Graph
from linkkit.options import StrPath
from linkkit.structure.degrees import Distribution, PowerLaw
from linkkit.structure.neighbours import Direction

# The date is left out so that the same graph always gives the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def check_plot_path(path: StrPath) -> str:
    """The format to draw in. It raises if `plot_degrees` would, for the extension or for a missing extra."""
    with needs_extra("plot", "a plot"):
        import_module("matplotlib")
    format = Path(path).suffix.lower().removeprefix(".") or "png"
    if format not in _METADATA:
        raise UsageError(f"{path}: a plot's name must end in one of .{', .'.join(_METADATA)}")
    return format


def plot_degrees(
    graph: Graph, path: StrPath, direction: Direction = "in", fit: PowerLaw | None = None
) -> None:
    """Draw the distribution log-log, as PNG, SVG or PDF by the extension. It needs the `plot` extra.

    Beside the counts is their cumulative form, in which a power law is a straight line.
    """
    format = check_plot_path(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    distribution = Distribution.in_graph(graph, direction)
    measure = "degree" if graph.options.undirected else f"{direction}degree"
    linked = distribution.from_degree(1)
    if not len(linked.degrees):
        raise LinkkitError("there is nothing to plot: the graph has no links")
    figure = Figure(figsize=(10, 4.2), dpi=150, layout="constrained")
    total, unlinked = distribution.counts.sum(), distribution.counts.sum() - linked.counts.sum()
    figure.suptitle(f"{measure.capitalize()} of {total:,} nodes" + f" ({unlinked:,} with 0)" * bool(unlinked))
    panels = {f"nodes with this {measure}": linked.counts, "nodes with at least this": linked.at_least()}
    for axes, (label, counts) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.loglog(linked.degrees, counts, "o", markersize=3, markeredgewidth=0)
        axes.set(xlabel=measure, ylabel=label, ylim=(0.7, 1.5 * counts.max()))
        axes.grid(alpha=0.25)
    if fit:
        degrees = np.geomspace(fit.x_min, linked.degrees[-1], 100)
        label = f"power law: exponent {fit.exponent:.2f} from {fit.x_min:,}"
        axes.loglog(degrees, fit.tail_nodes * fit.share_at_least(degrees), label=label)
        axes.legend(loc="lower left")
    with (
        files.transaction(graph.inputs),
        files.replacing(path) as sink,
        rc_context({"svg.hashsalt": "linkkit"}),
    ):
        figure.savefig(sink, format=format, metadata=_METADATA[format])
