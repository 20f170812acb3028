"""String interning for the tuned tokenizer: a hash table with linear probing that numbers distinct strings.

A slot holds a string's tag, which is the top half of its hash, and its id from 1. An empty slot is 0.
"""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Ints, hash_salt
from linkkit._runtime.jit import WIDTH, copy_bytes, count_equal, folded_product, kernel, load_word

StringArrays = tuple[Array, Array, Ints, Array]
"""The salt, the slots, and the strings as Arrow holds them: their offsets and their bytes."""

FIRST_SLOTS = 1 << 16
_HALF = np.uint64(32)


class StringTable:
    """The distinct strings so far, which may take `size` bytes, and the hash table that finds them."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.slots = np.zeros(FIRST_SLOTS, np.uint64)
        self.offsets: Ints = np.zeros(FIRST_SLOTS // 2 + 1, np.int32)
        self.text = np.empty(size, np.uint8)  # pages that are never written cost nothing

    @property
    def arrays(self) -> StringArrays:
        return hash_salt(), self.slots, self.offsets, self.text

    def make_room(self, strings: int) -> None:
        while 2 * (self.count + strings) >= len(self.slots):
            old, self.slots = self.slots, np.zeros(4 * len(self.slots), np.uint64)
            rehash(old, self.slots)
            used, self.offsets = self.offsets, np.empty(len(self.slots) // 2 + 1, np.int32)
            self.offsets[: len(used)] = used

    def to_arrow(self) -> pa.Array:
        offsets, text = self.offsets[: self.count + 1], self.text[: self.offsets[self.count]]
        return pa.Array.from_buffers(pa.binary(), self.count, [None, *map(pa.py_buffer, (offsets, text))])


@kernel
def tag_of(text: Array, start: int, length: int, salt: Array) -> int:
    """The top half of a salted hash in the manner of wyhash. The last 16 bytes may overlap those before."""
    state, last = salt[0] ^ np.uint64(length), start + length - WIDTH
    while start < last:
        state = folded_product(load_word(text, start) ^ salt[1], load_word(text, start + 8) ^ state)
        start += WIDTH
    if length >= WIDTH:
        low, high = load_word(text, last), load_word(text, last + 8)
    elif length >= 8:
        low, high = load_word(text, start), load_word(text, last + 8)
    else:
        low, high = (
            load_word(text, start) & ((np.uint64(1) << np.uint64(8 * length)) - np.uint64(1)),
            np.uint64(0),
        )
    return int(np.int64(folded_product(folded_product(low ^ salt[1], high ^ state), salt[2]) >> _HALF))


@kernel
def intern(text: Array, start: int, length: int, half_hash: int, table: StringArrays, count: int) -> int:
    """A cell's id, which is `count` if it is new."""
    _, slots, offsets, strings = table
    tag = np.uint64(half_hash)
    mask = np.uint64(len(slots) - 1)
    slot = tag & mask
    while slots[slot]:
        if slots[slot] >> _HALF == tag:
            known = np.uint64(np.uint32(slots[slot])) - np.uint64(1)
            begin = offsets[known]
            if offsets[known + np.uint64(1)] - begin == length and are_equal(
                text, start, strings, begin, length
            ):
                return np.int64(known)  # type: ignore[return-value]
        slot = (slot + np.uint64(1)) & mask
    slots[slot] = tag << _HALF | np.uint64(count + 1)
    begin = offsets[count]
    copy_bytes(text, start, strings, begin, length)
    offsets[count + 1] = begin + length
    return count


@kernel
def rehash(old: Array, new: Array) -> None:
    """Move a table's entries to a larger one."""
    mask = np.uint64(len(new) - 1)
    for entry in old:
        if entry:
            slot = (entry >> _HALF) & mask
            while new[slot]:
                slot = (slot + np.uint64(1)) & mask
            new[slot] = entry


@kernel
def are_equal(one: Array, start: int, other: Array, other_start: int, length: int) -> bool:
    while length > WIDTH:
        if count_equal(one, start, other, other_start) < WIDTH:
            return False
        start, other_start, length = start + WIDTH, other_start + WIDTH, length - WIDTH
    return bool(count_equal(one, start, other, other_start) >= length)
