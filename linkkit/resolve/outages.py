"""Telling a page that has gone or moved from a host that was out of order.

A host under maintenance may answer every request with a 404, or with a redirect to one notice. Such an
answer is believed only if the host served some page on the same night.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy
from linkkit._runtime.groups import distinct_in_groups, greatest_in_groups, group_ids, group_sizes, numbered
from linkkit.crawl.answers import is_redirect, is_success
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_TIME, Flag
from linkkit.resolve.duplicates.texts import MOST_COPIES
from linkkit.resolve.history import History
from linkkit.resolve.link_history import LinkReader, all_links
from linkkit.urls.names import hosts_of

LONG_RUN = 10
"""This many missing pages in a row may be an outage that began or ended in the night."""
_LONGEST_NOTICE = 250
"""In words."""
_LINKS_OF_A_NOTICE = 4
"""A text that is shown at several URLs is doubted despite a few links, as to a status page."""


def unconfirmed(names: pa.Array, rows: Fetches, history: History, crawled: Bools, links: LinkReader) -> Ints:
    """Those of the `crawled` pages whose 404 or redirect may have been an outage."""
    crawled = crawled & history.state.has(Flag.ANSWERED) & (history.state.last_tried != NO_TIME)
    missing = crawled & history.state.has(Flag.GONE | Flag.REDIRECT)
    if not missing.any():
        return np.zeros(0, np.int64)
    pages = np.flatnonzero(crawled)
    state, host = history.state.take(pages), _host_ids(names.take(pages))
    nights = group_ids(numbered(state.nights()), host)
    moved, locations = _to_other_paths(names, rows, missing[rows.page] & history.current, links)
    is_gone, is_moved = state.has(Flag.GONE), np.isin(pages, moved)
    served = is_success(state.status) & ~missing[pages]
    doubtful = is_gone & ~np.isin(nights, nights[served])
    # The target of a host's own redirect may be the maintenance notice, so its 200 does not confirm the
    # redirects.
    host_of = np.full(len(names), -1)
    host_of[pages] = host
    served &= ~np.isin(pages, locations[host_of[locations] == host_of[moved]])
    doubtful |= is_moved & ~np.isin(nights, nights[served])

    # A site that has moved its pages sends each to a place of its own, and an outage sends all to one.
    targets, counts = np.unique(locations, return_counts=True)
    is_shunted = np.isin(pages, moved[np.isin(locations, targets[counts >= LONG_RUN])])
    doubtful |= _in_long_runs(host, state.last_tried, (is_gone | is_shunted) & (state.misses == 1), served)

    # Without a fetch list, a lone 404 is more likely a link checker's finding than a crawl's bad night.
    is_known = np.bincount(host) > 1
    is_known[host[state.last_fetched != NO_TIME]] = True
    return np.asarray(
        pages[doubtful & ((state.listed_at != NO_TIME) | is_known[host] | state.has(Flag.SEED))]
    )


def bare_seeds(names: pa.Array, rows: Fetches, history: History, seeds: Ints, links: LinkReader) -> Ints:
    """The seeds that may be a notice: they have only ever shown one text, and no way into their site."""
    state, content = history.state, history.content
    seeds = seeds[(state.changes[seeds] == 0) & np.isin(seeds, content.page[content.shingles > 0])]
    if not len(seeds):
        return np.zeros(0, np.int64)
    host = _host_ids(names)
    seeds = seeds[np.bincount(host, history.is_page)[host[seeds]] == 1]
    for fetches, targets in links(history.current & np.isin(rows.page, seeds)):
        sources = rows.page[fetches]
        seeds = np.setdiff1d(seeds, sources[(host[sources] == host[targets]) & (sources != targets)])
    return seeds


def possible_notices(names: pa.Array, rows: Fetches, history: History, links: LinkReader) -> Ints:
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
    state, host = history.state.take(pages), _host_ids(names.take(pages))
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
        own_links = _own_links(names, rows, history, pages[np.isin(host, host[is_suspect])], links)[pages]
        is_suspect &= np.bincount(groups, own_links)[groups] <= np.where(is_shared, _LINKS_OF_A_NOTICE, 0)
    return np.asarray(pages[is_suspect | is_shared & is_alone])


def _own_links(names: pa.Array, rows: Fetches, history: History, pages: Ints, links: LinkReader) -> Ints:
    """For each page, to how many pages of its host it was the first to link, which leaves out the template.

    `pages` must be all the texts of the hosts in question. The home page does not count.
    """
    state, host = history.state, _host_ids(names)
    linked_at, finder = np.full(len(names), -NO_TIME), np.full(len(names), len(names), rows.page.dtype)
    for fetches, targets in links(history.current & np.isin(rows.page, pages, kind="table")):
        sources = rows.page[fetches]
        is_inner = host[sources] == host[targets]
        sources, targets = sources[is_inner], targets[is_inner]
        times, before = state.changed_at[sources], linked_at[targets]
        np.minimum.at(linked_at, targets, times)
        finder[targets[linked_at[targets] < before]] = len(names)
        is_first = times == linked_at[targets]
        np.minimum.at(finder, targets[is_first], sources[is_first])
    # What was fetched before the link was there has been found in some other way.
    was_unknown = (state.first_fetched > linked_at) | ~state.has(Flag.TRIED)
    targets = np.flatnonzero((finder < len(names)) & was_unknown)
    is_home = to_numpy(pc.equal(_paths(names.take(targets)), ""))
    return np.bincount(finder[targets[~is_home]], minlength=len(names))


def serve_nothing_since(names: pa.Array, history: History, urls: Ints, times: Ints) -> Bools:
    """For each URL, whether its host was asked for pages after that time, and served none of them."""
    state = history.state
    pages = np.flatnonzero(history.is_page & (state.last_tried > times.min()))
    own, hosts = np.split(_host_ids(names.take(np.append(urls, pages))), [len(urls)])
    asked_at = greatest_in_groups(hosts, state.last_tried[pages], len(own) + len(hosts), NO_TIME)
    served_at = greatest_in_groups(hosts, state.last_fetched[pages], len(own) + len(hosts), NO_TIME)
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


def _host_ids(urls: pa.Array) -> Ints:
    hosts = hosts_of(urls, "url")
    return np.asarray(group_ids(hosts.dictionary)[to_numpy(hosts.indices)])


def _to_other_paths(names: pa.Array, rows: Fetches, among: Bools, links: LinkReader) -> Ints:
    """The sources and the targets of those redirects among these rows that change the path."""
    fetches, targets = all_links(links, among & is_redirect(rows.status))
    sources = rows.page[fetches]
    differs = to_numpy(pc.not_equal(_paths(names.take(sources)), _paths(names.take(targets))))
    return np.array([sources[differs], targets[differs]])


def _paths(urls: pa.Array) -> pa.Array:
    """A redirect that keeps the path, as to https or to a new domain, is not a maintenance notice."""
    return pc.utf8_rtrim(pc.replace_substring_regex(urls, r"^[^/]*//[^/]*", ""), "/")
