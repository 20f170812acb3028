"""The tuned tokenizer: delimited text to dictionary-encoded cells, a block at a time.

One table of distinct strings lasts for a whole piece. The few records that the kernel sets aside go through
the general tokenizer together, so the result is that tokenizer's, except that URLs may lose their fragments.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, offsets_from, to_numpy
from linkkit.readers.delimited.intern_kernel import StringTable
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.delimited.quotes import MAX_QUOTED_BYTES
from linkkit.readers.delimited.tuned_kernel import SET_ASIDE, UNUSED, tokenize_block
from linkkit.readers.fields.cells import ENDS, Cells, decoded, mask, sharing_dictionary
from linkkit.readers.io.chunks import Text, excerpt, without_boms
from linkkit.readers.io.plain import PlainFile

Source = Text | PlainFile
"""The bytes of a piece: in memory, or in a file."""

SECONDS_SAVED_PER_BYTE = 4e-9
# A block holds any quoted field that may span lines. Smaller ones cost more in calls than they save.
BLOCK_BYTES = 4 * MAX_QUOTED_BYTES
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

    source: Source
    strings: pa.Array
    ids: Ints
    """A row for each role, with the id of each record's cell."""
    starts: Ints
    lines: Ints
    """Where each record starts, in bytes and in lines, and where the last one ends."""

    def text_at(self, line: int) -> str:
        record = int(self.lines.searchsorted(line, "right")) - 1
        start, stop = self.starts[record : record + 2].tolist()
        return excerpt(without_boms(self.source[start:stop].splitlines()[line - self.lines[record]]))


def tokenize(layout: Layout, source: Source, start: int, stop: int) -> Cells | None:
    """The cells of `source[start:stop]`; None if the general tokenizer should have all these records."""
    positions = list(layout.roles.values())
    has_own_columns = max(positions) < layout.width and len(set(positions)) == len(positions)
    if not (has_own_columns and 0 < stop - start <= _MAX_PIECE_BYTES):
        return None
    roles = [*ENDS, *(role for role in layout.roles if role not in ENDS)]
    if (records := _run_kernel(layout, roles, source, start, stop)) is None:
        return None
    names, is_aside = _checked(records, layout)
    aside = np.flatnonzero(is_aside)
    if len(aside) > _MAX_SET_ASIDE * len(is_aside) + 100:
        return None
    ids, lines, rejects = list(records.ids), records.lines[:-1], []
    if len(aside):
        others = _general_cells(layout, records, aside)
        names, ids, lines = _merged(names, records, is_aside, others, roles)
        rejects = others.rejects
    ends = [pa.DictionaryArray.from_arrays(own, names, safe=False) for own in ids[:2]]
    columns = dict(zip(roles, [*ends, *(_own_dictionary(names, own) for own in ids[2:])], strict=True))
    columns = {role: columns[role] for role in layout.roles}
    line_count, has_unused_names = int(records.lines[-1]) - 1, len(aside) > 0 or len(roles) > 2
    return Cells(columns, lines, line_count, records.text_at, rejects, has_unused_names=has_unused_names)


@contextmanager
def _block(source: Source, start: int, stop: int, spare: bytearray) -> Iterator[tuple[Array, int, int]]:
    """Some text, and where in it the whole lines of the block at `start` begin and end."""
    length = min(BLOCK_BYTES, stop - start)
    if isinstance(source, PlainFile) and start + len(spare) <= stop:
        with source.window(start, spare) as (text, first):
            yield np.frombuffer(text, np.uint8), first, text.rfind(b"\n", first, first + length) + 1
        return
    if isinstance(source, PlainFile):
        source.read_into(start, memoryview(spare)[:length])
    else:
        memoryview(spare)[:length] = memoryview(source)[start : start + length]
    if start + length == stop and spare[length - 1] != ord("\n"):
        spare[length], length = ord("\n"), length + 1
    yield np.frombuffer(spare, np.uint8), 0, spare.rfind(b"\n", 0, length) + 1


def _run_kernel(layout: Layout, roles: list[str], source: Source, start: int, stop: int) -> _Records | None:
    outputs = np.full(layout.width, UNUSED, np.int64)
    outputs[[layout.roles[role] for role in roles]] = np.arange(len(roles))
    dialect, table = (ord(layout.delimiter), outputs, layout.of_urls), StringTable(stop - start + _SLACK)
    cells, batch = np.empty((layout.width, 5), np.int64), np.empty((_BATCH_RECORDS, len(roles), 3), np.int64)
    room = min(stop - start, FIRST_RECORDS)
    ids: Ints = np.empty((len(roles), room), np.int32)
    starts, lines = np.empty((2, room), np.int64)
    records, line, spare = 0, 1, bytearray(min(stop - start, BLOCK_BYTES) + _SLACK)
    while start < stop:
        with _block(source, start, stop, spare) as (text, first, end):
            is_last, place, before = start + BLOCK_BYTES >= stop, first, -1
            while before < place < end:
                table.make_room(_BATCH_RECORDS * layout.width)
                while records + _BATCH_RECORDS >= len(lines):
                    ids, starts, lines = np.tile(ids, 2), np.tile(starts, 2), np.tile(lines, 2)
                before = place
                place, records, table.count, line = tokenize_block(
                    text, place, end, is_last, line, dialect, table.arrays, table.count, cells, batch,
                    (ids, starts, lines), records, start - first,
                )  # fmt: skip
        if place == first:  # a line is longer than a block
            return None
        start += place - first
    starts[records], lines[records] = stop, line
    return _Records(source, table.to_arrow(), ids[:, :records], starts[: records + 1], lines[: records + 1])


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


def _general_cells(layout: Layout, records: _Records, aside: Ints) -> Cells:
    """The cells of the records that were set aside, with their own line numbers."""
    is_first = np.diff(aside, prepend=-2) > 1
    firsts, stops = aside[is_first], aside[np.append(is_first[1:], True)] + 1
    bounds = zip(records.starts[firsts].tolist(), records.starts[stops].tolist(), strict=True)
    cells = layout.cells(_BETWEEN_RECORDS.join(records.source[start:stop] for start, stop in bounds))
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
