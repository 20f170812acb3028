"""Trans-domain indegree (Fetterly, Craswell and Vinay, SIGIR 2009): inlinks from other domains."""

import numpy as np

from linkkit._runtime.arrays import Array
from linkkit.graph import Graph
from linkkit.rank.indegree import sum_inlinks


def td_indegree(graph: Graph) -> Array:
    domain = graph.nodes.domains.ids
    return sum_inlinks(
        graph,
        lambda links: links.take(domain[links.rows] != domain[links.columns]),
        np.int64 if graph.inlinks.weights is None else float,
    )
