"""Array operations that numpy and Arrow lack, and arrays that may outgrow memory."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from linkkit._runtime import resources, sort_kernel, tuning
from linkkit._runtime.resources import Share
from linkkit.errors import LinkkitError

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[Any]

SECONDS_SAVED_PER_KEY = 2e-8
# An array of up to this many bytes is not worth a file.
_SMALL_BYTES = 1 << 18
_LONG_STRIDE = 1 << 29

_in_memory: weakref.WeakValueDictionary[int, Array] = weakref.WeakValueDictionary()


def spans(count: int, size: int) -> Iterator[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


@cache
def hash_salt() -> Array:
    """Three odd words. Strings come from the web, so kernels salt their hashes against chosen collisions."""
    return np.frombuffer(os.urandom(24), np.uint64) | np.uint64(1)


def run_starts(*columns: Array) -> Bools:
    """Mark the rows that differ from the row before, and so start a run of equal rows."""
    starts = np.ones(len(columns[0]), bool)
    starts[1:] = columns[0][1:] != columns[0][:-1]
    for column in columns[1:]:
        starts[1:] |= column[1:] != column[:-1]
    return starts


@tuning.twin_of(
    lambda keys: sort_kernel.sort_pairs(keys, np.empty_like(keys)),
    saving=lambda keys: len(keys) * SECONDS_SAVED_PER_KEY,
)
def sort_pairs(keys: Ints) -> None:
    """Sort in place int64 keys that each pack two 32-bit numbers, the first not negative."""
    keys.sort()


def offsets_from(lengths: Ints) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def concatenated_ranges(starts: Ints, lengths: Ints) -> Ints:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_from(lengths)
    return np.asarray(np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1]))


def to_numpy(values: pa.Array | pa.ChunkedArray) -> Array:
    """An Arrow column without nulls, copied only if it must be."""
    array: Array = values.to_numpy(zero_copy_only=False)
    return array


def places_in(values: pa.Array | pa.ChunkedArray, others: pa.Array | pa.ChunkedArray) -> Ints:
    """The first place of each value among the others, as int64; -1 if it is absent or null."""
    others = others if len(values) else others[:0]  # or Arrow would hash them all for nothing
    return to_numpy(pc.index_in(values, others, skip_nulls=True).fill_null(-1)).astype(np.int64)


def with_columns(table: pa.Table, /, **columns: Any) -> pa.Table:
    """The table with each of these columns in the place of its namesake, or else at the end."""
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def string_buffers(strings: pa.Array) -> tuple[Ints, Array]:
    """The int64 offsets, from 0, and the UTF-8 bytes of a string array."""
    if len(strings) == 0:
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    if strings.type != pa.string():
        strings = strings.cast(pa.large_string())
    (_, offsets, data), width = strings.buffers(), 4 if strings.type == pa.string() else 8
    bounds = np.frombuffer(offsets, f"i{width}", len(strings) + 1, width * strings.offset)
    bounds = bounds.astype(np.int64, copy=False)
    text = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    return (bounds - bounds[0] if bounds[0] else bounds), text


def strings_from(offsets: Ints, text: Array) -> pa.LargeStringArray:
    """The inverse of `string_buffers`, without a copy."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))


def zeros(count: int, dtype: DTypeLike = float) -> Array:
    """`np.zeros` within the memory budget: a mapped file, if these arrays or the process are short of it."""
    size = count * np.dtype(dtype).itemsize
    if size <= _SMALL_BYTES:
        return np.zeros(count, dtype)
    alive = (reference() for reference in _in_memory.valuerefs())
    in_use = sum(array.nbytes for array in alive if array is not None)
    if size + in_use <= Share.VECTORS.holds() and resources.has_room(size):
        array = np.zeros(count, dtype)
        _in_memory[id(array)] = array
        return array
    with _spilling(), tempfile.TemporaryFile(dir=resources.scratch_folder()) as file:
        # A sparse file would be quicker to make, but a full disk would then kill the process with SIGBUS.
        file.writelines(bytes(span.stop - span.start) for span in spans(size, 1 << 21))
        file.flush()
        return np.frombuffer(mmap.mmap(file.fileno(), size), dtype)


def full(count: int, value: object, dtype: DTypeLike) -> Array:
    """`np.full` within the memory budget."""
    array = zeros(count, dtype)
    array.fill(value)
    return array


@contextmanager
def _spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LinkkitError(
            f"{resources.scratch_folder()}: cannot spill to disk ({error.strerror}); "
            "free some space or raise `memory`"
        ) from error


class Spool:
    """An array built by appending: in memory while it is small, then in a mapped file.

    The file has no name, so nothing is left behind however the process ends.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self._memory = np.empty(0, dtype)
        self._file: IO[bytes] | None = None
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, values: Array) -> None:
        start, self._length = self._length, self._length + len(values)
        dtype = self._memory.dtype
        if self._file is None and self._length <= (most := Share.SPOOL.holds(dtype.itemsize)):
            if self._length > len(self._memory):
                # Pages that are never written cost nothing, so it grows in long strides and is seldom copied.
                least = _LONG_STRIDE // dtype.itemsize if self._length * dtype.itemsize > _SMALL_BYTES else 0
                size = min(most, max(least, 4 * self._length))
                held, self._memory = self._memory[:start], np.empty(size, dtype)
                self._memory[:start] = held
            self._memory[start : self._length] = values
            return
        with _spilling():
            self._file = self._file or tempfile.TemporaryFile(dir=resources.scratch_folder())  # noqa: SIM115
            parts = self._memory[:start], np.ascontiguousarray(values, dtype)
            self._file.writelines(part.view(np.uint8).data for part in parts)
            self._file.flush()
        self._memory = np.empty(0, dtype)

    def finish(self) -> Array:
        """The whole array, read-only. The spool takes no more after this."""
        if self._file is None:
            self._memory.resize(self._length, refcheck=False)
            self._memory.flags.writeable = False
            return self._memory
        with self._file:
            return np.frombuffer(mmap.mmap(self._file.fileno(), 0, prot=mmap.PROT_READ), self._memory.dtype)


class StringSpool:
    """A `Spool` of strings."""

    def __init__(self) -> None:
        self._offsets, self._text = Spool(np.int64), Spool(np.uint8)
        self._offsets.append(np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, strings: pa.Array) -> None:
        offsets, text = string_buffers(strings)
        self._offsets.append(offsets[1:] + len(self._text))
        self._text.append(text)

    def finish(self) -> pa.LargeStringArray:
        return strings_from(self._offsets.finish(), self._text.finish())


def spooled(parts: Iterable[Array], dtype: DTypeLike) -> Array:
    """`np.concatenate` within the memory budget."""
    spool = Spool(dtype)
    for part in parts:
        spool.append(part)
    return spool.finish()


def spooled_strings(parts: Iterable[pa.Array]) -> pa.LargeStringArray:
    """`pa.concat_arrays` within the memory budget."""
    spool = StringSpool()
    for part in parts:
        spool.append(part)
    return spool.finish()
