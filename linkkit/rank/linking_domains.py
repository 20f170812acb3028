"""Linking domains: how many other domains link to each page. One site's footer counts once."""

import numpy as np

from linkkit._runtime.arrays import Array, run_starts
from linkkit.graph import Graph, Links
from linkkit.rank.indegree import sum_inlinks


def linking_domains(graph: Graph) -> Array:
    domain = graph.nodes.domains.ids

    def one_per_domain(links: Links) -> Links:
        linking = domain[links.columns]
        foreign = linking != domain[links.rows]
        pairs = np.sort(links.rows[foreign].astype(np.int64) << 32 | linking[foreign])
        pairs = pairs[run_starts(pairs)]
        return Links(pairs >> 32, pairs.astype(np.int32))

    return sum_inlinks(graph, one_per_domain, np.int64)
