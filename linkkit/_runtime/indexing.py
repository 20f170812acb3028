"""Indexing by long arrays of int32 ids. numpy would first widen them, and takes several times as long."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import (
    Array,
    Bools,
    Ints,
    concatenated_ranges,
    offsets_from,
    spans,
    string_buffers,
    strings_from,
    zeros,
)
from linkkit._runtime.jit import copy_bytes, kernel, prefetch

_SECONDS_SAVED_PER_ID, _SECONDS_SAVED_PER_STRING = 2e-9, 5e-8
_LOOK_AHEAD = np.uint64(128)
_BLOCK = 1 << 20
_STRING_BLOCK = 1 << 15


def gather(values: Ints, ids: Ints) -> Ints:
    """`values[ids]`, for ids that are not negative."""
    if values.dtype != np.int32 or not values.flags.c_contiguous or not _pays(ids):
        return values.take(ids)
    _require(_gather(values, ids.view(np.uint32), result := np.empty_like(ids)))
    return result


def mark(marks: Bools, ids: Ints) -> None:
    """`marks[ids] = True`, for ids that are not negative."""
    if _pays(ids):
        _require(_mark(marks, ids.view(np.uint32)))
    else:
        marks[ids] = True


def occurrences(ids: Ints, count: int) -> Ints:
    """`np.bincount`, as int32 and within the memory budget."""
    if not _pays(ids):
        counts = zeros(count, np.int32)
        for span in spans(len(ids), _BLOCK):
            np.add.at(counts, ids[span], np.int32(1))
        return counts

    def count_in(part: Ints) -> Ints:
        _require(_count(counts := zeros(count, np.int32), part.view(np.uint32)))
        return counts

    first, second = resources.imap(count_in, np.array_split(ids, 2))
    first += second
    return first


def masked(values: Array, keep: Bools) -> Array:
    """`values[keep]`."""
    if len(keep) != len(values) or not keep.flags.c_contiguous or not _pays(values):
        return np.asarray(values[keep])
    result = np.empty(len(values) + 1, np.int32)
    return result[: _masked(values, keep, result)]


def take_strings(strings: pa.Array, ids: Ints) -> pa.Array:
    """`strings.take(ids)`, where there are no nulls."""
    if not tuning.kernel_pays(len(ids) * _SECONDS_SAVED_PER_STRING):
        return strings.take(ids)
    offsets, text = string_buffers(strings)
    return substrings(text, offsets[:-1].take(ids), offsets[1:].take(ids)).cast(strings.type)


def filter_strings(strings: pa.Array, keep: Bools) -> pa.LargeStringArray:
    """`strings.filter(keep)`, on the pool and within the memory budget."""
    offsets = string_buffers(strings)[0]
    blocks = list(spans(len(keep), _STRING_BLOCK))
    counts = [int(np.count_nonzero(keep[block])) for block in blocks]
    sizes = resources.imap(lambda at: np.diff(offsets[at.start : at.stop + 1]).sum(where=keep[at]), blocks)
    return joined_strings(
        lambda number: strings[blocks[number]].filter(keep[blocks[number]]), counts, [*sizes]
    )


def joined_strings(
    part: Callable[[int], pa.Array], counts: Sequence[int], sizes: Sequence[int]
) -> pa.LargeStringArray:
    """Numbered parts end to end, given each one's strings and bytes. They are made and copied on the pool."""
    firsts, places = offsets_from(np.array(counts, np.int64)), offsets_from(np.array(sizes, np.int64))
    offsets, text = zeros(int(firsts[-1]) + 1, np.int64), zeros(int(places[-1]), np.uint8)

    def copy(number: int) -> None:
        own_offsets, text[places[number] : places[number + 1]] = string_buffers(part(number))
        np.add(own_offsets[1:], places[number], out=offsets[firsts[number] + 1 : firsts[number + 1] + 1])

    resources.run_all(copy, range(len(counts)))
    return strings_from(offsets, text)


def substrings(text: Array, starts: Ints, stops: Ints) -> pa.LargeStringArray:
    """`text[start:stop]` for each pair, which must be within bounds."""
    offsets = offsets_from(stops - starts)
    if not tuning.kernel_pays(offsets[-1] * _SECONDS_SAVED_PER_ID):
        return strings_from(offsets, text.take(concatenated_ranges(starts, stops - starts)))
    _copy_strings(
        text, np.ascontiguousarray(starts, np.int64), offsets, result := np.empty(offsets[-1], np.uint8)
    )
    return strings_from(offsets, result)


def _pays(ids: Ints) -> bool:
    is_plain = ids.dtype == np.int32 and ids.ndim == 1 and ids.flags.c_contiguous
    return is_plain and tuning.kernel_pays(len(ids) * _SECONDS_SAVED_PER_ID)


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
def _mark(marks: Bools, ids: Array) -> bool:
    for place in ids:
        if place >= len(marks):
            return False
        marks[place] = True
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


@kernel
def _masked(values: Ints, keep: Bools, result: Ints) -> int:
    count = np.uint64(0)
    for place in range(np.uint64(len(values))):
        result[count] = values[place]
        count += np.uint64(keep[place])
    return int(np.int64(count))


@kernel
def _copy_strings(text: Array, starts: Ints, offsets: Ints, result: Array) -> None:
    for place, start in enumerate(starts):
        prefetch(text, np.uint64(starts[min(place + 16, len(starts) - 1)]))
        copy_bytes(text, start, result, offsets[place], offsets[place + 1] - offsets[place])
