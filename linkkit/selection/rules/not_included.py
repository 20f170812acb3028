"""Nodes that no `include` list matches."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.scope import Scope


class NotIncluded(Rule):
    reason = "not_included"
    parameters = ("include",)
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return bool(options.include)

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._scope = Scope(options.include, whole.kind, whole.look_up, "include")

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return ~self._scope.matches(batch.nodes)

    def explain(self, graph: Graph, node: int) -> str:
        return "no line of `include` matches it, its host or its domain"
