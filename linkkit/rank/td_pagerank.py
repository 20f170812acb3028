"""Trans-domain PageRank: personalised PageRank that teleports to the pages that other domains link to.

Plain PageRank gives every page the same teleport weight, so a site gains rank by having many pages. Here
nothing that one domain does alone can raise its share of the teleport:

- Most of it goes to pages in proportion to the square of their linking domains. A domain whose best page
  has k of them gets at most k³ in all, so a few accomplices cannot lift a farm by linking to all its pages.
- The rest is shared equally among the domains, and within each equally among its pages.
"""

from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Floats, Ints
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.linking_domains import linking_domains
from linkkit.rank.pagerank import pagerank

ENDORSED_SHARE = 0.8


class DomainTotals(NamedTuple):
    """For each domain: its pages, and the maximum and the sum of squares of their linking domains."""

    pages: Floats
    most: Floats
    squares: Floats

    @classmethod
    def of_pages(cls, linking: Ints, domains: Ints, count: int) -> Self:
        counts = linking.astype(float)
        return cls(np.ones(len(counts)), counts, counts**2).grouped(domains, count)

    def grouped(self, groups: Ints, count: int) -> Self:
        """The totals of `count` groups of these rows."""
        most = np.zeros(count)
        np.maximum.at(most, groups, self.most)
        return type(self)(
            np.bincount(groups, self.pages, count), most, np.bincount(groups, self.squares, count)
        )

    @property
    def endorsement(self) -> Floats:
        return np.minimum(self.squares, self.most**3)


def td_pagerank(
    graph: Graph,
    *,
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    iterations: int | None = None,
    max_iterations: int | None = None,
) -> Floats:
    """With no link between domains, this is `pagerank`."""
    return pagerank(
        graph,
        damping=damping,
        tol=tol,
        iterations=iterations,
        max_iterations=max_iterations,
        seeds=_teleport(graph),
    )


def _teleport(graph: Graph) -> Floats | None:
    linking, domains = linking_domains(graph), graph.nodes.domains
    if not linking.any():
        return None
    totals = DomainTotals.of_pages(linking, domains.ids, len(domains))
    return teleport_shares(linking, domains.ids, totals, float(totals.endorsement.sum()), len(domains))


def teleport_shares(
    linking: Ints, domains: Ints, totals: DomainTotals, endorsement: float, domain_count: int
) -> Floats:
    """Some pages' shares of the teleport, given the whole graph's endorsement and number of domains."""
    per_square = ENDORSED_SHARE / endorsement * totals.endorsement / np.maximum(totals.squares, 1)
    per_page = (1 - ENDORSED_SHARE) / domain_count / totals.pages
    return np.asarray(per_square[domains] * linking**2 + per_page[domains])
