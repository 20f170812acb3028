"""What HTTP statuses and events mean for a crawl."""

from enum import IntEnum

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph.state import NO_STATUS, Event

SAME_FETCH_MS = 60_000
"""Rows of one page that are this close in time belong to one fetch."""
NOT_MODIFIED = 304
# A firewall or a bot filter answers 401 and 403 for a while, as a busy server answers the others.
_TRANSIENT = (0, 401, 403, 408, 425, 429)


class Outcome(IntEnum):
    """How a fetch ended. Of two at the same instant, the higher stands."""

    UNSTATED = 0
    GONE = 1
    TEMPORARY_REDIRECT = 2
    MOVED = 3
    SUCCESS = 4


def outcomes(status: Ints) -> Array:
    """The `Outcome` of fetches with these statuses."""
    table = np.full(601, Outcome.UNSTATED, np.int8)  # NO_STATUS finds the last entry
    table[200:300], table[300:400] = Outcome.SUCCESS, Outcome.TEMPORARY_REDIRECT
    table[[301, 308]], table[[404, 410]] = Outcome.MOVED, Outcome.GONE
    return table.take(np.minimum(status, 600))


def is_success(status: Ints) -> Bools:
    """A row that states no status counts as a success, and so does a 304."""
    return np.asarray((status == NO_STATUS) | (status // 100 == 2) | (status == NOT_MODIFIED))


def is_redirect(status: Ints) -> Bools:
    return np.asarray((status >= 300) & (status < 400) & (status != NOT_MODIFIED))


def is_transient(status: Ints) -> Bools:
    """Whether a try failed in a way that says nothing about the page, so that it must be made again."""
    return np.asarray(np.isin(status, _TRANSIENT) | (status >= 500))


def tells_links(status: Ints, has_target: Bools) -> Bools:
    """Whether a row with this status is a fetch. If not, it is only an attempt."""
    outcome = outcomes(status)
    settled = (status == NO_STATUS) | (outcome == Outcome.SUCCESS) | (outcome == Outcome.GONE)
    return np.asarray(settled | (is_redirect(status) & has_target))


def has_links(event: Ints) -> Bools:
    return np.asarray((event == Event.FETCH) | (event == Event.PARTIAL))


def is_answer(event: Ints) -> Bools:
    """Whether a row records how a request ended, even if it ended in a timeout."""
    return np.asarray(has_links(event) | (event == Event.ATTEMPT) | (event == Event.UNCHANGED))


def is_try(event: Ints) -> Bools:
    return np.asarray(is_answer(event) | (event == Event.HANDED_OUT))
