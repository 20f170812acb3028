"""The order in which each policy takes a graph's nodes."""

import logging

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Floats, Ints, spans
from linkkit._runtime.groups import greatest_in_groups, without_repeats
from linkkit.errors import InputError
from linkkit.graph import Graph, Nodes
from linkkit.graph.nodes import locate
from linkkit.rank import SCORES
from linkkit.rank.scoring import score, score_columns
from linkkit.readers.sidefiles.entries import Entries, NodeValues, read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.order import (
    Ranking,
    exact_sort_key,
    hash_nodes,
    hybrid_sort_key,
    iterated_sort_key,
    order_keys,
)

log = logging.getLogger(__name__)

_NODES_AT_ONCE = 1 << 15


def rank_by_policy(graph: Graph, options: SelectOptions) -> Ranking:
    names, seed = graph.nodes.names, options.random_seed
    if options.policy == "bfs":
        assert options.scoring.seeds is not None
        seeds, _ = read_entries(options.scoring.seeds, "seeds").find(graph.nodes)
        queue, depths = breadth_first(graph, seeds)
        keys = np.zeros(len(names), np.uint64)
        keys[queue] = np.arange(len(queue), 0, -1)
        return Ranking(names, depths, depths, keys, seed, unreachable=depths < 0)
    if options.policy == "random":
        hashes = hash_nodes(names, np.arange(len(names)), seed)
        return Ranking(names, hashes / 2.0**64, hashes, hashes, seed)
    scores, sort_key = _scores_and_sort_key(graph, options)
    breaks_ties = breaks_ties_by_pagerank(options)
    pagerank = score_columns(graph, "pagerank", options.scoring)["score"] if breaks_ties else None
    return Ranking(names, scores, sort_key, order_keys(sort_key, pagerank), seed)


def breaks_ties_by_pagerank(options: SelectOptions) -> bool:
    """Not where the policy orders by a PageRank already, as another would break almost none of its ties."""
    return options.tie_break == "pagerank" and options.policy not in ("pagerank", "td-pagerank", "hybrid")


def importance(ranking: Ranking, options: SelectOptions) -> Array:
    """How much each node matters when refetches are chosen. Higher is better, so `bfs` inverts its depths."""
    if options.policy == "bfs":
        return np.where(ranking.scores < 0, 0, 1 / (1 + np.abs(ranking.scores)))
    return np.ones(len(ranking.scores)) if options.policy == "random" else ranking.scores


def _scores_and_sort_key(graph: Graph, options: SelectOptions) -> tuple[Array, Array]:
    if options.policy == "hybrid":
        td_indegree = score_columns(graph, "td-indegree", options.scoring)["score"]
        pagerank = _score(graph, "pagerank", options)
        return pagerank, hybrid_sort_key(td_indegree, pagerank, options.td_min)
    if options.policy == "scores":
        assert options.scores is not None
        given = given_scores(graph.nodes, read_entries(options.scores, "scores"))
        has_score = given > -np.inf
        shown = np.where(has_score, given, given.min(where=has_score, initial=0))
        return shown, exact_sort_key(given)
    if options.policy == "learned":
        assert callable(options.model)
        blend = options.model(graph)
        return blend, exact_sort_key(blend.astype(np.float32))
    scores = _score(graph, options.policy, options)
    return scores, iterated_sort_key(scores) if SCORES[options.policy].iterated else exact_sort_key(scores)


def _score(graph: Graph, name: str, options: SelectOptions) -> Array:
    # On its first night a crawl has only seeds, so a graph with no links deserves no warning.
    if options.is_fetch_list and not graph.link_count:
        return next(iter(score_columns(graph, name, options.scoring).values()))
    return score(graph, name, options.scoring).values


def breadth_first(graph: Graph, seeds: Ints) -> tuple[Ints, Ints]:
    """The nodes in the order in which a queue yields them, and every node's depth; -1 if never reached."""
    depths, reached = np.full(graph.node_count, -1, np.int32), np.zeros(graph.node_count, bool)
    levels, reached[seeds] = [seeds[without_repeats(seeds)]], True
    while len(levels[-1]):
        depths[levels[-1]] = len(levels) - 1
        levels.append(newly_reached(graph, levels[-1], reached))
    return np.concatenate(levels), depths


def newly_reached(graph: Graph, sources: Ints, reached: Bools) -> Ints:
    """The targets of these nodes that are not marked as reached, in their links' order. It marks them."""
    found = [sources[:0]]
    for span in spans(len(sources), _NODES_AT_ONCE):
        targets = graph.outlinks.links_of(sources[span]).columns
        targets = targets[~reached[targets]]
        found.append(targets[without_repeats(targets)])
        reached[targets] = True
    return np.concatenate(found)


def given_scores(nodes: Nodes, entries: Entries) -> Floats:
    """Each node's score in a file: its own, else its host's, else its domain's, else minus infinity."""
    if isinstance(entries, NodeValues):
        return entries.named(nodes).values
    ids = nodes.find(entries.names)
    scores = _highest(ids, entries.values, len(nodes))
    if nodes.kind != "name" and (scores == -np.inf).any():
        hosts = entries.as_hosts()
        for groups in (nodes.hosts, nodes.domains):
            by_group = _highest(locate(hosts, groups.names, "host"), entries.values, len(groups))
            scores = np.where(scores > -np.inf, scores, by_group[groups.ids])
    unscored = np.count_nonzero(scores == -np.inf)
    if unscored == len(nodes):
        example = f", such as '{entries.names[0].as_py()}'," if len(entries.names) else ""
        raise InputError(entries.file, f"none of its rows{example} names a node, host or domain of the graph")
    log.info("%s: %s nodes have no score in it, and come last", entries.file, f"{unscored:,}")
    return scores


def _highest(ids: Ints, values: Floats, count: int) -> Floats:
    return greatest_in_groups(ids[ids >= 0], values[ids >= 0].astype(float), count, -np.inf)
