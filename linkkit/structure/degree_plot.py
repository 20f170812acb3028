"""A degree distribution drawn on logarithmic axes."""

from pathlib import Path

import numpy as np

from linkkit._runtime import files
from linkkit.errors import LinkkitError, UsageError, needs_extra
from linkkit.options import StrPath
from linkkit.structure.degrees import Distribution, PowerLaw

with needs_extra("plot", "a plot"):
    import matplotlib
    from matplotlib.figure import Figure

# The date is left out so that the same graph always gives the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_format(path: StrPath) -> str:
    format = Path(path).suffix.lower().removeprefix(".") or "png"
    if format not in _METADATA:
        raise UsageError(f"{path}: a plot's name must end in one of .{', .'.join(_METADATA)}")
    return format


def draw(distribution: Distribution, measure: str, fit: PowerLaw | None, path: StrPath) -> None:
    """Plot the counts, and beside them their cumulative form, in which a power law is a straight line."""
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
    format = image_format(path)
    with files.replacing(path) as sink, matplotlib.rc_context({"svg.hashsalt": "linkkit"}):
        figure.savefig(sink, format=format, metadata=_METADATA[format])
