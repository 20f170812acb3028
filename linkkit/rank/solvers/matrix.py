"""The link matrix as the solvers see it.

The matrix has a row for every node, which holds its inlinks, and a column for every source: a node that
has outlinks. The other nodes are dangling. Products give the same bits on any number of threads.
"""

from typing import Protocol

from linkkit._runtime import tuning
from linkkit._runtime.arrays import Floats
from linkkit.graph import Adjacency

# In links plus ten for each node. Reading a graph of this size from text has loaded kernels already.
TUNED_SIZE = 1_000_000


class Matrix(Protocol):
    """Every weight is under 2."""

    def times(self, values: Floats) -> Floats:
        """For each node, the sum of the values of the sources that link to it."""

    def transposed_times(self, values: Floats) -> Floats:
        """For each source, the sum of the values of the nodes that it links to."""


def is_large(links: Adjacency) -> bool:
    """Whether the solvers use kernels. They round differently, so the graph decides wherever they load."""
    return tuning.uses_kernels(links.link_count + 10 * links.node_count >= TUNED_SIZE)
