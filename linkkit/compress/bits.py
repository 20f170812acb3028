"""Instantaneous codes in a big-endian bit stream, as WebGraph writes them.

A position counts bits. A reader returns the value and the next position, and never looks outside
its array: a code that is too long, or is not there, reads as INVALID, which fails any range check.
A writer returns the next position. It takes zeros with a byte for each bit, as `np.packbits` does.
"""

import numpy as np

from linkkit._runtime.arrays import Array
from linkkit._runtime.jit import bit_length, kernel

WORD = 56
"""The most bits that one read takes."""
INVALID = 1 << 60


@kernel
def zigzag(value: int) -> int:
    """Zigzag encoding: 0, -1, 1, -2, ... become 0, 1, 2, 3, ..."""
    return (value << 1) ^ (value >> 63)


@kernel
def unzigzag(value: int) -> int:
    return (value >> 1) ^ -(value & 1)


@kernel
def read_bits(data: Array, position: int, count: int) -> int:
    """Bits past the end of the array read as zeros."""
    first, word = position >> 3, 0
    if first + 8 <= len(data):
        for step in range(8):  # with unsigned indices, this compiles to one load
            word = word << 8 | data[np.uint64(first) + np.uint64(step)]
    else:
        for place in range(first, first + 8):
            word = word << 8 | (data[place] if place < len(data) else 0)
    return (word >> (63 - (position & 7) - count) >> 1) & ((1 << count) - 1)


@kernel
def read_unary(data: Array, position: int) -> tuple[int, int]:
    start = position
    while position < 8 * len(data):
        word = read_bits(data, position, WORD)
        position += WORD - bit_length(word)
        if word:
            return position - start, position + 1
    return INVALID, position + 1


@kernel
def read_gamma(data: Array, position: int) -> tuple[int, int]:
    width, position = read_unary(data, position)
    if width > WORD:
        return INVALID, position
    return (1 << width) + read_bits(data, position, width) - 1, position + width


@kernel
def read_zeta(data: Array, position: int, k: int) -> tuple[int, int]:
    height, position = read_unary(data, position)
    width = (min(height, WORD) + 1) * k
    if width > WORD:
        return INVALID, position
    least, value = 1 << (height * k), read_bits(data, position, width)
    if value >> 1 < least:  # the lower values are a bit shorter
        return least + (value >> 1) - 1, position + width - 1
    return value - 1, position + width


@kernel
def write_bits(data: Array, position: int, value: int, count: int) -> int:
    """Given an empty array, this only counts the bits."""
    if len(data):
        for shift in range(bit_length(value)):
            data[position + count - 1 - shift] = value >> shift & 1
    return position + count


@kernel
def write_unary(data: Array, position: int, value: int) -> int:
    return write_bits(data, position, 1, value + 1)


@kernel
def write_gamma(data: Array, position: int, value: int) -> int:
    return write_bits(data, position, value + 1, 2 * bit_length(value + 1) - 1)


@kernel
def write_zeta(data: Array, position: int, value: int, k: int) -> int:
    value += 1
    height = (bit_length(value) - 1) // k
    least, width = 1 << (height * k), (height + 1) * k
    position = write_unary(data, position, height)
    if value < 2 * least:
        return write_bits(data, position, value - least, width - 1)
    return write_bits(data, position, value, width)
