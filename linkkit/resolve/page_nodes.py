"""Which pages are nodes, and which node each of the others counts for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Bools, Ints, to_numpy, zeros
from linkkit._runtime.indexing import filter_strings
from linkkit.graph import FetchState, Flag, Merge, Nodes
from linkkit.options import NodeKind
from linkkit.resolve.facts import Crawl, StoredLinks, nofollow_of
from linkkit.resolve.history import History
from linkkit.resolve.steps import Steps
from linkkit.urls.names import take_names
from linkkit.urls.spelling import Spelling


class Reach(NamedTuple):
    followed: Bools
    """For each page, whether a link that counts leads to it."""
    nofollowed: Bools
    deferred: Ints
    """The sources and the targets of the links that reach their targets only if their sources are nodes.

    They are permanent redirects, which may be folded, and the redirects of images and the like.
    """


@dataclass(frozen=True)
class PageNodes:
    """Arrays have an entry for each page."""

    is_node: Bools
    node_of: Ints
    """The node that a link to the page counts for, or -1."""
    followed: Bools
    state: FetchState
    merged: Steps
    """From each merged page that the crawl still knows of to the end of its chain."""
    loops: Ints

    def nodes(
        self, pages: pa.Array, kind: NodeKind, private_suffixes: bool, spelling: Spelling | None = None
    ) -> Nodes:
        names = pages if self.is_node.all() else filter_strings(pages, self.is_node)
        merged = self.merged.take(self.node_of[self.merged.sources] >= 0)
        aliases = take_names(pages, merged.sources), self.node_of[merged.sources]
        return Nodes(kind, names, private_suffixes, *aliases, alias_reasons=merged.reasons, spelling=spelling)


def find_reach(crawl: Crawl, history: History, keep_nofollow: bool) -> Reach:
    """One pass over the links in force."""
    followed, nofollowed = zeros(2 * len(crawl.pages), bool).reshape(2, -1)
    rows, redirects = crawl.fetches, history.redirects(crawl.fetches)
    fetches, locations = history.current_moves
    waits = np.isin(rows.page[fetches], redirects.steps.sources[redirects.permanent]) | ~rows.is_page[fetches]
    plain = history.current.copy()
    plain[fetches[waits]] = False

    def visit(block: StoredLinks) -> None:
        def mark(reached: Bools, targets: Ints) -> None:
            is_target = np.zeros(len(page_ids), bool)
            is_target[targets] = True
            reached[page_ids[is_target]] = True  # threads only ever set these marks, so they need no lock

        read, span, page_ids = block
        links = read()
        fetch, target = to_numpy(links["fetch"]), to_numpy(links["target"])
        # If all the segment's rows are in force, one True stands for every link.
        in_force = plain[span][:1] if plain[span].all() else plain[span].take(fetch)
        if (nofollow := nofollow_of(links, keep_nofollow)) is not None:
            mark(nofollowed, target[in_force & nofollow])
            in_force = in_force & ~nofollow
        mark(followed, target if in_force.all() else target[in_force])

    with progress.task("Finding nodes", len(blocks := crawl.link_blocks())) as advance:
        for _ in resources.imap(visit, blocks):
            advance(1)
    return Reach(followed, nofollowed, np.array([rows.page[fetches], locations])[:, waits])


def choose_nodes(steps: Steps, state: FetchState, is_page: Bools, loops: Ints, reach: Reach) -> PageNodes:
    """Keep the pages that were tried or are linked to. This extends the marks of `reach` in place."""
    merged, (followed, nofollowed, deferred) = steps.to_ends(), reach

    def settle() -> tuple[Bools, Bools]:
        wanted = (is_page | followed | nofollowed)[merged.sources]
        for reached in (followed, nofollowed):
            reached[merged.targets[reached[merged.sources]]] = True
        is_node, ends = is_page | followed | nofollowed, merged.targets[wanted]
        # A redirect's end is worth fetching, unless it was fetched and is no page.
        is_node[ends] |= ~state.has(Flag.FETCHED)[ends]
        is_node[merged.sources] = False
        return wanted, is_node

    wanted, is_node = settle()
    # A redirect that was not folded makes a node of its location, which may be such a redirect too.
    sources, locations = deferred[:, merged.reason_for(deferred[0]) != Merge.REDIRECT]
    if len(sources):
        sources, ends = merged.follow(sources), merged.follow(locations)
        while (live := is_node[sources]).any():
            followed[locations[live]] = is_node[ends[live]] = True
            sources, locations, ends = sources[~live], locations[~live], ends[~live]
        wanted, is_node = settle()

    state = state.with_flags({Flag.LOOP: merged.follow(loops)})
    np.bitwise_or.at(state.flags, merged.targets, state.flags[merged.sources] & np.uint32(Flag.DECLARED))
    nofollow_only = nofollowed & ~followed & ~state.has(Flag.FETCHED | Flag.DECLARED)
    state.flags[nofollow_only] |= np.uint32(Flag.NOFOLLOW_ONLY)

    node_of = zeros(len(is_node), np.int32)
    node_of[:] = is_node
    np.cumsum(node_of, out=node_of)
    node_of *= is_node
    node_of -= 1
    node_of[merged.sources] = node_of[merged.targets]
    # A spelling that only a superseded fetch linked to is gone after compaction, so it must not show before.
    known = wanted | state.has(Flag.TRIED)[merged.sources] | ~is_node[merged.targets]
    return PageNodes(is_node, node_of, followed, state, merged.take(known), loops)
