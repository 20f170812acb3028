"""Questions about the fetch rows of each page, and about their times."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Bools, Ints, full, run_starts
from linkkit._runtime.groups import greatest_in_groups
from linkkit._runtime.indexing import gather, occurrences
from linkkit.crawl.answers import NOT_MODIFIED, is_success
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import NO_STATUS, NO_TIME, Event
from linkkit.resolve.outcomes import Outcome, is_answer, outcomes

NEVER = NO_TIME - 1
"""The time of what did not happen. It is older even than a row with no time."""
SAME_FETCH_MS = 60_000
"""Rows of one page that are this close in time are one try, since a table may date each link by itself."""
_STATUS_BITS = 16


class Visits(NamedTuple):
    """Rows grouped into visits, by page and then by time. A visit ends where its rows pause."""

    rows: Ints
    """The rows' numbers, in order."""
    ids: Ints
    """The visit of each of `rows`."""
    page: Ints
    """For each visit, its page."""
    time: Ints
    """For each visit, the time of its first row."""


class Timelines:
    """The fetch rows of some pages, in any order. In each question, `which` marks the rows that count."""

    def __init__(self, facts: Fetches, page_count: int) -> None:
        self.facts, self.page_count = facts, page_count
        self.page, self.time, self.status, self.event = facts.page, facts.time, facts.status, facts.event

    @cached_property
    def are_answers(self) -> Bools:
        return is_answer(self.event)

    @cached_property
    def are_whole(self) -> Bools:
        """The rows of successful fetches that show all of the page."""
        return np.asarray((self.event == Event.FETCH) & is_success(self.status))

    @cached_property
    def are_unchanged(self) -> Bools:
        """The rows that say that the page is as it was at its last fetch."""
        is_304 = (self.event == Event.ATTEMPT) & (self.status == NOT_MODIFIED)
        return np.asarray((self.event == Event.UNCHANGED) | is_304)

    @property
    def are_logged_successes(self) -> Bools:
        """The successes whose links are not known, as in a crawl log."""
        return np.asarray((self.event == Event.ATTEMPT) & (outcomes(self.status) == Outcome.SUCCESS))

    @property
    def are_recorded(self) -> Bools:
        """The rows read from the page itself, each of which is a whole fetch however close the last was."""
        return self.facts.states("stable_digest")

    def pages_with(self, which: Bools) -> Bools:
        found = np.zeros(self.page_count, bool)
        found[self.page[which]] = True
        return found

    def latest(self, which: Bools, never: int = NEVER) -> Ints:
        """For each page, the time of the newest of these rows."""
        times = full(self.page_count, never, np.int64)
        chosen = slice(None) if which.all() else which
        np.maximum.at(times, self.page[chosen], self.time[chosen])
        return times

    def are_latest(self, which: Bools, others: Bools | bool = False) -> Bools:
        """Those of these rows that no newer one of them, or of the others, follows on their page."""
        return which & (self.time == self.latest(which | others)[self.page]) if which.any() else which

    def are_repeated(self, which: Bools) -> Bools:
        """Those of these rows whose page has more than one of them."""
        return which & (gather(occurrences(self.page[which], self.page_count), self.page) > 1)

    def visits(self, which: Bools, pause_ms: int = SAME_FETCH_MS, whole: Bools | None = None) -> Visits:
        """The visits of the pages that have several of these rows. Most have one, and need no sorting.

        Two rows in a row that are each `whole` in themselves are two visits, unless they have one time.
        """
        chosen = np.flatnonzero(self.are_repeated(which))
        chosen = chosen[np.lexsort((self.time[chosen], self.page[chosen]))]
        page, time = self.page[chosen], self.time[chosen]
        pauses = np.diff(time, prepend=NEVER)
        starts = run_starts(page) | (pauses > pause_ms)
        if whole is not None:
            starts |= (pauses > 0) & whole[chosen] & np.roll(whole[chosen], 1)
        return Visits(chosen, np.cumsum(starts) - 1, page[starts], time[starts])

    def count_visits(self, which: Bools, pause_ms: int = SAME_FETCH_MS) -> Ints:
        counts = self.pages_with(which).astype(np.int32)
        if which.any():
            pages = self.visits(which, pause_ms).page
            np.add.at(counts, pages[~run_starts(pages)], np.int32(1))
        return counts

    def last_status(self, which: Bools) -> Ints:
        """For each page, the status of the newest of these rows. At one instant, the best outcome stands."""
        last = self.are_latest(which)
        status = self.status[last].astype(np.int32)
        ranks = outcomes(status).astype(np.int32) << _STATUS_BITS | status - NO_STATUS
        best = greatest_in_groups(self.page[last], ranks, self.page_count, 0)
        return np.asarray(best % (1 << _STATUS_BITS) + NO_STATUS, np.int16)
