"""A block: its own nodes, their outlinks, and ghosts of the nodes of other blocks that those links reach."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit._runtime.groups import rows_by_group
from linkkit.graph import Adjacency, FetchState, Graph, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.nodes import locate
from linkkit.graph.tables import Tables, renumbered
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.facts import link_column
from linkkit.spark.load.parcels import NO_LINKS, NO_NAMES, Parcel
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.names import node_order, sort_distinct


@dataclass(frozen=True)
class GhostExchange:
    """How values pass between a block's ghosts and the nodes that they stand for.

    Both ends know the order of the nodes that they have in common, so no ids travel with the values.
    """

    block: int
    size: int
    """How many nodes and ghosts the block has. In node order, each block's are one range of them."""
    own: slice
    ghosts: dict[int, slice]
    """The range of the ghosts of each other block."""
    mirrored: dict[int, Ints]
    """For each other block, the places among the own nodes of those that it has ghosts of."""

    @property
    def own_count(self) -> int:
        return int(self.own.stop - self.own.start)

    def to_owners(self, topic: str, values: Array) -> Iterator[Message]:
        """Send the ghosts' values, from an array over nodes and ghosts."""
        return (Message(owner, topic, (self.block, values[span])) for owner, span in self.ghosts.items())

    def partial_sums(self, topic: str, values: Array) -> Iterator[Message]:
        """Send the ghosts' values to their owners, and the own nodes' values to this block's next task."""
        yield Message(self.block, topic, (self.block, values[self.own]))
        yield from self.to_owners(topic, values)

    def sums(self, topic: str, inbox: Inbox) -> Array:
        """For each own node, the sum of what was sent for it."""
        sums = np.zeros(self.own_count, inbox[topic][0][1].dtype if inbox[topic] else float)
        # A fixed order gives a task that is retried the same sum.
        for sender, values in sorted(inbox[topic], key=itemgetter(0)):
            sums[slice(None) if sender == self.block else self.mirrored[sender]] += values
        return sums

    def to_ghosts(self, topic: str, values: Array) -> Iterator[Message]:
        """Send the own nodes' values to their ghosts, and to this block's next task."""
        yield Message(self.block, topic, (self.block, values))
        for other, places in self.mirrored.items():
            yield Message(other, topic, (self.block, values[places]))

    def from_owners(self, topic: str, inbox: Inbox) -> Array:
        """The values that `to_ghosts` sent, as an array over nodes and ghosts."""
        return np.concatenate([values for _, values in sorted(inbox[topic], key=itemgetter(0))])

    def rows_by_owner(self, nodes: Ints) -> Iterator[tuple[int, slice]]:
        """Split some ascending nodes and ghosts into the range that each block owns."""
        for owner, span in {**self.ghosts, self.block: self.own}.items():
            start, stop = np.searchsorted(nodes, np.array([span.start, span.stop], nodes.dtype)).tolist()
            if start < stop:
                yield owner, slice(start, stop)

    def global_ids(self) -> Ints:
        """An id for each own node. Across blocks, these ids rise in node order."""
        return np.arange(self.own_count) + (self.block << 32)

    def among(self, global_ids: Ints) -> tuple[Bools, Ints]:
        """Which of these nodes are the block's own, and their places."""
        own = global_ids >> 32 == self.block
        return own, global_ids[own].astype(np.int32)


@dataclass(frozen=True)
class Block:
    kind: NodeKind
    options: GraphOptions
    exchange: GhostExchange
    names: pa.Array
    """The names of its nodes and ghosts."""
    links: pa.Table
    """The links that count, with repeats. Every source is an own node."""
    state: FetchState
    """The state of the own nodes."""
    aliases: pa.Array
    """The names in the block's range that were merged into nodes, in node order."""
    alias_ends: pa.Array
    """The node of each, which may be in any block."""
    tables: Tables
    """The rows of the own nodes, and some of the rows that belong to no node."""

    def own_nodes(self) -> Nodes:
        return Nodes(self.kind, self.names[self.exchange.own], self.options.private_suffixes)

    def nodes(self) -> Nodes:
        return Nodes(self.kind, self.names, self.options.private_suffixes)

    def link_arrays(self) -> Links:
        columns = ("source", "target", *(("weight", "repeats") if self.options.weighted else ()))
        return Links(*(to_numpy(link_column(self.links, name)) for name in columns))

    def graph(self) -> Graph:
        """Nodes and ghosts as a graph, for the local engine to work on."""
        inlinks = assemble([self.link_arrays().reversed()], len(self.names), self.options.weighted)
        return Graph(self.nodes(), lambda: inlinks, options=replace(self.options, undirected=False))

    def own_graph(self) -> Graph:
        """The own nodes as a graph with no links, for the candidate rules to test."""
        nodes = replace(self.own_nodes(), aliases=self.aliases)
        no_links = Adjacency(np.zeros(len(nodes) + 1, np.int64), np.zeros(0, np.int32))
        return Graph(nodes, lambda: no_links, lambda: self.state, self.options, self.tables)


def assemble_block(number: int, inbox: Inbox, partitioner: Partitioner, router: Router) -> Block:
    """A block from the messages of `nodes.send_to_blocks`."""
    parcel = Parcel.join(inbox["parcels"], partitioner.kind)
    names, (ghosted, holders) = parcel.names, parcel.columns("ghosts", "page", "block")
    ghosts, (state, nodes) = dict(partitioner.spans(names)), parcel.states("states")
    own = ghosts.pop(number, slice(0, 0))
    mirrored = {other: np.unique(ghosted[rows]) - own.start for other, rows in rows_by_group(holders).items()}
    exchange = GhostExchange(number, len(names), own, ghosts, mirrored)
    tables = {name: parcel.tables[name] for name in parcel.tables.keys() - {"ghosts", "states", "links"}}
    return Block(
        partitioner.kind,
        router.options,
        exchange,
        names,
        parcel.tables.get("links", NO_LINKS),
        state.merged(nodes - own.start, exchange.own_count),  # a host or a domain may come in several parts
        *_join_aliases(inbox["aliases"], names, partitioner.kind, router.kind),
        renumbered(tables, np.arange(len(names)) - own.start),
    )


def _join_aliases(
    parts: list[pa.Table], names: pa.Array, kind: NodeKind, page_kind: NodeKind
) -> tuple[pa.Array, pa.Array]:
    """As in `merge_nodes`, a host that is not a node leads to where the first of its pages went."""
    if not parts:
        return NO_NAMES, NO_NAMES
    table = pa.concat_tables(parts)
    table = table.take(node_order(table["first_page"].combine_chunks(), page_kind))
    aliases, places = sort_distinct(table["alias"].combine_chunks(), kind)
    ends = table["end"].combine_chunks().take(np.unique(places, return_index=True)[1])
    is_no_node = locate(aliases, names, kind) < 0
    return aliases.filter(is_no_node), ends.filter(is_no_node)
