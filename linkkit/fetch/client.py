"""One HTTP request by libcurl, bounded in time and size."""

import math
import os
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

import pycurl
from zlib_ng import zlib_ng

from linkkit.crawl.answers import NO_ANSWER, Answer, meaning
from linkkit.fetch import CrawlOptions
from linkkit.fetch.exchange import Exchange, parts_of
from linkkit.fetch.routes import Route
from linkkit.readers.warc.records import MAX_HEADER_BYTES

_BODY_IN_MEMORY = _RECEIVED_AT_ONCE = _INFLATED_AT_ONCE = 1 << 20
_IDLE_SECONDS = 15
_MOST_KEPT_CONNECTIONS = 256
"""Many systems let a process have only 1,024 files and sockets open."""
_ROUTE_SECONDS = 5
"""How long libcurl keeps a route's addresses. It is short, as each request scans all that are kept."""
_ACCEPT = b"Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
# The status line and headers, without interim responses such as 103 Early Hints, and without trailers.
_FINAL_HEAD = re.compile(rb"^HTTP/\S+\s+[2-9]\d\d.*\n(?:[^\r\n].*\n)*\r?\n", re.MULTILINE | re.IGNORECASE)
_CHUNKING = re.compile(rb"\n(?=transfer-encoding:)", re.IGNORECASE)
# Send a GET and read only its headers, since many servers answer a HEAD wrongly.
_HEAD_ONLY = {pycurl.NOBODY: True, pycurl.CUSTOMREQUEST: "GET", pycurl.FORBID_REUSE: True}
_DROPPED = (
    pycurl.E_GOT_NOTHING,
    pycurl.E_SEND_ERROR,
    pycurl.E_RECV_ERROR,
    pycurl.E_PARTIAL_FILE,
    pycurl.E_ABORTED_BY_CALLBACK,
)
_UNTRUSTED = "its TLS certificate is not trusted; see $SSL_CERT_FILE and `insecure`"
_CAUSES = {pycurl.E_OPERATION_TIMEDOUT: "it took too long", pycurl.E_PEER_FAILED_VERIFICATION: _UNTRUSTED}


class Client:
    """Redirects are not followed, and no cookies are kept."""

    def __init__(self, options: CrawlOptions, user_agent: str, scratch: Path) -> None:
        self._max_size, self._scratch = options.max_size, str(scratch)
        self._headers = [f"User-Agent: {user_agent}".encode(), _ACCEPT, b"Accept-Encoding: gzip"]
        self._transfers, self._template = pycurl.AsyncCurlMulti(), pycurl.Curl()
        self._transfers.setopt(pycurl.M_MAXCONNECTS, _MOST_KEPT_CONNECTIONS)
        trusted = ssl.get_default_verify_paths()
        # Given a folder of certificates as well, libcurl would parse the file again for each connection.
        folder = os.environ.get("SSL_CERT_DIR") if trusted.cafile else trusted.capath
        for names, value in {
            (pycurl.CAINFO, pycurl.PROXY_CAINFO): trusted.cafile and os.fsencode(trusted.cafile),
            (pycurl.CAPATH, pycurl.PROXY_CAPATH): folder and os.fsencode(folder),
            (pycurl.SSL_VERIFYPEER, pycurl.PROXY_SSL_VERIFYPEER): not options.insecure,
            (pycurl.SSL_VERIFYHOST, pycurl.PROXY_SSL_VERIFYHOST): 0 if options.insecure else 2,
            (pycurl.NOSIGNAL,): True,
            (pycurl.HTTP_VERSION,): pycurl.CURL_HTTP_VERSION_1_1,  # which is all that a WARC can record
            (pycurl.TIMEOUT_MS, pycurl.CONNECTTIMEOUT_MS): math.ceil(1000 * options.timeout.total_seconds()),
            (pycurl.MAXAGE_CONN,): _IDLE_SECONDS,
            (pycurl.DNS_CACHE_TIMEOUT,): _ROUTE_SECONDS,
            (pycurl.BUFFERSIZE,): _RECEIVED_AT_ONCE,
            (pycurl.NOPROXY,): "",  # the route has settled that
        }.items():
            for name in names:
                self._template.setopt(name, value)

    async def close(self) -> None:
        await self._transfers.aclose()

    async def get(self, url: str, route: Route, headers: Mapping[str, str], wants_body: bool) -> Exchange:
        """The caller closes the body."""
        body = SpooledTemporaryFile(_BODY_IN_MEMORY, dir=self._scratch)  # noqa: SIM115
        exchange, received = Exchange(url, datetime.now(UTC), body), _Received(body, self._max_size)
        if not (route.proxy or route.addresses):
            exchange.error = f"the name {route.host} is not known"
            return exchange
        fields = [*self._headers, *(f"{name}: {value}".encode() for name, value in headers.items())]
        _, _, authority, path = url.encode().split(b"/", 3)
        exchange.request_head = b"GET /%s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n" % (
            path,
            authority,
            b"\r\n".join(fields),
        )
        # Left to itself, libcurl would change the case of the path's escapes.
        target = url if route.proxy and url.startswith("http:") else b"/" + path
        options: dict[int, object] = {
            pycurl.URL: url,
            pycurl.REQUEST_TARGET: target,
            pycurl.HTTPHEADER: fields,
        }
        options |= received.callbacks() | _route_options(route) | ({} if wants_body else _HEAD_ONLY)
        curl, failure = self._template.duphandle(), pycurl.E_OK
        for name, value in options.items():
            curl.setopt(name, value)
        try:
            await self._transfers.add_handle(curl)
        except pycurl.error as error:
            failure = error.args[0]
        if received.disk_error:
            raise received.disk_error
        if head := received.final_head():
            exchange.status, exchange.response_head = int(head.split(None, 2)[1][:3]), head
        if exchange.is_compressed and _inflates_past(self._max_size, body):
            body.truncate(body.seek(0))  # a compression bomb, of which no part is worth keeping
            exchange.truncated = "length"
        elif head and (failure == pycurl.E_WRITE_ERROR or not wants_body):
            exchange.truncated = "length"
        elif failure or not head:
            exchange.truncated = "time" if failure == pycurl.E_OPERATION_TIMEDOUT else "disconnect"
            exchange.error = _cause(failure, route, bool(received.requests))
            exchange.was_dropped = failure in _DROPPED and bool(received.requests) and not head
            if not body.tell() and Answer.PAGE in meaning(exchange.status):
                # Headers alone would pass for an answer, and not be asked for again.
                exchange.status, exchange.response_head = NO_ANSWER, b""
        return exchange


@dataclass
class _Received:
    """What libcurl hands to one request's callbacks. They must not raise, so a disk error is kept."""

    body: IO[bytes]
    room: int
    lines: list[bytes] = field(default_factory=list)
    requests: int = 0
    disk_error: OSError | None = None

    def callbacks(self) -> dict[int, object]:
        return {
            pycurl.SOCKOPTFUNCTION: self._allow_no_later_connection,
            pycurl.PREREQFUNCTION: self._allow_one_request,
            pycurl.HEADERFUNCTION: self.lines.append,
            pycurl.WRITEFUNCTION: self._keep,
        }

    def final_head(self) -> bytes:
        """Empty if there is no whole head, or if it is too large for the reader of WARCs."""
        found = _FINAL_HEAD.search(b"".join(self.lines)) if self.requests else None
        # The chunking is gone from the body, so its header gets another name, as in Common Crawl's files.
        head = _CHUNKING.sub(b"\nX-Crawler-", found[0]) if found else b""
        return head if len(head) <= MAX_HEADER_BYTES else b""

    def _allow_no_later_connection(self, *_socket: object) -> int:
        """The route's addresses may have expired since, and libcurl would then use unchecked ones."""
        return int(pycurl.SOCKOPT_ERROR if self.requests else pycurl.SOCKOPT_OK)

    def _allow_one_request(self, *_addresses: object) -> int:
        """If a kept connection breaks, libcurl would ask again at once, whatever the host's delay."""
        self.lines.clear()  # any so far are a proxy's, which has opened a tunnel
        self.requests += 1
        return int(pycurl.PREREQFUNC_OK if self.requests == 1 else pycurl.PREREQFUNC_ABORT)

    def _keep(self, chunk: bytes) -> int:
        """A count that falls short of the chunk's ends the transfer."""
        try:
            count = self.body.write(chunk[: self.room])
        except OSError as error:
            self.disk_error, count = error, 0
        self.room -= count
        return count


def _route_options(route: Route) -> dict[int, object]:
    if route.proxy or route.addresses == [route.host]:
        return {pycurl.PROXY: route.proxy.encode()}
    addresses = ",".join(f"[{one}]" if ":" in one else one for one in route.addresses)
    return {pycurl.PROXY: "", pycurl.RESOLVE: [f"+{route.host}:{route.port}:{addresses}"]}


def _inflates_past(limit: int, body: IO[bytes]) -> bool:
    inflater = zlib_ng.decompressobj(32 + zlib_ng.MAX_WBITS)
    # Whoever reads the WARC judges a body that does not inflate.
    with suppress(zlib_ng.error):  # type: ignore[arg-type]
        for part in parts_of(body):
            while part and limit >= 0 and not inflater.eof:
                limit -= len(inflater.decompress(part, _INFLATED_AT_ONCE))
                part = inflater.unconsumed_tail
    return limit < 0


def _cause(failure: int, route: Route, was_sent: bool) -> str:
    """Why a request failed. libcurl's own message may quote the server, or a proxy's credentials."""
    if failure in _CAUSES:
        return _CAUSES[failure]
    if was_sent:
        return "the server closed the connection" if failure in _DROPPED else "the answer is not valid HTTP"
    way = " through the proxy" if route.proxy else ""
    return f"no connection to {route.host}:{route.port}{way} ({pycurl.easy_strerror(failure)})"
