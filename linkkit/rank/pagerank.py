"""PageRank: the x that sums to 1 and that a step of the random surfer leaves as it is."""

import itertools
import math
from dataclasses import replace

import numpy as np

from linkkit.arrays import Floats, spooled
from linkkit.errors import NotConvergedError, UsageError
from linkkit.graph import Adjacency, Graph
from linkkit.rank import DAMPING, TOLERANCE


def pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    iterations: int | None = None,
    max_iterations: int | None = None,
    seeds: Floats | None = None,
) -> Floats:
    """Each node's PageRank, within `tol` of the truth in L1."""
    if not 0 <= damping < 1:
        raise UsageError(f"--damping must be at least 0 and under 1, not {damping}")
    if not 0 < tol < math.inf:
        raise UsageError(f"--tol must be above 0, not {tol}")
    if not graph.node_count:
        return np.zeros(0)
    teleport = np.ones(graph.node_count) if seeds is None else seeds / seeds.max()
    teleport /= teleport.sum()
    links, shares = _shares(graph)
    matrix = links.to_scipy()

    def step(scores: Floats) -> Floats:
        followed: Floats = matrix @ (scores * shares) * damping
        return followed + (1 - float(followed.sum())) * teleport

    if iterations is not None:
        scores = np.full(graph.node_count, 1 / graph.node_count)
        for _ in range(iterations):
            scores = step(scores)
        return scores
    scores, least = teleport, math.inf
    for count in itertools.count(1):
        previous, scores = scores, step(scores)
        error = (float(np.abs(scores - previous).sum()) * damping + 1e-15) / (1 - damping)
        if error <= tol:
            break
        if count == max_iterations or error >= least:
            raise NotConvergedError(f"PageRank is within {error:.1e} after {count} iterations; raise --tol")
        least = error
    return scores


def _shares(graph: Graph) -> tuple[Adjacency, Floats]:
    links = graph.inlinks
    totals = graph.out_degrees.astype(float)
    if links.weights is not None:
        peaks, totals = np.zeros(graph.node_count), np.zeros(graph.node_count)
        np.maximum.at(peaks, links.indices, links.weights)
        peaks[peaks == 0] = 1
        weights = spooled([links.weights / peaks[links.indices]], float)
        np.add.at(totals, links.indices, weights)
        links = replace(links, weights=weights)
    return links, np.divide(1, totals, out=totals, where=totals > 0)
