"""Each block walks its own candidates under the caps, and the survivors are walked again by domain.

A page that its own block turns away would be turned away among all pages too. So a domain brings at most
its cap from each block to the second walk, however many pages it has.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Ints, run_starts, to_numpy
from linkkit.graph import Adjacency, Cache, Graph, Nodes
from linkkit.rank import SCORES
from linkkit.rank.scoring import round_digits, warn_if_flat
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.candidates import (
    Reason,
    on_listed_hosts,
    private_nodes,
    require_times,
    ruled_out_by_state,
)
from linkkit.selection.caps import NO_CAP, Cap, caps_for
from linkkit.selection.order import Ranking, exact_sort_key, hybrid_sort_key, iterated_sort_key, order_keys
from linkkit.selection.walk import walk
from linkkit.spark.algorithms.scores import compute, score_type
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.graph import GraphCounts, PartitionedGraph
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message, report
from linkkit.urls.names import hash_names

log = logging.getLogger(__name__)

_ORDER = ("sort_key", "tie", "hash")


def select(graph: PartitionedGraph, options: SelectOptions) -> Result:
    """`url, score, domain`, best first. Side files must have been read."""
    options = replace(options, now=options.now or datetime.now(UTC))  # one present for all the executors
    rules = _checked(graph, options)
    options = rules.options
    names = _needed(options)
    pending = {name: compute(graph, name, options.scoring) for name in names}
    columns, count = {name: score.columns for name, score in pending.items()}, len(graph)

    def first_walk(_: int, inbox: Inbox) -> Iterator[Message]:
        (block,) = inbox["block"]
        scores = {name: finish(block, inbox)[0] for name, finish in columns.items()}
        return _contenders(block, scores, rules, count)

    messages = reduce(add, (score.messages for score in pending.values()))
    contenders = messages.reduce(count, first_walk, graph.blocks).checkpoint()
    empty = graph.no_nodes()
    schema = pa.schema(
        {
            "url": pa.string(),
            "score": score_type(graph, "pagerank" if options.policy == "hybrid" else options.policy),
            "domain": pa.string(),
            "sort_key": pa.float64(),
            **dict.fromkeys(("tie", "hash", "id"), pa.int64()),
        }
    )
    rows = contenders.on_topics("contenders").tabulate(
        count, lambda _, inbox: _second_walk(inbox, empty, options), schema
    )
    result = rows.ranked(schema.names[:3], _ORDER, ["id"], options.n)
    _warn(graph, options, names[0], contenders.total(), result.row_count)
    return result


@dataclass(frozen=True)
class _Rules:
    options: SelectOptions
    counts: GraphCounts
    excluded_ids: Ints

    def reasons(self, block: Block, nodes: Nodes) -> Array:
        """As `candidates.rule_out`, but for the facts that only the whole graph can tell."""
        rules = dict(ruled_out_by_state(block.state, self.options))
        excluded = rules[Reason.EXCLUDED] = np.zeros(len(nodes), bool)
        excluded[block.exchange.among(self.excluded_ids)[1]] = True
        for listing in self.options.exclude:
            excluded |= on_listed_hosts(nodes, read_entries(listing, "exclude"))
        if self.counts.with_public_source:
            rules[Reason.PRIVATE_ADDRESS] = private_nodes(nodes, self.options.allow_hosts)
        reasons = np.full(len(nodes), Reason.BELOW_CUT, np.uint8)
        for reason in sorted(rules, reverse=True):
            reasons[rules[reason]] = reason
        return reasons


def _checked(graph: PartitionedGraph, options: SelectOptions) -> _Rules:
    """Refuse faulty side files before any score is computed, and look up the nodes that they exclude."""
    empty, excluded_ids, host_lists = graph.no_nodes(), [np.zeros(0, np.int64)], []
    _caps(empty, options)
    if options.refetch_after is not None:
        require_times(graph.counts.timed > 0)
    if empty.kind != "name":
        private_nodes(empty, options.allow_hosts)
    for entries in (read_entries(listing, "exclude") for listing in options.exclude):
        nodes, ids = graph.excerpt(entries.names)
        on_listed_hosts(nodes, entries)
        found = entries.locate(nodes)
        excluded_ids.append(ids[found[found >= 0]])
        # Rows that are only a node's name have done their work, and would mean nothing in another block.
        left = (found < 0) | to_numpy(
            pc.or_(entries.as_hosts().is_valid(), pc.starts_with(entries.names, "*."))
        )
        host_lists.append(
            Entries(entries.file, entries.names.filter(left), entries.values[left], entries.lines[left])
        )
    return _Rules(replace(options, exclude=tuple(host_lists)), graph.counts, np.concatenate(excluded_ids))


def _needed(options: SelectOptions) -> list[str]:
    """The score that is shown, and any that helps to order."""
    if options.policy == "hybrid":
        return ["pagerank", "td-indegree"]
    breaks_ties = options.tie_break == "pagerank" and options.policy != "pagerank"
    return [options.policy, *(["pagerank"] if breaks_ties else [])]


def _contenders(block: Block, scores: dict[str, Array], rules: _Rules, blocks: int) -> Iterator[Message]:
    options, nodes = rules.options, block.own_nodes()
    shown, *others = scores.values()
    if options.policy == "hybrid":
        sort_key, others = hybrid_sort_key(others[0], shown, options.td_min), []
    else:
        sort_key = iterated_sort_key(shown) if SCORES[options.policy].iterated else shown
    tie = iterated_sort_key(others[0]) if others else np.zeros(len(nodes), np.uint32)
    table = pa.table(
        {
            "score": round_digits(shown),
            "sort_key": sort_key.astype(float),
            "tie": tie,
            "id": block.exchange.global_ids(),
        }
    )
    reasons, caps = rules.reasons(block, nodes), _caps(nodes, options)
    yield report((np.bincount(reasons, minlength=len(Reason)), bool(shown.any())))

    ids = _walk(nodes, table, np.flatnonzero(reasons == Reason.BELOW_CUT), caps, options)
    rivals = np.full(len(ids), block.exchange.block)
    for cap in caps:  # the pages that compete meet by domain or, where that has no cap, by host
        groups = cap.groups.ids[ids]
        rivals = np.where(
            cap.limits[groups] < NO_CAP, (hash_names(cap.groups.names) % blocks).astype(int)[groups], rivals
        )
    for rival, rows in zip(*_by_value(rivals), strict=True):
        yield Message(
            int(rival), "contenders", table.take(ids[rows]).append_column("url", nodes.names.take(ids[rows]))
        )


def _by_value(values: Ints) -> tuple[Ints, list[Ints]]:
    order = np.argsort(values)
    starts = np.flatnonzero(run_starts(values[order]))
    return values[order[starts]], np.split(order, starts)[1:]


def _second_walk(inbox: Inbox, empty: Nodes, options: SelectOptions) -> pa.Table:
    table = pa.concat_tables(inbox["contenders"]).sort_by("id")
    nodes = replace(empty, names=table["url"].combine_chunks(), cache=Cache())
    ids = _walk(nodes, table, np.arange(len(nodes)), _caps(nodes, options), options)
    domains = pa.nulls(len(ids)) if nodes.kind == "name" else nodes.domains.names.take(nodes.domains.ids[ids])
    # Spark has no unsigned numbers; flipping the top bit keeps the order.
    hashes = (hash_names(nodes.names.take(ids), options.random_seed) ^ np.uint64(1 << 63)).view(np.int64)
    return table.take(ids).append_column("domain", domains).append_column("hash", [hashes])


def _walk(nodes: Nodes, table: pa.Table, candidates: Ints, caps: list[Cap], options: SelectOptions) -> Ints:
    sort_key = exact_sort_key(to_numpy(table["sort_key"]))
    keys = order_keys(sort_key, to_numpy(table["tie"]).view(np.float32))
    ranking = Ranking(nodes.names, to_numpy(table["score"]), sort_key, keys, options.random_seed)
    return walk(ranking, candidates.astype(np.int32), caps, options.n)


def _caps(nodes: Nodes, options: SelectOptions) -> list[Cap]:
    """None that Spark supports depends on links."""
    no_links = Adjacency(np.zeros(len(nodes) + 1, np.int64), np.zeros(0, np.int32))
    return caps_for(Graph(nodes, lambda: no_links), options)


def _warn(
    graph: PartitionedGraph, options: SelectOptions, score: str, totals: list[Any], selected: int
) -> None:
    counts, nonzero = totals
    warn_if_flat(score, graph.counts.links > 0, not nonzero, graph.options.weighted)
    if not selected:
        labels = {reason: reason.name.lower().replace("_", " ") for reason in Reason}
        labels[Reason.BELOW_CUT] = "below cut" if options.n == 0 else "capped"
        causes = ", ".join(
            f"{counts[reason]:,} {label}" for reason, label in labels.items() if counts[reason]
        )
        log.warning("the selection is empty (%s)", causes or "the graph has no nodes")
