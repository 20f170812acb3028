"""Twins: URLs that differ only in scheme or `www`. A site is a host and port, less the `www`."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.graph import FetchState, Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.graph.tables import Fetched
from linkkit.selection.origins import group_by_origin, origins_of
from linkkit.selection.schedule import holds_page
from linkkit.urls.sketches import NO_HASH, SKETCH_SIZE

_SHARED_HASHES = 0.75
HTTPS, WWW = 1, 2
"""Bit flags that together say how a URL is spelled."""


@dataclass(frozen=True)
class Twins:
    """Each array has an entry for every URL that has a twin, whether it is a node or was merged into one."""

    nodes: Ints
    is_merged: Bools
    pages: Ints
    """An id that all spellings of one URL share."""
    spellings: Ints
    sites: Ints
    is_held: Bools
    is_gone: Bools
    misses: Ints
    preference: Ints
    """Ranks each URL's origin: first by how many fetched URLs it holds, and then by how many URLs it has."""
    sketches: Array
    """The sketches of their texts, concatenated."""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        return cls(**graph.cache.get("twins", lambda: _find_twins(graph)))

    def are_alike(self, some: Ints, others: Ints) -> Bools:
        """Whether each pair of twins is one page, because they were merged or have nearly the same text.

        Near copies count because a page that prints the date differs between fetches, and so is never merged.
        """
        sketches = self.sketches.reshape(-1, SKETCH_SIZE)
        own, other = sketches[some], sketches[others]
        is_hash = own != NO_HASH
        shared = (own[:, :, None] == other[:, None, :]).any(axis=2) & is_hash
        is_near = shared.sum(axis=1) > _SHARED_HASHES * is_hash.sum(axis=1)
        return np.asarray(is_near | (self.nodes[some] == self.nodes[others]))


def origins_in(batch: Graph) -> pa.Array:
    """The origins of the nodes, and then of each URL that was fetched and merged into one."""
    return pa.concat_arrays([group_by_origin(batch.nodes).names, origins_of(_merged(batch).names)])


def without_prefix(urls: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(urls, r"^https?://(?:www\.)?", "", max_replacements=1)


def _merged(graph: Graph) -> Fetched:
    return graph.fetched_aliases.take(graph.fetched_aliases.nodes >= 0)


def _find_twins(graph: Graph) -> Arrays:
    merged, by_origin, origins = _merged(graph), group_by_origin(graph.nodes), origins_in(graph)
    origins, origin_ids = origins.unique(), to_numpy(origins.dictionary_encode().indices)
    origin_ids = np.concatenate([origin_ids[by_origin.ids], origin_ids[len(by_origin) :]])
    sites = to_numpy(without_prefix(origins).dictionary_encode().indices)

    # Rows below the node count are nodes, and the others merged URLs.
    rows = np.flatnonzero((np.bincount(sites) > 1)[sites][origin_ids])
    count = graph.node_count
    own, other = rows[rows < count], rows[rows >= count] - count
    names = pa.concat_arrays([graph.nodes.names.take(own), merged.names.take(other)])
    state = FetchState.concatenate([graph.state.take(own), merged.state.take(other)])
    nodes = np.concatenate([own, merged.nodes[other]])
    pages = to_numpy(without_prefix(names).dictionary_encode().indices)

    is_held, is_merged = holds_page(state), rows >= count
    counted = np.bincount(origin_ids[nodes[is_held | is_merged]], minlength=len(origins))
    has_www = to_numpy(pc.match_substring_regex(origins, r"^https?://www\."))
    spellings = HTTPS * to_numpy(pc.starts_with(origins, "https:")) + WWW * has_www
    columns = {
        "nodes": nodes,
        "is_merged": is_merged,
        "pages": pages,
        "spellings": spellings[origin_ids[rows]],
        "sites": sites[origin_ids[rows]],
        "is_held": is_held,
        "is_gone": state.has(Flag.GONE) & ~state.has(Flag.UNCONFIRMED),
        "misses": state.misses,
        "preference": (counted << 32 | np.bincount(origin_ids))[origin_ids[rows]],
    }
    has_twin = np.bincount(pages)[pages] > 1
    twins = {name: column[has_twin] for name, column in columns.items()}
    return twins | {"sketches": _sketches(graph, twins["nodes"]).ravel()}


def _sketches(graph: Graph, nodes: Ints) -> Array:
    sketches = np.full((len(nodes), SKETCH_SIZE), NO_HASH, np.uint32)
    if graph.has_texts and len(nodes):
        fetched = graph.fetched.take(np.isin(graph.fetched.nodes, nodes))
        distinct, places = np.unique(nodes, return_inverse=True)
        # The URLs that were merged into one node have one text, or nearly, so any of their sketches will do.
        known = fetched.shingles > 0
        sketches[np.searchsorted(distinct, fetched.nodes[known])] = fetched.sketches[known]
        sketches = sketches[places]
    return sketches
