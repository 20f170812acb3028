"""What a fetch row's status and event say of it."""

from collections.abc import Callable
from enum import IntEnum
from functools import partial

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.crawl.answers import NOT_MODIFIED, Answer, is_redirect, means
from linkkit.graph.columns import looked_up
from linkkit.graph.state import NO_STATUS, Event


class Outcome(IntEnum):
    """How a fetch ended. If two fetches have the same time, the one with the higher value counts."""

    UNSTATED = 0
    GONE = 1
    TEMPORARY_REDIRECT = 2
    MOVED = 3
    SUCCESS = 4


_STATUSES = np.append(np.arange(601), NO_STATUS)
_OUTCOME_OF = np.select(
    [_STATUSES == NO_STATUS, _STATUSES == NOT_MODIFIED]
    + [means(_STATUSES, answer) for answer in (Answer.PAGE, Answer.PERMANENT, Answer.REDIRECT, Answer.GONE)],
    [Outcome.UNSTATED] * 2 + [Outcome.SUCCESS, Outcome.MOVED, Outcome.TEMPORARY_REDIRECT, Outcome.GONE],
).astype(np.int8)


def outcomes(status: Ints) -> Array:
    """The `Outcome` of fetches with these statuses."""
    return looked_up(_OUTCOME_OF, status, highest=600)


def is_fetch(status: Ints, has_target: Bools) -> Bools:
    """Whether a row with this status is a fetch. If not, it is only an attempt."""
    is_settled = means(status, Answer.PAGE | Answer.GONE) & (status != NOT_MODIFIED)
    return np.asarray(is_settled | (is_redirect(status) & has_target))


def _test_for(*events: Event) -> Callable[[Ints], Bools]:
    return partial(looked_up, np.isin(np.arange(len(Event)), events), highest=len(Event) - 1)


has_links = _test_for(Event.FETCH, Event.PARTIAL)
"""Whether a row is of a fetch whose links were recorded, in whole or in part."""
is_answer = _test_for(Event.FETCH, Event.PARTIAL, Event.ATTEMPT, Event.UNCHANGED)
"""Whether a row records how a request ended, even if it ended in a timeout."""
is_try = _test_for(Event.FETCH, Event.PARTIAL, Event.ATTEMPT, Event.UNCHANGED, Event.HANDED_OUT)
is_unrequested = _test_for(Event.UNREACHED, Event.DECLINED, Event.BLOCKED)
is_announcement = _test_for(Event.IN_SITEMAP, Event.SITEMAP, Event.ANNOUNCED, Event.FEED, Event.IN_FEED)
