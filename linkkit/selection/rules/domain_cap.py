"""The most pages that one domain may have in a selection: a fixed number, or one that it earns."""

import numpy as np

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap, domain_limits, limits_by_name
from linkkit.selection.rules.rule import Rule, WholeGraph


class DomainCap(Rule):
    reason = "domain_cap"
    parameters = ("domain_cap", "caps", "cap_by", "cap_floor", "cap_scale", "clicks")
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.domain_cap is not None or options.cap_by is not None or options.caps is not None

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._earned = None
        if options.cap_by:
            graph = whole.graph("`cap_by`", "leave out one or the other")
            self._earned = graph.nodes.domains.names, domain_limits(graph, options)

    def cap(self, batch: Graph, candidates: Bools) -> Cap:
        domains = batch.nodes.domains
        if self._earned:
            limits = limits_by_name(domains, *self._earned, default=self.options.cap_floor)
        else:
            limits = domain_limits(batch, self.options)
        return Cap(self.reason, "domain", domains, limits)

    def explain(self, graph: Graph, node: int) -> str:
        cap = self.cap(graph, np.ones(graph.node_count, bool))
        domain = cap.groups.ids[node]
        return f"the domain cap of {cap.limits[domain]:,} for {cap.groups.names[domain]} was already full"
