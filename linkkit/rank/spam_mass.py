"""Relative spam mass (Gyöngyi, Berkhin, Garcia-Molina and Pedersen, VLDB 2006).

PageRank is a sum of contributions, one from each page at which a walk can start. A node's mass is the share
of its PageRank that comes from walks that do not start at a page known to be good.
"""

import numpy as np

from linkkit._runtime.arrays import Floats
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.pagerank import pagerank
from linkkit.rank.solvers.transition import has_outlinks
from linkkit.rank.solvers.vectors import elementwise, selected, total

# A mass is a difference of two solutions, so further decimals are the solver's noise.
_DECIMALS = 9


def spam_mass(
    graph: Graph,
    *,
    seeds: Floats | None = None,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    max_iterations: int | None = None,
) -> tuple[Floats, Floats]:
    """Each node's mass, from 0 to 1, and its PageRank. The good pages are those with a weight in `seeds`."""
    if seeds is None:
        raise UsageError("spam-mass needs `seeds`, the pages that are known to be good")
    is_good, is_source = elementwise(lambda weights: weights > 0, seeds), has_outlinks(graph)

    def solve(teleport: Floats | None) -> tuple[Floats, float]:
        """The scores, and the share of their steps that are teleports."""
        scores = pagerank(graph, damping=damping, tol=tol, max_iterations=max_iterations, seeds=teleport)
        return scores, 1 - damping * total(selected(scores, is_source))

    (scores, restarts), (trusted, trusted_restarts) = solve(None), solve(is_good)
    good_share = is_good.mean()

    def mass(trusted: Floats, scores: Floats) -> Floats:
        # Each solution sums to 1, so the two are on different scales. Dividing by the share of teleports
        # gives the expected visits of a single walk, which are additive.
        from_good = good_share * (trusted / trusted_restarts) / (scores / restarts)
        return np.asarray(np.round(np.clip(1 - from_good, 0, 1), _DECIMALS))

    return elementwise(mass, trusted, scores, out=trusted), scores
