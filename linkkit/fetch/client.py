"""One HTTP request, bounded in time and size, and never sent to a private address unasked."""

import asyncio
import socket
import ssl
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib import request as environment

import aiohttp
import pyarrow as pa
from aiohttp.abc import ResolveResult
from aiohttp.helpers import is_ip_address
from yarl import URL
from zlib_ng import zlib_ng

from linkkit.crawl.answers import NO_ANSWER, Answer, meaning
from linkkit.errors import UsageError
from linkkit.fetch import CrawlOptions
from linkkit.readers.warc.headers import retry_time
from linkkit.readers.warc.records import header_text
from linkkit.urls.domains import are_public
from linkkit.urls.normalise import normalise_url

_DNS_SECONDS = 300
_BODY_IN_MEMORY = _INFLATED_AT_ONCE = 1 << 20
_LONGEST_HEADER = 64 << 10
"""aiohttp's own limit of 8 KB is less than many sites' Content-Security-Policy."""
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class PrivateAddressError(Exception):
    """The URL's host is on a private network."""


class _NoAnswerError(Exception):
    """The connection broke. aiohttp would send the request again at once, whatever the host's delay."""


@dataclass
class Exchange:
    """A request and what came of it."""

    url: str
    body: IO[bytes]
    """As it was sent, but for chunking."""
    date: datetime = field(default_factory=lambda: datetime.now(UTC))
    status: int = NO_ANSWER
    headers: Mapping[str, str] = field(default_factory=dict)
    request_head: bytes = b""
    response_head: bytes = b""
    truncated: str = ""
    """Why the body is not whole, as WARC-Truncated says it."""
    error: str = ""
    """Why there was no answer."""
    was_dropped: bool = False
    """Whether the server closed the connection unanswered, as it may do to one that it thought idle."""

    @property
    def cause(self) -> str:
        return self.error if self.status == NO_ANSWER else f"the answer was {self.status}"

    @property
    def location(self) -> str:
        """The normal URL to which it redirects, if any."""
        if Answer.REDIRECT not in meaning(self.status) or not (location := self.headers.get("Location")):
            return ""
        return normalise_url(header_text(location.encode(errors="surrogateescape")), self.url)[0]

    @property
    def retry_after(self) -> float:
        """The seconds that the host asks us to wait. With a page or a redirect, the header asks for none."""
        if Answer.RETRIED not in meaning(self.status):
            return 0
        asked = {name: [self.headers[name]] for name in ("retry-after", "date") if name in self.headers}
        now = round(time.time() * 1000)
        return ((retry_time(asked, now) or now) - now) / 1000


class Client(aiohttp.ThreadedResolver):
    """It is its own resolver, so that the addresses that it connects to are those that it has checked."""

    def __init__(
        self, options: CrawlOptions, user_agent: str, allowed_hosts: Collection[str], scratch: Path
    ) -> None:
        super().__init__()
        self._options, self._allowed, self._scratch = options, allowed_hosts, scratch
        self._settings = environment.getproxies_environment()
        self._proxies = {name: _proxy(name, self._settings.get(name)) for name in ("http", "https")}
        self._addresses: dict[str, tuple[float, list[ResolveResult]]] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                resolver=self,
                use_dns_cache=False,
                ssl=not options.insecure and ssl.create_default_context(),
            ),
            headers={"User-Agent": user_agent, "Accept": _ACCEPT, "Accept-Encoding": "gzip"},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            auto_decompress=False,
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
            middlewares=[_send_once],
        )

    async def close(self) -> None:
        await self._session.close()

    async def address_of(self, text: str, is_selected: bool) -> str | None:
        """Where a request would go; None if it is for a proxy to find out, or if the name is unknown.

        A name that a proxy will resolve can only be judged by its ending. `select` has judged those it lists.
        """
        url = URL(text, encoded=True)
        host = str(url.raw_host)
        if (is_address := is_ip_address(host)) or self._proxy_for(url):
            if not (self._is_allowed(host) or _is_public(host) or (is_selected and not is_address)):
                raise PrivateAddressError(host)
            return host if is_address else None
        with suppress(OSError, UnicodeError):  # the request will fail in the same way, and record it
            return self._permitted(host, await self._look_up(host))[0]["host"]
        return None

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._look_up(host)
        if not any(
            proxy and (proxy.raw_host, proxy.port) == (host, port) for proxy in self._proxies.values()
        ):
            found = self._permitted(host, found)
        return [{**address, "port": port} for address in found]

    async def get(self, text: str, headers: Mapping[str, str], wants_body: bool) -> Exchange:
        """Redirects are not followed. The caller closes the body."""
        url = URL(text, encoded=True)
        exchange = Exchange(text, SpooledTemporaryFile(_BODY_IN_MEMORY, dir=str(self._scratch)))  # noqa: SIM115
        try:
            async with (
                asyncio.timeout(self._options.timeout.total_seconds()),
                self._session.get(
                    url, headers=headers, allow_redirects=False, proxy=self._proxy_for(url)
                ) as response,
            ):
                exchange.status, exchange.headers = response.status, response.headers
                exchange.request_head, exchange.response_head = _heads(response)
                exchange.truncated = await self._read(response, exchange.body) if wants_body else "length"
        except TimeoutError:
            exchange.truncated, exchange.error = "time", "it took too long"
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, _NoAnswerError, ValueError) as error:
            exchange.truncated, exchange.error = "disconnect", _cause(error)
            exchange.was_dropped = isinstance(error, _NoAnswerError)
        if exchange.error and not exchange.body.tell() and Answer.PAGE in meaning(exchange.status):
            exchange.status = NO_ANSWER  # headers alone would pass for an answer, and not be asked for again
        return exchange

    async def _read(self, response: aiohttp.ClientResponse, body: IO[bytes]) -> str:
        """Keep the body up to the size limit, and say why it is truncated, if it is."""
        room = inflated_room = self._options.max_size
        inflater = zlib_ng.decompressobj(32 + zlib_ng.MAX_WBITS)
        is_packed = "Content-Encoding" in response.headers
        while chunk := await response.content.readany():
            body.write(chunk[:room])
            if (room := room - len(chunk)) < 0:
                return "length"
            # Whoever reads the WARC judges a body that does not inflate.
            with suppress(zlib_ng.error):  # type: ignore[arg-type]
                while is_packed and chunk and inflated_room >= 0 and not inflater.eof:
                    inflated_room -= len(inflater.decompress(chunk, _INFLATED_AT_ONCE))
                    chunk = inflater.unconsumed_tail
            if inflated_room < 0:  # a compression bomb, of which no part is worth keeping
                body.seek(0)
                body.truncate()
                return "length"
        return ""

    async def _look_up(self, host: str) -> list[ResolveResult]:
        expires, found = self._addresses.get(host, (0, []))
        if expires < time.monotonic():
            found = await super().resolve(host, 0, socket.AF_UNSPEC)
            self._addresses[host] = time.monotonic() + _DNS_SECONDS, found
        return found

    def _permitted(self, host: str, found: list[ResolveResult]) -> list[ResolveResult]:
        permitted = [one for one in found if self._is_allowed(host) or _is_public(one["host"])]
        if not permitted:
            raise PrivateAddressError(host)
        return permitted

    def _is_allowed(self, host: str) -> bool:
        return (f"[{host}]" if ":" in host else host.rstrip(".")) in self._allowed

    def _proxy_for(self, url: URL) -> URL | None:
        proxy = self._proxies[url.scheme]
        bypass = environment.proxy_bypass_environment  # type: ignore[attr-defined]
        return None if not proxy or bypass(f"{url.raw_host}:{url.port}", self._settings) else proxy


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _NoAnswerError("the server closed the connection") from error


def _proxy(scheme: str, setting: str | None) -> URL | None:
    if not setting:
        return None
    with suppress(ValueError):
        proxy = URL(setting if "://" in setting else f"http://{setting}")
        if proxy.scheme in ("http", "https") and proxy.raw_host:
            return proxy
    raise UsageError(f"${scheme}_proxy must name an HTTP proxy, such as http://proxy.example:3128")


@lru_cache(1 << 16)
def _is_public(host: str) -> bool:
    return bool(are_public(pa.array([host.rstrip(".")]))[0].as_py())


def _heads(response: aiohttp.ClientResponse) -> tuple[bytes, bytes]:
    """The request's and the response's first line and headers. Neither holds a proxy's credentials."""
    sent, version = response.request_info, response.version or aiohttp.HttpVersion11
    request = f"GET {sent.url.raw_path_qs} HTTP/1.1\r\n" + "".join(
        f"{name}: {value}\r\n"
        for name, value in sent.headers.items()
        if name.lower() != "proxy-authorization"
    )
    status = f"HTTP/{version.major}.{version.minor} {response.status} {response.reason or ''}\r\n"
    # The chunking is gone from the body, so its header gets another name, as in Common Crawl's files.
    fields = b"".join(
        b"%s%s: %s\r\n" % (b"X-Crawler-" * (name.lower() == b"transfer-encoding"), name, value)
        for name, value in response.raw_headers
    )
    return f"{request}\r\n".encode(), status.encode(errors="surrogateescape") + fields + b"\r\n"


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError | aiohttp.ClientConnectorCertificateError):
        return "its TLS certificate is not trusted; see $SSL_CERT_FILE and `insecure`"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the name {error.host} is not known"
    if isinstance(error, aiohttp.ClientConnectorError) and not isinstance(error, aiohttp.ClientSSLError):
        return f"no connection to {error.host}:{error.port}"
    if isinstance(error, aiohttp.ClientResponseError):  # its text would name a proxy's credentials
        return f"the answer is not valid HTTP, or a proxy refused ({error.status})"
    return " ".join(str(error).split()) or type(error).__name__
