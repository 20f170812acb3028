"""Harmonic centrality: the sum of 1/d(y, x) over all other nodes y, where no path counts as 0.

Let the ball B(x, t) be the nodes within t links of reaching x. It is the union of B(y, t - 1) over x and
the nodes that link to it, and the score is the sum over t of (|B(x, t)| - |B(x, t - 1)|) / t. The nodes
are split into parts, and each part's share of the balls is grown on its own thread, in 64 bytes a ball.

Up to EXACT_NODES, a part is 512 nodes and the bytes are a bit set. Beyond, it is HyperBall (Boldi and
Vigna, 2013): a part is an eighth of the nodes, chosen by a hash of their names, and the bytes are a
HyperLogLog counter. With 512 registers in all, a ball's size has a relative standard error of about
1.04/sqrt(512) = 4.6%. The term for t = 1 is the indegree, and is always exact.
"""

import math

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.urls.names import hash_names

EXACT_NODES = 20_000
_HYPERBALL_PARTS = 8
# Below this many nodes times links, plain searches are done before numba has loaded.
_KERNEL_WORK = 10_000_000
# Exact sums are made of whole numbers of 1/_UNIT, so that equal scores are equal in any order of adding.
_UNIT = 8 * math.lcm(*range(1, 31))


def harmonic(graph: Graph) -> Floats:
    """Each node's harmonic centrality. Weights play no part: every link is one step."""
    count = graph.node_count
    if count * (count + graph.link_count) <= _KERNEL_WORK:
        return _by_searches(graph)
    return by_balls(graph, exact=count <= EXACT_NODES)


def by_balls(graph: Graph, exact: bool) -> Floats:
    from linkkit.rank.solvers.harmonic_kernels import BYTES_PER_NODE, Balls

    count, links = graph.node_count, graph.outlinks
    resources.require_memory((BYTES_PER_NODE + 20) * count, "harmonic centrality")
    at_once = max(1, min(resources.threads(), resources.memory() // (2 * BYTES_PER_NODE * count + 1)))
    parts, places, values = _bits(count) if exact else _registers(graph)
    part_count = int(parts.max(initial=0)) + 1

    def start(part: int) -> Balls:
        members = np.flatnonzero(parts == part)
        return Balls(links, members, places[members], values[members], exact, _UNIT)

    farther = np.zeros(count, np.int64 if exact else np.float64)
    with progress.task("Measuring distances", part_count) as advance:
        for group in spans(part_count, at_once):
            started = list(resources.imap(start, range(part_count)[group]))
            while growing := [balls for balls in started if balls.are_growing]:
                resources.run_all(Balls.grow, growing)
            while started:
                farther += started.pop(0).sums.astype(farther.dtype)
                advance(1)
    return _total(links, farther)


def _by_searches(graph: Graph) -> Floats:
    from scipy.sparse.csgraph import dijkstra

    links = graph.outlinks
    distances = dijkstra(Adjacency(links.offsets, links.indices).to_scipy())
    distances[distances < 2] = np.inf
    return _total(links, np.rint(_UNIT / distances).astype(np.int64).sum(axis=0))


def _total(outlinks: Adjacency, farther: Array) -> Floats:
    """Add the nodes at distance 1 to the sums over those beyond."""
    nearest = np.zeros(outlinks.node_count, np.int64)
    for batch in outlinks.batches():
        np.add.at(nearest, batch.columns[batch.columns != batch.rows], 1)
    wholes, fractions = np.divmod(farther, _UNIT)
    scores: Floats = nearest + wholes + fractions / _UNIT
    return scores


def _bits(count: int) -> tuple[Ints, Array, Array]:
    """Each node's part, the byte that stands for it there, and that byte's value."""
    ids = np.arange(count)
    return ids >> 9, (ids >> 3 & 63).astype(np.uint8), (1 << (ids & 7)).astype(np.uint8)


def _registers(graph: Graph) -> tuple[Ints, Array, Array]:
    """As `_bits`. A register's value is 1 with chance 1/2, 2 with chance 1/4, and so on up to 25."""
    parts, places, values = np.empty((3, graph.node_count), np.uint8)
    for block in spans(graph.node_count, BLOCK_LINKS):
        hashes = hash_names(graph.nodes.names[block])
        parts[block], places[block] = (hashes >> 6) % _HYPERBALL_PARTS, hashes & 63
        values[block] = 25 - np.frexp(hashes >> 40)[1]
    return parts, places, values
