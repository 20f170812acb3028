"""Strongly and weakly connected components."""

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Ints
from linkkit.errors import LinkkitError
from linkkit.graph import Graph


def count_components(graph: Graph) -> dict[str, int]:
    """How many components there are of each kind, and how many nodes the largest has."""
    counts = {}
    for connection in ("strong", "weak"):
        sizes = np.bincount(_labels(graph, connection))
        counts[f"{connection}_components"] = len(sizes)
        counts[f"largest_{connection}_component"] = int(sizes.max(initial=0))
    return counts


def component_numbers(graph: Graph, connection: str) -> Ints:
    """Each node's component, numbered from 0 by falling size and then by first node."""
    labels = _labels(graph, connection)
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((firsts, -sizes)))[labels]


def _labels(graph: Graph, connection: str) -> Ints:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    links = graph.inlinks  # reversing every link changes no component
    if links.link_count >= 2**31:
        raise LinkkitError(f"components can be found for up to {2**31 - 1:,} links; try `level='host'`")
    ones = np.broadcast_to(1.0, links.link_count)  # scipy wants a value for each link, and never reads it
    matrix = csr_array((ones, links.indices, links.offsets.astype(np.int32)), shape=(links.node_count,) * 2)
    with progress.task("Finding components"):
        return np.asarray(connected_components(matrix, connection=connection)[1])
