"""Vector arithmetic, a block at a time on the thread pool.

No temporary is longer than a block, and results come from `arrays.zeros`, so vectors may outgrow memory.
The blocks have one fixed size, so neither threads nor the memory budget can change a bit.
"""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats, spans, zeros

R = TypeVar("R")

BLOCK = 1 << 16


def blockwise(function: Callable[..., R], *vectors: Array) -> list[R]:
    """What `function` returns for each block of these vectors."""
    if len(vectors[0]) <= BLOCK:
        return [function(*vectors)]
    blocks = spans(len(vectors[0]), BLOCK)
    return list(resources.imap(lambda block: function(*(vector[block] for vector in vectors)), blocks))


def elementwise(
    function: Callable[..., Array], *vectors: Array, out: Array | None = None, dtype: DTypeLike = float
) -> Array:
    """`function(*vectors)`, as a new vector or in `out`, which may be one of the vectors."""
    result = zeros(len(vectors[0]), dtype) if out is None else out
    blockwise(lambda target, *parts: np.copyto(target, function(*parts)), result, *vectors)
    return result


def total(values: Floats) -> float:
    """The sum: pairwise within each block, and exact across the blocks."""
    return math.fsum(blockwise(np.sum, values))


def l1(values: Floats) -> float:
    return math.fsum(blockwise(lambda part: np.abs(part).sum(), values))


def l1_distance(left: Floats, right: Floats) -> float:
    return math.fsum(blockwise(lambda one, other: np.abs(one - other).sum(), left, right))


def dot(left: Floats, right: Floats) -> float:
    """The dot product, without BLAS, whose last bits depend on its threads."""
    return math.fsum(blockwise(lambda *parts: np.einsum("i,i", *parts), left, right))


def add_multiple(target: Floats, weight: float, vector: Floats) -> None:
    """`target += weight * vector`."""
    blockwise(lambda part, other: np.add(part, weight * other, out=part), target, vector)


def combine(weights: Iterable[float], vectors: Iterable[Floats]) -> Floats:
    """The weighted sum, taking one vector at a time. There may be more vectors than weights."""
    terms = zip(weights, vectors, strict=False)
    first_weight, first = next(terms)
    result = elementwise(lambda part: first_weight * part, first)
    for weight, vector in terms:
        add_multiple(result, weight, vector)
    return result


def selected(values: Array, places: Bools) -> Array:
    """`values[places]`."""
    result = unfilled = zeros(int(np.count_nonzero(places)), values.dtype)
    for block in spans(len(places), BLOCK):
        part = values[block][places[block]]
        unfilled[: len(part)] = part
        unfilled = unfilled[len(part) :]
    return result


def scattered(values: Array, places: Bools) -> Array:
    """A vector with `values` where `places` is true, and 0 elsewhere."""
    result = zeros(len(places), values.dtype)
    result[places] = values
    return result
