"""The teleport vectors of plain, personalised and trans-domain PageRank."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from linkkit._runtime.arrays import Floats
from linkkit.graph.nodes import locate
from linkkit.options import SideFile
from linkkit.rank.linking_domains import one_per_domain
from linkkit.rank.scoring import teleport_weights
from linkkit.rank.td_pagerank import kept_shares, page_weights
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.spark.algorithms.pagerank import Teleport
from linkkit.spark.load.graph import Block, Finisher, PartitionedGraph, PendingScore
from linkkit.spark.load.parcels import Parcel
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Inbox, Message, report


def uniform_teleport(graph: PartitionedGraph) -> Teleport:
    count = graph.counts.nodes
    return Teleport(lambda block, _: np.ones(block.exchange.own_count) / count)


def seed_teleport(graph: PartitionedGraph, side_file: SideFile) -> Teleport:
    seeds = read_entries(side_file, "seeds")
    nodes = graph.excerpt(seeds.names)
    shares = teleport_weights(nodes, seeds)

    def weights(block: Block, _: Inbox) -> Floats:
        places = locate(nodes.names, block.own_nodes().names, nodes.kind)
        own = np.bincount(places[places >= 0], shares[places >= 0], block.exchange.own_count)
        return np.asarray(own / shares.sum())

    return Teleport(weights)


def trans_domain_teleport(graph: PartitionedGraph, linking_domains: PendingScore) -> Teleport:
    """A domain may lie in several blocks, so the one in which it starts works out its cap for all."""
    weigh = partial(_weigh, graph.router.nodes.of_hosts(), linking_domains.columns)
    capped = graph.each_with(linking_domains.messages, weigh).reduce(_cap).checkpoint()
    total, link_count = capped.total()

    def shares(block: Block, inbox: Inbox) -> Floats:
        # The parcels name just the domains of the own nodes, so both number them alike.
        domains, kept = Parcel.join(inbox["kept"], "host").columns("kept", "page", "share")
        (weights,), kept = inbox["weights"], kept[np.argsort(domains)]
        return np.asarray(weights * kept[block.own_nodes().domains.ids] / total)

    return Teleport(shares, capped.on_topics("weights", "kept")) if link_count else uniform_teleport(graph)


def _weigh(owners: Partitioner, linking_domains: Finisher, block: Block, inbox: Inbox) -> Iterator[Message]:
    """Tell each domain's owner what the domain weighs in this block, and which domains here link to it."""
    exchange, domains = block.exchange, block.nodes.domains
    weights = page_weights(*linking_domains(block, inbox))
    own, places = np.unique(domains.ids[exchange.own], return_inverse=True)
    totals = {"page": own, "weight": np.bincount(places, weights), "block": np.full(len(own), exchange.block)}
    pairs = one_per_domain(domains.ids, block.link_arrays().reversed())
    links = {"target": domains.ids[pairs.rows], "source": pairs.columns}
    parcel = Parcel.of(domains.names, totals=totals, links=links).distinct()
    yield from parcel.send("domains", owners.blocks_of(domains.names))
    yield Message(exchange.block, "weights", weights)


def _cap(block: int, inbox: Inbox) -> Iterator[Message]:
    parcel = Parcel.join(inbox["domains"], "host").distinct()
    domains, weights, senders = parcel.columns("totals", "page", "weight", "block")
    order = np.argsort(senders)  # a fixed order gives a task that is retried the same sums
    totals = np.bincount(domains[order], weights[order], len(parcel.names)).astype(float)[domains]
    (targets,) = parcel.columns("links", "target")
    kept = kept_shares(totals, np.bincount(targets, minlength=len(parcel.names))[domains])
    yield from Parcel.of(parcel.names, kept={"page": domains, "share": kept}).deal("kept", kept=senders)
    yield from (Message(block, "weights", own) for own in inbox["weights"])
    yield report((math.fsum(weights * kept), len(targets)))
