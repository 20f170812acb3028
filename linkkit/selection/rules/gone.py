"""Pages whose newest fetch answered 404 or 410."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule


class Gone(Rule):
    reason = "gone"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.refetch_after is None

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return batch.state.has(Flag.GONE)

    def explain(self, graph: Graph, node: int) -> str:
        return "it is gone: its newest fetch answered 404 or 410"
