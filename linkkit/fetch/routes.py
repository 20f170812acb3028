"""Where a request goes: to a proxy, or to those addresses of its host that are not private."""

import asyncio
import ipaddress
import socket
import time
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib import request as environment
from urllib.parse import urlsplit

import pyarrow as pa

from linkkit.errors import UsageError
from linkkit.urls.domains import are_public
from linkkit.urls.normalise import origin_of

_DNS_SECONDS = 300
_PORTS = {"http": 80, "https": 443}


class PrivateAddressError(Exception):
    """The URL's host is on a private network."""


class Route(NamedTuple):
    host: str
    port: int
    proxy: str
    addresses: list[str]
    """There are none if the name is unknown, or if it is for the proxy to resolve."""


class Router:
    """A request connects only to the addresses of its route, so no second look-up can give another."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self._allowed, self._settings = allowed_hosts, environment.getproxies_environment()
        self._proxies = {scheme: _proxy(scheme, self._settings.get(scheme, "")) for scheme in _PORTS}
        self._routes: dict[str, tuple[float, Route]] = {}

    async def route(self, url: str, is_selected: bool) -> Route:
        """Raises PrivateAddressError for a private host that is not allowed.

        A name that a proxy resolves must have a public ending. `is_selected` says that this has been checked.
        """
        origin = origin_of(url)
        expires, route = self._routes.get(origin, (0, None))
        if route is None or expires < time.monotonic():
            route = await self._look_up(origin)
            if route.proxy or route.addresses:
                self._routes[origin] = time.monotonic() + _DNS_SECONDS, route
        if (f"[{route.host}]" if ":" in route.host else route.host.rstrip(".")) in self._allowed:
            return route
        if route.addresses:
            route = route._replace(addresses=[*filter(_is_public, route.addresses)])
            if not route.addresses:
                raise PrivateAddressError
        elif route.proxy and not (is_selected or _is_public(route.host)):
            raise PrivateAddressError
        return route

    async def _look_up(self, origin: str) -> Route:
        parts = urlsplit(origin)
        host, port = str(parts.hostname), _PORTS[parts.scheme] if parts.port is None else parts.port
        is_exempt = environment.proxy_bypass_environment(f"{host}:{port}", self._settings)  # type: ignore[attr-defined]
        proxy = "" if is_exempt else self._proxies[parts.scheme]
        with suppress(ValueError):
            ipaddress.ip_address(host)
            return Route(host, port, proxy, [host])
        if not proxy:
            with suppress(OSError, UnicodeError):
                found = await asyncio.get_running_loop().getaddrinfo(
                    host, 0, type=socket.SOCK_STREAM, flags=socket.AI_ADDRCONFIG
                )
                return Route(host, port, proxy, [str(address[0]) for *_, address in found])
        return Route(host, port, proxy, [])


def _proxy(scheme: str, setting: str) -> str:
    """The proxy's URL, always with a port, since libcurl would assume 1080."""
    if not setting:
        return ""
    with suppress(ValueError):
        proxy = urlsplit(setting if "://" in setting else f"http://{setting}")
        if proxy.scheme in _PORTS and proxy.hostname:
            return f"{proxy.scheme}://{proxy.netloc}" + ("" if proxy.port else f":{_PORTS[proxy.scheme]}")
    raise UsageError(f"${scheme}_proxy must name an HTTP proxy, such as http://proxy.example:3128")


@lru_cache(1 << 16)
def _is_public(host: str) -> bool:
    return bool(are_public(pa.array([host.rstrip(".")]))[0].as_py())
