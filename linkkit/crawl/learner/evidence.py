"""What a graph knows that bears on which URLs are worth a request, in pieces of whole domains."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy
from linkkit._runtime.groups import (
    first_rows,
    group_ids,
    group_sizes,
    least_in_groups,
    rows_by_group,
    stable_order,
)
from linkkit.crawl.answers import Answer, means
from linkkit.crawl.learner.patterns import Patterns
from linkkit.graph import NO_TIME, FetchState, Flag, Graph, Nodes
from linkkit.graph.nodes import locate
from linkkit.graph.tables import table_of
from linkkit.urls.names import hosts_of
from linkkit.urls.sketches import MIN_SHINGLES

LABEL_USES = 3
"""An anchor that leads to this many different things from one place is a label, such as "edit"."""
INDEX_ENTRIES = 10
"""A page that links to this many URLs of one shape is an index. Tags and tools come a few to a page."""
SHORT_PAGES = 100
"""A domain is judged once it has shown a page with text, or this many with next to none."""
_LARGEST_PIECE = 64 << 20  # bytes, so that each step's arrays stay in the processor's cache
_BYTES_PER_URL, _BYTES_PER_LINK = 6144, 128


class Sightings(NamedTuple):
    """The distinct ways in which URLs are linked. Dictionaries start with the empty text, for unknown."""

    urls: Ints
    places: pa.DictionaryArray
    labels: pa.DictionaryArray


@dataclass(frozen=True)
class Evidence:
    """Some domains' URLs that were answered, oldest first, and then those that were never tried.

    A URL is known by its position here, and `len(self)` stands for none.
    """

    graph: Graph
    urls: pa.Array
    domains: Ints
    """Numbered from 0."""
    domain_names: pa.Array
    nodes: Ints
    """The node that each URL counts for, or -1 if there is none on its domain."""
    firsts: Ints
    """The first URL that counts for the same node."""
    fetches: Ints
    """The rows in `graph.fetched` of the URLs that were answered."""
    waiting: Ints
    """For each of the others, its node. Those of `unlinked_urls` are numbered after the nodes."""
    links: tuple[Ints, Ints]
    """The sources and targets of the links within domains, each as the first URL of its node."""
    link_kinds: Sightings
    prose: pa.Table
    """A row of the graph's table for each URL that was answered, with nulls if it has none."""

    def __len__(self) -> int:
        return len(self.urls)

    @cached_property
    def state(self) -> FetchState:
        """That of the URLs that were answered."""
        return self.graph.fetched.state.take(self.fetches)

    @cached_property
    def times(self) -> Ints:
        return _first_answered(self.state)

    @cached_property
    def patterns(self) -> Patterns:
        return Patterns.of(self.urls, self.domains)

    def have(self, flags: Flag) -> Bools:
        """Which URLs count for a node that has any of these flags."""
        return np.asarray((self.graph.state.flags[self.nodes] & flags.value != 0) & (self.nodes >= 0))

    @cached_property
    def linkers(self) -> Ints:
        """The earliest page that links to each URL."""
        return least_in_groups(*self.links[::-1], len(self), len(self))

    def are_linked(self, among: Bools) -> Bools:
        """Which URLs any of these `links` lead to."""
        return np.bincount(self.links[1][among], minlength=len(self)) > 0

    @cached_property
    def is_entry(self) -> Bools:
        """The URLs that are in an index: a page with a plain name that links to many of their shape."""
        sources, targets = self.links
        forms = 2 * self.patterns.shapes + self.patterns.is_numbered
        is_many = group_sizes(group_ids(sources, forms[targets])) >= INDEX_ENTRIES
        return self.are_linked(is_many & self.patterns.is_named[sources])

    @cached_property
    def sightings(self) -> Sightings:
        """At least one for each URL, and without the anchors that are no labels."""
        urls, places, labels = self.link_kinds
        unseen = np.flatnonzero(np.bincount(urls, minlength=len(self)) == 0)
        urls, blanks = np.append(urls, unseen), np.zeros(len(unseen), np.int32)
        place_ids, label_ids = (np.append(to_numpy(texts.indices), blanks) for texts in (places, labels))
        anchors = group_ids(self.domains[urls], place_ids, label_ids)
        things = group_ids(self.patterns.subjects, self.patterns.shapes)[urls]
        label_ids[np.bincount(anchors[first_rows(group_ids(anchors, things))])[anchors] < LABEL_USES] = 0
        return Sightings(urls, _texts(place_ids, places), _texts(label_ids, labels))

    @cached_property
    def is_titled(self) -> Bools:
        """The URLs to which some link has a known anchor that is no label."""
        urls, places, labels = self.sightings
        return np.bincount(urls, (to_numpy(places.indices) > 0) & (to_numpy(labels.indices) == 0)) > 0

    @cached_property
    def is_labelled(self) -> Bools:
        """The URLs to which all links have labels."""
        return ~(np.bincount(self.sightings.urls, to_numpy(self.sightings.labels.indices) == 0) > 0)


class _Sites:
    """A graph's domains. The tenants of a host such as github.io run their own programs, so each is one."""

    def __init__(self, nodes: Nodes) -> None:
        self._hosts = nodes.hosts.names
        self._domains = Nodes("host", self._hosts, private_suffixes=True).domains
        self._of_hosts = np.append(self._domains.ids, np.int32(len(self._domains)))
        self.count = len(self._domains) + 1
        """A spare last domain takes the hosts that have no node."""
        self.of_nodes = self._of_hosts[np.append(nodes.hosts.ids, -1)]
        """With a last entry for node -1."""

    def of_urls(self, urls: pa.Array | pa.ChunkedArray) -> Ints:
        hosts = hosts_of(urls.combine_chunks() if isinstance(urls, pa.ChunkedArray) else urls, "url")
        return np.asarray(
            self._of_hosts[locate(hosts.dictionary, self._hosts, "host")][to_numpy(hosts.indices)]
        )

    def renumbered(self, ids: Ints) -> tuple[Ints, pa.Array]:
        """The ids among only these domains, and their names."""
        used, new_ids = np.unique(ids, return_inverse=True)
        return new_ids, self._domains.names.take(used)


def pieces_of(graph: Graph) -> Iterator[Evidence]:
    """Only the domains that have shown some text and have URLs waiting are in a piece."""
    resources.release_freed_memory()  # building the graph may just have used the whole budget
    sites, fetched, unlinked = _Sites(graph.nodes), graph.fetched, unlinked_urls(graph)
    fetches, waiting, domains = _answered_and_waiting(graph, unlinked, sites)
    count = len(domains)
    nodes = np.append(fetched.nodes[fetches], np.where(waiting < graph.node_count, waiting, -1))
    nodes[sites.of_nodes[nodes] != domains] = -1
    known = np.flatnonzero(nodes >= 0).astype(np.int32)
    firsts = least_in_groups(nodes[known], known, graph.node_count, count)
    unmerged = known[np.append(fetched.merged[fetches] == 0, waiting >= 0)[known]]
    own_urls = least_in_groups(nodes[unmerged], unmerged, graph.node_count + 1, count)

    link_kinds, prose = table_of(graph.tables, "link_kinds"), table_of(graph.tables, "prose")
    piece_ids = _piece_ids(domains, np.where(nodes >= 0, graph.inlinks.degrees()[nodes], 0), sites.count)
    of_kinds = piece_ids[sites.of_nodes][to_numpy(link_kinds["node"])]
    of_kinds[to_numpy(link_kinds["url"].is_valid())] = piece_ids[sites.of_urls(link_kinds["url"].drop_null())]
    kind_rows, prose_rows = rows_by_group(of_kinds), rows_by_group(piece_ids[sites.of_urls(prose["url"])])
    positions, padded_domains = np.full(count + 1, -1, np.int32), np.append(domains, -1)
    resources.release_freed_memory()
    for piece, ids in rows_by_group(piece_ids[domains]).items():
        positions[ids] = np.arange(len(ids))
        tried, untried = fetches[ids[ids < len(fetches)]], waiting[ids[ids >= len(fetches)] - len(fetches)]
        answered, is_node = fetched.names.take(tried), untried < graph.node_count
        others = graph.nodes.names.take(untried[is_node]), unlinked.take(untried[~is_node] - graph.node_count)

        own_firsts = np.where(nodes[ids] >= 0, firsts[nodes[ids]], ids)
        inlinks = graph.inlinks.links_of(np.sort(nodes[ids][(own_firsts == ids) & (nodes[ids] >= 0)]))
        sources, targets = firsts[inlinks.columns], firsts[inlinks.rows]
        is_inner = (padded_domains[sources] == domains[targets]) & (sources < len(fetches))

        kinds, texts = (
            link_kinds.take(kind_rows.get(piece, ids[:0])),
            prose.take(prose_rows.get(piece, ids[:0])),
        )
        linked = positions[own_urls[to_numpy(kinds["node"])]]
        linked[to_numpy(kinds["url"].is_valid())] = places_in(kinds["url"].drop_null(), answered)
        places, labels = (kinds[name].combine_chunks().filter(linked >= 0) for name in ("place", "label"))
        yield Evidence(
            graph,
            pa.concat_arrays([answered, *others]),
            *sites.renumbered(domains[ids]),
            nodes[ids],
            positions[own_firsts],
            tried,
            untried,
            (positions[sources[is_inner]], positions[targets[is_inner]]),
            Sightings(linked[linked >= 0], places, labels),
            texts.drop_columns("url").take(pc.index_in(answered, texts["url"])),
        )


def unlinked_urls(graph: Graph) -> pa.Array:
    """The URLs that wait for a first try although they are no nodes, since their links have left."""
    aliases = graph.fetched_aliases
    return aliases.names.filter(~aliases.state.has(Flag.TRIED))


def _answered_and_waiting(graph: Graph, unlinked: pa.Array, sites: _Sites) -> tuple[Ints, Ints, Ints]:
    """The fields `fetches` and `waiting`, and the domains of both in turn."""
    fetched, state = graph.fetched, graph.fetched.state
    # A failure that may pass says nothing about a URL, but a refusal without overload asks for a login.
    is_refused = means(state.status, Answer.REFUSED) & ~means(state.status, Answer.OVERLOAD)
    is_site_file = state.has(Flag.SITEMAP) | to_numpy(pc.ends_with(fetched.names, "/robots.txt"))
    rows = np.flatnonzero((state.has(Flag.ANSWERED) | is_refused) & ~is_site_file)
    rows = rows[stable_order(_first_answered(state)[rows])]
    domains = sites.of_urls(fetched.names)[rows]
    is_short = (fetched.shingles >= 0) & (fetched.shingles < MIN_SHINGLES)
    weights = fetched.has_text * np.where(is_short, 1, SHORT_PAGES)
    is_judged = np.append(np.bincount(domains, weights[rows], sites.count)[:-1] >= SHORT_PAGES, False)
    others = np.append(sites.of_nodes[:-1], sites.of_urls(unlinked))
    waiting = np.flatnonzero(is_judged[others] & ~np.pad(graph.state.has(Flag.TRIED), (0, len(unlinked))))
    is_kept = np.isin(domains, others[waiting])
    return rows[is_kept], waiting, np.append(domains[is_kept], others[waiting])


def _piece_ids(domains: Ints, in_degrees: Ints, count: int) -> Ints:
    """The piece of each of `count` domains. The type is narrow, as numpy sorts such ids fastest."""
    sizes = np.bincount(domains, _BYTES_PER_URL + _BYTES_PER_LINK * in_degrees.astype(float), count)
    pieces = np.cumsum(sizes) // min(_LARGEST_PIECE, resources.Share.BATCH.holds(per_thread=True))
    none = int(pieces[-1]) + 1
    return np.where(sizes > 0, pieces, none).astype(np.min_scalar_type(none))


def _first_answered(state: FetchState) -> Ints:
    return np.where(state.first_fetched == NO_TIME, state.last_tried, state.first_fetched)


def _texts(ids: Ints, like: pa.DictionaryArray) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(ids, like.dictionary if len(like.dictionary) else pa.array([""]))
