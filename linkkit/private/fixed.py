"""Fixed-point arithmetic on MPyC's arrays of secret integers: x is held as round(x × 2^FRACTION).

Most of a run's time goes into secure truncation, which drops the extra bits of a product at a cost for each
bit. Tracking the scale by hand lets each product drop no more bits than it gained. Nothing warns of an
overflow, so every caller says why its values stay in range.
"""

import math
from typing import Any

import numpy as np

from linkkit._runtime.arrays import Array, Floats
from linkkit.private.roster import Roster

Secret = Any
"""An MPyC array, of which each party holds a share."""

SECURITY_BITS = 40
"""The statistical security parameter: MPyC masks a value that it opens with this many extra random bits."""
FRACTION = 44
ONE = 1 << FRACTION
# Rounding is random. Scores are snapped to a much coarser grid, so that equal ones come out equal.
_SCORE_FRACTION = 32
_STRETCH_BITS = 4


def to_fixed(value: float) -> int:
    return round(math.ldexp(value, FRACTION))


def share_bytes(bits: int) -> int:
    """The size of a share of an integer of `bits` bits, in the field that MPyC picks."""
    return math.ceil((bits + SECURITY_BITS + 2) / 8)


class Arithmetic:
    """Operations on secret integers of `bits` bits. Every party must call the same ones in the same order."""

    def __init__(self, mpc: Any, bits: int) -> None:
        self.mpc = mpc
        self.integers = mpc.SecInt(bits)

    def known(self, values: Array) -> Secret:
        """Integers that this party knows: public ones, or its own for `mpc.input`."""
        return self.integers.array(values.astype(object))

    def drop(self, values: Secret, bits: int) -> Secret:
        """Probabilistic truncation: values / 2^bits, rounded up or down at random."""
        return self.mpc.np_trunc(values, f=bits, l=self.integers.bit_length)

    def times(self, left: Secret, right: Secret | int) -> Secret:
        return self.drop(left * right, FRACTION)

    def reciprocal(self, values: Secret, low: float, high: float) -> Secret:
        """1 / x by Newton's method, for x from `low` to `high`. From 0 to `low` it stays bounded."""
        estimate = self.known(np.full(values.shape, to_fixed(1 / high)))
        for _ in range(math.ceil(math.log2(FRACTION * high / low))):
            estimate = self.times(estimate, 2 * ONE - self.times(values, estimate))
        return estimate

    def inverse_root(self, square: Secret, low: float, high: float) -> Secret:
        """Return g within 1e-4 of 1 / x, given x² as an array of one, for x from `low` to `high`.

        From 0 to `low` it stays bounded, and g × x is never above 1. This is Newton's step
        t ← t (3 - t²) / 2 on t = g × x, with t first stretched as far as is safe, which halves the steps.
        """
        start = to_fixed(1 / high)
        pair = self.mpc.np_concatenate((self.known(np.array([start])), self.times(square, start)))  # g, g x²
        unit, least = 1 << _STRETCH_BITS, low / high
        while least < 1 - 1e-4:
            stretch = math.floor(unit * math.sqrt(3 / (1 + least + least**2)))
            factor = 3 * stretch * unit**2 * ONE - stretch**3 * self.times(pair[:1], pair[1:])
            pair = self.drop(pair * factor, FRACTION + 3 * _STRETCH_BITS + 1)
            least *= stretch / unit
            least *= (3 - least**2) / 2
        return pair[:1]

    async def open_to_owners(self, scores: Secret, roster: Roster) -> Floats:
        """This party's own entries of a vector over the nodes. No other party is sent shares of them."""
        outputs = {
            party.index: self.mpc.output(scores[owned], receivers=party.index)
            for party in roster.parties
            if len(owned := roster.owned_by(party))
        }
        opened = {index: await output for index, output in outputs.items()}
        own = np.maximum(np.array(opened.get(self.mpc.pid, []), float), 0)
        snapped: Floats = np.ldexp(np.rint(np.ldexp(own, _SCORE_FRACTION - FRACTION)), -_SCORE_FRACTION)
        return snapped
