"""Picking and counting in long arrays, with no large temporaries."""

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, spans, spooled_strings, strings_from, zeros
from linkkit._runtime.jit import kernel, prefetch
from linkkit._runtime.tuning import twin_of

_SECONDS_SAVED_PER_ID = 2e-9
_LOOK_AHEAD = np.uint64(128)
_BLOCK = 1 << 16
_STRING_BLOCK = 1 << 15


def _saving(*arrays: Array) -> float:
    """The kernels take int32, which numpy would first widen. The last array has the ids."""
    return all(array.dtype == np.int32 for array in arrays) * len(arrays[-1]) * _SECONDS_SAVED_PER_ID


def _tuned_gather(values: Ints, ids: Ints) -> Ints:
    result = np.empty(len(ids), np.int32)
    if not _gather(np.ascontiguousarray(values), np.ascontiguousarray(ids), result):
        raise IndexError("an id is out of bounds")
    return result


@twin_of(_tuned_gather, _saving)
def gather(values: Array, ids: Ints) -> Array:
    """`values[ids]`, a block at a time, since numpy would first copy all the ids as int64."""
    result = np.empty(len(ids), values.dtype)
    for span in spans(len(ids), _BLOCK):
        result[span] = values.take(ids[span])
    return result


def _tuned_occurrences(ids: Ints, count: int) -> Ints:
    def count_in(part: Ints) -> Ints:
        if not _count(counts := zeros(count, np.int32), np.ascontiguousarray(part).view(np.uint32)):
            raise IndexError("an id is out of bounds")
        return counts

    first, second = resources.imap(count_in, np.array_split(ids, 2))
    first += second
    return first


@twin_of(_tuned_occurrences, lambda ids, _count: _saving(ids))
def occurrences(ids: Ints, count: int) -> Ints:
    """`np.bincount`, as int32 and within the memory budget."""
    counts = zeros(count, np.int32)
    for span in spans(len(ids), _BLOCK):
        np.add.at(counts, ids[span], np.int32(1))
    return counts


def filter_strings(strings: pa.Array, keep: Bools) -> pa.LargeStringArray:
    """`strings.filter(keep)`, on the pool and within the memory budget."""
    blocks = spans(len(keep), _STRING_BLOCK)
    return spooled_strings(resources.imap(lambda block: strings[block].filter(keep[block]), blocks))


def substrings(text: Array, starts: Ints, stops: Ints) -> pa.LargeStringArray:
    """`text[start:stop]` for each pair. The ranges must ascend, and must not overlap."""
    with_gaps = strings_from(np.append(np.column_stack([starts, stops]), len(text)), text)
    return with_gaps.take(np.arange(0, len(with_gaps), 2))


@kernel
def _gather(values: Ints, ids: Ints, result: Ints) -> bool:
    for place in range(np.uint64(len(ids))):
        row = np.uint64(ids[place] + len(values) * (ids[place] < 0))
        if row >= np.uint64(len(values)):
            return False
        result[place] = values[row]
    return True


@kernel
def _count(counts: Ints, ids: Array) -> bool:
    last = np.uint64(len(ids) - 1)
    for place in range(np.uint64(len(ids))):
        if ids[place] >= len(counts):
            return False
        prefetch(counts, ids[min(place + _LOOK_AHEAD, last)])
        counts[ids[place]] += 1
    return True
