"""The tuned products: exact sums over runs of consecutive sources.

In node order a page's inlinks come in runs, since a site's pages share templates. The sum over a run is
the difference of two prefix sums, whatever its length. In floating point that difference would cancel, so
a vector is first rounded to 64-bit integers, scaled to leave room for its L1 norm. From there every sum is
exact, in any order: threads cannot change a bit, and nodes in symmetric positions stay exactly equal.

It needs 8 bytes for each run and a few vectors, all of which may spill to disk.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats, Ints, Spool, read_only, spans, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers import run_kernels as kernels
from linkkit.rank.solvers.run_kernels import CHUNK, Runs
from linkkit.rank.solvers.vectors import BLOCK, elementwise, fixed_point_scale, l1

_BLOCK_LINKS = 1 << 18
# Each thread of a transposed product needs a vector of its own.
_MOST_COPIES = 4


class _RunRows:
    def __init__(self, inlinks: Adjacency, is_source: Bools, wanted_rows: Bools) -> None:
        self._source_count = int(np.count_nonzero(is_source))
        self._slot_count = self._source_count + self._source_count // CHUNK + 1
        slots = _slots_of(is_source)

        def find(block: slice) -> tuple[Ints, Array]:
            offsets = inlinks.offsets[block.start : block.stop + 1]
            sources = inlinks.indices[offsets[0] : offsets[-1]].view(np.uint32)
            wanted = wanted_rows[block].copy()
            return kernels.find_runs(offsets - offsets[0], read_only(sources), wanted, slots)

        offsets, bounds = Spool(np.int64), Spool(np.uint32)
        offsets.append(np.zeros(1, np.int64))
        for block_counts, block_bounds in resources.imap(find, inlinks.blocks(_BLOCK_LINKS)):
            offsets.append(len(bounds) // 2 + np.cumsum(block_counts, dtype=np.int64))
            bounds.append(block_bounds)
        self._runs = Runs(offsets.finish(), bounds.finish())
        self._row_count = len(self._runs.offsets) - 1

    def _parts(self, count: int) -> list[tuple[int, int]]:
        """Ranges of whole chunks of rows, of about equal work. A row costs about as much as two runs."""
        starts = np.arange(0, self._row_count, CHUNK)
        work = self._runs.offsets[starts] + 2 * starts
        cuts = starts[np.searchsorted(work, np.arange(count) * work[-1] // count)]
        return list(pairwise([*np.unique(cuts).tolist(), self._row_count]))

    def _prefix_sums(self, values: Floats, scale: float) -> Ints:
        sums = zeros(self._slot_count, np.int64)
        blocks = ((span.start, span.stop) for span in spans(len(values), 4 * BLOCK))
        resources.run_all(partial(kernels.accumulate, values, scale, sums), blocks)
        return sums


def _slots_of(is_source: Bools) -> Array:
    """Each source's place in the prefix sums. No link reads what the other nodes get."""
    slots, before = zeros(len(is_source), np.uint32), 0
    for block in spans(len(is_source), BLOCK):
        columns = before + np.cumsum(is_source[block]) - 1
        slots[block], before = columns + columns // CHUNK, columns[-1] + 1
    return slots


class RunMatrix(_RunRows):
    """A `Matrix`."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        super().__init__(inlinks, is_source, np.broadcast_to(True, inlinks.node_count))

    def times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._row_count)
        gather = partial(kernels.gather, self._runs, self._prefix_sums(values, scale), scale, result)
        resources.run_all(gather, self._parts(resources.threads()))
        return result

    def transposed_times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._source_count)

        def scatter(rows: kernels.RowRange) -> Ints:
            changes = zeros(self._slot_count, np.int64)
            kernels.scatter(self._runs, values, scale, changes, rows)
            return changes

        changes, *others = resources.imap(scatter, self._parts(min(resources.threads(), _MOST_COPIES)))
        for other in others:
            changes += other
        kernels.integrate(changes, scale, result)
        return result


class RunPropagator(_RunRows):
    """A `Propagator`. It leaves out the rows of dangling nodes, from which nothing comes back."""

    steps_per_call = 12

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        super().__init__(inlinks, is_source, is_source)

    def propagate(self, mass: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        scale, parts = fixed_point_scale(steps * l1(mass)), self._parts(resources.threads())
        sums, next_sums = (
            self._prefix_sums(elementwise(np.multiply, mass, shares), scale),
            zeros(self._slot_count, np.int64),
        )
        moved, arrived = elementwise(np.asarray, mass), zeros(len(mass))
        for _ in range(steps - 1):
            step = partial(kernels.step, self._runs, sums, scale, mass, shares, moved, next_sums)
            resources.run_all(step, parts)
            sums, next_sums = next_sums, sums
        resources.run_all(partial(kernels.gather, self._runs, sums, scale, arrived), parts)
        return moved, elementwise(np.subtract, moved, arrived, out=arrived)
