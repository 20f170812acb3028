"""The teleport vectors of plain, personalised and trans-domain PageRank."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Floats, to_numpy
from linkkit.options import SideFile
from linkkit.rank.scoring import teleport_weights
from linkkit.rank.td_pagerank import DomainTotals, teleport_shares
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.spark.algorithms.pagerank import Teleport
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.graph import PartitionedGraph
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report


def uniform_teleport(graph: PartitionedGraph) -> Teleport:
    count = graph.counts.nodes
    return Teleport(lambda block, _: np.ones(block.exchange.own_count) / count)


def seed_teleport(graph: PartitionedGraph, side_file: SideFile) -> Teleport:
    seeds = read_entries(side_file, "seeds")
    nodes, ids = graph.excerpt(seeds.names)
    shares = teleport_weights(nodes, seeds)

    def weights(block: Block, _: Inbox) -> Floats:
        own, places = block.exchange.among(ids)
        return np.asarray(np.bincount(places, shares[own], block.exchange.own_count) / shares.sum())

    return Teleport(weights)


def trans_domain_teleport(
    graph: PartitionedGraph, messages: Messages, linking_domains: Callable[[Block, Inbox], tuple[Array, ...]]
) -> Teleport:
    """Each block totals its whole domains. The driver adds up the few that are split among blocks."""
    partitioner = graph.partitioner

    def total(block: Block, inbox: Inbox) -> Iterator[Message]:
        (linking,), domains = linking_domains(block, inbox), block.own_nodes().domains
        totals = DomainTotals.of_pages(linking, domains.ids, len(domains))
        is_split = np.array([partitioner.may_split(name) for name in domains.names.to_pylist()], bool)
        split = pa.table({"domain": domains.names, **totals._asdict()}).filter(is_split)
        yield Message(block.exchange.block, "linking", linking)
        yield report((totals.endorsement[~is_split].sum(), np.count_nonzero(~is_split), split))

    totalled = graph.each_with(messages, total).checkpoint()
    endorsements, counts, parts = zip(*totalled.reports(), strict=True)
    table = pa.concat_tables(parts, promote_options="permissive")  # the totals of an empty block are integers
    names = table["domain"].combine_chunks().dictionary_encode()
    split = DomainTotals(*(to_numpy(table[field]) for field in DomainTotals._fields))
    split = split.grouped(to_numpy(names.indices), len(names.dictionary))
    endorsement, count = sum(endorsements) + split.endorsement.sum(), sum(counts) + len(names.dictionary)
    if not endorsement:
        return uniform_teleport(graph)

    def weights(block: Block, inbox: Inbox) -> Floats:
        (linking,), domains = inbox["linking"], block.own_nodes().domains
        totals = DomainTotals.of_pages(linking, domains.ids, len(domains))
        places = to_numpy(pc.index_in(domains.names, names.dictionary).fill_null(-1))
        for own, whole in zip(totals, split, strict=True):
            own[places >= 0] = whole[places[places >= 0]]
        return teleport_shares(linking, domains.ids, totals, endorsement, count)

    return Teleport(weights, totalled.on_topics("linking"))
