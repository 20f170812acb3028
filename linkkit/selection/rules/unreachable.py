"""Nodes that a breadth-first search from the seeds never reaches."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph


class Unreachable(Rule):
    reason = "unreachable"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.policy == "bfs"

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        ranking = whole.ranking()
        self._unreachable = ranking.unreachable if ranking else None

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        return self._unreachable

    def explain(self, graph: Graph, node: int) -> str:
        return "no path leads to it from the seeds"
