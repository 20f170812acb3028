"""The tuned tokenizer: delimited text to dictionary-encoded cells, a block at a time.

One table of distinct strings lasts for a whole piece. The few records that the kernel sets aside go through
the general tokenizer together, so the result is that tokenizer's, except that URLs may lose their fragments.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, hash_salt, offsets_from, to_numpy
from linkkit.readers.delimited.intern_kernel import rehash
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.delimited.tuned_kernel import SET_ASIDE, UNUSED, tokenize_block
from linkkit.readers.fields.cells import ENDS, Cells, decoded, mask, sharing_dictionary
from linkkit.readers.io.chunks import Text, excerpt, without_boms
from linkkit.readers.io.plain import Mapped

ReadInto = Callable[[int, memoryview], None]
"""Fills a buffer with a piece's bytes from some place on."""
MapRange = Callable[[int, int], Mapped | None]
"""Maps so many of a piece's bytes from some place on, if it can."""

SECONDS_SAVED_PER_BYTE = 4e-9
# A block holds any quoted field that may span lines. Smaller ones cost more in calls than they save.
BLOCK_BYTES = 4 * MAX_QUOTED_BYTES
FIRST_SLOTS = 1 << 16
FIRST_RECORDS = 3 << 18
_BATCH_RECORDS = 32
_SLACK = 64  # the kernel reads and copies whole vectors, which may reach past the last byte
_MAX_PIECE_BYTES = 1 << 30
# Past this share of records set aside, it is quicker to give the general tokenizer the whole piece.
_MAX_SET_ASIDE = 0.25
# This comment line goes between the records that are set aside. Its stray quote stops an open quote in one
# record from closing in the next.
_BETWEEN_RECORDS = b'#\x02"\x02\n'


@dataclass(frozen=True)
class _Records:
    """What the kernel made of a piece."""

    strings: pa.Array
    ids: Ints
    """A row for each role, with the id of each record's cell."""
    starts: Ints
    lines: Ints
    """Where each record starts, in bytes and in lines, and where the last one ends."""


class _StringTable:
    """The distinct cells so far, and the hash table that finds them."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.slots = np.zeros(FIRST_SLOTS, np.uint64)
        self.offsets = np.zeros(FIRST_SLOTS // 2 + 1, np.int32)
        self.text = np.empty(size + _SLACK, np.uint8)  # pages that are never written cost nothing

    @property
    def arrays(self) -> tuple[Array, Array, Ints, Array]:
        return hash_salt(), self.slots, self.offsets, self.text

    def make_room(self, cells: int) -> None:
        while 2 * (self.count + cells) >= len(self.slots):
            old, self.slots = self.slots, np.zeros(4 * len(self.slots), np.uint64)
            rehash(old, self.slots)
            self.offsets = _grown(self.offsets, self.count + 1, len(self.slots) // 2 + 1)

    def to_arrow(self) -> pa.Array:
        offsets, text = self.offsets[: self.count + 1], self.text[: self.offsets[self.count]]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
        return pa.Array.from_buffers(pa.binary(), self.count, buffers)


def tokenize(
    layout: Layout, read_into: ReadInto, size: int, map_range: MapRange | None = None
) -> Cells | None:
    """The cells of `size` bytes of whole records; None if the general tokenizer should have them all."""
    positions = list(layout.roles.values())
    has_own_columns = max(positions) < layout.width and len(set(positions)) == len(positions)
    if not (has_own_columns and 0 < size <= _MAX_PIECE_BYTES):
        return None
    roles = [*ENDS, *(role for role in layout.roles if role not in ENDS)]
    if (records := _run_kernel(layout, roles, size, partial(_block, read_into, size, map_range))) is None:
        return None
    names, is_aside = _checked(records, layout)
    aside = np.flatnonzero(is_aside)
    if len(aside) > _MAX_SET_ASIDE * len(is_aside) + 100:
        return None
    ids, lines, rejects = list(records.ids), records.lines[:-1], []
    read = partial(_read, read_into, size)
    if len(aside):
        others = _general_cells(layout, records, aside, read)
        names, ids, lines = _merged(names, records, is_aside, others, roles)
        rejects = others.rejects
    ends = [pa.DictionaryArray.from_arrays(own, names, safe=False) for own in ids[:2]]
    columns = dict(zip(roles, [*ends, *(_own_dictionary(names, own) for own in ids[2:])], strict=True))
    return Cells(
        {role: columns[role] for role in layout.roles},
        lines,
        line_count=int(records.lines[-1]) - 1,
        text_at=partial(_line_text, records, read),
        rejects=rejects,
        has_unused_names=len(aside) > 0 or len(roles) > 2,
    )


def reader_of(text: Text) -> ReadInto:
    """A `ReadInto` for text that is in memory already."""

    def read_into(start: int, view: memoryview) -> None:
        view[:] = memoryview(text)[start : start + len(view)]

    return read_into


def _block(
    read_into: ReadInto, size: int, map_range: MapRange | None, start: int, buffer: bytearray
) -> tuple[Array, int, int]:
    """Some text, and where in it the whole lines of the piece's block at `start` begin and end."""
    length = min(BLOCK_BYTES, size - start)
    if map_range and start + length + _SLACK <= size and (mapped := map_range(start, length + _SLACK)):
        text, first = mapped
        return np.frombuffer(text, np.uint8), first, text.rfind(b"\n", first, first + length) + 1
    read_into(start, memoryview(buffer)[:length])
    if start + length == size and buffer[length - 1] != ord("\n"):
        buffer[length], length = ord("\n"), length + 1
    return np.frombuffer(buffer, np.uint8), 0, buffer.rfind(b"\n", 0, length) + 1


def _run_kernel(
    layout: Layout, roles: list[str], size: int, block_at: Callable[[int, bytearray], tuple[Array, int, int]]
) -> _Records | None:
    outputs = np.full(layout.width, UNUSED, np.int64)
    outputs[[layout.roles[role] for role in roles]] = np.arange(len(roles))
    dialect, table = (ord(layout.delimiter), outputs, layout.of_urls), _StringTable(size)
    buffer = bytearray(min(size, BLOCK_BYTES) + _SLACK)
    cells, batch = np.empty((layout.width, 5), np.int64), np.empty((_BATCH_RECORDS, len(roles), 3), np.int64)
    room = min(size, FIRST_RECORDS)
    found = np.empty((len(roles), room), np.int32), np.empty(room, np.int32), np.empty(room, np.int64)
    done, records, line = 0, 0, 1
    while done < size:
        text, first, stop = block_at(done, buffer)
        is_last, place, before = done + BLOCK_BYTES >= size, first, -1
        while before < place < stop:
            table.make_room(_BATCH_RECORDS * layout.width)
            if records + _BATCH_RECORDS >= room:
                room = 2 * (records + _BATCH_RECORDS)
                ids, starts, lines = (_grown(array, records, room) for array in found)
                found = ids, starts, lines
            before = place
            place, records, table.count, line = tokenize_block(
                text, place, stop, is_last, line, dialect, table.arrays, table.count, cells, batch,
                found, records, done - first,
            )  # fmt: skip
        if place == first:  # a line is longer than a block
            return None
        done += place - first
    ids, starts, lines = found
    starts[records], lines[records] = size, line
    return _Records(table.to_arrow(), ids[:, :records], starts[: records + 1], lines[: records + 1])


def _checked(records: _Records, layout: Layout) -> tuple[pa.Array, Bools]:
    """The strings as text, and the records to set aside: the kernel's, and those with a doubtful string."""
    names, invalid = decoded(records.strings)
    is_aside = records.ids[0] == SET_ASIDE
    is_doubtful = np.zeros(len(names), bool)
    for name in layout.repeated_header:
        is_doubtful |= mask(pc.equal(names, name))
    if invalid is not None:
        is_doubtful |= invalid
    if is_doubtful.any():
        is_aside |= np.append(is_doubtful, [False, False])[records.ids].any(axis=0)
    return names.fill_null(""), is_aside


def _general_cells(
    layout: Layout, records: _Records, aside: Ints, read: Callable[[int, int], bytes]
) -> Cells:
    """The cells of the records that were set aside, with their own line numbers."""
    is_first = np.diff(aside, prepend=-2) > 1
    firsts, stops = aside[is_first], aside[np.append(is_first[1:], True)] + 1
    bounds = zip(records.starts[firsts].tolist(), records.starts[stops].tolist(), strict=True)
    cells = layout.cells(_BETWEEN_RECORDS.join(read(start, stop - start) for start, stop in bounds))
    cells.reject_missing(*ENDS)
    lines_above = offsets_from(records.lines[stops] - records.lines[firsts] + 1)

    def own_lines(lines: Ints) -> Ints:
        runs = lines_above.searchsorted(lines) - 1
        return np.asarray(records.lines[firsts[runs]] + lines - lines_above[runs] - 1)

    lines = own_lines(np.array([reject.line for reject in cells.rejects], np.int64)).tolist()
    cells.rejects = [reject._replace(line=line) for reject, line in zip(cells.rejects, lines, strict=True)]
    cells.lines = own_lines(cells.lines)
    return cells


def _merged(
    names: pa.Array, records: _Records, is_aside: Bools, others: Cells, roles: list[str]
) -> tuple[pa.Array, list[Ints], Ints]:
    """The kernel's rows and the general tokenizer's, in the order of their lines."""
    kept = ~is_aside
    ids, lines = [own[kept] for own in records.ids], records.lines[:-1][kept]
    if not len(others.lines):
        return names, ids, lines
    encoded = pa.concat_arrays([others.columns[role] for role in roles]).dictionary_encode()
    new_ids = np.split(to_numpy(pc.add(encoded.indices, len(names)).fill_null(-1)), len(roles))
    places = lines.searchsorted(others.lines)
    ids = [np.insert(own, places, new) for own, new in zip(ids, new_ids, strict=True)]
    return pa.concat_arrays([names, encoded.dictionary]), ids, np.insert(lines, places, others.lines)


def _own_dictionary(names: pa.Array, ids: Ints) -> pa.DictionaryArray:
    """A column with a dictionary of its own strings, and null for each negative id."""
    if ids.min(initial=0) >= 0:
        return sharing_dictionary(names, [ids])[0]
    (present,) = sharing_dictionary(names, [ids[ids >= 0]])
    return present.take(pa.array(np.cumsum(ids >= 0) - 1, mask=ids < 0))


def _line_text(records: _Records, read: Callable[[int, int], bytes], line: int) -> str:
    record = int(records.lines.searchsorted(line, "right")) - 1
    start, stop = records.starts[record : record + 2].tolist()
    return excerpt(without_boms(read(start, stop - start).splitlines()[line - records.lines[record]]))


def _read(read_into: ReadInto, size: int, start: int, length: int) -> bytes:
    buffer = bytearray(min(length, size - start))
    read_into(start, memoryview(buffer))
    return bytes(buffer)


def _grown(array: Array, used: int, size: int) -> Array:
    """An array with a longer last axis."""
    larger = np.empty((*array.shape[:-1], size), array.dtype)
    larger[..., :used] = array[..., :used]
    return larger
