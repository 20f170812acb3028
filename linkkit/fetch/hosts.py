"""Politeness: when each host, and each address that serves several, may be sent its next request."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from linkkit.crawl.answers import Answer, meaning

_FIRST_PAUSE = 0.25
"""Seconds. Pauses double after a failure, so they must start above zero where the delay is zero."""
_RECOVERY = 0.95
"""What each good answer leaves of the pause that a host has asked for. It is halved after 14 of them."""
_MOST_FAILURES = 5
"""After this many in a row, the host is left for the next run."""
_LONGEST_RETRY_AFTER = 300
"""Seconds. A run does not stay alive for a host that asks it to wait for longer."""
_REQUESTS_PER_ADDRESS = 8
"""An address takes as much load as this many hosts would, however many it serves."""
_UNAVAILABLE = 503


class Purpose(Enum):
    PAGE = auto()
    SITE_FILE = auto()
    """A robots.txt or a sitemap."""
    CHECK = auto()
    """An audit wants only its status."""


class Request(NamedTuple):
    url: str
    purpose: Purpose = Purpose.PAGE
    headers: Mapping[str, str] = {}


@dataclass
class Host:
    """Times are on the monotonic clock, in seconds."""

    name: str
    delay: float
    """The user's delay, or the host's Crawl-delay if that is longer."""
    answered_at: float
    queue: deque[Request] = field(default_factory=deque)
    current: Request | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    pages: int = 0
    """How many of its pages this run has requested."""
    response_time: float = 0
    closed: str = ""
    """Why it gets no more requests in this run, if so."""
    is_out_of_time: bool = False
    _pause: float = 0
    _slowdown: float = 0
    _failures: int = 0

    @property
    def ready_at(self) -> float:
        return self.answered_at + max(self.delay, self._pause)

    @property
    def pace(self) -> float:
        """The seconds from one request to the next."""
        return max(self.delay, self._slowdown) + self.response_time

    @property
    def seconds_queued(self) -> float:
        return len(self.queue) * self.pace

    def note_answer(self, status: int, response_time: float, retry_after: float, cause: str) -> None:
        """Set the pause before the next request. It runs from the end of this one."""
        self.answered_at, self.response_time = time.monotonic(), response_time
        self._failures = self._failures + 1 if Answer.OVERLOAD in meaning(status) else 0
        if asks_to_slow_down(status):
            self._slowdown = max(2 * self._slowdown, 2 * self.delay, _FIRST_PAUSE)
        elif not self._failures:
            self._slowdown *= _RECOVERY
        back_off = max(self.delay, _FIRST_PAUSE) * 2 ** (self._failures - 1) if self._failures else 0
        # A slow host is kept busy for half of the time at most, unless the user wants no delay at all.
        rest = response_time if self.delay else 0
        self._pause = max(self._slowdown, back_off, rest, retry_after)
        if retry_after > _LONGEST_RETRY_AFTER:
            self.closed = f"it asks for a wait of {retry_after:,.0f} seconds"
        elif self._failures >= _MOST_FAILURES:
            self.closed = f"{self._failures} requests in a row failed ({cause})"


def asks_to_slow_down(status: int) -> bool:
    """Whether the host says that the same request may succeed a little later."""
    return status == _UNAVAILABLE or Answer.SLOW_DOWN in meaning(status)


class Address:
    """The limit on all the hosts at one IP address together."""

    def __init__(self, delay: float) -> None:
        self._slots = asyncio.Semaphore(_REQUESTS_PER_ADDRESS)
        self._gap, self._next_start = delay / _REQUESTS_PER_ADDRESS, 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._slots:
            start = max(self._next_start, time.monotonic())
            self._next_start = start + self._gap
            await sleep_until(start)
            yield


async def sleep_until(moment: float) -> None:
    while (wait := moment - time.monotonic()) > 0:
        await asyncio.sleep(wait)
