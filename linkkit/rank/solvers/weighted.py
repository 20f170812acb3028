"""The tuned products for weighted links, which read the graph's own arrays and prefetch the sources.

One thread adds each row from left to right, so threads cannot change a bit.
"""

from functools import partial

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Floats, read_only, spans, spooled, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers import weighted_kernels as kernels
from linkkit.rank.solvers.vectors import BLOCK, blockwise, elementwise, scattered, selected


class WeightedMatrix:
    """A `Matrix`."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._links, self._is_source = _rows_of(inlinks), is_source
        self._nodes = _ids_of(np.broadcast_to(True, len(is_source)))

    def times(self, values: Floats) -> Floats:
        result = zeros(len(self._nodes))
        gather = partial(kernels.gather, self._links, scattered(values, self._is_source))
        blockwise(gather, self._nodes, result)
        return result

    def transposed_times(self, values: Floats) -> Floats:
        result = zeros(len(self._nodes))
        kernels.scatter(self._links, values, result)
        return selected(result, self._is_source)


class WeightedPropagator:
    """A `Propagator`. It leaves out the rows of dangling nodes, from which nothing comes back."""

    steps_per_call = 12

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._links, self._is_source, self._sources = _rows_of(inlinks), is_source, _ids_of(is_source)

    def propagate(self, mass: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        carried = scattered(elementwise(np.multiply, mass, shares), self._is_source)
        next_carried, moved, arrived = zeros(len(carried)), elementwise(np.asarray, mass), zeros(len(mass))
        for _ in range(steps - 1):
            step = partial(kernels.step, self._links, carried, next_carried)
            blockwise(step, self._sources, mass, shares, moved)
            carried, next_carried = next_carried, carried
        blockwise(partial(kernels.gather, self._links, carried), self._sources, arrived)
        return moved, elementwise(np.subtract, moved, arrived, out=arrived)


def _rows_of(inlinks: Adjacency) -> kernels.WeightedRows:
    assert inlinks.weights is not None
    arrays = inlinks.offsets, inlinks.indices.view(np.uint32), inlinks.weights
    return kernels.WeightedRows(*map(read_only, arrays))


def _ids_of(is_wanted: Bools) -> Array:
    blocks = spans(len(is_wanted), BLOCK)
    return spooled((block.start + np.flatnonzero(is_wanted[block]) for block in blocks), np.uint32)
