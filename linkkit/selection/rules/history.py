"""The rules on what the crawl has tried already. `crawl/waits.py` says when each URL is due."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.groups import group_sizes
from linkkit.crawl.origins import robots_urls
from linkkit.crawl.spellings import waiting_spellings
from linkkit.crawl.urls import UrlKind, redirecting_robots
from linkkit.crawl.waits import NEVER, on_date
from linkkit.graph import Flag
from linkkit.selection.candidates import Candidates, RuledOut


def gone(candidates: Candidates) -> RuledOut | None:
    if candidates.options.refetch_after is not None:
        return None
    rows = candidates.urls.state.has(Flag.GONE)
    if not candidates.options.is_fetch_list:
        return RuledOut(rows, "it is gone: its newest fetch answered 404 or 410")
    why = partial(_until_due, candidates, "it is gone: its newest fetch answered 404 or 410")
    return RuledOut(rows & candidates.timing.is_waiting, why)


def redirect_loop(candidates: Candidates) -> RuledOut:
    why = partial(_until_due, candidates, "it is on a loop of redirects, which leads to no page")
    return RuledOut(candidates.urls.state.has(Flag.LOOP) & candidates.timing.is_waiting, why)


def declined(candidates: Candidates) -> RuledOut | None:
    """The crawler would only decline it again, unless its own rules have changed."""
    state = candidates.urls.state

    def why(row: int) -> str:
        cause = ", because of robots.txt" if state.flags[row] & Flag.BLOCKED else ""
        return _until_due(candidates, f"the crawler chose not to request it{cause}", row)

    return RuledOut(state.has(Flag.DECLINED) & candidates.timing.is_waiting, why)


def already_tried(candidates: Candidates) -> RuledOut | None:
    options, state = candidates.options, candidates.urls.state

    def why(row: int) -> str:
        verb = "fetched" if state.flags[row] & Flag.FETCHED else "tried"
        option = "unfetched" if options.refresh is None else "refresh"
        return f"it was already {verb}{on_date(state.last_tried[row])}, and `{option}` is set"

    if options.refetch_after is not None:
        return None
    return RuledOut(candidates.timing.is_settled & state.has(Flag.TRIED), why)


def not_due(candidates: Candidates) -> RuledOut:
    state = candidates.urls.state

    def why(row: int) -> str:
        if not state.flags[row] & Flag.TRIED:
            return _until_due(candidates, "it is not due", row)
        tried = f"it was tried{on_date(state.last_tried[row])}"
        if state.retry_at[row] > candidates.waits.now:
            return _until_due(candidates, f"{tried}, and its Retry-After has not passed", row)
        if state.failures[row] or state.flags[row] & Flag.UNCONFIRMED:
            tries = int(state.failures[row] or state.misses[row])
            grown = f", which has grown with its {tries} bad tries in a row," if tries > 1 else ""
            return f"{tried}, and `retry_after`{grown} has not passed"
        if candidates.urls.kinds[row] == UrlKind.SITEMAP:
            return _until_due(candidates, tried, row)
        if candidates.options.refetch_after is not None:
            return f"{tried}, and `refetch_after` has not passed"
        return _until_due(candidates, f"{tried}, and gave no page", row)

    rows = candidates.timing.is_waiting
    return RuledOut(rows | candidates.marks(candidates.pending) if len(candidates.pending) else rows, why)


def other_spelling(candidates: Candidates) -> RuledOut | None:
    graph = candidates.graph
    if graph.nodes.kind != "url" or graph.options.keep_duplicates:
        return None
    nodes, why = waiting_spellings(graph, candidates.remain, candidates.pending)
    return RuledOut(candidates.marks(nodes), why)


def not_needed(candidates: Candidates) -> RuledOut | None:
    """A robots.txt that no URL waits for, and a redirect whose end is about to have its first try."""
    urls = candidates.urls
    if urls.is_kind(UrlKind.PAGE).all():
        return None
    rows = urls.is_kind(UrlKind.ROBOTS)
    if not candidates.options.require_robots:  # under that option, they go to a list of their own
        rows &= ~candidates.marks(urls.find(_robots_waited_for(candidates)))
    aliases = np.flatnonzero(candidates.remain[len(urls.nodes) :] & (urls.pages >= 0))
    if len(aliases) and candidates.options.refetch_after is None:
        aliases, ends = aliases + len(urls.nodes), urls.pages[aliases]
        # Several redirects to one page are the sign of an outage, and then there is nothing to wait for.
        is_alone = group_sizes(ends) == 1
        is_next = candidates.remain[ends] & ~urls.state.take(ends).has(Flag.TRIED)
        rows[aliases] = is_alone & is_next & (urls.domains.ids[aliases] == urls.domains.ids[ends])
    return RuledOut(rows, "no page is waiting for it")


def _robots_waited_for(candidates: Candidates) -> pa.Array:
    """A redirect to another domain is not followed here, so that no domain's list depends on another's."""
    origins, files = candidates.blocked_origins(), redirecting_robots(candidates.graph)
    ends = files["url"].filter(pc.is_in(files["origin"], origins))
    wanted = candidates.hosts.robots.to_fetch(origins)
    return wanted.filter(pc.is_in(wanted, pa.concat_arrays([robots_urls(origins), *ends.chunks])))


def _until_due(candidates: Candidates, clause: str, row: int) -> str:
    due = candidates.due(row)
    return f"{clause}; it is due again{on_date(due)}" if due < NEVER else clause
