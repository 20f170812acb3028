"""The graph that every score, selection and query works on."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import progress
from linkkit._runtime.arrays import Bools, Ints, offsets_from
from linkkit._runtime.indexing import occurrences
from linkkit._runtime.tabular import Preview, Tabular
from linkkit._runtime.text import counted
from linkkit.errors import UsageError
from linkkit.graph.adjacency import BLOCK_LINKS, Adjacency, Links, row_blocks
from linkkit.graph.assemble import assemble, transpose
from linkkit.graph.cache import Arrays, Cache
from linkkit.graph.nodes import Merge, Nodes, as_strings, new_ids
from linkkit.graph.state import FetchState
from linkkit.graph.tables import Tables, TriedUrls, renumbered, table_of
from linkkit.options import GraphOptions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_NOUNS = {"url": "URL", "host": "host", "name": "node"}


class Graph(Tabular):
    """Nodes and links under one set of graph options. Each part is built or mapped when first used."""

    inputs: tuple[str, ...] = ()
    """The paths or globs that it was read from, which writers refuse to overwrite."""
    is_forgotten: Callable[[pa.Array], Bools] | None = None
    """Says which of some names `forget` removed from the graph's store."""
    with_inner_links: "Callable[[], Graph] | None" = None
    """Under `cross_domain_only`, this builds the same nodes with the links inside domains too."""

    def __init__(
        self,
        nodes: Nodes,
        inlinks: Callable[[], Adjacency],
        state: Callable[[], FetchState] | None = None,
        options: GraphOptions | None = None,
        tables: Tables | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.nodes = nodes
        self.tables = tables or {}
        self.cache = cache or Cache()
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
        return occurrences(self.inlinks.indices, self.node_count)

    @cached_property
    def state(self) -> FetchState:
        """With no record of fetches, the nodes that have links count as fetched."""
        return self._state() if self._state else FetchState.untimed(self.out_degrees > 0)

    @cached_property
    def fetched(self) -> TriedUrls:
        """Every URL that was tried, whether or not it is a node."""
        return TriedUrls.of(self.nodes, self.state, self.tables)

    @cached_property
    def fetched_aliases(self) -> TriedUrls:
        """The rows of `fetched` that are not nodes themselves. This is cheap: no node's name is copied."""
        stored = TriedUrls.stored(self.tables)
        return stored.take((stored.merged != Merge.NONE) | (stored.nodes < 0))

    @property
    def has_texts(self) -> bool:
        """Whether the text of any page is known, by a digest or a sketch."""
        return "texts" in self.tables

    @property
    def parameters(self) -> pa.Table:
        """The URL parameters that were learned to make no difference on a domain."""
        return table_of(self.tables, "parameters")

    @property
    def redirects(self) -> pa.Table:
        """Each URL whose newest fetch is a redirect, folded or not, with its location."""
        return table_of(self.tables, "redirects")

    @property
    def robots(self) -> pa.Table:
        """The newest outcome of fetching each origin's robots.txt."""
        return table_of(self.tables, "robots")

    @property
    def sitemaps(self) -> pa.Table:
        """The known sitemaps, and what came of fetching them."""
        return table_of(self.tables, "sitemaps")

    def subgraph(self, nodes: Iterable[object]) -> "Graph":
        """The graph among some nodes, given as names in any spelling, or as a boolean for each node.

        A number is a name too, as in `subgraph([34, 33])`. To choose nodes by their ids, use `take`.
        """
        nodes = [nodes] if isinstance(nodes, str) else nodes
        given, count = np.asarray(nodes if hasattr(nodes, "__array__") else [*nodes]), self.node_count
        if given.dtype == bool:
            if given.shape != (count,):
                raise UsageError(f"the mask has {given.size:,} entries, and the graph {count:,} nodes")
            return self.take(np.flatnonzero(given))
        names = as_strings(given)
        ids = self.nodes.find(names)
        if (missing := np.flatnonzero(ids < 0)).size:
            more = f", and nor are {len(missing) - 1:,} more" if len(missing) > 1 else ""
            raise UsageError(f"{names[int(missing[0])].as_py()!r} is not a node of this graph{more}")
        return self.take(ids)

    def take(self, ids: Ints) -> "Graph":
        """The subgraph that the nodes with these ids induce. They keep their order, state and aliases."""
        members = np.unique(np.asarray(ids, np.int64))
        if len(members) and not 0 <= members[0] <= members[-1] < self.node_count:
            raise UsageError(f"node ids run from 0 to {self.node_count - 1:,}")
        places = new_ids(members, self.node_count)
        blocks = row_blocks(offsets_from(self.inlinks.degrees()[members]), BLOCK_LINKS)
        batches = (self.inlinks.links_of(members[block]).renumbered(places) for block in blocks)
        inlinks = assemble(batches, len(members), self.inlinks.weights is not None)
        # URLs that count for no node are outside any subgraph, so its fetch lists leave them out.
        tables = renumbered(self.tables, places)
        tables.pop("sitemaps", None)
        tables["tried"] = table_of(tables, "tried").filter(pc.field("node") >= 0)
        nodes = self.nodes.take(members)
        graph = Graph(nodes, lambda: inlinks, lambda: self.state.take(members), self.options, tables)
        graph.inputs = self.inputs
        if whole := self.with_inner_links:
            graph.with_inner_links = lambda: whole().take(members)
        return graph

    def to_table(self) -> pa.Table:
        """The links as `source` and `target` in node order, with `weight` if the graph is weighted."""
        return pa.table(self.named(self.outlinks.links_in(slice(0, self.node_count))))

    def named(self, links: Links) -> pa.RecordBatch:
        """Some of the graph's links, with names in place of ids."""
        names, weights = self.nodes.names, {} if links.weights is None else {"weight": links.weights}
        ends = {"source": names.take(links.rows), "target": names.take(links.columns)}
        return pa.record_batch(ends | weights)

    def to_scipy(self) -> "csr_array":
        """The adjacency matrix: entry (i, j) is the weight of the link from i to j, or 1."""
        return self.outlinks.to_scipy()

    def _preview(self, rows: int) -> Preview:
        # The first inlinks are at hand, where the first outlinks would take a transpose.
        places = np.arange(min(rows, self.link_count))
        inlinks = self.inlinks
        weights = None if inlinks.weights is None else inlinks.weights[places]
        first = Links(inlinks.indices[places], np.searchsorted(inlinks.offsets, places, "right") - 1, weights)
        noun = "domain" if self.options.level == "domain" else _NOUNS[self.nodes.kind]
        caption = f"Graph of {counted(self.node_count, noun)} and {counted(self.link_count, 'link')}"
        chosen = [
            f"{name}={value!r}" for name, value in vars(self.options).items() if value and value != "page"
        ]
        if chosen:
            caption += f" ({', '.join(chosen)})"
        return Preview(caption, pa.table(self.named(first)), self.link_count)


def flatten(links: Adjacency) -> Arrays:
    """The arrays from which `Adjacency(**arrays)` makes it again."""
    return {name: array for name, array in vars(links).items() if array is not None}
