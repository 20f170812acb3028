"""The segments' page tables merged into one, range by range, so that few names are in memory at once."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Ints, StringSpool
from linkkit.errors import LinkkitError
from linkkit.options import NodeKind
from linkkit.resolve.facts import BLOCK_ROWS, Segment
from linkkit.urls.names import order_key, sort_distinct

MAX_PAGES = 2**31 - 1
# With few segments, each gives more to a step, so that Python's share of the work stays small.
_NAMES_PER_STEP = 1 << 17


class _Cursor:
    """The names of one segment that are yet to be merged, and the ids of those that are."""

    def __init__(self, segment: Segment, kind: NodeKind, lookahead: int) -> None:
        self.ids = np.empty(segment.page_count, np.int32)
        self._unfilled = self.ids
        self._blocks = segment.pages[::-1]
        self._key = partial(order_key, kind=kind)
        self._lookahead = lookahead
        self.names = pa.array([], pa.string())
        self._refill()

    def take_through(self, bound: tuple[int | str, str]) -> tuple[pa.Array, Ints]:
        """The names up to this key, and the part of `ids` that is theirs."""
        count = bisect_right(self.names, bound, key=lambda name: self._key(name.as_py()))
        taken = self.names[:count], self._unfilled[:count]
        self.names, self._unfilled = self.names[count:], self._unfilled[count:]
        self._refill()
        return taken

    def _refill(self) -> None:
        parts = [self.names]
        while self._blocks and sum(map(len, parts)) < self._lookahead:
            parts += self._blocks.pop()()["name"].chunks
        if len(parts) > 1:
            self.names = pa.concat_arrays(parts)
        if len(self.names):
            self.first, self.last = self._key(self.names[0].as_py()), self._key(self.names[-1].as_py())


def merge_pages(segments: Sequence[Segment], kind: NodeKind) -> tuple[pa.LargeStringArray, list[Ints]]:
    """All distinct pages in node order and, for each segment, its pages' ids among them."""
    lookahead = max(BLOCK_ROWS["pages"] // 2, _NAMES_PER_STEP // len(segments))
    cursors = [_Cursor(segment, kind, lookahead) for segment in segments]

    def merge(step: list[tuple[pa.Array, Ints]]) -> tuple[pa.Array, Ints, list[Ints]]:
        parts, slots = [names for names, _ in step], [slot for _, slot in step]
        if len(parts) == 1:
            return parts[0], np.arange(len(parts[0]), dtype=np.int32), slots
        return *sort_distinct(pa.concat_arrays(parts), kind), slots

    pages = StringSpool()
    with progress.task("Merging pages", sum(segment.page_count for segment in segments)) as advance:
        for names, places, slots in resources.imap(merge, _steps(cursors)):
            if len(pages) + len(names) > MAX_PAGES:
                raise LinkkitError(
                    f"a graph may have at most {MAX_PAGES:,} pages on one machine; use `spark`"
                )
            advance(len(places))
            for slot in slots:
                slot[:] = places[: len(slot)] + len(pages)
                places = places[len(slot) :]
            pages.append(names)
    return pages.finish(), [cursor.ids for cursor in cursors]


def _steps(cursors: list[_Cursor]) -> Iterator[list[tuple[pa.Array, Ints]]]:
    """Each step holds every segment's names in one range, and the ranges ascend."""
    while cursors := [cursor for cursor in cursors if len(cursor.names)]:
        bound = min(cursor.last for cursor in cursors)
        yield [cursor.take_through(bound) for cursor in cursors if cursor.first <= bound]
