"""URLs that a fetch names without linking to them: in a sitemap, a feed, a robots.txt or a page's head.

As with links, the announcer's newest whole fetch gives them. A page or a robots.txt may name a URL anywhere.
A sitemap or a feed speaks only for its own domain, and for the domains of those that name it.
"""

from dataclasses import replace

import numpy as np

from linkkit._runtime.arrays import Bools, Ints, concatenated_ranges
from linkkit._runtime.groups import packed, places_in_runs
from linkkit.graph.fetches import NO_PAGE, Fetches
from linkkit.graph.state import Event, Flag
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History
from linkkit.resolve.outcomes import is_announcement
from linkkit.resolve.site_files import are_robots_urls
from linkkit.resolve.steps import Steps

FEEDS_PER_HOST = 5
"""Some sites have a feed for every tag or post, so only those that most pages name are read."""
_NESTED_INDEXES = 4
"""The protocol allows no index inside an index, but sites have them."""
_FLAGS = {
    Flag.IN_SITEMAP: [Event.IN_SITEMAP],
    Flag.SITEMAP: [Event.SITEMAP],
    Flag.ANNOUNCED: [Event.ANNOUNCED, Event.IN_FEED],
    Flag.FEED: [Event.FEED],
}


def with_announcements(crawl: Crawl, history: History, redirects: Steps) -> tuple[History, Fetches]:
    """The history with the announced URLs flagged, and the rows of the pages that are announced no longer."""
    rows, chosen = crawl.rows, np.flatnonzero(is_announcement(crawl.fetches.event))
    facts = ("page", "time", "event", "is_page", "announcer", "modified_at")
    named = Fetches(**{name: getattr(crawl.fetches, name)[chosen] for name in facts})
    if not len(named):
        return history, named
    # A sitemap that was read from a file has no announcer, and is trusted for good.
    stands = named.announcer == NO_PAGE
    counts = stands.copy()
    if not stands.all():
        is_newest = (rows.event == Event.FETCH) & (history.current | history.state.has(Flag.GONE)[rows.page])
        stands |= named.time >= rows.latest(is_newest)[named.announcer]
        stands &= _without_minor_feeds(named, stands, crawl.hosts.ids)
        is_robots = are_robots_urls(crawl.pages)
        is_robots[history.content.page[history.content.states("robots")]] = True  # after a redirect
        # With the private suffixes, one blog on a shared host cannot speak for the next.
        named, counts = _judged(named, stands, crawl.domain_ids(private_suffixes=True), is_robots, redirects)

    standing, dated = named.take(counts & stands), named.take(counts & named.states("modified_at"))
    flagged = {flag: standing.page[np.isin(standing.event, events)] for flag, events in _FLAGS.items()}
    modified_at = dated.merged_column("modified_at", dated.page, rows.page_count)
    state = history.state.with_flags(flagged).updated(modified_at=modified_at)
    is_page = history.is_page.copy()
    is_page[standing.page[standing.is_page]] = True
    withdrawn = named.take(counts & ~stands & named.is_page & ~is_page[named.page])
    return replace(history, is_page=is_page, state=state), withdrawn


def _without_minor_feeds(named: Fetches, stands: Bools, hosts: Ints) -> Bools:
    places = np.flatnonzero(stands & (named.event == Event.FEED))
    pairs = packed(hosts[named.announcer[places]], named.page[places])
    keys, ids, votes = np.unique(pairs, return_inverse=True, return_counts=True)
    order = np.lexsort((-votes, keys >> 32))
    ranks = places_in_runs(keys >> 32)
    keep = np.ones(len(named), bool)
    keep[places] = np.isin(ids, order[ranks < FEEDS_PER_HOST])
    return keep


def _judged(
    named: Fetches, stands: Bools, domains: Ints, is_robots: Bools, redirects: Steps
) -> tuple[Fetches, Bools]:
    """The rows, with the items of a feed that is a sitemap made its entries, and which of them count."""
    announcer, is_in_head = named.announcer, np.isin(named.event, (Event.ANNOUNCED, Event.FEED))
    is_free = (announcer == NO_PAGE) | is_robots[announcer] | is_in_head
    is_allowed = is_free | (domains[announcer] == domains[named.page])

    # A step is from whoever names a file to where that file is, or from a robots.txt to where it is.
    naming = np.flatnonzero(stands & ~named.is_page & (announcer != NO_PAGE))
    robots = np.flatnonzero(is_robots)
    sources = np.append(announcer[naming], robots)
    ends = redirects.chains(np.append(named.page[naming], robots))[-1]
    spoken_for = np.unique(packed(sources, domains[sources]))
    foreign = np.flatnonzero(~is_allowed)
    for _ in range(_NESTED_INDEXES + 2 if len(foreign) else 0):
        is_taken = np.append(is_allowed[naming], np.ones(len(robots), bool))
        spoken_for = np.union1d(spoken_for, _passed_on(spoken_for, sources[is_taken], ends[is_taken]))
        is_allowed[foreign] = np.isin(packed(announcer[foreign], domains[named.page[foreign]]), spoken_for)

    is_sitemap = np.zeros(len(domains) + 1, bool)  # the spare entry takes NO_PAGE
    is_sitemap[redirects.chains(named.page[is_allowed & stands & (named.event == Event.SITEMAP)])[-1]] = True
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
