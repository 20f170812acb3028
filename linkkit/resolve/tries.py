"""What each page's tries add up to: how many there were, how the last one ended, and the failures since."""

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.groups import greatest_in_groups
from linkkit.crawl.answers import NO_ANSWER, Answer, is_success, means
from linkkit.graph.state import DAY_MS, NO_TIME, Event
from linkkit.resolve.timelines import Timelines

# An answer may be dated before its fetch list: by a date with no hour, a local time or another clock.
_CLOCK_SLACK_MS = DAY_MS
LONGEST_RETRY_AFTER_MS = 30 * DAY_MS
"""A Retry-After is obeyed up to this long, so that a wrong date cannot shut a URL out for good."""


def try_totals(rows: Timelines) -> dict[str, Ints]:
    """How often each page was on a fetch list, and how many answers it gave."""
    totals = {
        "listings": rows.count_visits(rows.event == Event.HANDED_OUT, pause_ms=0),
        "answers": rows.count_visits(rows.are_answers),
    }
    for name in filter(rows.facts.gives, totals):
        totals[name] += rows.facts.merged_column(name, rows.page, rows.page_count)
    return totals


def try_columns(rows: Timelines) -> dict[str, Array]:
    """The columns of `FetchState` that describe tries."""
    answers, listings = rows.are_answers, rows.event == Event.HANDED_OUT
    # One try can leave both a line on a fetch list and an answer, so the larger count stands.
    tries = np.maximum(*try_totals(rows).values()).clip(max=np.iinfo(np.uint16).max)
    columns = {"tries": tries, "last_tried": rows.latest(answers | listings, NO_TIME)}
    if not rows.facts.gives("status") and not listings.any():
        return columns

    def listed_after(since: Ints) -> Bools:
        # An answer with no time may be the answer to any list.
        return np.asarray(listings & (rows.time > since + _CLOCK_SLACK_MS) & (since != NO_TIME))

    def count_after(which: Bools) -> Ints:
        since = rows.latest(which)[rows.page]
        answered = rows.count_visits(answers & (rows.time > since))
        listed = rows.count_visits(listed_after(since), pause_ms=0)
        return np.asarray(np.maximum(answered, listed).clip(max=np.iinfo(np.uint8).max))

    status = rows.last_status(answers)
    status[rows.page[listed_after(rows.latest(answers)[rows.page])]] = NO_ANSWER
    if rows.facts.gives("retry_at"):
        asked = rows.are_latest(rows.facts.states("retry_at") & answers, answers)
        times = np.minimum(rows.facts.retry_at[asked], rows.time[asked] + LONGEST_RETRY_AFTER_MS)
        columns["retry_at"] = greatest_in_groups(rows.page[asked], times, rows.page_count, NO_TIME)
    return columns | {
        "listed_at": rows.latest(listings, NO_TIME),
        "status": status,
        "failures": count_after(answers & ~means(rows.status, Answer.RETRIED)),
        "misses": count_after(answers & is_success(rows.status)),
    }
