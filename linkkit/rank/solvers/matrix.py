"""The link matrix as the solvers see it, and the choice between its two implementations.

The matrix has a row for every node, which holds its inlinks, and a column for every source: a node that
has outlinks. The other nodes are dangling. No weight is over 1. Products give the same bits on any number
of threads.
"""

from typing import Protocol

from linkkit._runtime.arrays import Bools, Floats
from linkkit.graph import Adjacency

# In links plus ten for each node. Reading a graph of this size from text has loaded numba already.
TUNED_SIZE = 4_000_000


class Matrix(Protocol):
    def times(self, values: Floats) -> Floats:
        """For each node, the sum of the values of the sources that link to it."""

    def transposed_times(self, values: Floats) -> Floats:
        """For each source, the sum of the values of the nodes that it links to."""


class Propagator(Protocol):
    """Sums the first terms of a Neumann series, x + Mx + M²x + ..., over the sources."""

    steps_per_call: int
    """How many terms are worth summing in one call."""

    def propagate(self, mass: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        """Move mass along the links: at each step, every link carries its source's share of it.

        Returns the sum of the terms, and `mass` less the next term.
        """


def matrix_for(inlinks: Adjacency, is_source: Bools) -> Matrix:
    if _deserves_tuning(inlinks):
        from linkkit.rank.solvers.runs import RunMatrix

        return RunMatrix(inlinks, is_source)
    from linkkit.rank.solvers.scipy_matrix import ScipyMatrix

    return ScipyMatrix(inlinks, is_source)


def propagator_for(inlinks: Adjacency, is_source: Bools) -> Propagator:
    if _deserves_tuning(inlinks):
        from linkkit.rank.solvers.runs import RunPropagator

        return RunPropagator(inlinks, is_source)
    from linkkit.rank.solvers.scipy_matrix import ScipyPropagator

    return ScipyPropagator(inlinks, is_source)


def _deserves_tuning(links: Adjacency) -> bool:
    return links.weights is None and links.link_count + 10 * links.node_count >= TUNED_SIZE
