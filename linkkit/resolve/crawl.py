"""Segments as one crawl: which pages are nodes, and which links are in force."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources, tuning
from linkkit._runtime.arrays import (
    SECONDS_SAVED_PER_KEY,
    Array,
    Bools,
    Ints,
    offsets_from,
    spans,
    spooled_strings,
    to_numpy,
)
from linkkit.graph import FetchState, Flag, Links, Nodes
from linkkit.graph.tables import Tables
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import BlockReader, Fetches, Segment, link_column
from linkkit.resolve.history import History, answered_as_respelled, resolve_fetches
from linkkit.resolve.merge import merge_pages
from linkkit.resolve.redirects import chain_ends, choose_locations
from linkkit.urls.spelling import Spelling

_BYTES_PER_PAGE, _BYTES_PER_FETCH = 48, 56
_SPILLED_PER_LINK = {False: 12, True: 36}  # by whether links have weights


@dataclass(frozen=True)
class Crawl:
    """All segments' pages and fetches under one numbering. Links stay in their segments."""

    segments: Sequence[Segment]
    pages: pa.LargeStringArray
    page_ids: list[Ints]
    """For each segment, its pages' ids in `pages`."""
    fetches: Fetches
    fetch_spans: list[slice]
    """For each segment, its rows in `fetches`."""

    @classmethod
    def merge(cls, segments: Sequence[Segment], kind: NodeKind) -> "Crawl":
        held = 4 * sum(segment.page_count for segment in segments)
        resources.require_memory(held, "merging the page tables")
        pages, page_ids = merge_pages(segments, kind)
        parts = list(resources.imap(Segment.read_fetches, segments))
        bounds = offsets_from(np.array([len(part.page) for part in parts])).tolist()
        held += _BYTES_PER_PAGE * len(pages) + _BYTES_PER_FETCH * bounds[-1]
        resources.require_memory(held, f"a graph of {len(pages):,} pages")
        fetches = Fetches.concatenate(
            [part._replace(page=ids[part.page]) for part, ids in zip(parts, page_ids, strict=True)]
        )
        return cls(segments, pages, page_ids, fetches, [slice(*pair) for pair in pairwise(bounds)])

    def link_blocks(self) -> Iterator[tuple[BlockReader, slice, Ints]]:
        """Each block of links, with what its `fetch` and `target` columns index."""
        for segment, span, page_ids in zip(self.segments, self.fetch_spans, self.page_ids, strict=True):
            for block in segment.links:
                yield block, span, page_ids


LinkBlock = Callable[[], tuple[Links, pa.Array | None]]
"""Reads some links, from source to target, with their anchor text if that was asked for and kept."""


@dataclass(frozen=True)
class PageGraph:
    """Nodes and raw links, before they are merged into hosts, filtered or freed of repeats."""

    nodes: Nodes
    state: FetchState
    blocks: list[LinkBlock]
    tables: Tables = field(default_factory=dict)

    def drain(self) -> Iterator[LinkBlock]:
        """Give up the blocks one by one, so that the memory of each can go once it is read."""
        self.blocks.reverse()
        while self.blocks:
            yield self.blocks.pop()


def page_graph(
    segments: Sequence[Segment], kind: NodeKind, options: GraphOptions, anchors: bool = False
) -> PageGraph:
    """Apply the fetch rules, redirects and nofollow."""
    link_count = sum(segment.link_count for segment in segments) * (2 if options.undirected else 1)
    resources.require_scratch(
        link_count * _SPILLED_PER_LINK[options.weighted], f"sorting {link_count:,} links"
    )
    tuning.foresee(2 * link_count * SECONDS_SAVED_PER_KEY)
    crawl = Crawl.merge(segments, kind)
    history = resolve_fetches(crawl.fetches, len(crawl.pages))
    reach = _Reach(crawl, history, options)
    is_node, flags = find_nodes(
        history.is_page, history.state, reach.followed, reach.nofollowed, reach.folded, reach.ends
    )

    node_of = np.where(is_node, np.cumsum(is_node, dtype=np.int32) - 1, -1)
    source_of = np.where(history.current, node_of[crawl.fetches.page], -1)
    node_of[reach.folded] = node_of[reach.ends]
    aliases = reach.folded[is_node[reach.ends]]
    names = _filter(crawl.pages, is_node)
    spelling = Spelling(options.strip_params) if kind == "url" and not options.keep_duplicates else None
    nodes = Nodes(
        kind, names, options.private_suffixes, crawl.pages.take(aliases), node_of[aliases], spelling=spelling
    )

    flags[answered_as_respelled(crawl.pages, history.state)] |= np.uint8(Flag.ANSWERED)
    state = replace(history.state, flags=flags).take(is_node)

    blocks: list[LinkBlock] = [
        partial(_read_links, block, source_of[span], page_ids, node_of, options, anchors)
        for block, span, page_ids in crawl.link_blocks()
    ]
    return PageGraph(nodes, state, blocks)


def find_nodes(
    is_page: Bools, state: FetchState, followed: Bools, nofollowed: Bools, folded: Ints, ends: Ints
) -> tuple[Bools, Array]:
    """Which pages are nodes, and their flags, given what links reach and where folded redirects end."""
    fetched = state.has(Flag.FETCHED)
    # A redirect's end is worth fetching, unless it was fetched and is no page.
    is_node = is_page | followed | nofollowed
    is_node[ends] |= ~fetched[ends]
    is_node[folded] = False
    return is_node, state.flags | (nofollowed & ~followed & ~fetched) * np.uint8(Flag.NOFOLLOW_ONLY)


class _Reach:
    """What the links in force lead to, once permanent redirects are folded."""

    def __init__(self, crawl: Crawl, history: History, options: GraphOptions) -> None:
        self._history, self._options = history, options
        self.followed, self.nofollowed = np.zeros((2, len(crawl.pages)), bool)
        blocks = list(crawl.link_blocks())
        moves = [np.zeros((2, 0), np.int64)]
        with progress.task("Finding nodes", len(blocks)) as advance:
            for found in resources.imap(lambda block: self._mark(*block), blocks):
                moves.append(found)
                advance(1)
        rows, locations = np.concatenate(moves, axis=1)
        sources = crawl.fetches.page[rows]
        moved, targets = choose_locations(sources, crawl.fetches.time[rows], locations)
        ends = moved if options.keep_redirects else chain_ends(moved, targets)
        self.folded, self.ends = moved[ends != moved], ends[ends != moved]
        self.followed[locations[~np.isin(sources, self.folded)]] = True
        for reached in (self.followed, self.nofollowed):
            reached[self.ends[reached[self.folded]]] = True

    def _mark(self, block: BlockReader, span: slice, page_ids: Ints) -> Ints:
        """Mark what a block's links reach, but for permanent redirects: return their rows and targets."""
        links = block()
        fetch, target = to_numpy(links["fetch"]), to_numpy(links["target"])
        current, moved = self._history.current[span], self._history.moved[span]
        plain = current & ~moved
        in_force: Array | slice = slice(None) if plain.all() else plain[fetch]
        nofollow = _nofollow(links, self._options)
        # Threads only ever set these marks, so they need no lock.
        if nofollow is None:
            self.followed[page_ids[target[in_force]]] = True
        else:
            self.followed[page_ids[target[in_force][~nofollow[in_force]]]] = True
            self.nofollowed[page_ids[target[in_force][nofollow[in_force]]]] = True
        redirects = moved[fetch] if moved.any() else slice(0)
        return np.array([fetch[redirects].astype(np.int64) + span.start, page_ids[target[redirects]]])


def _read_links(
    block: BlockReader, source_of: Ints, page_ids: Ints, node_of: Ints, options: GraphOptions, anchors: bool
) -> tuple[Links, pa.Array | None]:
    table = block()
    sources = source_of[to_numpy(table["fetch"])]
    links = Links(sources, node_of[page_ids[to_numpy(table["target"])]])
    if options.weighted:
        weights, repeats = (to_numpy(link_column(table, name)) for name in ("weight", "repeats"))
        links = links._replace(weights=weights, repeats=repeats)
    texts = link_column(table, "anchor") if anchors and "anchor" in table.column_names else None
    keep = sources >= 0
    if (nofollow := _nofollow(table, options)) is not None:
        keep &= ~nofollow
    if keep.all():
        return links, texts
    return links.take(keep), None if texts is None else texts.filter(keep)


def _nofollow(links: pa.Table, options: GraphOptions) -> Bools | None:
    if options.keep_nofollow or "nofollow" not in links.column_names:
        return None
    return to_numpy(links["nofollow"])


def _filter(names: pa.LargeStringArray, keep: Bools) -> pa.LargeStringArray:
    if keep.all():
        return names
    return spooled_strings(names[span].filter(keep[span]) for span in spans(len(names), 1 << 18))
