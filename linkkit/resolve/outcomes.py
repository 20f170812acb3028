"""What HTTP statuses and events mean for a crawl."""

from collections.abc import Callable
from enum import IntEnum
from functools import wraps

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph.state import NO_STATUS, Event

SAME_FETCH_MS = 60_000
"""Rows of one page that are this close in time belong to one fetch."""
NOT_MODIFIED = 304
# 401 and 403 are transient too, because a firewall or a bot filter may give them only for a while.
_TRANSIENT = (0, 401, 403, 408, 425, 429)


class Outcome(IntEnum):
    """How a fetch ended. If two fetches have the same time, the one with the higher value counts."""

    UNSTATED = 0
    GONE = 1
    TEMPORARY_REDIRECT = 2
    MOVED = 3
    SUCCESS = 4


def _once_if_constant(rule: Callable[[Ints], Array]) -> Callable[[Ints], Array]:
    """A column that the input lacks is one value repeated by a stride of 0, on which numpy is slow."""

    @wraps(rule)
    def apply(column: Ints) -> Array:
        is_constant = np.ndim(column) == 1 and len(column) > 1 and column.strides == (0,)
        return np.full(len(column), rule(column[:1])[0]) if is_constant else rule(column)

    return apply


@_once_if_constant
def outcomes(status: Ints) -> Array:
    """The `Outcome` of fetches with these statuses."""
    # The table has an entry for each status up to 599, and a last one for NO_STATUS and any higher status.
    table = np.full(601, Outcome.UNSTATED, np.int8)
    table[200:300], table[300:400] = Outcome.SUCCESS, Outcome.TEMPORARY_REDIRECT
    table[[301, 308]], table[[404, 410]] = Outcome.MOVED, Outcome.GONE
    return table.take(np.minimum(status, 600))


@_once_if_constant
def is_success(status: Ints) -> Bools:
    """A row that states no status counts as a success, and so does a 304."""
    return np.asarray((status == NO_STATUS) | (status // 100 == 2) | (status == NOT_MODIFIED))


@_once_if_constant
def is_redirect(status: Ints) -> Bools:
    return np.asarray((status >= 300) & (status < 400) & (status != NOT_MODIFIED))


@_once_if_constant
def is_transient(status: Ints) -> Bools:
    """Whether a try failed in a way that says nothing about the page, so that it must be made again."""
    return np.asarray(np.isin(status, _TRANSIENT) | (status >= 500))


def is_fetch(status: Ints, has_target: Bools) -> Bools:
    """Whether a row with this status is a fetch. If not, it is only an attempt."""
    outcome = outcomes(status)
    settled = (status == NO_STATUS) | (outcome == Outcome.SUCCESS) | (outcome == Outcome.GONE)
    return np.asarray(settled | (is_redirect(status) & has_target))


@_once_if_constant
def has_links(event: Ints) -> Bools:
    """Whether a row is of a fetch whose links were recorded, in whole or in part."""
    return np.asarray((event == Event.FETCH) | (event == Event.PARTIAL))


@_once_if_constant
def is_answer(event: Ints) -> Bools:
    """Whether a row records how a request ended, even if it ended in a timeout."""
    return np.asarray(has_links(event) | (event == Event.ATTEMPT) | (event == Event.UNCHANGED))


@_once_if_constant
def is_try(event: Ints) -> Bools:
    return np.asarray(is_answer(event) | (event == Event.HANDED_OUT))
