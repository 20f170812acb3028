"""The URLs in a fetch list that are not nodes: sitemaps, robots.txt files, redirects and unlinked pages."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit.graph import NO_TIME, Adjacency, FetchState, Flag, Graph, Merge, Nodes
from linkkit.graph.state import UNLINKED_MS
from linkkit.selection import SelectOptions
from linkkit.selection.order import Ranking
from linkkit.selection.schedule import DAY, HOUR, Schedule
from linkkit.selection.whole import WholeGraph
from linkkit.urls.assets import are_assets
from linkkit.urls.names import hosts_of, sort_distinct

_NIGHTLY, _WEEKLY, _MONTHLY = 20 * HOUR, 7 * DAY, 30 * DAY
_FEW_SITEMAPS = 10
"""A host with more sitemaps has each refetched less often."""


class Extra(IntEnum):
    """Why a URL is asked for. The higher go first."""

    RECHECK = 0
    UNLINKED = 1
    OLD_SITEMAP = 2
    RETRY = 3
    NEW_SITEMAP = 4
    ROBOTS = 5


REFETCHED = (Extra.RECHECK, Extra.OLD_SITEMAP)
DESCRIPTIONS = {
    Extra.RECHECK: "it was a redirect or a copy, and is due to be checked again",
    Extra.UNLINKED: "a link to it left its page less than 30 days ago, before it was fetched",
    Extra.OLD_SITEMAP: "it is a sitemap, and is due to be read again",
    Extra.RETRY: "its last try may have met an outage, and it is due to be tried again",
    Extra.NEW_SITEMAP: "it is a sitemap that has not been read",
    Extra.ROBOTS: "it is a robots.txt that could not be read, and its site is waiting for it",
}


@dataclass(frozen=True)
class Extras:
    graph: Graph
    """The URLs as a graph with no links, so that the rules can test them."""
    kinds: Array
    """An `Extra` for each."""

    @classmethod
    def of(cls, table: pa.Table, private_suffixes: bool) -> "Extras":
        """From a table of `url` and `kind`. A URL may come twice."""
        urls, places = sort_distinct(table["url"].combine_chunks(), "url")
        kinds = np.zeros(len(urls), np.uint8)
        np.maximum.at(kinds, places, to_numpy(table["kind"]))
        return cls(without_links(Nodes("url", urls, private_suffixes)), kinds)

    def ranking(self, random_seed: int) -> Ranking:
        return Ranking(
            self.graph.nodes.names, self.kinds, self.kinds, self.kinds.astype(np.uint64), random_seed
        )


def without_links(nodes: Nodes) -> Graph:
    return Graph(nodes, lambda: Adjacency(np.zeros(len(nodes) + 1, np.int64), np.zeros(0, np.int32)))


def extra_urls(whole: WholeGraph, options: SelectOptions) -> pa.Table:
    """`url` and `kind` of those that are due, before any rule has tested them."""
    if not options.is_fetch_list or whole.kind != "url":
        return as_extras(pa.array([], pa.large_string()), Extra.RECHECK)
    schedule = Schedule(whole, options)
    sitemaps = _due_sitemaps(whole.gather(lambda batch: batch.sitemaps), schedule, options)
    others = whole.gather(partial(_due_pages, schedule=schedule, options=options))
    others = others.filter(pc.invert(pc.is_in(others["url"], whole.gather(_site_files)["url"])))
    return pa.concat_tables([sitemaps, others])


def as_extras(urls: pa.Array, kinds: Extra | Ints) -> pa.Table:
    return pa.table({"url": urls, "kind": np.broadcast_to(kinds, len(urls)).astype(np.uint8)})


def _site_files(batch: Graph) -> pa.Table:
    return pa.concat_tables([batch.sitemaps.select(["url"]), batch.robots.select(["url"])])


def _due_sitemaps(sitemaps: pa.Table, schedule: Schedule, options: SelectOptions) -> pa.Table:
    urls = sitemaps["url"].combine_chunks()
    state = FetchState(**{name: to_numpy(sitemaps[name]) for name in sitemaps.column_names if name != "url"})
    hosts = to_numpy(hosts_of(urls, "url").indices)
    interval = (_NIGHTLY if options.refetches else _WEEKLY) * -(-np.bincount(hosts)[hosts] // _FEW_SITEMAPS)
    # An index that dates its sitemaps says which have changed.
    dated_interval = np.where(state.modified_at > state.last_fetched, _NIGHTLY, np.maximum(interval, _WEEKLY))
    interval = np.where(state.modified_at == NO_TIME, interval, dated_interval)
    due = state.last_tried + np.minimum(interval, _MONTHLY)
    due = np.where(state.misses > 0, schedule.retry_at(state.last_tried, state.misses), due)
    is_new = ~state.has(Flag.TRIED)
    is_due = is_new | ((due <= schedule.now) & ((state.last_tried != NO_TIME) | (state.failures > 0)))
    return as_extras(urls, np.where(is_new, Extra.NEW_SITEMAP, Extra.OLD_SITEMAP)).filter(is_due)


def _due_pages(batch: Graph, schedule: Schedule, options: SelectOptions) -> pa.Table:
    others = batch.fetched_aliases
    # A host that serves one notice at every URL for a night makes its pages look like copies. So copies are
    # checked again, as redirects are. The wait grows only for those that have always had the same text.
    is_copy = np.isin(others.merged, (Merge.SAME_TEXT, Merge.CANONICAL))
    has_changed = others.state.changes > 0
    state = replace(
        others.state,
        flags=others.state.flags | is_copy * np.uint16(Flag.REDIRECT),
        misses=np.where(is_copy, np.where(has_changed, 1, others.state.tries), others.state.misses),
    )
    is_redirect = (is_copy | (others.merged == Merge.REDIRECT)) & state.has(Flag.REDIRECT)
    if options.refetch_after is not None:
        # However short it is, a page is refetched under one of its URLs and not under all.
        is_redirect &= ~(is_copy & ~has_changed & schedule.is_recent(state))
    is_unlinked = ~state.has(Flag.TRIED) & (state.unlinked_at > schedule.now - UNLINKED_MS)
    is_pending = (others.nodes < 0) & (state.has(Flag.PENDING) | is_unlinked)
    # How far a URL that is not a node lies from the seeds is not known.
    is_wanted = is_redirect | (is_pending & (options.max_depth is None))
    is_wanted &= ~schedule.waiting(state, is_wanted)
    kinds = np.select([is_unlinked, state.has(Flag.PENDING)], [Extra.UNLINKED, Extra.RETRY], Extra.RECHECK)
    urls, kinds = others.names.filter(is_wanted), kinds[is_wanted]
    return as_extras(urls, kinds).filter(~are_assets(urls) | options.keep_assets)
