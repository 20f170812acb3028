"""Vector arithmetic that gives the same bits on any number of threads."""

import math
from collections.abc import Iterable

import numpy as np

from linkkit._runtime.arrays import Bools, Floats


def dot(left: Floats, right: Floats) -> float:
    """The dot product, without BLAS, whose last bits depend on its threads."""
    return float(np.einsum("i,i", left, right))


def l1(values: Floats) -> float:
    return float(np.abs(values).sum())


def combine(weights: Iterable[float], vectors: Iterable[Floats]) -> Floats:
    """The weighted sum. There may be more vectors than weights."""
    terms = (weight * vector for weight, vector in zip(weights, vectors, strict=False))
    total = next(terms)
    for term in terms:
        total += term
    return total


def scattered(values: Floats, places: Bools) -> Floats:
    """A vector with `values` where `places` is true, and 0 elsewhere."""
    vector = np.zeros(len(places))
    vector[places] = values
    return vector


def fixed_point_scale(norm: float) -> float:
    """A power of two that brings this L1 norm just under 2**62, so that sums fit in 64-bit integers."""
    return math.ldexp(1, min(62 - math.frexp(norm)[1], 1000))
