"""The compiled loops over `terms`. Integers stand for floats times `scale`.

Prefix sums start again at every chunk of sources, so that threads can make them side by side. Source `i` has
the slot `i + i // CHUNK`, and lies between that slot's sum and the next. The spare slot that ends each chunk
stops every run. With weights there are no runs, and the next slot holds the source's value alone.

Indices are unsigned wherever it spares numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit._runtime.jit import high_product, kernel, prefetch, preload, stack_array
from linkkit.rank.solvers.matrix import Mixture, Solution

CHUNK = 1 << 10
_TILE = 1 << 11
NEAR = 1 << 15
"""The slots that are this near to a row's own are in the cache when it is summed."""
_LOOK_AHEAD, _LINE = 256, 8
_TOTALS = _TILE + 1
PADDING = _TILE + _LOOK_AHEAD
"""The number of empty terms after the last, which let every tile be whole."""
VECTORS_AT_ONCE = 4
"""`update` takes a multiple of this many weights."""
_COPIES_AHEAD = np.uint64(32)
_ONE, HALF, LOW_HALF = np.uint64(1), np.uint64(32), np.uint64(2**32 - 1)

RowRange = tuple[int, int]
"""From the start of a chunk, to the start of another or the end."""


class Rows(NamedTuple):
    """Some rows of an `Adjacency`: those at `ids` in this part of its offsets."""

    offsets: Ints
    sources: Array
    ids: Ints


class Terms(NamedTuple):
    """A word for each term, row after row.

    A run has its first slot in the low half of a word, and the slot past its last in the high half.
    A weighted link has the slot of its source's value in the bits of a mask, and above them the chance that
    it is followed, in units of 2**-63. So a `mask` of 0 means that there are no weights.
    """

    starts: Ints
    """Where the words of each chunk of rows start, and where the last end."""
    ends: Array
    """The low half of where each row's words end."""
    words: Array


class Copies(NamedTuple):
    """What the `ghosts` copy, in the order of the sources."""

    starts: Ints
    """Where those of each chunk start, and where the last end."""
    pairs: Array
    """The first slot of a run in the high half of a word, and its ghost's slot in the low half."""
    lengths: Array
    """0 for a weighted link."""


class Walk(NamedTuple):
    """A random walk's step among the sources."""

    terms: Terms
    mask: int
    """0 if the terms are runs."""
    shares: Floats
    """What each source sends along a link for each unit that it has. With weights, one chunk of ones."""
    copies: Copies
    has_far_terms: bool


class Vectors(NamedTuple):
    """Several vectors as `accumulate` makes them, in one array."""

    sums: Ints
    starts: Ints
    scale: float


@kernel
def find_runs(rows: Rows, slots: Array, ends: Ints, words: Array) -> int:
    """Write these rows' runs, and where each row's end. Returns how many there are."""
    bounds, end = words.view(np.uint32), np.uint64(0)
    for place, row in enumerate(rows.ids):
        expected = LOW_HALF
        for link in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
            # No branch: each slot is written as the start of the next run, and stays if it is one.
            bounds[end] = slot = slots[rows.sources[link]]
            end += np.uint64(2 * (slot != expected))
            bounds[end - _ONE] = expected = slot + _ONE
        ends[place] = end >> _ONE
    return int(np.int64(end >> _ONE))


@kernel
def weigh_links(
    rows: Rows,
    slots: Array,
    weights: Floats,
    totals: Floats,
    damping: float,
    mask: int,
    ends: Ints,
    words: Array,
) -> None:
    """Like `find_runs`, for weighted links. Chances are rounded to the nearest that the mask allows."""
    end, last = np.uint64(0), np.uint64(len(weights) - 1)
    for place, row in enumerate(rows.ids):
        for link in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
            coming = rows.sources[min(link + np.uint64(64), last)]
            prefetch(slots, coming)
            prefetch(totals, coming)
            source = rows.sources[link]
            chance = weights[link] / totals[source] if weights[link] else 0.0
            units = min(chance * damping * 2.0**63 + mask / 2, 2.0**63 - 2**11)
            words[end] = np.uint64(units) & ~np.uint64(mask) | slots[source] + _ONE
            end += _ONE
        ends[place] = end


@kernel
def accumulate(
    values: Floats, factors: Floats, scale: float, mask: int, sums: Ints, sources: RowRange
) -> None:
    """Put `values * factors` in these sources' slots: as prefix sums, unless there is a mask."""
    for start in range(sources[0], sources[1], CHUNK):
        slots, own, total = sums[start + start // CHUNK + 1 :], factors[0 if mask else start :], 0
        sums[start + start // CHUNK] = 0
        for place, value in enumerate(values[start : start + CHUNK]):
            total = (0 if mask else total) + int(np.rint(value * scale * own[np.uint64(place)]))
            slots[np.uint64(place)] = total


@kernel
def copy_to_ghosts(copies: Copies, sums: Ints, sources: RowRange) -> None:
    first, stop = copies.starts[sources[0] // CHUNK], copies.starts[-(-sources[1] // CHUNK)]
    for place in range(np.uint64(first), np.uint64(stop)):
        prefetch(sums, copies.pairs[min(place + _COPIES_AHEAD, np.uint64(stop - 1))] & LOW_HALF)
        slot, length = copies.pairs[place] >> HALF, copies.lengths[place]
        sums[copies.pairs[place] & LOW_HALF] = sums[slot + length] - (sums[slot] if length else 0)


@kernel
def gather(runs: Terms, sums: Ints, scale: float, result: Floats, rows: RowRange) -> None:
    """Set `result` to these rows' sums."""
    totals = stack_array(_TOTALS)
    totals[_TILE] = 0
    row, stop, before = np.uint64(rows[0]), np.uint64(rows[1]), 0
    for first in _tiles(runs, rows):
        _total_tile(runs.words[first:], 0, True, sums, totals)
        while row < stop and np.uint32(runs.ends[row] - first) <= _TILE:
            total = totals[np.uint32(runs.ends[row] - first)]
            result[row] = (total - before) * (1 / scale)
            row, before = row + _ONE, total


@kernel
def step(walk: Walk, sums: Ints, next_sums: Ints, rows: RowRange) -> None:
    """`accumulate` the rows' sums times their shares, and copy the result while it is cached."""
    for start in range(rows[0], rows[1], NEAR):
        some = start, min(start + NEAR, rows[1])
        for row in range(some[0], some[1], CHUNK):
            next_sums[row + row // CHUNK] = 0  # a ghost may have been here
        _step(walk, sums, next_sums, some)
        copy_to_ghosts(walk.copies, next_sums, some)


@kernel
def _step(walk: Walk, sums: Ints, next_sums: Ints, rows: RowRange) -> None:
    (_, ends, words), mask, shares = walk.terms, walk.mask, walk.shares
    row, stop = np.uint64(rows[0]), np.uint64(rows[1])
    totals, before, carried, chunk = stack_array(_TOTALS), 0, 0, np.uint64(CHUNK)
    totals[_TILE] = 0
    for first in _tiles(walk.terms, rows):
        _total_tile(words[first:], mask, walk.has_far_terms, sums, totals)
        while row < stop and np.uint32(ends[row] - first) <= _TILE:
            total = totals[np.uint32(ends[row] - first)]
            if mask:
                carried = 2 * (total - before)  # `high_product` takes a chance for half of what it is
            else:
                carried = (carried if row % chunk else 0) + int(np.rint((total - before) * shares[row]))
            next_sums[row + row // chunk + _ONE] = carried
            preload(sums, row + np.uint64(2 * NEAR))
            row, before = row + _ONE, total


@kernel
def update(
    walk: Walk, vectors: Vectors, solution: Solution, mixture: Mixture, sources: RowRange
) -> tuple[float, float, float]:
    """Apply a mixture to these sources' part of the solution, and return that part's `Totals`."""
    to_add, to_remove = stack_array(CHUNK).view(np.float64), stack_array(CHUNK).view(np.float64)
    residual_norm = residual_sum = correction_sum = 0.0
    for start in range(sources[0], sources[1], CHUNK):
        count = min(CHUNK, sources[1] - start)
        _mix(vectors, walk.mask, mixture, start + start // CHUNK, to_add[:count], to_remove[:count])
        shares = walk.shares[0 if walk.mask else start :]
        correction, residual = solution.correction[start:], solution.residual[start:]
        added, removed, places = solution.added[start:], solution.removed[start:], range(np.uint64(count))
        for place in places:
            unit, own = 1 / (vectors.scale * shares[place]), mixture.of_residual * residual[place]
            plus = mixture.of_last * added[place] + own + unit * to_add[place]
            minus = mixture.of_last * removed[place] + own + unit * to_remove[place]
            added[place], removed[place] = plus, minus
            correction[place], residual[place] = correction[place] + plus, residual[place] - minus
        for place in places:  # sums in a fixed order would keep the loop above from being vectorised
            residual_norm += abs(residual[place])
            residual_sum += residual[place]
            correction_sum += correction[place]
    return residual_norm, residual_sum, correction_sum


@kernel
def _mix(
    vectors: Vectors, mask: int, mixture: Mixture, first_slot: int, to_add: Floats, to_remove: Floats
) -> None:
    """Set the mixture's two weighted sums of the vectors, in one chunk."""
    places, kept = range(np.uint64(len(to_add))), 0 if mask else -1
    for place in places:
        to_add[place] = to_remove[place] = 0.0
    for group in range(0, len(mixture.to_add), VECTORS_AT_ONCE):
        for place in places:
            added, removed = to_add[place], to_remove[place]
            for member in range(VECTORS_AT_ONCE):
                number = np.uint64(group + member)
                slot = np.uint64(vectors.starts[number] + first_slot) + place
                value = vectors.sums[slot + _ONE] - (vectors.sums[slot] & kept)
                added += mixture.to_add[number] * value
                removed += mixture.to_remove[number] * value
            to_add[place], to_remove[place] = added, removed


@kernel
def scatter(runs: Terms, values: Floats, scale: float, changes: Ints, rows: RowRange) -> None:
    """The transpose of `gather`: add how much these rows make each slot differ from the one before it."""
    stop = runs.starts[rows[0] // CHUNK]
    for row in range(*rows):
        value, start, stop = int(np.rint(values[row] * scale)), stop, stop + np.uint32(runs.ends[row] - stop)
        for run in runs.words[start : stop if value else 0]:
            changes[run & LOW_HALF] += value
            changes[run >> HALF] -= value


@kernel
def integrate(changes: Ints, scale: float, result: Floats) -> None:
    """The transpose of `accumulate`."""
    for start in range(0, len(result), CHUNK):
        slots, out, total = changes[start + start // CHUNK :], result[start : start + CHUNK], 0
        for place in range(len(out)):
            total += slots[place]
            out[place] = total * (1 / scale)


@kernel
def _tiles(terms: Terms, rows: RowRange) -> range:
    """Where each tile of these rows' terms starts. There is one even if they have none."""
    return range(terms.starts[rows[0] // CHUNK], terms.starts[-(-rows[1] // CHUNK)] + 1, _TILE)


@kernel
def _total_tile(words: Array, mask: int, prefetches: bool, sums: Ints, totals: Ints) -> None:
    """Continue a running total through the next tile of terms. It may wrap; differences are right.

    A loop for each row would end at a mispredicted branch, so one loop goes through a whole tile.
    """
    totals[0] = total = totals[_TILE]
    low = np.uint64(mask) if mask else LOW_HALF
    line = stack_array(_LINE)  # this stays in registers, so that words are loaded and totals stored in pairs
    for group in range(0, _TILE, _LINE):
        preload(words, np.uint64(group + _TILE))
        for member in range(_LINE):
            if prefetches:
                prefetch(sums, words[np.uint64(group + member + _LOOK_AHEAD)] & low)
            word = words[np.uint64(group + member)]
            if mask:
                total += high_product(sums[word & low], np.int64(word & ~low))
            else:
                total += sums[word >> HALF] - sums[word & low]
            line[member] = total
        for member in range(_LINE):
            totals[np.uint64(group + member + 1)] = line[member]
