"""Indegree: how many pages link to each, or the sum of their links' weights."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, spooled
from linkkit.graph import Graph, Links
from linkkit.rank.solvers.vectors import elementwise


def indegree(graph: Graph) -> Array:
    if graph.inlinks.weights is None:
        return elementwise(np.subtract, graph.inlinks.offsets[1:], graph.inlinks.offsets[:-1], dtype=np.int64)
    return sum_inlinks(graph, lambda links: links, float)


def sum_inlinks(graph: Graph, choose: Callable[[Links], Links], dtype: DTypeLike) -> Array:
    """For each node, the count or total weight of the inlinks that `choose` returns for its row."""

    def sum_block(block: slice) -> Array:
        links = choose(graph.inlinks.links_in(block))
        return np.bincount(links.rows - block.start, links.weights, block.stop - block.start)

    return spooled(resources.imap(sum_block, graph.inlinks.blocks()), dtype)
