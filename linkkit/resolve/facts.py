"""Facts: what the inputs said, with names normalised and no rule applied yet.

They come in segments of bounded size, each three tables whose ids are row numbers in the segment.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, spans, to_numpy
from linkkit.graph import NO_TIME

NO_STATUS = -1
"""The input did not say. A status of 0, by contrast, says that there was no answer."""

# What a link has in each column that its table leaves out.
LINK_DEFAULTS = {
    "nofollow": pa.scalar(False),
    "repeats": pa.scalar(1, pa.int32()),
    "weight": pa.scalar(1.0),
    "anchor": pa.scalar(""),
}

# Page tables are merged a few blocks from every segment at a time, so their blocks are small.
BLOCK_ROWS = {"pages": 1 << 13, "fetches": 1 << 20, "links": 1 << 20}


class Fetches(NamedTuple):
    """What happened to pages, and when."""

    page: Ints
    time: Ints
    """Milliseconds since the epoch, or NO_TIME."""
    status: Ints
    event: Ints
    is_page: Bools

    def take(self, which: Array) -> "Fetches":
        return Fetches(*(column[which] for column in self))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def to_table(self) -> pa.Table:
        return pa.table(
            {
                "page": pa.array(self.page, pa.int32()),
                "time": pa.array(self.time, pa.timestamp("ms", "UTC"), mask=self.time == NO_TIME),
                "status": pa.array(self.status, pa.int16(), mask=self.status == NO_STATUS),
                "event": pa.array(self.event, pa.int8()),
                "is_page": self.is_page,
            }
        )

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        return cls(
            to_numpy(table["page"]),
            to_numpy(table["time"].cast(pa.int64()).fill_null(NO_TIME)),
            to_numpy(table["status"].fill_null(NO_STATUS)),
            to_numpy(table["event"]),
            to_numpy(table["is_page"]),
        )


@dataclass(frozen=True)
class Facts:
    """Facts in memory. Until they are sealed, they are in any order and may repeat."""

    pages: pa.Array
    fetches: Fetches
    links: pa.Table
    """int32 `fetch` and `target`, and any of the columns in LINK_DEFAULTS."""

    @cached_property
    def size(self) -> int:
        size: int = self.pages.nbytes + sum(column.nbytes for column in self.fetches) + self.links.nbytes
        return size

    def with_pages_in_use(self) -> "Facts":
        """Without the pages that no fetch or link names, and with each of the others only once."""
        targets = to_numpy(self.links["target"])
        in_use = np.zeros(len(self.pages), bool)
        in_use[self.fetches.page] = in_use[targets] = True
        pages = self.pages.filter(in_use).dictionary_encode()
        new_ids = np.zeros(len(self.pages), np.int32)
        new_ids[in_use] = to_numpy(pages.indices)
        fetches = self.fetches._replace(page=new_ids[self.fetches.page])
        return Facts(pages.dictionary, fetches, self.links.set_column(1, "target", [new_ids.take(targets)]))

    def tables(self) -> dict[str, pa.Table]:
        return {
            "pages": pa.table({"name": self.pages}),
            "fetches": self.fetches.to_table(),
            "links": self.links,
        }


BlockReader = Callable[[], pa.Table]
"""Reads some consecutive rows of a table, on any thread."""


@dataclass(frozen=True)
class Segment:
    """Sealed facts, wherever they are kept: pages distinct and in node order, the rest sorted by id."""

    page_count: int
    link_count: int
    pages: list[BlockReader]
    fetches: list[BlockReader]
    links: list[BlockReader]

    @classmethod
    def of(cls, sealed: Facts) -> Self:
        blocks: dict[str, list[BlockReader]] = {
            name: [
                partial(table.slice, span.start, BLOCK_ROWS[name])
                for span in spans(len(table), BLOCK_ROWS[name])
            ]
            for name, table in sealed.tables().items()
        }
        return cls(len(sealed.pages), len(sealed.links), **blocks)

    def read_fetches(self) -> Fetches:
        """A segment has at least one."""
        return Fetches.concatenate([Fetches.from_table(read()) for read in self.fetches])


def link_column(links: pa.Table, name: str) -> pa.Array:
    """An optional column, filled in if the table leaves it out."""
    if name in links.column_names:
        return links[name].combine_chunks()
    return pa.repeat(LINK_DEFAULTS[name], len(links))
