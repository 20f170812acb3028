"""URLs that have answered, and need no further request."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import Schedule, on_date


class AlreadyTried(Rule):
    reason = "already_tried"
    parameters = ("unfetched",)

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list and options.refetch_after is None

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._schedule = Schedule(whole, options)

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return self._schedule.settled(batch.state)

    def explain(self, graph: Graph, node: int) -> str:
        verb = "fetched" if graph.state.flags[node] & Flag.FETCHED else "tried"
        option = "unfetched" if self.options.refresh is None else "refresh"
        return f"it was already {verb}{on_date(graph.state.last_tried[node])}, and `{option}` is set"
