"""Pages that were never fetched, and that only nofollow links reach."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Flag, Graph
from linkkit.selection.rules.rule import Rule


class NofollowOnly(Rule):
    reason = "nofollow_only"

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return batch.state.has(Flag.NOFOLLOW_ONLY)

    def explain(self, graph: Graph, node: int) -> str:
        return "it was never fetched, and only nofollow links reach it"
