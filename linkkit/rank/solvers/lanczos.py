"""The limit of the power method, found sooner by Lanczos's three-term recurrence (Lanczos 1950).

Every vector here is a polynomial in the operator applied to the start. So where the top eigenvalue is
repeated, the result is the start's own part of its eigenspace, as the power method's limit is.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import eigh_tridiagonal

from linkkit._runtime.arrays import Floats
from linkkit.rank.solvers.stopping import Stopping
from linkkit.rank.solvers.vectors import add_multiple, combine, dot

Operator = Callable[[Floats], Floats]


def top_eigenvector(operator: Operator, start: Floats, goal: float, stopping: Stopping, room: int) -> Floats:
    """For a positive semidefinite operator, a vector whose relative residual in L2 is under `goal`.

    Up to `room` vectors of the basis are kept. If there are more, all are made again, to the same bits.
    """
    kept: list[Floats] = []
    diagonal: list[float] = []
    off_diagonal: list[float] = []
    next_check = 1
    for size, (vector, alpha, beta) in enumerate(_recurrence(operator, start), 1):
        if size <= room:
            kept.append(vector)
        diagonal.append(alpha)
        is_last = stopping.spare_iterations <= 1
        if size >= next_check or is_last or beta < 1e-6 * diagonal[0]:
            next_check = size + size // 16 + 1  # a check takes time in proportion to the size
            weights, residual = _ritz_pair(diagonal, off_diagonal, beta)
        stopping.count(1, residual * stopping.tol / goal)
        if is_last or residual < goal:
            break
        off_diagonal.append(beta)
    basis = kept if size <= room else (vector for vector, *_ in _recurrence(operator, start))
    result = combine(weights, basis)
    # A long basis is no longer orthogonal, so the weights alone do not tell the result's sign.
    return result if dot(result, start) > 0 else np.negative(result, out=result)


def _recurrence(operator: Operator, start: Floats) -> Iterator[tuple[Floats, float, float]]:
    """Each vector of the basis, with its entries on and beside the tridiagonal matrix's diagonal."""
    previous, vector, beta = start, combine([dot(start, start) ** -0.5], [start]), 0.0
    while True:
        image = operator(vector)
        add_multiple(image, -beta, previous)
        alpha = dot(image, vector)
        add_multiple(image, -alpha, vector)
        beta = float(np.sqrt(dot(image, image)))
        yield vector, alpha, beta
        image /= beta
        previous, vector = vector, image


def _ritz_pair(diagonal: list[float], off_diagonal: list[float], beta: float) -> tuple[Floats, float]:
    """The best vector's weights in the basis, and its relative residual."""
    top = len(diagonal) - 1
    (value,), vectors = eigh_tridiagonal(diagonal, off_diagonal, select="i", select_range=(top, top))
    weights = vectors[:, 0]
    return weights, beta * abs(weights[-1]) / value
