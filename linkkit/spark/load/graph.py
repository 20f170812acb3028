"""A graph in blocks. Each has its own nodes, their outlinks, and ghosts of the others that those reach."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit.graph import Adjacency, FetchState, Graph, Links, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.nodes import locate
from linkkit.graph.tables import Tables, table_of
from linkkit.options import GraphOptions, NodeKind
from linkkit.readers.sidefiles.entries import SEPARATED
from linkkit.resolve.facts import link_column
from linkkit.spark.load.parcels import NO_NAMES
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.store.tombstones import Tombstones
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, node_order, normalise_names, sort_distinct
from linkkit.urls.normalise import Verdict
from linkkit.urls.spelling import Spelling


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

    def global_ids(self) -> Ints:
        """An id for each own node. Across blocks, these ids rise in node order."""
        return np.arange(self.own_count) + (self.block << 32)


@dataclass(frozen=True)
class Block:
    options: GraphOptions
    exchange: GhostExchange
    nodes: Nodes
    """Its own nodes and its ghosts."""
    links: pa.Table
    """The links that count, with repeats. Every source is an own node."""
    state: FetchState
    """The state of the own nodes."""
    aliases: pa.Table
    """Each `alias` in the block's range, in node order, and its `end`: a node, which may be in any block."""
    tables: Tables
    """The rows of the own nodes, and some of the rows that belong to no node."""

    def own_nodes(self) -> Nodes:
        return Nodes(self.nodes.kind, self.nodes.names[self.exchange.own], self.nodes.private_suffixes)

    def link_arrays(self) -> Links:
        columns = ("source", "target", *(("weight", "repeats") if self.options.weighted else ()))
        return Links(*(to_numpy(link_column(self.links, name)) for name in columns))

    def graph(self) -> Graph:
        """Nodes and ghosts as a graph, for the local engine to work on."""
        inlinks = assemble([self.link_arrays().reversed()], len(self.nodes), self.options.weighted)
        return Graph(self.nodes, lambda: inlinks, options=replace(self.options, undirected=False))

    def own_graph(self) -> Graph:
        """The own nodes as a graph with no links, for the candidate rules to test."""
        nodes = replace(self.own_nodes(), aliases=self.aliases["alias"].combine_chunks())
        return Graph(
            nodes, lambda: Adjacency.empty(len(nodes)), lambda: self.state, self.options, self.tables
        )


Finisher = Callable[[Block, Inbox], Sequence[Array]]
"""Gives a score's columns for a block's own nodes, from the messages that the score left for the block."""


class PendingScore(NamedTuple):
    """A score whose last step is left to the task that uses it."""

    messages: Messages
    columns: Finisher


class GraphCounts(NamedTuple):
    """Counts over one block, or summed over all."""

    nodes: int
    links: int
    """Repeated links are counted too."""
    ghosts: int
    learned_parameters: int
    texts: int
    on_sites: Any
    """For each of the option `sites`, how many tasks found a node on it."""


@dataclass(frozen=True)
class PartitionedGraph:
    cluster: Cluster
    router: Router
    blocks: Messages
    """Shuffled and checkpointed."""
    counts: GraphCounts
    tombstones: Tombstones | None

    @property
    def options(self) -> GraphOptions:
        return self.router.options

    @property
    def kind(self) -> NodeKind:
        return self.router.nodes.kind

    def no_nodes(self) -> Nodes:
        """An empty table of this kind, against which side files and options can be checked."""
        return Nodes(self.kind, NO_NAMES, self.options.private_suffixes)

    def each(self, work: Callable[[Block], Iterable[Message]]) -> Messages:
        return self.blocks.map(lambda blocks: (message for block in blocks for message in work(block)))

    def each_with(
        self, messages: Messages | None, work: Callable[[Block, Inbox], Iterable[Message]]
    ) -> Messages:
        """Work on each block, together with those of the messages that are addressed to it."""
        if messages is None:
            return self.each(lambda block: work(block, Inbox(list)))
        return messages.reduce(lambda _, inbox: work(inbox["block"][0], inbox), self.blocks)

    def ranked(
        self, score: PendingScore, types: dict[str, pa.DataType], by: str, limit: int | None
    ) -> Result:
        """`node` and the score's columns, which have these names and types. Ties come in node order."""
        schema, columns = pa.schema({"node": pa.string(), **types, "id": pa.int64()}), score.columns

        def rows(inbox: Inbox) -> pa.Table:
            (block,) = inbox["block"]
            names, ids = block.own_nodes().names, block.exchange.global_ids()
            return pa.table([names, *columns(block, inbox), ids], schema.names)

        table = score.messages.tabulate(rows, schema, self.blocks)
        return table.ranked(["node", *types], [by], ["id"], limit)

    def excerpt(self, texts: pa.Array) -> Nodes:
        """A node table in which these names are found as they would be in the whole."""
        empty = self.no_nodes()
        texts = pa.concat_arrays([texts, pc.replace_substring_regex(texts, SEPARATED, "")]).unique()
        wanted = pa.concat_arrays([empty.normalise(texts).drop_null(), *_hosts_and_domains(texts, empty)])
        if self._spelling is not None:
            wanted = pa.concat_arrays([wanted, self._spelling.apply(wanted)]).unique()

        def search(block: Block) -> Iterator[Message]:
            is_own = locate(wanted, block.own_nodes().names, empty.kind) >= 0
            yield report(
                (wanted.filter(is_own), block.aliases.filter(pc.is_in(block.aliases["alias"], wanted)))
            )

        found, merged = zip(*self.each(search).reports(), strict=True)
        aliases, ends = (column.combine_chunks() for column in pa.concat_tables(merged).columns)
        names, ids = sort_distinct(pa.concat_arrays([ends, *found]), empty.kind)
        order = node_order(aliases, empty.kind)
        return replace(
            empty, names=names, aliases=aliases.take(order), alias_targets=ids[order], spelling=self._spelling
        )

    @cached_property
    def _spelling(self) -> Spelling | None:
        """The rules by which names in side files are respelled."""
        if self.options.level != "page" or not self.router.merges_duplicates:
            return None
        if not self.counts.learned_parameters:
            return Spelling(self.options.strip_params)
        learned = self.each(lambda block: [report(table_of(block.tables, "parameters"))]).reports()
        return Spelling(self.options.strip_params, pa.concat_tables(learned).combine_chunks())


def _hosts_and_domains(texts: pa.Array, nodes: Nodes) -> list[pa.Array]:
    """In a graph of hosts, a URL stands for its host or its domain."""
    if nodes.kind != "host":
        return []
    urls, verdicts = normalise_names(texts.cast(pa.large_string()), "url")
    hosts = hosts_of(urls.filter(verdicts == Verdict.VALID), "url").dictionary
    return [hosts, domains_of(hosts, nodes.private_suffixes)]
