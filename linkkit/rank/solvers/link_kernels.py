"""Compiled loops in floating point over a graph's own arrays.

A link from another site misses the cache, so each loop prefetches the sources. Indices are unsigned, which
spares numba its test for negative ones.
"""

from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit._runtime.jit import kernel, prefetch
from linkkit.graph import Adjacency

_LOOK_AHEAD = np.uint64(128)
_GROUP = np.uint64(16)


class Inlinks(NamedTuple):
    """An `Adjacency` with the sources as uint32. If it has no weights, they are empty."""

    offsets: Ints
    sources: Array
    weights: Floats

    @classmethod
    def of(cls, links: Adjacency) -> Self:
        weights = np.zeros(0) if links.weights is None else links.weights
        return cls(links.offsets, links.indices.view(np.uint32), weights)


@kernel
def sum_rows(links: Inlinks, values: Floats, result: Floats, rows: tuple[int, int]) -> None:
    """The matrix times `values`, in some rows. No term meets more than 18 roundings, however long its row.

    Links are added in groups, and the groups by Kahan's compensated summation.
    """
    last, is_weighted = np.uint64(len(links.sources) - 1), len(links.weights) > 0
    for row in range(np.uint64(rows[0]), np.uint64(rows[1])):
        start, stop = np.uint64(links.offsets[row]), np.uint64(links.offsets[row + np.uint64(1)])
        total = excess = 0.0
        while start < stop:
            group = 0.0
            for link in range(start, min(start + _GROUP, stop)):
                prefetch(values, links.sources[min(link + _LOOK_AHEAD, last)])
                value = values[links.sources[link]]
                group += links.weights[link] * value if is_weighted else value
            total, excess = _add(total, excess, group)
            start += _GROUP
        result[row] = total


@kernel
def sum_columns(links: Inlinks, sums: Floats, span: tuple[int, int]) -> None:
    """Add the weights of a span of links to their sources' compensated sums, which take two places each."""
    last = np.uint64(len(links.sources) - 1)
    for link in range(np.uint64(span[0]), np.uint64(span[1])):
        prefetch(sums, np.uint64(2) * links.sources[min(link + _LOOK_AHEAD, last)])
        total = np.uint64(2) * links.sources[link]
        excess = total + np.uint64(1)
        sums[total], sums[excess] = _add(sums[total], sums[excess], links.weights[link])


@kernel
def scatter(links: Inlinks, values: Floats, result: Floats) -> None:
    """Add the transposed weighted matrix times `values` to `result`."""
    for row, value in enumerate(values):
        for link in range(np.uint64(links.offsets[row]), np.uint64(links.offsets[row + 1])):
            result[links.sources[link]] += links.weights[link] * value


@kernel
def _add(total: float, excess: float, term: float) -> tuple[float, float]:
    """A step of Kahan's summation: the new total, and by how much rounding has made it too large."""
    term -= excess
    new_total = total + term
    return new_total, new_total - total - term
