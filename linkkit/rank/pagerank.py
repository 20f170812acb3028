"""PageRank (Page, Brin, Motwani and Winograd 1999), plain or personalised, to a proven L1 error.

The method is iterative refinement. One power step gives the answer and a bound on its error. While the
bound is too large, the scores are corrected by the `e` that solves `e = Δ + dPe`, where Δ is what that step
changed, and the next power step checks the result. So the correction need not be trusted, and is free to
be quick.

The correction is a polynomial in P. Unlike a Gauss-Seidel sweep, it knows no order of the nodes: pages in
symmetric positions stay equal, and pages that no seed reaches stay at 0.
"""

import math
from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Floats
from linkkit.errors import NotConvergedError, UsageError
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.solvers.matrix import Propagator, propagator_for
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.transition import Transition, rounding_error
from linkkit.rank.solvers.vectors import combine, dot, l1

_BYTES_PER_NODE = 64
_BYTES_PER_SOURCE = 112


class _Update(NamedTuple):
    """What a few steps add to the correction, and what that takes from the residual."""

    added: Floats
    removed: Floats


def pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    iterations: int | None = None,
    max_iterations: int | None = None,
    seeds: Floats | None = None,
) -> Floats:
    """Each node's PageRank. The scores sum to 1 and are within `tol` of the truth in L1.

    `seeds` holds each node's teleport weight, at any scale. `iterations` asks for exactly that many power
    steps from uniform instead. `max_iterations` limits the passes over the links.
    """
    stopping = Stopping("PageRank", tol, max_iterations)
    check_parameters(damping, iterations)
    if seeds is not None and not (
        seeds.shape == (graph.node_count,) and seeds.any() and seeds.min() >= 0 and seeds.max() < math.inf
    ):
        raise UsageError("`seeds` must be a finite weight for each node, none negative and not all 0")
    if not graph.node_count:
        return np.zeros(0)
    size = _BYTES_PER_NODE * graph.node_count + _BYTES_PER_SOURCE * int(np.count_nonzero(graph.out_degrees))
    resources.require_memory(size, f"PageRank of {graph.node_count:,} nodes")
    walk = Transition(graph, damping, seeds)
    if iterations is not None:
        return _power_steps(walk, iterations)
    with stopping.running():
        return _solve(walk, stopping)


def check_parameters(damping: float, iterations: int | None) -> None:
    if iterations is not None and iterations < 0:
        raise UsageError(f"`iterations` must be at least 0, not {iterations}")
    if not (0 <= damping < 1 or (damping == 1 and iterations is not None)):
        raise UsageError(f"`damping` must be at least 0 and under 1, not {damping}")


def _power_steps(walk: Transition, count: int) -> Floats:
    scores = np.full(len(walk.teleport), 1 / len(walk.teleport))
    with progress.task("PageRank", count) as advance:
        for _ in range(count):
            scores = walk.step(scores[walk.is_source])
            advance(1)
    return scores


def _solve(walk: Transition, stopping: Stopping) -> Floats:
    rounding = rounding_error(len(walk.teleport), walk.damping)
    if stopping.tol < 1.2 * rounding:
        raise NotConvergedError(
            f"floating point cannot prove PageRank to within {stopping.tol:g} at damping {walk.damping}; "
            f"raise `tol` to {2 * rounding:.1e} or more"
        )
    start, links = walk.teleport[walk.is_source], None
    while True:
        scores = walk.step(start)
        change = scores[walk.is_source] - start
        if stopping.is_met(walk.error_after(change) + rounding):
            return scores
        del scores
        if stopping.spare_iterations:
            links = links or propagator_for(walk.links, walk.is_source)
            change = _correction(walk, links, change, (stopping.tol - rounding) * 0.9, stopping)
            start = np.maximum((start + change) / _total_after(walk, change), 0)
        else:
            start += change


def _total_after(walk: Transition, correction: Floats) -> float:
    """The sum of all nodes' scores, once the sources' scores have had this correction."""
    return max(1 + walk.damping * float(correction.sum()), 1 - walk.damping)


def _correction(
    walk: Transition, links: Propagator, residual: Floats, goal: float, stopping: Stopping
) -> Floats:
    """Solve `e = residual + dPe` by pushing the residual along the links until too little of it is left.

    Each update is mixed with the one before to leave the least in L2 (Anderson acceleration), unless
    that leaves more in L1 than a plain update is sure to.
    """
    correction, size, steps, last = np.zeros(len(residual)), l1(residual), links.steps_per_call, None
    while steps := int(min(steps, stopping.spare_iterations)):
        plain = _Update(*links.propagate(residual, walk.shares, steps))
        for update in (_best_mixture([last, plain] if last else [plain], residual), plain):
            rest = residual - update.removed
            if (rest_size := l1(rest)) <= walk.damping**steps * size:
                break
        correction += update.added
        error = walk.error_after(rest) / _total_after(walk, correction)
        stopping.count(steps, error)
        if error <= goal or rest_size >= size:
            break
        steps = min(math.ceil(steps * math.log(goal / error, rest_size / size)), links.steps_per_call)
        residual, size, last = rest, rest_size, update
    return correction


def _best_mixture(updates: list[_Update], residual: Floats) -> _Update:
    """The weighted sum of these updates that leaves the least residual, by least squares."""
    gram = [[dot(one.removed, other.removed) for other in updates] for one in updates]
    weights = np.linalg.lstsq(gram, [dot(update.removed, residual) for update in updates])[0]
    return _Update(*(combine(weights, vectors) for vectors in zip(*updates, strict=True)))
