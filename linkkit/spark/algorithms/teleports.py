"""The teleport vectors of plain, personalised and trans-domain PageRank."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, places_in, to_numpy
from linkkit._runtime.groups import rows_by_group
from linkkit.options import SideFile
from linkkit.rank.linking_domains import one_per_domain
from linkkit.rank.scoring import teleport_weights
from linkkit.rank.td_pagerank import kept_shares, page_weights
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.spark.algorithms.pagerank import Teleport
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.graph import Finisher, PartitionedGraph, PendingScore
from linkkit.spark.load.parcels import NO_LINKS, Parcel
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Inbox, Message, report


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


def trans_domain_teleport(graph: PartitionedGraph, linking_domains: PendingScore) -> Teleport:
    """A domain may lie in several blocks, so the one in which it starts works out its cap for all."""
    weigh = partial(_weigh, graph.partitioner.of_hosts(), linking_domains.columns)
    capped = graph.each_with(linking_domains.messages, weigh).reduce(len(graph), _cap).checkpoint()
    total, link_count = capped.total()

    def shares(block: Block, inbox: Inbox) -> Floats:
        (weights,), domains, kept = (
            inbox["weights"],
            block.own_nodes().domains,
            pa.concat_tables(inbox["kept"]),
        )
        of_domains = to_numpy(kept["share"])[places_in(domains.names, kept["domain"])]
        return np.asarray(weights * of_domains[domains.ids] / total)

    return Teleport(shares, capped.on_topics("weights", "kept")) if link_count else uniform_teleport(graph)


def _weigh(owners: Partitioner, linking_domains: Finisher, block: Block, inbox: Inbox) -> Iterator[Message]:
    """Tell each domain's owner what the domain weighs in this block, and which domains here link to it."""
    exchange, domains = block.exchange, block.nodes().domains
    weights = page_weights(*linking_domains(block, inbox))
    own, places = np.unique(domains.ids[exchange.own], return_inverse=True)
    totals = {"page": own, "weight": np.bincount(places, weights), "block": np.full(len(own), exchange.block)}
    pairs = one_per_domain(domains.ids, block.link_arrays().reversed())
    links = _distinct(pa.table({"target": domains.ids[pairs.rows], "source": pairs.columns}))
    parcel = Parcel(domains.names, {"totals": pa.table(totals), "links": links})
    yield from parcel.send("domains", owners.blocks_of(domains.names))
    yield Message(exchange.block, "weights", weights)


def _cap(block: int, inbox: Inbox) -> Iterator[Message]:
    parcel = Parcel.join(inbox["domains"], "host")
    domains, weights, senders = parcel.columns("totals", "page", "weight", "block")
    order = np.argsort(senders)  # a fixed order gives a task that is retried the same sums
    totals = np.bincount(domains[order], weights[order], len(parcel.names)).astype(float)[domains]
    links = _distinct(parcel.tables.get("links", NO_LINKS))
    kept = kept_shares(totals, np.bincount(to_numpy(links["target"]), minlength=len(parcel.names))[domains])
    table = pa.table({"domain": parcel.names.take(domains), "share": kept})
    yield from (Message(sender, "kept", table.take(rows)) for sender, rows in rows_by_group(senders).items())
    yield from (Message(block, "weights", own) for own in inbox["weights"])
    yield Message(block, "kept", table[:0])
    yield report((math.fsum(weights * kept), len(links)))


def _distinct(links: pa.Table) -> pa.Table:
    return links.group_by(links.column_names).aggregate([])
