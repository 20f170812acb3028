"""Facts: what the inputs said, with names normalised and no rule applied yet.

They come in segments of bounded size, each three tables whose ids are row numbers in the segment.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, Spool, spans, spooled, to_numpy
from linkkit._runtime.groups import group_ids
from linkkit._runtime.indexing import gather, occurrences
from linkkit.graph import Cache, Groups, Nodes
from linkkit.graph.columns import ColumnsSpool
from linkkit.graph.fetches import DETAILS, Fetches
from linkkit.options import NodeKind
from linkkit.resolve.timelines import Timelines
from linkkit.urls.domains import domains_of
from linkkit.urls.merge import SortedRun, merge_runs
from linkkit.urls.names import sort_distinct

# What a link has in each column that its table leaves out.
LINK_DEFAULTS = {
    "nofollow": pa.scalar(False),
    "repeats": pa.scalar(1, pa.int32()),
    "weight": pa.scalar(1.0),
    "anchor": pa.scalar(""),
    **dict.fromkeys(("place", "label"), pa.array([""]).dictionary_encode()[0]),
}

NO_LINKS = pa.table(dict.fromkeys(("fetch", "target"), np.zeros(0, np.int32)))

# Page tables are merged a few blocks from every segment at a time, so their blocks are small.
BLOCK_ROWS = {"pages": 1 << 13, "fetches": 1 << 20, "links": 1 << 20}


@dataclass(frozen=True)
class Facts:
    """Facts in memory. Until `seal` sorts them, they are in any order and may repeat."""

    pages: pa.Array
    fetches: Fetches
    links: pa.Table
    """int32 `fetch` and `target`, and any of the columns in LINK_DEFAULTS."""

    @cached_property
    def size(self) -> int:
        size: int = self.pages.nbytes + self.fetches.nbytes + self.links.nbytes
        return size

    def with_pages_in_use(self) -> "Facts":
        """Without the pages that no fetch or link names."""
        targets = to_numpy(self.links["target"])
        in_use = occurrences(targets, len(self.pages)) > 0
        in_use[self.fetches.page_ids()] = True
        new_ids = np.cumsum(in_use, dtype=np.int32) - 1
        fetches = self.fetches.renumbered(new_ids)
        links = self.links.set_column(1, "target", [gather(new_ids, targets)])
        return Facts(self.pages.filter(in_use), fetches, links)

    def with_distinct_pages(self) -> "Facts":
        """With each page only once."""
        pages = self.pages.dictionary_encode()
        new_ids = to_numpy(pages.indices)
        links = self.links.set_column(1, "target", [gather(new_ids, to_numpy(self.links["target"]))])
        return Facts(pages.dictionary, self.fetches.renumbered(new_ids), links)

    def keep(self, rows: Bools) -> "Facts":
        """Only these fetch rows, their links, and the pages that either names."""
        links = self.links.filter(rows[to_numpy(self.links["fetch"])])
        new_ids = np.cumsum(rows, dtype=np.int32) - 1
        links = links.set_column(0, "fetch", [new_ids[to_numpy(links["fetch"])]])
        return Facts(self.pages, self.fetches.take(rows), links).with_pages_in_use()

    def tables(self) -> dict[str, pa.Table]:
        return {
            "pages": pa.table({"name": self.pages}),
            "fetches": self.fetches.to_table(),
            "links": self.links,
        }


BlockReader = Callable[[], pa.Table]
"""Reads some consecutive rows of a table, on any thread."""
StoredLinks = tuple[BlockReader, slice, Ints]
"""A block of links, with the crawl's fetch rows and page ids that its columns `fetch` and `target` index."""
LinkReader = Callable[[Bools], Iterator[tuple[Ints, Ints]]]
"""Given a mask of fetch rows, it yields batches of their followed links, as rows and target pages."""


@dataclass(frozen=True)
class Segment:
    """Facts that are read block by block. Pages are distinct and in node order, and the rest sorted by id."""

    page_count: int
    link_count: int
    pages: list[BlockReader]
    fetches: list[BlockReader]
    links: list[BlockReader]
    lean_fetches: list[BlockReader]
    """The same rows as `fetches`, without the columns in `DETAILS`."""

    @classmethod
    def of(cls, sealed: Facts) -> Self:
        def blocks_of(table: pa.Table, rows: int) -> list[BlockReader]:
            return [partial(table.slice, span.start, rows) for span in spans(len(table), rows)]

        tables = sealed.tables()
        blocks = {name: blocks_of(table, BLOCK_ROWS[name]) for name, table in tables.items()}
        lean = tables["fetches"].select(without_details(tables["fetches"].column_names))
        blocks["lean_fetches"] = blocks_of(lean, BLOCK_ROWS["fetches"])
        return cls(len(sealed.pages), len(sealed.links), **blocks)

    def read_pages(self) -> pa.Array:
        return pa.concat_tables([read() for read in self.pages])["name"].combine_chunks()

    def read_fetches(self) -> Fetches:
        """All of its fetch rows, of which a segment has at least one."""
        return Fetches.concatenate([Fetches.from_table(read()) for read in self.fetches])

    def read_lean_fetches(self) -> Fetches:
        """Without their details, so these rows must not be written back to a store."""
        return Fetches.concatenate([Fetches.from_table(read()) for read in self.lean_fetches])

    def read_links(self) -> pa.Table:
        return pa.concat_tables([read() for read in self.links] or [NO_LINKS])


@dataclass(frozen=True)
class Crawl:
    """All segments' pages and fetches under one numbering. Links stay in their segments."""

    kind: NodeKind
    segments: Sequence[Segment]
    pages: pa.LargeStringArray
    page_ids: list[Ints]
    """For each segment, its pages' ids in `pages`."""
    fetches: Fetches
    fetch_spans: list[slice]
    """For each segment, its rows in `fetches`."""
    cache: Cache = field(default_factory=Cache)
    """For what depends on `pages` alone."""

    @classmethod
    def merge(cls, segments: Sequence[Segment], kind: NodeKind) -> Self:
        def sorted_run(one: Segment) -> SortedRun:
            return SortedRun(one.page_count, (names for read in one.pages for names in read()["name"].chunks))

        pages, page_ids = merge_runs([*map(sorted_run, segments)], kind)
        page_ids, fetches = _spilled(page_ids), ColumnsSpool(Fetches)
        parts = resources.imap(Segment.read_lean_fetches, segments, ahead=1)
        places = [fetches.append(part.renumbered(ids)) for part, ids in zip(parts, page_ids, strict=True)]
        return cls(kind, segments, pages, page_ids, fetches.finish(), places)

    @cached_property
    def rows(self) -> Timelines:
        return Timelines(self.fetches, len(self.pages))

    @cached_property
    def hosts(self) -> Groups:
        return Nodes("url", self.pages, cache=self.cache).hosts

    def domain_ids(self, private_suffixes: bool) -> Ints:
        return gather(group_ids(domains_of(self.hosts.names, private_suffixes)), self.hosts.ids)

    def with_pages(self, urls: pa.Array) -> tuple[Self, Ints | None, Ints]:
        """A crawl with these URLs as pages too, the old pages' new ids if any moved, and the URLs' ids."""
        if not len(urls):
            return self, None, np.zeros(0, np.int32)
        wanted, places = sort_distinct(urls.cast(self.pages.type), "url")
        pages, (new_ids, ids) = merge_runs([SortedRun.of(self.pages), SortedRun.of(wanted)], "url")
        if len(pages) == len(self.pages):
            return self, None, ids[places]
        page_ids, fetches = _spilled(self.page_ids, new_ids.take), self.fetches.renumbered(new_ids).spilled()
        crawl = replace(self, pages=pages, page_ids=page_ids, fetches=fetches, cache=Cache())
        return crawl, new_ids, ids[places]

    def link_blocks(self) -> list[StoredLinks]:
        parts = zip(self.segments, self.fetch_spans, self.page_ids, strict=True)
        return [(block, span, page_ids) for segment, span, page_ids in parts for block in segment.links]

    def links(self, wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
        """The `LinkReader` of all the links."""

        def read(block: StoredLinks) -> tuple[Ints, Ints]:
            read_block, span, page_ids = block
            links = read_block()
            keep = wanted[span].take(fetch := to_numpy(links["fetch"]))
            if (nofollow := nofollow_of(links)) is not None:
                keep &= ~nofollow
            return fetch[keep] + np.int64(span.start), gather(page_ids, to_numpy(links["target"])[keep])

        return resources.imap(read, [block for block in self.link_blocks() if wanted[block[1]].any()])

    def read_once(self, among: Bools) -> LinkReader:
        """A reader for the links of only these rows, which does not decode the segments at each use."""
        spools = Spool(np.int64), Spool(np.int32)
        for batch in self.links(among):
            for spool, column in zip(spools, batch, strict=True):
                spool.append(column)
        rows, targets = (spool.finish() for spool in spools)

        def links(wanted: Bools) -> Iterator[tuple[Ints, Ints]]:
            for span in spans(len(rows), BLOCK_ROWS["links"]):
                keep = wanted[rows[span]]
                yield rows[span][keep], targets[span][keep]

        return links


def _spilled(parts: list[Ints], renumber: Callable[[Ints], Ints] = np.asarray) -> list[Ints]:
    """Some arrays of ids, renumbered, as pieces of one array that goes to disk if memory is short."""
    return np.split(spooled(map(renumber, parts), np.int32), np.cumsum([*map(len, parts)]))[:-1]


def without_details(columns: list[str]) -> list[str]:
    return [name for name in columns if name not in DETAILS]


def decoding_once(segments: Sequence[Segment]) -> list[Segment]:
    """The same segments, keeping each block of links once it is read, while a share of the budget lasts."""
    room = resources.Share.CACHE.holds()

    def keeping(read: BlockReader) -> BlockReader:
        kept: list[pa.Table] = []

        def read_once() -> pa.Table:
            nonlocal room
            block = kept[0] if kept else read()
            if not kept and block.nbytes <= room:
                room -= block.nbytes  # threads may race here, and overshoot by a block
                kept.append(block)
            return block

        return read_once

    return [replace(segment, links=[keeping(read) for read in segment.links]) for segment in segments]


def link_column(links: pa.Table, name: str) -> pa.Array:
    """An optional column, filled in if the table leaves it out."""
    if name in links.column_names:
        return links[name].combine_chunks()
    return pa.repeat(LINK_DEFAULTS[name], len(links))


def nofollow_of(links: pa.Table, keep_nofollow: bool = False) -> Bools | None:
    """Which links are left out for being nofollow, or None if none can be."""
    return None if keep_nofollow or "nofollow" not in links.column_names else to_numpy(links["nofollow"])
