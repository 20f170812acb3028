"""The link matrix as the solvers see it, and the choice between its implementations.

The matrix has a row for every node, which holds its inlinks, and a column for every source: a node that
has outlinks. The other nodes are dangling. Every weight is under 2. Products give the same bits on any number
of threads.
"""

from collections.abc import Callable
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
    return _implementation(inlinks)[0](inlinks, is_source)


def propagator_for(inlinks: Adjacency, is_source: Bools) -> Propagator:
    return _implementation(inlinks)[1](inlinks, is_source)


def _implementation(links: Adjacency) -> tuple[Callable[..., Matrix], Callable[..., Propagator]]:
    if links.link_count + 10 * links.node_count < TUNED_SIZE:
        from linkkit.rank.solvers.scipy_matrix import ScipyMatrix, ScipyPropagator

        return ScipyMatrix, ScipyPropagator
    if links.weights is None:
        from linkkit.rank.solvers.runs import RunMatrix, RunPropagator

        return RunMatrix, RunPropagator
    from linkkit.rank.solvers.weighted import WeightedMatrix, WeightedPropagator

    return WeightedMatrix, WeightedPropagator
