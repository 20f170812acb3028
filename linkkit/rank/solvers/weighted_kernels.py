"""The compiled loops behind `weighted`.

Indices are unsigned, which spares numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit._runtime.jit import kernel, leaf, prefetch

_LOOK_AHEAD = 128


class WeightedRows(NamedTuple):
    """An `Adjacency` of inlinks, with the sources as uint32."""

    offsets: Ints
    sources: Array
    weights: Floats


@kernel
def gather(links: WeightedRows, values: Floats, rows: Array, result: Floats) -> None:
    """Set `result` to the weighted sums of `values` over these rows."""
    for place, row in enumerate(rows):
        result[place] = _row_sum(links, values, row)


@kernel
def step(
    links: WeightedRows,
    carried: Floats,
    next_carried: Floats,
    rows: Array,
    mass: Floats,
    shares: Floats,
    moved: Floats,
) -> None:
    """In one pass, set `moved` to `mass` plus the rows' sums, and their nodes to carry `moved * shares`."""
    for place, row in enumerate(rows):
        moved[place] = value = mass[place] + _row_sum(links, carried, row)
        next_carried[row] = value * shares[place]


@kernel
def scatter(links: WeightedRows, values: Floats, result: Floats) -> None:
    """The transpose of `gather` over all rows, added to `result`."""
    for row, value in enumerate(values):
        for link in range(np.uint64(links.offsets[row]), np.uint64(links.offsets[row + 1])):
            result[links.sources[link]] += links.weights[link] * value


@leaf
def _row_sum(links: WeightedRows, values: Floats, row: int) -> float:
    total, last = 0.0, np.uint64(len(links.sources) - 1)
    for link in range(np.uint64(links.offsets[row]), np.uint64(links.offsets[np.uint64(row + 1)])):
        # A link from another site misses the cache.
        prefetch(values, links.sources[min(link + np.uint64(_LOOK_AHEAD), last)])
        total += links.weights[link] * values[links.sources[link]]
    return total
