"""All that a crawl's fetch rows say, including what takes other pages, URLs or links to work out."""

from dataclasses import replace

import numpy as np

from linkkit.crawl.answers import is_redirect
from linkkit.graph.state import Event, Flag
from linkkit.resolve.announcements import with_announcements
from linkkit.resolve.changes import change_history, unlinked_times
from linkkit.resolve.facts import Crawl
from linkkit.resolve.history import History, interpreted, resolve_fetches
from linkkit.resolve.outages import bare_seeds, possible_notices, unconfirmed
from linkkit.resolve.respellings import credit_respelled
from linkkit.resolve.site_files import find_site_files


def read_history(crawl: Crawl) -> History:
    """The history of the pages as they are stored, before any are merged."""
    crawl = replace(crawl, fetches=interpreted(crawl.fetches))
    history = resolve_fetches(rows := crawl.rows)
    if not crawl.fetches.gives("time", "status", "event"):
        return history
    # Most rules below need only the links of redirects, and of pages that have a superseded fetch.
    refetched = rows.pages_with((rows.event == Event.FETCH) & ~history.current)
    links = crawl.read_once(refetched[rows.page] | is_redirect(rows.status))
    redirecting = history.current & is_redirect(rows.status) & history.state.has(Flag.REDIRECT)[rows.page]
    history = replace(history, moves=np.concatenate([history.moves, *links(redirecting)], axis=1))
    redirects = history.redirects(crawl.fetches).steps
    history, withdrawn = with_announcements(crawl, history, redirects)
    if crawl.fetches.gives("time"):
        unlinked_at = unlinked_times(rows, history.current, ~history.state.has(Flag.TRIED), links, withdrawn)
        changes = change_history(crawl, links)
        changes["changed_at"] = np.maximum(changes["changed_at"], history.state.first_fetched)
        history = replace(history, state=history.state.updated(**changes, unlinked_at=unlinked_at))
    if crawl.kind != "url" or not crawl.fetches.gives("status", "event"):
        return history

    tables, site_files = find_site_files(crawl, history, redirects)
    crawled = np.ones(len(crawl.pages), bool)
    crawled[site_files] = history.is_page[site_files]
    history = replace(history, state=(state := credit_respelled(crawl.pages, history.state)))
    # The redirect of a robots.txt or a sitemap is no link between pages.
    current = history.current & crawled[rows.page]
    # A page that has only ever come cut short may have lost its links with the connection.
    cut_short = rows.page[current & (rows.event == Event.PARTIAL)]
    seeds = redirects.chains(np.flatnonzero(state.has(Flag.SEED)))[-1]
    doubts = {
        Flag.PENDING: crawled & state.has(Flag.TRIED) & ~state.has(Flag.ANSWERED),
        Flag.UNCONFIRMED | Flag.PENDING: unconfirmed(crawl, history, crawled),
        Flag.UNCONFIRMED: np.append(cut_short, bare_seeds(crawl, history, seeds)),
        Flag.POSSIBLE_NOTICE: possible_notices(crawl, history),
    }
    return replace(history, current=current, state=state.with_flags(doubts), tables=tables)
