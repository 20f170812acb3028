"""A minimal residual method for `e = r + Me`. It is like restarted GMRES, but in L1.

Stopping the series r + Mr + M²r + ... after k terms is an update that takes r - Mᵏr from the residual.
A round applies the mixture of these, and of the update before, that leaves the least. Keeping that update is
what LGMRES does (Baker, Jessup and Manteuffel 2005).

Least squares would serve the few largest scores, where PageRank's bound counts every node. So the weights
come from iteratively reweighted least squares, on a sample of the nodes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, zeros
from linkkit._runtime.jit import kernel
from linkkit.rank.solvers.matrix import LinkMatrix
from linkkit.rank.solvers.propagator import TunedPropagator
from linkkit.rank.solvers.sums import is_large
from linkkit.rank.solvers.transition import Transition
from linkkit.rank.solvers.vectors import BLOCK, l1

MOST_STEPS = 12
"""A longer round needs fewer passes in all, but each of its steps keeps a vector."""
# Fitting costs more for each node than a round does, so a small graph has a small sample.
_SMALLEST_SAMPLE, _NODES_PER_SAMPLED, _LARGEST_SAMPLE = 1 << 8, 256, 1 << 12
_MOST_OUTLIERS = 1 << 13
_REWEIGHTINGS = 3
# Large weights would magnify the rounding in the vectors.
_RIDGE = 3e-3


Propagator = Callable[[Floats, float, Floats], None]
"""Given a vector x and its L1 norm, it fills the rows of an array with Mx, M²x and so on."""


class Totals(NamedTuple):
    residual_norm: float
    residual_sum: float
    correction_sum: float


class _Vectors(NamedTuple):
    correction: Floats
    residual: Floats
    added: Floats
    removed: Floats
    """What the last update added to the correction, and what it removed from the residual."""
    steps: Floats
    """A row for each step of a round: Mr, M²r and so on."""


class _Mixture(NamedTuple):
    """An update, as a weighted sum of the last update, the residual and the steps."""

    of_last: float
    of_residual: float
    of_steps: Floats
    """A row of weights for what is added, and a row for what is removed."""


def propagator_for(walk: Transition) -> Propagator:
    if is_large(walk.links):
        return TunedPropagator(walk)
    matrix, sources = LinkMatrix(walk.links, walk.is_source), np.flatnonzero(walk.is_source)

    def propagate(mass: Floats, _norm: float, vectors: Floats) -> None:
        for vector in vectors:
            mass = vector[:] = matrix.times(mass * walk.shares)[sources]

    return propagate


class Mixer:
    """Builds up `correction` round by round. It overwrites the residual that it is given."""

    def __init__(self, walk: Transition, propagate: Propagator, residual: Floats) -> None:
        count = len(residual)
        self._propagate, self._damping, self._residual = propagate, walk.damping, residual
        self._update = _update_by_kernel if is_large(walk.links) else _update
        steps, self.correction = zeros(MOST_STEPS * count).reshape(MOST_STEPS, count), zeros(count)
        self._vectors = _Vectors(self.correction, residual, zeros(count), zeros(count), steps)
        self.residual_norm = l1(residual)
        self._sample_size = min(max(count // _NODES_PER_SAMPLED, _SMALLEST_SAMPLE), _LARGEST_SAMPLE)
        self._outliers = np.zeros(0, np.int64)
        """Where mixtures have gone wrong, such as on a long cycle that their sample missed."""

    def advance(self, steps: int) -> Totals:
        """Make a round of this many steps. It does at least as well as the plain series is sure to."""
        self._propagate(self._residual, self.residual_norm, self._vectors.steps[:steps])
        last_update, *_, plain = np.eye(steps + 1)
        totals = self._apply(self._best_weights(plain))
        if totals.residual_norm > self._damping**steps * self.residual_norm:
            self._outliers = np.append(self._large(totals.residual_norm), self._outliers)[:_MOST_OUTLIERS]
            self._apply(-last_update)  # this takes the mixture back
            totals = self._apply(plain)
        self.residual_norm = totals.residual_norm
        return totals

    def _best_weights(self, plain: Floats) -> Floats:
        """How much to take of the last update, and of the update for each number of steps."""
        places, counts = self._sample()
        residual, left = self._residual[places], self._vectors.steps[: len(plain) - 1].take(places, axis=1)
        columns = np.vstack([self._vectors.removed[places], residual - left]) / self.residual_norm * counts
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
            return np.flatnonzero(np.abs(residual[block]) > least) + int(block.start)

        return np.concatenate(list(resources.imap(large_in, spans(len(residual), 2 * BLOCK))))

    def _apply(self, weights: Floats) -> Totals:
        """Add a mixture to the correction, take it from the residual, and keep it as the last update."""
        weights = np.append(weights, np.zeros(MOST_STEPS + 1 - len(weights)))
        # A term of the series is in every update that stops after it.
        of_terms = np.append(np.cumsum(weights[:0:-1])[::-1], 0)
        mixture = _Mixture(weights[0], of_terms[0], np.array([of_terms[1:], -weights[1:]]))
        blocks = ((block.start, block.stop) for block in spans(len(self._residual), 2 * BLOCK))
        parts = resources.imap(partial(self._update, self._vectors, mixture), blocks)
        return Totals(*map(math.fsum, zip(*parts, strict=True)))


def _update(vectors: _Vectors, mixture: _Mixture, block: tuple[int, int]) -> tuple[float, float, float]:
    """Apply a mixture to a block of the vectors, and return that block's `Totals`."""
    correction, residual, added, removed, steps = (vector[..., slice(*block)] for vector in vectors)
    for part, weights in zip((added, removed), mixture.of_steps, strict=True):
        part *= mixture.of_last
        part += mixture.of_residual * residual + np.einsum("i,ij", weights, steps)
    correction += added
    residual -= removed
    return np.abs(residual).sum(), residual.sum(), correction.sum()


@kernel
def _update_by_kernel(
    vectors: _Vectors, mixture: _Mixture, block: tuple[int, int]
) -> tuple[float, float, float]:
    correction, residual, added, removed, steps = vectors
    residual_norm = residual_sum = correction_sum = 0.0
    for place in range(np.uint64(block[0]), np.uint64(block[1])):
        own = mixture.of_residual * residual[place]
        plus, minus = mixture.of_last * added[place] + own, mixture.of_last * removed[place] + own
        for step in range(MOST_STEPS):
            plus += mixture.of_steps[0, step] * steps[step, place]
            minus += mixture.of_steps[1, step] * steps[step, place]
        added[place], removed[place] = plus, minus
        correction[place], residual[place] = correction[place] + plus, residual[place] - minus
        residual_norm += abs(residual[place])
        residual_sum += residual[place]
        correction_sum += correction[place]
    return residual_norm, residual_sum, correction_sum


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
