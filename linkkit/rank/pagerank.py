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

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats, zeros
from linkkit.errors import NotConvergedError, UsageError
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.solvers.matrix import Propagator, propagator_for
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.transition import Transition, rounding_error
from linkkit.rank.solvers.vectors import add_multiple, blockwise, elementwise, l1, selected, total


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
    scores = elementwise(np.asarray, np.broadcast_to(1 / len(walk.teleport), len(walk.teleport)))
    with progress.task("PageRank", count) as advance:
        for _ in range(count):
            scores = walk.step(selected(scores, walk.is_source))
            advance(1)
    return scores


def _solve(walk: Transition, stopping: Stopping) -> Floats:
    rounding = rounding_error(len(walk.teleport), walk.damping)
    if stopping.tol < 1.2 * rounding:
        raise NotConvergedError(
            f"floating point cannot prove PageRank to within {stopping.tol:g} at damping {walk.damping}; "
            f"raise `tol` to {2 * rounding:.1e} or more"
        )
    start, links = selected(walk.teleport, walk.is_source), None
    while True:
        scores = walk.step(start)
        change = selected(scores, walk.is_source)
        change -= start
        if stopping.is_met(walk.error_after(change) + rounding):
            return scores
        del scores
        if stopping.spare_iterations:
            links = links or propagator_for(walk.links, walk.is_source)
            change = _correction(walk, links, change, (stopping.tol - rounding) * 0.9, stopping)
            start += change
            start /= _total_after(walk, change)
            np.maximum(start, 0, out=start)
        else:
            start += change


def _total_after(walk: Transition, correction: Floats) -> float:
    """The sum of all nodes' scores, once the sources' scores have had this correction."""
    return max(1 + walk.damping * total(correction), 1 - walk.damping)


def _correction(
    walk: Transition, links: Propagator, residual: Floats, goal: float, stopping: Stopping
) -> Floats:
    """Solve `e = residual + dPe` by pushing the residual along the links until too little of it is left.

    Each update is mixed with the one before to leave the least in L2 (Anderson acceleration), unless
    that leaves more in L1 than a plain update is sure to. `residual` is overwritten.
    """
    correction, size, steps = zeros(len(residual)), l1(residual), links.steps_per_call
    last: _Update | None = None
    while steps := int(min(steps, stopping.spare_iterations)):
        update = _Update(*links.propagate(residual, walk.shares, steps))
        _mix(update, last or update, residual, walk.damping**steps * size)
        add_multiple(correction, 1, update.added)
        add_multiple(residual, -1, update.removed)
        rest_size, error = l1(residual), walk.error_after(residual) / _total_after(walk, correction)
        stopping.count(steps, error)
        if error <= goal or rest_size >= size:
            break
        steps = min(math.ceil(steps * math.log(goal / error, rest_size / size)), links.steps_per_call)
        size, last = rest_size, update
    return correction


def _mix(update: _Update, last: _Update, residual: Floats, most_left: float) -> None:
    """Turn `update` into the weighted sum of itself and `last` that leaves the least residual in L2.

    It stays as it is if that sum would leave more than `most_left` in L1.
    """

    def products(*parts: Floats) -> list[list[float]]:
        return [[np.einsum("i,i", one, other) for other in parts] for one in parts[:2]]

    def mixed(new: Floats, old: Floats) -> Floats:
        return np.asarray(new_weight * new + old_weight * old)

    def left(new: Floats, old: Floats, part: Floats) -> float:
        return l1(part - mixed(new, old))

    vectors = update.removed, last.removed, residual
    normal_equations = np.sum(blockwise(products, *vectors), axis=0)
    new_weight, old_weight = np.linalg.lstsq(normal_equations[:, :2], normal_equations[:, 2])[0]
    if sum(blockwise(left, *vectors)) <= most_left:
        for new, old in zip(update, last, strict=True):
            elementwise(mixed, new, old, out=new)
