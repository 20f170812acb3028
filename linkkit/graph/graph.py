"""The graph that every score, selection and query works on."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from linkkit._runtime import progress
from linkkit._runtime.arrays import Ints, spans
from linkkit.graph.adjacency import BLOCK_LINKS, Adjacency
from linkkit.graph.assemble import transpose
from linkkit.graph.cache import Arrays, Cache
from linkkit.graph.nodes import Nodes
from linkkit.graph.state import FetchState
from linkkit.options import GraphOptions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Graph:
    """Nodes and links under one set of graph options. Each part is built or mapped when first used."""

    def __init__(
        self,
        nodes: Nodes,
        inlinks: Callable[[], Adjacency],
        state: Callable[[], FetchState] | None = None,
        options: GraphOptions | None = None,
    ) -> None:
        self.nodes = nodes
        self.options = options or GraphOptions()
        self._inlinks = inlinks
        self._state = state

    @classmethod
    def from_outlinks(
        cls,
        nodes: Nodes,
        outlinks: Adjacency,
        state: FetchState | None = None,
        options: GraphOptions | None = None,
    ) -> Self:
        """A graph of exactly these links: `options` only records how they were chosen."""
        graph = cls(nodes, lambda: transpose(outlinks), (lambda: state) if state else None, options)
        graph.outlinks = outlinks
        return graph

    @property
    def cache(self) -> Cache:
        return self.nodes.cache

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def link_count(self) -> int:
        return (self.outlinks if "outlinks" in vars(self) else self.inlinks).link_count

    @cached_property
    def inlinks(self) -> Adjacency:
        """Row `i` holds the nodes that link to `i`."""
        return self._inlinks()

    @cached_property
    def outlinks(self) -> Adjacency:
        """Row `i` holds the nodes that `i` links to."""
        if self.options.undirected:
            return self.inlinks

        def compute() -> Arrays:
            with progress.task("Transposing links"):
                return flatten(transpose(self.inlinks))

        return Adjacency(**self.cache.get("outlinks", compute))

    @cached_property
    def out_degrees(self) -> Ints:
        """int32. Counted from the inlinks, so that PageRank needs only one direction."""
        degrees = np.zeros(self.node_count, np.int32)
        for span in spans(self.inlinks.link_count, BLOCK_LINKS):
            np.add.at(degrees, self.inlinks.indices[span], np.int32(1))
        return degrees

    @cached_property
    def state(self) -> FetchState:
        """With no record of fetches, the nodes that have links count as fetched."""
        return self._state() if self._state else FetchState.untimed(self.out_degrees > 0)

    def to_scipy(self) -> "csr_array":
        """The adjacency matrix: entry (i, j) is the weight of the link from i to j, or 1."""
        return self.outlinks.to_scipy()


def flatten(links: Adjacency) -> Arrays:
    """The arrays from which `Adjacency(**arrays)` makes it again."""
    return {name: array for name, array in vars(links).items() if array is not None}
