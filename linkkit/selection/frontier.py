"""What a crawl has yet to fetch, and what is being held back, for a status page."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules import BELOW_CUT, REASONS, RuleSet
from linkkit.selection.rules.back_off import slowed_hosts
from linkkit.selection.rules.traps import held_patterns
from linkkit.selection.whole import LocalGraph


@dataclass(frozen=True)
class Frontier:
    size: int
    """The nodes that the crawl does not hold and the rules allow now, whatever the caps and the budget."""
    reasons: dict[str, int]
    """How many other nodes each rule leaves out."""
    slowed_hosts: pa.Table
    held_patterns: pa.Table


def frontier(graph: Graph, options: SelectOptions) -> Frontier:
    """It computes no score. A site whose robots.txt is still to be fetched is part of the frontier."""
    options = replace(options, unfetched=True, refresh=None, refetch_after=None, require_robots=False)
    whole = LocalGraph(graph)
    counts = np.bincount(RuleSet(whole, options).reasons(graph), minlength=len(REASONS)).tolist()
    reasons = {reason: count for reason, count in zip(REASONS[:BELOW_CUT], counts, strict=False) if count}
    return Frontier(counts[BELOW_CUT], reasons, slowed_hosts(whole), held_patterns(graph, options))
