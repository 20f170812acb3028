"""Choosing among URLs that differ only in scheme or `www`, which are called twins here.

Nearly always twins are one page, so one spelling is listed and the others wait. One is let through as a probe
until the site has shown whether they are. If its spellings hold different pages, all are listed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit._runtime.groups import group_ids, group_sizes, without_repeats
from linkkit.crawl.origins import group_by_origin, origins_of
from linkkit.crawl.waits import holds_page
from linkkit.graph import FetchState, Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.graph.tables import TriedUrls
from linkkit.urls.mirrors import without_scheme_and_www
from linkkit.urls.near_copies import are_near_copies
from linkkit.urls.sketches import NO_HASH, SKETCH_SIZE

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
    """An id for the host and port, less the `www`."""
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
        is_near = are_near_copies(sketches[some], sketches[others])
        return np.asarray(is_near | (self.nodes[some] == self.nodes[others]))


def waiting_spellings(graph: Graph, is_candidate: Bools, pending: Ints) -> tuple[Ints, Callable[[int], str]]:
    """The nodes that wait for a twin, and a function that says why. `pending` ones are being fetched."""
    origins = _origins_in(graph).unique()
    if len(without_scheme_and_www(origins).unique()) == len(origins):
        return np.zeros(0, np.int64), str
    twins = Twins.of(graph)
    is_seed, is_pending = graph.state.has(Flag.SEED)[twins.nodes], np.isin(twins.nodes, pending)
    waiting, leaders = _waiting(twins, is_candidate[twins.nodes] & ~twins.is_merged, is_seed, is_pending)

    def why(node: int) -> str:
        (leader,) = leaders[twins.nodes[waiting] == node]
        spelling, rest = (
            twins.spellings[leader],
            without_scheme_and_www(graph.nodes.names[node : node + 1])[0],
        )
        other = f"{'https' if spelling & HTTPS else 'http'}://{'www.' if spelling & WWW else ''}{rest}"
        fate = "has been fetched" if twins.is_held[leader] or twins.is_gone[leader] else "goes first"
        return f"it differs only in scheme or www from {other}, which {fate}"

    return twins.nodes[waiting], why


def _waiting(twins: Twins, is_candidate: Bools, is_seed: Bools, is_pending: Bools) -> tuple[Ints, Ints]:
    """The places among the twins of the candidates that wait, and of the URL that stands for each."""
    same, different = _evidence(twins)
    matters = (different > same).reshape(-1, 2) @ np.array([HTTPS, WWW])
    groups = twins.pages.astype(np.int64) * 4 + (twins.spellings & matters[twins.sites])
    is_mirrored = (same > different).reshape(-1, 2)[twins.sites].any(axis=1)
    is_answered = twins.is_held | (twins.is_gone & is_mirrored) | is_pending

    # A group's leader has answered or is being fetched, or else is the candidate that has failed least.
    order = np.lexsort((-twins.spellings, -twins.preference, twins.misses, ~is_answered, groups))
    order = order[(is_answered | is_candidate)[order]]
    starts = run_starts(groups[order])
    leaders = order[starts][np.cumsum(starts) - 1]
    waits = ~starts & (is_candidate & ~twins.is_held & ~is_seed)[order]
    waiting, leaders = order[waits], leaders[waits]

    questions = _questions(twins, waiting, leaders)
    probes = np.flatnonzero(((same + different)[questions] == 0) & twins.is_held[leaders])
    probes = probes[without_repeats(questions[probes])]
    return np.delete(waiting, probes), np.delete(leaders, probes)


def _evidence(twins: Twins) -> tuple[Ints, Ints]:
    """For each question, how many pairs of twins were found to be one page, and how many to be two."""
    size = 2 * (int(twins.sites.max(initial=-1)) + 1)

    def neighbours(order: Ints, *keys: Ints) -> tuple[Ints, Ints]:
        places = np.flatnonzero(~run_starts(*(key[order] for key in keys)))
        return order[places], order[places - 1]

    merged = neighbours(np.lexsort((twins.spellings, twins.nodes, twins.pages)), twins.pages, twins.nodes)
    order = np.lexsort((twins.spellings, twins.pages))
    some, others = neighbours(order[twins.is_held[order]], twins.pages)
    are_alike, questions = twins.are_alike(some, others), _questions(twins, some, others)
    same = np.concatenate([_questions(twins, *merged), questions[are_alike]])
    return np.bincount(same, minlength=size), np.bincount(questions[~are_alike], minlength=size)


def _questions(twins: Twins, some: Ints, others: Ints) -> Ints:
    """Number the two questions about each site: whether its scheme matters (even), and its `www` (odd)."""
    return np.asarray(2 * twins.sites[some] + (twins.spellings[some] ^ twins.spellings[others]) // WWW)


def _origins_in(graph: Graph) -> pa.Array:
    """The origins of the nodes, and then of each URL that was fetched and merged into one."""
    return pa.concat_arrays([group_by_origin(graph.nodes).names, origins_of(_merged(graph).names)])


def _merged(graph: Graph) -> TriedUrls:
    return graph.fetched_aliases.take(graph.fetched_aliases.nodes >= 0)


def _find_twins(graph: Graph) -> Arrays:
    merged, by_origin, origins = _merged(graph), group_by_origin(graph.nodes), _origins_in(graph)
    origins, origin_ids = origins.unique(), group_ids(origins)
    origin_ids = np.concatenate([origin_ids[by_origin.ids], origin_ids[len(by_origin) :]])
    sites = group_ids(without_scheme_and_www(origins))

    # Rows below the node count are nodes, and the others merged URLs.
    rows = np.flatnonzero((group_sizes(sites) > 1)[origin_ids])
    count = graph.node_count
    own, other = rows[rows < count], rows[rows >= count] - count
    names = pa.concat_arrays([graph.nodes.names.take(own), merged.names.take(other)])
    state = FetchState.concatenate([graph.state.take(own), merged.state.take(other)])
    nodes = np.concatenate([own, merged.nodes[other]])
    pages = group_ids(without_scheme_and_www(names))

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
    has_twin = group_sizes(pages) > 1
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
