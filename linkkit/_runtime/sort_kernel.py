"""Sort pairs of 32-bit numbers, packed in int64s and not negative, by radix.

The high halves are sorted first, stably. Links mostly arrive in order of their other end, so the low
halves are then in order already, or in short runs: that is why this beats a radix sort of whole words.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from linkkit._runtime.jit import bit_length, kernel, stack_array

Keys = NDArray[Any]

_DIGIT_BITS = 11
_BUCKETS = 1 << _DIGIT_BITS
_SHORT = 48
_ONE = np.uint64(1)


@kernel
def sort_pairs(keys: Keys, spare: Keys) -> None:
    """Sort in place. `spare` is as long as `keys`."""
    sort_by_high_half(keys, spare)
    start = 0
    for stop in range(1, len(keys) + 1):
        if stop == len(keys) or keys[np.uint64(stop)] >> 32 != keys[np.uint64(start)] >> 32:
            sort_numbers(keys[start:stop], spare[start:stop])
            start = stop


@kernel
def sort_numbers(keys: Keys, spare: Keys) -> None:
    """Sort numbers that are near to one another, such as node ids, or pairs with one high half."""
    _sort(keys, spare, 0)


@kernel
def sort_by_high_half(keys: Keys, spare: Keys) -> None:
    """Keys with equal high halves end in order if they were in order."""
    _sort(keys, spare, 32)


@kernel
def counts_to_starts(counts: Keys) -> None:
    """Replace each count with the sum of those before it."""
    total = 0
    for place, count in enumerate(counts):
        counts[np.uint64(place)], total = total, total + count


@kernel
def _insertion_sort(keys: Keys) -> None:
    for place in range(_ONE, np.uint64(len(keys))):
        key, hole = keys[place], np.uint64(place)
        while hole and keys[hole - _ONE] > key:
            keys[hole] = keys[hole - _ONE]
            hole -= _ONE
        keys[hole] = key


@kernel
def _sort(keys: Keys, spare: Keys, shift: int) -> None:
    """A stable sort by `key >> shift`, in as few passes as the range of those values allows."""
    if len(keys) <= _SHORT:
        _insertion_sort(keys)
        return
    lowest = highest = keys[0] >> shift
    descents = 0
    for place in range(_ONE, np.uint64(len(keys))):
        value = keys[place] >> shift
        lowest, highest = min(lowest, value), max(highest, value)
        descents += value < keys[place - _ONE] >> shift
    if not descents:
        return
    bits = bit_length(highest - lowest)
    passes = -(-bits // min(_DIGIT_BITS, bit_length(len(keys))))
    width = -(-bits // passes)
    starts = stack_array(_BUCKETS)[: 1 << width]
    for number in range(passes):
        _distribute(keys, spare, lowest << shift, shift + number * width, starts)
        keys, spare = spare, keys
    if passes % 2:
        for place in range(len(keys)):
            spare[place] = keys[place]


@kernel
def _distribute(keys: Keys, out: Keys, base: int, shift: int, starts: Keys) -> None:
    mask = len(starts) - 1
    starts[:] = 0
    for key in keys:
        starts[np.uint64((key - base) >> shift & mask)] += 1
    counts_to_starts(starts)
    for key in keys:
        bucket = np.uint64((key - base) >> shift & mask)
        out[np.uint64(starts[bucket])] = key
        starts[bucket] += 1
