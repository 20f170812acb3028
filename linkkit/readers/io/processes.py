"""Helper processes, for work that holds the GIL and for work that must be stopped at a limit.

A helper takes pickled calls from a pipe, and ends when that closes. It is a new interpreter, unless it was
forked ahead. `multiprocessing` would either fork a process that has threads or run the main script again.

Python cannot interrupt a parser that is written in C. So a helper tallies each `bounded` step and asks
the kernel to kill it if the step overruns. The call is then made again, and that step fails at once.
The tally is a byte in a pipe of its own, which is read only afterwards, so that no step wakes the caller.
"""

import atexit
import ctypes
import fcntl
import gc
import os
import pickle
import resource
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import IO, Any, TypeVar, cast

import pyarrow as pa

from linkkit._runtime import resources
from linkkit.errors import LinkkitError
from linkkit.readers.io.streams import widen_pipe

T = TypeVar("T")

_PROGRAM = """
import sys
sys.path[:] = sys.argv[4:]
from linkkit._runtime.no_pandas import hide_pandas_from_arrow
hide_pandas_from_arrow()
from linkkit.readers.io.processes import serve
serve(*map(int, sys.argv[1:4]))
"""
# glibc would hand each page's memory back to the system, only to fault it in again for the next.
_MALLOC_OPTIONS = {-1: 64 << 20, -3: 32 << 20}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD
# The timer's signal, and the ways in which C code dies when it is refused memory.
_OVERRUN_STATUSES = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)
_POLL_SECONDS = 0.1


class OverrunError(Exception):
    """A `bounded` step needed more time or memory than it was allowed."""


class _NeedsHelperError(Exception):
    """A `bounded` step was reached outside a helper."""


@dataclass
class _Call:
    """The call that this process is serving, if it is a helper."""

    tally: int
    overruns: set[int]
    steps: int = 0


_serving: _Call | None = None
_idle: list["_Helper"] = []


class _Fork:
    """A helper that is a copy of this process, with the two methods of `Popen` that are needed."""

    def __init__(self, ends: list[int]) -> None:
        self._id = os.fork()
        if not self._id:
            try:
                os.setpgid(0, 0)
                gc.freeze()  # or the parent's garbage might close a descriptor that is in use again
                for low, high in pairwise([-1, *sorted(ends), os.sysconf("SC_OPEN_MAX")]):
                    os.closerange(low + 1, high)
                for _standard in range(3):
                    os.open(os.devnull, os.O_RDWR)
                serve(*ends)
            finally:
                os._exit(0)

    def kill(self) -> None:
        os.kill(self._id, signal.SIGKILL)

    def wait(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])


def _spawn(ends: list[int]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, ends), *sys.path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=ends,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        process_group=0,  # Ctrl-C is for the parent to handle
    )


def _pipe() -> list[int]:
    """Its ends never take the numbers of closed standard streams, which a helper points at /dev/null."""
    ends = os.pipe()
    try:
        return [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 3) for end in ends]
    finally:
        for end in ends:
            os.close(end)


class _Helper:
    def __init__(self, start: Callable[[list[int]], _Fork | subprocess.Popen[bytes]]) -> None:
        calls, answers, tally = _pipe(), _pipe(), _pipe()
        self._calls, self._answers = os.fdopen(calls[1], "wb"), os.fdopen(answers[0], "rb")
        self._tally = os.fdopen(tally[0], "rb", buffering=0)
        os.set_blocking(tally[0], False)
        widen_pipe(self._calls)
        widen_pipe(self._answers)
        theirs = [calls[0], answers[1], tally[1]]
        try:
            self._process = start(theirs)
        finally:
            for end in theirs:
                os.close(end)

    def ask(self, work: Callable[[], object], overruns: set[int]) -> tuple[Any, Exception | None] | None:
        """The result or the error. None if the helper died of a step, which then joins `overruns`."""
        steps = 0
        try:
            _send(self._calls, (work, overruns))
            with selectors.DefaultSelector() as selector:
                selector.register(self._answers, selectors.EVENT_READ)
                while not selector.select(_POLL_SECONDS):
                    steps += self._new_steps()  # or the pipe might fill
                    if resources.is_abandoned():
                        raise LinkkitError("the work was interrupted")
            steps += self._new_steps()
            return cast(tuple[Any, Exception | None], pickle.load(self._answers))
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self.stop()
            if not steps or status not in _OVERRUN_STATUSES:
                raise LinkkitError(
                    f"a helper process died (status {status}), perhaps for lack of memory; try `threads=1`"
                ) from None
            overruns.add(steps)
            return None
        except BaseException:
            self.stop()
            raise

    def _new_steps(self) -> int:
        return len(self._tally.read() or b"")

    def stop(self) -> int:
        self._process.kill()
        for pipe in (self._calls, self._answers, self._tally):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


def fork_ahead(count: int) -> None:
    """Have so many helpers ready if it is safe to fork now, since a fork need not import everything again."""
    # A handler of SIGCHLD might reap the helper, which only `Popen` can cope with.
    if sys.platform == "linux" and threading.active_count() == 1 and not signal.getsignal(signal.SIGCHLD):
        with suppress(OSError):
            _idle.extend(_Helper(_Fork) for _ in range(count - len(_idle)))


def call(work: Callable[[], T]) -> T:
    """`work()`, in another process. Helpers stay for the next file, one for each thread that has called."""
    overruns: set[int] = set()
    answer = None
    while answer is None:
        try:
            helper = _idle.pop()
        except IndexError:
            helper = _Helper(_spawn)
        answer = helper.ask(work, overruns)
    _idle.append(helper)
    result, error = answer
    if error:
        raise error
    return cast(T, result)


def call_if_needed(work: Callable[[], T]) -> T:
    """`work()` in this process, or from the start in a helper if it comes to a `bounded` step."""
    with suppress(_NeedsHelperError):
        return work()
    return call(work)


@contextmanager
def bounded(seconds: float, memory: int) -> Iterator[None]:
    """Allow a step so much processor time and so many more bytes, or raise OverrunError."""
    if _serving is None:
        raise _NeedsHelperError
    _serving.steps += 1
    os.write(_serving.tally, b".")
    if _serving.steps in _serving.overruns:
        raise OverrunError
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    try:
        if sys.platform == "linux":  # no other system enforces it
            limit = int(os.pread(_statm(), 64, 0).split()[0]) * resource.getpagesize() + memory
            resource.setrlimit(resource.RLIMIT_AS, (limit if soft < 0 else min(limit, soft), hard))
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
    except MemoryError:
        raise OverrunError from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


@cache
def _statm() -> int:
    return os.open("/proc/self/statm", os.O_RDONLY)


def are_running() -> bool:
    return bool(_idle)


@atexit.register
def stop_all() -> None:
    """End the idle helpers, and free their memory."""
    if resources.keeps_spares():
        return
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


def serve(call_end: int, answer_end: int, tally: int) -> None:
    global _serving
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for option in _MALLOC_OPTIONS.items():
            mallopt(*option)
    pa.set_memory_pool(pa.system_memory_pool())
    gc.set_threshold(100_000)  # parsing makes many objects and hardly any cycles
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    calls, answers = os.fdopen(call_end, "rb"), os.fdopen(answer_end, "wb")
    while calls.peek(1):
        work, overruns = pickle.load(calls)
        _serving = _Call(tally, overruns)
        try:
            answer = work(), None
        except Exception as error:
            answer = None, error  # type: ignore[assignment]
        _send(answers, answer)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


os.register_at_fork(after_in_child=_idle.clear)
