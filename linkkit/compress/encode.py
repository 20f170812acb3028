"""Encoding successor lists as BVGraph's bits. It is the inverse of `decode`.

The function that writes a list also measures it, when it has no array to write to. So the sizes on which
references are chosen are exact.
"""

from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel
from linkkit.compress.bits import write_gamma, write_unary, write_zeta, zigzag
from linkkit.compress.properties import Coding
from linkkit.graph import Adjacency

# The size of a list with a reference that cannot help it.
_NO_USE = 1 << 62


class Lists(NamedTuple):
    """The lists of a block of nodes. No reference leaves its block."""

    offsets: Ints
    indices: Ints
    first_node: int
    coding: Coding
    scratch: tuple[Ints, Ints]
    """Two arrays, each with room for the longest list and one more."""
    data: Array = np.empty(0, np.uint8)
    """Where to write."""

    @classmethod
    def of(cls, links: Adjacency, block: slice, coding: Coding) -> Self:
        offsets = links.offsets[block.start : block.stop + 1]
        blocks, extras = np.empty((2, np.diff(offsets).max() + 1), np.int32)
        return cls(offsets, links.indices, block.start, coding, (blocks, extras))


@kernel
def measure_list(lists: Lists, row: int, sizes: Ints) -> None:
    """Set `sizes[distance]` to the bits that a list takes with its reference that far back; 0 is none."""
    offsets, indices = lists.offsets, lists.indices
    own = indices[offsets[row] : offsets[row + 1]]
    sizes[:] = _NO_USE
    sizes[0] = _write_list(lists, 0, row, 0, own[:0], own)
    for distance in range(1, min(row + 1, len(sizes)) if len(own) else 0):
        reference = indices[offsets[row - distance] : offsets[row - distance + 1]]
        if len(reference) and reference[0] <= own[-1] and own[0] <= reference[-1]:
            sizes[distance] = _write_list(lists, 0, row, distance, reference, own)


@kernel
def write_lists(lists: Lists, distances: Ints, gaps: Array) -> None:
    """Write each list, and in `gaps` the code of its size, which is what an offsets file holds."""
    offsets, indices, start, gap_start = lists.offsets, lists.indices, 0, 0
    for row, distance in enumerate(distances):
        own = indices[offsets[row] : offsets[row + 1]]
        reference = indices[offsets[row - distance] : offsets[row - distance + 1]] if distance else own[:0]
        stop = _write_list(lists, start, row, distance, reference, own)
        start, gap_start = stop, write_gamma(gaps, gap_start, stop - start)


@kernel
def _write_list(lists: Lists, position: int, row: int, distance: int, reference: Ints, own: Ints) -> int:
    _, _, first_node, coding, (blocks, extras), data = lists
    position = write_gamma(data, position, len(own))
    if len(own) == 0:
        return position
    if coding.window:
        position = write_unary(data, position, distance)
    block_count, extra_count = _compare(reference, own, blocks, extras)
    if distance and extra_count == len(own) and not len(data):  # there is no need to measure the rest
        return _NO_USE
    if distance:
        position = write_gamma(data, position, block_count)
        for block in range(block_count):
            position = write_gamma(data, position, blocks[block] - (block > 0))
    node, extras = first_node + row, extras[:extra_count]
    if extra_count and coding.min_interval:
        position, extra_count = _write_intervals(data, position, node, coding.min_interval, extras)
    for place in range(extra_count):
        gap = extras[place] - extras[place - 1] - 1 if place else zigzag(extras[0] - node)
        position = write_zeta(data, position, gap, coding.zeta_k)
    return position


@kernel
def _compare(reference: Ints, own: Ints, blocks: Ints, extras: Ints) -> tuple[int, int]:
    """Compare the list `own` with its reference, to find the copy blocks and the links that are not copied.

    The last block is left out, because the format implies it.
    """
    block_count = extra_count = block_start = place = passed = 0
    while passed < len(reference):
        target = reference[np.uint64(passed)]
        while place < len(own) and own[np.uint64(place)] < target:
            extras[np.uint64(extra_count)] = own[np.uint64(place)]
            extra_count, place = extra_count + 1, place + 1
        shared = place < len(own) and own[np.uint64(place)] == target
        if shared == block_count & 1:  # even blocks copy, so this one has ended
            blocks[block_count] = passed - block_start
            block_count, block_start = block_count + 1, passed
        if place == len(own):
            break
        place, passed = place + shared, passed + 1
    for step in range(len(own) - place):
        extras[np.uint64(extra_count + step)] = own[np.uint64(place + step)]
    return block_count, extra_count + len(own) - place


@kernel
def _write_intervals(data: Array, position: int, node: int, shortest: int, extras: Ints) -> tuple[int, int]:
    """Write the long runs and move the rest to the front. Returns the position and how many are left."""
    count = start = 0
    while start < len(extras):
        length = _run_length(extras, start)
        count, start = count + (length >= shortest), start + length
    position = write_gamma(data, position, count)
    if count == 0:
        return position, len(extras)
    kept = start = right = 0
    while start < len(extras):
        left, length = extras[start], _run_length(extras, start)
        if length >= shortest:
            position = write_gamma(data, position, left - right - 1 if right else zigzag(left - node))
            position = write_gamma(data, position, length - shortest)
            right = left + length
        else:
            for step in range(length):
                extras[kept + step] = left + step
            kept += length
        start += length
    return position, kept


@kernel
def _run_length(values: Ints, start: int) -> int:
    stop = start + 1
    while stop < len(values) and values[np.uint64(stop)] == values[np.uint64(stop - 1)] + 1:
        stop += 1
    return stop - start
