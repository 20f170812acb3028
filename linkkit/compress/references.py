"""Which earlier list each list is copied from.

Chains of references are limited in length, so that any list can be read quickly. WebGraph greedily takes the
cheapest reference whose chain has room, which can use up a chain on small savings just before a large one.
Here each choice also counts what later lists can then still save. As in Zuckerli (Versari and others, 2020),
that is estimated by dynamic programming on the forest in which each list points to its best reference.
"""

import numpy as np

from linkkit._runtime.arrays import Ints
from linkkit._runtime.jit import kernel


def choose_references(sizes: Ints, max_chain: int) -> Ints:
    """The distance from each row to its reference, or 0, given its size in bits at each distance."""
    savings = np.zeros((len(sizes), max_chain + 1), np.int64)
    distances, depths = np.zeros((2, len(sizes)), np.int64)
    _add_future_savings(sizes, max_chain, savings)
    _choose(sizes, max_chain, savings, distances, depths)
    return np.asarray(distances)


@kernel
def _choose(sizes: Ints, max_chain: int, savings: Ints, distances: Ints, depths: Ints) -> None:
    for row in range(len(sizes)):
        least = sizes[row, 0] - savings[row, 0]
        for distance in range(1, min(row + 1, sizes.shape[1])):
            depth = depths[row - distance] + 1
            if depth <= max_chain and sizes[row, distance] - savings[row, depth] < least:
                least = sizes[row, distance] - savings[row, depth]
                distances[row], depths[row] = distance, depth


@kernel
def _add_future_savings(sizes: Ints, max_chain: int, savings: Ints) -> None:
    """The most that each row's descendants in the forest can save, by the row's own depth in its chain."""
    for row in range(len(sizes) - 1, 0, -1):
        best = 0
        for distance in range(1, sizes.shape[1]):
            if sizes[row, distance] < sizes[row, best]:
                best = distance
        saving = sizes[row, 0] - sizes[row, best]
        for depth in range(max_chain if best else 0):
            savings[row - best, depth] += max(saving + savings[row, depth + 1] - savings[row, 0], 0)
