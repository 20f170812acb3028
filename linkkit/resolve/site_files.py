"""What a crawl's fetches say about each site's robots.txt, sitemaps and feeds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.crawl.answers import NOT_MODIFIED, Answer, is_redirect, is_success, means
from linkkit.graph.fetches import Fetches
from linkkit.graph.site_files import ROBOTS_SCHEMA, SITEMAPS_SCHEMA, RobotsOutcome
from linkkit.graph.state import DAY_MS, NO_TIME, Event, FetchState, Flag
from linkkit.resolve.history import History
from linkkit.resolve.link_history import LinkReader, all_links
from linkkit.resolve.outages import serve_nothing_since
from linkkit.resolve.outcomes import is_answer
from linkkit.resolve.redirects import standing_locations
from linkkit.resolve.timelines import are_latest, latest
from linkkit.resolve.tries import last_status
from linkkit.urls.robots import ROBOTS_PATH

MAX_REDIRECTS = 5  # RFC 9309, section 2.3.1.2
RULES_OUTLAST_MS = 30 * DAY_MS
"""How long known rules outlast answers that may be a notice. RFC 9309 gives an outage as long."""

Follower = Callable[[Ints], list[Ints]]
"""It gives where some pages have led after no redirect, after one, and so on."""


@dataclass(frozen=True)
class SiteFiles:
    robots: pa.Table
    sitemaps: pa.Table
    pages: Ints
    """The URLs of these files, and of the redirects that lead to them."""


def are_robots_urls(urls: pa.Array) -> Bools:
    found = np.array(pc.ends_with(urls, ROBOTS_PATH))
    found[found] = to_numpy(pc.count_substring(urls.filter(found), "/")) == 3
    return found


def redirect_follower(rows: Fetches, history: History, links: LinkReader) -> Follower:
    redirects = history.state.has(Flag.REDIRECT)

    @cache
    def locations() -> Ints:
        wanted = history.current & is_redirect(rows.status) & redirects[rows.page]
        fetches, targets = all_links(links, wanted)
        chosen = standing_locations(rows.page[fetches], rows.time[fetches], targets)
        location = np.arange(len(redirects), dtype=np.int32)
        location[rows.page[fetches[chosen]]] = targets[chosen]
        return location

    def follow(pages: Ints) -> list[Ints]:
        steps = [pages]
        while len(steps) <= MAX_REDIRECTS and redirects[steps[-1]].any():
            steps.append(locations()[steps[-1]])
        return steps

    return follow


def find_site_files(names: pa.Array, rows: Fetches, history: History, follow: Follower) -> SiteFiles:
    state = history.state
    robots = follow(np.flatnonzero(state.has(Flag.TRIED) & are_robots_urls(names)))
    is_named = state.has(Flag.SITEMAP | Flag.FEED)
    steps = follow(np.flatnonzero(is_named))
    # A sitemap that is gone may redirect to the home page, which does not make that a sitemap.
    ends = np.where(~history.is_page[steps[-1]] | is_named[steps[-1]], steps[-1], steps[0])
    lists, places = np.unique(ends, return_inverse=True)
    flags = state.flags[lists]
    np.bitwise_or.at(flags, places, state.flags[steps[0]] & np.uint32(Flag.SITEMAP | Flag.FEED))
    # Without a digest of its entries, a change would not have been seen.
    has_digest = np.isin(lists, history.content.page[history.content.states("stable_digest")])
    changed_at = np.where(has_digest, state.changed_at[lists], NO_TIME)
    return SiteFiles(
        _robots_table(names, rows, history, robots),
        _table(SITEMAPS_SCHEMA, state.take(lists), url=names.take(lists), flags=flags, changed_at=changed_at),
        np.unique(np.concatenate([*robots, *steps])),
    )


def _robots_table(names: pa.Array, rows: Fetches, history: History, steps: list[Ints]) -> pa.Table:
    starts, ends, chains = steps[0], steps[-1], np.array(steps)
    if not len(starts):
        return ROBOTS_SCHEMA.empty_table()
    # From here on, rows and pages are only those on the chains, and pages are numbered among them.
    pages, places = np.unique(chains, return_inverse=True)
    places, count = places.reshape(chains.shape), len(pages)
    own = np.flatnonzero(np.isin(rows.page, pages, kind="table"))
    columns = {name: getattr(rows, name)[own] for name in ("time", "status", "event", "robots")}
    rows = Fetches(page=np.searchsorted(pages, rows.page[own]), **columns)

    settled = is_answer(rows.event) & ~means(rows.status, Answer.UNREACHABLE)
    answer = last_status(rows, settled, count)[places[-1]]
    # Rules that were reached by a redirect are only as fresh as that redirect.
    answered_at = latest(rows, settled, count, NO_TIME)[places[[0, -1]]].min(axis=0)
    bodies, read_at = _last_rules(rows, places, count)

    state, urls, content = history.state.take(ends), names.take(ends), history.content
    succeeded = state.has(Flag.TRIED) & is_success(answer)
    is_read = succeeded & np.isin(ends, content.page[content.states("robots")])
    is_unknown = ~state.has(Flag.TRIED) | (succeeded & ~is_read & are_robots_urls(urls))
    # An answer that there is no such file lifts the rules, unless it may come from a host out of order.
    is_doubtful = succeeded | state.has(Flag.SOFT_404) | state.has(Flag.CHALLENGED)
    if len(lifted := np.flatnonzero(~is_read & ~is_unknown & ~is_doubtful & (bodies != ""))):
        is_doubtful[lifted] = serve_nothing_since(names, history, starts[lifted], read_at[lifted])
    holds = (
        is_read | is_unknown | (is_doubtful & (bodies != "") & (answered_at <= read_at + RULES_OUTLAST_MS))
    )

    # A redirect that could not be checked again is as unreachable as its end would be.
    tries = history.state.take(
        np.where(means(history.state.status[starts], Answer.UNREACHABLE), starts, ends)
    )
    outcome = np.select(
        [means(tries.status, Answer.UNREACHABLE) | tries.has(Flag.CHALLENGED), is_unknown, holds],
        [RobotsOutcome.UNREACHABLE, RobotsOutcome.MISSING, RobotsOutcome.RULES],
        RobotsOutcome.ALLOW_ALL,
    )
    return _table(
        ROBOTS_SCHEMA,
        tries,
        origin=pc.utf8_slice_codeunits(names.take(starts), 0, -len(ROBOTS_PATH)),
        url=urls,
        outcome=outcome,
        body=np.where(holds, bodies, ""),
        fetched_at=np.where(is_unknown, read_at, answered_at),
    )


def _last_rules(rows: Fetches, chains: Ints, count: int) -> tuple[Array, Ints]:
    """For each column of `chains`, the rules of its last page that ever gave any, and when it last did."""
    read = rows.take(are_latest(rows, rows.states("robots") & is_success(rows.status), count))
    bodies = read.merged_column("robots", read.page, count)
    is_known = np.not_equal(bodies, Fetches.specs()["robots"].default)
    chosen = chains[0]
    for pages in chains[1:]:
        chosen = np.where(is_known[pages], pages, chosen)
    # A 304 confirms the rules too.
    confirms = rows.states("robots") | (rows.status == NOT_MODIFIED) | (rows.event == Event.UNCHANGED)
    return np.where(is_known, bodies, "")[chosen], latest(rows, confirms, count, NO_TIME)[chosen]


def _table(schema: pa.Schema, state: FetchState, **columns: Array | pa.Array) -> pa.Table:
    """The schema's other columns are the state's."""
    rest = {name: np.array(getattr(state, name)) for name in schema.names if name not in columns}
    return pa.table(columns | rest, schema)
