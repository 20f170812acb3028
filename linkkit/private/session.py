"""One party's run: MPyC's protocols, with none of its start-up, networking or pickling.

This is the adapter for MPyC. No other module uses its private names or replaces parts of its runtime.
"""

import asyncio
import logging
import signal
import sys
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, aclosing, closing, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from linkkit import __version__
from linkkit.errors import LinkkitError, needs_extra
from linkkit.private.channels import Network
from linkkit.private.fixed import SECURITY_BITS
from linkkit.private.handshake import Handshake, Settings
from linkkit.private.roster import Party, Roster

T = TypeVar("T")
Computation = Callable[[Any], Coroutine[Any, Any, T]]

_log = logging.getLogger(__name__)


def take_part(
    roster: Roster, me: Party, key: Path, timeout: float, settings: Settings, compute: Computation[T]
) -> T:
    """Connect to the others, confirm `settings`, and run `compute(mpc)` with them.

    MPyC's runtime is global, so a process can be only one party at a time.
    """
    crashes: list[BaseException] = []

    async def session() -> T:
        mpc = new_runtime(len(roster.parties), me.index)
        # Not MPyC's handler, which prints. A stranger's broken connection ends up here too.
        mpc._loop.set_exception_handler(lambda _loop, context: crashes.append(context.get("exception")))
        versions = {"linkkit version": __version__, "MPyC version": mpc.version}
        with closing(Handshake(roster, me, key, {**versions, **roster.digests(), **settings})) as handshake:
            await handshake.connect(timeout)
            async with aclosing(Network(roster, handshake.connections, timeout)) as network:
                if handshake.absent:
                    network.quit(party.index for party in handshake.absent)
                handshake.confirm(timeout)
                _log.info("all parties hold the same roster and settings")
                for index, channel in network.channels.items():
                    mpc.parties[index].protocol = channel
                with _swapped(import_module("mpyc.runtime"), "pickle", None):  # any path that needs it fails
                    return await network.run(compute(mpc))

    with _silenced("asyncio"), asyncio.Runner() as runner, _signals_between_steps(runner.get_loop()):
        try:
            return runner.run(session())
        except RuntimeError as error:  # MPyC stops the loop when one of its steps raises
            if not crashes:
                raise
            if isinstance(crashes[-1], MemoryError):
                raise crashes[-1] from None
            raise LinkkitError(
                f"the shares that arrived do not fit together ({type(crashes[-1]).__name__}); "
                "check that every party runs an unchanged linkkit"
            ) from error


def new_runtime(parties: int, index: int) -> Any:
    """Set up MPyC for one party. It reads its settings from `sys.argv`, and must not configure logging."""
    arguments = [
        *("linkkit", f"-M{parties}", f"-I{index}", f"-T{(parties - 1) // 2}", f"-K{SECURITY_BITS}"),
        "--mix32-64bit",  # shares travel as integers of fixed width, not as pickles
        "--no-prss",  # as fast here, and needs no keys for each subset of the parties
        *("--no-log", "--no-uvloop"),
    ]
    with needs_extra("private", "private link analysis"), _swapped(sys, "argv", arguments), _silenced(None):
        import_module("gmpy2")
        runtime = import_module("mpyc.runtime")
        sys.argv = arguments  # the import has used them up
        return runtime.setup()


@contextmanager
def _signals_between_steps(loop: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Run signal handlers between the event loop's tasks.

    One that raised inside a task of MPyC's would raise again during the clean-up. asyncio already does this
    for SIGINT, and only the main thread handles signals.
    """
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            handler: Any = signal.getsignal(number)
            if callable(handler) and threading.current_thread() is threading.main_thread():
                stack.callback(signal.signal, number, handler)
                signal.signal(number, partial(loop.call_soon_threadsafe, handler))
        yield


@contextmanager
def _swapped(owner: object, name: str, value: object) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)
        yield


@contextmanager
def _silenced(name: str | None) -> Iterator[None]:
    """Give a logger a handler, so that neither `basicConfig` nor Python's last resort prints for it."""
    logger, handler = logging.getLogger(name), logging.NullHandler()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
