"""SWAR (SIMD within a register): kernels that handle eight bytes at a time as one little-endian word."""

import os
from functools import cache
from typing import Any

import numpy as np

from linkkit._runtime.arrays import Array
from linkkit._runtime.jit import WIDTH, count_equal, kernel, load_word, trailing_zeros

_ONES, _TOPS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)


@cache
def hash_salt() -> Array:
    """Three odd words. Strings come from the web, so hashes are salted against chosen collisions."""
    return np.frombuffer(os.urandom(24), np.uint64) | np.uint64(1)


@kernel
def word_at(data: Array, place: int) -> Any:
    """The eight bytes from `place` on; zeros past the end."""
    if place + 8 <= len(data):
        return load_word(data, place)
    word = np.uint64(0)
    for at in range(place, len(data)):
        word |= np.uint64(data[at]) << np.uint64(8 * (at - place))
    return word


@kernel
def first_bytes(word: Any, count: int) -> Any:
    """Keep only the first 1 to 8 bytes of a word, by shifting the others out."""
    return word << np.uint64(64 - 8 * count)


@kernel
def are_equal(one: Array, start: int, other: Array, other_start: int, length: int) -> bool:
    while length > 8:
        if word_at(one, start) != word_at(other, other_start):
            return False
        start, other_start, length = start + 8, other_start + 8, length - 8
    return length == 0 or not first_bytes(word_at(one, start) ^ word_at(other, other_start), length)


@kernel
def shared_length(data: Array, start: int, other_start: int, limit: int) -> int:
    """How many bytes from these two places are the same, up to `limit`."""
    length, room = 0, len(data) - WIDTH - max(start, other_start)
    while length < min(limit, room):
        equal = count_equal(data, start + length, data, other_start + length)
        if equal < WIDTH:
            return int(min(limit, length + equal))
        length += WIDTH
    while length < limit:
        difference = word_at(data, start + length) ^ word_at(data, other_start + length)
        if difference != 0:
            return min(limit, int(length + np.int64(trailing_zeros(difference) >> np.uint64(3))))
        length += 8
    return limit


@kernel
def find(data: Array, place: int, stop: int, mark: int) -> int:
    """The first place from here that has this byte, or `stop`."""
    marks = _ONES * np.uint64(mark)
    while place < stop:
        word = word_at(data, place) ^ marks
        hits = (word - _ONES) & ~word & _TOPS  # the subtraction sets the top bit of a byte that is 0
        if hits:
            return min(stop, int(place + np.int64(trailing_zeros(hits) >> np.uint64(3))))
        place += 8
    return stop
