"""A multiway merge of sorted runs of names, range by range, so that few names are in memory at once.

The next block to read is always that of the run which will be used up first. This is forecasting, from
Knuth's The Art of Computer Programming, section 5.4.6.
"""

import heapq
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Ints, StringSpool, offsets_from, spans, zeros
from linkkit.errors import LinkkitError
from linkkit.options import NodeKind
from linkkit.urls.names import order_key, sort_distinct

MAX_NAMES = 2**31 - 1
# A step takes enough names, in all and from each run, for Python's share of the work to be small.
_NAMES_PER_STEP, _NAMES_PER_RUN = 1 << 17, 1 << 11

_Key = tuple[int | str, str]


class SortedRun(NamedTuple):
    """Distinct names in node order."""

    length: int
    blocks: Iterator[pa.Array]

    @classmethod
    def of(cls, names: pa.Array) -> "SortedRun":
        return cls(len(names), (names[span] for span in spans(len(names), _NAMES_PER_RUN)))


class _Cursor:
    """The names of one run that have been read and not yet merged, and the places of its names."""

    def __init__(self, blocks: Iterator[pa.Array], places: Ints, kind: NodeKind) -> None:
        self._blocks, self._unfilled = filter(len, blocks), places
        self._key = partial(order_key, kind=kind)
        self._held: list[pa.Array] = []
        self.block_length = 0

    def __lt__(self, other: "_Cursor") -> bool:
        return self.last < other.last

    def read_block(self) -> bool:
        """Read the run's next block, and return whether it had one."""
        if (block := next(self._blocks, None)) is not None:
            self._held.append(block)
            self.block_length, self.last = len(block), self._key(block[-1].as_py())
        return block is not None

    def take_through(self, bound: _Key) -> tuple[list[pa.Array], Ints]:
        """The names up to this key, and the part of the places that is theirs."""
        taken, self._held = self._held, []
        if taken and self.last > bound:
            block = taken.pop()
            is_later = self._key(block[0].as_py()) > bound
            count = 0 if is_later else bisect_right(block, bound, key=lambda name: self._key(name.as_py()))
            taken, self._held = [*taken, block[:count]], [block[count:]]
        count = sum(map(len, taken))
        places, self._unfilled = self._unfilled[:count], self._unfilled[count:]
        return taken, places


_Step = list[tuple[list[pa.Array], Ints]]


def merge_runs(runs: Sequence[SortedRun], kind: NodeKind) -> tuple[pa.LargeStringArray, list[Ints]]:
    """All distinct names in node order and, for each run, its names' places among them."""
    bounds = offsets_from(np.array([run.length for run in runs], np.int64))
    all_places = np.split(zeros(int(bounds[-1]), np.int32), bounds[1:])[:-1]
    cursors = [_Cursor(run.blocks, places, kind) for run, places in zip(runs, all_places, strict=True)]

    def merge(step: _Step) -> tuple[pa.Array, Ints, list[Ints]]:
        names = pa.concat_arrays([block for blocks, _ in step for block in blocks])
        slots = [slot for _, slot in step if len(slot)]
        if len(slots) == 1:
            return names, np.arange(len(names), dtype=np.int32), slots
        return *sort_distinct(names, kind), slots

    merged = StringSpool()
    with progress.task("Merging names", int(bounds[-1])) as advance:
        for names, places, slots in resources.imap(merge, _steps(cursors)):
            if len(merged) + len(names) > MAX_NAMES:
                raise LinkkitError(
                    f"a graph may have at most {MAX_NAMES:,} pages on one machine; use `spark`"
                )
            advance(len(places))
            for slot in slots:
                slot[:] = places[: len(slot)] + len(merged)
                places = places[len(slot) :]
            merged.append(names)
    return merged.finish(), all_places


def _steps(cursors: list[_Cursor]) -> Iterator[_Step]:
    """Each step holds every run's names in one range, and the ranges ascend."""
    size = max(_NAMES_PER_STEP, _NAMES_PER_RUN * len(cursors))
    unfinished = sorted(cursor for cursor in cursors if cursor.read_block())  # a sorted list is a heap
    while unfinished:
        bound, count = unfinished[0].last, 0
        while unfinished and (count < size or unfinished[0].last == bound):
            cursor = heapq.heappop(unfinished)
            bound, count = cursor.last, count + cursor.block_length
            if cursor.read_block():
                heapq.heappush(unfinished, cursor)
        yield [cursor.take_through(bound) for cursor in cursors]
