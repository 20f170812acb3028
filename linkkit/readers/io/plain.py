"""A file on disk that any thread can read any part of.

Copying from the page cache can take longer than parsing. A mapping needs no copy, but touching it kills the
process if the file has been cut short. So the file is mapped only under a lease, which makes writers wait.
"""

import fcntl
import mmap
import os
import signal
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from linkkit._runtime.files.durable import opened
from linkkit.errors import InputError

Mapped = tuple[mmap.mmap, int]
"""A mapping, and where in it the bytes that were asked for start."""


class PlainFile:
    """It ends where it did when it was opened."""

    def __init__(self, name: str, descriptor: int, advance: Callable[[int], None] = lambda _: None) -> None:
        self.name, self.size = name, os.fstat(descriptor).st_size
        self._advance, self._reported = advance, 0
        # Pieces may be parsed after their input is closed, so they keep the file open themselves.
        self._descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)

    def read_into(self, place: int, view: memoryview) -> None:
        while len(view):
            if not (count := os.preadv(self._descriptor, [view], place)):
                raise InputError(self.name, "became shorter while it was being read")
            place, view = place + count, view[count:]

    def read(self, place: int, size: int) -> bytearray:
        buffer = bytearray(min(size, self.size - place))
        self.read_into(place, memoryview(buffer))
        return buffer

    @contextmanager
    def leased(self) -> Iterator[bool]:
        """Make writers wait, if Linux allows it: the file must be ours, and not open for writing.

        A writer that will not wait, such as truncate(1), fails. Linux ends the wait after 45 s by default, so
        a process that is suspended for longer while its file is cut short still dies of SIGBUS.
        """
        with ExitStack() as stack:
            try:
                own = stack.enter_context(
                    opened(f"/proc/self/fd/{self._descriptor}")
                )  # a lease for each thread
                fcntl.fcntl(own, fcntl.F_SETSIG, signal.SIGURG)  # a waiting writer would send a fatal SIGIO
                fcntl.fcntl(own, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                is_leased = True
            except (OSError, AttributeError):
                is_leased = False
            yield is_leased

    def map(self, place: int, size: int) -> Mapped | None:
        """Some bytes, to be touched only while `leased`. If it fails, `read_into` will do it or say why."""
        first = place % mmap.ALLOCATIONGRANULARITY
        flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
        try:
            return mmap.mmap(
                self._descriptor, first + size, flags, mmap.PROT_READ, offset=place - first
            ), first
        except (OSError, ValueError):
            return None

    def report(self, place: int) -> None:
        """Show progress up to this byte, unless it is further already."""
        step, self._reported = place - self._reported, max(place, self._reported)
        if step > 0:
            self._advance(step)
