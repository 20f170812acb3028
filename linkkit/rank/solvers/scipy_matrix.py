"""The link matrix in scipy's sparse arrays, for graphs too small to pay for compiling kernels.

Each block of rows is a `csr_array` over the graph's own arrays, so no link is copied. The blocks depend on
the graph alone and their results are joined in order, so threads cannot change a bit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats
from linkkit.graph import Adjacency
from linkkit.rank.solvers.transition import Transition
from linkkit.rank.solvers.vectors import fixed_point_scale, l1, scattered

_BLOCK_LINKS = 1 << 19


class _RowBlock(NamedTuple):
    rows: slice
    matrix: csr_array


class ScipyMatrix:
    """A `Matrix`. Without weights it adds in fixed point, which is exact however long a row is."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._is_source, self._is_weighted = is_source, inlinks.weights is not None
        self._blocks = _row_blocks(inlinks)

    def times(self, values: Floats) -> Floats:
        def product(vector: Array) -> Array:
            return np.concatenate(list(resources.imap(lambda block: block.matrix @ vector, self._blocks)))

        return self._apply(product, scattered(values, self._is_source))

    def transposed_times(self, values: Floats) -> Floats:
        def product(vector: Array) -> Array:
            return np.asarray(sum(vector[rows] @ matrix for rows, matrix in self._blocks))

        return self._apply(product, values)[self._is_source]

    def _apply(self, product: Callable[[Array], Array], values: Floats) -> Floats:
        if self._is_weighted:
            return product(values)
        scale = fixed_point_scale(l1(values))
        return product(np.rint(values * scale).astype(np.int64)) / scale


class ScipyPropagator:
    """The plain twin of `TunedPropagator`."""

    def __init__(self, walk: Transition) -> None:
        self._matrix, self._shares = ScipyMatrix(walk.links, walk.is_source), walk.shares
        self._sources = np.flatnonzero(walk.is_source)

    def __call__(self, mass: Floats, _norm: float, vectors: Floats) -> None:
        for vector in vectors:
            mass = vector[:] = self._matrix.times(mass * self._shares)[self._sources]


def _row_blocks(links: Adjacency) -> list[_RowBlock]:
    """Blocks of about `_BLOCK_LINKS` links. Those without weights share one array of ones."""
    ranges = [(rows, links.offsets[rows.start : rows.stop + 1]) for rows in links.blocks(_BLOCK_LINKS)]
    longest = max((offsets[-1] - offsets[0] for _, offsets in ranges), default=0)
    ones = np.ones(longest if links.weights is None else 0, np.int64)
    blocks = []
    for rows, offsets in ranges:
        span = slice(offsets[0], offsets[-1])
        # The constructor would copy slices of larger arrays, so they are put in afterwards.
        matrix = csr_array((len(offsets) - 1, links.node_count))
        matrix.indptr, matrix.indices = (offsets - span.start).astype(np.int32), links.indices[span]
        matrix.data = ones[: span.stop - span.start] if links.weights is None else links.weights[span]
        blocks.append(_RowBlock(rows, matrix))
    return blocks
