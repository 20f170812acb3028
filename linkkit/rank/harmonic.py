"""Harmonic centrality: the sum of 1/d(y, x) over all other nodes y, where no path counts as 0.

Let the ball B(x, t) be the nodes within t links of reaching x. It is the union of B(y, t - 1) over x and
the nodes that link to it, and the score is the sum over t of (|B(x, t)| - |B(x, t - 1)|) / t. The nodes
are split into parts, and each part's share of the balls is grown on its own thread, in 64 bytes a ball.

Up to EXACT_NODES, a part is 512 nodes and the bytes are a bit set. Beyond, it is HyperBall (Boldi and
Vigna, 2013): a part is an eighth of the nodes, chosen by a hash of their names, and the bytes are a
HyperLogLog counter. With 512 registers in all, a ball's size has a relative standard error of about
1.04/sqrt(512) = 4.6%. The term for t = 1 is the indegree, and is always exact.

On the web most nodes are reached by the same giant component, so they would all share one such error.
So the sum is also taken exactly over a stratified sample of the nodes (Eppstein and Wang, 2004), which is
far more accurate for a node that many reach and useless for one that few do. The two estimates are
averaged, each weighted by the inverse of its variance.
"""

import math
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.urls.names import hash_names

EXACT_NODES = 20_000
_HYPERBALL_PARTS = 8
_HYPERBALL_VARIANCE = 1.04**2 / 512
_SAMPLE_SIZE = 8 * 512
# Neighbours in node order reach the same nodes, so stratifying about halves a sample's variance.
_DESIGN_EFFECT = 0.5
# Below this many nodes times links, plain searches are done before numba has loaded.
_KERNEL_WORK = 10_000_000
# Exact sums are made of whole numbers of 1/_UNIT, so that equal scores are equal in any order of adding.
_UNIT = 8 * math.lcm(*range(1, 31))


class _Members(NamedTuple):
    """The nodes that balls are made of: each one's part, its byte there, and that byte's value."""

    nodes: Ints
    parts: Ints
    places: Ints
    values: Array
    exact: bool
    """Whether the bytes are a bit set rather than a HyperLogLog counter."""


def harmonic(graph: Graph) -> Floats:
    """Each node's harmonic centrality. Weights play no part: every link is one step."""
    count = graph.node_count
    if count * (count + graph.link_count) <= _KERNEL_WORK:
        return _by_searches(graph)
    return by_balls(graph, exact=count <= EXACT_NODES)


def by_balls(graph: Graph, exact: bool) -> Floats:
    from linkkit.rank.solvers.harmonic_kernels import BYTES_PER_NODE

    count, links = graph.node_count, graph.outlinks
    resources.require_memory((BYTES_PER_NODE + 40) * count, "harmonic centrality")
    if exact:
        return _total(links, _grow_balls(links, _bits(np.arange(count)))[0])
    hashes = np.concatenate([hash_names(graph.nodes.names[block]) for block in spans(count, BLOCK_LINKS)])
    sample, registers = _stratified_sample(hashes), _registers(hashes)
    del hashes
    counted, reach = _grow_balls(links, registers)
    sampled = _grow_balls(links, _bits(sample))[0] * (count / len(sample))
    # A simple sample's relative variance is about one over the number of its members that reach the node.
    weights = reach * (len(sample) / count * _HYPERBALL_VARIANCE / _DESIGN_EFFECT)
    return _total(links, (counted + weights * sampled) / (1 + weights))


def _grow_balls(links: Adjacency, members: _Members) -> tuple[Array, Array]:
    """Each node's sum of `_UNIT`/distance over members at distance 2 or more, and how many reach it."""
    from linkkit.rank.solvers.harmonic_kernels import BYTES_PER_NODE, Balls

    count, part_count = links.node_count, int(members.parts.max(initial=0)) + 1
    at_once = max(1, min(resources.threads(), resources.memory() // (2 * BYTES_PER_NODE * count + 1)))

    def start(part: int) -> Balls:
        own = members.parts == part
        return Balls(
            links, members.nodes[own], members.places[own], members.values[own], members.exact, _UNIT
        )

    farther, reach = np.zeros(count, np.int64 if members.exact else np.float64), np.zeros(count, np.float32)
    with progress.task("Measuring distances", part_count) as advance:
        for group in spans(part_count, at_once):
            started = list(resources.imap(start, range(part_count)[group]))
            while growing := [balls for balls in started if balls.are_growing]:
                resources.run_all(Balls.grow, growing)
            while started:
                farther += started[0].sums.astype(farther.dtype)
                reach += started.pop(0).sizes
                advance(1)
    return farther, reach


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


def _bits(nodes: Ints) -> _Members:
    """One bit for each of these nodes."""
    ranks = np.arange(len(nodes))
    return _Members(nodes, ranks >> 9, ranks >> 3 & 63, (1 << (ranks & 7)).astype(np.uint8), exact=True)


def _registers(hashes: Array) -> _Members:
    """A register for every node. Its value is 1 with chance 1/2, 2 with chance 1/4, and so on up to 25."""
    parts, places = ((hashes >> 6) % _HYPERBALL_PARTS).astype(np.uint8), (hashes & 63).astype(np.uint8)
    values = (25 - np.frexp(hashes >> 40)[1]).astype(np.uint8)
    return _Members(np.arange(len(hashes), dtype=np.int32), parts, places, values, exact=False)


def _stratified_sample(hashes: Array) -> Ints:
    """One node from each of many equal stretches of the node order, chosen by its first node's hash."""
    size = min(_SAMPLE_SIZE, len(hashes))
    bounds = np.arange(size + 1) * len(hashes) // size
    return np.asarray(bounds[:-1] + (hashes[bounds[:-1]] >> 16).astype(np.int64) % np.diff(bounds))
