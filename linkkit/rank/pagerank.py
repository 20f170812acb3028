"""PageRank (Page, Brin, Motwani and Winograd 1999), plain or personalised, to a proven L1 error.

The method is iterative refinement. One power step gives the answer and a bound on its error. While the
bound is too large, the scores are corrected by the `e` that solves `e = Δ + dPe`, where Δ is what that step
changed, and the next power step checks the result. So the correction need not be trusted, and is free to
be quick.

The correction is a polynomial in P. Unlike a Gauss-Seidel sweep, it knows no order of the nodes: pages in
symmetric positions stay equal, and pages that no seed reaches stay at 0.
"""

import math
from functools import cache, partial

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats
from linkkit.errors import NotConvergedError, UsageError
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.solvers.mixing import MOST_STEPS, Mixer, Propagator, propagator_for
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.transition import Transition, rounding_error
from linkkit.rank.solvers.vectors import add_multiple, elementwise, l1, selected, total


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
    goal = (stopping.tol - rounding) * 0.9
    start = selected(walk.teleport, walk.is_source)
    propagator = cache(partial(propagator_for, walk))
    # Solving from 0 is quicker than correcting the teleport, whose errors would go round short cycles.
    if walk.damping * total(start) > goal and stopping.spare_iterations:
        start = _corrected(walk, propagator(), None, start, goal, stopping)
    while True:
        scores = walk.step(start)
        change = selected(scores, walk.is_source)
        change -= start
        if stopping.is_met(walk.error_after(l1(change), total(change)) + rounding):
            return scores
        del scores
        if stopping.spare_iterations:
            start = _corrected(walk, propagator(), start, change, goal, stopping)
        else:
            start += change


def _corrected(
    walk: Transition, links: Propagator, start: Floats | None, change: Floats, goal: float, stopping: Stopping
) -> Floats:
    """Correct the sources' scores by the `e` that solves `e = change + dPe`. No `start` means all 0.

    `change` is what a step makes to them. It is overwritten.
    """

    def total_after(correction_sum: float) -> float:
        """The sum of all nodes' scores, once the sources' scores are corrected."""
        return max(1 + walk.damping * correction_sum, 1 - walk.damping)

    mixer = Mixer(walk, links, change)
    error, rate = walk.error_after(mixer.residual_norm, mixer.residual_norm), math.log(walk.damping)
    while (size := mixer.residual_norm) and stopping.spare_iterations:
        steps = math.ceil(min(max(math.log(goal / error) / rate, 1), MOST_STEPS, stopping.spare_iterations))
        left = mixer.advance(steps)
        error = walk.error_after(left.residual_norm, left.residual_sum) / total_after(left.correction_sum)
        stopping.count(steps, error)
        if error <= goal or left.residual_norm >= size:
            break
        rate = math.log(left.residual_norm / size) / steps
    scores, whole = mixer.correction, total_after(total(mixer.correction))
    if start is not None:
        add_multiple(scores, 1, start)
    return elementwise(lambda part: np.maximum(part / whole, 0), scores, out=scores)
