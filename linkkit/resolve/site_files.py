"""What a crawl's fetches say about each site's robots.txt, sitemaps and feeds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.crawl.answers import NOT_MODIFIED, Answer, is_success, means
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import DAY_MS, NO_TIME, Event, FetchState, Flag
from linkkit.graph.tables import SCHEMAS, RobotsOutcome, Tables
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History
from linkkit.resolve.outages import serve_nothing_since
from linkkit.resolve.steps import Steps
from linkkit.resolve.timelines import Timelines
from linkkit.urls.robots import ROBOTS_PATH

RULES_OUTLAST_MS = 30 * DAY_MS
"""How long known rules outlast answers that may be a notice. RFC 9309 gives an outage as long."""


def are_robots_urls(urls: pa.Array) -> Bools:
    found = np.array(pc.ends_with(urls, ROBOTS_PATH))
    found[found] = to_numpy(pc.count_substring(urls.filter(found), "/")) == 3
    return found


def find_site_files(crawl: Crawl, history: History, redirects: Steps) -> tuple[Tables, Ints]:
    """The tables `robots` and `sitemaps`, and the pages of those files and of the redirects to them."""
    state, names = history.state, crawl.pages
    robots = redirects.chains(np.flatnonzero(state.has(Flag.TRIED) & are_robots_urls(names)))
    is_named = state.has(Flag.SITEMAP | Flag.FEED)
    steps = redirects.chains(np.flatnonzero(is_named))
    # A sitemap that is gone may redirect to the home page, which does not make that a sitemap.
    ends = np.where(~history.is_page[steps[-1]] | is_named[steps[-1]], steps[-1], steps[0])
    lists, places = np.unique(ends, return_inverse=True)
    flags = state.flags[lists]
    np.bitwise_or.at(flags, places, state.flags[steps[0]] & np.uint32(Flag.SITEMAP | Flag.FEED))
    # Without a digest of its entries, a change would not have been seen.
    has_digest = np.isin(lists, history.content.page[history.content.states("stable_digest")])
    changed_at = np.where(has_digest, state.changed_at[lists], NO_TIME)
    own = {"url": names.take(lists), "flags": flags, "changed_at": changed_at}
    sitemaps = _table("sitemaps", state.take(lists), **own)
    return {"robots": _robots_table(crawl, history, robots), "sitemaps": sitemaps}, np.union1d(robots, steps)


def _robots_table(crawl: Crawl, history: History, chains: Ints) -> pa.Table:
    names, starts, ends = crawl.pages, chains[0], chains[-1]
    if not len(starts):
        return SCHEMAS["robots"].empty_table()
    # From here on, rows and pages are only those on the chains, and pages are numbered among them.
    pages, own = np.unique(chains), np.flatnonzero(np.isin(crawl.fetches.page, chains, kind="table"))
    columns = {name: getattr(crawl.fetches, name)[own] for name in ("time", "status", "event", "robots")}
    rows = Timelines(Fetches(page=pages.searchsorted(crawl.fetches.page[own]), **columns), len(pages))
    places = pages.searchsorted(chains)

    settled = rows.are_answers & ~means(rows.status, Answer.UNREACHABLE)
    answer = rows.last_status(settled)[places[-1]]
    # Rules that were reached by a redirect are only as fresh as that redirect.
    answered_at = rows.latest(settled, NO_TIME)[places[[0, -1]]].min(axis=0)
    bodies, read_at = _last_rules(rows, places)

    state, urls, content = history.state.take(ends), names.take(ends), history.content
    succeeded = state.has(Flag.TRIED) & is_success(answer)
    is_read = succeeded & np.isin(ends, content.page[content.states("robots")])
    is_unknown = ~state.has(Flag.TRIED) | (succeeded & ~is_read & are_robots_urls(urls))
    # An answer that there is no such file lifts the rules, unless it may come from a host out of order.
    is_doubtful = succeeded | state.has(Flag.SOFT_404) | state.has(Flag.CHALLENGED)
    if len(lifted := np.flatnonzero(~is_read & ~is_unknown & ~is_doubtful & (bodies != ""))):
        is_doubtful[lifted] = serve_nothing_since(crawl, history, starts[lifted], read_at[lifted])
    outlasts = is_doubtful & (bodies != "") & (answered_at <= read_at + RULES_OUTLAST_MS)
    holds = is_read | is_unknown | outlasts

    # A redirect that could not be checked again is as unreachable as its end would be.
    is_cut_off = means(history.state.status[starts], Answer.UNREACHABLE)
    tries = history.state.take(np.where(is_cut_off, starts, ends))
    outcome = np.select(
        [means(tries.status, Answer.UNREACHABLE) | tries.has(Flag.CHALLENGED), is_unknown, holds],
        [RobotsOutcome.UNREACHABLE, RobotsOutcome.MISSING, RobotsOutcome.RULES],
        RobotsOutcome.ALLOW_ALL,
    )
    return _table(
        "robots",
        tries,
        origin=pc.utf8_slice_codeunits(names.take(starts), 0, -len(ROBOTS_PATH)),
        url=urls,
        outcome=outcome,
        body=np.where(holds, bodies, ""),
        fetched_at=np.where(is_unknown, read_at, answered_at),
    )


def _last_rules(rows: Timelines, chains: Ints) -> tuple[Array, Ints]:
    """For each column of `chains`, the rules of its last page that ever gave any, and when it last did."""
    read = rows.facts.take(rows.are_latest(rows.facts.states("robots") & is_success(rows.status)))
    bodies = read.merged_column("robots", read.page, rows.page_count)
    is_known = np.not_equal(bodies, Fetches.specs()["robots"].default)
    chosen = chains[0]
    for pages in chains[1:]:
        chosen = np.where(is_known[pages], pages, chosen)
    # A 304 confirms the rules too.
    confirms = rows.facts.states("robots") | (rows.status == NOT_MODIFIED) | (rows.event == Event.UNCHANGED)
    return np.where(is_known, bodies, "")[chosen], rows.latest(confirms, NO_TIME)[chosen]


def _table(name: str, state: FetchState, **columns: Array | pa.Array) -> pa.Table:
    """The schema's other columns are the state's."""
    rest = {each: np.array(getattr(state, each)) for each in SCHEMAS[name].names if each not in columns}
    return pa.table(columns | rest, SCHEMAS[name])
