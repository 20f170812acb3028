"""Which earlier list each list is copied from.

Chains of references are limited, so that any list can be read quickly. WebGraph takes the cheapest
reference whose chain has room, which often spends a chain on small savings just before a large one.
Here each choice also counts what it leaves the later lists to save. That is estimated on the forest of
everyone's favourite reference, where the best cut into short chains is a dynamic program, as in
Zuckerli (Versari and others, 2020).
"""

import numpy as np

from linkkit._runtime.arrays import Ints
from linkkit._runtime.jit import kernel


@kernel
def choose_references(sizes: Ints, max_chain: int) -> Ints:
    """The distance from each row to its reference, or 0. `sizes` is what `encode.list_sizes` returns."""
    prospects = _prospects(sizes, max_chain)
    distances, depths = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    for row in range(len(sizes)):
        least = sizes[row, 0] - prospects[row, 0]
        for distance in range(1, min(row + 1, sizes.shape[1])):
            depth = depths[row - distance] + 1
            if depth <= max_chain and sizes[row, distance] - prospects[row, depth] < least:
                least = sizes[row, distance] - prospects[row, depth]
                distances[row], depths[row] = distance, depth
    return distances


@kernel
def _prospects(sizes: Ints, max_chain: int) -> Ints:
    """The most that each row's descendants in the forest can save, by the row's own depth in its chain."""
    prospects = np.zeros((len(sizes), max_chain + 1), np.int64)
    for row in range(len(sizes) - 1, 0, -1):
        favourite = 0
        for distance in range(1, sizes.shape[1]):
            if sizes[row, distance] < sizes[row, favourite]:
                favourite = distance
        saving = sizes[row, 0] - sizes[row, favourite]
        for depth in range(max_chain if favourite else 0):
            prospects[row - favourite, depth] += max(
                saving + prospects[row, depth + 1] - prospects[row, 0], 0
            )
    return prospects
