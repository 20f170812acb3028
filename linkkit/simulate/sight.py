"""What a crawler knows of the web after fetching some pages. It is all that a policy is given."""

from dataclasses import dataclass, replace

import numpy as np

from linkkit.arrays import Bools, Ints, offsets_from, spooled
from linkkit.evaluate.pages import as_mask
from linkkit.graph import NO_TIME, Adjacency, FetchState, Graph, Nodes
from linkkit.graph.adjacency import BLOCK_LINKS, row_blocks


@dataclass(frozen=True)
class Sight:
    graph: Graph
    """The fetched pages, the links out of them, and the pages that those lead to. It has its own cache."""
    members: Ints
    """The id in the web of each of its nodes, ascending."""


def sight_from(web: Graph, pages: Ints) -> Sight:
    """Ids keep their order, so the links need no sorting."""
    fetched = as_mask(pages, web.node_count)
    sources, links = np.flatnonzero(fetched), web.outlinks
    degrees = links.degrees() * fetched
    blocks = row_blocks(offsets_from(degrees[sources]), BLOCK_LINKS)
    targets = spooled((links.links_of(sources[block]).columns for block in blocks), np.int32)
    weights = None
    if links.weights is not None:
        weights = spooled((np.asarray(links.links_of(sources[block]).weights) for block in blocks), float)

    known = fetched.copy()
    known[targets] = True
    members, new_ids = np.flatnonzero(known), np.cumsum(known, dtype=np.int32) - np.int32(1)
    pieces = (new_ids[targets[start : start + BLOCK_LINKS]] for start in range(0, len(targets), BLOCK_LINKS))
    outlinks = Adjacency(offsets_from(degrees[members]), spooled(pieces, np.int32), weights)
    # Even where the web's links run both ways, the way back is unseen until the far page is fetched.
    options = replace(web.options, undirected=False)
    state = _known_state(web.state.take(members), fetched[members])
    return Sight(
        Graph.from_outlinks(_known_nodes(web.nodes, known, new_ids), outlinks, state, options), members
    )


def _known_nodes(nodes: Nodes, known: Bools, new_ids: Ints) -> Nodes:
    """They keep their aliases, so that side files name the same pages as they do in the web."""
    kept = known[nodes.alias_targets]
    aliases, alias_targets = nodes.aliases.filter(kept), new_ids[nodes.alias_targets[kept]]
    return Nodes(nodes.kind, nodes.names.filter(known), nodes.private_suffixes, aliases, alias_targets)


def _known_state(state: FetchState, fetched: Bools) -> FetchState:
    """That a page is gone shows only by fetching it."""
    return FetchState(
        state.flags * fetched, state.tries * fetched, np.where(fetched, state.last_tried, NO_TIME)
    )
