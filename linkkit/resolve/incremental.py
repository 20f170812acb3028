"""Building a store's graph from the one that it had before its last ingests.

The rules are always applied to all the facts, since a new fetch can change how any page is merged. What is
reused is the sorting: the order of the old pages, and the old links whose two ends mean what they did. So
the result has the same bytes as a full build.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import (
    Array,
    Bools,
    Ints,
    full,
    offsets_from,
    spans,
    spooled,
    string_buffers,
    strings_from,
    zeros,
)
from linkkit._runtime.indexing import gather, masked
from linkkit.graph import Adjacency, Links
from linkkit.graph.cache import Arrays
from linkkit.graph.merging import merge_links
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import Segment
from linkkit.resolve.insertion import insert_urls, interleave
from linkkit.resolve.merge import merge_pages
from linkkit.resolve.spill import BLOCK_ROWS
from linkkit.urls.names import take_names


def can_update(kind: NodeKind, options: GraphOptions) -> bool:
    """Whether the graph's nodes are the crawl's pages, and its links run as theirs do."""
    return (
        kind == "url"
        and options.level == "page"
        and not (options.sites or options.reverse or options.undirected)
    )


@dataclass(frozen=True)
class Provenance:
    """How a graph's nodes and links follow from its segments. A stored graph keeps this for the next one."""

    page_counts: Ints
    """For each segment, its number of pages."""
    page_ids: Ints
    """The segments' pages end to end, as ids among all the distinct pages."""
    page_nodes: Ints
    """For each page, the node that it counts for, or -1."""
    page_is_node: Bools
    other_offsets: Ints
    other_text: Array
    """The names of the pages that are no nodes."""
    row_sources: Ints
    """For each fetch row, the node that its links count for, or -1."""

    @classmethod
    def of(
        cls, pages: pa.Array, page_ids: list[Ints], nodes: Ints, is_node: Bools, sources: Ints
    ) -> "Provenance":
        others = string_buffers(take_names(pages, np.flatnonzero(~is_node)))
        counts = np.array([len(ids) for ids in page_ids], np.int64)
        return cls(counts, spooled(page_ids, np.int32), nodes, is_node, *others, sources)


@dataclass(frozen=True)
class EarlierGraph:
    """The bundle of a graph that was built from the first few of the present segments."""

    arrays: Arrays

    @cached_property
    def provenance(self) -> Provenance:
        return Provenance(**{name: self.arrays[name] for name in Provenance.__dataclass_fields__})

    def merge_pages(self, segments: Sequence[Segment]) -> tuple[pa.LargeStringArray, list[Ints]]:
        """What `merge.merge_pages` gives for all the segments."""
        old = self.provenance
        names = strings_from(self.arrays["name_offsets"], self.arrays["name_text"])
        if np.count_nonzero(old.page_is_node) < len(names):  # some nodes are clean spellings that no row has
            names = take_names(names, old.page_nodes[old.page_is_node])
        pages = interleave(names, strings_from(old.other_offsets, old.other_text), old.page_is_node)
        added, added_ids = merge_pages(segments[len(old.page_counts) :], "url")
        pages, moved, places = insert_urls(pages, added)
        page_ids = np.split(old.page_ids, offsets_from(old.page_counts)[1:-1])
        page_ids = page_ids if moved is None else [gather(moved, ids) for ids in page_ids]
        return pages, page_ids + [places[ids] for ids in added_ids]

    def compare(self, new: Provenance, node_count: int) -> "LinkUpdate":
        """Which of the earlier links still hold in a graph that has this provenance."""
        old, arrays = self.provenance, self.arrays
        page_map = zeros(len(old.page_nodes), np.int32)
        for block in spans(len(old.page_ids), BLOCK_ROWS):
            page_map[old.page_ids[block]] = new.page_ids[block]

        def old_pages() -> Iterator[tuple[slice, Ints, Ints]]:
            """Blocks of the old pages, with the nodes that they counted for and count for now."""
            for block in spans(len(page_map), BLOCK_ROWS):
                yield block, old.page_nodes[block], gather(new.page_nodes, page_map[block])

        # An old node carries over if its own page is still a node, and it has neither lost nor gained any
        # page of an old node. The spare last entry of each array of nodes takes the id -1.
        carried, regrouped = full(len(arrays["offsets"]), -1, np.int32), zeros(node_count + 1, bool)
        for block, was, now in old_pages():
            kept_name = old.page_is_node[block] & new.page_is_node.take(page_map[block])
            carried[masked(was, kept_name)] = masked(now, kept_name)
        for _, was, now in old_pages():
            carried[was[carried.take(was) != now]] = -1
        for _, was, now in old_pages():
            regrouped[now[(was >= 0) & (carried.take(was) < 0)]] = True
        for block in spans(len(carried), BLOCK_ROWS):
            carried[block][regrouped.take(carried[block])] = -1

        refetched = regrouped.copy()
        for block in spans(len(old.row_sources), BLOCK_ROWS):
            before, after = carried.take(old.row_sources[block]), new.row_sources[block]
            refetched[before[before != after]] = refetched[after[before != after]] = True
        refetched[new.row_sources[len(old.row_sources) :]] = True
        regrouped[-1] = refetched[-1] = False
        inlinks = Adjacency(arrays["offsets"], arrays["indices"], arrays.get("weights"))
        return LinkUpdate(inlinks, carried[:-1], refetched, regrouped)


@dataclass(frozen=True)
class LinkUpdate:
    """The earlier links, and which links must be read again instead."""

    earlier: Adjacency
    """Inlinks."""
    carried: Ints
    """For each earlier node its new id, or -1. The ids ascend."""
    changed_sources: Bools
    """The new nodes whose outlinks must be read, with a spare False for the id -1."""
    changed_targets: Bools
    """Likewise for inlinks."""

    def concerns(self, sources: Ints, targets: Ints) -> bool:
        """Whether any link between these sources and these targets would have to be read."""
        return bool(self.changed_sources.take(sources).any() or self.changed_targets.take(targets).any())

    def read_changed(self, read: Callable[[], tuple[Links, pa.Array | None]]) -> tuple[Links, None]:
        """Those of some links that the earlier graph cannot give."""
        links, _ = read()
        return links.take(self.changed_sources[links.rows] | self.changed_targets[links.columns]), None

    def merged_with(self, fresh: Adjacency) -> Adjacency:
        """The earlier links that still hold, and the fresh ones. No link is among both."""
        blocks = (self.carried[block] for block in spans(len(self.carried), BLOCK_ROWS))
        source_ids = spooled((np.where(self.changed_sources.take(ids), -1, ids) for ids in blocks), np.int32)
        return merge_links(self.earlier, self.carried, source_ids, fresh)
