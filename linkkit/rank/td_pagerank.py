"""Trans-domain PageRank: personalised PageRank that teleports to the pages that other domains link to.

Plain PageRank gives every page the same teleport weight, so a site gains rank by having many pages. Here
nothing that one domain does alone can raise its share of the teleport:

- Most of it goes to pages in proportion to the square of their linking domains. A domain whose best page
  has k of them gets at most k³ in all, so a few accomplices cannot lift a farm by linking to all its pages.
- The rest is shared equally among the domains, and within each equally among its pages.
"""

from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Floats, Ints, spans, zeros
from linkkit.graph import Graph
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.rank.linking_domains import linking_domains
from linkkit.rank.pagerank import pagerank
from linkkit.rank.solvers.vectors import BLOCK, blockwise, elementwise

ENDORSED_SHARE = 0.8


class DomainTotals(NamedTuple):
    """For each domain: its pages, and the maximum and the sum of squares of their linking domains."""

    pages: Floats
    most: Floats
    squares: Floats

    @classmethod
    def of_pages(cls, linking: Ints, domains: Ints, count: int) -> Self:
        totals = cls(zeros(count), zeros(count), zeros(count))
        for block in spans(len(linking), BLOCK):
            counts = linking[block].astype(float)
            totals._add(cls(np.ones(len(counts)), counts, counts**2), domains[block])
        return totals

    def grouped(self, groups: Ints, count: int) -> Self:
        """The totals of `count` groups of these rows."""
        totals = type(self)(zeros(count), zeros(count), zeros(count))
        totals._add(self, groups)
        return totals

    def _add(self, rows: Self, groups: Ints) -> None:
        np.add.at(self.pages, groups, rows.pages)
        np.maximum.at(self.most, groups, rows.most)
        np.add.at(self.squares, groups, rows.squares)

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
    endorsement = sum(blockwise(lambda *columns: float(DomainTotals(*columns).endorsement.sum()), *totals))
    return elementwise(
        lambda counts, ids: teleport_shares(counts, ids, totals, endorsement, len(domains)),
        linking,
        domains.ids,
    )


def teleport_shares(
    linking: Ints, domains: Ints, totals: DomainTotals, endorsement: float, domain_count: int
) -> Floats:
    """Some pages' shares of the teleport, given the whole graph's endorsement and number of domains."""
    own = DomainTotals(*(column[domains] for column in totals))
    per_square = ENDORSED_SHARE / endorsement * own.endorsement / np.maximum(own.squares, 1)
    return np.asarray(per_square * linking**2 + (1 - ENDORSED_SHARE) / domain_count / own.pages)
