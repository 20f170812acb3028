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
far more accurate for a node that many reach and useless for one that few do. The strata are the distances
to the most central node, through which most long paths run. The two estimates are averaged,
each weighted by the inverse of its variance.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from linkkit._runtime.arrays import Array, Floats, Ints, spans, spooled, zeros
from linkkit.graph import Adjacency, Graph
from linkkit.rank.solvers.balls import UNIT, Members, grow_balls
from linkkit.rank.solvers.vectors import BLOCK, elementwise
from linkkit.urls.names import hash_names

EXACT_NODES = 20_000
_HYPERBALL_PARTS = 8
_HYPERBALL_VARIANCE = 1.04**2 / 512
_SAMPLE_SIZE = 8 * 512
# Nodes that are alike in distance to the centre and in node order reach the same nodes. So stratifying cuts a
# sample's variance to about this share, except for a node that few members reach.
_DESIGN_EFFECT, _FEW_MEMBERS = 0.1, 50
# A node's stratum is its distance to the centre, up to the first of these, or else one of the other two.
_FARTHEST, _NO_PATH, _DANGLING = 60, 61, 62
# Below this many nodes times links, plain searches are quick, and nothing has to be compiled.
_KERNEL_WORK = 10_000_000


def harmonic(graph: Graph) -> Floats:
    """Each node's harmonic centrality. Weights play no part: every link is one step."""
    count = graph.node_count
    if count * (count + graph.link_count) <= _KERNEL_WORK:
        return _by_searches(graph)
    return by_balls(graph, exact=count <= EXACT_NODES)


def by_balls(graph: Graph, exact: bool) -> Floats:
    count, links = graph.node_count, graph.outlinks
    if exact:
        return _total(links, grow_balls(links, _bits(np.arange(count)))[0])
    hashes = spooled((hash_names(graph.nodes.names[block]) for block in spans(count, BLOCK)), np.uint64)
    counted, reach = grow_balls(links, _registers(hashes))
    sample, population = _stratified_sample(_strata(graph, int(counted.argmax())), hashes)
    if not population:
        return _total(links, counted)

    def average(counted: Floats, reach: Floats, sampled: Ints) -> Floats:
        # A simple sample's relative variance is about one over the number of its members that reach the node.
        members = reach * (len(sample) / population)
        design_effect = _DESIGN_EFFECT + (1 - _DESIGN_EFFECT) / (1 + members / _FEW_MEMBERS)
        weights = members * _HYPERBALL_VARIANCE / design_effect
        return np.asarray((counted + weights * sampled * (population / len(sample))) / (1 + weights))

    return _total(
        links, elementwise(average, counted, reach, grow_balls(links, _bits(sample))[0], out=counted)
    )


def _by_searches(graph: Graph) -> Floats:
    from scipy.sparse.csgraph import dijkstra

    links = graph.outlinks
    distances = dijkstra(Adjacency(links.offsets, links.indices).to_scipy())
    distances[distances < 2] = np.inf
    return _total(links, np.rint(UNIT / distances).astype(np.int64).sum(axis=0))


def _total(outlinks: Adjacency, farther: Array) -> Floats:
    """Add the nodes at distance 1 to the sums over those beyond."""
    nearest = zeros(outlinks.node_count, np.int64)
    for batch in outlinks.batches():
        np.add.at(nearest, batch.columns[batch.columns != batch.rows], 1)
    return elementwise(lambda near, far: near + far // UNIT + far % UNIT / UNIT, nearest, farther)


def _bits(nodes: Ints) -> Members:
    """One bit for each of these nodes."""
    ranks = np.arange(len(nodes))
    return Members(nodes, ranks >> 9, ranks >> 3 & 63, (1 << (ranks & 7)).astype(np.uint8), exact=True)


def _registers(hashes: Array) -> Members:
    """A register for every node. Its value is 1 with chance 1/2, 2 with chance 1/4, and so on up to 25."""
    columns: list[Callable[[Array], Array]] = [
        lambda some: (some >> 6) % _HYPERBALL_PARTS,
        lambda some: some & 63,
        lambda some: 25 - np.frexp(some >> 40)[1].astype(np.uint8),
    ]
    parts, places, values = (elementwise(column, hashes, dtype=np.uint8) for column in columns)
    return Members(None, parts, places, values, exact=False)


def _strata(graph: Graph, centre: int) -> Array:
    """Each node's distance to the centre, up to `_FARTHEST`, or else `_NO_PATH` or `_DANGLING`."""
    inverses, reached = grow_balls(graph.inlinks, _bits(np.array([centre])))

    def stratum(inverses: Ints, reached: Floats, degrees: Ints) -> Array:
        distances = np.where(inverses > 0, np.minimum(UNIT // np.maximum(inverses, 1), _FARTHEST), 1)
        return np.select([degrees == 0, reached == 0], [_DANGLING, _NO_PATH], distances).astype(np.uint8)

    return elementwise(stratum, inverses, reached, graph.out_degrees, dtype=np.uint8)


def _stratified_sample(strata: Array, hashes: Array) -> tuple[Ints, int]:
    """Some of the nodes that have links, and how many have.

    They are put in order by stratum and then by id. One is drawn from each of many equal stretches.
    """
    cells = product(range(_DANGLING), spans(len(strata), BLOCK))
    nodes = spooled((block.start + np.flatnonzero(strata[block] == own) for own, block in cells), np.int32)
    size = min(_SAMPLE_SIZE, len(nodes))
    bounds = np.arange(size + 1) * len(nodes) // max(size, 1)
    return np.sort(nodes[bounds[:-1] + (hashes[:size] >> 16).astype(np.int64) % np.diff(bounds)]), len(nodes)
