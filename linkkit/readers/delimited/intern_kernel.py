"""Split clean delimited text and dictionary-encode its cells, in one pass.

It takes only text on which every reader must agree: a row on each line, all of one width, and quotes
only around whole cells. It is fast because it looks at eight bytes at a time, copies only the cells that
it has not met, and passes over a source that repeats the one above without looking for its end.
"""

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit._runtime.jit import leaf
from linkkit._runtime.swar import are_equal, find, first_bytes, word_at

_FEED, _RETURN, _SPACE, _QUOTE, _HASH = b'\n\r "#'
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
NOT_CLEAN, TOO_FEW_SLOTS = -1, -2


@leaf
def intern_cells(
    text: Array,
    delimiter: int,
    used: Bools,
    source: int,
    salt: int,
    slots: Array,
    ids: Ints,
    offsets: Ints,
    distinct: Array,
) -> tuple[int, int]:
    """Fill `ids` with the used cells, row by row, as places in the strings `offsets` and `distinct`.

    Returns the numbers of cells and of strings, or NOT_CLEAN or TOO_FEW_SLOTS. The text must end with a line
    feed. `slots` is a hash table of zeros, a power of two long; each will hold half a hash and an id from 1.
    """
    place = cells = strings = offsets[0] = 0
    above = above_length = above_id = 0
    while place < len(text):
        if text[place] <= _SPACE or text[place] == _HASH or text[place] == delimiter:
            return NOT_CLEAN, 0
        for column in range(len(used)):
            if column == source and above_length and are_equal(text, place, text, above, above_length):
                ids[cells] = above_id
                place, cells = place + above_length, cells + 1
                continue
            start, stop, after = _cell(text, place, delimiter, column == len(used) - 1)
            if after == NOT_CLEAN or (start == stop and (delimiter == _SPACE or column == 0)):
                return NOT_CLEAN, 0
            if used[column]:
                ids[cells] = found = _intern(text, start, stop, salt, slots, offsets, distinct, strings)
                cells += 1
                if found == strings:
                    strings += 1
                    if 2 * strings > len(slots):
                        return TOO_FEW_SLOTS, 0
                if column == source:
                    above, above_length, above_id = place, after - place, found
            place = after
    return cells, strings


@leaf
def _cell(text: Array, place: int, delimiter: int, is_last: bool) -> tuple[int, int, int]:
    """Where the cell at `place` starts and stops, and where the next one is."""
    quoted = text[place] == _QUOTE
    start = stop = place + quoted
    while True:
        stop = find(text, stop, _QUOTE if quoted else delimiter, _QUOTE + 1)
        byte = text[stop]
        if byte == _QUOTE or (byte == delimiter and not quoted) or byte < _SPACE:
            break
        stop += 1
    if quoted and text[stop] != _QUOTE:
        return start, stop, NOT_CLEAN
    end = stop + quoted
    if is_last and text[end] == _RETURN:
        end += 1
    return start, stop, end + 1 if text[end] == (_FEED if is_last else delimiter) else NOT_CLEAN


@leaf
def _intern(
    text: Array, start: int, stop: int, salt: int, slots: Array, offsets: Ints, distinct: Array, strings: int
) -> int:
    """A cell's id, which is `strings` if it is new."""
    length, state = stop - start, np.uint64(salt)
    place = start
    while stop - place > 8:
        state = (state ^ word_at(text, place)) * _MULTIPLIER
        state ^= state >> _HALF
        place += 8
    if length:
        state = (state ^ first_bytes(word_at(text, place), stop - place)) * _MULTIPLIER
        state ^= state >> _HALF
    tag = state * _MULTIPLIER >> _HALF
    mask = np.uint64(len(slots) - 1)
    slot = tag & mask
    while slots[slot]:
        if slots[slot] >> _HALF == tag:
            known = np.int64(np.uint32(slots[slot])) - 1
            begin = int(offsets[known])
            if offsets[known + 1] - begin == length and are_equal(text, start, distinct, begin, length):
                return int(known)
        slot = (slot + np.uint64(1)) & mask
    slots[slot] = tag << _HALF | np.uint64(strings + 1)
    begin = int(offsets[strings])
    for at in range(length):
        distinct[np.uint64(begin + at)] = text[np.uint64(start + at)]
    offsets[strings + 1] = begin + length
    return strings
