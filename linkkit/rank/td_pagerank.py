"""Trans-domain PageRank: personalised PageRank whose teleport goes by what other domains link to.

Plain PageRank gives every page a teleport weight of 1, so a site gains rank just by having many pages.
Two changes make the weights depend on what no domain can do alone:

- A page gains weight for each ordered pair of other domains that link to it. One link is easy to come by,
  and counts only as it does in PageRank. Two that agree are a recommendation.
- A domain's total weight is capped by the square of the number of domains that link to it. So a farm
  gains nothing by growing, while a large site that a few others link to still counts in full.
"""

from typing import Any

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, zeros
from linkkit.graph import Graph, Links
from linkkit.graph.assemble import assemble
from linkkit.rank.linking_domains import one_per_domain
from linkkit.rank.pagerank import pagerank
from linkkit.rank.solvers.vectors import BLOCK, elementwise

# How many ordinary pages a recommendation is worth, and the unit of the cap. Much less would starve large
# sites that few others link to. Much more would let a farm with one accomplice count thousands of pages.
RECOMMENDATION = 500
# A domain that none links to, such as a seed's, has the cap that this many linking domains would give.
_FEWEST_LINKING = 0.5


def td_pagerank(graph: Graph, **parameters: Any) -> Floats:
    """Each node's score. It takes `pagerank`'s parameters, and equals it if no link joins two domains."""
    return pagerank(graph, seeds=_teleport(graph), **parameters)


def page_weights(linking: Ints) -> Floats:
    """Pages' teleport weights before the cap, given how many other domains link to each."""
    return np.asarray(1 + RECOMMENDATION * linking * (linking - 1.0))


def kept_shares(weights: Floats, linking: Ints) -> Floats:
    """The share of its weight that each domain keeps under its cap, given how many others link to it."""
    return np.asarray(np.minimum(1, RECOMMENDATION * np.maximum(linking, _FEWEST_LINKING) ** 2 / weights))


def _teleport(graph: Graph) -> Floats | None:
    domains, inlinks = graph.nodes.domains, graph.inlinks
    weights, totals = zeros(graph.node_count), zeros(len(domains))

    def weigh(block: slice) -> Links:
        """Fill in a block's weights, and return the links into it as links between domains."""
        pairs = one_per_domain(domains.ids, inlinks.links_in(block))
        weights[block] = page_weights(
            np.bincount(pairs.rows - block.start, minlength=block.stop - block.start)
        )
        return pairs._replace(rows=domains.ids[pairs.rows])

    between = assemble(resources.imap(weigh, inlinks.blocks()), len(domains))
    if not between.link_count:
        return None
    for block in spans(graph.node_count, BLOCK):
        np.add.at(totals, domains.ids[block], weights[block])
    kept = elementwise(
        lambda total, start, stop: kept_shares(total, stop - start),
        *(totals, between.offsets[:-1], between.offsets[1:]),
    )
    return elementwise(lambda own, ids: own * kept[ids], weights, domains.ids, out=weights)
