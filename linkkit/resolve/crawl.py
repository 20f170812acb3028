"""Segments as one crawl, and that crawl as nodes and the links in force between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import (
    SECONDS_SAVED_PER_KEY,
    Bools,
    Ints,
    offsets_from,
    spans,
    spooled,
    to_numpy,
    zeros,
)
from linkkit._runtime.indexing import gather
from linkkit.crawl.answers import is_success
from linkkit.graph import NO_TIME, FetchState, Flag, Links, Merge, Nodes
from linkkit.graph.fetches import Fetches
from linkkit.graph.tables import Tables
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.crawl_history import CrawlHistory, read_history
from linkkit.resolve.duplicates.content import Content
from linkkit.resolve.duplicates.spellings import SpellingGroups, respell
from linkkit.resolve.facts import BlockReader, Segment, link_column
from linkkit.resolve.link_history import link_reader
from linkkit.resolve.link_kinds import tables_by_node, tables_by_page
from linkkit.resolve.page_nodes import choose_nodes, merge_copies
from linkkit.resolve.reach import find_reach, nofollow_of
from linkkit.resolve.spill import BLOCK_ROWS, ColumnsSpool, filtered, spilled, spilled_columns, with_rows
from linkkit.resolve.steps import Steps
from linkkit.urls.merge import SortedRun, merge_runs
from linkkit.urls.names import sort_distinct
from linkkit.urls.spelling import Spelling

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
        bounds = offsets_from(np.array([segment.page_count for segment in segments]))
        pages, page_ids = merge_runs([_sorted_pages(segment) for segment in segments], kind)
        page_ids = np.split(spooled(page_ids, np.int32), bounds[1:-1])
        fetches, fetch_spans = ColumnsSpool(Fetches), []
        parts = resources.imap(Segment.read_lean_fetches, segments, ahead=1)
        for part, ids in zip(parts, page_ids, strict=True):
            fetch_spans.append(slice(len(fetches), len(fetches) + len(part)))
            fetches.append(part.renumbered(ids))
        return cls(segments, pages, page_ids, fetches.finish(), fetch_spans)

    def with_pages(self, urls: pa.Array) -> tuple["Crawl", Ints | None, Ints]:
        """A crawl with these URLs as pages too, the old pages' new ids if any moved, and the URLs' ids."""
        if not len(urls):
            return self, None, np.zeros(0, np.int32)
        wanted, places = sort_distinct(urls.cast(self.pages.type), "url")
        pages, (old_ids, ids) = merge_runs([SortedRun.of(self.pages), SortedRun.of(wanted)], "url")
        if len(pages) == len(self.pages):
            return self, None, ids[places]
        bounds = offsets_from(np.array([len(ids) for ids in self.page_ids]))
        page_ids = np.split(spooled((old_ids[ids] for ids in self.page_ids), np.int32), bounds[1:-1])
        fetches = spilled_columns(self.fetches.renumbered(old_ids))
        crawl = replace(self, pages=pages, page_ids=page_ids, fetches=fetches)
        return crawl, old_ids, ids[places]

    def link_blocks(self) -> Iterator[tuple[BlockReader, slice, Ints]]:
        """Each block of links, with what its `fetch` and `target` columns index."""
        for segment, span, page_ids in zip(self.segments, self.fetch_spans, self.page_ids, strict=True):
            for block in segment.links:
                yield block, span, page_ids


def _sorted_pages(segment: Segment) -> SortedRun:
    return SortedRun(segment.page_count, (names for read in segment.pages for names in read()["name"].chunks))


LinkBlock = Callable[[], tuple[Links, pa.Array | None]]
"""Reads some links, from source to target, with their anchor text if that was asked for and kept."""


@dataclass(frozen=True)
class PageGraph:
    """Nodes and raw links, before they are merged into hosts or filtered. A link may occur more than once."""

    nodes: Nodes
    state: FetchState
    blocks: list[LinkBlock]
    tables: Tables = field(default_factory=dict)
    places: Sequence[LinkBlock] = ()
    """If anchors were asked for, the same links with their places in place of their anchors."""
    segments: Sequence[Segment] = ()
    """If anchors were asked for, what it was built from, for `current_details`."""

    def drain(self) -> Iterator[LinkBlock]:
        """Remove and yield the blocks one by one, so that each one's memory is freed once it is read."""
        self.blocks.reverse()
        while self.blocks:
            yield self.blocks.pop()


def page_graph(
    segments: Sequence[Segment], kind: NodeKind, options: GraphOptions, anchors: bool = False
) -> PageGraph:
    """Apply the fetch rules, merge duplicates, fold redirects, and leave out nofollow links."""
    link_count = sum(segment.link_count for segment in segments) * (2 if options.undirected else 1)
    resources.require_scratch(
        link_count * _SPILLED_PER_LINK[options.weighted], f"sorting {link_count:,} links"
    )
    tuning.foresee(2 * link_count * SECONDS_SAVED_PER_KEY)
    crawl = Crawl.merge(segments, kind)
    resources.release_freed_memory()
    history = read_history(crawl.pages, kind, crawl.fetches, link_reader(crawl.link_blocks()))
    history = replace(history, state=spilled_columns(history.state))
    # The history has the other facts now, and some are bulky.
    crawl = replace(crawl, fetches=Fetches(**crawl.fetches.split_keys()[0]))
    crawl, history, content, spelling, respelled = clean_spellings(crawl, history, kind, options)

    reach = find_reach(crawl.link_blocks(), crawl.fetches, history, options)
    groups = SpellingGroups(respelled, history.state)
    merges = groups.merge(reach.redirects, history.is_page, fold=not options.keep_redirects)
    merges = merge_copies(crawl.pages, merges, None if spelling is None else content)
    chosen = choose_nodes(merges.steps, merges.state, merges.is_page, merges.hops.on_cycles(), reach)

    nodes = chosen.nodes(crawl.pages, kind, options.private_suffixes, spelling)
    by_page = tables_by_page(crawl.pages, crawl.link_blocks(), crawl.fetches, history, content, options)
    tables = {
        "robots": history.robots,
        "sitemaps": history.sitemaps,
        "redirects": chosen.redirects_table(crawl.pages, reach.redirects, history.state),
        **tables_by_node(by_page, crawl.pages, chosen, history.state),
    }
    if spelling is not None:
        tables |= chosen.rule_tables(crawl.pages, spelling, history.state, reach.followed)

    # A merged page's links count for the node that it joins, but the link of a folded redirect is no link.
    folded = chosen.merged.sources[chosen.merged.reasons == Merge.REDIRECT]
    node_of = spilled(chosen.node_of)
    source_of = _row_sources(crawl.fetches, history.current, node_of, folded)

    def blocks(text: str | None) -> list[LinkBlock]:
        return [
            partial(_read_links, block, source_of[span], page_ids, node_of, options, text)
            for block, span, page_ids in crawl.link_blocks()
        ]

    state = filtered(chosen.state, chosen.is_node)
    if anchors:
        return PageGraph(nodes, state, blocks("anchor"), tables, blocks("place"), tuple(segments))
    return PageGraph(nodes, state, blocks(None), tables)


def _row_sources(rows: Fetches, current: Bools, node_of: Ints, folded: Ints) -> Ints:
    """For each fetch row, the node that its links count for, or -1."""
    is_folded = zeros(len(node_of), bool)
    is_folded[folded] = True

    def sources(block: slice) -> Ints:
        pages = rows.page[block]
        return np.where(current[block] & ~is_folded.take(pages), gather(node_of, pages), -1)

    return spooled(map(sources, spans(len(rows), BLOCK_ROWS)), np.int32)


class CleanCrawl(NamedTuple):
    """A crawl that has the clean spelling of each of its pages as a page too."""

    crawl: Crawl
    history: CrawlHistory
    content: Content | None
    spelling: Spelling | None
    """None if no duplicates are merged."""
    respelled: Steps


def clean_spellings(crawl: Crawl, history: CrawlHistory, kind: NodeKind, options: GraphOptions) -> CleanCrawl:
    """Find each page's clean spelling, and put the links of all but the newest spelling out of force."""
    content = Content.of(crawl.pages, history) if kind == "url" else None
    if kind != "url" or options.keep_duplicates:
        return CleanCrawl(crawl, history, content, None, Steps.none())
    spelling, (unclean, cleaned, by_learned_rule) = respell(crawl.pages, history.state, content, options)
    # A clean spelling need not be in any row, so it may have to become a page.
    crawl, new_ids, cleans = crawl.with_pages(cleaned)
    if new_ids is not None:
        unclean, history = new_ids[unclean], _renumbered(history, new_ids, len(crawl.pages))
        content = content and content.renumbered(new_ids)
    reasons = np.where(by_learned_rule, Merge.PARAMETER, Merge.SPELLING).astype(np.uint8)
    respelled = Steps(unclean, cleans, reasons)
    history = _supersede(crawl, history, *SpellingGroups(respelled, history.state).superseded())
    return CleanCrawl(crawl, history, content, spelling, respelled)


def _renumbered(history: CrawlHistory, new_ids: Ints, page_count: int) -> CrawlHistory:
    is_page = np.zeros(page_count, bool)
    is_page[new_ids] = history.is_page
    state = with_rows(FetchState.blank(page_count), new_ids, history.state)
    content = history.content.renumbered(new_ids)
    return replace(history, is_page=is_page, state=state, content=content)


def _supersede(crawl: Crawl, history: CrawlHistory, pages: Ints, times: Ints) -> CrawlHistory:
    """The history once the links of these pages are out of force, as they have been since these times."""
    if not len(pages):
        return history
    rows, state = crawl.fetches, history.state
    ended = history.current & np.isin(rows.page, pages, kind="table")
    unlinked_at = state.unlinked_at.copy()
    for sources, targets in link_reader(crawl.link_blocks())(ended & is_success(rows.status)):
        np.maximum.at(unlinked_at, targets, times[np.searchsorted(pages, rows.page[sources])])
    unlinked_at[state.has(Flag.TRIED)] = NO_TIME
    state = replace(state, unlinked_at=spilled(unlinked_at))
    return replace(history, current=history.current & ~ended, moved=history.moved & ~ended, state=state)


def _read_links(
    block: BlockReader,
    source_of: Ints,
    page_ids: Ints,
    node_of: Ints,
    options: GraphOptions,
    text: str | None,
) -> tuple[Links, pa.Array | None]:
    table = block()
    sources = gather(source_of, to_numpy(table["fetch"]))
    links = Links(sources, gather(gather(node_of, page_ids), to_numpy(table["target"])))
    if options.weighted:
        weights, repeats = (to_numpy(link_column(table, name)) for name in ("weight", "repeats"))
        links = links._replace(weights=weights, repeats=repeats)
    texts = link_column(table, text) if text and text in table.column_names else None
    keep = sources >= 0
    if (nofollow := nofollow_of(table, options)) is not None:
        keep &= ~nofollow
    if keep.all():
        return links, texts
    return links.take(keep), None if texts is None else texts.filter(keep)
