"""Fitting the weights: each page's share of all value is taken to be proportional to exp(score).

That is Poisson regression without its intercept. It is convex, the unit of value does not matter, and
ordering by the score orders by expected value, which is what a selection under a budget should do.
For a run the shares are taken within each query, which is ListNet's loss (Cao and others, 2007).
"""

import math
from collections.abc import Mapping

import numpy as np

from linkkit._runtime.arrays import Floats, Ints, run_starts
from linkkit.errors import NotConvergedError
from linkkit.evaluate.learn import TEXT
from linkkit.evaluate.learn.model import Model, Term

MAX_UNVALUED = 200_000
"""If more pages than this have no value, a sample is used in their place."""
_RIDGE = 1.0
"""The ridge penalty. Link scores are nearly collinear, so without it they get large weights that cancel."""
_DECIMALS = 4


def fit(signals: Mapping[str, Floats], worth: Floats, pages: Ints) -> Model:
    """Learn from these pages alone. A signal that does not vary among them is left out."""
    labels, unvalued = pages[worth[pages] > 0], pages[worth[pages] == 0]
    if not (scales := _scales(signals, pages)):
        return {}
    sample = np.random.default_rng(0).choice(unvalued, min(len(unvalued), MAX_UNVALUED), replace=False)
    rows = np.concatenate([labels, sample])
    stands_for = np.repeat([1, len(unvalued) / max(1, len(sample))], [len(labels), len(sample)])
    matrix = np.array([scale.of(signals[name][rows]) for name, scale in scales.items()])
    shares, one_group = worth[rows] / worth[rows].sum(), np.zeros(1, int)
    return _model(scales, _minimise(matrix, shares, stands_for, one_group, _RIDGE / len(labels)))


def fit_by_query(signals: Mapping[str, Floats], gains: Floats, queries: Ints) -> Model:
    """Learn from the queries that have a relevant result. Each query counts alike, as in mean NDCG."""
    totals = np.bincount(queries, gains)[queries]
    rows = np.flatnonzero(totals)
    if not (scales := _scales(signals, rows)):
        return {}
    matrix = np.array([scale.of(signals[name][rows]) for name, scale in scales.items()])
    starts = np.flatnonzero(run_starts(queries[rows]))
    shares = gains[rows] / totals[rows] / len(starts)
    # Among many signals, some seem to help a few queries by chance. A lasso leaves those at 0. Its strength
    # is about what the luckiest of them gains, so it grows with the signals and falls with the queries.
    is_optional = np.array([name != TEXT for name in scales])
    lasso = is_optional * math.sqrt(math.log(max(is_optional.sum(), 1)) / (2 * len(starts)))
    return _model(scales, _minimise(matrix, shares, np.ones(len(rows)), starts, _RIDGE / len(starts), lasso))


def _model(scales: Model, weights: Floats) -> Model:
    return {
        name: Term(round(float(weight), _DECIMALS) + 0.0, scale.mean, scale.deviation)
        for (name, scale), weight in zip(scales.items(), weights, strict=True)
    }


def _scales(signals: Mapping[str, Floats], rows: Ints) -> Model:
    """For each signal that varies in these rows, the term that gives it a mean of 0 and a deviation of 1."""
    scales = {}
    for name, values in signals.items():
        known = values[rows][np.isfinite(values[rows])]
        if len(known) and known.min() < known.max() and known.std():
            scales[name] = Term(1, float(f"{known.mean():.10g}"), float(f"{known.std():.6g}"))
    return scales


def _minimise(
    matrix: Floats, shares: Floats, stands_for: Floats, starts: Ints, ridge: float, lasso: Floats | float = 0
) -> Floats:
    """The weights that minimise the mean cross-entropy of the groups of pages that begin at `starts`."""
    from scipy.optimize import minimize

    observed = np.einsum("sp,p", matrix, shares)  # unlike BLAS, einsum does not depend on threads
    sizes, count = np.diff(starts, append=len(shares)), len(matrix)

    def loss_and_gradient(parts: Floats) -> tuple[float, Floats]:
        """A weight is the difference of two parts that are not negative, which makes the lasso smooth."""
        weights, magnitudes = parts[:count] - parts[count:], parts[:count] + parts[count:]
        scores = np.einsum("sp,s", matrix, weights)
        peaks = np.maximum.reduceat(scores, starts)
        masses = stands_for * np.exp(scores - np.repeat(peaks, sizes))
        totals = np.add.reduceat(masses, starts)
        penalty = (ridge / 2 * weights**2 + lasso * magnitudes).sum()
        loss = (np.log(totals) + peaks).mean() - (weights * observed).sum() + penalty
        expected = np.einsum("sp,p", matrix, masses / np.repeat(totals * len(starts), sizes))
        gradient = expected - observed + ridge * weights
        return loss, np.concatenate([lasso + gradient, lasso - gradient])

    start, bounds, options = np.zeros(2 * count), [(0, None)] * (2 * count), {"ftol": 0, "gtol": 1e-7}
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    if np.abs(np.minimum(result.jac, result.x)).max() > 1e-4:
        raise NotConvergedError("the weights have not settled; leave out a feature that has extreme values")
    return np.asarray(result.x[:count] - result.x[count:])
