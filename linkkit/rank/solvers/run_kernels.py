"""The compiled loops behind `runs`. Integers stand for floats times `scale`.

Prefix sums start again at every chunk of sources, so that threads can make them side by side. Source `i`
has the slot `i + i // CHUNK`; the spare slot that ends each chunk holds its total and stops every run.
Indices are unsigned wherever it spares numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Floats, Ints
from linkkit._runtime.jit import kernel, leaf, prefetch

CHUNK = 1 << 10
_NO_SLOT = np.uint32(2**32 - 1)
_ONE = np.uint64(1)
_TILE = 1 << 11
_LOOK_AHEAD = 256

RowRange = tuple[int, int]
"""From the start of a chunk, to the start of another or the end."""


class Runs(NamedTuple):
    """Row `i` is the runs from `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    bounds: Array
    """Two uint32 for each run: its first slot, and the one past its last."""


@kernel
def find_runs(offsets: Ints, sources: Array, wanted: Bools, slots: Array) -> tuple[Ints, Array]:
    """How many runs each wanted row has, and their bounds."""
    counts = np.empty(len(wanted), np.int32)
    bounds = np.empty(2 * len(sources) + 1, np.uint32)
    rows, end = 0, np.uint64(0)
    for row in np.flatnonzero(wanted):
        start, expected = end, _NO_SLOT
        for link in range(offsets[row], offsets[row + 1]):
            # No branch: each slot is written as the start of the next run, and stays if it is one.
            bounds[end] = slot = slots[sources[np.uint64(link)]]
            end += np.uint64(2 * (slot != expected))
            bounds[end - np.uint64(1)] = expected = np.uint32(slot + 1)
        counts[rows] = (end - start) // 2
        rows += 1
    return counts[:rows], bounds[:end]


@kernel
def accumulate(values: Floats, scale: float, sums: Ints, sources: RowRange) -> None:
    """Set `sums` to the prefix sums of these sources' values."""
    for start in range(sources[0], sources[1], CHUNK):
        slots = sums[start + start // CHUNK :]
        slots[0] = total = 0
        for place, value in enumerate(values[start : start + CHUNK]):
            total += int(np.rint(value * scale))
            slots[place + 1] = total


@kernel
def gather(runs: Runs, sums: Ints, scale: float, result: Floats, rows: RowRange) -> None:
    """Set `result` to these rows' sums."""
    totals, before = np.zeros(_TILE + 1, np.int64), 0
    ends, row, stop = runs.offsets[1:], np.uint64(rows[0]), np.uint64(rows[1])
    for first in range(runs.offsets[row], runs.offsets[stop] + 1, _TILE):
        _total_tile(runs, sums, first, totals)
        while row < stop and ends[row] <= first + _TILE:
            total = totals[np.uint64(ends[row] - first)]
            result[row] = (total - before) * (1 / scale)
            row, before = row + _ONE, total


@kernel
def step(
    runs: Runs,
    sums: Ints,
    scale: float,
    mass: Floats,
    shares: Floats,
    moved: Floats,
    next_sums: Ints,
    rows: RowRange,
) -> None:
    """In one pass, set `moved` to `mass` plus the rows' sums, and accumulate `moved * shares`."""
    totals, before, carried, chunk = np.zeros(_TILE + 1, np.int64), 0, 0, np.uint64(CHUNK)
    ends, row, stop = runs.offsets[1:], np.uint64(rows[0]), np.uint64(rows[1])
    for first in range(runs.offsets[row], runs.offsets[stop] + 1, _TILE):
        _total_tile(runs, sums, first, totals)
        while row < stop and ends[row] <= first + _TILE:
            total = totals[np.uint64(ends[row] - first)]
            value = mass[row] * scale + (total - before)
            moved[row] = value * (1 / scale)
            carried = (carried if row % chunk else 0) + int(np.rint(value * shares[row]))
            next_sums[row + row // chunk + _ONE] = carried
            row, before = row + _ONE, total


@kernel
def scatter(runs: Runs, values: Floats, scale: float, changes: Ints, rows: RowRange) -> None:
    """The transpose of `gather`: add how much these rows make each slot differ from the one before it."""
    for row in range(*rows):
        value = int(np.rint(values[row] * scale))
        for run in range(runs.offsets[row], runs.offsets[row + 1] if value else 0):
            changes[runs.bounds[np.uint64(2 * run)]] += value
            changes[runs.bounds[np.uint64(2 * run + 1)]] -= value


@kernel
def integrate(changes: Ints, scale: float, result: Floats) -> None:
    """The transpose of `accumulate`."""
    for start in range(0, len(result), CHUNK):
        slots, out, total = changes[start + start // CHUNK :], result[start : start + CHUNK], 0
        for place in range(len(out)):
            total += slots[place]
            out[place] = total * (1 / scale)


@leaf
def _total_tile(runs: Runs, sums: Ints, first: int, totals: Ints) -> None:
    """Continue a running total through the next tile of runs. It may wrap; differences are right.

    A loop for each row would end at a mispredicted branch, so one loop goes through a whole tile.
    """
    totals[0] = total = totals[_TILE]
    bounds = runs.bounds[2 * first : 2 * (first + _TILE)]
    coming = runs.bounds[min(2 * (first + _LOOK_AHEAD), len(runs.bounds) - len(bounds)) :]
    for run in range(len(bounds) // 2):
        prefetch(sums, coming[np.uint64(2 * run)])  # a link from another site misses the cache
        total += sums[bounds[np.uint64(2 * run + 1)]] - sums[bounds[np.uint64(2 * run)]]
        totals[run + 1] = total
