"""The most pages that one host may have in a selection."""

import numpy as np

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.rules.rule import Rule


class HostCap(Rule):
    reason = "host_cap"
    parameters = ("host_cap",)
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.host_cap is not None

    def cap(self, batch: Graph, candidates: Bools) -> Cap:
        hosts = batch.nodes.hosts
        return Cap(self.reason, "host", hosts, np.full(len(hosts), min(self.options.host_cap or 0, NO_CAP)))

    def explain(self, graph: Graph, node: int) -> str:
        host = graph.nodes.hosts.names[graph.nodes.hosts.ids[node]]
        return f"the host cap of {self.options.host_cap:,} for {host} was already full"
