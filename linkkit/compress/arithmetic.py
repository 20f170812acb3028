"""An adaptive binary arithmetic coder, whose functions both encode and decode.

Each `code_` function takes the value to write and returns it; when decoding, it ignores the value and
returns what it reads. So a model is written once, and its two directions cannot drift apart.
"""

from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.jit import bit_length, kernel

NUMBER_CELLS = 256
"""How many probability cells `code_number` uses, starting at the one that it is given."""

_LOW, _HIGH, _CODE, _PLACE = range(4)
_TOP = 0xFFFFFFFF
# A cell models one context. Its upper 22 bits are the probability of a 1, and its lower 8 count its uses. The
# probability is a plain average for the first _MEMORY uses, and an exponential moving average after that.
_MEMORY = 127
_STEPS = (65536 / (np.arange(_MEMORY + 1) + 1.5)).astype(np.int64)
_MODELLED_BITS = 2


class Coder(NamedTuple):
    decoding: bool
    data: Array
    """Bytes past its end are read as zeros and are not written; `bytes_used` counts them."""
    state: Ints
    cells: Ints


def new_coder(data: Array, cell_count: int, decoding: bool) -> Coder:
    code = int.from_bytes(data[:4].tobytes().ljust(4, b"\0")) if decoding else 0
    state = np.array([0, _TOP, code, 4 if decoding else 0], np.int64)
    return Coder(decoding, data, state, np.full(cell_count, 1 << 29, np.int32))


def encoded_bytes(coder: Coder) -> bytes | None:
    """All that an encoder has coded, or None if its array was too short."""
    low, used = int(coder.state[_LOW]), int(coder.state[_PLACE])
    return coder.data[:used].tobytes() + low.to_bytes(4) if used <= len(coder.data) else None


@kernel
def bytes_used(coder: Coder) -> int:
    return int(coder.state[_PLACE])


@kernel
def code_bit(coder: Coder, cell: int, bit: int) -> int:
    state, known = coder.state, coder.cells[np.uint64(cell)]
    low, high, chance, uses = state[_LOW], state[_HIGH], known >> 8, known & 0xFF
    middle = low + ((high - low) * chance >> 22)
    if coder.decoding:
        bit = 1 if state[_CODE] <= middle else 0
    low, high = (low, middle) if bit else (middle + 1, high)
    chance += (((1 << 22) - 256 if bit else 256) - chance) * _STEPS[np.uint64(uses)] >> 16
    coder.cells[np.uint64(cell)] = chance << 8 | min(uses + 1, _MEMORY)
    while (low ^ high) >> 24 == 0:  # the top byte is settled
        place = state[_PLACE]
        if coder.decoding:
            state[_CODE] = state[_CODE] << 8 & _TOP | (coder.data[place] if place < len(coder.data) else 0)
        elif place < len(coder.data):
            coder.data[place] = low >> 24
        state[_PLACE] += 1
        low, high = low << 8 & _TOP, high << 8 & _TOP | 0xFF
    state[_LOW], state[_HIGH] = low, high
    return bit


@kernel
def code_tree(coder: Coder, cell: int, value: int, width: int) -> int:
    """Code `width` bits, each in the context of those before, using the 2**width - 1 cells after `cell`."""
    path = 1
    for shift in range(width - 1, -1, -1):
        path = path << 1 | code_bit(coder, cell + path, value >> shift & 1)
    return path - (1 << width)


@kernel
def code_number(coder: Coder, cell: int, value: int) -> int:
    """Code a number below 2**32, in the manner of Elias gamma: whether it is 0, its length, and its bits.

    Only the leading bits have contexts of their own, since the rest are close to random.
    """
    if code_bit(coder, cell, 1 if value == 0 else 0):
        return 0
    width = code_tree(coder, cell, bit_length(value) - 1, 5)
    rest = max(width - _MODELLED_BITS, 0)
    cell += 32 + (width << _MODELLED_BITS)
    number = 1 << (width - rest) | code_tree(coder, cell, value >> rest, width - rest)
    for shift in range(rest - 1, -1, -1):
        number = number << 1 | code_bit(coder, 0, value >> shift & 1)
    return number
