"""What a candidate rule may ask about the graph as a whole, here or on Spark."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import pyarrow as pa

from linkkit.errors import UsageError
from linkkit.graph import Graph, Nodes
from linkkit.options import NodeKind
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
