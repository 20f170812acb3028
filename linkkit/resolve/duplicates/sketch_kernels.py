"""The compiled loop over the hashes of sketches."""

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.jit import kernel, leading_zeros
from linkkit.urls.sketches import NO_HASH

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mark_first_occurrences(hashes: Array, bounds: Ints, first: Bools, room: Array) -> None:
    """Mark the first occurrence of each hash between two bounds, with a hash set that probes linearly.

    `room` holds that set, and is four times as long as the longest group.
    """
    for group in range(len(bounds) - 1):
        start, stop = bounds[group], bounds[group + 1]
        # A sketch holds small numbers, so Fibonacci hashing spreads them over a table at most half full.
        shift = np.uint64(leading_zeros(2 * (stop - start)))
        table = room[: 1 << (64 - np.int64(shift))]
        table[:] = NO_HASH
        for place in range(start, stop):
            wanted = hashes[place]
            slot = np.int64(np.uint64(wanted) * _GOLDEN_RATIO >> shift)
            while table[slot] != wanted and table[slot] != NO_HASH:
                slot = (slot + 1) & (len(table) - 1)
            first[place] = table[slot] != wanted
            table[slot] = wanted
