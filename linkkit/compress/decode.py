"""BVGraph's successor lists, from bits to node numbers (Boldi and Vigna, 2004).

A list has four parts. They are its length; a reference to an earlier list, with the blocks of that list to
copy and to skip; intervals of consecutive nodes; and the remaining nodes, called residuals, written as gaps.

Every number is checked before it is used, and every step consumes input. So a damaged stream can make these
kernels neither leave their arrays nor loop for ever.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel
from linkkit.compress.bits import read_gamma, read_unary, read_zeta, unzigzag
from linkkit.compress.properties import Coding

DAMAGED = -1


class Bits(NamedTuple):
    """A `.graph` file's bytes, how they are coded, and the bit at which each node's list starts."""

    data: Array
    coding: Coding
    positions: Ints


@kernel
def decode_lists(
    bits: Bits, nodes: Ints, ends: Ints, offsets: Ints, first: int, links: Ints, base: int, extras: Ints
) -> tuple[int, int]:
    """Decode the lists of `nodes[first:]` until `links` is full, filling in `ends` and `offsets`.

    The nodes ascend, and include all that they refer to. `links` starts at offset `base`, and holds the
    window of lists before `first`. `extras` is as long. Returns the row at which it stopped, and the length
    of that list or DAMAGED.
    """
    for row in range(first, len(nodes)):
        node, start = int(np.int64(nodes[row])), offsets[row] - base
        degree, distance, position = _read_head(bits, node)
        if degree == DAMAGED or offsets[row] + degree > bits.coding.arcs:
            return row, DAMAGED
        if start + degree > len(links):
            return row, degree
        other = max(row - distance, 0)
        while nodes[other] < node - distance:
            other += 1
        reference = links[offsets[other] - base : offsets[other + 1] - base]
        own = links[start : start + degree]
        position = _read_body(bits, position, node, distance, reference, own, extras)
        if position == DAMAGED or position > 8 * len(bits.data):
            return row, DAMAGED
        ends[row], offsets[row + 1] = position, offsets[row] + degree
    return len(nodes), 0


@kernel
def with_references(bits: Bits, nodes: Ints, seen: Array, found: Ints) -> tuple[int, int]:
    """Write these nodes and all that their chains of references lead to, each once.

    Returns how many they are, and how many links they claim to have. `seen` is left all false.
    """
    count = link_count = 0
    for node in nodes:
        while not seen[node]:
            seen[node], found[count] = True, node
            degree, distance, _ = _read_head(bits, node)
            count, link_count = count + 1, link_count + degree
            node -= distance
    for node in found[:count]:
        seen[node] = False
    return count, link_count


@kernel
def decode_positions(data: Array, positions: Ints, last: int) -> bool:
    """Fill `positions` from an offsets file. False if it runs out, or points past bit `last`."""
    cursor = total = 0
    for node in range(len(positions)):
        gap, cursor = read_gamma(data, cursor)
        total += gap
        if total > last:
            return False
        positions[node] = total
    return cursor <= 8 * len(data)


@kernel
def _read_head(bits: Bits, node: int) -> tuple[int, int, int]:
    """A list's length or DAMAGED, how far back its reference is, and the next position."""
    data, coding, positions = bits
    degree, position = read_gamma(data, positions[node])
    distance = 0
    if degree and coding.window:
        distance, position = read_unary(data, position)
    if degree > coding.nodes or distance > min(node, coding.window):
        return DAMAGED, 0, position
    return degree, distance, position


@kernel
def _read_body(
    bits: Bits, position: int, node: int, distance: int, reference: Ints, own: Ints, extras: Ints
) -> int:
    """Decode one list into `own`, with `extras` as scratch. Returns the next position, or DAMAGED."""
    data, coding, filled = bits.data, bits.coding, 0
    if distance:
        filled, position = _copy_blocks(data, position, reference, own)
    if DAMAGED < filled < len(own) and coding.min_interval:
        count, position = _read_intervals(data, position, node, coding, extras[: len(own) - filled])
        filled = _merge(own, filled, extras, count)
    if DAMAGED < filled < len(own):
        count, position = _read_residuals(data, position, node, coding, extras[: len(own) - filled])
        filled = _merge(own, filled, extras, count)
    return position if filled == len(own) else DAMAGED


@kernel
def _copy_blocks(data: Array, position: int, reference: Ints, own: Ints) -> tuple[int, int]:
    """Blocks are copied and skipped in turn; the last takes what is left, and its length is not written."""
    count, position = read_gamma(data, position)
    passed = filled = 0
    for block in range(count + 1):
        length = len(reference) - passed
        if block < count:
            length, position = read_gamma(data, position)
            length += block > 0
        copied = 0 if block & 1 else length
        if passed + length > len(reference) or filled + copied > len(own):
            return DAMAGED, position
        for step in range(copied):
            own[np.uint64(filled + step)] = reference[np.uint64(passed + step)]
        passed += length
        filled += copied
    return filled, position


@kernel
def _read_intervals(data: Array, position: int, node: int, coding: Coding, extras: Ints) -> tuple[int, int]:
    count, position = read_gamma(data, position)
    filled = right = 0
    for interval in range(count):
        gap, position = read_gamma(data, position)
        length, position = read_gamma(data, position)
        length += coding.min_interval
        left = right + gap + 1 if interval else node + unzigzag(gap)
        right = left + length
        if left < 0 or right > coding.nodes or filled + length > len(extras):
            return DAMAGED, position
        for step in range(length):
            extras[np.uint64(filled + step)] = left + step
        filled += length
    return filled, position


@kernel
def _read_residuals(data: Array, position: int, node: int, coding: Coding, extras: Ints) -> tuple[int, int]:
    target = 0
    for place in range(len(extras)):
        gap, position = read_zeta(data, position, coding.zeta_k)
        target = target + gap + 1 if place else node + unzigzag(gap)
        if not 0 <= target < coding.nodes:
            return DAMAGED, position
        extras[place] = target
    return len(extras), position


@kernel
def _merge(own: Ints, filled: int, extras: Ints, count: int) -> int:
    """Merge `count` extras into `own[:filled]`, from the back. Returns the new length, or DAMAGED."""
    if count == DAMAGED:
        return DAMAGED
    unmoved = filled
    for left in range(count, 0, -1):
        extra = extras[np.uint64(left - 1)]
        while unmoved and own[np.uint64(unmoved - 1)] >= extra:
            unmoved -= 1
            if own[np.uint64(unmoved)] == extra:
                return DAMAGED
            own[np.uint64(unmoved + left)] = own[np.uint64(unmoved)]
        own[np.uint64(unmoved + left - 1)] = extra
    return filled + count
