"""Each score as messages from which every block can work out its own nodes' columns."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, to_numpy
from linkkit.rank import SCORES, ScoreOptions
from linkkit.rank.linking_domains import one_per_domain
from linkkit.rank.scoring import digits_for, round_digits, warn_if_flat
from linkkit.spark.algorithms.hits import hits
from linkkit.spark.algorithms.pagerank import Teleport, pagerank
from linkkit.spark.algorithms.teleports import seed_teleport, trans_domain_teleport, uniform_teleport
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.graph import PartitionedGraph, PendingScore
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message

_OF_DOMAINS = ("td-indegree", "td-pagerank", "linking-domains")


def ranked_scores(
    graph: PartitionedGraph, name: str, options: ScoreOptions, by: str | None, limit: int | None
) -> Result:
    pending, names = compute(graph, name, options), SCORES[name].columns
    columns, digits = pending.columns, digits_for(options.tol)

    def rows(_: int, inbox: Inbox) -> pa.Table:
        (block,) = inbox["block"]
        rounded = [round_digits(column, digits) for column in columns(block, inbox)]
        nodes, ids = block.own_nodes().names, block.exchange.global_ids()
        return pa.table([nodes, *rounded, ids], ["node", *names, "id"])

    schema = pa.schema(
        {"node": pa.string(), **dict.fromkeys(names, score_type(graph, name)), "id": pa.int64()}
    )
    table = pending.messages.tabulate(len(graph), rows, schema, graph.blocks)
    result = table.ranked(["node", *names], [by or names[0]], ["id"], limit)
    warn_if_flat(name, graph.counts.links > 0, not result.highest, graph.options.weighted)
    return result


def score_type(graph: PartitionedGraph, name: str) -> pa.DataType:
    is_count = not SCORES[name].iterated and (name == "linking-domains" or not graph.options.weighted)
    return pa.int64() if is_count else pa.float64()


def compute(graph: PartitionedGraph, name: str, options: ScoreOptions) -> PendingScore:
    if name in _OF_DOMAINS:
        graph.no_nodes().domains  # noqa: B018  (this raises for plain names, which have none)
    if name == "linking-domains":
        return PendingScore(graph.each(partial(_linking_domains, graph.partitioner)), _sum_linking_domains)
    if not SCORES[name].iterated:
        sums = graph.each(
            lambda block: block.exchange.partial_sums(name, SCORES[name].function(block.graph()))
        )
        return PendingScore(sums, lambda block, inbox: (block.exchange.sums(name, inbox),))
    seeds = seed_teleport(graph, options.seeds) if name == "pagerank" and options.seeds is not None else None
    if len(graph) == 1 or not graph.counts.nodes:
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
    exchange, domains = block.exchange, block.nodes().domains
    targets, sources, *_ = one_per_domain(domains.ids, block.link_arrays().reversed())
    linking, is_split = np.unique(domains.ids[exchange.own]), np.zeros(len(domains), bool)
    is_split[linking] = [partitioner.may_split(domain) for domain in domains.names.take(linking).to_pylist()]
    counts = np.bincount(targets[~is_split[sources]], minlength=exchange.size)
    yield from exchange.partial_sums("linking-domains", counts)
    targets, sources = targets[is_split[sources]], sources[is_split[sources]]
    for owner, rows in exchange.rows_by_owner(targets):
        places = targets[rows] - exchange.ghosts.get(owner, exchange.own).start
        yield Message(owner, "split domains", (exchange.block, places, domains.names.take(sources[rows])))


def _sum_linking_domains(block: Block, inbox: Inbox) -> tuple[Array]:
    exchange, pairs = block.exchange, []
    for sender, places, domains in inbox["split domains"]:
        nodes = places if sender == exchange.block else exchange.mirrored[sender][places].astype(np.int64)
        pairs.append(pa.table({"node": nodes, "domain": domains}))
    counts = exchange.sums("linking-domains", inbox)
    if pairs:
        distinct = pa.concat_tables(pairs).group_by(["node", "domain"]).aggregate([])
        counts += np.bincount(to_numpy(distinct["node"]), minlength=len(counts))
    return (counts,)
