"""The tuned products for links without weights: exact sums over runs of consecutive sources."""

from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats, Ints, spans, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers import term_kernels as kernels
from linkkit.rank.solvers import terms
from linkkit.rank.solvers.vectors import BLOCK, fixed_point_scale, l1

# Each thread of a transposed product needs a vector of its own.
_MOST_COPIES = 4


class RunMatrix:
    """A `Matrix`."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._row_count, self._source_count = inlinks.node_count, int(np.count_nonzero(is_source))
        self._slot_count = terms.slot_count(self._source_count)
        slots, every_row = terms.slots_of(is_source), np.broadcast_to(True, self._row_count)

        def find(block: slice) -> terms.TermBlock:
            return terms.runs_in(terms.rows_in(inlinks, every_row, block), slots)

        self._runs = terms.joined(resources.imap(find, terms.blocks_of(inlinks)))

    def times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._row_count)
        sums, ones = zeros(self._slot_count, np.int64), np.broadcast_to(1.0, len(values))
        sources = ((span.start, span.stop) for span in spans(len(values), 4 * BLOCK))
        resources.run_all(partial(kernels.accumulate, values, ones, scale, 0, sums), sources)
        gather = partial(kernels.gather, self._runs, sums, scale, result)
        resources.run_all(gather, terms.parts_of(self._runs, resources.threads()))
        return result

    def transposed_times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._source_count)

        def scatter(rows: kernels.RowRange) -> Ints:
            changes = zeros(self._slot_count, np.int64)
            kernels.scatter(self._runs, values, scale, changes, rows)
            return changes

        parts = terms.parts_of(self._runs, min(resources.threads(), _MOST_COPIES))
        changes, *others = resources.imap(scatter, parts)
        for other in others:
            changes += other
        kernels.integrate(changes, scale, result)
        return result
