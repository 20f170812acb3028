"""Indegree: how many pages link to each, or the sum of their links' weights."""

from collections.abc import Callable

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array
from linkkit.graph import Graph, Links


def indegree(graph: Graph) -> Array:
    if graph.inlinks.weights is None:
        return graph.inlinks.degrees()
    return sum_inlinks(graph, lambda links: links)


def sum_inlinks(graph: Graph, choose: Callable[[Links], Links]) -> Array:
    """For each node, the count or total weight of what `choose` makes of its inlinks, which are rows."""

    def sum_block(block: slice) -> Array:
        links = choose(graph.inlinks.links_in(block))
        sums = np.bincount(links.rows - block.start, links.weights, block.stop - block.start)
        return sums.astype(np.int64 if links.weights is None else np.float64)

    return np.concatenate([np.zeros(0, np.int64), *resources.imap(sum_block, graph.inlinks.blocks())])
