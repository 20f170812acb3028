"""A minimal residual method for `e = r + Me`. It is like restarted GMRES, but in L1.

Stopping the series r + Mr + M²r + ... after k terms is an update that takes r - Mᵏr from the residual.
A round applies the mixture of these, and of the update before, that leaves the least. Keeping that update is
what LGMRES does (Baker, Jessup and Manteuffel 2005).

Least squares would serve the few largest scores, where PageRank's bound counts every node. So the weights
come from iteratively reweighted least squares, on a sample of the nodes.
"""

import math
from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, zeros
from linkkit.rank.solvers.matrix import KrylovBasis, Mixture, Propagator, Solution, Totals
from linkkit.rank.solvers.vectors import BLOCK, l1

# Fitting costs more for each node than a round does, so a small graph has a small sample.
_SMALLEST_SAMPLE, _NODES_PER_SAMPLED, _LARGEST_SAMPLE = 1 << 8, 64, 1 << 12
_MOST_OUTLIERS = 1 << 13
_REWEIGHTINGS = 3
# Large weights would magnify the rounding in the vectors.
_RIDGE = 3e-3


class Mixer:
    """Builds up `correction` round by round. It overwrites the residual that it is given."""

    def __init__(self, links: Propagator, damping: float, residual: Floats) -> None:
        self._links, self._damping, self._residual = links, damping, residual
        self.correction = zeros(len(residual))
        self._solution = Solution(self.correction, residual, zeros(len(residual)), zeros(len(residual)))
        self.residual_norm = l1(residual)
        self._sample_size = min(max(len(residual) // _NODES_PER_SAMPLED, _SMALLEST_SAMPLE), _LARGEST_SAMPLE)
        self._outliers = np.zeros(0, np.int64)
        """Where mixtures have gone wrong, such as on a long cycle that their sample missed."""

    def advance(self, steps: int) -> Totals:
        """Make a round of this many steps. It does at least as well as the plain series is sure to."""
        basis = self._links.propagate(self._residual, self.residual_norm, steps)
        last_update, *_, plain = np.eye(steps + 1)
        totals = self._apply(basis, self._best_weights(basis, plain))
        if totals.residual_norm > self._damping**steps * self.residual_norm:
            self._outliers = np.append(self._large(totals.residual_norm), self._outliers)[:_MOST_OUTLIERS]
            self._apply(basis, -last_update)  # this takes the mixture back
            totals = self._apply(basis, plain)
        self.residual_norm = totals.residual_norm
        return totals

    def _best_weights(self, basis: KrylovBasis, plain: Floats) -> Floats:
        """How much to take of the last update, and of the update for each number of steps."""
        places, counts = self._sample()
        residual, left = self._residual[places], basis.at(places)
        columns = np.vstack([self._solution.removed[places], residual - left]) / self.residual_norm * counts
        target, changes = left[-1] / self.residual_norm * counts, np.zeros_like(plain)
        system = np.vstack([columns, target])
        ridge = _RIDGE * (1 - self._damping) * np.eye(len(system), len(plain))
        for _ in range(_REWEIGHTINGS):
            misses = np.abs(target - np.einsum("i,ij", changes, columns))
            weighted = system / np.sqrt(misses + 0.1 * misses.mean() + 1e-30)
            changes = _least_squares(np.hstack([weighted, ridge]))
        return np.asarray(plain + changes)

    def _sample(self) -> tuple[Ints, Ints]:
        """The large entries, the outliers and some others, and how many entries each stands for."""
        large = np.union1d(self._large(self.residual_norm), self._outliers)
        stride = len(self._residual) // self._sample_size | 1
        small = np.setdiff1d(np.arange(0, len(self._residual), stride), large, assume_unique=True)
        return np.concatenate([large, small]), np.repeat([1, stride], [len(large), len(small)])

    def _large(self, norm: float) -> Ints:
        residual, least = self._residual, norm / self._sample_size

        def large_in(block: slice) -> Ints:
            return np.flatnonzero((residual[block] > least) | (residual[block] < -least)) + int(block.start)

        return np.concatenate(list(resources.imap(large_in, spans(len(residual), 4 * BLOCK))))

    def _apply(self, basis: KrylovBasis, weights: Floats) -> Totals:
        """Add a mixture to the correction, take it from the residual, and keep it as the last update."""
        # A term of the series is in every update that stops after it.
        of_terms = np.append(np.cumsum(weights[:0:-1])[::-1], 0)
        mixture = Mixture(float(weights[0]), float(of_terms[0]), of_terms[1:], -weights[1:])
        blocks = spans(len(self._residual), 2 * BLOCK)
        parts = resources.imap(partial(basis.update, self._solution, mixture), blocks)
        return Totals(*map(math.fsum, zip(*parts, strict=True)))


def _least_squares(rows: Floats) -> Floats:
    """The weights that bring the other rows nearest to the last. The rows are overwritten.

    This is modified Gram-Schmidt. The normal equations would lose the small differences between steps at a
    high damping, and LAPACK's last bits depend on its threads.
    """
    triangle = np.zeros((len(rows) - 1, len(rows)))
    for number, row in enumerate(rows[:-1]):
        products = np.einsum("ij,j", rows[number:], row)
        triangle[number, number:] = products / products[0]
        rows[number + 1 :] -= triangle[number, number + 1 :, None] * row
    return np.asarray(np.linalg.solve(triangle[:, :-1], triangle[:, -1]))
