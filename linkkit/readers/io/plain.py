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

Window = tuple[mmap.mmap | bytearray, int]
"""Some bytes, and where among them those that were asked for start."""


class PlainFile:
    """It can be sliced as bytes can, and ends where it did when it was opened."""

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

    def __getitem__(self, span: slice) -> bytearray:
        buffer = bytearray(min(span.stop, self.size) - span.start)
        self.read_into(span.start, memoryview(buffer))
        return buffer

    @contextmanager
    def window(self, start: int, spare: bytearray) -> Iterator[Window]:
        """As many bytes as `spare` holds: mapped, or else copied into it.

        Linux leases only a file that is ours, and not open for writing.
        A writer that will not wait, such as truncate(1), fails. Linux ends the wait after 45 s by default, so
        a process that is suspended for longer while its file is cut short still dies of SIGBUS.
        """
        page, stop = start - start % mmap.ALLOCATIONGRANULARITY, start + len(spare)
        window: Window
        with ExitStack() as stack:
            try:
                own = stack.enter_context(opened(f"/proc/self/fd/{self._descriptor}"))  # one for each lease
                fcntl.fcntl(own, fcntl.F_SETSIG, signal.SIGURG)  # a waiting writer would send a fatal SIGIO
                fcntl.fcntl(own, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                flags = mmap.MAP_SHARED | mmap.MAP_POPULATE
                mapping = mmap.mmap(self._descriptor, stop - page, flags, mmap.PROT_READ, offset=page)
                window = mapping, start - page
            except (OSError, AttributeError, ValueError):
                self.read_into(start, memoryview(spare))
                window = spare, 0
            yield window

    def report(self, place: int) -> None:
        """Show progress up to this byte, unless it is further already."""
        step, self._reported = place - self._reported, max(place, self._reported)
        if step > 0:
            self._advance(step)
