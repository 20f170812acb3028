"""Indexing by long arrays of int32 ids. numpy would first widen them, and takes several times as long."""

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, spans, spooled_strings, strings_from, zeros
from linkkit._runtime.jit import kernel, prefetch
from linkkit._runtime.tuning import twin_of

_SECONDS_SAVED_PER_ID = 2e-9
_LOOK_AHEAD = np.uint64(128)
_BLOCK = 1 << 20
_STRING_BLOCK = 1 << 15


def _saving(ids: Ints, is_suitable: bool = True) -> float:
    is_suitable = is_suitable and ids.dtype == np.int32 and ids.ndim == 1 and ids.flags.c_contiguous
    return is_suitable * ids.size * _SECONDS_SAVED_PER_ID


def _tuned_gather(values: Ints, ids: Ints) -> Ints:
    _require(_gather(values, ids.view(np.uint32), result := np.empty_like(ids)))
    return result


@twin_of(
    _tuned_gather, lambda values, ids: _saving(ids, values.dtype == np.int32 and values.flags.c_contiguous)
)
def gather(values: Ints, ids: Ints) -> Ints:
    """`values[ids]`, for ids that are not negative."""
    return values.take(ids)


def _tuned_occurrences(ids: Ints, count: int) -> Ints:
    def count_in(part: Ints) -> Ints:
        _require(_count(counts := zeros(count, np.int32), part.view(np.uint32)))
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


def _require(in_bounds: bool) -> None:
    if not in_bounds:
        raise IndexError("an id is out of bounds")


@kernel
def _gather(values: Ints, ids: Array, result: Ints) -> bool:
    for place in range(np.uint64(len(ids))):
        if ids[place] >= len(values):
            return False
        result[place] = values[ids[place]]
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
