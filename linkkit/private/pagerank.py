"""PageRank on shares: x ← d Pᵀ x + (1 - d) / n, from uniform.

Each owner divides its own rows by their sums before sharing them, and gives a page without links a
uniform row. So the scale of the weights never enters, and all values lie between 0 and 1.

A step shrinks any error by d. With k rounds and b bits for each entry of d P, the L1 error is thus at
most 2 dᵏ + n 2^-(b + 1) / (1 - d), for every graph; k and b are chosen from that.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from linkkit._runtime import progress
from linkkit._runtime.arrays import Floats
from linkkit.errors import UsageError
from linkkit.private import MAX_DAMPING
from linkkit.private.fixed import Arithmetic, to_fixed
from linkkit.private.matrix import SharedMatrix
from linkkit.private.roster import Roster

BITS = 86
"""These bits hold a score times a matrix entry, at the largest sizes. A share then takes 128 bits."""
_ROUNDS_ERROR = 5e-5
_ENTRIES_ERROR = 2e-5
_LEAST_ENTRY_BITS = 28  # on a small graph, more digits cost next to nothing


def rounds_for(damping: float) -> int:
    """How many rounds are enough for any graph."""
    if not 0 <= damping <= MAX_DAMPING:
        raise UsageError(f"`damping` must be from 0 to {MAX_DAMPING} in a private run, not {damping}")
    return math.ceil(math.log(_ROUNDS_ERROR / 2, damping)) if damping else 1


def entry_bits(nodes: int, damping: float) -> int:
    return max(_LEAST_ENTRY_BITS, math.ceil(math.log2(nodes / (2 * (1 - damping) * _ENTRIES_ERROR))))


async def pagerank(mpc: Any, roster: Roster, links: csr_array, damping: float, rounds: int) -> Floats:
    """The scores of this party's nodes. `links` holds its rows of the whole graph's matrix."""
    arithmetic, size = Arithmetic(mpc, BITS), len(roster.nodes)
    bits = entry_bits(size, damping)
    scale = math.ldexp(damping, bits)
    matrix = await SharedMatrix.pool(arithmetic, roster, lambda rows: scale * _transitions(links[rows]))
    scores = arithmetic.known(np.full(size, to_fixed(1 / size)))
    with progress.task("PageRank", rounds) as advance:
        for _ in range(rounds):
            followed = arithmetic.drop(await matrix.transposed_times(scores), bits)
            scores = followed + to_fixed((1 - damping) / size)
            advance(1)
    return await arithmetic.open_to_owners(scores, roster)


def _transitions(links: csr_array) -> Floats:
    weights: Floats = links.toarray()
    weights[~weights.any(axis=1)] = 1
    weights /= weights.max(axis=1, keepdims=True)  # or the sum might overflow
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
