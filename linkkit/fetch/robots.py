"""A robots.txt as the fetcher holds it. A list may have been chosen before the file was read."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import pyarrow as pa

from linkkit.crawl.answers import NO_ANSWER, Answer, meaning
from linkkit.fetch.exchange import Exchange
from linkkit.fetch.records import shared_fields, truncation
from linkkit.graph.state import NIGHTLY_MS, Event
from linkkit.readers.io import processes
from linkkit.readers.warc.archive import parse_batch
from linkkit.readers.warc.batches import WarcBatch
from linkkit.readers.warc.records import WarcRecord
from linkkit.urls import robots
from linkkit.urls.normalise import origin_of


@dataclass
class RobotsFile:
    rules: str | None
    """None if the file could not be read, so that nothing is allowed."""
    user_agent: str
    fetched_at: float = field(default_factory=time.time)
    no_answer: str = ""
    """Why the request for it had no answer, if so."""
    _forbidden: dict[str, bool] = field(default_factory=dict)

    @classmethod
    def of(cls, exchange: Exchange, user_agent: str) -> Self:
        """The file as `ingest` will read it, to which one that is cut short or a challenge is no answer."""
        if exchange.status == NO_ANSWER:
            return cls(None, user_agent, no_answer=exchange.error)
        exchange.body.seek(0)
        head = f"\n{shared_fields(exchange)}{truncation(exchange)}".encode()
        record = WarcRecord("response", head, exchange.response_head + exchange.body.read())
        rows = processes.call_if_needed(partial(parse_batch, WarcBatch(1, [(1, record)]), False)).dense()
        row: dict[str, Any] = rows.table[:1].to_pylist()[0] if len(rows.table) else {"status": NO_ANSWER}
        # A success that is no whole fetch, such as a 206 or a 304, shows neither rules nor their absence.
        is_unread = Answer.PAGE in meaning(row["status"]) and row.get("event") not in (None, Event.FETCH)
        is_unread |= Answer.UNREACHABLE in meaning(row["status"])
        return cls(None if is_unread else row.get("robots") or "", user_agent)

    @property
    def is_fresh(self) -> bool:
        return time.time() - self.fetched_at < NIGHTLY_MS / 1000

    @cached_property
    def crawl_delay(self) -> float:
        return robots.crawl_delay(self.rules, self.user_agent) if self.rules else 0

    def allows(self, url: str, upcoming: Iterable[str]) -> bool:
        """The upcoming URLs are tested in the same call, which costs little more than one alone."""
        if not self.rules:
            return self.rules is not None
        if url not in self._forbidden:
            urls = [url, *upcoming]
            verdicts = robots.forbidden(self.rules, pa.array(urls), self.user_agent).tolist()
            self._forbidden = dict(zip(urls, verdicts, strict=True))
        return not self._forbidden[url]


def robots_url(url: str) -> str:
    return origin_of(url) + robots.ROBOTS_PATH
