"""When each URL is next due in a fetch list. Waits grow by exponential back-off, and retries never end."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints
from linkkit.graph import NO_TIME, FetchState, Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.selection import SelectOptions
from linkkit.selection.whole import WholeGraph

HOUR = 3_600_000
DAY = 24 * HOUR
"""All times and durations here are in milliseconds."""
NEVER = -NO_TIME

_LONGEST_RETRY = 30 * DAY
_FIRST_RECHECK, _LONGEST_RECHECK = 30 * DAY, 120 * DAY


class Schedule:
    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        self._options = options
        self.now = options.now_ms
        self.newest_try: int = pc.max(whole.gather(_newest_try)["time"]).as_py()
        """The time of the crawl's newest try, or NO_TIME if the graph has no times."""

    def waiting(self, state: FetchState, among: Bools) -> Bools:
        """Which of some URLs are not due yet, or never will be."""
        return self._due_after(state, among, self.now)

    def settled(self, state: FetchState) -> Bools:
        """The URLs that will never be due."""
        is_held = holds_page(state)
        others = self._due_after(state, state.has(Flag.TRIED) & ~is_held, NEVER - 1)
        return others if self._options.refetches else others | is_held

    def due_at(self, state: FetchState) -> Ints:
        """NO_TIME for a URL that has never been tried, and NEVER for one that needs no further request."""
        options = self._options
        due = np.full(len(state), NO_TIME)
        if options.refetch_after is not None:
            due = state.last_tried + _milliseconds(options.refetch_after)
        elif not options.refetches:
            np.putmask(due, holds_page(state), NEVER)
        unsettled = np.flatnonzero((state.misses > 0) | state.has(Flag.GONE | Flag.REDIRECT))
        unsettled = unsettled[due[unsettled] != NEVER]
        due[unsettled] = self._due_after_failure(state.take(unsettled))
        return due

    def is_recent(self, state: FetchState) -> Bools:
        """Which URLs were tried within the crawl's last 30 days."""
        return np.asarray(state.last_tried + _FIRST_RECHECK > self.newest_try)

    def retry_at(self, last_tried: Ints, failures: Ints) -> Ints:
        """When to retry. The wait starts at `retry_after`, and doubles with each failure up to 30 days."""
        first = _milliseconds(self._options.retry_after)
        return np.asarray(last_tried + _doubled(first, failures, max(first, _LONGEST_RETRY)))

    def _due_after(self, state: FetchState, among: Bools, time: int) -> Bools:
        found, ids = np.zeros(len(state), bool), np.flatnonzero(among)
        found[ids] = self.due_at(state.take(ids)) > time
        return found

    def _due_after_failure(self, state: FetchState) -> Ints:
        options, has_time = self._options, state.last_tried != NO_TIME
        if options.refetch_after is not None:
            due = state.last_tried + _milliseconds(options.refetch_after)
        else:
            due = state.last_tried + _doubled(_FIRST_RECHECK, state.misses, _LONGEST_RECHECK)
            # `unfetched` on an old archive must not list all its dead links, so it counts the crawl's time.
            is_reached = has_time & ((due <= self.newest_try) | (options.refresh is not None))
            due = np.where(is_reached, due, NEVER)
        may_be_outage = state.has(Flag.UNCONFIRMED) & has_time
        # Most of these are just the last dead links of a finished site, so their waits grow fourfold.
        recheck_at = self.retry_at(state.last_tried, 2 * state.misses.astype(np.int64) - 1)
        due = np.where(may_be_outage, np.minimum(due, recheck_at), due)
        return np.where(state.failures > 0, self.retry_at(state.last_tried, state.failures), due)

    def explain(self, state: FetchState) -> str:
        """When the one URL in `state` comes back, as the end of a sentence."""
        due = int(self.due_at(state)[0])
        return f"; it is due again{on_date(due)}" if self.now < due < NEVER else ""


def holds_page(state: FetchState) -> Bools:
    """Whether the crawl has the URL's content: its last answer, passing failures aside, was a success."""
    is_answered = state.has(Flag.ANSWERED) & ~state.has(Flag.GONE | Flag.REDIRECT)
    return np.asarray(is_answered & (state.misses <= state.failures))


def on_date(time: int) -> str:
    """Words to follow a verb, such as " on 2026-03-13 at 02:00 UTC"; none if the time is not known."""
    moment = as_datetime(time)
    return f" on {moment:%Y-%m-%d at %H:%M} UTC" if moment else ""


def as_datetime(time: float) -> datetime | None:
    """None for NO_TIME, NEVER and whatever else is not a date."""
    return datetime.fromtimestamp(time // 1000, UTC) if 0 <= time < 2.5e14 else None


def _newest_try(batch: Graph) -> pa.Table:
    def compute() -> Arrays:
        tables = batch.robots, batch.sitemaps, batch.redirects
        times = [batch.state.last_tried, *(table["last_tried"].to_numpy() for table in tables)]
        return {"time": np.array([column.max(initial=NO_TIME) for column in times])}

    return pa.table(batch.cache.get("newest-try", compute))


def _doubled(first: int, count: Ints, longest: int) -> Ints:
    doublings = np.clip(count.astype(np.int64) - 1, 0, 62)
    return np.asarray(np.minimum(first * 2.0**doublings, longest), np.int64)


def _milliseconds(period: timedelta) -> int:
    return period // timedelta(milliseconds=1)
