"""A block: its own nodes, their outlinks, and ghosts of the nodes of other blocks that those links reach."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.graph import FetchState, Flag, Graph, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.crawl import find_nodes
from linkkit.resolve.facts import link_column
from linkkit.resolve.graphs import LinkRules
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.load.unresolved import Mark, renumbered, unresolved_in, widened
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.names import sort_distinct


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
    """By the block that owns them."""
    mirrored: dict[int, Ints]
    """For each other block, the places among the own nodes of those that it has ghosts of."""

    @property
    def own_count(self) -> int:
        return int(self.own.stop - self.own.start)

    def to_owners(self, topic: str, values: Array) -> Iterator[Message]:
        """Send the ghosts' values, from an array over nodes and ghosts."""
        return (Message(owner, topic, (self.block, values[span])) for owner, span in self.ghosts.items())

    def partial_sums(self, topic: str, values: Array) -> Iterator[Message]:
        """The same, and the own nodes' values to this block's next task."""
        yield Message(self.block, topic, (self.block, values[self.own]))
        yield from self.to_owners(topic, values)

    def sums(self, topic: str, inbox: Inbox) -> Array:
        """For each own node, the sum of what was sent for it."""
        sums = np.zeros(self.own_count, inbox[topic][0][1].dtype if inbox[topic] else float)
        for sender, values in sorted(inbox[topic], key=itemgetter(0)):  # so that a retry adds up alike
            sums[slice(None) if sender == self.block else self.mirrored[sender]] += values
        return sums

    def to_ghosts(self, topic: str, values: Array) -> Iterator[Message]:
        """Send the own nodes' values to their ghosts, and to this block's next task."""
        yield Message(self.block, topic, (self.block, values))
        yield from (
            Message(other, topic, (self.block, values[places])) for other, places in self.mirrored.items()
        )

    def from_owners(self, topic: str, inbox: Inbox) -> Array:
        """The values of nodes and ghosts."""
        return np.concatenate([values for _, values in sorted(inbox[topic], key=itemgetter(0))])

    def rows_by_owner(self, nodes: Ints) -> Iterator[tuple[int, slice]]:
        """The blocks that own any of these nodes and ghosts, which ascend, and which rows are whose."""
        for owner, span in {**self.ghosts, self.block: self.own}.items():
            start, stop = np.searchsorted(nodes, np.array([span.start, span.stop], nodes.dtype)).tolist()
            if start < stop:
                yield owner, slice(start, stop)

    def global_ids(self) -> Ints:
        """Of the own nodes. Across blocks, they rise in node order."""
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
    """Of nodes and ghosts."""
    links: pa.Table
    """The links that count, with repeats. Every source is an own node."""
    state: FetchState
    """Of the own nodes."""
    aliases: pa.Array
    """The own pages that were folded, in node order."""
    alias_ends: pa.Array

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


def settle(number: int, inbox: Inbox, partitioner: Partitioner, options: GraphOptions) -> Block:
    """A unresolved, and the marks that others have for its pages, to a block."""
    told = inbox["marks"]
    unresolved, ids = unresolved_in(inbox, partitioner.kind).with_pages(
        [names for _, names, _ in told], partitioner.kind
    )
    marks, reached = unresolved.marks, {}
    for sender, names, theirs in told:
        pages, ids = np.split(ids, [len(names)])
        marks[pages] |= theirs
        reached[sender] = pages[(theirs & Mark.FOLLOWED) > 0]
    followed, nofollowed, is_end, answered = ((marks & mark) > 0 for mark in Mark)
    is_node, flags = find_nodes(
        unresolved.is_page, unresolved.state, followed, nofollowed, unresolved.moved, np.flatnonzero(is_end)
    )
    state = replace(unresolved.state, flags=flags | answered * np.uint8(Flag.ANSWERED))

    own = partitioner.span(unresolved.pages, number)
    kept = followed.copy()
    kept[own] = is_node[own]
    new_ids, names = np.cumsum(kept, dtype=np.int32) - 1, unresolved.pages.filter(kept)
    links = renumbered(unresolved.links.filter(kept[to_numpy(unresolved.links["source"])]), new_ids)
    exchange = _exchange(
        number, names, partitioner, {sender: new_ids[pages] for sender, pages in reached.items()}
    )
    redirects = (unresolved.pages.take(pages) for pages in (unresolved.moved, unresolved.locations))
    block = Block(
        partitioner.kind,
        options,
        exchange,
        names,
        links,
        state.take(np.flatnonzero(kept)[exchange.own]),
        *redirects,
    )
    return replace(block, links=links.filter(LinkRules(block.nodes(), options).apply(block.link_arrays())[1]))


def reverse_links(block: Block) -> Iterator[Message]:
    """For an undirected graph: send each link, turned round, to the owner of its new source."""
    exchange, links = (
        block.exchange,
        block.links.filter(pc.field("source") != pc.field("target")).sort_by("target"),
    )
    sources, targets = to_numpy(links["source"]), to_numpy(links["target"])
    turned = links.set_column(0, "source", [targets]).set_column(1, "target", [sources])
    mirrored = dict(exchange.mirrored)
    for owner, rows in exchange.rows_by_owner(targets):
        yield Message(owner, "turned", with_own_names(turned[rows], block.names))
        if owner != exchange.block:
            mirrored[owner] = np.union1d(mirrored.get(owner, sources[:0]), sources[rows] - exchange.own.start)
    yield Message(exchange.block, "block", replace(block, exchange=replace(exchange, mirrored=mirrored)))


def with_reversed_links(number: int, inbox: Inbox, partitioner: Partitioner) -> Block:
    block: Block = inbox["block"][0]
    names, links = joined_links([(block.names, block.links), *inbox["turned"]], block.kind)
    exchange = replace(_exchange(number, names, partitioner, {}), mirrored=block.exchange.mirrored)
    return replace(block, exchange=exchange, names=names, links=links)


def with_own_names(links: pa.Table, names: pa.Array) -> tuple[pa.Array, pa.Table]:
    """Some links with just the names that they use, fit to be sent."""
    used = np.union1d(to_numpy(links["source"]), to_numpy(links["target"]))
    return names.take(used), renumbered(
        links, widened(np.arange(len(used), dtype=np.int32), used, len(names))
    )


def joined_links(parts: list[tuple[pa.Array, pa.Table]], kind: NodeKind) -> tuple[pa.Array, pa.Table]:
    """Several sets of names and links as one."""
    names, ids = sort_distinct(pa.concat_arrays([names for names, _ in parts]), kind)
    maps = np.split(ids, np.cumsum([len(names) for names, _ in parts[:-1]], dtype=int))
    tables = [renumbered(links, own) for (_, links), own in zip(parts, maps, strict=True)]
    columns = dict.fromkeys(name for table in tables for name in table.column_names)
    filled = (pa.table({name: link_column(table, name) for name in columns}) for table in tables)
    return names, pa.concat_tables(filled, promote_options="permissive")


def _exchange(
    number: int, names: pa.Array, partitioner: Partitioner, mirrored: dict[int, Ints]
) -> GhostExchange:
    own = partitioner.span(names, number)
    ghosts = {owner: span for owner, span in partitioner.spans(names) if owner != number}
    return GhostExchange(
        number,
        len(names),
        own,
        ghosts,
        {other: ids - own.start for other, ids in mirrored.items() if len(ids)},
    )
