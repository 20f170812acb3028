"""Making a selection: apply the rules, then share the budget among new pages, refetches and other URLs."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph import Flag, Graph, Nodes
from linkkit.graph.nodes import locate
from linkkit.selection import SelectOptions
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.extras import REFETCHED, Extra, Extras, as_extras, extra_urls, without_links
from linkkit.selection.order import Ranking
from linkkit.selection.origins import origins_of
from linkkit.selection.policies import importance, rank_by_policy
from linkkit.selection.refresh import Refetches
from linkkit.selection.result import Pool, Selection
from linkkit.selection.robots_files import RobotsFiles
from linkkit.selection.rules import BELOW_CUT, REASONS, RuleSet
from linkkit.selection.rules.excluded import Excluded
from linkkit.selection.rules.not_included import NotIncluded
from linkkit.selection.rules.private_address import PrivateAddress
from linkkit.selection.rules.robots import Robots
from linkkit.selection.rules.robots_pending import RobotsPending
from linkkit.selection.walk import Budget, Walk
from linkkit.selection.whole import LocalGraph
from linkkit.urls.names import sort_distinct

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 96
_EXTRAS_SHARE = 0.1
"""Of the budget, URLs that are no nodes get this much before the pages, and whatever the pages leave."""


def select(graph: Graph, options: SelectOptions, among: Bools | None = None) -> Selection:
    """`among` narrows the candidates to some nodes, as an `include` list would."""
    options.check()
    resources.require_memory(
        _BYTES_PER_NODE * graph.node_count, f"selecting among {graph.node_count:,} nodes"
    )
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
    origins = origins_of(selection.urls).unique()
    origins = pa.concat_arrays([origins, _unreachable_origins(graph, selection.nodes.ruled_out, rules)])
    return _robots_urls(graph, rules, origins)


def warn_if_empty(selection: Selection) -> None:
    if not len(selection):
        counts = selection.reason_counts().items()
        causes = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts if count)
        log.warning("the selection is empty (%s)", causes or "the graph has no nodes")


def _choose(graph: Graph, ranking: Ranking, rules: RuleSet, among: Bools | None = None) -> Selection:
    options, budget = rules.options, Budget(rules.options.n)
    ruled_out = rules.reasons(graph)
    if among is not None:
        ruled_out[~among & (ruled_out == BELOW_CUT)] = REASONS.index(NotIncluded.reason)
    is_candidate = ruled_out == BELOW_CUT
    caps = rules.caps(graph, is_candidate)

    extras = _extras(graph, ruled_out, rules)
    guards = rules.guards()
    other_reasons = guards.reasons(extras.graph)
    other_reasons[extras.kinds == Extra.ROBOTS] = BELOW_CUT
    other_caps = guards.caps(extras.graph, other_reasons == BELOW_CUT) if len(extras.kinds) else []
    waiting, by_kind = np.flatnonzero(other_reasons == BELOW_CUT), extras.ranking(options.random_seed)
    reserved = None if options.n is None else math.ceil(_EXTRAS_SHARE * options.n)
    first = budget.walk(by_kind, waiting, _scaled(other_caps, 0.5), reserved)

    refetches = None if options.refresh is None else Refetches.of(graph, importance(ranking, options))
    if refetches is None:
        walks = [budget.walk(ranking, np.flatnonzero(is_candidate).astype(np.int32), caps)]
        ids = walks[0].ids
    else:
        # Sitemaps and rechecks are refetches too, and may use up to half of that share.
        share = round((options.refresh or 0) * (options.n or 0))
        share -= min(int(np.isin(extras.kinds[first.ids], REFETCHED).sum()), share // 2)
        ids, walks = _walk_with_refetches(budget, share, ranking, refetches, is_candidate, caps, options)
    last = budget.walk(by_kind, np.setdiff1d(waiting, first.ids), other_caps)

    log.info("selected %s of %s candidates", f"{len(ids):,}", f"{np.count_nonzero(is_candidate):,}")
    pools = Pool(graph, ruled_out, caps, walks), Pool(extras.graph, other_reasons, other_caps, [last])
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
    first = budget.walk(by_priority, old, _scaled(caps, max(options.refresh, 0.5)), share)
    new = budget.walk(ranking, np.flatnonzero(is_new).astype(np.int32), caps)
    more = budget.walk(by_priority, old[~np.isin(old, first.ids)], caps)
    return _spread(new.ids, by_priority.sort(np.concatenate([first.ids, more.ids]))), [new, more]


def _spread(*lists: Ints) -> Ints:
    """Merge lists evenly, so that a night that is cut short has had its share of each."""
    progress = np.concatenate([np.arange(len(ids)) / max(len(ids), 1) for ids in lists])
    return np.asarray(np.concatenate(lists)[np.argsort(progress, kind="stable")])


def _scaled(caps: Sequence[Cap], share: float) -> list[Cap]:
    def scale(limits: Ints) -> Ints:
        return np.where(limits < NO_CAP, np.ceil(limits * share), NO_CAP).astype(np.int64)

    return [replace(cap, limits=scale(cap.limits)) for cap in caps]


def _extras(graph: Graph, ruled_out: Array, rules: RuleSet) -> Extras:
    options = rules.options
    table = extra_urls(LocalGraph(graph), options)
    if options.is_fetch_list and not options.require_robots and graph.nodes.kind == "url":
        retries = _robots_urls(graph, rules, _unreachable_origins(graph, ruled_out, rules))
        table = pa.concat_tables([table, as_extras(retries, Extra.ROBOTS)])
    if len(table):
        table = table.filter(~_are_needless(graph, table, ruled_out == BELOW_CUT, options))
    return Extras.of(table, graph.nodes.private_suffixes)


def _are_needless(graph: Graph, extras: pa.Table, is_candidate: Bools, options: SelectOptions) -> Bools:
    """The URLs that are candidates as nodes already, and the redirects whose ends are tried first."""
    urls = extras["url"].combine_chunks()
    is_candidate = np.append(is_candidate, False)  # the spare entry takes node -1
    ends = graph.nodes.find(urls)
    end_is_new = (is_candidate & np.append(~graph.state.has(Flag.TRIED), False))[ends]
    # Several redirects to one page are the sign of an outage, and then there is nothing to wait for.
    is_alone = np.bincount(ends + 1)[ends + 1] == 1
    waits = end_is_new & is_alone & (options.refetch_after is None)
    return np.asarray(waits | is_candidate[locate(urls, graph.nodes.names, "url")])


def _unreachable_origins(graph: Graph, ruled_out: Array, rules: RuleSet) -> pa.Array:
    """The origins that have candidates waiting because their robots.txt could not be read."""
    files = RobotsFiles(LocalGraph(graph), rules.options)
    rows = np.flatnonzero(files.is_unreachable)
    if len(rows):
        rows = np.intersect1d(rows, files.rows_of(graph.nodes)[ruled_out == REASONS.index(Robots.reason)])
    return files.table["origin"].take(rows).combine_chunks()


def _robots_urls(graph: Graph, rules: RuleSet, origins: pa.Array) -> pa.Array:
    """A robots.txt may redirect to anywhere, so its URLs are tested like any others."""
    urls, _ = sort_distinct(RobotsFiles(LocalGraph(graph), rules.options).to_fetch(origins), "url")
    batch = without_links(Nodes("url", urls, graph.nodes.private_suffixes))
    return urls.filter(rules.only(Excluded.reason, PrivateAddress.reason).reasons(batch) == BELOW_CUT)
