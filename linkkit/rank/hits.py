"""Kleinberg's hubs and authorities, and the base set that he ranks."""

import itertools
import math

import numpy as np

from linkkit.arrays import Floats, Ints
from linkkit.errors import NotConvergedError, UsageError
from linkkit.graph import Graph
from linkkit.rank import TOLERANCE
from linkkit.urls.names import hash_names

INLINKS_PER_ROOT = 50


def hits(graph: Graph, *, tol: float = TOLERANCE, max_iterations: int | None = None) -> tuple[Floats, Floats]:
    """Each node's authority and hub score: the limit from equal hubs. All are 0 if there are no links."""
    if not 0 < tol < math.inf:
        raise UsageError(f"--tol must be above 0, not {tol}")
    matrix = graph.inlinks.to_scipy()
    authorities = np.zeros(graph.node_count)
    if not matrix.data.any():
        return authorities, authorities.copy()
    matrix.data = matrix.data / matrix.data.max()
    hubs = np.full(graph.node_count, 1 / graph.node_count)
    for count in itertools.count(1):
        before = authorities, hubs
        authorities = matrix @ hubs
        authorities /= authorities.sum()
        hubs = matrix.T @ authorities
        hubs /= hubs.sum()
        if max(np.abs(authorities - before[0]).sum(), np.abs(hubs - before[1]).sum()) < tol:
            break
        if count == (max_iterations or 100_000):
            raise NotConvergedError(f"HITS has not settled after {count} iterations; raise --tol")
    return authorities, hubs


def base_set(graph: Graph, root: Ints) -> Ints:
    """The root pages, all that they link to, and up to `INLINKS_PER_ROOT` that link to each, ascending.

    Where more link to a root page, a fixed hash of their names picks among them.
    """
    in_root = np.zeros(graph.node_count, bool)
    in_root[root] = True
    members = in_root.copy()
    for links in graph.inlinks.batches():
        members[links.rows[in_root[links.columns]]] = True
    for page in np.flatnonzero(in_root):
        sources = graph.inlinks.row(page)
        if len(sources) > INLINKS_PER_ROOT:
            hashes = hash_names(graph.nodes.names.take(sources))
            sources = sources[np.argsort(hashes, kind="stable")[:INLINKS_PER_ROOT]]
        members[sources] = True
    return np.flatnonzero(members)
