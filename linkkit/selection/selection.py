"""Making a selection: apply the rules, then share the budget among new pages, refetches and other URLs."""

import logging
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints
from linkkit.graph import Graph
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap, scaled
from linkkit.selection.extra_walks import ExtraWalks, due_extras, robots_urls, unreachable_origins
from linkkit.selection.extras import REFETCHED
from linkkit.selection.order import Ranking
from linkkit.selection.origins import origins_of
from linkkit.selection.policies import importance, rank_by_policy
from linkkit.selection.refresh import Refetches
from linkkit.selection.result import Pool, Selection
from linkkit.selection.robots_files import RobotsFiles
from linkkit.selection.rules import BELOW_CUT, REASONS, RuleSet
from linkkit.selection.rules.not_included import NotIncluded
from linkkit.selection.rules.robots_pending import RobotsPending
from linkkit.selection.walk import Budget, Walk, places_of
from linkkit.selection.whole import LocalGraph

log = logging.getLogger(__name__)


def select(graph: Graph, options: SelectOptions, among: Bools | None = None) -> Selection:
    """`among` narrows the candidates to some nodes, as an `include` list would."""
    options.check()
    ranking = rank_by_policy(graph, options)
    selection = _choose(graph, ranking, RuleSet(LocalGraph(graph, ranking), options), among)
    return selection.interleaved() if options.interleave else selection


def robots_to_fetch(selection: Selection) -> pa.Array:
    """The robots.txt URLs to fetch before a list is made, so that it can have all that it would."""
    graph, rules = selection.graph, selection.rules
    if graph.nodes.kind != "url":
        return pa.array([], pa.large_string())
    if rules.options.require_robots:
        selection = _choose(graph, selection.ranking, rules.without(RobotsPending.reason))
    whole = LocalGraph(graph)
    files = RobotsFiles(whole, rules.options)
    waiting = unreachable_origins(whole, files, lambda _: selection.nodes.ruled_out)
    origins = pa.concat_arrays([origins_of(selection.urls).unique(), waiting])
    return robots_urls(files, origins, rules, graph.nodes.private_suffixes)


def warn_empty(counts: Mapping[str, int]) -> None:
    """Say that a selection is empty, given how many nodes have each reason."""
    causes = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts.items() if count)
    log.warning("the selection is empty (%s)", causes or "the graph has no nodes")


def _choose(graph: Graph, ranking: Ranking, rules: RuleSet, among: Bools | None = None) -> Selection:
    options, budget = rules.options, Budget(rules.options.n)
    ruled_out = rules.reasons(graph)
    if among is not None:
        ruled_out[~among & (ruled_out == BELOW_CUT)] = REASONS.index(NotIncluded.reason)
    is_candidate = ruled_out == BELOW_CUT
    caps = rules.caps(graph, is_candidate)

    extras = due_extras(LocalGraph(graph), rules, lambda _: ruled_out, graph.nodes.private_suffixes)
    others = ExtraWalks(extras, rules)
    first = others.before(budget)

    refetches = None if options.refresh is None else Refetches.of(graph, importance(ranking, options))
    if refetches is None:
        walks = [budget.walk(ranking, places_of(is_candidate), caps)]
        ids = walks[0].ids
    else:
        # Sitemaps and rechecks are refetches too, and may use up to half of that share.
        share = round((options.refresh or 0) * (options.n or 0))
        share -= min(int(np.isin(extras.kinds[first.ids], REFETCHED).sum()), share // 2)
        ids, walks = _walk_with_refetches(budget, share, ranking, refetches, is_candidate, caps, options)
    last = others.after(budget)

    log.info("selected %s of %s candidates", f"{len(ids):,}", f"{np.count_nonzero(is_candidate):,}")
    pools = Pool(graph, ruled_out, caps, walks), Pool(extras.graph, others.reasons, others.caps, [last])
    entries = np.concatenate([~first.ids, ids, ~last.ids]).astype(np.int32)
    return Selection(rules, ranking, *pools, extras, refetches, entries)


def _walk_with_refetches(
    budget: Budget,
    share: int,
    ranking: Ranking,
    refetches: Refetches,
    is_candidate: Bools,
    caps: list[Cap],
    options: SelectOptions,
) -> tuple[Ints, list[Walk]]:
    """Refetches take their share, new pages the rest, and then refetches whatever is left."""
    assert options.refresh is not None
    by_priority = refetches.ranking(ranking, options.now_ms)
    old, is_new = refetches.ids[is_candidate[refetches.ids]], is_candidate.copy()
    is_new[old] = False
    # Refetches leave room under each cap at first, or a site that changes often would get no new pages.
    first = budget.walk(by_priority, old, scaled(caps, max(options.refresh, 0.5)), share)
    new = budget.walk(ranking, places_of(is_new), caps)
    more = budget.walk(by_priority, old[~np.isin(old, first.ids)], caps)
    return _spread(new.ids, by_priority.sort(np.concatenate([first.ids, more.ids]))), [new, more]


def _spread(*lists: Ints) -> Ints:
    """Merge lists evenly, so that a night that is cut short has had its share of each."""
    progress = np.concatenate([np.arange(len(ids)) / max(len(ids), 1) for ids in lists])
    return np.asarray(np.concatenate(lists)[np.argsort(progress, kind="stable")])
