"""A crawl's loop. The fetcher runs on an event loop, while one thread ingests and selects."""

import asyncio
import logging
import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

from linkkit.fetch import CrawlOptions, Tally
from linkkit.fetch.fetcher import Fetcher
from linkkit.fetch.folder import CrawlFolder
from linkkit.fetch.folding import fold
from linkkit.fetch.hosts import Purpose
from linkkit.fetch.lists import FetchList, Outlook, Planner
from linkkit.fetch.scope_lists import ScopeLists

log = logging.getLogger(__name__)

T = TypeVar("T")

NOTHING_DUE, BUDGET_SPENT, TIME_SPENT = "nothing more is due", "the budget is spent", "the time is spent"
INTERRUPTED, OFFLINE = "it was interrupted", "no host answers"

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2
"""How long the requests in flight may take to end, when someone is waiting for the crawl to stop."""
_BRIEF_SECONDS = 1
"""A host can wait this long for its next list at little cost."""
_RESOLVER_THREADS = 32
_RECORDS_PER_WARC = 5000
"""So many are ingested without waiting for the round's end, which would otherwise take long."""
_INGESTS_PER_FOLD = 8
_SWITCH_SECONDS = 0.0005
"""The event loop gives up the GIL at each system call, and by default may wait 5 ms to get it back."""


@dataclass
class Crawl:
    """One run in a folder that has been claimed."""

    folder: CrawlFolder
    options: CrawlOptions
    planner: Planner
    scope_lists: ScopeLists
    tally: Tally
    _stop: threading.Event = field(default_factory=threading.Event)
    _ingests: list[int] = field(default_factory=list)
    _unrecorded: set[str] = field(default_factory=set)
    _cost: float = 0
    """The seconds that the last round took to build the graph and select. They grow with the store."""

    def run(self) -> Fetcher:
        """The event loop gets a thread, so that the caller may have one of its own, and be interrupted.

        uvloop is quicker, but stops watching a socket that is reset, so libcurl waits for its timeout.
        """
        usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        with ThreadPoolExecutor(1) as self._worker, ThreadPoolExecutor(1) as thread:
            try:
                thread.submit(asyncio.run, self._run()).result()
            finally:
                self._stop.set()
                sys.setswitchinterval(usual)
        return self._fetcher

    async def _run(self) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_RESOLVER_THREADS))
        self._started, self._idle, choice = time.monotonic(), asyncio.Event(), self.planner.choice
        self._fetcher = Fetcher(
            self.folder, self.options, choice.user_agent, choice.n, self.tally, self._idle.set
        )
        try:
            while not self.tally.ending:
                with await self._in_thread(self.folder.start_writing):
                    await self._until_disturbed()
        finally:
            await self._fetcher.close()

    async def _until_disturbed(self) -> None:
        """Crawl until the end, a pause or a change of scope. Then commit all that has come."""
        self._version, self._is_disturbed = self.scope_lists.version(), False
        watcher = asyncio.create_task(self._watch())
        try:
            await self._in_thread(self.folder.recover)
            self.planner.start_over(
                await self._in_thread(lambda: self.scope_lists.applied_to(self.planner.given))
            )
            while not self._is_disturbed and await self._round():
                await self._wait_for_need()
            # Requests that began in time may take all of theirs.
            while self.tally.ending == TIME_SPENT and not (self._fetcher.is_idle or self._stop.is_set()):
                await self._nap()
        finally:
            watcher.cancel()
            await self._fetcher.drain(_GRACE_SECONDS)
            await self._commit(most_ingests=1)

    async def _watch(self) -> None:
        fetcher = self._fetcher
        while not self._is_disturbed:
            await asyncio.sleep(_POLL_SECONDS)
            for has_ended, ending in (
                (self._stop.is_set() or fetcher.error, INTERRUPTED),
                (fetcher.is_offline, OFFLINE),
                (time.monotonic() >= fetcher.deadline, TIME_SPENT),
            ):
                self.tally.ending = self.tally.ending or (ending if has_ended else "")
            self._is_disturbed = (
                bool(self.tally.ending)
                or self.scope_lists.version() != self._version
                or self.folder.is_pause_wanted()
            )
        fetcher.withdraw()

    async def _round(self) -> bool:
        """Ingest what has come, and top up the queues. Returns whether the run goes on."""
        was_idle, outlook = self._fetcher.is_idle, self._outlook()
        served, self._fetcher.served = self._fetcher.served, {}
        await self._commit()
        if not self._is_disturbed:
            fetch_list = await self._in_thread(lambda: self._next_list(outlook))
        if self._is_disturbed:
            return False
        listed = {request.url for requests in fetch_list.requests.values() for request in requests}
        if was_idle and listed <= self._unrecorded:
            self.tally.ending = BUDGET_SPENT if outlook.budget == 0 else NOTHING_DUE
            return False
        # A URL that left no trace in the store would be listed for ever, so it is treated as pending.
        self._unrecorded |= listed & set(chain.from_iterable(served.values()))
        for requests in fetch_list.requests.values():
            requests[:] = [request for request in requests if request.url not in self._unrecorded]
        self._fetcher.add(fetch_list)
        return True

    async def _wait_for_need(self) -> None:
        """Wait until some hosts are running out of URLs. The fewer they are, the longer they wait."""
        fetcher, since = self._fetcher, time.monotonic()
        while not (fetcher.is_idle or self._is_disturbed):
            await self._nap()
            if fetcher.unsaved >= _RECORDS_PER_WARC:
                await self._commit()
            if (seconds_left := fetcher.deadline - time.monotonic()) < self._cost:
                continue  # a list would come too late, and the run's end would have to wait for it
            lead_time = min(2 * self._cost - _BRIEF_SECONDS, seconds_left - self._cost)
            busy = fetcher.busy_hosts()
            short = fetcher.served.keys() - {host.name for host in busy if host.seconds_queued > lead_time}
            others = sum(host.name not in short for host in busy)
            # A round that starts sooner than the last one took would have few new answers to go by.
            wait = max(self._cost, self._interval() * others / max(others + len(short), 1))
            if short and time.monotonic() - since >= wait:
                return

    def _interval(self) -> float:
        """The wait that keeps selecting to a ninth of the time, and rounds to some hundreds a night."""
        return max(_BRIEF_SECONDS, 8 * self._cost, (time.monotonic() - self._started) / 100)

    async def _nap(self) -> None:
        self._idle.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._idle.wait(), _POLL_SECONDS)

    def _outlook(self) -> Outlook:
        hosts, pending, n = self._fetcher.hosts.values(), list(self._fetcher.pending()), self.planner.choice.n
        pages = sum(request.purpose == Purpose.PAGE for _, request in pending)
        return Outlook(
            pending=[*self._unrecorded, *(request.url for _, request in pending)],
            queued=Counter(host.name for host, _ in pending),
            active={*self._fetcher.served, *(host.name for host, _ in pending)},
            finished={host.name: host.pages for host in hosts},
            paces={host.name: math.inf if host.closed else host.pace for host in hosts},
            usual_pace=self.options.delay.total_seconds(),
            horizon=2 * (self._interval() + self._cost),
            seconds_left=max(self._fetcher.deadline - time.monotonic(), 0),
            budget=None if n is None else max(n - self.tally.pages - pages, 0),
        )

    def _next_list(self, outlook: Outlook) -> FetchList:
        began = time.monotonic()
        fetch_list = self.planner.next_list(outlook)
        self._cost = time.monotonic() - began
        self.tally.new_pages = self.planner.graphs.new_pages
        self.tally.judged = sum(outlook.finished.values())
        self.tally.rounds += 1
        count = sum(map(len, fetch_list.requests.values()))
        log.info("round %d: listed %s URLs in %.2f s", self.tally.rounds, f"{count:,}", self._cost)
        return fetch_list

    async def _commit(self, most_ingests: int = _INGESTS_PER_FOLD) -> None:
        """Ingest the WARC that is being written, unless an error may have torn it."""
        warc = self._fetcher.close_warc()
        if self._fetcher.error:
            raise self._fetcher.error
        if warc and (ingest := await self._in_thread(lambda: self.folder.commit(warc))):
            self._ingests.append(ingest.id)
        if len(self._ingests) > most_ingests:
            self._ingests = await self._in_thread(lambda: fold(self.folder.store, self._ingests))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._worker, work)
