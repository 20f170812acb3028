"""The tuned path for clean delimited text: sources and targets come out dictionary-encoded."""

import codecs
import secrets

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import tuning
from linkkit._runtime.arrays import Ints, read_only
from linkkit.readers.delimited.layout import Layout
from linkkit.readers.fields.cells import Cells, trimmed
from linkkit.readers.io.chunks import Text, line_finder
from linkkit.readers.rows import Rows

SECONDS_SAVED_PER_BYTE = 1.2e-9
_FIRST_SLOTS = 1 << 17
_ENDS = ("source", "target")
# The web's pages choose the strings, so they must not be able to choose which of them collide.
_SALT = secrets.randbits(63)


def parse(layout: Layout, text: Text, at_start: bool) -> Rows:
    """`layout.parse`, but perhaps with the two ends in one shared dictionary."""
    pays = not at_start and tuning.kernel_pays(len(text) * SECONDS_SAVED_PER_BYTE)
    if pays and (cells := interned_cells(text, layout)):
        cells.decode()
        return layout.rows(cells)
    return layout.parse(text, at_start)


def interned_cells(text: Text, layout: Layout) -> Cells | None:
    """The cells of whole lines, the two ends decoded and trimmed; None if a line needs a closer look."""
    delimiter, width, roles = layout.delimiter, layout.width, layout.roles
    used = sorted(set(roles.values()))
    if not (text.endswith(b"\n") and used[-1] < width and delimiter.isascii()):
        return None
    if (split := _split(text, ord(delimiter), width, used, roles["source"])) is None:
        return None
    strings, rows = split
    ids = {role: rows[:, used.index(at)].copy() for role, at in roles.items()}
    others = {role: strings.take(ids[role]) for role in roles if role not in _ENDS}
    if _has_byte_order_mark(strings):
        return None
    if others:
        strings = _only_used(strings, [ids[end] for end in _ENDS])
    try:
        names = trimmed(strings.cast(pa.string()))
    except pa.ArrowInvalid:
        return None
    if any(pc.equal(names, word).true_count for word in (*layout.header, "source")) or _has_blank_rows(
        names, ids
    ):
        return None
    ends = {end: pa.DictionaryArray.from_arrays(ids[end], names, safe=False) for end in _ENDS}
    columns = {role: (ends | others)[role] for role in roles}
    return Cells(columns, np.arange(1, len(rows) + 1), len(rows), line_finder(text))


def _split(
    text: Text, delimiter: int, width: int, used: list[int], source: int
) -> tuple[pa.Array, Ints] | None:
    from linkkit.readers.delimited.intern_kernel import NOT_CLEAN, TOO_FEW_SLOTS, intern_cells

    # Room for the worst case. Pages that are never written to cost nothing.
    ids, offsets = np.empty(len(text), np.int32), np.empty(len(text) + 1, np.int32)
    data, distinct = read_only(np.frombuffer(text, np.uint8)), np.empty(len(text), np.uint8)
    is_used = np.isin(np.arange(width), used)
    cells, slot_count = TOO_FEW_SLOTS, _FIRST_SLOTS
    while cells == TOO_FEW_SLOTS:
        slots = np.zeros(slot_count, np.uint64)
        cells, count = intern_cells(data, delimiter, is_used, source, _SALT, slots, ids, offsets, distinct)
        slot_count *= 8
    if cells == NOT_CLEAN:
        return None
    buffers = [
        None,
        pa.py_buffer(offsets[: count + 1].copy()),
        pa.py_buffer(distinct[: offsets[count]].copy()),
    ]
    return pa.Array.from_buffers(pa.binary(), count, buffers), ids[:cells].reshape(-1, len(used))


def _has_byte_order_mark(strings: pa.Array) -> bool:
    text = strings.buffers()[2].to_pybytes()
    return codecs.BOM_UTF8[:1] in text and codecs.BOM_UTF8 in text


def _has_blank_rows(names: pa.Array, ids: dict[str, Ints]) -> bool:
    """Whether a source is empty, as it is in a row of nothing but quotes and spaces."""
    is_empty = pc.equal(names, "")
    return bool(is_empty.true_count and is_empty.take(ids["source"]).true_count)


def _only_used(strings: pa.Array, columns: list[Ints]) -> pa.Array:
    """The strings that these columns use. The columns are renumbered in place."""
    is_used = np.zeros(len(strings), bool)
    for ids in columns:
        is_used[ids] = True
    new_ids = np.cumsum(is_used, dtype=np.int32) - 1
    for ids in columns:
        ids[:] = new_ids[ids]
    return strings.filter(is_used)
