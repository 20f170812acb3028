"""Each score as messages from which every block can work out its own nodes' columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array
from linkkit.graph.nodes import locate
from linkkit.rank import SCORES, ScoreOptions
from linkkit.rank.linking_domains import one_per_domain
from linkkit.rank.scoring import digits_for, round_digits, warn_if_flat
from linkkit.spark.algorithms.hits import hits
from linkkit.spark.algorithms.pagerank import Teleport, pagerank
from linkkit.spark.algorithms.teleports import seed_teleport, trans_domain_teleport, uniform_teleport
from linkkit.spark.load.graph import Block, PartitionedGraph, PendingScore
from linkkit.spark.load.parcels import Parcel
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message

_OF_DOMAINS = ("td-indegree", "td-pagerank", "linking-domains")


def ranked_scores(
    graph: PartitionedGraph, name: str, options: ScoreOptions, by: str | None, limit: int | None
) -> Result:
    messages, columns = compute(graph, name, options)
    names, digits = SCORES[name].columns, digits_for(options.tol)
    rounded = PendingScore(messages, lambda *task: [round_digits(one, digits) for one in columns(*task)])
    result = graph.ranked(rounded, dict.fromkeys(names, score_type(graph, name)), by or names[0], limit)
    warn_if_flat(name, graph.counts.links > 0, not result.highest, graph.options.weighted)
    return result


def score_type(graph: PartitionedGraph, name: str) -> pa.DataType:
    is_count = not SCORES[name].iterated and (name == "linking-domains" or not graph.options.weighted)
    return pa.int64() if is_count else pa.float64()


def compute(graph: PartitionedGraph, name: str, options: ScoreOptions) -> PendingScore:
    if name in _OF_DOMAINS:
        graph.no_nodes().domains  # noqa: B018  (this raises for plain names, which have none)
    if name == "linking-domains":
        return PendingScore(graph.each(partial(_linking_domains, graph.router.nodes)), _sum_linking_domains)
    if not SCORES[name].iterated:
        sums = graph.each(
            lambda block: block.exchange.partial_sums(name, SCORES[name].function(block.graph()))
        )
        return PendingScore(sums, lambda block, inbox: (block.exchange.sums(name, inbox),))
    seeds = seed_teleport(graph, options.seeds) if name == "pagerank" and options.seeds is not None else None
    if len(graph.router.nodes) == 1 or not graph.counts.nodes:
        whole = graph.each(partial(_solve_whole, name, options, seeds)).checkpoint()
        return PendingScore(whole, lambda _, inbox: inbox[name][0])
    if name == "hits":
        return hits(graph, options)
    if name == "td-pagerank":
        seeds = trans_domain_teleport(graph, compute(graph, "linking-domains", options))
    return pagerank(graph, options, seeds or uniform_teleport(graph))


def _solve_whole(name: str, options: ScoreOptions, seeds: Teleport | None, block: Block) -> Iterator[Message]:
    """A graph of one block needs no rounds, so the local solver runs in one task."""
    parameters = {key: getattr(options, key) for key in SCORES[name].parameters if key != "root"}
    if seeds:
        parameters["seeds"] = seeds.weights(block, Inbox(list))
    result = SCORES[name].function(block.graph(), **parameters)
    yield Message(block.exchange.block, name, result if isinstance(result, tuple) else (result,))


def _linking_domains(partitioner: Partitioner, block: Block) -> Iterator[Message]:
    """A domain within one block is counted there. A split one is sent by name to the target's block."""
    exchange, domains = block.exchange, block.nodes.domains
    targets, sources, *_ = one_per_domain(domains.ids, block.link_arrays().reversed())
    linking, is_split = np.unique(domains.ids[exchange.own]), np.zeros(len(domains), bool)
    is_split[linking] = [partitioner.may_split(domain) for domain in domains.names.take(linking).to_pylist()]
    counts = np.bincount(targets[~is_split[sources]], minlength=exchange.size)
    yield from exchange.partial_sums("linking-domains", counts)
    split = {"page": targets[is_split[sources]], "domain": domains.names.take(sources[is_split[sources]])}
    owners = partitioner.blocks_of_sorted(block.nodes.names)
    yield from Parcel.of(block.nodes.names, split=split).send("split domains", owners)


def _sum_linking_domains(block: Block, inbox: Inbox) -> tuple[Array]:
    counts = block.exchange.sums("linking-domains", inbox)
    pairs = Parcel.join(inbox["split domains"], block.nodes.kind).distinct()
    nodes = locate(pairs.names, block.own_nodes().names, block.nodes.kind)[pairs.columns("split", "page")[0]]
    return (counts + np.bincount(nodes, minlength=len(counts)),)
