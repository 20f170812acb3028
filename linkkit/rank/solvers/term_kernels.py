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

CHUNK = 1 << 10
_TILE = 1 << 11
NEAR = 1 << 15
"""The slots that are this near to a row's own are in the cache when it is summed."""
_LOOK_AHEAD, _LINE = 256, 8
_TOTALS = _TILE + 1
PADDING = _TILE + _LOOK_AHEAD
"""The number of empty terms after the last, which let every tile be whole."""
VECTORS_AT_ONCE = 4
"""`add_weighted` takes a multiple of this many weights."""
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
    A weighted link has the slot of its source's value in the bits of a mask, and above them its probability,
    in units of 2**-63. So a `mask` of 0 means that there are no weights.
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
    """What each source sends along a link, or with weights along all its links, for each unit that it has."""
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
    rows: Rows, slots: Array, weights: Floats, totals: Floats, mask: int, ends: Ints, words: Array
) -> None:
    """Like `find_runs`, for weighted links. Chances are rounded down, so that no source sends too much."""
    end, last = np.uint64(0), np.uint64(len(weights) - 1)
    for place, row in enumerate(rows.ids):
        for link in range(np.uint64(rows.offsets[row]), np.uint64(rows.offsets[row + 1])):
            coming = rows.sources[min(link + np.uint64(64), last)]
            prefetch(slots, coming)
            prefetch(totals, coming)
            source = rows.sources[link]
            chance = weights[link] / totals[source] if weights[link] else 0.0
            words[end] = np.uint64(chance * (2.0**63 - 2**11)) & ~np.uint64(mask) | slots[source] + _ONE
            end += _ONE
        ends[place] = end


@kernel
def accumulate(
    values: Floats, factors: Floats, scale: float, mask: int, sums: Ints, sources: RowRange
) -> None:
    """Put `values * factors` in these sources' slots: as prefix sums, unless there is a mask."""
    for start in range(sources[0], sources[1], CHUNK):
        slots, own, total = sums[start + start // CHUNK + 1 :], factors[start:], 0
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
    gain = 2.0 if mask else 1.0  # `high_product` takes a chance for half of what it is
    for first in _tiles(walk.terms, rows):
        _total_tile(words[first:], mask, walk.has_far_terms, sums, totals)
        while row < stop and np.uint32(ends[row] - first) <= _TILE:
            total = totals[np.uint32(ends[row] - first)]
            share = shares[0] if mask else shares[row]
            value = int(np.rint((total - before) * gain * share))
            carried = (carried if row % chunk and not mask else 0) + value
            next_sums[row + row // chunk + _ONE] = carried
            preload(sums, row + np.uint64(2 * NEAR))
            row, before = row + _ONE, total


@kernel
def add_weighted(
    walk: Walk,
    vectors: Vectors,
    weights: Floats,
    other_weights: Floats,
    first_source: int,
    result: Floats,
    other_result: Floats,
) -> None:
    """Undo `accumulate`, and add two weighted sums of the vectors, from the start of a chunk on."""
    kept = 0 if walk.mask else -1
    totals, others = stack_array(CHUNK).view(np.float64), stack_array(CHUNK).view(np.float64)
    for start in range(0, len(result), CHUNK):
        source, count = first_source + start, np.uint64(min(CHUNK, len(result) - start))
        for place in range(count):
            totals[place] = others[place] = 0.0
        first = np.uint64(source + source // CHUNK)
        for group in range(0, len(weights), VECTORS_AT_ONCE):
            for place in range(count):
                total, other = totals[place], others[place]
                for member in range(VECTORS_AT_ONCE):
                    number = np.uint64(group + member)
                    slot = np.uint64(vectors.starts[number]) + first + place
                    value = vectors.sums[slot + _ONE] - (vectors.sums[slot] & kept)
                    total, other = total + weights[number] * value, other + other_weights[number] * value
                totals[place], others[place] = total, other
        shares, out, other_out = walk.shares[source:], result[start:], other_result[start:]
        for place in range(count):
            unit = 1 / (vectors.scale * shares[place])
            out[place] += totals[place] * unit
            other_out[place] += others[place] * unit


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
