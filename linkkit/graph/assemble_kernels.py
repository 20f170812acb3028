"""The two counting sorts of `assemble`. Both are stable, so columns that arrive in order stay in order."""

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel
from linkkit._runtime.sort_kernel import counts_to_starts, sort_numbers


@kernel
def group_by_bucket(rows: Array, columns: Ints, shift: int, starts: Ints, keys: Ints) -> bool:
    """Write `row << 32 | column`, grouped by `row >> shift`. False if a row is out of range.

    `starts` is zero, and gets the place of each group and the end of the last.
    """
    cursors, bits = starts[1:], np.uint64(shift)
    for row in rows:
        if row >> bits >= np.uint64(len(cursors)):
            return False
        cursors[row >> bits] += 1
    counts_to_starts(cursors)
    for link, row in enumerate(rows):
        place = cursors[row >> bits]
        keys[np.uint64(place)] = np.int64(row) << 32 | columns[np.uint64(link)]
        cursors[row >> bits] = place + 1
    return True


@kernel
def sort_rows(
    keys: Ints, starts: Ints, stops: Ints, first_row: int, degrees: Ints, columns: Ints, spare: Ints
) -> int:
    """Turn some ranges of keys into rows of distinct ascending columns, and return how many those are.

    `degrees` is zero, with an entry for each row from `first_row` on.
    """
    for run, start in enumerate(starts):
        for key in keys[start : stops[run]]:
            degrees[np.uint64((key >> 32) - first_row)] += 1
    counts_to_starts(degrees)
    for run, start in enumerate(starts):
        for key in keys[start : stops[run]]:
            row = np.uint64((key >> 32) - first_row)
            columns[np.uint64(degrees[row])] = key
            degrees[row] += 1
    start = count = 0
    for place, stop in enumerate(degrees):
        own, before = columns[start:stop], count
        sort_numbers(own, spare[start:stop])
        last = -1
        for column in own:
            columns[np.uint64(count)] = column
            count, last = count + (column != last), column
        degrees[np.uint64(place)], start = count - before, stop
    return count
