"""Telling the links in a page's content from those in the navigation that its site repeats on every page."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, offsets_from, run_starts, with_columns
from linkkit.graph import Graph
from linkkit.resolve.crawl import PageGraph
from linkkit.urls.places import is_navigation

_TARGET_BITS = 32


class LinkPlaces:
    """Which of a crawl's links are in the navigation.

    A page's link to a URL counts as content if it stands there at least once, or if its place is unknown.
    """

    def __init__(self, crawl: PageGraph) -> None:
        self._nodes, self.are_known = crawl.nodes, False
        content, navigation = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for links, places in resources.imap(lambda read: read(), crawl.places):
            self.are_known |= places is not None and any(pc.unique(places).to_pylist())
            in_navigation = np.zeros(len(links.rows), bool) if places is None else is_navigation(places)
            keys = _keys(links.rows, links.columns)
            content.append(keys[~in_navigation])
            navigation.append(keys[in_navigation])
        self._content = np.concatenate(content if self.are_known else content[:1])
        self._navigation = np.concatenate(navigation)

    def in_navigation(self, sources: Ints, targets: Ints) -> Bools:
        keys = _keys(sources, targets)
        found = _are_among(keys, self._navigation)
        found[found] = ~_are_among(keys[found], self._content)
        return found

    def content_inlinks(self, graph: Graph) -> Ints:
        """How many of each node's inlinks are in the content. `graph` may have merged more than the crawl."""
        node_of = graph.nodes.find(self._nodes.names)
        content = _keys(node_of[self._content >> _TARGET_BITS], node_of[self._content.astype(np.int32)])
        targets, sources, *_ = graph.inlinks.links_in(slice(0, graph.node_count))
        return np.bincount(targets[_are_among(_keys(sources, targets), content)], minlength=graph.node_count)


def with_navigation_once(links: pa.Table, named: Ints, in_navigation: Bools) -> pa.Table:
    """One row for all the navigation's links to a URL, as one change to a template mends them all.

    `named` is a number for the URL that each link names. The rows gain `in_navigation`, the number of `pages`
    that have the link, and `also_on`, which lists those pages but for `source`.
    """
    order = np.lexsort((in_navigation, named))
    firsts = np.flatnonzero(run_starts(named[order], in_navigation[order]) | ~in_navigation[order])
    pages, kept = np.diff(firsts, append=len(order)), order[firsts]
    others = links["source"].combine_chunks().take(np.delete(order, firsts))
    also_on = pa.LargeListArray.from_arrays(offsets_from(pages - 1), others)
    once = with_columns(links.take(kept), in_navigation=in_navigation[kept], pages=pages, also_on=also_on)
    return once.take(np.argsort(kept))


def _keys(sources: Ints, targets: Ints) -> Ints:
    return np.asarray(sources.astype(np.int64) << _TARGET_BITS | targets)


def _are_among(keys: Ints, others: Ints) -> Bools:
    return np.array(pc.is_in(pa.array(keys), pa.array(others))) if len(keys) else np.zeros(0, bool)
