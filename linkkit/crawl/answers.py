"""What each answer to a request means for a crawl. No other module lists HTTP statuses."""

from enum import IntFlag, auto
from functools import cache

import numpy as np

from linkkit._runtime.arrays import Bools, Ints
from linkkit.graph.columns import looked_up
from linkkit.graph.state import NO_STATUS

NO_ANSWER = 0
"""The status of a request that timed out, or whose host could not be reached."""
NOT_MODIFIED = 304
_HIGHEST_STATUS = 999


class Answer(IntFlag):
    PAGE = auto()
    """The URL is there."""
    REDIRECT = auto()
    PERMANENT = auto()
    """The redirect is meant to last, so links to the URL count for its target."""
    GONE = auto()
    BAD_REQUEST = auto()
    """The server found fault with the URL itself."""
    REFUSED = auto()
    """The server turned this crawler away, though a browser might get the page."""
    RETRIED = auto()
    """It says nothing lasting about the URL, which is therefore tried again."""
    OVERLOAD = auto()
    """The host may be struggling, so many such answers slow it."""
    SLOW_DOWN = auto()
    """The host asks for fewer requests, so one such answer slows it."""
    UNREACHABLE = auto()
    """As the answer for a robots.txt, it leaves the rules unknown (RFC 9309, section 2.3.1.4)."""


_FAILURE = Answer.RETRIED | Answer.OVERLOAD | Answer.UNREACHABLE

# A later line overrides an earlier one.
ANSWERS: list[tuple[range | list[int], Answer]] = [
    ([NO_STATUS], Answer.PAGE),  # an input with no statuses lists what it fetched
    ([NO_ANSWER], _FAILURE),
    (range(200, 300), Answer.PAGE),
    (range(300, 400), Answer.REDIRECT),
    ([301, 308], Answer.REDIRECT | Answer.PERMANENT),
    ([NOT_MODIFIED], Answer.PAGE),
    (range(400, 500), Answer.BAD_REQUEST),
    ([401, 403], Answer.REFUSED | Answer.RETRIED),  # a firewall may give these only for a while
    ([404, 410], Answer.GONE),
    ([407, 408], Answer.RETRIED | Answer.UNREACHABLE),  # 407 is a proxy's word, not the site's
    ([425], Answer.RETRIED | Answer.BAD_REQUEST),
    ([429], _FAILURE | Answer.REFUSED | Answer.SLOW_DOWN),
    (range(500, _HIGHEST_STATUS + 1), _FAILURE),
    ([999], _FAILURE | Answer.REFUSED),  # LinkedIn's answer to crawlers
]

_MEANINGS = np.zeros(_HIGHEST_STATUS + 2, np.uint16)  # NO_STATUS is -1, so it has the last entry
for _statuses, _meaning in ANSWERS:
    _MEANINGS[_statuses] = _meaning


def means(status: Ints | int, answer: Answer) -> Bools:
    """Which of these statuses have this meaning, or any one of several that are joined by `|`."""
    return looked_up(_MEANINGS & answer != 0, np.asarray(status), _HIGHEST_STATUS)


@cache
def meaning(status: int) -> Answer:
    return Answer(int(_MEANINGS[min(status, _HIGHEST_STATUS)]))


def is_success(status: Ints) -> Bools:
    return means(status, Answer.PAGE)


def is_redirect(status: Ints) -> Bools:
    return means(status, Answer.REDIRECT)
