"""A crawl as nodes, and the links in force between them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import SECONDS_SAVED_PER_KEY, Bools, Ints, spans, spooled, to_numpy, zeros
from linkkit._runtime.indexing import gather
from linkkit.graph import FetchState, Links, Merge, Nodes
from linkkit.graph.columns import BLOCK_ROWS, spilled
from linkkit.graph.tables import Tables
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.crawl_history import read_history
from linkkit.resolve.duplicates.merging import merge_copies
from linkkit.resolve.duplicates.spellings import merge_spellings
from linkkit.resolve.facts import Crawl, Segment, StoredLinks, link_column, nofollow_of
from linkkit.resolve.page_nodes import PageNodes, choose_nodes, find_reach
from linkkit.resolve.tables import tables_by_node, tables_by_page

_SPILLED_PER_LINK = {False: 12, True: 36}  # by whether links have weights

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
    spill = link_count * _SPILLED_PER_LINK[options.weighted]
    resources.require_scratch(spill, f"sorting {link_count:,} links")
    tuning.foresee(2 * link_count * SECONDS_SAVED_PER_KEY)
    crawl = Crawl.merge(segments, kind)
    resources.release_freed_memory()
    history = read_history(crawl)
    history = replace(history, state=history.state.spilled())
    crawl = replace(crawl, fetches=crawl.fetches.keys())  # the history has the other facts, which are bulky
    crawl, history, merges = merge_spellings(crawl, history, options)
    reach = find_reach(crawl, history, options.keep_nofollow)
    merges = merge_copies(crawl.pages, merges)
    chosen = choose_nodes(merges.steps, merges.state, merges.is_page, merges.hops.on_cycles(), reach)
    nodes = chosen.nodes(crawl.pages, kind, options.private_suffixes, merges.spelling)
    by_page = tables_by_page(crawl, history, merges.texts, options)
    tables = tables_by_node(by_page, crawl.pages, chosen, history.state, merges.spelling)
    read, state = _link_reader(crawl, history.current, chosen, options), chosen.state.filtered(chosen.is_node)

    def blocks(text: str | None) -> list[LinkBlock]:
        return [partial(read, block, text) for block in crawl.link_blocks()]

    if anchors:
        return PageGraph(nodes, state, blocks("anchor"), tables, blocks("place"), tuple(segments))
    return PageGraph(nodes, state, blocks(None), tables)


def _link_reader(
    crawl: Crawl, current: Bools, chosen: PageNodes, options: GraphOptions
) -> Callable[[StoredLinks, str | None], tuple[Links, pa.Array | None]]:
    """A function that reads a block's links in force, between nodes, with one of their columns of text.

    A merged page's links count for the node that it joins, but a folded redirect's link is no link.
    """
    node_of, is_folded = spilled(chosen.node_of), zeros(len(crawl.pages), bool)
    is_folded[chosen.merged.sources] = chosen.merged.reasons == Merge.REDIRECT

    def sources(block: slice) -> Ints:
        pages = crawl.fetches.page[block]
        return np.where(current[block] & ~is_folded.take(pages), gather(node_of, pages), -1)

    source_of = spooled(map(sources, spans(len(crawl.fetches), BLOCK_ROWS)), np.int32)

    def read(block: StoredLinks, text: str | None) -> tuple[Links, pa.Array | None]:
        read_block, span, page_ids = block
        table = read_block()
        sources = gather(source_of[span], to_numpy(table["fetch"]))
        amounts = (to_numpy(link_column(table, name)) for name in ("weight", "repeats") if options.weighted)
        links = Links(sources, gather(gather(node_of, page_ids), to_numpy(table["target"])), *amounts)
        texts = link_column(table, text) if text and text in table.column_names else None
        keep = sources >= 0
        if (nofollow := nofollow_of(table, options.keep_nofollow)) is not None:
            keep &= ~nofollow
        if keep.all():
            return links, texts
        return links.take(keep), None if texts is None else texts.filter(keep)

    return read
