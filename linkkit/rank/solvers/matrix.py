"""The link matrix as the solvers see it, and the plain way to multiply by it.

The matrix has a row for every node, which holds its inlinks, and a column for every *linker*: a node with
outlinks. No weight is over 1. Its products give the same bits on any number of threads.
"""

import math
from collections.abc import Iterable
from typing import Protocol

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats
from linkkit.graph import Adjacency

# In links plus ten for each node. Reading a graph of this size from text has loaded numba already.
TUNED_SIZE = 4_000_000
_BLOCK_LINKS = 1 << 17


class Matrix(Protocol):
    def times(self, values: Floats) -> Floats:
        """For each node, the sum of the values of the linkers that link to it."""

    def transposed_times(self, values: Floats) -> Floats:
        """For each linker, the sum of the values of the nodes that it links to."""


class Walker(Protocol):
    stride: int
    """How many steps are worth taking in one call."""

    def walk(self, mass: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        """Move mass among the linkers: at each step, every link carries its source's share of it.

        Returns all the mass that left each linker, and by how much the mass that is there has dropped.
        """


class PlainMatrix:
    """Both of the above, in numpy. Sums are pairwise, so even a huge row is right to a few bits."""

    stride = 4

    def __init__(self, inlinks: Adjacency, is_linker: Bools) -> None:
        self._links, self._linkers = inlinks, np.flatnonzero(is_linker)
        self._blocks = inlinks.blocks(_BLOCK_LINKS)

    def times(self, values: Floats) -> Floats:
        links = self._links
        everyones, sums = np.zeros(links.node_count), np.zeros(links.node_count)
        everyones[self._linkers] = values

        def add_up(block: slice) -> None:
            offsets = links.offsets[block.start : block.stop + 1]
            span = slice(offsets[0], offsets[-1])
            terms = everyones.take(links.indices[span], mode="wrap")  # the quickest mode; nothing wraps
            if links.weights is not None:
                terms *= links.weights[span]
            filled = np.flatnonzero(offsets[:-1] < offsets[1:])
            sums[block][filled] = np.add.reduceat(terms, offsets[filled] - span.start)

        resources.run_all(add_up, self._blocks)
        return sums

    def transposed_times(self, values: Floats) -> Floats:
        # These sums cannot be pairwise, so they are made in integers, which are exact in any order.
        links, scale, sums = self._links, scale_for(l1(values)), np.zeros(self._links.node_count, np.int64)
        for block in self._blocks:
            offsets = links.offsets[block.start : block.stop + 1]
            span = slice(offsets[0], offsets[-1])
            terms = np.repeat(np.rint(values[block] * scale).astype(np.int64), np.diff(offsets))
            if links.weights is not None:
                terms = np.rint(terms * links.weights[span]).astype(np.int64)
            np.add.at(sums, links.indices[span], terms)
        return sums[self._linkers] / scale

    def walk(self, mass: Floats, shares: Floats, steps: int) -> tuple[Floats, Floats]:
        moved = mass
        for _ in range(steps - 1):
            moved = mass + self.times(moved * shares)[self._linkers]
        return moved, moved - self.times(moved * shares)[self._linkers]


def matrix_for(inlinks: Adjacency, is_linker: Bools) -> Matrix:
    if _deserves_tuning(inlinks):
        from linkkit.rank.solvers.runs import RunMatrix

        return RunMatrix(inlinks, is_linker)
    return PlainMatrix(inlinks, is_linker)


def walker_for(inlinks: Adjacency, is_linker: Bools) -> Walker:
    if _deserves_tuning(inlinks):
        from linkkit.rank.solvers.runs import RunWalker

        return RunWalker(inlinks, is_linker)
    return PlainMatrix(inlinks, is_linker)


def _deserves_tuning(links: Adjacency) -> bool:
    return links.weights is None and links.link_count + 10 * links.node_count >= TUNED_SIZE


def scale_for(norm: float) -> float:
    """A power of two that brings this norm just under 2**62, so that sums fit in 64-bit integers."""
    return math.ldexp(1, min(62 - math.frexp(norm)[1], 1000))


def dot(left: Floats, right: Floats) -> float:
    """Not BLAS's, whose last bits depend on its threads."""
    return float(np.einsum("i,i", left, right))


def l1(values: Floats) -> float:
    return float(np.abs(values).sum())


def combine(weights: Iterable[float], vectors: Iterable[Floats]) -> Floats:
    """The weighted sum. There may be more vectors than weights."""
    terms = (weight * vector for weight, vector in zip(weights, vectors, strict=False))
    total = next(terms)
    for term in terms:
        total += term
    return total
