"""URLs that a fetch names without linking to them: in a sitemap, a feed, a robots.txt or a page's head.

As with links, the announcer's newest whole fetch gives them. A page or a robots.txt may name a URL anywhere.
A sitemap or a feed speaks only for its own domain, and for the domains of those that name it.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, concatenated_ranges, to_numpy
from linkkit._runtime.groups import group_ids, packed, places_in_runs
from linkkit.graph.fetches import NO_PAGE, Fetches
from linkkit.graph.state import Event, FetchState, Flag
from linkkit.resolve.history import History
from linkkit.resolve.outcomes import is_announcement
from linkkit.resolve.site_files import Follower, are_robots_urls
from linkkit.resolve.timelines import latest, pages_with
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of

FEEDS_PER_HOST = 5
"""Some sites have a feed for every tag or post, so only those that most pages name are read."""
_NESTED_INDEXES = 4
"""The protocol allows no index inside an index, but sites have them."""
_FLAGS = {
    Event.IN_SITEMAP: Flag.IN_SITEMAP,
    Event.SITEMAP: Flag.SITEMAP,
    Event.ANNOUNCED: Flag.ANNOUNCED,
    Event.IN_FEED: Flag.ANNOUNCED,
    Event.FEED: Flag.FEED,
}


def with_announcements(
    names: pa.Array, rows: Fetches, history: History, follow: Follower
) -> tuple[History, Fetches]:
    """The history with the announced URLs flagged, and the rows of the pages that are announced no longer."""
    chosen, count = np.flatnonzero(is_announcement(rows.event)), len(names)
    facts = ("page", "time", "event", "is_page", "announcer", "modified_at")
    named = Fetches(**{name: getattr(rows, name)[chosen] for name in facts})
    if not len(named):
        return history, named
    # A sitemap that was read from a file has no announcer, and is trusted for good.
    stands = named.announcer == NO_PAGE
    counts = stands.copy()
    if not stands.all():
        is_newest = (rows.event == Event.FETCH) & (history.current | history.state.has(Flag.GONE)[rows.page])
        stands |= named.time >= latest(rows, is_newest, count)[named.announcer]
        sites = _Sites.of(names)
        stands &= _without_minor_feeds(named, stands, sites.hosts)
        named, counts = _judged(named, stands, sites, _robots_files(names, rows, history), follow)

    flags, standing = history.state.flags.copy(), named.take(counts & stands)
    for event, flag in _FLAGS.items():
        flags[standing.page[standing.event == event]] |= np.uint32(flag)
    dated = named.take(counts & named.states("modified_at"))
    columns = {"flags": flags, "modified_at": dated.merged_column("modified_at", dated.page, count)}
    is_page = history.is_page | pages_with(standing, standing.is_page, count)
    history = replace(history, is_page=is_page, state=FetchState.lean(**history.state.arrays | columns))
    return history, named.take(counts & ~stands & named.is_page & ~is_page[named.page])


@dataclass(frozen=True)
class _Sites:
    """For each page, a number for its host and one for its domain."""

    hosts: Ints
    domains: Ints

    @classmethod
    def of(cls, names: pa.Array) -> "_Sites":
        hosts = hosts_of(names, "url")
        # With the private suffixes, one blog on a shared host cannot speak for the next.
        domains = domains_of(hosts.dictionary, private_suffixes=True)
        return cls(*(group_ids(texts)[to_numpy(hosts.indices)] for texts in (hosts.dictionary, domains)))


def _robots_files(names: pa.Array, rows: Fetches, history: History) -> Bools:
    """A robots.txt may redirect to a file of another name."""
    is_robots = are_robots_urls(names)
    is_robots[history.content.page[history.content.states("robots")]] = True
    return is_robots


def _without_minor_feeds(named: Fetches, stands: Bools, hosts: Ints) -> Bools:
    places = np.flatnonzero(stands & (named.event == Event.FEED))
    keys, ids, votes = np.unique(
        packed(hosts[named.announcer[places]], named.page[places]), return_inverse=True, return_counts=True
    )
    order = np.lexsort((-votes, keys >> 32))
    ranks = places_in_runs(keys >> 32)
    keep = np.ones(len(named), bool)
    keep[places] = np.isin(ids, order[ranks < FEEDS_PER_HOST])
    return keep


def _judged(
    named: Fetches, stands: Bools, sites: _Sites, is_robots: Bools, follow: Follower
) -> tuple[Fetches, Bools]:
    """The rows, with the items of a feed that is a sitemap made its entries, and which of them count."""
    domains, announcer = sites.domains, named.announcer
    is_free = (
        (announcer == NO_PAGE) | is_robots[announcer] | np.isin(named.event, (Event.ANNOUNCED, Event.FEED))
    )
    is_allowed = is_free | (domains[announcer] == domains[named.page])

    # A step is from whoever names a file to where that file is, or from a robots.txt to where it is.
    naming = np.flatnonzero(stands & ~named.is_page & (announcer != NO_PAGE))
    robots = np.flatnonzero(is_robots)
    sources = np.append(announcer[naming], robots)
    ends = follow(np.append(named.page[naming], robots))[-1]
    spoken_for = np.unique(packed(sources, domains[sources]))
    foreign = np.flatnonzero(~is_allowed)
    for _ in range(_NESTED_INDEXES + 2 if len(foreign) else 0):
        is_taken = np.append(is_allowed[naming], np.ones(len(robots), bool))
        spoken_for = np.union1d(spoken_for, _passed_on(spoken_for, sources[is_taken], ends[is_taken]))
        is_allowed[foreign] = np.isin(packed(announcer[foreign], domains[named.page[foreign]]), spoken_for)

    is_sitemap = np.zeros(len(domains) + 1, bool)  # the spare entry takes NO_PAGE
    is_sitemap[follow(named.page[is_allowed & stands & (named.event == Event.SITEMAP)])[-1]] = True
    is_sitemap[NO_PAGE] = True
    from_sitemap = is_sitemap[announcer]
    events = np.where(from_sitemap & (named.event == Event.IN_FEED), np.int8(Event.IN_SITEMAP), named.event)
    # Any text file may hold URLs, so its lines count only if it is a sitemap.
    return replace(named, event=events), is_allowed & (from_sitemap | (events != Event.IN_SITEMAP))


def _passed_on(spoken_for: Ints, sources: Ints, targets: Ints) -> Ints:
    """Given sorted pairs of a file and a domain, pair each target with each domain of its source."""
    starts, stops = (np.searchsorted(spoken_for >> 32, sources, side) for side in ("left", "right"))
    domains = spoken_for[concatenated_ranges(starts, stops - starts)] & 0xFFFF_FFFF
    return packed(np.repeat(targets, stops - starts), domains)
