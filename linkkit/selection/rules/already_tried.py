"""Pages that need no further request."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule


class AlreadyTried(Rule):
    reason = "already_tried"
    parameters = ("unfetched",)

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.unfetched and options.refetch_after is None

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return batch.state.has(Flag.ANSWERED) | (batch.state.tries >= 3)

    def explain(self, graph: Graph, node: int) -> str:
        return "it was already tried, and `unfetched` is set"
