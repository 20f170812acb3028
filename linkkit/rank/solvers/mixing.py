"""Anderson acceleration of depth one: the mixture of two updates that leaves the least residual in L1.

Least squares would serve the few largest scores, where PageRank's bound counts every node. So the weights
come from iteratively reweighted least squares, on a sample of the nodes.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from linkkit._runtime.arrays import Floats
from linkkit.rank.solvers.matrix import Update
from linkkit.rank.solvers.vectors import BLOCK, blockwise

_SAMPLE_SIZE = 1 << 12
_REWEIGHTINGS = 5


class Totals(NamedTuple):
    residual_norm: float
    residual_sum: float
    correction_sum: float


def best_weights(update: Update, last: Update, residual: Floats, residual_norm: float) -> tuple[float, float]:
    """How much of each update to take. Where the sample says nothing, that is all of the first alone."""
    stride, large = len(residual) // _SAMPLE_SIZE | 1, residual_norm / _SAMPLE_SIZE

    def sample(*parts: Floats) -> Floats:
        """Every large entry, and some small ones that each stand for a stride."""
        is_large = (parts[2] > large) | (parts[2] < -large)
        places, small = np.flatnonzero(is_large), np.flatnonzero(~is_large[::stride]) * stride
        return np.array([np.concatenate([part[places], stride * part[small]]) for part in parts])

    samples = blockwise(sample, update.removed, last.removed, residual, size=4 * BLOCK)
    new, old, target = np.concatenate(samples, axis=1) / residual_norm
    columns, target, changes = np.array([new, old]), target - new, np.zeros(2)
    for _ in range(_REWEIGHTINGS):
        misses = np.abs(target - np.einsum("i,ij", changes, columns))
        weighted = columns / (misses + 0.1 * misses.mean() + 1e-30)
        gram, moments = np.einsum("ik,jk", weighted, columns), np.einsum("ik,k", weighted, target)
        changes = np.linalg.lstsq(gram, moments)[0]
    return 1 + changes[0], changes[1]


def apply_mixture(
    weights: tuple[float, float], update: Update, last: Update, correction: Floats, residual: Floats
) -> Totals:
    """Overwrite `last` with the mixture, add it to the correction, and take it from the residual."""
    parts = blockwise(partial(_apply, *weights), *update, *last, correction, residual)
    return Totals(*map(math.fsum, zip(*parts, strict=True)))


def _apply(new_weight: float, old_weight: float, *parts: Floats) -> Totals:
    added, removed, last_added, last_removed, correction, residual = parts
    for new, old in ((added, last_added), (removed, last_removed)):
        old *= old_weight
        old += new_weight * new
    correction += last_added
    residual -= last_removed
    return Totals(np.abs(residual).sum(), residual.sum(), correction.sum())
