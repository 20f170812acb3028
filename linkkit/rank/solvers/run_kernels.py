"""The compiled loops behind `runs`. Integers stand for floats times `scale`.

Prefix sums start again at every chunk of sources, so that threads can make them side by side. Source `i`
has the slot `i + i // CHUNK`; the spare slot that ends each chunk holds its total and stops every run.
Indices are unsigned wherever it spares numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Floats, Ints
from linkkit._runtime.jit import inline, kernel, prefetch

CHUNK = 1 << 10
_NO_SLOT = np.uint32(2**32 - 1)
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
    scratch = np.empty(_TILE + 1, np.int64), np.empty(CHUNK + 1, np.int64)
    for start in range(rows[0], rows[1], CHUNK):
        totals, out = _running_totals(runs, sums, start, scratch), result[start : start + CHUNK]
        for row in range(len(out)):
            out[row] = (totals[row + 1] - totals[row]) * (1 / scale)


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
    scratch = np.empty(_TILE + 1, np.int64), np.empty(CHUNK + 1, np.int64)
    for start in range(rows[0], rows[1], CHUNK):
        totals, slots = _running_totals(runs, sums, start, scratch), next_sums[start + start // CHUNK :]
        slots[0] = total = 0
        for place in range(min(CHUNK, rows[1] - start)):
            row = np.uint64(start + place)
            value = mass[row] * scale + (totals[place + 1] - totals[place])
            moved[row] = value * (1 / scale)
            total += int(np.rint(value * shares[row]))
            slots[place + 1] = total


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


@inline
def _running_totals(runs: Runs, sums: Ints, start: int, scratch: tuple[Ints, Ints]) -> Ints:
    """The running total of a chunk's rows, at each of their offsets. It may wrap; differences are right.

    A loop for each row would end at a mispredicted branch, so one loop goes through a whole tile of runs.
    """
    by_run, by_row = scratch
    offsets = runs.offsets[start : start + CHUNK + 1]
    row, total = np.uint64(0), 0
    for first in range(offsets[0], offsets[-1] + 1, _TILE):
        last = min(first + _TILE, offsets[-1])
        bounds = runs.bounds[2 * first : 2 * last]
        coming = runs.bounds[min(2 * (first + _LOOK_AHEAD), len(runs.bounds) - len(bounds)) :]
        by_run[0] = total
        for run in range(last - first):
            prefetch(sums, coming[np.uint64(2 * run)])  # a link from another site misses the cache
            total += sums[bounds[np.uint64(2 * run + 1)]] - sums[bounds[np.uint64(2 * run)]]
            by_run[run + 1] = total
        while row < len(offsets) and offsets[row] <= last:
            by_row[row] = by_run[np.uint64(offsets[row] - first)]
            row += np.uint64(1)
    return by_row
