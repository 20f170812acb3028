"""Ghost slots: copies of distant sources' values, laid out in the order in which the rows read them.

Most links join near nodes. The few that do not each miss the cache, and those misses can take as long as all
the rest. So as a step writes the sources' values, it copies those that far terms need to extra slots.
This is propagation blocking (Beamer, Asanović and Patterson, IPDPS 2017), for the far terms alone.
In a graph with no locality, that is nearly all of them.
The sums are exact, so ghosts change no bit of them.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import kernel, prefetch
from linkkit._runtime.sort_kernel import sort_by_high_half
from linkkit.rank.solvers.terms import CHUNK, HALF, LOW_HALF, RowRange

# Slots are sorted as the high halves of signed words.
_MOST_GHOSTS, _MOST_SOURCES = 1 << 26, 1 << 30
_BYTES_PER_GHOST = 40
# The slots that are this near to a row's own are in the cache when it is summed.
_NEAR = 1 << 15
_LOOK_AHEAD = np.uint64(32)


class Copies(NamedTuple):
    """What the ghosts copy, in the order of the sources."""

    starts: Ints
    """Where those of each chunk start, and where the last end."""
    pairs: Array
    """The first slot of a run in the high half of a word, and its ghost's slot in the low half."""
    lengths: Array
    """0 for a weighted link."""


def most_ghosts(sources: int, links: int) -> int:
    return min(links, _MOST_GHOSTS) if sources < _MOST_SOURCES else 0


class Ghosts:
    """Takes each block's far terms in turn, while there is room."""

    def __init__(self, most: int, first_slot: int, mask: int) -> None:
        self._first_slot, self._mask = first_slot, mask
        room = min(most, resources.Share.CACHE.holds(_BYTES_PER_GHOST))
        self._pairs, self._lengths = np.empty(room, np.int64), np.empty(room, np.uint16)
        self.count, self.are_full = 0, False

    def far_terms(self, words: Array, first: int, last: int) -> Ints:
        """Which of some rows' terms are far from these slots, the rows' own. Any thread may ask."""
        far = np.empty(0 if self.are_full else len(words), np.int64)
        far = far[: _find_far(words, self._mask, first - _NEAR, last + _NEAR, far)]
        # In this order, few threads write to any one line of the cache.
        sort_by_high_half(far, np.empty_like(far))
        return far

    def adopt(self, words: Array, far: Ints) -> None:
        """Point these terms at new ghosts, if there is room for them."""
        self.are_full |= self.count + len(far) > len(self._pairs)
        if not self.are_full:
            new = self._pairs[self.count :], self._lengths[self.count :]
            self.count += _redirect(words, self._mask, far, *new, self._first_slot + self.count)

    def copies(self) -> Copies:
        """Call this after the last `adopt`."""
        pairs = self._pairs[: self.count]
        sort_by_high_half(pairs, np.empty_like(pairs))
        lengths = self._lengths.take(pairs.view(np.uint32)[::2] - self._first_slot)
        starts = np.searchsorted(pairs, np.arange(0, self._first_slot + CHUNK + 2, CHUNK + 1) << 32)
        return Copies(starts, pairs.view(np.uint64), lengths)


@kernel
def copy_to_ghosts(copies: Copies, sums: Ints, sources: RowRange) -> None:
    first, stop = copies.starts[sources[0] // CHUNK], copies.starts[-(-sources[1] // CHUNK)]
    for place in range(np.uint64(first), np.uint64(stop)):
        prefetch(sums, copies.pairs[min(place + _LOOK_AHEAD, np.uint64(stop - 1))] & LOW_HALF)
        slot, length = copies.pairs[place] >> HALF, copies.lengths[place]
        sums[copies.pairs[place] & LOW_HALF] = sums[slot + length] - (sums[slot] if length else 0)


@kernel
def _find_far(words: Array, mask: int, low: int, high: int, far: Ints) -> int:
    """Write `slot << 32 | place` for each term outside a range of slots, and return how many."""
    slot_bits, count = np.uint64(mask) if mask else LOW_HALF, 0
    for place, word in enumerate(words[: len(far)]):
        slot = np.int64(word & slot_bits)
        if not low <= slot <= high:
            far[count] = slot << 32 | place
            count += 1
    return count


@kernel
def _redirect(words: Array, mask: int, far: Ints, pairs: Ints, lengths: Array, first_ghost: int) -> int:
    """Give the far terms ghosts, write those as `Copies` has them, and return how many."""
    count, last_run = 0, (-1, -1)
    for key in far:
        slot, place = key >> 32, np.uint64(key) & LOW_HALF
        run = slot, 0 if mask else np.int64(words[place] >> HALF) - slot
        if run != last_run:
            pairs[count], lengths[count] = slot << 32 | first_ghost + count, run[1]
            count, last_run = count + 1, run
        # A run's ghost holds its whole sum, so it starts from slot 0, which is always 0.
        ghost = np.uint64(first_ghost + count - 1)
        words[place] = words[place] & ~np.uint64(mask) | ghost if mask else ghost << HALF
    return count
