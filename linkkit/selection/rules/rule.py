"""The base class of the candidate rules.

A rule is made once for a selection, and learns then what it needs to know of the whole graph. After that
it tests batches of nodes. Here the graph is one batch; on Spark, each block of it is one.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from linkkit._runtime.arrays import Bools
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap
from linkkit.selection.whole import WholeGraph

__all__ = ["Rule", "WholeGraph"]


class Rule(ABC):
    """A reason to leave nodes out. A rule overrides `rules_out` or `cap`."""

    reason: ClassVar[str]
    """Its name in `explain` and in the report."""
    parameters: ClassVar[tuple[str, ...]] = ()
    """The fields of `SelectOptions` that it reads."""
    guards_every_request: ClassVar[bool] = False
    """Whether it also holds for the URLs in a fetch list that are not nodes, such as sitemaps."""

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return True

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        self.options = options

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        """The nodes that are not candidates. `candidates` are those that earlier rules left in."""
        return None

    def cap(self, batch: Graph, candidates: Bools) -> Cap | None:
        """How many of the candidates each group may have."""
        return None

    @abstractmethod
    def explain(self, graph: Graph, node: int) -> str:
        """Why this rule left the node out, as a clause in plain words."""
