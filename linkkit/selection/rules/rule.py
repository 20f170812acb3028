"""What a candidate rule is, and what it may ask about the graph.

A rule is made once for a selection, and learns then what it needs to know of the whole graph. After that
it tests batches of nodes. Here the graph is one batch; on Spark, each block of it is one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

import pyarrow as pa

from linkkit._runtime.arrays import Bools
from linkkit.errors import UsageError
from linkkit.graph import Graph, Nodes
from linkkit.options import NodeKind
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap
from linkkit.selection.order import Ranking


class WholeGraph(ABC):
    """The questions that a rule can ask of a graph that may be spread over many machines."""

    kind: NodeKind

    @abstractmethod
    def gather(self, summarise: Callable[[Graph], pa.Table]) -> pa.Table:
        """The small tables that a function makes of each batch, concatenated. A batch may have no links."""

    @abstractmethod
    def look_up(self, names: pa.Array) -> Nodes:
        """A node table in which these names are found as they would be in the whole graph."""

    def graph(self, purpose: str, remedy: str) -> Graph:
        """The entire graph, with its links. A graph in blocks refuses."""
        raise UsageError(f"{purpose} is not supported with `spark`; {remedy}")

    def ranking(self) -> Ranking | None:
        """The policy's order, if it is known before the rules run."""
        return None


class LocalGraph(WholeGraph):
    """A graph in this process, which is its own one batch."""

    def __init__(self, graph: Graph, ranking: Ranking | None = None) -> None:
        self.kind, self._graph, self._ranking = graph.nodes.kind, graph, ranking

    def gather(self, summarise: Callable[[Graph], pa.Table]) -> pa.Table:
        return summarise(self._graph)

    def look_up(self, names: pa.Array) -> Nodes:
        return self._graph.nodes

    def graph(self, purpose: str, remedy: str) -> Graph:
        return self._graph

    def ranking(self) -> Ranking | None:
        return self._ranking


class Rule(ABC):
    """A reason to leave nodes out. A rule overrides `rules_out` or `cap`."""

    reason: ClassVar[str]
    """Its name in `explain` and in the report."""
    parameters: ClassVar[tuple[str, ...]] = ()
    """The fields of `SelectOptions` that it reads."""
    guards_every_request: ClassVar[bool] = False
    """Whether it also holds for the URLs in a fetch list that are no nodes, such as sitemaps."""

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return True

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        self.options = options

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        """The nodes that are no candidates. `candidates` are those that earlier rules left in."""
        return None

    def cap(self, batch: Graph, candidates: Bools) -> Cap | None:
        """How many of the candidates each group may have."""
        return None

    @abstractmethod
    def explain(self, graph: Graph, node: int) -> str:
        """Why this rule left the node out, as a clause in plain words."""
