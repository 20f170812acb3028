"""Strongly and weakly connected components."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from linkkit._runtime import progress
from linkkit.errors import LinkkitError
from linkkit.graph import Graph


def count_components(graph: Graph) -> dict[str, int]:
    """How many components there are of each kind, and how many nodes the largest has."""
    links = graph.inlinks  # turning every link round changes no component
    if links.link_count >= 2**31:
        raise LinkkitError(f"components can be counted for up to {2**31 - 1:,} links; try --level host")
    ones = np.broadcast_to(1.0, links.link_count)  # scipy wants a value for each link, and never reads it
    matrix = csr_array((ones, links.indices, links.offsets.astype(np.int32)), shape=(links.node_count,) * 2)
    counts = {}
    with progress.task("Finding components"):
        for kind in ("strong", "weak"):
            count, labels = connected_components(matrix, connection=kind)
            counts[f"{kind}_components"] = int(count)
            counts[f"largest_{kind}_component"] = int(np.bincount(labels).max(initial=0))
    return counts
