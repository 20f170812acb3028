"""What each page's tries add up to: how many there were, how the last one ended, and the failures since."""

from dataclasses import replace

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import Answer, is_success, means
from linkkit.graph.fetches import Fetches
from linkkit.graph.state import DAY_MS, NO_STATUS, NO_TIME, Event
from linkkit.resolve.outcomes import is_answer, is_unrequested, outcomes
from linkkit.resolve.timelines import are_latest, come_last, count_visits, latest

# An answer may be dated before its fetch list: by a date with no hour, a local time or another clock.
_CLOCK_SLACK_MS = DAY_MS
_STATUS_BITS = 16
LONGEST_RETRY_AFTER_MS = 30 * DAY_MS
"""A Retry-After is obeyed up to this long, so that a wrong date cannot shut a URL out for good."""


def without_unrequested(rows: Fetches) -> Fetches:
    """A line on a fetch list is no try if, within a day, the crawler said that it made no request."""
    unrequested = is_unrequested(rows.event)
    if not unrequested.any():
        return rows
    listed = (rows.event == Event.HANDED_OUT) & np.isin(rows.page, rows.page[unrequested])
    order = np.flatnonzero(listed | unrequested)
    order = order[np.lexsort((rows.event[order], rows.time[order], rows.page[order]))]
    lines, nexts = order[:-1], order[1:]
    is_close = (rows.page[lines] == rows.page[nexts]) & (rows.time[nexts] - rows.time[lines] < DAY_MS)
    events = rows.event.copy()
    events[lines[is_close & listed[lines] & unrequested[nexts]]] = Event.UNREACHED
    return replace(rows, event=events)


def try_totals(rows: Fetches, page_count: int) -> dict[str, Ints]:
    """How often each page was on a fetch list, and how many answers it gave."""
    totals = {
        "listings": count_visits(rows, rows.event == Event.HANDED_OUT, page_count, pause_ms=0),
        "answers": count_visits(rows, is_answer(rows.event), page_count),
    }
    for name in totals.keys() & rows.arrays.keys():
        totals[name] += rows.merged_column(name, rows.page, page_count)
    return totals


def try_columns(rows: Fetches, page_count: int) -> dict[str, Array]:
    """The columns of `FetchState` that describe tries."""
    answers, listings = is_answer(rows.event), rows.event == Event.HANDED_OUT
    # One try can leave both a line on a fetch list and an answer, so the larger count stands.
    totals = try_totals(rows, page_count)
    tries = np.maximum(totals["listings"], totals["answers"]).clip(max=np.iinfo(np.uint16).max)
    columns = {"tries": tries, "last_tried": latest(rows, answers | listings, page_count, NO_TIME)}
    if "status" not in rows.arrays and not listings.any():
        return columns

    def count_after(which: Bools) -> Ints:
        later, unanswered = _after(rows, which, page_count)
        counts = count_visits(rows, later, page_count), count_visits(rows, unanswered, page_count, pause_ms=0)
        return np.asarray(np.maximum(*counts).clip(max=np.iinfo(np.uint8).max))

    status = last_status(rows, answers, page_count)
    status[rows.page[_after(rows, answers, page_count)[1]]] = 0
    if "retry_at" in rows.arrays:
        asked = come_last(rows, rows.states("retry_at") & answers, answers, page_count)
        times = np.minimum(rows.retry_at[asked], rows.time[asked] + LONGEST_RETRY_AFTER_MS)
        columns["retry_at"] = greatest_in_groups(rows.page[asked], times, page_count, NO_TIME)
    return columns | {
        "listed_at": latest(rows, listings, page_count, NO_TIME),
        "status": status,
        "failures": count_after(answers & ~means(rows.status, Answer.RETRIED)),
        "misses": count_after(answers & is_success(rows.status)),
    }


def last_status(rows: Fetches, which: Bools, page_count: int) -> Ints:
    """For each page, the status of the newest of these rows. At one instant, the best outcome stands."""
    last = are_latest(rows, which, page_count)
    status = rows.status[last].astype(np.int32)
    ranks = outcomes(status).astype(np.int32) << _STATUS_BITS | status - NO_STATUS
    best = greatest_in_groups(rows.page[last], ranks, page_count, 0)
    return np.asarray(best % (1 << _STATUS_BITS) + NO_STATUS, np.int16)


def _after(rows: Fetches, which: Bools, page_count: int) -> tuple[Bools, Bools]:
    """The answers, and the lines on fetch lists, that came after the last of these answers of their page."""
    since = latest(rows, which, page_count)[rows.page]
    # An answer with no time may be the answer to any list.
    listed = (rows.event == Event.HANDED_OUT) & (rows.time > since + _CLOCK_SLACK_MS) & (since != NO_TIME)
    return is_answer(rows.event) & (rows.time > since), listed
