"""The link matrix as rows of terms, and the kernels that add them up in fixed point.

Without weights, a term is a run of consecutive sources. In node order a page's inlinks come in runs, since a
site's pages share templates. The sum over a run of any length is the difference of two prefix sums.
With weights, a term is one link, and no prefix sums are made.

In floating point a difference of prefix sums would cancel. So a vector is first rounded to 64-bit integers,
scaled to leave room for its L1 norm. From there every sum is exact, in any order: threads cannot change a
bit, and nodes in symmetric positions stay exactly equal.

Prefix sums start again at every chunk of sources, so that threads can make them side by side. Source `i` has
the slot `i + i // CHUNK`, and lies between that slot's sum and the next. The spare slot that ends each chunk
stops every run. With weights, the next slot holds the source's value alone.

Indices are unsigned wherever that spares numba its test for negative ones.
"""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Floats, Ints, Spool, spans, zeros
from linkkit._runtime.jit import high_product, kernel, prefetch, preload, stack_array
from linkkit.graph import Adjacency
from linkkit.rank.solvers.vectors import BLOCK

CHUNK = 1 << 10
BLOCK_LINKS = 1 << 18
"""About how many links one task turns into terms."""
_TILE, _LINE, _LOOK_AHEAD = 1 << 11, 8, 256
_TOTALS, _SLOTS_AHEAD = _TILE + 1, np.uint64(1 << 16)
PADDING = _LINE + _LOOK_AHEAD
"""The number of empty terms after the last, for the kernels to read ahead into."""
ONE, HALF, LOW_HALF = np.uint64(1), np.uint64(32), np.uint64(2**32 - 1)

RowRange = tuple[int, int]
"""From the start of a chunk, to the start of another or the end."""


class Terms(NamedTuple):
    """Compressed sparse rows, with a word for each term.

    A run has its first slot in the low half of a word, and the slot past its last in the high half.
    A weighted link has its source's slot in the bits of `mask`, and above them the chance that it is
    followed, in units of 2**-63.
    """

    offsets: Ints
    words: Array
    mask: int = 0
    """0 if the terms are runs."""
    prefetches: bool = True
    """Whether so many terms miss the cache that it pays to fetch their slots ahead."""


def slot_count(sources: int) -> int:
    """The length of the integer vector that holds this many sources."""
    return sources + sources // CHUNK + 1


def slots_of(is_source: Bools) -> Array:
    """Each source's slot in that vector. Any other node gets the slot of the source before it."""
    slots, before = zeros(len(is_source), np.uint32), 0
    for block in spans(len(is_source), BLOCK):
        columns = np.cumsum(is_source[block], dtype=np.int32)
        columns += before - 1
        before = int(columns[-1]) + 1
        np.maximum(columns, 0, out=columns)
        np.add(columns.view(np.uint32), columns.view(np.uint32) // CHUNK, out=slots[block])
    return slots


def runs_in(links: Adjacency, block: slice, wanted: Bools, slots: Array) -> tuple[Ints, Array]:
    """Where the runs of each wanted row in a block end, and those runs."""
    offsets, rows = links.offsets[block.start : block.stop + 1], np.flatnonzero(wanted[block])
    ends, words = np.empty(len(rows), np.int64), np.empty(offsets[-1] - offsets[0] + 1, np.uint64)
    return ends, words[: _find_runs(offsets, links.indices.view(np.uint32), rows, slots, ends, words)]


def joined(blocks: Iterable[tuple[Ints, Array]]) -> Terms:
    """Blocks of rows end to end. They may spill to disk."""
    offsets, words = Spool(np.int64), Spool(np.uint64)
    offsets.append(np.zeros(1, np.int64))
    for ends, block_words in blocks:
        offsets.append(ends + len(words))
        words.append(block_words)
    words.append(np.zeros(PADDING, np.uint64))
    return Terms(offsets.finish(), words.finish())


def parts_of(terms: Terms, count: int) -> list[RowRange]:
    """Ranges of whole chunks of rows, of about equal work. A row costs about as much as three terms."""
    rows = len(terms.offsets) - 1
    starts = np.arange(0, rows, CHUNK)
    work = terms.offsets[starts] + 3 * starts
    cuts = starts[np.searchsorted(work, np.arange(count) * work[-1] // count)]
    return list(pairwise([*np.unique(cuts).tolist(), rows]))


@kernel
def _find_runs(offsets: Ints, sources: Array, rows: Ints, slots: Array, ends: Ints, words: Array) -> int:
    bounds, end = words.view(np.uint32), np.uint64(0)
    for place, row in enumerate(rows):
        expected = LOW_HALF
        for link in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            # No branch: each slot is written as the start of the next run, and stays if it is one.
            bounds[end] = slot = slots[sources[link]]
            end += np.uint64(2 * (slot != expected))
            bounds[end - ONE] = expected = slot + ONE
        ends[place] = end >> ONE
    return int(np.int64(end >> ONE))


@kernel
def accumulate(values: Floats, shares: Floats, scale: float, sums: Ints, sources: RowRange) -> None:
    """Put the prefix sums of `values * scale * shares` in these sources' slots."""
    for start in range(sources[0], sources[1], CHUNK):
        slots, own, total = sums[start + start // CHUNK + 1 :], shares[start:], 0
        for place, value in enumerate(values[start : start + CHUNK]):
            total += int(np.rint(value * scale * own[np.uint64(place)]))
            slots[np.uint64(place)] = total


@kernel
def sum_terms(terms: Terms, sums: Ints, unit: float, result: Floats, rows: RowRange) -> None:
    """Set `result` to these rows' sums times `unit`.

    A loop for each row would end at a mispredicted branch. So one loop keeps a running total through a tile
    of terms, and a row's sum is the difference of two totals. A total may wrap, but differences are right.
    """
    totals, ends = stack_array(_TOTALS), terms.offsets[1:]
    row, stop, last = np.uint64(rows[0]), np.uint64(rows[1]), terms.offsets[rows[1]]
    totals[_TILE] = before = 0
    for first in range(terms.offsets[row], last + 1, _TILE):
        _total_tile(terms, first, min(last - first, _TILE), sums, totals)
        while row < stop and ends[row] - first <= _TILE:
            total = totals[np.uint64(ends[row] - first)]
            result[row] = (total - before) * unit
            preload(sums, row + _SLOTS_AHEAD)  # most terms read the slots near their row's own
            row, before = row + ONE, total


@kernel
def _total_tile(terms: Terms, first: int, count: int, sums: Ints, totals: Ints) -> None:
    totals[0] = total = totals[_TILE]
    words, low = terms.words[first:], np.uint64(terms.mask) if terms.mask else LOW_HALF
    line = stack_array(_LINE)  # this stays in registers, so that words are loaded and totals stored in pairs
    for group in range(0, count, _LINE):
        preload(words, np.uint64(group + _TILE))
        for member in range(_LINE):
            if terms.prefetches:
                prefetch(sums, words[np.uint64(group + member + _LOOK_AHEAD)] & low)
            word = words[np.uint64(group + member)]
            if terms.mask:
                total += high_product(sums[word & low], np.int64(word & ~low))
            else:
                total += sums[word >> HALF] - sums[word & low]
            line[member] = total
        for member in range(_LINE):
            totals[np.uint64(group + member + 1)] = line[member]
