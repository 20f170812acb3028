"""A file on disk that any thread can read any part of, by the quicker of two ways.

On a virtual machine, `pread` may copy from the page cache at a third of the speed of a copy from a mapping.
Elsewhere, and even for other files there, it is twice as fast. So large reads are timed.

Touching a mapping kills the process if the file has just been cut short. So linkkit never touches it: the
system writes it to a small file in memory, and reports any fault as an error.
"""

import math
import mmap
import os
import threading
import time
import weakref
from collections.abc import Callable

import numpy as np

from linkkit.errors import InputError

_LARGE_READ = 1 << 18
_BUFFER_BYTES = 5 << 18
# One large read in this many takes the way that was the slower.
_TRIAL_EVERY = 32

_own = threading.local()
os.register_at_fork(after_in_child=lambda: vars(_own).clear())  # a child must not share its parent's buffer


class PlainFile:
    """It ends where it did when it was opened."""

    def __init__(self, name: str, descriptor: int, advance: Callable[[int], None] = lambda _: None) -> None:
        self.name, self.size = name, os.fstat(descriptor).st_size
        self._advance, self._reported = advance, 0
        self._large_reads, self._seconds_per_byte = 0, {False: 0.0, True: 0.0}  # by whether it maps
        # Pieces may be parsed after their input is closed, so they keep the file open themselves.
        self._descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)

    def read_into(self, place: int, view: memoryview) -> None:
        if len(view) < _LARGE_READ:
            return self._pread(place, view)
        self._large_reads += 1
        costs, start = self._seconds_per_byte, time.perf_counter()
        maps = (costs[True] < costs[False]) != (self._large_reads % _TRIAL_EVERY == 0)
        if not (maps and self._copy_from_mapping(place, view)):
            self._pread(place, view)
        # A wait for the disk or for another thread must not count for much.
        costs[maps] = min((time.perf_counter() - start) / len(view), 1.5 * costs[maps] or math.inf)

    def read(self, place: int, size: int) -> bytearray:
        buffer = bytearray(min(size, self.size - place))
        self.read_into(place, memoryview(buffer))
        return buffer

    def report(self, place: int) -> None:
        """Show progress up to this byte, unless it is further already."""
        step, self._reported = place - self._reported, max(place, self._reported)
        if step > 0:
            self._advance(step)

    def _pread(self, place: int, view: memoryview) -> None:
        while len(view):
            if not (count := os.preadv(self._descriptor, [view], place)):
                raise InputError(self.name, "became shorter while it was being read")
            place, view = place + count, view[count:]

    def _copy_from_mapping(self, place: int, view: memoryview) -> bool:
        """Whether it worked. If not, `pread` will either do it or say why."""
        done, target = place % mmap.ALLOCATIONGRANULARITY, np.frombuffer(view, np.uint8)
        try:
            buffer = _own.buffer = getattr(_own, "buffer", None) or _MemoryFile()
            with mmap.mmap(
                self._descriptor, done + len(view), prot=mmap.PROT_READ, offset=place - done
            ) as mapping:
                while len(target):
                    with memoryview(mapping)[done : done + _BUFFER_BYTES] as part:
                        count = os.pwrite(buffer.descriptor, part, 0)
                    target[:count], target, done = buffer.bytes[:count], target[count:], done + count
        except (OSError, ValueError, AttributeError):  # the last is for systems with no `memfd_create`
            return False
        # If the file now ends inside a page, the rest of that page was read as zeros.
        return os.fstat(self._descriptor).st_size >= place + len(view)


class _MemoryFile:
    def __init__(self) -> None:
        self.descriptor = os.memfd_create("linkkit")
        weakref.finalize(self, os.close, self.descriptor)
        os.ftruncate(self.descriptor, _BUFFER_BYTES)
        self.bytes = np.frombuffer(mmap.mmap(self.descriptor, _BUFFER_BYTES), np.uint8)
