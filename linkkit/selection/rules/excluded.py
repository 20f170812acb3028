"""Nodes that an `exclude` list matches."""

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.scope import Scope


class Excluded(Rule):
    reason = "excluded"
    parameters = ("exclude",)
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return bool(options.exclude)

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._scope = Scope(options.exclude, whole.kind, whole.look_up, "exclude")

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return self._scope.matches(batch.nodes)

    def explain(self, graph: Graph, node: int) -> str:
        return "a line of `exclude` matches it, its host or its domain"
