"""The link matrix as the solvers multiply by it. It has a column for each source: a node with outlinks."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats, Ints, spans, zeros
from linkkit._runtime.jit import kernel
from linkkit.graph import Adjacency
from linkkit.rank.solvers import terms
from linkkit.rank.solvers.sums import is_large, row_sums, transposed_product
from linkkit.rank.solvers.terms import CHUNK, HALF, LOW_HALF, RowRange, Terms
from linkkit.rank.solvers.vectors import BLOCK, l1, scattered, selected

# Each thread of a transposed product needs a vector of its own.
_MOST_COPIES = 4


class LinkMatrix:
    """Sums link by link. Without weights they are in fixed point, so pages that are alike tie exactly."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._links, self._is_source = inlinks, is_source

    def times(self, values: Floats) -> Floats:
        """For each node, the sum of the values of the sources that link to it."""
        return self._apply(row_sums, scattered(values, self._is_source))

    def transposed_times(self, values: Floats) -> Floats:
        """For each source, the sum of the values of the nodes that it links to."""
        return selected(self._apply(transposed_product, values), self._is_source)

    def _apply(self, product: Callable[[Adjacency, Array], Array], values: Floats) -> Floats:
        if self._links.weights is not None:
            return product(self._links, values)
        scale = _scale_for(values)
        return product(self._links, np.rint(values * scale).astype(np.int64)) / scale


class RunMatrix:
    """The tuned twin of `LinkMatrix` for links without weights: exact sums over runs of sources."""

    def __init__(self, inlinks: Adjacency, is_source: Bools) -> None:
        self._row_count, self._source_count = inlinks.node_count, int(np.count_nonzero(is_source))
        self._slot_count = terms.slot_count(self._source_count)
        every_row = np.broadcast_to(True, self._row_count)
        find = partial(terms.runs_in, inlinks, wanted=every_row, slots=terms.slots_of(is_source))
        self._runs = terms.joined(resources.imap(find, inlinks.blocks(terms.BLOCK_LINKS)))

    def times(self, values: Floats) -> Floats:
        scale, result = _scale_for(values), zeros(self._row_count)
        sums, ones = zeros(self._slot_count, np.int64), np.broadcast_to(1.0, len(values))
        sources = ((span.start, span.stop) for span in spans(len(values), 4 * BLOCK))
        resources.run_all(partial(terms.accumulate, values, ones, scale, sums), sources)
        rows = terms.parts_of(self._runs, resources.threads())
        resources.run_all(partial(terms.sum_terms, self._runs, sums, 1 / scale, result), rows)
        return result

    def transposed_times(self, values: Floats) -> Floats:
        scale, result = _scale_for(values), zeros(self._source_count)

        def scatter(rows: RowRange) -> Ints:
            _scatter(self._runs, values, scale, changes := zeros(self._slot_count, np.int64), rows)
            return changes

        parts = terms.parts_of(self._runs, min(resources.threads(), _MOST_COPIES))
        changes, *others = resources.imap(scatter, parts)
        for other in others:
            changes += other
        _integrate(changes, scale, result)
        return result


Matrix = LinkMatrix | RunMatrix


def matrix_for(inlinks: Adjacency, is_source: Bools) -> Matrix:
    return (RunMatrix if inlinks.weights is None and is_large(inlinks) else LinkMatrix)(inlinks, is_source)


def _scale_for(values: Floats) -> float:
    """A power of two that brings the L1 norm just under 2**62, so that sums fit in 64-bit integers."""
    return math.ldexp(1, min(62 - math.frexp(l1(values))[1], 1000))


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
