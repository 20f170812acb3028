"""URLs on a cycle of redirects, until they are due to be checked again."""

import numpy as np

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import Schedule


class RedirectLoop(Rule):
    reason = "redirect_loop"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._schedule = Schedule(whole, options)

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return self._schedule.waiting(batch.state, batch.state.has(Flag.LOOP))

    def explain(self, graph: Graph, node: int) -> str:
        again = self._schedule.explain(graph.state.take(np.array([node])))
        return f"it is on a loop of redirects, which leads to no page{again}"
