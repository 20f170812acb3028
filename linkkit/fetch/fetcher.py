"""Lists in, WARC records out. Each host has a queue, and a task that works through it."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

from linkkit.crawl.answers import NO_ANSWER, Answer, meaning
from linkkit.fetch import CrawlOptions, Tally
from linkkit.fetch.client import Client
from linkkit.fetch.exchange import Exchange
from linkkit.fetch.folder import CrawlFolder
from linkkit.fetch.hosts import Address, Host, Purpose, Request, asks_to_slow_down, sleep_until
from linkkit.fetch.lists import FetchList, host_of
from linkkit.fetch.records import WarcWriter
from linkkit.fetch.robots import RobotsFile, robots_url
from linkkit.fetch.routes import PrivateAddressError, Router
from linkkit.resolve.steps import MAX_REDIRECTS

_TRIES = 3
"""How often one URL is sent in a run, if its host answers 429 or 503 or drops the connection."""
_NEW_HOSTS_PER_SLOT = 4
"""Few hosts are started at once, so that a first page follows its robots.txt even among a million seeds."""
_SILENT_HOSTS_OF_AN_OUTAGE = 50
"""When this many hosts that used to answer fall silent in a row, the fault is likely at our end."""


class _NotSentError(Exception):
    """The host is closed, or the request is no longer wanted."""


class Fetcher:
    """Sends the requests of the lists that it is given, politely, and writes each exchange to a WARC.

    `budget` is the most requests for pages. `on_idle` is called when every queue has become empty.
    """

    def __init__(
        self,
        folder: CrawlFolder,
        options: CrawlOptions,
        user_agent: str,
        budget: int | None,
        tally: Tally,
        on_idle: Callable[[], None],
    ) -> None:
        self.hosts: dict[str, Host] = {}
        self.served: dict[str, list[str]] = {}
        """By host, the URLs that were requested or refused since the caller last emptied this."""
        self.unsaved = 0
        """How many exchanges the open WARC has."""
        self.deadline = time.monotonic() + options.duration.total_seconds()
        self.failures: Counter[str] = Counter()
        """How many requests failed, by their cause."""
        self.error: BaseException | None = None
        """What stopped a host's task, such as a full disk."""
        self._folder, self._options, self._user_agent, self._budget = folder, options, user_agent, budget
        self._tally, self._on_idle = tally, on_idle
        self._list = FetchList()
        self._allowed_hosts: set[str] = set()
        self._router, self._client = Router(self._allowed_hosts), Client(options, user_agent, folder.warcs)
        self._writer: WarcWriter | None = None
        self._slots = asyncio.Semaphore(options.concurrency)
        self._new_hosts = asyncio.Semaphore(_NEW_HOSTS_PER_SLOT * options.concurrency)
        self._addresses: dict[str, Address] = defaultdict(lambda: Address(options.delay.total_seconds()))
        self._robots: dict[str, RobotsFile] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._sending: set[asyncio.Task[None] | None] = set()
        self._silent_hosts: set[str] = set()
        # The last run may have ended a moment ago, with a request to any host.
        self._last_run_at = time.monotonic() - folder.seconds_since_last_run()

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    @property
    def is_offline(self) -> bool:
        return len(self._silent_hosts) >= _SILENT_HOSTS_OF_AN_OUTAGE

    def busy_hosts(self) -> list[Host]:
        return [self.hosts[name] for name in self._tasks]

    def pending(self) -> Iterator[tuple[Host, Request]]:
        """The requests that are queued or under way."""
        for host in self.busy_hosts():
            yield from ((host, request) for request in (host.current, *host.queue) if request)

    def add(self, fetch_list: FetchList) -> None:
        if self.error:
            return
        self._list = fetch_list
        self._allowed_hosts |= fetch_list.allowed_hosts
        self._robots = fetch_list.robots | {url: file for url, file in self._robots.items() if file.is_fresh}
        for name, requests in fetch_list.requests.items():
            host = self._host(name)
            if not host.closed:
                host.queue += requests
                self._start(host)

    def withdraw(self) -> None:
        """Drop every request that has not been sent."""
        for name, task in self._tasks.items():
            self.hosts[name].queue.clear()
            self.hosts[name].current = None
            if task not in self._sending:
                task.cancel()

    async def drain(self, seconds: float) -> None:
        """Withdraw, and give the requests in flight this long to end. The rest leave no trace."""
        self.withdraw()
        if self._tasks:
            _, late = await asyncio.wait(self._tasks.values(), timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def close_warc(self) -> Path | None:
        """Close the file that is being written, if any. The next record starts another."""
        writer, self._writer, self.unsaved = self._writer, None, 0
        if writer:
            writer.close()
        return writer.path if writer else None

    async def close(self) -> None:
        await self._client.close()

    def _host(self, name: str) -> Host:
        if name not in self.hosts:
            self.hosts[name] = Host(name, self._options.delay.total_seconds(), self._last_run_at)
        return self.hosts[name]

    def _start(self, host: Host) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and task.exception():
                self.error = self.error or task.exception()
                self.withdraw()
            del self._tasks[host.name]
            host.current = None
            self._start(host)  # a list may have come while the task was ending
            if self.is_idle:
                self._on_idle()

        if host.queue and host.name not in self._tasks:
            self._tasks[host.name] = asyncio.create_task(self._serve(host))
            self._tasks[host.name].add_done_callback(ended)
        self._tally.hosts_waiting = len(self._tasks)

    async def _serve(self, host: Host) -> None:
        # Only a host that this run has not yet asked waits for one of the slots for new hosts.
        async with self._new_hosts if host.answered_at == self._last_run_at else nullcontext():
            await self._serve_next(host)
        while host.queue:
            await self._serve_next(host)

    async def _serve_next(self, host: Host) -> None:
        host.current = request = host.queue.popleft()
        try:
            rules = await self._robots_file(host, robots_url(request.url))
            if rules.crawl_delay > host.delay:
                host.delay = rules.crawl_delay
                host.queue.clear()  # it was planned for a quicker host
            upcoming = (queued.url for queued in host.queue)
            was_just_fetched = request.url in self._robots  # it is the robots.txt, or where that leads
            if not was_just_fetched and rules.allows(request.url, upcoming):
                (await self._send(host, request)).body.close()
            elif request.purpose == Purpose.CHECK and rules.no_answer:  # a link to a host that is gone
                self._write(Exchange(request.url, datetime.now(UTC), BytesIO(), error=rules.no_answer))
            self.served.setdefault(host.name, []).append(request.url)
        except _NotSentError:
            self.served.setdefault(host.name, [])
            if host.closed:
                host.queue.clear()
        host.current = None

    async def _robots_file(self, owner: Host, url: str, redirects: int = 0) -> RobotsFile:
        """The rules at a URL, which is requested unless they are known and fresh."""
        if (file := self._robots.get(url)) is None or not file.is_fresh:
            exchange = await self._send(owner, Request(url, Purpose.SITE_FILE))
            with exchange.body:
                file = RobotsFile.of(exchange, self._user_agent)
            if (location := exchange.location) and redirects < MAX_REDIRECTS:
                if self._list.excludes(location):
                    owner.closed = f"its robots.txt redirects to {location}, which is excluded or forgotten"
                    raise _NotSentError
                file = await self._robots_file(owner, location, redirects + 1)
            self._robots[url] = file
        return file

    async def _send(self, owner: Host, request: Request) -> Exchange:
        """Send a request for the sake of `owner`, whose robots.txt may have redirected to another host."""
        host, tries = self._host(host_of(request.url)), 0
        is_check = owner.current is not None and owner.current.purpose == Purpose.CHECK
        while True:
            try:
                async with host.lock:
                    exchange = await self._send_when_ready(owner, host, request)
            except PrivateAddressError:
                owner.closed = f"{host.name} is a private address; `allow_hosts=['{host.name}']` allows it"
                raise _NotSentError from None
            host.pages += request.purpose == Purpose.PAGE and not tries
            tries += 1
            self._record(host, request, exchange, is_check)
            if tries == _TRIES or not (exchange.was_dropped or asks_to_slow_down(exchange.status)):
                return exchange
            exchange.body.close()

    async def _send_when_ready(self, owner: Host, host: Host, request: Request) -> Exchange:
        if host.ready_at >= self.deadline and not host.closed:
            host.closed = f"it may not be asked again for {host.ready_at - time.monotonic():,.0f} seconds"
            host.is_out_of_time = host.pages > 0
        if host.closed or not owner.current:
            owner.closed = owner.closed or host.closed
            raise _NotSentError
        # `select` has not judged the hosts of an audit's checks, nor those to which a robots.txt redirects.
        is_selected = host is owner and owner.current.purpose != Purpose.CHECK
        await sleep_until(host.ready_at)
        route = await self._router.route(request.url, is_selected)
        turn = self._addresses[route.addresses[0]].turn() if route.addresses else nullcontext()
        async with turn, self._slots:
            is_page = request.purpose == Purpose.PAGE
            is_over = time.monotonic() >= self.deadline or self.is_offline
            if is_over or (is_page and self._tally.pages == self._budget):
                owner.queue.clear()
                raise _NotSentError
            self._tally.pages += is_page
            self._sending.add(task := asyncio.current_task())
            started, wants_body = time.monotonic(), request.purpose != Purpose.CHECK
            try:
                exchange = await self._client.get(request.url, route, request.headers, wants_body)
            finally:
                self._sending.remove(task)
        host.note_answer(exchange.status, time.monotonic() - started, exchange.retry_after, exchange.cause)
        return exchange

    def _write(self, exchange: Exchange) -> None:
        if self.error:  # a record after one that is torn could not be read
            raise self.error
        try:
            self._writer = self._writer or WarcWriter(self._folder.new_warc())
            self._writer.add(exchange)
            self.unsaved += 1
        except OSError as error:
            self.error = error
            raise

    def _record(self, host: Host, request: Request, exchange: Exchange, is_check: bool) -> None:
        self._write(exchange)
        self._tally.requests += 1
        if exchange.status != NO_ANSWER:
            self._silent_hosts.clear()
        # Neither an audit's checks count, nor what was failing before the run.
        is_new_failure = not is_check and self._list.failing.isdisjoint([host.name, request.url])
        if is_new_failure and Answer.RETRIED in meaning(exchange.status):
            self._tally.failed += 1
            self.failures[exchange.cause] += 1
            known = self._robots.get(robots_url(request.url))
            if exchange.status == NO_ANSWER and known and known.rules is not None:
                self._silent_hosts.add(host.name)
