"""A graph on the cluster, and how names are found in it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit.graph import Nodes
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.readers.sidefiles.entries import SEPARATED
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.parcels import NO_NAMES
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.store.tombstones import Tombstones
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, normalise_names
from linkkit.urls.normalise import Verdict
from linkkit.urls.spelling import Spelling

Finisher = Callable[[Block, Inbox], tuple[Array, ...]]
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
    aliases: int
    learned_parameters: int
    texts: int
    on_sites: Any
    """For each of the option `sites`, how many tasks found a node on it."""


@dataclass(frozen=True)
class PartitionedGraph:
    """A graph in blocks."""

    cluster: Cluster
    partitioner: Partitioner
    options: GraphOptions
    blocks: Messages
    """Shuffled and checkpointed."""
    counts: GraphCounts
    has_fetch_facts: bool
    """Whether the input says more of its fetches than their links and times."""
    tombstones: Tombstones | None

    def __len__(self) -> int:
        return len(self.partitioner)

    def each(self, work: Callable[[Block], Iterable[Message]]) -> Messages:
        return self.blocks.map(lambda blocks: (message for block in blocks for message in work(block)))

    def each_with(
        self, messages: Messages | None, work: Callable[[Block, Inbox], Iterable[Message]]
    ) -> Messages:
        """Work on each block, together with those of the messages that are addressed to it."""
        if messages is None:
            return self.each(lambda block: work(block, Inbox(list)))
        return messages.reduce(len(self), lambda _, inbox: work(inbox["block"][0], inbox), self.blocks)

    @cached_property
    def spelling(self) -> Spelling | None:
        """The rules by which names in side files are respelled."""
        options = self.options
        if self.partitioner.kind != "url" or options.keep_duplicates:
            return None
        spelling = Spelling(options.strip_params)
        if self.counts.learned_parameters:
            learned = self.each(lambda block: [report(block.own_graph().parameters)]).reports()
            return replace(spelling, learned=pa.concat_tables(learned).combine_chunks())
        return spelling

    def no_nodes(self) -> Nodes:
        """An empty table of this kind, against which side files and options can be checked."""
        return Nodes(self.partitioner.kind, NO_NAMES, self.options.private_suffixes)

    def excerpt(self, texts: pa.Array) -> tuple[Nodes, Ints]:
        """A node table in which these names are found as they would be in the whole, and its global ids."""
        kind, empty = self.partitioner.kind, self.no_nodes()
        texts = pa.concat_arrays([texts, pc.replace_substring_regex(texts, SEPARATED, "")]).unique()
        wanted = pa.concat_arrays([empty.normalise(texts).drop_null(), *_hosts_and_domains(texts, empty)])
        if self.spelling is not None:
            wanted = pa.concat_arrays([wanted, self.spelling.apply(wanted)]).unique()
        aliases = ends = empty.names
        if self.counts.aliases:
            aliases, ends = self._look_up(wanted, lambda block: (block.aliases, block.alias_ends))
        names, ids = self._look_up(
            pa.concat_arrays([wanted, ends]),
            lambda block: (block.own_nodes().names, block.exchange.global_ids()),
        )
        targets = locate(ends, names, kind)
        found = {"aliases": aliases.filter(targets >= 0), "alias_targets": targets[targets >= 0]}
        return Nodes(kind, names, empty.private_suffixes, spelling=self.spelling, **found), to_numpy(ids)

    def _look_up(
        self, wanted: pa.Array, table: Callable[[Block], tuple[pa.Array, Any]]
    ) -> tuple[pa.Array, pa.Array]:
        """Those of the wanted names that a table of the blocks holds, in node order, and their values."""

        def search(block: Block) -> list[Message]:
            names, values = table(block)
            places = locate(wanted, names, block.kind)
            found = np.unique(places[places >= 0])
            return [report((block.exchange.block, names.take(found), pa.array(values).take(found)))]

        _, names, values = zip(*sorted(self.each(search).reports(), key=itemgetter(0)), strict=True)
        return pa.concat_arrays(names), pa.concat_arrays(values)


def _hosts_and_domains(texts: pa.Array, nodes: Nodes) -> list[pa.Array]:
    """In a graph of hosts, a URL stands for its host or its domain."""
    if nodes.kind != "host":
        return []
    urls, verdicts = normalise_names(texts.cast(pa.large_string()), "url")
    hosts = hosts_of(urls.filter(verdicts == Verdict.VALID), "url").dictionary
    return [hosts, domains_of(hosts, nodes.private_suffixes)]
