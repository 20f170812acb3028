"""Kleinberg's hubs and authorities (JACM 1999), and the base set that he ranks.

A step gives each page the sum of the hubs that link to it as its authority, and then the sum of the
authorities that it links to as its hub score. Steps from equal hubs near their limit at the pace of the
gap between the top two eigenvalues, which may be tiny. So Lanczos's method finds the limit, and true
steps confirm it.
"""

from dataclasses import replace

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, spooled, zeros
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.rank import TOLERANCE
from linkkit.rank.solvers.lanczos import top_eigenvector
from linkkit.rank.solvers.matrix import Matrix, matrix_for
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.vectors import elementwise, l1_distance, scattered, total
from linkkit.urls.names import hash_names

INLINKS_PER_ROOT = 50
"""The most inlinks of each root page that join the base set, as in Kleinberg's paper."""
MAX_ITERATIONS = 10_000
"""Web graphs converge in under 100 iterations, but a chain needs one for every four pages."""

# The memory that Lanczos's method needs for each node and each node with outlinks, besides its basis.
_BYTES_PER_NODE, _BYTES_PER_SOURCE = 16, 64
_MOST_KEPT_VECTORS = 64
# Where the true score is 0, rounding leaves noise of either sign, up to this share of the top score.
_NOISE = 1e-15
# With a goal any nearer to that noise, Lanczos's method would use the noise to split a repeated eigenvalue.
_FINEST_GOAL = 1e-13


def hits(graph: Graph, *, tol: float = TOLERANCE, max_iterations: int | None = None) -> tuple[Floats, Floats]:
    """Each node's authority and hub score: the limit of steps from equal hubs.

    Each sums to 1, and the last step changed each by under `tol` in L1. With no links, all are 0.
    """
    stopping = Stopping("HITS", tol, MAX_ITERATIONS if max_iterations is None else max_iterations)
    links = graph.inlinks
    if not links.link_count or (links.weights is not None and not links.weights.max()):
        return zeros(graph.node_count), zeros(graph.node_count)
    is_source = elementwise(lambda degrees: degrees > 0, graph.out_degrees, dtype=bool)
    sources = int(np.count_nonzero(is_source))
    spare = resources.Share.VECTORS.holds() - _BYTES_PER_NODE * graph.node_count - _BYTES_PER_SOURCE * sources
    room = min(spare // (8 * sources), _MOST_KEPT_VECTORS)
    with stopping.running():
        authorities, hubs = _solve(matrix_for(_scaled(links), is_source), sources, stopping, room)
    return authorities, scattered(hubs, is_source)


def _solve(matrix: Matrix, sources: int, stopping: Stopping, room: int) -> tuple[Floats, Floats]:
    def step(hubs: Floats) -> Floats:
        return matrix.transposed_times(matrix.times(hubs))

    hubs, goal = elementwise(np.asarray, np.broadcast_to(1.0, sources)), stopping.tol
    while True:
        goal = max(goal / 100, _FINEST_GOAL)
        if stopping.spare_iterations:
            hubs = top_eigenvector(step, hubs, goal, stopping, room)
        old_hubs = _shares(_without_noise(hubs))
        old_authorities = _shares(matrix.times(old_hubs))
        hubs = _shares(matrix.transposed_times(old_authorities))
        authorities = _shares(matrix.times(hubs))
        if stopping.is_met(max(l1_distance(hubs, old_hubs), l1_distance(authorities, old_authorities))):
            return authorities, hubs


def _without_noise(values: Floats) -> Floats:
    noise = _NOISE * values.max()
    return elementwise(lambda part: np.where(part > noise, part, 0), values, out=values)


def _shares(values: Floats) -> Floats:
    values /= total(values)
    return values


def _scaled(links: Adjacency) -> Adjacency:
    """Scale the weights so that the heaviest is 1, and their squares neither overflow nor vanish."""
    if (weights := links.weights) is None:
        return links
    peak = weights.max()
    return replace(
        links, weights=spooled((weights[s] / peak for s in spans(len(weights), BLOCK_LINKS)), float)
    )


def base_set(graph: Graph, root: Ints) -> Ints:
    """The root pages, all that they link to, and up to `INLINKS_PER_ROOT` that link to each, ascending.

    Where more link to a root page, a fixed hash of their names picks among them.
    """
    in_root = np.zeros(graph.node_count, bool)
    in_root[root] = True
    members = in_root.copy()
    for links in graph.inlinks.batches():
        members[links.rows[in_root[links.columns]]] = True
    is_crowded = graph.inlinks.degrees() > INLINKS_PER_ROOT
    members[graph.inlinks.links_of(np.flatnonzero(in_root & ~is_crowded)).columns] = True
    for page in np.flatnonzero(in_root & is_crowded).tolist():
        sources = graph.inlinks.row(page)
        hashes = hash_names(graph.nodes.names.take(sources))
        members[sources[np.argsort(hashes, kind="stable")[:INLINKS_PER_ROOT]]] = True
    return np.flatnonzero(members)
