"""Pages whose newest fetch answered 404 or 410. A fetch list checks them again now and then."""

import numpy as np

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import Schedule


class Gone(Rule):
    reason = "gone"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.refetch_after is None

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._schedule = Schedule(whole, options) if options.is_fetch_list else None

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        gone = batch.state.has(Flag.GONE)
        return self._schedule.waiting(batch.state, gone) if self._schedule else gone

    def explain(self, graph: Graph, node: int) -> str:
        again = self._schedule.explain(graph.state.take(np.array([node]))) if self._schedule else ""
        return f"it is gone: its newest fetch answered 404 or 410{again}"
