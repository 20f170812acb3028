"""The fetch rules: which rows make up a page's newest fetch, and what is known of the page as a result.

Every rule looks only at the set of one page's rows. So the order of ingests cannot matter, and a large crawl
can be taken a range of pages at a time.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, concatenated_ranges, spans, zeros
from linkkit.crawl.answers import Answer, is_success, means
from linkkit.graph.columns import ColumnsSpool
from linkkit.graph.fetches import Fetches, Keep
from linkkit.graph.state import DAY_MS, NO_TIME, Event, FetchState, Flag
from linkkit.graph.tables import Tables
from linkkit.resolve.outcomes import Outcome, is_try, is_unrequested, outcomes
from linkkit.resolve.steps import Redirects
from linkkit.resolve.timelines import NEVER, SAME_FETCH_MS, Timelines
from linkkit.resolve.tries import try_columns

_OUTCOMES = 8
_NOT_FOUND = 404
# The rules hold about this much for each row and each page, besides a few copies of the rows.
_BYTES_PER_ENTRY, _COPIES = 64, 3
# A range of this size mostly stays in the cache, since each rule uses few of its arrays.
_BYTES_THAT_FIT_THE_CACHE = 16 << 20


@dataclass(frozen=True)
class History:
    """What a set of fetch rows comes to."""

    current: Bools
    """For each row, whether its links are its page's links."""
    is_page: Bools
    """For each page, whether it is a node even if nothing links to it."""
    state: FetchState
    content: Fetches
    """One row for each page that has any fact such as a canonical or a digest, in the order of pages."""
    moves: Ints = field(default_factory=lambda: np.zeros((2, 0), np.int64))
    """The links of the pages whose newest fetch is a redirect: a row of fetch rows, and one of locations."""
    tables: Tables = field(default_factory=dict)
    """The graph's tables `robots` and `sitemaps`, for a crawl that may have such files."""

    @property
    def current_moves(self) -> Ints:
        """Those of `moves` that are still in force."""
        return np.asarray(self.moves[:, self.current[self.moves[0]]])

    def redirects(self, rows: Fetches) -> Redirects:
        return Redirects.of(rows, *self.current_moves)


def interpreted(rows: Fetches) -> Fetches:
    """The rows as every rule reads them. A store keeps them as the crawler gave them."""
    rows, unrequested = with_soft_404s(rows), is_unrequested(rows.event)
    if not unrequested.any():
        return rows
    # A line on a fetch list is no try if, within a day, the crawler said that it made no request.
    listed = (rows.event == Event.HANDED_OUT) & np.isin(rows.page, rows.page[unrequested])
    order = np.flatnonzero(listed | unrequested)
    order = order[np.lexsort((rows.event[order], rows.time[order], rows.page[order]))]
    lines, nexts = order[:-1], order[1:]
    is_close = (rows.page[lines] == rows.page[nexts]) & (rows.time[nexts] - rows.time[lines] < DAY_MS)
    events = rows.event.copy()
    events[lines[is_close & listed[lines] & unrequested[nexts]]] = Event.UNREACHED
    return replace(rows, event=events)


def with_soft_404s(rows: Fetches) -> Fetches:
    """A success that says "not found" counts as a 404."""
    if not rows.gives("soft_404"):
        return rows
    return replace(rows, status=np.where(rows.soft_404, np.int16(_NOT_FOUND), rows.status))


def resolve_fetches(rows: Timelines) -> History:
    """Apply the rules to some segments' rows, on the pool and within the memory budget."""
    facts, page_count = rows.facts, rows.page_count
    size = _BYTES_PER_ENTRY * (len(facts) + page_count) + _COPIES * facts.nbytes
    room = min(_BYTES_THAT_FIT_THE_CACHE, resources.Share.BATCH.holds(per_thread=True))
    if size <= room or not len(facts):
        return _resolve(rows)
    ranges = list(spans(page_count, max(1, page_count * room // size)))
    # Each segment's rows are a run that ascends by page, so a range of pages is a slice of each run.
    runs = pairwise([0, *(np.flatnonzero(rows.page[1:] < rows.page[:-1]) + 1), len(facts)])
    bounds = np.array([*(pages.start for pages in ranges), page_count], rows.page.dtype)
    cuts = np.array([start + rows.page[start:stop].searchsorted(bounds) for start, stop in runs]).T
    current, is_page = zeros(len(facts), bool), zeros(page_count, bool)

    def resolve(work: tuple[slice, Ints, Ints]) -> tuple[FetchState, Fetches]:
        pages, starts, stops = work
        own = facts.take(chosen := concatenated_ranges(starts, stops - starts))
        part = _resolve(Timelines(replace(own, page=own.page - pages.start), pages.stop - pages.start))
        current[chosen], is_page[pages] = part.current, part.is_page
        return part.state, replace(part.content, page=part.content.page + pages.start)

    states, contents = ColumnsSpool(FetchState), ColumnsSpool(Fetches)
    for state, content in resources.imap(resolve, zip(ranges, cuts, cuts[1:], strict=False)):
        states.append(state)
        contents.append(content)
    return History(current, is_page, states.finish(), contents.finish())


def _resolve(rows: Timelines) -> History:
    facts, (newest, outcome) = rows.facts, _newest(rows)
    current, fetched = newest, rows.pages_with(newest)
    if facts.arrays.keys() == {"page"}:  # a plain edge list
        return History(current, fetched, FetchState.untimed(fetched), Fetches.blank(0))
    is_gone = outcome == Outcome.GONE
    if facts.gives("status"):
        own, has_moved = outcomes(rows.status), outcome[rows.page] == Outcome.MOVED
        current = newest & ~is_gone[rows.page] & (own != Outcome.GONE) & (~has_moved | (own == Outcome.MOVED))

    tried = is_try(rows.event)
    declared = np.isin(rows.event, (Event.LISTED, Event.SEED, Event.DECLINED, Event.BLOCKED))
    # A page stays a page once it is gone, although the 404 may have come as plain text.
    last_seen = rows.are_latest(rows.are_whole & is_gone[rows.page])
    is_page = rows.pages_with(facts.is_page & (newest | tried & ~fetched[rows.page] | declared | last_seen))
    content = _content(rows, current & is_success(rows.status))

    declined = rows.are_latest((rows.event == Event.DECLINED) | (rows.event == Event.BLOCKED), tried)
    state = FetchState.lean(flags=np.zeros(rows.page_count, np.uint32), **try_columns(rows)).with_flags(
        {
            Flag.FETCHED: fetched,
            Flag.TRIED: rows.page[tried],
            Flag.ANSWERED: rows.page[rows.are_answers & ~means(rows.status, Answer.RETRIED)],
            Flag.GONE: is_gone,
            Flag.REDIRECT: (outcome == Outcome.MOVED) | (outcome == Outcome.TEMPORARY_REDIRECT),
            Flag.NOT_PAGE: (outcome == Outcome.SUCCESS) & ~rows.pages_with(newest & facts.is_page),
            Flag.NOINDEX: content.page[content.noindex],
            Flag.SEED: rows.page[rows.event == Event.SEED],
            Flag.SOFT_404: rows.page[facts.soft_404 & newest & is_gone[rows.page]],
            Flag.CHALLENGED: rows.page[rows.are_latest(facts.challenge, rows.are_answers)],
            Flag.DECLINED: rows.page[declined],
            Flag.BLOCKED: rows.page[declined & (rows.event == Event.BLOCKED)],
        }
    )
    columns = fetch_times(rows) if facts.gives("time") else {}
    if declined.any():
        columns["declined_at"] = rows.latest(declined, NO_TIME)
    for name in content.arrays.keys() & FetchState.specs().keys():
        columns[name] = content.merged_column(name, content.page, rows.page_count)
    return History(current, is_page, state.updated(**columns), content)


def _newest(rows: Timelines) -> tuple[Bools, Array]:
    """Which rows belong to their page's newest fetch, and how each page's newest fetch ended."""
    is_fetch = rows.event == Event.FETCH
    if rows.facts.gives("event"):
        has_whole = rows.pages_with(rows.are_whole)[rows.page]
        # A page that is later seen to be there is back as it was, whatever it answered in between.
        is_there = rows.are_logged_successes | has_whole & (rows.event == Event.UNCHANGED)
        is_undone = ~rows.are_whole & (rows.time + SAME_FETCH_MS < rows.latest(is_there)[rows.page])
        is_fetch = is_fetch & ~is_undone | (rows.event == Event.PARTIAL) & ~has_whole
    if not rows.facts.gives("time", "status"):
        return is_fetch, np.broadcast_to(np.int8(Outcome.UNSTATED), rows.page_count)
    newest = np.full(rows.page_count, NEVER * _OUTCOMES)
    np.maximum.at(newest, rows.page[is_fetch], (rows.time * _OUTCOMES + outcomes(rows.status))[is_fetch])
    age = newest[rows.page] // _OUTCOMES - rows.time
    in_window = age <= SAME_FETCH_MS
    if rows.facts.gives("stable_digest"):
        in_window &= (age == 0) | ~rows.pages_with(rows.are_recorded & (age == 0))[rows.page]
    return is_fetch & in_window, (newest % _OUTCOMES).astype(np.int8)


def _content(rows: Timelines, of_newest_fetch: Bools) -> Fetches:
    """Where a fetch has several rows, each fact comes from the last of them that states it."""
    if not (names := rows.facts.given(Keep.NEWEST_FETCH)):
        return Fetches.blank(0)
    chosen = np.flatnonzero(of_newest_fetch)
    pages, firsts = np.unique(rows.page[chosen], return_index=True)
    columns = {name: getattr(rows.facts, name)[chosen[firsts]] for name in names}
    facts = rows.facts.take(rows.are_repeated(of_newest_fetch))
    shared, groups = np.unique(facts.page, return_inverse=True)
    several = Timelines(replace(facts, page=groups), len(shared))
    for name in names if len(shared) else ():
        stated = several.facts.take(several.are_latest(facts.states(name)))
        columns[name][np.searchsorted(pages, shared)] = stated.merged_column(name, stated.page, len(shared))
    content, has_facts = Fetches(page=pages, **columns), np.zeros(len(pages), bool)
    # Comparing the narrow columns first mostly spares comparing the sketches.
    for name in sorted(names, key=lambda name: columns[name].itemsize):
        if not has_facts.all():
            has_facts |= content.states(name)
    return Fetches.lean(**(content if has_facts.all() else content.take(has_facts)).arrays)


def fetch_times(rows: Timelines) -> dict[str, Ints]:
    succeeded = rows.are_whole | rows.are_unchanged
    last = rows.latest(succeeded, NO_TIME)
    first, dated = last.copy(), (succeeded | (rows.event == Event.SUMMARY)) & (rows.time != NO_TIME)
    np.minimum.at(first, rows.page[dated], rows.time[dated])
    return {"first_fetched": first, "last_fetched": last}
