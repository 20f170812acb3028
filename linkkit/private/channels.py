"""Messages between connected parties, and the heartbeat that ends a run when one of them is gone.

A silent party is pinged, so that one which is only waiting for a third party is not blamed. For the same
reason, a party that gives up tells the others who is missing before it closes its connections.
"""

import asyncio
import struct
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import suppress
from enum import IntEnum
from typing import Any, TypeVar

from linkkit.errors import LinkkitError
from linkkit.private.handshake import Connection
from linkkit.private.roster import Roster

T = TypeVar("T")

_HEADER = struct.Struct("<BqI")  # kind, MPyC's label, size
_MAX_PAYLOAD = 1 << 26
# These are fractions of the timeout: the silence before a ping, the wait for its answer, and the time allowed
# for closing.
_SILENCE, _ANSWER, _CLOSING = 0.25, 0.6, 0.1


class _Kind(IntEnum):
    SHARES = 0
    PING = 1
    PONG = 2
    DONE = 3
    QUIT = 4
    """The payload is a byte for each party that the sender has lost: its place in the roster."""


class Channel:
    """The connection to one party. `send` and `receive` are the methods that MPyC calls."""

    def __init__(self, connection: Connection, timeout: float) -> None:
        self._reader, self._writer, self._timeout = connection.reader, connection.writer, timeout
        self._pending: dict[int, Any] = {}
        self.done = asyncio.Event()
        self.fault: str | None = None
        """What the party did, if it ended the run itself."""
        self.blames = b""

    def send(self, label: int, payload: bytes) -> None:
        self.write(_Kind.SHARES, payload, label)

    def receive(self, label: int) -> bytes | asyncio.Future[bytes]:
        if label in self._pending:
            return bytes(self._pending.pop(label))
        future: asyncio.Future[bytes] = asyncio.Future()
        self._pending[label] = future
        return future

    def write(self, kind: _Kind, payload: bytes = b"", label: int = 0) -> None:
        if not self._writer.is_closing():
            self._writer.write(_HEADER.pack(kind, label, len(payload)) + payload)

    async def listen(self) -> None:
        """Read messages until the party closes its connection, gives up or stops answering."""
        try:
            while (message := await self._next())[0] != _Kind.QUIT:
                self._take(*message)
            self.blames = message[2]
        except TimeoutError:
            self.fault = f"stopped answering (`timeout` is {self._timeout:g} s)"
        except (OSError, EOFError):
            self.fault = "closed its connection"
        except ValueError:
            self.fault = "sent something that is no message of this protocol"

    async def close(self) -> None:
        self._writer.close()
        with suppress(OSError):
            await asyncio.wait_for(self._writer.wait_closed(), 0 if self.fault else _CLOSING * self._timeout)

    async def _next(self) -> tuple[_Kind, int, bytes]:
        kind, label, size = _HEADER.unpack(await self._read(_HEADER.size))
        if size > _MAX_PAYLOAD:
            raise ValueError(size)
        return _Kind(kind), label, await self._read(size)

    async def _read(self, size: int) -> bytes:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SILENCE * self._timeout):
                return await self._reader.readexactly(size)  # if it is cut short, it has taken nothing
        self.write(_Kind.PING)
        async with asyncio.timeout(_ANSWER * self._timeout):
            return await self._reader.readexactly(size)

    def _take(self, kind: _Kind, label: int, payload: bytes) -> None:
        if kind == _Kind.PING:
            self.write(_Kind.PONG)
        elif kind == _Kind.DONE:
            self.done.set()
        elif kind == _Kind.SHARES:
            if isinstance(waiting := self._pending.pop(label, None), asyncio.Future):
                waiting.set_result(payload)
            else:
                self._pending[label] = payload


class Network:
    """A party's channels to all the others, by their place in the roster."""

    def __init__(self, roster: Roster, connections: Mapping[int, Connection], timeout: float) -> None:
        self.channels = {index: Channel(connections[index], timeout) for index in sorted(connections)}
        self._names = {party.index: party.name for party in roster.parties}
        self._timeout = timeout

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work` once every party has its own, or an error that names who was lost."""
        job = asyncio.create_task(self._together(work))
        job.add_done_callback(lambda _: work.close())  # if stopped before it began, Python would complain
        listening = {asyncio.create_task(channel.listen()): channel for channel in self.channels.values()}
        while not job.done():
            await asyncio.wait([job, *listening], return_when=asyncio.FIRST_COMPLETED)
            ended = [listening.pop(task) for task in list(listening) if task.done()]
            if not all(channel.done.is_set() for channel in ended):
                self.quit(self._lost())
                if listening:  # hanging up at once could destroy that message unread
                    await asyncio.wait(listening, timeout=_CLOSING * self._timeout)
                raise LinkkitError(
                    f"{self._failure_message()}; no scores were given, so run all parties again"
                )
        return job.result()

    def quit(self, lost: Iterable[int]) -> None:
        """Tell the others that this party gives up, and which parties it has lost."""
        payload = bytes(lost)
        for channel in self.channels.values():
            channel.write(_Kind.QUIT, payload)

    async def aclose(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self.channels.values()))

    async def _together(self, work: Coroutine[Any, Any, T]) -> T:
        result = await work
        for channel in self.channels.values():
            channel.write(_Kind.DONE)
        for channel in self.channels.values():
            await channel.done.wait()
        return result

    def _faults(self) -> dict[int, str]:
        return {
            index: channel.fault
            for index, channel in self.channels.items()
            if channel.fault and not channel.done.is_set()
        }

    def _lost(self) -> list[int]:
        blamed = {index for channel in self.channels.values() for index in channel.blames}
        return sorted(self._faults() or blamed & self._names.keys())

    def _failure_message(self) -> str:
        if faults := self._faults():
            return "; ".join(f"party {self._names[index]} {fault}" for index, fault in faults.items())
        lost = " and ".join(f"party {self._names[index]}" for index in self._lost())
        return f"another party gave up waiting for {lost}" if lost else "another party gave up"
