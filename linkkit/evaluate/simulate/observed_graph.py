"""What a crawler knows of the web after fetching some pages. It is all that a policy is given."""

from dataclasses import dataclass, replace

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats, Ints, Spool, offsets_from, spans, spooled
from linkkit.evaluate.pages import as_mask
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import BLOCK_LINKS


@dataclass(frozen=True)
class ObservedGraph:
    graph: Graph
    """The fetched pages, the links out of them, and the pages that those lead to. It has its own cache."""
    members: Ints
    """The id in the web of each of its nodes, ascending."""


def observe(web: Graph, pages: Ints) -> ObservedGraph:
    """The graph that fetching these pages reveals. Ids keep their order, so nothing needs sorting."""
    fetched = as_mask(pages, web.node_count)
    degrees, sources, weights = _links_from(web.inlinks, fetched)
    known = fetched | (degrees > 0)
    members, new_ids = np.flatnonzero(known), np.cumsum(known, dtype=np.int32) - np.int32(1)
    renumbered = resources.imap(lambda span: new_ids.take(sources[span]), spans(len(sources), BLOCK_LINKS))
    inlinks = Adjacency(offsets_from(degrees[members]), spooled(renumbered, np.int32), weights)
    # The crawler learns a page's state, such as that it is gone, only by fetching it.
    state = web.state.take(np.flatnonzero(fetched)).scatter(np.flatnonzero(fetched[members]), len(members))
    # Even where the web's links run both ways, the way back is unseen until the far page is fetched.
    options = replace(web.options, undirected=False)
    # The nodes keep their aliases, so that side files name the same pages as in the web.
    graph = Graph(web.nodes.take(members), lambda: inlinks, lambda: state, options)
    graph.out_degrees = (web.out_degrees * fetched)[members]
    graph.out_degrees.flags.writeable = False  # several policies may be given this graph
    return ObservedGraph(graph, members)


def _links_from(inlinks: Adjacency, fetched: Bools) -> tuple[Ints, Ints, Floats | None]:
    """The links out of the fetched pages: each node's count of them, and their sources and weights."""

    def keep(block: slice) -> tuple[Ints, Ints]:
        offsets = inlinks.offsets[block.start : block.stop + 1]
        places = offsets[0] + np.flatnonzero(fetched.take(inlinks.indices[offsets[0] : offsets[-1]]))
        return np.diff(np.searchsorted(places, offsets)), places

    degrees, sources, weights = Spool(np.int64), Spool(np.int32), Spool(np.float64)
    for counts, places in resources.imap(keep, inlinks.blocks()):
        degrees.append(counts)
        sources.append(inlinks.indices[places])
        if inlinks.weights is not None:
            weights.append(inlinks.weights[places])
    return degrees.finish(), sources.finish(), None if inlinks.weights is None else weights.finish()
