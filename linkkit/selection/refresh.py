"""The order of refetches under `refresh`: by a page's age, times the square root of its rate and its weight.

Staleness is least when each page is fetched in proportion to that square root (Azar and others, 2018;
Kolobov and others, 2019). Rates and weights have floors and ages do not, so no page waits for ever.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Floats, Ints
from linkkit._runtime.groups import group_ids, group_sizes
from linkkit.crawl.waits import DAY, holds_page
from linkkit.graph import NO_TIME, FetchState, Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.selection.change_rate import change_rates
from linkkit.selection.order import Ranking, iterated_sort_key
from linkkit.urls.names import hosts_of

_LOWEST_WEIGHT, _HIGHEST_WEIGHT = 0.1, 100
"""The bounds on a page's weight, where a page of mean importance weighs 1."""
_NEW_LINKS_WEIGHT = 20
"""How many times more a page weighs if every refetch of it has revealed new links."""
_PATTERN_SIZE = 3
"""Fewer pages than this have too little history to lend to one another."""
_NOINDEX_WEIGHT = 0.25
"""A corpus does not want a noindex page, so it matters only for the links that it may come to have."""
_CLAIMED_RATE, _CLAIMS_BELIEVED = 4.0, 20
"""The changes a day that a sitemap's claim of a change is worth, and the claims on a host that halve that."""


@dataclass(frozen=True)
class Refetches:
    """The pages that the crawl holds, and how urgently each needs fetching again."""

    ids: Ints
    """Their nodes, ascending."""
    rates: Floats
    """Each page's estimated changes a day."""
    urgency: Floats
    """How much a page's priority grows in a day."""
    fetched_at: Ints

    @classmethod
    def of(cls, graph: Graph, importance: Array, mean: float | None = None) -> Self:
        """`importance` has a number for each node, in which higher is better.

        Give its `mean` over all held pages if the graph is only a part of the crawl.
        """
        ids = np.flatnonzero(holds_page(graph.state)).astype(np.int32)
        state, kind = graph.state.take(ids), graph.nodes.kind
        groups = [] if kind == "name" else [graph.nodes.hosts.ids[ids]]
        if kind == "url" and state.intervals.any():
            groups.append(
                graph.cache.get("url-shapes", lambda: _patterns(graph.nodes.names.take(ids)))["ids"]
            )
        return cls.from_state(ids, state, importance[ids], groups, mean)

    @classmethod
    def from_state(
        cls,
        ids: Ints,
        state: FetchState,
        importance: Array,
        groups: Sequence[Ints],
        mean: float | None = None,
    ) -> Self:
        """The first of `groups`, if there is one, is each page's host."""
        rates = change_rates(state, groups)
        weights = _weights(importance, mean) * (
            1 + _NEW_LINKS_WEIGHT * state.discoveries / (state.intervals + 1.0)
        )
        weights[state.has(Flag.NOINDEX) & (state.discoveries == 0)] *= _NOINDEX_WEIGHT
        claimed = _claimed_rates(state, groups[0] if groups else np.zeros(len(ids), np.int32))
        fetched_at = np.where(state.last_fetched == NO_TIME, state.last_tried, state.last_fetched)
        return cls(ids, rates, np.sqrt(weights * (rates + claimed)), fetched_at)

    def priorities(self, now: int) -> Floats:
        return np.asarray(self.urgency * np.maximum(now - self.fetched_at, 1) / DAY)

    def ranking(self, policy: Ranking, now: int) -> Ranking:
        """An order over all nodes in which these pages stand by priority."""
        keys = np.zeros(len(policy.keys), np.uint64)
        keys[self.ids] = iterated_sort_key(self.priorities(now))
        return replace(policy, sort_key=keys, keys=keys)

    def due_at(self, listed: Ints, now: int) -> Floats:
        """When each page's priority reaches the lowest that got a page onto this list."""
        priorities = self.priorities(now)
        cut = priorities[np.isin(self.ids, listed)].min(initial=priorities.max(initial=0))
        return np.asarray(self.fetched_at + cut / self.urgency * DAY)


def _patterns(urls: pa.Array) -> Arrays:
    """An id for each URL's shape, which lacks its numbers and values, or if that is rare for its folder."""
    shapes = pc.replace_substring_regex(urls, r"=[^&]*|[0-9]+", "#")
    folders = pc.replace_substring_regex(shapes, r"[^/?]*/?(?:\?.*)?$", "", max_replacements=1)
    # The host is part of the pattern, with any numbers that it has.
    hosts = hosts_of(urls, "url")
    shape_ids, folder_ids = group_ids(hosts, shapes), group_ids(hosts, folders)
    is_common = group_sizes(shape_ids) >= _PATTERN_SIZE
    return {"ids": np.where(is_common, shape_ids, len(urls) + folder_ids)}


def _weights(importance: Array, mean: float | None) -> Floats:
    above_zero = importance - min(importance.min(initial=0), 0.0)
    mean = above_zero.sum() / max(len(importance), 1) if mean is None else mean
    relative = above_zero / mean if mean else np.ones(len(importance))
    return np.asarray(np.minimum(_LOWEST_WEIGHT + relative, _HIGHEST_WEIGHT))


def _claimed_rates(state: FetchState, hosts: Ints) -> Floats:
    """What to add to a page's rate when its sitemap says that it has changed since it was fetched.

    Some sitemaps give every page today's date, so a claim counts for less the more of them a host makes.
    """
    is_claimed = state.modified_at > state.last_fetched
    claims = np.bincount(hosts, is_claimed)[hosts]
    return np.asarray(is_claimed * _CLAIMED_RATE * _CLAIMS_BELIEVED / (_CLAIMS_BELIEVED + claims))
