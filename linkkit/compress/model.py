"""How an archive codes a block of successor lists.

As in a BVGraph, a list is coded as its difference from an earlier one. But every decision goes through
the arithmetic coder, in a context that predicts it: the distance to the reference; for each of the
reference's links, whether it is kept; how many links are new; and the gaps between those. The best
predictor of a link being kept is its age, the number of lists that it has been copied through.

Any change here changes the format: raise `archive.VERSION`.
"""

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import bit_length, kernel
from linkkit.compress.arithmetic import NUMBER_CELLS, Coder, bytes_used, code_bit, code_number
from linkkit.compress.bits import unzigzag, zigzag
from linkkit.compress.encode import Lists, measure_list
from linkkit.compress.properties import Coding
from linkkit.graph import Adjacency

_WINDOW = 32
_OLDEST = 7
_SIZES = 16  # numbers serve as contexts by their length in bits, up to this
# These are the offsets of each kind of decision's contexts, in units of NUMBER_CELLS. The coder itself uses
# offset 0.
_KEPT = 1
_DISTANCE = _KEPT + 4
_COUNT = _DISTANCE + _SIZES**2
_FIRST = _COUNT + 2 * _SIZES**2
_GAP = _FIRST + _SIZES**2
CELLS = (_GAP + _SIZES**2) * NUMBER_CELLS


def nearest_lists(links: Adjacency, block: slice) -> Ints:
    """The distance from each row to its reference, or 0, chosen by the size it has in a BVGraph."""
    coding = Coding(links.node_count, 0, 0, 4, 2)  # no window: the distance is not counted in unary
    distances = np.zeros(block.stop - block.start, np.int64)
    _find_nearest(Lists.of(links, block, coding), distances, np.empty(_WINDOW + 1, np.int64))
    return distances


@kernel
def _find_nearest(lists: Lists, distances: Ints, sizes: Ints) -> None:
    for row in range(len(distances)):
        measure_list(lists, row, sizes)
        least, previous = 1 << 62, distances[row - 1]
        for distance, size in enumerate(sizes):
            size += 0 if distance == previous else 2 * bit_length(distance)
            if size < least:
                least, distances[row] = size, distance


def code_lists(coder: Coder, offsets: Ints, links: Ints, distances: Ints, first: int, nodes: int) -> bool:
    """Write the lists from node `first` on, or fill the three arrays with them. False if they are damaged."""
    ages, kept, new = np.zeros(len(links), np.uint8), np.zeros(len(links), np.uint8), np.zeros_like(links)
    counts, firsts = np.zeros(len(distances), np.int64), np.zeros(len(distances), np.int64)
    return _code_lists(coder, offsets, links, distances, first, nodes, (ages, kept, new, counts, firsts))


@kernel
def _code_lists(
    coder: Coder, offsets: Ints, links: Ints, distances: Ints, first: int, nodes: int, work: tuple[Array, ...]
) -> bool:
    ages, kept, new, counts, firsts = work
    for row in range(len(distances)):
        context = _pair(distances[row - 1], distances[row - 2]) if row > 1 else 0
        distance = distances[row] = code_number(coder, (_DISTANCE + context) * NUMBER_CELLS, distances[row])
        if distance > min(row, _WINDOW):
            return False
        start, stop = (offsets[row - distance], offsets[row - distance + 1]) if distance else (0, 0)
        reference, node, count = links[start:stop], first + row, 0
        if not coder.decoding:
            count = _split(reference, links[offsets[row] : offsets[row + 1]], kept, new)
        copied = _code_kept(coder, reference, ages[start:stop], node, distance, kept)
        like = row - max(distance, min(row, 1))
        context = _pair(counts[like], len(reference) - copied) + (_SIZES**2 if distance else 0)
        count = counts[row] = code_number(coder, (_COUNT + context) * NUMBER_CELLS, count)
        end = offsets[row + 1] = offsets[row] + copied + count
        if end > len(links) or (coder.decoding and bytes_used(coder) > len(coder.data)):
            return False
        firsts[row] = _code_new(coder, new[:count], node, nodes, firsts[like])
        own, own_ages = links[offsets[row] : end], ages[offsets[row] : end]
        if firsts[row] < 0 or not _join(reference, ages[start:stop], kept, new[:count], own, own_ages):
            return False
    return bool(offsets[-1] == len(links))


@kernel
def _pair(one: int, other: int) -> int:
    return min(bit_length(one), _SIZES - 1) * _SIZES + min(bit_length(other), _SIZES - 1)


@kernel
def _split(reference: Ints, own: Ints, kept: Array, new: Ints) -> int:
    """Mark the reference's links that `own` keeps, and list its others. Returns how many those are."""
    passed = count = 0
    kept[: len(reference)] = 0
    for target in own:
        while passed < len(reference) and reference[passed] < target:
            passed += 1
        if passed < len(reference) and reference[passed] == target:
            kept[passed] = 1
        else:
            new[count] = target
            count += 1
    return count


@kernel
def _code_kept(coder: Coder, reference: Ints, ages: Array, node: int, distance: int, kept: Array) -> int:
    """Code which of the reference's links this list keeps. Returns how many it keeps."""
    copied, history, previous_age = 0, 0b111, _OLDEST
    for place in range(len(reference)):
        target, age = reference[place], ages[place]
        where = 3 if target == node else 2 if abs(target - node) <= distance + 1 else 1 if place else 0
        context = (
            (((history & 0b111) << 2 | where) << 3 | age) << 2
            | (age == previous_age) << 1
            | (copied == place)
        )
        bit = code_bit(coder, _KEPT * NUMBER_CELLS + context, 1 if kept[place] else 0)
        kept[place], copied, history, previous_age = bit, copied + bit, history << 1 | bit, age
    return copied


@kernel
def _code_new(coder: Coder, new: Ints, node: int, nodes: int, like: int) -> int:
    """Code the links that the reference lacks, as gaps.

    Returns the first gap, which later lists use as their context `like`, or -1 if a link is out of range.
    """
    target = gap = before = 0
    for place in range(len(new)):
        if place == 0:
            cell, value = _FIRST + _pair(like, len(new)), zigzag(new[0] - node)
        else:
            cell, value = _GAP + _pair(gap, before), new[place] - target - 1
        before, gap = gap, code_number(coder, cell * NUMBER_CELLS, value)
        target = target + gap + 1 if place else node + unzigzag(gap)
        if not 0 <= target < nodes:
            return -1
        new[place], like = target, like if place else gap
    return like


@kernel
def _join(reference: Ints, ages: Array, kept: Array, new: Ints, own: Ints, own_ages: Array) -> bool:
    """Merge the kept links, now one older, and the new ones into `own`. False if a link is in both."""
    passed = taken = 0
    for place in range(len(own)):
        while passed < len(reference) and not kept[passed]:
            passed += 1
        if passed < len(reference) and (taken == len(new) or reference[passed] < new[taken]):
            own[place], own_ages[place] = reference[passed], min(ages[passed] + 1, _OLDEST)
            passed += 1
        else:
            own[place], own_ages[place] = new[taken], 0
            taken += 1
        if place and own[place] == own[place - 1]:
            return False
    return True
