"""Hosts that no name server could answer for, such as `www..shop.com`. They come from typing errors."""

import numpy as np

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.graph import Graph
from linkkit.selection.rules.rule import Rule
from linkkit.urls.domains import are_possible


class ImpossibleHost(Rule):
    reason = "impossible_host"
    guards_every_request = True

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        if batch.nodes.kind != "url":
            return None
        hosts = batch.nodes.hosts
        is_possible = to_numpy(are_possible(hosts.names))
        return None if is_possible.all() else np.asarray(~is_possible[hosts.ids])

    def explain(self, graph: Graph, node: int) -> str:
        return "its host is not a name that could exist"
