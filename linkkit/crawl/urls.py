"""The URL table: a row for each URL that the crawl has tried, or might try.

The first rows are the graph's nodes, under the same ids. The rest are the URLs that have no score, such as
redirects and sitemaps. An edge list has none of those, so its table is its node table and costs nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, places_in, to_numpy
from linkkit.crawl.origins import group_by_origin, robots_urls
from linkkit.graph import NO_TIME, FetchState, Flag, Graph, Groups, Merge, Nodes
from linkkit.graph.nodes import locate
from linkkit.graph.tables import RobotsOutcome
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, sort_distinct
from linkkit.urls.robots import ROBOTS_PATH


class UrlKind(IntEnum):
    """Of the URLs that are not pages, those of a higher kind come first in a list."""

    PAGE = 0
    SETTLED = 1
    COPY = 2
    REDIRECT = 3
    UNLINKED = 4
    PROBE = 5
    UNANSWERED = 6
    SITEMAP = 7
    ROBOTS = 8


DESCRIPTIONS = {
    UrlKind.SETTLED: "it is known, but is no node: it gave no page, and no page links to it",
    UrlKind.COPY: "it was a copy of another page",
    UrlKind.REDIRECT: "it was a redirect",
    UrlKind.UNLINKED: "a link to it left its page before it was fetched",
    UrlKind.PROBE: "it would test whether a parameter still makes no difference",
    UrlKind.UNANSWERED: "no page links to it, and its last try may have met an outage",
    UrlKind.SITEMAP: "it is a sitemap or a feed, and so is no node",
    UrlKind.ROBOTS: "it is a robots.txt",
}


class _Rows(NamedTuple):
    urls: pa.Array
    kinds: Array
    pages: Ints
    state: FetchState

    @classmethod
    def of(cls, urls: pa.Array | pa.ChunkedArray, kind: UrlKind, state: FetchState | None = None) -> Self:
        """Rows of one kind that show no page."""
        count = len(urls)
        urls = urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls
        return cls(urls, np.full(count, kind, np.uint8), np.full(count, -1), state or FetchState.blank(count))


@dataclass(frozen=True)
class UrlTable:
    nodes: Nodes
    others: Nodes
    """The URLs of the rows that follow the nodes."""
    kinds: Array
    """Each row's `UrlKind`."""
    state: FetchState
    """How each row's tries have ended. A node's state covers all its spellings."""
    pages: Ints
    """For each of `others`, the node that it shows, or -1."""

    @classmethod
    def of_nodes(cls, graph: Graph) -> Self:
        """The table without the URLs that are not nodes, which only a fetch list can hold."""
        nodes = graph.nodes
        no_others = Nodes(nodes.kind, nodes.names[:0], nodes.private_suffixes)
        kinds = np.broadcast_to(np.uint8(UrlKind.PAGE), len(nodes))
        return cls(nodes, no_others, kinds, graph.state, np.zeros(0, np.int32))

    @classmethod
    def of(cls, graph: Graph) -> Self:
        nodes = graph.nodes
        parts = [part for source in _SOURCES if nodes.kind == "url" and len((part := source(graph)).urls)]
        if not parts:
            return cls.of_nodes(graph)
        urls, places = sort_distinct(pa.concat_arrays([part.urls for part in parts]), "url")
        firsts = np.unique(places, return_index=True)[1]
        kinds = np.concatenate([part.kinds for part in parts])[firsts]
        # A page may link to a sitemap or a robots.txt, which makes that a node.
        ids = locate(urls, nodes.names, "url")
        node_kinds, is_other = np.zeros(len(nodes), np.uint8), ids < 0
        is_file = ~is_other & ((kinds == UrlKind.SITEMAP) | to_numpy(pc.ends_with(urls, ROBOTS_PATH)))
        is_file &= kinds >= UrlKind.SITEMAP
        node_kinds[ids[is_file]] = kinds[is_file]
        state = FetchState.concatenate([part.state for part in parts]).take(firsts[is_other])
        return cls(
            nodes,
            Nodes("url", urls.filter(is_other), nodes.private_suffixes),
            np.append(node_kinds, kinds[is_other]),
            FetchState.concatenate([graph.state, state]),
            np.concatenate([part.pages for part in parts])[firsts[is_other]],
        )

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def hosts(self) -> Groups:
        return self._grouped(lambda nodes: nodes.hosts)

    @cached_property
    def domains(self) -> Groups:
        return self._grouped(lambda nodes: nodes.domains)

    @cached_property
    def origins(self) -> Groups:
        return self._grouped(group_by_origin)

    def take(self, rows: Ints) -> pa.Array:
        """The URLs of these rows."""
        is_node = rows < len(self.nodes)
        if is_node.all():
            return self.nodes.names.take(rows)
        parts = self.nodes.names.take(rows[is_node]), self.others.names.take(rows[~is_node] - len(self.nodes))
        return pa.concat_arrays(parts).take(
            np.where(is_node, np.cumsum(is_node), len(parts[0]) + np.cumsum(~is_node)) - 1
        )

    def find(self, urls: pa.Array) -> Ints:
        """The row of each normal URL, or -1."""
        kind = self.nodes.kind
        among_others = locate(urls, self.others.names, kind)
        return np.where(
            among_others >= 0, among_others + len(self.nodes), locate(urls, self.nodes.names, kind)
        )

    def where(self, test: Callable[[Nodes], Bools]) -> Bools:
        """Which rows pass a test of their URLs."""
        return np.append(test(self.nodes), test(self.others)) if len(self.others) else test(self.nodes)

    def padded(self, of_nodes: Array, fill: object) -> Array:
        """A value for each row, given those of the nodes."""
        rest = np.full(len(self.others), fill, of_nodes.dtype)
        return np.append(of_nodes, rest) if len(rest) else of_nodes

    def is_kind(self, *kinds: UrlKind) -> Bools:
        if not self.kinds.strides[0]:  # all are pages
            return np.full(len(self), UrlKind.PAGE in kinds)
        return np.isin(np.arange(len(UrlKind)), kinds).take(self.kinds)

    def _grouped(self, group: Callable[[Nodes], Groups]) -> Groups:
        """The nodes' groups keep their ids, and those that have no node follow them."""
        own = group(self.nodes)
        if not len(self.others):
            return own
        rest = group(self.others)
        ids = places_in(rest.names, own.names).astype(np.int32)
        is_new = ids < 0
        ids[is_new] = len(own) + np.arange(np.count_nonzero(is_new))
        return Groups(
            pa.concat_arrays([own.names, rest.names.filter(is_new)]), np.append(own.ids, ids[rest.ids])
        )


def state_of(table: pa.Table) -> FetchState:
    """The state in those of a table's columns that are named as its columns are."""
    given = {name: to_numpy(table[name]) for name in FetchState.specs() if name in table.column_names}
    return FetchState(**{"flags": np.full(len(table), Flag.TRIED, np.uint32)} | given)


def redirecting_robots(graph: Graph) -> pa.Table:
    """The rows of `graph.robots` that lead to another file on their own domain, which a list can hold."""
    files = graph.robots.filter(to_numpy(graph.robots["outcome"]) != RobotsOutcome.ALLOW_ALL)
    files = files.filter(pc.not_equal(robots_urls(files["origin"].combine_chunks()), files["url"]))
    starts, ends = (
        domains_of(hosts_of(urls, "url").dictionary_decode(), graph.nodes.private_suffixes)
        for urls in (robots_urls(files["origin"].combine_chunks()), files["url"].combine_chunks())
    )
    return files.filter(pc.equal(starts, ends))


def _robots_files(graph: Graph) -> _Rows:
    return _Rows.of(
        robots_urls(graph.robots["origin"].combine_chunks()), UrlKind.ROBOTS, state_of(graph.robots)
    )


def _robots_redirects(graph: Graph) -> _Rows:
    files = redirecting_robots(graph)
    return _Rows.of(files["url"], UrlKind.ROBOTS, state_of(files))


def _sitemaps(graph: Graph) -> _Rows:
    return _Rows.of(graph.sitemaps["url"], UrlKind.SITEMAP, state_of(graph.sitemaps))


def _probes(graph: Graph) -> _Rows:
    """The URLs that would test a learned rule. Each waits for its time as if a Retry-After had named it."""
    if (probes := graph.tables.get("probes")) is None:
        return _Rows.of(graph.nodes.names[:0], UrlKind.PROBE)
    state = FetchState(flags=np.zeros(len(probes), np.uint32), retry_at=to_numpy(probes["due"]))
    return _Rows.of(probes["url"], UrlKind.PROBE, state)


def _aliases_and_strays(graph: Graph) -> _Rows:
    """The URLs that were merged into a node, or that no link leads to."""
    rows = graph.fetched_aliases
    state, is_stray = rows.state, rows.nodes < 0
    cases = {
        UrlKind.COPY: np.isin(rows.merged, (Merge.SAME_TEXT, Merge.CANONICAL)),
        UrlKind.REDIRECT: (rows.merged == Merge.REDIRECT) & state.has(Flag.REDIRECT),
        UrlKind.UNLINKED: is_stray & ~state.has(Flag.TRIED) & (state.unlinked_at != NO_TIME),
        UrlKind.UNANSWERED: is_stray & state.has(Flag.PENDING),
    }
    kinds = np.select(list(cases.values()), list(cases), UrlKind.SETTLED).astype(np.uint8)
    return _Rows(rows.names, kinds, rows.nodes, state)


_SOURCES = (_robots_files, _sitemaps, _probes, _robots_redirects, _aliases_and_strays)
"""Where the rows that are not nodes come from. If a URL comes twice, the first stands."""
