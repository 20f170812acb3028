"""The handshake that starts a run: every pair of parties connects over mutual TLS and compares settings.

Each party listens on its own address and calls those after it in the roster. Whatever else reaches the
port is dropped, and the party goes on waiting.
"""

import asyncio
import ipaddress
import json
import logging
import os
import socket
import ssl
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linkkit.errors import InputError, LinkkitError
from linkkit.private.keys import check_key_file, tls_context
from linkkit.private.roster import Party, Roster

_log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.1
_HANDSHAKE_SECONDS = 10
# This limits the connections that are not yet authenticated, since each holds a descriptor and buffers.
_MAX_UNKNOWN = 64

Settings = Mapping[str, Any]
"""The settings that all parties must share, as JSON values under the names that error messages use."""


@dataclass(frozen=True)
class Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    settings: Settings


class _RefusedError(Exception):
    """The other end is not the party that it should be."""


class Handshake:
    """One party's side of the handshake. `connections` holds the parties that have joined, by index."""

    def __init__(self, roster: Roster, me: Party, key: Path, settings: Settings) -> None:
        self.connections: dict[int, Connection] = {}
        self._roster, self._me, self._settings = roster, me, settings
        self._others = [party for party in roster.parties if party != me]
        self._complete = asyncio.Event()
        self._unknown: dict[asyncio.Task[None], str] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._failures: dict[Party, str] = {}
        self._turned_away = 0
        check_key_file(key)
        trusted = [party.certificate for party in self._others]
        self._as_server = tls_context(me.certificate_file, key, trusted, server=True)
        self._as_client = tls_context(me.certificate_file, key, trusted, server=False)

    @property
    def absent(self) -> list[Party]:
        return [party for party in self._others if party.index not in self.connections]

    async def connect(self, timeout: float) -> None:
        """Return once all have joined or the time is up."""
        with ExitStack() as stack:
            for listener in self._listen(stack):
                self._start(self._accept(listener))
            for party in self._roster.parties[self._me.index + 1 :]:
                self._start(self._call(party))
            _log.info("listening on %s; waiting for the other parties", self._me.address)
            await asyncio.wait([self._start(self._complete.wait())], timeout=timeout)
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def close(self) -> None:
        for connection in self.connections.values():
            connection.writer.transport.abort()

    def confirm(self, timeout: float) -> None:
        """Raise unless every party is here, on the same settings as this one."""
        for index, connection in sorted(self.connections.items()):
            if difference := _difference(self._settings, connection.settings):
                name = self._roster.parties[index].name
                raise LinkkitError(f"party {name} {difference}; agree on one and run again")
        if self.absent:
            absences = "; ".join(self._absence(party, timeout) for party in self.absent)
            strangers = f" ({self._turned_away} other callers were turned away)" if self._turned_away else ""
            raise LinkkitError(f"{absences}{strangers}; start all parties together, or raise `timeout`")

    def _absence(self, party: Party, timeout: float) -> str:
        failure = f" ({party.address}: {self._failures[party]})" if party in self._failures else ""
        return f"party {party.name} did not join within {timeout:g} s{failure}"

    def _start(self, work: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _listen(self, stack: ExitStack) -> list[socket.socket]:
        me, listeners = self._me, []
        try:
            places = socket.getaddrinfo(me.host, me.port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise self._cannot_listen(_cause(error)) from error
        if any(ipaddress.ip_address(address[0]).is_unspecified for *_, address in places):
            raise self._cannot_listen("that is every interface")
        for family, address in {(place[0], place[4]) for place in places}:
            try:
                listeners.append(stack.enter_context(socket.create_server(address, family=family)))
                listeners[-1].setblocking(False)
            except OSError as error:  # a name may also stand for a kind of address that this host lacks
                cause = _cause(error)
        if not listeners:
            raise self._cannot_listen(cause)
        return listeners

    def _cannot_listen(self, cause: str) -> InputError:
        return InputError(
            self._roster.path,
            f"party {self._me.name} cannot listen on {self._me.address} ({cause}); "
            "give it one address of this machine, with a free port",
        )

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            try:
                caller, address = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            self._make_room()
            self._unknown[self._start(self._answer(caller, address[0]))] = address[0]
            await asyncio.sleep(0)  # accepting does not yield while callers are queued

    def _make_room(self) -> None:
        """Drop the busiest host's oldest unknown caller, so that a flood crowds out only itself."""
        if len(self._unknown) >= _MAX_UNKNOWN:
            [(busiest, _)] = Counter(self._unknown.values()).most_common(1)
            oldest = next(task for task, host in self._unknown.items() if host == busiest)
            del self._unknown[oldest]
            oldest.cancel()

    async def _answer(self, caller: socket.socket, host: str) -> None:
        try:
            await self._greet(*await self._secure(caller), self._roster.parties[: self._me.index])
        except (OSError, _RefusedError) as error:
            self._turned_away += 1
            _log.info("turned away a caller from %s: %s", host, _cause(error))

    async def _secure(self, caller: socket.socket) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        try:
            caller.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # rounds are many and small
            transport, protocol = await loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader),
                caller,
                ssl=self._as_server,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS,
            )
        finally:
            self._unknown.pop(asyncio.current_task(), None)  # type: ignore[arg-type]
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)

    async def _call(self, party: Party) -> None:
        while party.index not in self.connections:
            try:
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    reader, writer = await asyncio.open_connection(
                        party.host, party.port, ssl=self._as_client
                    )
                await self._greet(reader, writer, (party,))
            except (OSError, _RefusedError) as error:
                self._failures[party] = _cause(error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _greet(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, expected: tuple[Party, ...]
    ) -> None:
        """Admit the other end if its certificate and the name that it gives are of one expected party."""
        with ExitStack() as unless_admitted:
            unless_admitted.callback(writer.transport.abort)
            tls = writer.get_extra_info("ssl_object")
            shown = tls.getpeercert(binary_form=True) if tls else None
            party = next((party for party in expected if party.certificate == shown), None)
            if party is None:
                raise _RefusedError("it showed another party's certificate")
            writer.write(json.dumps({"party": self._me.name, "terms": self._settings}).encode() + b"\n")
            name, settings = await _read_greeting(reader)
            if name != party.name:
                raise _RefusedError(f"it gave another name than {party.name}, whose certificate it showed")
            unless_admitted.pop_all()
        if earlier := self.connections.get(party.index):  # the party was started afresh
            earlier.writer.transport.abort()
        self.connections[party.index] = Connection(reader, writer, settings)
        _log.info("party %s has joined", party.name)
        if not self.absent:
            self._complete.set()


async def _read_greeting(reader: asyncio.StreamReader) -> tuple[object, Settings]:
    try:
        greeting = json.loads(await reader.readline())
        return greeting["party"], dict(greeting["terms"])
    except (ConnectionError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise _RefusedError("it gave no greeting; its roster may lack this party's certificate") from error


def _difference(ours: Settings, theirs: Settings) -> str | None:
    for name, value in ours.items():
        if theirs.get(name) != value:
            if name.startswith("roster"):  # digests would tell the reader nothing
                return f"holds a different {name}"
            return f"has {name} {json.dumps(theirs.get(name))[:40]} where this one has {json.dumps(value)}"
    return None


def _cause(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return "its certificate is not in the roster"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return str(error.strerror)
    if isinstance(error, OSError):
        return os.strerror(error.errno) if error.errno else "no answer"
    return str(error)
