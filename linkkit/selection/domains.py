"""A row per domain, to find the ones that need a cap: many pages or hosts, and few supporters."""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import run_starts
from linkkit.errors import UsageError
from linkkit.graph import Flag, Graph
from linkkit.rank import ScoreOptions
from linkkit.rank.scoring import best_first, round_digits, score_columns
from linkkit.selection.caps import domain_score


def domain_table(graph: Graph, by: str = "pagerank") -> pa.Table:
    """Sorted by one column, highest first; by `domain`, in node order."""
    domains = graph.nodes.domains

    def per_domain(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(domains.ids, weights, len(domains))

    pages, supporters = per_domain(None), domain_score(graph, "linking-domains")
    hosts = per_domain(run_starts(graph.nodes.hosts.ids)).astype(np.int64)
    columns = {
        "pages": pages,
        "hosts": hosts,
        "fetched": per_domain(graph.state.has(Flag.FETCHED)).astype(np.int64),
        "linking_domains": supporters,
        "pagerank": round_digits(per_domain(score_columns(graph, "pagerank", ScoreOptions())["score"])),
        "pages_per_supporter": round_digits(pages / (supporters + 1)),
        "hosts_per_supporter": round_digits(hosts / (supporters + 1)),
    }
    table = pa.table({"domain": domains.names, **columns})
    if (column := by.replace("-", "_")) not in table.column_names:
        raise UsageError(f"domains cannot be sorted by '{by}'; choose from {', '.join(table.column_names)}")
    return table if column == "domain" else table.take(best_first(columns[column]))
