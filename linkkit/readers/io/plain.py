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

from linkkit._runtime.arrays import Array
from linkkit.errors import InputError

_LARGE_READ = 1 << 18
_BUFFER_BYTES, _WINDOW_BYTES = 1 << 20, 1 << 23
# One large read in this many takes the way that was the slower.
_TRIAL_EVERY = 32


class PlainFile:
    """It ends where it did when it was opened."""

    def __init__(self, name: str, descriptor: int, advance: Callable[[int], None] = lambda _: None) -> None:
        self.name, self.size = name, os.fstat(descriptor).st_size
        self._advance, self._reported = advance, 0
        self._large_reads, self._seconds_per_byte = 0, {False: 0.0, True: 0.0}  # by whether it maps
        self._own = threading.local()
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
        try:
            if not hasattr(self._own, "copier"):
                self._own.copier = _Copier(self._descriptor, self.size)
            self._own.copier.copy(place, np.frombuffer(view, np.uint8))
        except (OSError, ValueError, AttributeError):  # the last is for systems with no `memfd_create`
            return False
        # If the file now ends inside a page, the rest of that page was read as zeros.
        return os.fstat(self._descriptor).st_size >= place + len(view)


class _Copier:
    """One thread's mapped window on a file, and the file in memory that it is copied through."""

    def __init__(self, source: int, size: int) -> None:
        self._source, self._size, self._start, self._window = source, size, 0, memoryview(b"")
        self._through = os.memfd_create("linkkit")
        weakref.finalize(self, os.close, self._through)
        os.ftruncate(self._through, _BUFFER_BYTES)
        self._buffer = np.frombuffer(mmap.mmap(self._through, _BUFFER_BYTES), np.uint8)

    def copy(self, place: int, target: Array) -> None:
        if place + len(target) > self._size:
            raise ValueError("that is past the end")
        while len(target):
            if not self._start <= place < self._start + len(self._window):
                start = place - place % _WINDOW_BYTES
                length = min(_WINDOW_BYTES, self._size - start)
                self._window = memoryview(mmap.mmap(self._source, length, prot=mmap.PROT_READ, offset=start))
                self._start = start
            part = self._window[place - self._start :][: min(len(target), _BUFFER_BYTES)]
            count = os.pwrite(self._through, part, 0)
            target[:count], target, place = self._buffer[:count], target[count:], place + count
