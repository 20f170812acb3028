"""Selection in two walks: each block walks its own candidates, and the survivors are walked again by domain.

A page that a cap turns away in its own block would be turned away among all pages too. So a domain brings
at most its cap from each block to the second walk, however many pages it has.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Ints, to_numpy
from linkkit.graph import Cache, Graph, Nodes
from linkkit.rank import SCORES
from linkkit.rank.scoring import round_digits, warn_if_flat
from linkkit.selection import SelectOptions
from linkkit.selection import selection as local
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.extra_walks import ExtraWalks, due_extras
from linkkit.selection.extras import without_links
from linkkit.selection.order import Ranking, exact_sort_key, hybrid_sort_key, iterated_sort_key, order_keys
from linkkit.selection.policies import RARELY_TIED
from linkkit.selection.result import Pool
from linkkit.selection.rules import BELOW_CUT, REASONS, RuleSet
from linkkit.selection.walk import Budget, Walk
from linkkit.selection.whole import WholeGraph
from linkkit.spark.algorithms.scores import compute, score_type
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.building import SparkGraph
from linkkit.spark.load.graph import PartitionedGraph
from linkkit.spark.load.links import NO_NAMES
from linkkit.spark.load.routing import group_by_block
from linkkit.spark.runtime.failures import captured_warnings
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import hash_names, sort_distinct

log = logging.getLogger(__name__)

DRIVER_SHARE = 0.2
"""The driver builds a graph itself only if the facts take at most this share of its memory."""
_SHOWN, _ORDER = ("url", "score", "domain"), ("sort_key", "tie", "hash")


class _NeedsEntireGraphError(Exception):
    """A rule in force cannot work block by block."""


class BlockedGraph(WholeGraph):
    """Answers the questions of the candidate rules with a job on the cluster for each."""

    def __init__(self, graph: PartitionedGraph, fits_on_driver: bool) -> None:
        self.kind, self._graph, self._fits_on_driver = graph.partitioner.kind, graph, fits_on_driver
        self._gathered: dict[object, pa.Table] = {}

    def gather(self, summarise: Callable[[Graph], pa.Table]) -> pa.Table:
        if summarise not in self._gathered:  # several rules ask the same
            self._gathered[summarise] = self._graph.gather(summarise)
        return self._gathered[summarise]

    def look_up(self, names: pa.Array) -> Nodes:
        return self._graph.excerpt(names)[0]

    def graph(self, purpose: str, remedy: str) -> Graph:
        if self._fits_on_driver:
            log.info("%s needs the entire graph, so the driver makes this selection", purpose)
            raise _NeedsEntireGraphError
        return super().graph(f"{purpose} in a graph that is too large for the driver's memory", remedy)


def select(source: SparkGraph, options: SelectOptions) -> Result:
    """`url, score, domain`, best first. Side files must have been read."""
    graph, score, warnings = source.partitioned, _scores_needed(options)[0], list[str]()
    if not graph.counts.links and not options.is_fetch_list:  # a crawl's first night has only seeds
        warn_if_flat(score, False, True, graph.options.weighted)
    whole = BlockedGraph(graph, source.facts.summary.size <= DRIVER_SHARE * resources.memory())
    try:
        with captured_warnings(warnings):
            rules = RuleSet(whole, options)
    except _NeedsEntireGraphError:
        selection = local.select(source.collect(), options)
        if not len(selection):
            local.warn_empty(selection.reason_counts())
        return _ranked(graph, _from_driver(graph, selection.to_table(), 0), options)
    options = rules.options
    rules.caps(without_links(graph.no_nodes()), np.zeros(0, bool))  # this refuses a faulty file of caps
    extras = due_extras(whole, rules, rules.reasons, graph.options.private_suffixes)
    extra_walks, budget = ExtraWalks(extras, rules), Budget(options.n)
    before = extra_walks.before(budget)

    walker = _Walker(rules, budget, graph.no_nodes(), len(graph))
    contenders = _first_walks(graph, walker)
    reasons, nonzero = contenders.total()
    if graph.counts.links:
        warn_if_flat(score, True, not nonzero, graph.options.weighted)
    for warning in warnings:
        log.warning("%s", warning)
    rows = contenders.on_topics("contenders").reduce(len(graph), walker.second_walk)

    if len(extras.kinds):
        rows, others = rows.checkpoint(), extras.graph.nodes
        # The pages have used up some of the caps. What passes `n` is cut off in the end.
        taken = _taken_on(rows, others.domains.names) if extra_walks.caps else NO_NAMES
        budget = Budget(None, [*budget.walks, walker.record(taken)])
        for walk, sort_key in ((before, np.inf), (extra_walks.after(budget), -np.inf)):
            domains = others.domains.names.take(others.domains.ids[walk.ids])
            table = pa.table([others.names.take(walk.ids), pa.nulls(len(walk.ids)), domains], _SHOWN)
            rows += _from_driver(graph, table, sort_key)
    result = _ranked(graph, rows, options)
    if not result.row_count:
        local.warn_empty(dict(zip(REASONS, reasons.tolist(), strict=True)))
    return result


@dataclass(frozen=True)
class _Walker:
    """What the tasks of both walks need."""

    rules: RuleSet
    budget: Budget
    """What is left of `n` and of the caps after the URLs that are not nodes."""
    no_nodes: Nodes
    blocks: int

    def first_walk(self, block: Block, scores: list[Array]) -> Iterator[Message]:
        batch, table = block.batch(), _sort_keys(scores, self.rules.options)
        table = table.append_column("id", [block.exchange.global_ids()])
        reasons = self.rules.reasons(batch)
        caps = self.rules.caps(batch, reasons == BELOW_CUT)
        walk = self._walk(batch.nodes, table, np.flatnonzero(reasons == BELOW_CUT), caps)
        if not len(ids := walk.ids):  # the counts are shown only if every block's selection is empty
            reasons = Pool(batch, reasons, caps, [walk]).reasons(ids)
        yield report((np.bincount(reasons, minlength=len(REASONS)), bool(scores[0].any())))

        # Pages that compete must meet. Caps on domains come last, and so overrule those on hosts.
        receivers = np.full(len(ids), block.exchange.block)
        for cap in caps:
            assert cap.level in ("host", "domain"), "other groups need the entire graph"
            groups, by_name = cap.groups.ids[ids], (hash_names(cap.groups.names) % self.blocks).astype(int)
            receivers = np.where(cap.limits[groups] < NO_CAP, by_name[groups], receivers)
        table = table.take(ids).append_column("url", batch.nodes.names.take(ids))
        for receiver, rows in group_by_block(receivers):
            yield Message(receiver, "contenders", table.take(rows))

    def second_walk(self, number: int, inbox: Inbox) -> Iterator[Message]:
        table = pa.concat_tables(inbox["contenders"]).sort_by("id")
        nodes, caps = self._with_caps(table["url"].combine_chunks())
        ids = self._walk(nodes, table, np.arange(len(nodes)), caps).ids
        domains = (
            pa.nulls(len(ids)) if nodes.kind == "name" else nodes.domains.names.take(nodes.domains.ids[ids])
        )
        # Spark has no unsigned numbers; flipping the top bit keeps the order.
        hashes = hash_names(nodes.names.take(ids), self.rules.options.random_seed) ^ np.uint64(1 << 63)
        table = table.take(ids).append_column("domain", domains)
        yield Message(number, "rows", table.append_column("hash", [hashes.view(np.int64)]))

    def record(self, urls: pa.Array) -> Walk:
        """A walk that took exactly these URLs, which tells a `Budget` how much of each cap they use."""
        nodes, caps = self._with_caps(urls)
        ids, zeros = np.arange(len(nodes)), np.zeros(len(nodes), np.uint64)
        return Walk(Ranking(nodes.names, zeros, zeros, zeros, 0), ids, caps, None, ids)

    def _with_caps(self, names: pa.Array) -> tuple[Nodes, list[Cap]]:
        nodes = replace(self.no_nodes, names=names, cache=Cache())
        return nodes, self.rules.caps(without_links(nodes), np.ones(len(nodes), bool))

    def _walk(self, nodes: Nodes, table: pa.Table, candidates: Ints, caps: list[Cap]) -> Walk:
        sort_key = exact_sort_key(to_numpy(table["sort_key"]))
        keys = order_keys(sort_key, to_numpy(table["tie"]).view(np.float32))
        ranking = Ranking(
            nodes.names, to_numpy(table["score"]), sort_key, keys, self.rules.options.random_seed
        )
        return Budget(self.budget.left, [*self.budget.walks]).walk(ranking, candidates.astype(np.int32), caps)


def _first_walks(graph: PartitionedGraph, walker: _Walker) -> Messages:
    options = walker.rules.options
    pending = [compute(graph, name, options.scoring) for name in _scores_needed(options)]
    finishers = [score.columns for score in pending]

    def walk(block: Block, inbox: Inbox) -> Iterator[Message]:
        return walker.first_walk(block, [finish(block, inbox)[0] for finish in finishers])

    return graph.each_with(reduce(add, (score.messages for score in pending)), walk).checkpoint()


def _scores_needed(options: SelectOptions) -> list[str]:
    """The score that is shown, and then any other that the order depends on."""
    if options.policy == "hybrid":
        return ["pagerank", "td-indegree"]
    breaks_ties = options.tie_break == "pagerank" and options.policy not in RARELY_TIED
    return [options.policy, *(["pagerank"] if breaks_ties else [])]


def _sort_keys(scores: list[Array], options: SelectOptions) -> pa.Table:
    """Keys that can be compared across blocks, from the scores that `_scores_needed` names."""
    shown, *others = scores
    if options.policy == "hybrid":
        sort_key, others = hybrid_sort_key(others[0], shown, options.td_min), []
    else:
        sort_key = iterated_sort_key(shown) if SCORES[options.policy].iterated else shown
    tie = iterated_sort_key(others[0]) if others else np.zeros(len(shown), np.uint32)
    return pa.table({"score": round_digits(shown), "sort_key": sort_key.astype(float), "tie": tie})


def _taken_on(rows: Messages, domains: pa.Array) -> pa.Array:
    """The selected URLs of these domains, in node order."""

    def on_domains(tables: Iterator[pa.Table]) -> Iterator[Message]:
        return (
            report(table["url"].filter(pc.is_in(table["domain"], domains)).combine_chunks())
            for table in tables
        )

    return sort_distinct(pa.concat_arrays([NO_NAMES, *rows.map(on_domains).reports()]), "url")[0]


def _from_driver(graph: PartitionedGraph, table: pa.Table, sort_key: float) -> Messages:
    """Rows that keep their order among themselves, and have one sort key among the others."""
    zeros = np.zeros(len(table), np.int64)
    for name, column in {
        "sort_key": zeros + sort_key,
        "tie": zeros,
        "hash": zeros,
        "id": np.arange(len(table)),
    }.items():
        table = table.append_column(name, [column])
    return graph.cluster.spread([table], lambda rows: [Message(0, "rows", rows)])


def _ranked(graph: PartitionedGraph, rows: Messages, options: SelectOptions) -> Result:
    schema = pa.schema(
        {
            "url": pa.string(),
            "score": score_type(graph, _scores_needed(options)[0]),
            "domain": pa.string(),
            "sort_key": pa.float64(),
            **dict.fromkeys(("tie", "hash", "id"), pa.int64()),
        }
    )
    return rows.tabulate(len(graph), partial(_joined, schema), schema).ranked(
        _SHOWN, _ORDER, ["id"], options.n
    )


def _joined(schema: pa.Schema, _block: int, inbox: Inbox) -> pa.Table:
    return pa.concat_tables([table.select(schema.names).cast(schema) for table in inbox["rows"]])
