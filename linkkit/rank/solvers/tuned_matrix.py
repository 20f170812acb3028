"""The tuned `Matrix`, for links without weights and with them."""

from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats, Ints, spans, zeros
from linkkit._runtime.jit import kernel
from linkkit.graph import Adjacency
from linkkit.rank.solvers import link_kernels, terms
from linkkit.rank.solvers.sums import row_sums
from linkkit.rank.solvers.terms import CHUNK, HALF, LOW_HALF, RowRange, Terms
from linkkit.rank.solvers.vectors import BLOCK, fixed_point_scale, l1, scattered, selected

# Each thread of a transposed product needs a vector of its own.
_MOST_COPIES = 4


class RunMatrix:
    """Exact sums over runs of consecutive sources."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._row_count, self._source_count = inlinks.node_count, int(np.count_nonzero(is_source))
        self._slot_count = terms.slot_count(self._source_count)
        every_row = np.broadcast_to(True, self._row_count)
        find = partial(terms.runs_in, inlinks, wanted=every_row, slots=terms.slots_of(is_source))
        self._runs = terms.joined(resources.imap(find, inlinks.blocks(terms.BLOCK_LINKS)))

    def times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._row_count)
        sums, ones = zeros(self._slot_count, np.int64), np.broadcast_to(1.0, len(values))
        sources = ((span.start, span.stop) for span in spans(len(values), 4 * BLOCK))
        resources.run_all(partial(terms.accumulate, values, ones, scale, sums), sources)
        rows = terms.parts_of(self._runs, resources.threads())
        resources.run_all(partial(terms.sum_terms, self._runs, sums, 1 / scale, result), rows)
        return result

    def transposed_times(self, values: Floats) -> Floats:
        scale, result = fixed_point_scale(l1(values)), zeros(self._source_count)

        def scatter(rows: RowRange) -> Ints:
            _scatter(self._runs, values, scale, changes := zeros(self._slot_count, np.int64), rows)
            return changes

        parts = terms.parts_of(self._runs, min(resources.threads(), _MOST_COPIES))
        changes, *others = resources.imap(scatter, parts)
        for other in others:
            changes += other
        _integrate(changes, scale, result)
        return result


class WeightedMatrix:
    """Sums in floating point. One thread adds each row, so threads cannot change a bit."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._links, self._is_source = inlinks, is_source

    def times(self, values: Floats) -> Floats:
        return row_sums(self._links, scattered(values, self._is_source))

    def transposed_times(self, values: Floats) -> Floats:
        link_kernels.scatter(link_kernels.Inlinks.of(self._links), values, result := zeros(len(values)))
        return selected(result, self._is_source)


@kernel
def _scatter(runs: Terms, values: Floats, scale: float, changes: Ints, rows: RowRange) -> None:
    """The transpose of `sum_terms`: add how much these rows make each slot differ from the one before it."""
    for row in range(*rows):
        value = int(np.rint(values[row] * scale))
        if value:
            for run in runs.words[runs.offsets[row] : runs.offsets[row + 1]]:
                changes[run & LOW_HALF] += value
                changes[run >> HALF] -= value


@kernel
def _integrate(changes: Ints, scale: float, result: Floats) -> None:
    """The transpose of `accumulate`."""
    for start in range(0, len(result), CHUNK):
        slots, out, total = changes[start + start // CHUNK :], result[start : start + CHUNK], 0
        for place in range(len(out)):
            total += slots[place]
            out[place] = total * (1 / scale)
