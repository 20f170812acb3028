"""The degree distribution, and the power law that fits its tail (Clauset, Shalizi and Newman, 2009).

The model is discrete: P(x) = x^-exponent / ζ(exponent, x_min) for x ≥ x_min. Each degree is tried as
x_min, with the exponent of greatest likelihood; the pair whose Kolmogorov-Smirnov distance from the
data is least wins.
"""

import logging
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, Ints
from linkkit.errors import LinkkitError
from linkkit.graph import Graph
from linkkit.structure.neighbours import Direction, check_direction

# Any law fits a few points, so a shorter tail is tried only if it is the whole distribution.
_LEAST_TAIL = 50
_MOST_CANDIDATES = 1000
# Beyond this exponent the zeta function could underflow, and the tail is not heavy anyway.
_STEEPEST = 20.0


@dataclass(frozen=True)
class Distribution:
    degrees: Ints
    """The degrees that occur, in ascending order."""
    counts: Ints

    @classmethod
    def of(cls, node_degrees: Ints) -> "Distribution":
        counts = np.bincount(node_degrees)
        return cls(np.flatnonzero(counts), counts[counts > 0])

    @classmethod
    def in_graph(cls, graph: Graph, direction: Direction) -> "Distribution":
        check_direction(direction)
        return cls.of(graph.inlinks.degrees() if direction == "in" else graph.out_degrees)

    def from_degree(self, degree: int) -> "Distribution":
        start = np.searchsorted(self.degrees, degree)
        return Distribution(self.degrees[start:], self.counts[start:])

    def at_least(self) -> Ints:
        """How many nodes have each degree or more."""
        return _suffix_sums(self.counts)


@dataclass(frozen=True)
class PowerLaw:
    exponent: float
    x_min: int
    ks_distance: float
    tail_nodes: int
    """How many nodes have a degree of at least `x_min`."""

    def share_at_least(self, degrees: Ints) -> Floats:
        return _survival(self.exponent, self.x_min, degrees)


def degrees(graph: Graph, direction: Direction = "in") -> pa.Table:
    """`degree, count`: how many nodes have each degree that occurs, from the lowest."""
    distribution = Distribution.in_graph(graph, direction)
    return pa.table({"degree": distribution.degrees, "count": distribution.counts})


def fit_degrees(graph: Graph, direction: Direction = "in") -> PowerLaw:
    """The power law that best fits the tail of the degrees."""
    return fit_power_law(Distribution.in_graph(graph, direction))


def fit_power_law(distribution: Distribution) -> PowerLaw:
    linked = distribution.from_degree(1)
    if len(linked.degrees) < 2:
        raise LinkkitError("a power law cannot be fitted: it takes at least two different degrees above 0")
    sizes = linked.at_least()
    starts = _candidates(sizes)
    mean_logs = _suffix_sums(linked.counts * np.log(linked.degrees))[starts] / sizes[starts]
    x_mins, tails = linked.degrees[starts], sizes[starts].tolist()
    exponents = _likeliest_exponents(x_mins, mean_logs).tolist()
    fits = (
        PowerLaw(exponent, x_min, _ks_distance(linked.from_degree(x_min), exponent), tail)
        for exponent, x_min, tail in zip(exponents, x_mins.tolist(), tails, strict=True)
    )
    best = min(fits, key=lambda fit: fit.ks_distance)
    if best.tail_nodes < _LEAST_TAIL:
        logging.getLogger(__name__).warning(f"the fit rests on only {best.tail_nodes} nodes")
    elif best.exponent >= _STEEPEST:
        logging.getLogger(__name__).warning("the degrees fall off too fast to be a power law")
    return best


def _candidates(tail_sizes: Ints) -> Ints:
    """The indexes of the degrees to try as x_min. If there are too many, they are spaced geometrically."""
    count = max(1, int((tail_sizes[:-1] >= _LEAST_TAIL).sum()))
    if count <= _MOST_CANDIDATES:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, _MOST_CANDIDATES).round().astype(np.int64) - 1)


def _likeliest_exponents(x_mins: Ints, mean_logs: Floats) -> Floats:
    """The maximum-likelihood exponent for each x_min.

    The log-likelihood, -exponent × mean log - log ζ, is concave, so bisection finds where its slope is 0.
    """
    from scipy.special import zeta

    low, high, step = np.full(len(x_mins), 1.001), np.full(len(x_mins), _STEEPEST), 1e-4
    for _ in range(40):
        middle = (low + high) / 2
        rising = np.log(zeta(middle - step, x_mins) / zeta(middle + step, x_mins)) > 2 * step * mean_logs
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    return high.round(6)


def _ks_distance(tail: Distribution, exponent: float) -> float:
    """The Kolmogorov-Smirnov distance, which is greatest just before or just after an observed degree."""
    x_min, at_least = int(tail.degrees[0]), tail.at_least()
    before = _survival(exponent, x_min, tail.degrees) - at_least / at_least[0]
    after = _survival(exponent, x_min, tail.degrees + 1) - (at_least - tail.counts) / at_least[0]
    return float(np.abs([before, after]).max())


def _survival(exponent: float, x_min: int, degrees: Ints) -> Floats:
    from scipy.special import zeta

    shares: Floats = zeta(exponent, degrees) / zeta(exponent, x_min)
    return shares


def _suffix_sums(values: Ints) -> Ints:
    return np.cumsum(values[::-1])[::-1]
