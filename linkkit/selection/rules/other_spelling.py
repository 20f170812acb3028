"""URLs that differ only in scheme or `www` from one that the crawl has, or is about to fetch.

Nearly always these are one page, so one spelling is listed and the others wait. One is let through as a
probe until the site has shown whether they are. If its spellings hold different pages, all are listed.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy
from linkkit.graph import Flag, Graph, Nodes
from linkkit.graph.cache import Arrays
from linkkit.selection import SelectOptions
from linkkit.selection.origins import group_by_origin
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import holds_page

_PREFIX = r"^https?://(?:www\.)?"
_HTTPS, _WWW = 1, 2
"""A URL's spelling is the sum of those that it has."""


class OtherSpelling(Rule):
    reason = "other_spelling"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        origins = whole.gather(_origins)["origin"].unique()
        self._in_force = len(_without_prefix(origins).unique()) < len(origins)
        if self._in_force:
            whole.graph("choosing among http, https and www spellings", "pass `keep_duplicates=True`")
        self._instead: dict[str, Ints] = {}

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        if not self._in_force:
            return None
        waiting, instead = _Twins.of(batch).waiting(batch, candidates)
        self._instead = {"waiting": waiting, "instead": instead}
        ruled_out = np.zeros(batch.node_count, bool)
        ruled_out[waiting] = True
        return ruled_out

    def explain(self, graph: Graph, node: int) -> str:
        (other,) = self._instead["instead"][self._instead["waiting"] == node]
        fate = "has been fetched" if graph.state.flags[other] & Flag.FETCHED else "goes first"
        return f"it differs only in scheme or www from {graph.nodes.names[other]}, which {fate}"


@dataclass(frozen=True)
class _Twins:
    """The nodes that have another spelling among the nodes. A site is a host, less its `www`."""

    ids: Ints
    pages: Ints
    """The same for all spellings of one URL."""
    spellings: Ints
    sites: Ints
    preference: Ints
    """How many of its origin's pages the crawl holds, and after that how many URLs the origin has."""
    merged: Array
    """For each site, how many URLs were merged into a twin that differs in scheme alone, and in `www`."""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        arrays = graph.cache.get("twins", lambda: _find_twins(graph))
        return cls(**arrays | {"merged": arrays["merged"].reshape(-1, 2)})

    def waiting(self, graph: Graph, candidates: Bools) -> tuple[Ints, Ints]:
        """The candidates that wait, and for each the node that stands for it."""
        state = graph.state.take(self.ids)
        is_held, is_candidate = holds_page(state), candidates[self.ids]
        # A page that is held under two spellings was not merged, so the two differ.
        distinct = np.zeros_like(self.merged)
        order = np.flatnonzero(is_held)[np.lexsort((self.spellings[is_held], self.pages[is_held]))]
        pairs = np.flatnonzero(~run_starts(self.pages[order]))
        later, earlier = order[pairs], order[pairs - 1]
        np.add.at(
            distinct, (self.sites[later], _difference(self.spellings[later], self.spellings[earlier])), 1
        )
        matters = (distinct > self.merged) @ np.array([_HTTPS, _WWW])
        groups = self.pages.astype(np.int64) * 4 + (self.spellings & matters[self.sites])

        # In each group a page that is held comes first, then the candidate that has failed least.
        order = np.lexsort((-self.spellings, -self.preference, state.misses, ~is_held, groups))
        order = order[(is_held | is_candidate)[order]]
        starts = run_starts(groups[order])
        leaders = order[starts][np.cumsum(starts) - 1]
        waits = ~starts & ~is_held[order] & ~state.has(Flag.SEED)[order]
        waiting, leaders = order[waits], leaders[waits]

        difference = _difference(self.spellings[waiting], self.spellings[leaders])
        questions = self.sites[waiting] * 2 + difference
        is_open = (distinct + self.merged).ravel()[questions] == 0
        probes = np.flatnonzero(is_open & is_held[leaders])
        probes = probes[np.unique(questions[probes], return_index=True)[1]]
        return self.ids[np.delete(waiting, probes)], self.ids[np.delete(leaders, probes)]


def _origins(batch: Graph) -> pa.Table:
    applies = batch.nodes.kind == "url" and not batch.options.keep_duplicates
    return pa.table({"origin": group_by_origin(batch.nodes).names if applies else batch.nodes.names[:0]})


def _find_twins(graph: Graph) -> Arrays:
    nodes, origins = graph.nodes, group_by_origin(graph.nodes)
    sites = _without_prefix(origins.names).dictionary_encode()
    site_of = to_numpy(sites.indices)
    ids = np.flatnonzero((np.bincount(site_of) > 1)[site_of][origins.ids])
    pages = to_numpy(_without_prefix(nodes.names.take(ids)).dictionary_encode().indices)
    has_twin = np.bincount(pages)[pages] > 1
    ids, pages = ids[has_twin], pages[has_twin]
    held = np.bincount(origins.ids[holds_page(graph.state)], minlength=len(origins))
    preference = held << 32 | np.bincount(origins.ids)
    return {
        "ids": ids,
        "pages": pages,
        "spellings": _spellings(origins.names)[origins.ids[ids]],
        "sites": site_of[origins.ids[ids]],
        "preference": preference[origins.ids[ids]],
        "merged": _count_merged(nodes, site_of[origins.ids[nodes.alias_targets]], len(sites.dictionary)),
    }


def _count_merged(nodes: Nodes, alias_sites: Ints, site_count: int) -> Array:
    targets = nodes.names.take(nodes.alias_targets)
    is_twin = to_numpy(pc.equal(_without_prefix(nodes.aliases), _without_prefix(targets)))
    spellings = [_spellings(names.filter(is_twin)) for names in (nodes.aliases, targets)]
    merged = np.zeros((site_count, 2), np.int64)
    np.add.at(merged, (alias_sites[is_twin], _difference(*spellings)), 1)
    return merged.ravel()  # a cache keeps flat arrays


def _without_prefix(urls: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(urls, _PREFIX, "", max_replacements=1)


def _spellings(urls: pa.Array) -> Ints:
    has_www = to_numpy(pc.match_substring_regex(urls, r"^https?://www\."))
    return np.asarray(_HTTPS * to_numpy(pc.starts_with(urls, "https:")) + _WWW * has_www)


def _difference(some: Ints, others: Ints) -> Ints:
    """1 where two spellings differ in `www`, and 0 where they differ in scheme alone."""
    return np.asarray((some ^ others) // _WWW)
