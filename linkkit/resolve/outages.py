"""Telling a page that has gone or moved from a host that was out of order.

A host under maintenance may answer every request with a 404, or with a redirect to one notice. Such an
answer is believed only if the host served some page on the same night.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy
from linkkit._runtime.groups import distinct_in_groups, greatest_in_groups, group_ids, group_sizes, numbered
from linkkit._runtime.indexing import gather
from linkkit.crawl.answers import is_success
from linkkit.graph.nodes import new_ids
from linkkit.graph.state import NO_TIME, Flag
from linkkit.resolve.duplicates.texts import MOST_COPIES
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History

LONG_RUN = 10
"""This many missing pages in a row may be an outage that began or ended in the night."""
_LONGEST_NOTICE = 250
"""In words."""
_LINKS_OF_A_NOTICE = 4
"""A text that is shown at several URLs is doubted despite a few links, as to a status page."""


def unconfirmed(crawl: Crawl, history: History, crawled: Bools) -> Ints:
    """Those of the `crawled` pages whose 404 or redirect may have been an outage."""
    crawled = crawled & history.state.has(Flag.ANSWERED) & (history.state.last_tried != NO_TIME)
    missing = crawled & history.state.has(Flag.GONE | Flag.REDIRECT)
    if not missing.any():
        return np.zeros(0, np.int64)
    pages = np.flatnonzero(crawled)
    state, host = history.state.take(pages), crawl.hosts.ids[pages]
    nights = group_ids(numbered(state.nights()), host)
    moved, locations = crawl.fetches.page[history.moves[0]], history.moves[1]
    # A redirect that keeps the path, as to https or to a new domain, is not a maintenance notice.
    is_suspect = missing[moved] & to_numpy(pc.not_equal(_paths(crawl, moved), _paths(crawl, locations)))
    moved, locations = moved[is_suspect], locations[is_suspect]
    is_gone, is_moved = state.has(Flag.GONE), np.isin(pages, moved)
    served = is_success(state.status) & ~missing[pages]
    doubtful = is_gone & ~np.isin(nights, nights[served])
    # The target of a host's own redirect may be the maintenance notice, so its 200 does not confirm the
    # redirects.
    served &= ~np.isin(pages, locations[crawl.hosts.ids[locations] == crawl.hosts.ids[moved]])
    doubtful |= is_moved & ~np.isin(nights, nights[served])

    # A site that has moved its pages sends each to a place of its own, and an outage sends all to one.
    targets, counts = np.unique(locations, return_counts=True)
    is_shunted = np.isin(pages, moved[np.isin(locations, targets[counts >= LONG_RUN])])
    doubtful |= _in_long_runs(host, state.last_tried, (is_gone | is_shunted) & (state.misses == 1), served)

    # Without a fetch list, a lone 404 is more likely a link checker's finding than a crawl's bad night.
    is_known = np.bincount(host) > 1
    is_known[host[state.last_fetched != NO_TIME]] = True
    doubtful &= (state.listed_at != NO_TIME) | is_known[host] | state.has(Flag.SEED)
    return np.asarray(pages[doubtful])


def bare_seeds(crawl: Crawl, history: History, seeds: Ints) -> Ints:
    """The seeds that may be a notice: they have only ever shown one text, and no way into their site."""
    state, content = history.state, history.content
    seeds = seeds[(state.changes[seeds] == 0) & np.isin(seeds, content.page[content.shingles > 0])]
    if not len(seeds):
        return np.zeros(0, np.int64)
    rows, host = crawl.fetches, crawl.hosts.ids
    seeds = seeds[np.bincount(host, history.is_page)[host[seeds]] == 1]
    for fetches, targets in crawl.links(history.current & np.isin(rows.page, seeds)):
        sources = rows.page[fetches]
        seeds = np.setdiff1d(seeds, sources[(host[sources] == host[targets]) & (sources != targets)])
    return seeds


def possible_notices(crawl: Crawl, history: History) -> Ints:
    """The pages that may have shown a notice in place of their own text.

    A notice is short and leads nowhere of its own. So do many real pages, so there must be a second sign:
    it has just replaced another text, or its host served no other that night, or it is served at other URLs
    too. The last two together are enough, whatever the page looks like.
    """
    content = history.content
    is_dated = history.is_page & (history.state.last_fetched != NO_TIME)
    has_text = content.states("digest") | content.states("stable_digest")
    texts = np.flatnonzero(has_text & is_dated[content.page])
    if not len(pages := content.page[texts]):
        return pages
    state, host = history.state.take(pages), crawl.hosts.ids[pages]
    digests, stable = content.digest[texts], content.stable_digest[texts]
    wordings = group_ids(numbered(np.where(stable != 0, stable, digests)), host)
    copies = group_ids(numbered(np.where(digests != 0, digests, stable)), host)
    # A few pages that differ only in a figure are variants. Many are a notice that prints a time or an id.
    is_restamped = distinct_in_groups(wordings, copies) > MOST_COPIES
    is_restamped &= content.states("prose_digest")[texts] & (state.intervals == state.changes)
    groups = np.where(is_restamped, wordings + len(pages), copies)
    is_shared = group_sizes(groups) > 1

    # If a page's last try failed, the night on which it was served is no longer known.
    nights = group_ids(numbered(np.where(state.failures > 0, -pages, state.nights())), host)
    # A host's only page is more likely a sample than a crawl's bad night, unless a fetch list had it.
    is_crawled = (group_sizes(host) > 1) | (state.listed_at != NO_TIME)
    is_alone = np.bincount(groups, ~is_crawled | (distinct_in_groups(nights, groups) > 1))[groups] == 0

    is_suspect = state.have_just_changed() | is_alone & (stable != 0) | is_shared
    is_suspect &= content.prose_shingles[texts] <= _LONGEST_NOTICE
    if is_suspect.any():
        own_links = _own_links(crawl, history, pages[np.isin(host, host[is_suspect])])[pages]
        is_suspect &= np.bincount(groups, own_links)[groups] <= np.where(is_shared, _LINKS_OF_A_NOTICE, 0)
    return np.asarray(pages[is_suspect | is_shared & is_alone])


def _own_links(crawl: Crawl, history: History, pages: Ints) -> Ints:
    """For each page, to how many pages of its host it was the first to link, which leaves out the template.

    `pages` must be all the texts of the hosts in question. The home page does not count.
    """
    state, host, sources = history.state, crawl.hosts.ids, crawl.fetches.page
    in_order = pages[np.argsort(state.changed_at[pages], kind="stable")]
    ranks = new_ids(in_order, len(host))[sources]
    firsts, source_hosts = np.full(len(host), len(pages), np.int32), host[sources]
    for fetches, targets in crawl.links(history.current & (ranks >= 0)):
        is_inner = source_hosts[fetches] == gather(host, targets)
        np.minimum.at(firsts, targets, np.where(is_inner, ranks[fetches], len(pages)))
    targets = np.flatnonzero(firsts < len(pages))
    finders = in_order[firsts[targets]]
    # What was fetched before the link was there has been found in some other way.
    was_unknown = (state.first_fetched[targets] > state.changed_at[finders]) | ~state.has(Flag.TRIED)[targets]
    is_home = to_numpy(pc.equal(_paths(crawl, targets[was_unknown]), ""))
    return np.bincount(finders[was_unknown][~is_home], minlength=len(host))


def serve_nothing_since(crawl: Crawl, history: History, urls: Ints, times: Ints) -> Bools:
    """For each URL, whether its host was asked for pages after that time, and served none of them."""
    state, hosts = history.state, crawl.hosts
    pages = np.flatnonzero(history.is_page & (state.last_tried > times.min()))
    asked_at = greatest_in_groups(hosts.ids[pages], state.last_tried[pages], len(hosts), NO_TIME)
    served_at = greatest_in_groups(hosts.ids[pages], state.last_fetched[pages], len(hosts), NO_TIME)
    own = hosts.ids[urls]
    return np.asarray((asked_at[own] > times) & (served_at[own] < state.take(urls).nights()))


def _in_long_runs(host: Ints, times: Ints, missed: Bools, served: Bools) -> Bools:
    """Those of the `missed` tries that come many in a row on their host, with no page served meanwhile."""
    found = np.zeros(len(host), bool)
    order = np.flatnonzero((missed | served) & (np.bincount(host, missed) >= LONG_RUN)[host])
    order = order[np.lexsort((times[order], host[order]))]
    moments = np.cumsum(run_starts(host[order], times[order]))
    is_break = np.isin(moments, moments[served[order]])
    runs = np.cumsum(run_starts(host[order], is_break))
    found[order] = ~is_break & (group_sizes(runs) >= LONG_RUN)
    return found


def _paths(crawl: Crawl, pages: Ints) -> pa.Array:
    return pc.utf8_rtrim(pc.replace_substring_regex(crawl.pages.take(pages), r"^[^/]*//[^/]*", ""), "/")
