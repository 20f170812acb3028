"""HITS on shares: hubs ← A × authorities, scaled to length 1; authorities ← Aᵀ × hubs.

Scale. Unlike PageRank, HITS compares one party's weights with another's. Each party divides its rows by
a power of two of its own, just above their largest singular value, and shares the exponent. From the
exponents comes, in secret, each party's `ratio` to the largest. A is the shared rows times their ratios,
so whatever the weights, its largest singular value squared lies between 1/8 and the number of parties.

Speed. The rounds are fixed beforehand, and the power method is slow when the two largest singular values
are close. So a round starts from the last result pushed on by 3/4 of its last change (Nesterov's
momentum). Each result is still a polynomial in AᵀA times the start, so the limit is the same.

Range. With m parties, hubs have a length of at most 1. So authorities have a length of at most √m, or 2.5 √m
with momentum, and the hubs before scaling at most 2.5 m.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats
from linkkit.private.fixed import FRACTION, ONE, Arithmetic, Secret, to_fixed
from linkkit.private.matrix import SharedMatrix
from linkkit.private.roster import Roster

BITS = 118
"""These bits hold the product of two numbers, with 30 to spare. A share then takes 160 bits."""
TOLERANCES = (1e-8, 1.0)
"""The least and the most that `tol` may be. Below that, rounding alone can change the scores by more."""
# The fraction bits of a matrix entry, and of the factor that scales the hubs.
_ENTRY_BITS = 32
_FACTOR_BITS = 38
_PLAIN_ROUNDS = 4  # before momentum starts
_LEAST = 1 / 8  # the lower bound on the largest singular value squared
# The exponent of a party with no links. It is below any float's, and differences fit in _EXPONENT_BITS.
_NO_LINKS = -2000
_EXPONENT_BITS = 14
_NORM_STEPS = 8


async def hits(
    mpc: Any, roster: Roster, links: csr_array, rounds: int, tol: float
) -> tuple[Floats, Floats] | None:
    """The authorities and hubs of this party's nodes, or None for every party if they have not settled."""
    arithmetic = Arithmetic(mpc, BITS)
    exponent = scale_exponent(links)
    shift = _ENTRY_BITS - exponent
    matrix = await SharedMatrix.pool(arithmetic, roster, lambda rows: np.ldexp(links[rows].toarray(), shift))
    steps = _Steps(arithmetic, matrix, roster, _ratios(arithmetic, exponent))
    before = authorities = await steps.start()
    with progress.task("HITS", rounds) as advance:
        for number in range(rounds):
            # The last round is plain, so that its change is the change of one ordinary step.
            push = 3 if _PLAIN_ROUNDS <= number < rounds - 1 else 0
            quadrupled = 4 * authorities + push * (authorities - before)
            before, authorities = authorities, await steps.step(quadrupled)
            advance(1)
    if not await steps.settled(before, authorities, tol):
        return None
    authorities = steps.summing_to_one(authorities)
    hubs = steps.summing_to_one(await steps.hubs(authorities))
    return await arithmetic.open_to_owners(authorities, roster), await arithmetic.open_to_owners(hubs, roster)


def scale_exponent(links: csr_array) -> int:
    """e such that the largest singular value σ of `links` / 2^e has 1/8 < σ² ≤ 1.

    With no negative entries, the length of (AᵀA)ᵏ 1 lies between σ^2k and √n σ^2k.
    """
    if not links.data.any():
        return _NO_LINKS
    rough = math.frexp(links.data.max())[1]
    scaled = links.copy()
    scaled.data = np.ldexp(links.data, -rough)
    vector = np.ones(links.shape[1])
    for _ in range(_NORM_STEPS):
        vector = scaled.T @ (scaled @ vector)
    return rough + math.ceil(math.log2(np.linalg.norm(vector)) / (2 * _NORM_STEPS))


def _ratios(arithmetic: Arithmetic, exponent: int) -> Secret:
    """2^(e - the largest e) for each party's exponent e, or 0 if that is too small to hold."""
    mpc = arithmetic.mpc
    exponents = mpc.np_concatenate(mpc.input(arithmetic.known(np.array([exponent]))))
    gaps = (mpc.np_amax(exponents, keepdims=True) - exponents).reshape(-1, 1)
    shifts = np.arange(FRACTION + 1)
    return mpc.np_sgn(gaps - shifts, l=_EXPONENT_BITS, EQ=True) @ (ONE >> shifts)


class _Steps:
    def __init__(self, arithmetic: Arithmetic, matrix: SharedMatrix, roster: Roster, ratios: Secret) -> None:
        self._arithmetic, self._matrix, self._ratios = arithmetic, matrix, ratios
        self._squared_ratios = arithmetic.times(ratios, ratios)
        self._owners, self._size, self._parties = roster.owners, len(roster.nodes), len(roster.parties)
        self._membership = (roster.owners == np.arange(self._parties)[:, None]).astype(np.int64)

    async def start(self) -> Secret:
        """The authorities that equal hubs give."""
        hubs = self._arithmetic.times(self._ratios, to_fixed(self._size**-0.5))[self._owners]
        return self._arithmetic.drop(await self._matrix.transposed_times(hubs), _ENTRY_BITS)

    async def step(self, quadrupled: Secret) -> Secret:
        """One HITS step. Its input is four times the authorities, so that momentum needs no truncation."""
        drop, times = self._arithmetic.drop, self._arithmetic.times
        sums = drop(await self._matrix.times(quadrupled), _ENTRY_BITS + 2)  # the hubs, but for their ratios
        squares = drop((sums * self._membership) @ sums, FRACTION)
        square = times(squares, self._squared_ratios).sum(keepdims=True)
        scale = self._arithmetic.inverse_root(square, _LEAST, 2.5 * self._parties)
        # The ratio is applied twice: once to turn the sums into hubs, and once for the rows that they
        # multiply next.
        factors = drop(self._squared_ratios * scale, 2 * FRACTION - _FACTOR_BITS)
        hubs = drop(sums * factors[self._owners], _FACTOR_BITS)
        return drop(await self._matrix.transposed_times(hubs), _ENTRY_BITS)

    async def hubs(self, authorities: Secret) -> Secret:
        sums = self._arithmetic.drop(await self._matrix.times(authorities), _ENTRY_BITS)
        return self._arithmetic.times(sums, self._ratios[self._owners])

    async def settled(self, before: Secret, after: Secret, tol: float) -> bool:
        """Whether √n × the length of the change, which bounds its L1 size, is within `tol` of the sum.

        This one bit is opened to all.
        """
        mpc, change = self._arithmetic.mpc, after - before
        allowed = self._arithmetic.times(after.sum(keepdims=True), to_fixed(tol / math.sqrt(self._size)))
        margin = allowed * allowed - change.reshape(1, -1) @ change
        return not (await mpc.output(mpc.np_sgn(margin, LT=True)))[0]

    def summing_to_one(self, vector: Secret) -> Secret:
        """Scale a vector to sum to 1. A vector of zeros stays zero.

        It must be the converged authorities, or the hubs that those give once they sum to 1.
        """
        total = vector.sum(keepdims=True)
        sign = self._arithmetic.mpc.np_sgn(total)  # momentum can carry a vector over to its negative
        low, high = math.sqrt(_LEAST / self._size), math.sqrt(self._size * self._parties)
        return self._arithmetic.times(vector, sign * self._arithmetic.reciprocal(sign * total, low, high))
