"""A request and what came of it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from linkkit.crawl.answers import NO_ANSWER, Answer, meaning
from linkkit.readers.warc.headers import retry_time
from linkkit.readers.warc.responses import read_head
from linkkit.urls.normalise import normalise_url

_STEP_BYTES = 1 << 16


@dataclass
class Exchange:
    url: str
    date: datetime
    body: IO[bytes]
    """With any chunking removed, and any compression kept."""
    status: int = NO_ANSWER
    request_head: bytes = b""
    response_head: bytes = b""
    truncated: str = ""
    """Why the body is not whole, as WARC-Truncated says it."""
    error: str = ""
    """Why the transfer failed, before or during the answer."""
    was_dropped: bool = False
    """Whether the server closed the connection unanswered, as it may do to one that it thought idle."""

    @property
    def cause(self) -> str:
        return self.error if self.status == NO_ANSWER else f"the answer was {self.status}"

    @property
    def is_compressed(self) -> bool:
        return b"\ncontent-encoding:" in self.response_head.lower()

    @property
    def location(self) -> str:
        """The normal URL to which it redirects, if any."""
        if Answer.REDIRECT not in meaning(self.status):
            return ""
        named = read_head(self.response_head)[1].get("location", [""])[0]
        return normalise_url(named, self.url)[0] if named else ""

    @property
    def retry_after(self) -> float:
        """The seconds that the host asks us to wait. With a page or a redirect, the header asks for none."""
        if Answer.RETRIED not in meaning(self.status):
            return 0
        now = round(time.time() * 1000)
        return ((retry_time(read_head(self.response_head)[1], now) or now) - now) / 1000


def parts_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    while part := file.read(_STEP_BYTES):
        yield part
