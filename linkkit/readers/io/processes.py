"""Work that holds the GIL, done in helper processes on behalf of the pool's threads.

`multiprocessing` would either fork a process that has threads or run the caller's main script again.
These helpers are plain interpreters that take pickled calls on standard input, and end when it closes.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, TypeVar, cast

from linkkit._runtime.no_pandas import hide_pandas_from_arrow
from linkkit.errors import LinkkitError
from linkkit.readers.io.streams import widen_pipe

T = TypeVar("T")

_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from linkkit.readers.io.processes import serve; serve()"

_idle: list["_Helper"] = []


class _Helper:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the parent to handle
        )
        self._calls, self._answers = (
            cast(IO[bytes], self._process.stdin),
            cast(IO[bytes], self._process.stdout),
        )
        widen_pipe(self._calls)
        widen_pipe(self._answers)

    def ask(self, work: Callable[[], object]) -> tuple[Any, Exception | None]:
        try:
            self._calls.write(pickle.dumps(work, pickle.HIGHEST_PROTOCOL))
            self._calls.flush()
            return cast(tuple[Any, Exception | None], pickle.load(self._answers))
        except (OSError, EOFError, pickle.UnpicklingError):
            raise LinkkitError(
                f"a helper process died (status {self.stop()}), perhaps for lack of memory; try --threads 1"
            ) from None

    def stop(self) -> int:
        self._process.kill()
        for pipe in (self._calls, self._answers):
            with suppress(OSError):
                pipe.close()
        return self._process.wait()


def call(work: Callable[[], T]) -> T:
    """`work()`, in another process. Helpers stay for the next file, one for each thread that has called."""
    try:
        helper = _idle.pop()
    except IndexError:
        helper = _Helper()
    result, error = helper.ask(work)
    _idle.append(helper)
    if error:
        raise error
    return cast(T, result)


def are_running() -> bool:
    return bool(_idle)


@atexit.register
def stop_all() -> None:
    """End the idle helpers, and free their memory."""
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


def serve() -> None:
    hide_pandas_from_arrow()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints may get among the answers
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        work = pickle.load(sys.stdin.buffer)
        try:
            answer = work(), None
        except Exception as error:
            answer = None, error  # type: ignore[assignment]
        answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        answers.flush()


os.register_at_fork(after_in_child=_idle.clear)
