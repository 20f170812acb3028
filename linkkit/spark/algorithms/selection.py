"""Selection on Spark: each task makes the local engine's shortlists for some domains, and those are merged.

Every rule and cap is local to a domain, so only the budget is left to share out. A row that does not make a
task's shortlist would not make the whole crawl's, so the driver gets no more rows than each turn may take.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, places_in, to_numpy, with_columns
from linkkit._runtime.groups import least_in_groups
from linkkit.crawl.origins import origins_of, robots_urls
from linkkit.crawl.summary import CrawlSummary
from linkkit.crawl.waits import holds_page
from linkkit.graph import Graph, Groups
from linkkit.options import NodeKind
from linkkit.rank import SCORES
from linkkit.rank.scoring import warn_if_flat
from linkkit.selection import SelectOptions
from linkkit.selection.candidates import Candidates, Settings, without_links
from linkkit.selection.caps import NO_CAP, Cap, domain_limits
from linkkit.selection.order import Ranking, exact_sort_key, hybrid_sort_key, iterated_sort_key, order_keys
from linkkit.selection.policies import breaks_ties_by_pagerank
from linkkit.selection.result import Selection, interleaving
from linkkit.selection.rules import REASONS, Rulings
from linkkit.selection.selection import choose, robots_needed, warn_empty
from linkkit.selection.turns import Turn, count_rechecks, in_list_order, take_in_turns
from linkkit.spark.algorithms.scores import compute, score_type
from linkkit.spark.load.domains import domains_received, send_by_domain, send_inner_links
from linkkit.spark.load.graph import Block, PartitionedGraph
from linkkit.spark.load.parcels import NO_NAMES
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.store.tombstones import Tombstones
from linkkit.urls.names import hash_names, hosts_of, sort_distinct

_SHOWN, _ORDER, _LEVELS = ("url", "score", "domain"), ("sort_key", "tie", "hash"), ("host", "domain")
_LIMITS = tuple(f"{level}_limit" for level in _LEVELS)


class Selector:
    """A graph that has been scored and regrouped by domain. Side files must have been read."""

    def __init__(self, graph: PartitionedGraph, options: SelectOptions) -> None:
        score, weighted = _scores_needed(options)[0], graph.options.weighted
        if not graph.counts.links and not options.is_fetch_list:  # a crawl's first night has only seeds
            warn_if_flat(score, False, True, weighted)
        summaries = graph.each(lambda block: [report(CrawlSummary.of(block.own_graph()))]).reports()
        settings = Settings.of(options, graph.kind, CrawlSummary.combine(summaries), graph.excerpt)
        if options.caps is not None:
            domain_limits(without_links(graph.no_nodes()), options)  # this refuses a faulty file
        # In a plain edge list no rule needs a whole domain, which may then be too large for one task.
        has_history = graph.tombstones or graph.router.by_domain
        prefilters = not (has_history or options.is_fetch_list or options.domain_quota is not None)
        with_links = graph.counts.texts > 0 and options.is_fetch_list
        tasks = _Tasks(graph.router, settings, prefilters, with_links, graph.tombstones)
        pending = [compute(graph, name, options.scoring) for name in _scores_needed(options)]
        finishers = [score.columns for score in pending]
        sent = graph.each_with(
            reduce(add, (score.messages for score in pending)),
            lambda block, inbox: tasks.send(block, [finish(block, inbox)[0] for finish in finishers]),
        ).checkpoint()
        self._filtered_out, nonzero, importance, held = sent.total()
        if graph.counts.links:
            warn_if_flat(score, True, not nonzero, weighted)
        self._graph, self._domains = graph, sent.on_topics("domains")
        self._tasks = replace(tasks, settings=replace(settings, mean_importance=importance / max(held, 1)))

    def select(self) -> Result:
        """`url, score, domain`, in the list's order."""
        result, reasons = self._select(self._tasks)
        if not result.row_count:
            warn_empty(dict(zip(REASONS, reasons.tolist(), strict=True)))
        return result

    def robots_to_fetch(self) -> pa.Array:
        """As `selection.robots_to_fetch`."""
        if self._graph.kind != "url":
            return NO_NAMES
        tasks = replace(self._tasks, settings=replace(self._tasks.settings, awaits_robots=False))
        origins = origins_of(self._select(tasks)[0].to_table()["url"].combine_chunks()).unique()
        found = self._domains.reduce(partial(tasks.find_robots, origins)).reports()
        return sort_distinct(pa.concat_arrays([NO_NAMES, *found]), "url")[0]

    def _select(self, tasks: "_Tasks") -> tuple[Result, Ints]:
        options = tasks.settings.options
        shortlists = self._domains.reduce(tasks.shortlist).checkpoint()
        reasons, counts = shortlists.total() or (0, np.zeros(len(Turn)))
        reasons = reasons + self._filtered_out
        turns = [turn for turn in Turn if counts[turn] or turn == Turn.PAGES]
        if len(turns) == 1 and not options.interleave:  # such a list never has to fit on the driver
            return self._ranked(shortlists, Turn.PAGES, _SHOWN, options.n), reasons
        columns = (*_SHOWN, "sort_key", *_LIMITS)
        best = {turn: self._ranked(shortlists, turn, columns, turn.budget(tasks.settings)) for turn in turns}
        rows = _merge(
            {turn: rows.to_table() for turn, rows in best.items()}, self._graph.kind, tasks.settings
        )
        merged = self._graph.cluster.spread([rows], lambda table: [Message(0, Turn.PAGES.name, table)])
        return self._ranked(merged, Turn.PAGES, _SHOWN, None), reasons

    def _ranked(self, lists: Messages, turn: Turn, shown: tuple[str, ...], limit: int | None) -> Result:
        score = score_type(self._graph, _scores_needed(self._tasks.settings.options)[0])
        numbers = dict.fromkeys(("tie", "hash", *_LIMITS), pa.int64())
        schema = pa.schema(
            {"url": pa.string(), "score": score, "domain": pa.string(), "sort_key": pa.float64(), **numbers}
        )
        rows = lists.on_topics(turn.name).tabulate(lambda inbox: inbox[turn.name][0], schema)
        return rows.ranked(shown, _ORDER, ["url"], limit)


@dataclass(frozen=True)
class _Tasks:
    """The work of the executors."""

    router: Router
    settings: Settings
    prefilters: bool
    """Whether each block sends on only the nodes that it would select by itself."""
    needs_links: bool
    tombstones: Tombstones | None

    def send(self, block: Block, scores: list[Array]) -> Iterator[Message]:
        keys, held = _sort_keys(scores, self.settings.options), holds_page(block.state)
        wanted, filtered_out = np.ones(len(keys), bool), np.zeros(len(REASONS), np.int64)
        if self.prefilters:
            selection = choose(self._candidates(block.own_graph(), keys))
            wanted = selection.rulings.candidates.marks(selection.ids)
            filtered_out = _reason_counts(selection, ~wanted)
        yield from send_by_domain(block, self.router.nodes, keys, wanted)
        yield from send_inner_links(block, self.router.nodes) if self.needs_links else ()
        yield report((filtered_out, bool(scores[0].any()), float(scores[0][held].sum()), int(held.sum())))

    def shortlist(self, task: int, inbox: Inbox) -> Iterator[Message]:
        candidates, keys = self._own_candidates(task, inbox)
        is_own, selection = candidates.remain[: len(keys)].copy(), choose(candidates)
        counts = np.zeros(len(Turn), np.int64)
        for turn, rows in selection.shortlists.items():
            counts[turn] = len(rows)
            yield Message(task, turn.name, _described(selection, turn, keys))
        yield report((_reason_counts(selection, is_own), counts))

    def find_robots(self, origins: pa.Array, task: int, inbox: Inbox) -> Iterator[Message]:
        candidates = Rulings.of(self._own_candidates(task, inbox)[0]).candidates
        is_own = self.router.nodes.blocks_by_domain(robots_urls(origins), "url") == task
        yield report(robots_needed(candidates, origins.filter(is_own)))

    def _own_candidates(self, task: int, inbox: Inbox) -> tuple[Candidates, pa.Table]:
        graph, keys = domains_received(inbox, self.router.nodes.kind, self.router.options)
        candidates = self._candidates(graph, keys)
        if graph.nodes.kind != "name":
            domains = candidates.urls.domains
            owners = self.router.nodes.of_hosts().blocks_of(domains.names)
            candidates.remain = (owners == task)[domains.ids]
        if tombstones := self.tombstones:  # the rule `forgotten` goes by aliases, which a task lacks
            candidates.remain &= ~candidates.urls.where(lambda nodes: tombstones.matches(nodes.names))
        return candidates, keys

    def _candidates(self, graph: Graph, keys: pa.Table) -> Candidates:
        sort_key, seed = exact_sort_key(to_numpy(keys["sort_key"])), self.settings.options.random_seed
        packed = order_keys(sort_key, to_numpy(keys["tie"]).view(np.float32))
        ranking = Ranking(graph.nodes.names, to_numpy(keys["score"]), sort_key, packed, seed)
        return Candidates(graph, self.settings, ranking)


def _scores_needed(options: SelectOptions) -> list[str]:
    """The score that is shown, and then any other that the order depends on."""
    if options.policy == "hybrid":
        return ["pagerank", "td-indegree"]
    return [options.policy, *(["pagerank"] if breaks_ties_by_pagerank(options) else [])]


def _sort_keys(scores: list[Array], options: SelectOptions) -> pa.Table:
    """Keys that can be compared across blocks, from the scores that `_scores_needed` names."""
    shown, *others = scores
    if options.policy == "hybrid":
        sort_key, others = hybrid_sort_key(others[0], shown, options.td_min), []
    else:
        sort_key = iterated_sort_key(shown) if SCORES[options.policy].iterated else shown
    tie = iterated_sort_key(others[0]) if others else np.zeros(len(shown), np.uint32)
    return pa.table({"score": shown, "sort_key": sort_key.astype(float), "tie": tie})


def _reason_counts(selection: Selection, among: Bools) -> Ints:
    """They are shown only if the whole selection is empty, so a task that selects anything skips them."""
    return np.bincount([] if len(selection) else selection.reasons[among], minlength=len(REASONS))


def _described(selection: Selection, turn: Turn, keys: pa.Table) -> pa.Table:
    """A shortlist with the keys of its order, and the tightest caps on each row's host and domain."""
    rows, ranking = selection.shortlists[turn], selection.queues[turn].ranking
    table, places = replace(selection, entries=rows).to_table(), ranking.places_taken(rows)
    if turn == Turn.PAGES:
        columns = {name: keys[name].take(places) for name in ("sort_key", "tie")}
    else:
        columns = {"sort_key": ranking.keys[rows].astype(float), "tie": np.zeros(len(rows), np.int64)}
    # Spark has no unsigned numbers; flipping the top bit keeps the order.
    hashes = hash_names(selection.table.take(places), ranking.random_seed) ^ np.uint64(1 << 63)
    columns["hash"] = hashes.view(np.int64)
    for level in _LEVELS:
        limits = [
            cap.limits[cap.groups.ids[rows]] for cap in selection.rulings.caps.values() if cap.level == level
        ]
        columns[f"{level}_limit"] = np.min([np.full(len(rows), NO_CAP), *limits], axis=0)
    return with_columns(table, **columns)


def _merge(shortlists: dict[Turn, pa.Table], kind: NodeKind, settings: Settings) -> pa.Table:
    """The list, with keys that keep its order."""
    table = pa.concat_tables(shortlists.values()).combine_chunks()
    urls = table["url"].combine_chunks()
    # A URL may be on two shortlists, and is known by its first place.
    rows, turns = places_in(urls, urls), np.repeat(list(shortlists), list(map(len, shortlists.values())))
    lists = {turn: rows[turns == turn] for turn in shortlists}
    groups = {"host": hosts_of(urls, kind).dictionary_decode(), "domain": table["domain"]}
    caps = [_cap(level, groups[level], table[f"{level}_limit"]) for level in _LEVELS]
    rechecks = count_rechecks(to_numpy(table["sort_key"])[lists.get(Turn.RESERVED_OTHERS, rows[:0])])
    chosen = in_list_order(take_in_turns(lists, caps, settings, rechecks))
    if settings.options.interleave:
        chosen = chosen[interleaving(caps[0].groups.ids[chosen])]
    zeros = np.zeros(len(chosen), np.int64)
    return with_columns(table.take(chosen), sort_key=-np.arange(len(chosen)), tie=zeros, hash=zeros)


def _cap(level: str, names: pa.Array | pa.ChunkedArray, limit_of_row: pa.ChunkedArray) -> Cap:
    groups = pa.chunked_array([names]).combine_chunks().dictionary_encode()
    ids, count = to_numpy(groups.indices), len(groups.dictionary)
    return Cap(
        level, Groups(groups.dictionary, ids), least_in_groups(ids, to_numpy(limit_of_row), count, NO_CAP)
    )
