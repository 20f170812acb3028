"""What a crawl has yet to fetch, and what is being held back, for a status page."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.extra_walks import ExtraWalks, due_extras
from linkkit.selection.rules import BELOW_CUT, RuleSet
from linkkit.selection.rules.back_off import slowed_hosts
from linkkit.selection.rules.traps import held_patterns
from linkkit.selection.whole import LocalGraph


@dataclass(frozen=True)
class Frontier:
    size: int
    """How many URLs an `unfetched` list would have with no caps and no budget."""
    slowed_hosts: pa.Table
    held_patterns: pa.Table


def frontier(graph: Graph, options: SelectOptions) -> Frontier:
    """It computes no score. A site whose robots.txt is still to be fetched is part of the frontier."""
    options = replace(options, unfetched=True, refresh=None, refetch_after=None, require_robots=False)
    whole = LocalGraph(graph)
    rules = RuleSet(whole, options)
    ruled_out = rules.reasons(graph)
    extras = due_extras(whole, rules, lambda _: ruled_out, graph.nodes.private_suffixes)
    size = np.count_nonzero(np.append(ruled_out, ExtraWalks(extras, rules).reasons) == BELOW_CUT)
    return Frontier(int(size), slowed_hosts(whole), held_patterns(graph, options))
