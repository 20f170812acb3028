"""Fitting the weights: each page's share of all value is taken to be proportional to exp(score).

That is Poisson regression without its intercept. It is convex, the unit of value does not matter, and
ordering by the score orders by expected value, which is what a selection under a budget should do.
"""

from collections.abc import Mapping

import numpy as np

from linkkit._runtime.arrays import Floats, Ints
from linkkit.errors import NotConvergedError
from linkkit.evaluate.learn.model import Model, Term

MAX_UNVALUED = 200_000
"""If more pages than this have no value, a sample is used in their place."""
_RIDGE = 1.0
"""The ridge penalty. Link scores are nearly collinear, so without it they get large weights that cancel."""
_DECIMALS = 4


def fit(signals: Mapping[str, Floats], worth: Floats, pages: Ints) -> Model:
    """Learn from these pages alone. A signal that does not vary among them is left out."""
    labels, unvalued = pages[worth[pages] > 0], pages[worth[pages] == 0]
    scales = {name: scale for name, values in signals.items() if (scale := _scale(values[pages]))}
    if not scales:
        return {}
    sample = np.random.default_rng(0).choice(unvalued, min(len(unvalued), MAX_UNVALUED), replace=False)
    rows = np.concatenate([labels, sample])
    stands_for = np.repeat([1, len(unvalued) / max(1, len(sample))], [len(labels), len(sample)])
    matrix = np.array([scale.of(signals[name][rows]) for name, scale in scales.items()])
    weights = _minimise(matrix, worth[rows] / worth[rows].sum(), stands_for, _RIDGE / len(labels))
    return {
        name: Term(round(float(weight), _DECIMALS) + 0.0, scale.mean, scale.deviation)
        for (name, scale), weight in zip(scales.items(), weights, strict=True)
    }


def _scale(values: Floats) -> Term | None:
    """Standardise a signal: the term that gives these values a mean of 0 and a standard deviation of 1."""
    known = values[np.isfinite(values)]
    if not len(known) or known.min() == known.max() or not known.std():
        return None
    return Term(1, float(f"{known.mean():.10g}"), float(f"{known.std():.6g}"))


def _minimise(matrix: Floats, shares: Floats, stands_for: Floats, ridge: float) -> Floats:
    """Find the weights that minimise cross-entropy. Unlike BLAS, `einsum` does not depend on threads."""
    from scipy.optimize import minimize

    observed = np.einsum("sp,p", matrix, shares)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores = np.einsum("sp,s", matrix, weights)
        masses = stands_for * np.exp(scores - scores.max())
        loss = (
            np.log(masses.sum()) + scores.max() - (weights * observed).sum() + ridge / 2 * (weights**2).sum()
        )
        return loss, np.einsum("sp,p", matrix, masses / masses.sum()) - observed + ridge * weights

    start = np.zeros(len(matrix))
    result = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-7}
    )
    if np.abs(result.jac).max() > 1e-4:
        raise NotConvergedError("the weights have not settled; leave out a feature that has extreme values")
    return np.asarray(result.x)
