"""PageRank, to a proven L1 error.

A true step of the surfer gives the answer and its bound. While the bound is too large, the scores are
corrected by the `e` that solves `e = Δ + dPe`, where Δ is what that step changed; the next true step
checks the result. So nothing about the correction needs to be trusted, and it is free to be quick.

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
from linkkit.rank.solvers.matrix import Walker, combine, dot, l1, walker_for
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.transition import Surfer, rounding_error

_BYTES_PER_NODE = 48
_BYTES_PER_LINKER = 112


class _Stride(NamedTuple):
    """What a few steps add to the correction, and what that takes from the residual."""

    gain: Floats
    drop: Floats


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
    _check(graph, damping, iterations, seeds)
    if not graph.node_count:
        return np.zeros(0)
    size = _BYTES_PER_NODE * graph.node_count + _BYTES_PER_LINKER * int(np.count_nonzero(graph.out_degrees))
    resources.require_memory(size, f"PageRank of {graph.node_count:,} nodes")
    surfer = Surfer(graph, damping, seeds)
    if iterations is not None:
        return _power_steps(surfer, iterations)
    with stopping.running():
        return _solve(surfer, stopping)


def _check(graph: Graph, damping: float, iterations: int | None, seeds: Floats | None) -> None:
    if iterations is not None and iterations < 0:
        raise UsageError(f"--iterations must be at least 0, not {iterations}")
    if not (0 <= damping < 1 or (damping == 1 and iterations is not None)):
        raise UsageError(f"--damping must be at least 0 and under 1, not {damping}")
    if seeds is not None and not (
        seeds.shape == (graph.node_count,) and seeds.any() and seeds.min() >= 0 and seeds.max() < math.inf
    ):
        raise UsageError("seeds must be a finite weight for each node, none negative and not all 0")


def _power_steps(surfer: Surfer, count: int) -> Floats:
    scores = np.full(len(surfer.teleport), 1 / len(surfer.teleport))
    with progress.task("PageRank", count) as advance:
        for _ in range(count):
            scores = surfer.step(scores[surfer.is_linker])
            advance(1)
    return scores


def _solve(surfer: Surfer, stopping: Stopping) -> Floats:
    rounding = rounding_error(len(surfer.teleport), surfer.damping)
    if stopping.tol < 1.2 * rounding:
        raise NotConvergedError(
            f"floating point cannot prove PageRank to within {stopping.tol:g} at damping {surfer.damping}; "
            f"raise --tol to {2 * rounding:.1e} or more"
        )
    start, walker = surfer.teleport[surfer.is_linker], None
    while True:
        scores = surfer.step(start)
        change = scores[surfer.is_linker] - start
        if stopping.is_met(surfer.error_after(change) + rounding):
            return scores
        if stopping.spare_iterations:
            walker = walker or walker_for(surfer.links, surfer.is_linker)
            change = _correction(surfer, walker, change, (stopping.tol - rounding) * 0.9, stopping)
            start = np.maximum((start + change) / _growth(surfer, change), 0)
        else:
            start += change


def _growth(surfer: Surfer, correction: Floats) -> float:
    """The sum of all nodes' scores, once the linkers' have had this correction."""
    return max(1 + surfer.damping * float(correction.sum()), 1 - surfer.damping)


def _correction(surfer: Surfer, walker: Walker, residual: Floats, goal: float, stopping: Stopping) -> Floats:
    """Solve `e = residual + dPe` by walking the residual along the links until too little of it is left.

    Each stride is blended with the one before to leave the least in L2 (Anderson acceleration), unless
    that leaves more in L1 than a plain stride is sure to.
    """
    correction, size, steps, last = np.zeros(len(residual)), l1(residual), walker.stride, None
    while steps := int(min(steps, stopping.spare_iterations)):
        plain = _Stride(*walker.walk(residual, surfer.shares, steps))
        for stride in (_blend([last, plain] if last else [plain], residual), plain):
            rest = residual - stride.drop
            if (rest_size := l1(rest)) <= surfer.damping**steps * size:
                break
        correction += stride.gain
        error = surfer.error_after(rest) / _growth(surfer, correction)
        stopping.count(steps, error)
        if error <= goal or rest_size >= size:
            break
        steps = min(math.ceil(steps * math.log(goal / error, rest_size / size)), walker.stride)
        residual, size, last = rest, rest_size, stride
    return correction


def _blend(strides: list[_Stride], residual: Floats) -> _Stride:
    gram = [[dot(one.drop, other.drop) for other in strides] for one in strides]
    weights = np.linalg.lstsq(gram, [dot(stride.drop, residual) for stride in strides])[0]
    return _Stride(*(combine(weights, vectors) for vectors in zip(*strides, strict=True)))
