"""The link matrix in scipy's sparse arrays, for graphs too small to pay for compiling kernels.

Each block of rows is a `csr_array` over the graph's own arrays, so no link is copied. The blocks depend on
the graph alone and their results are joined in order, so threads cannot change a bit.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats
from linkkit.graph import Adjacency
from linkkit.rank.solvers.matrix import Update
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
        self._blocks = _row_blocks(inlinks, np.int64)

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
    """A `Propagator`."""

    steps_per_call = 12

    def __init__(self, walk: Transition) -> None:
        self._is_source, self._blocks = walk.is_source, _row_blocks(walk.links, np.float64)
        self._shares = scattered(walk.shares, walk.is_source)

    def propagate(self, mass: Floats, norm: float, steps: int, update: Update) -> None:
        mass, shares = scattered(mass, self._is_source), self._shares
        total, carried, next_carried = mass.copy(), mass * shares, np.empty_like(mass)

        def step(carried: Floats, next_carried: Floats, block: _RowBlock) -> None:
            rows, matrix = block
            np.add(mass[rows], matrix @ carried, out=total[rows])
            np.multiply(total[rows], shares[rows], out=next_carried[rows])

        def last_step(block: _RowBlock) -> None:
            np.subtract(total[block.rows], block.matrix @ carried, out=mass[block.rows])

        for _ in range(steps - 1):
            resources.run_all(partial(step, carried, next_carried), self._blocks)
            carried, next_carried = next_carried, carried
        resources.run_all(last_step, self._blocks)
        update.added[:], update.removed[:] = total[self._is_source], mass[self._is_source]


def _row_blocks(links: Adjacency, unit: DTypeLike) -> list[_RowBlock]:
    """Blocks of about `_BLOCK_LINKS` links. Those without weights share one array of ones, of type `unit`."""
    ranges = [(rows, links.offsets[rows.start : rows.stop + 1]) for rows in links.blocks(_BLOCK_LINKS)]
    longest = max((offsets[-1] - offsets[0] for _, offsets in ranges), default=0)
    ones = np.ones(longest if links.weights is None else 0, unit)
    blocks = []
    for rows, offsets in ranges:
        span = slice(offsets[0], offsets[-1])
        # The constructor would copy slices of larger arrays, so they are put in afterwards.
        matrix = csr_array((len(offsets) - 1, links.node_count))
        matrix.indptr, matrix.indices = (offsets - span.start).astype(np.int32), links.indices[span]
        matrix.data = ones[: span.stop - span.start] if links.weights is None else links.weights[span]
        blocks.append(_RowBlock(rows, matrix))
    return blocks
