"""The rules on how far a crawl reaches: its scope, safe hosts, and the links that it follows."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.errors import LinkkitError
from linkkit.graph import Flag, Graph, Nodes
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.selection.candidates import Candidates, RuledOut, Settings, without_links
from linkkit.selection.policies import newly_reached
from linkkit.selection.scope import SEED_DOMAINS
from linkkit.urls.assets import are_assets
from linkkit.urls.domains import are_possible, are_public


def excluded(candidates: Candidates) -> RuledOut | None:
    if (scope := candidates.settings.exclude) is None:
        return None
    return RuledOut(
        candidates.urls.where(scope.matches), "a line of `exclude` matches it, its host or its domain"
    )


def forgotten(candidates: Candidates) -> RuledOut | None:
    """Ingest drops what was forgotten, so it can come back only as the clean spelling of a URL that stays."""
    if (is_forgotten := candidates.graph.is_forgotten) is None:
        return None
    nodes = candidates.graph.nodes
    rows, merged_into = np.zeros(len(nodes), bool), np.unique(nodes.alias_targets)
    rows[merged_into] = is_forgotten(nodes.names.take(merged_into))
    return RuledOut(candidates.urls.padded(rows, False), "it was removed by `forget`")


def not_included(candidates: Candidates) -> RuledOut | None:
    if (scope := candidates.settings.include) is None:
        return None
    why = "no line of `include` matches it, its host or its domain"
    if isinstance(first := candidates.options.include[0], Entries) and first.file == SEED_DOMAINS:
        why = f"it is outside {SEED_DOMAINS}; see `include`, or crawl with --anywhere"
    return RuledOut(~candidates.urls.where(scope.matches), why)


def impossible_host(candidates: Candidates) -> RuledOut | None:
    """Hosts such as `www..shop.com` come from typing errors."""
    if candidates.graph.nodes.kind != "url":
        return None
    return _on_other_hosts(candidates, are_possible, "its host is not a name that could exist")


def private_address(candidates: Candidates) -> RuledOut | None:
    """A link to a private host could point a crawler at its own network (server-side request forgery)."""
    if (allowed := candidates.settings.allowed_hosts) is None:
        return None
    why = "its host is private, and could point the crawler at its own network; see `allow_hosts`"
    return _on_other_hosts(candidates, lambda hosts: pc.or_(are_public(hosts), pc.is_in(hosts, allowed)), why)


def nofollow_only(candidates: Candidates) -> RuledOut:
    why = "it was never fetched, and only nofollow links reach it"
    return RuledOut(candidates.urls.state.has(Flag.NOFOLLOW_ONLY), why)


def asset(candidates: Candidates) -> RuledOut | None:
    def in_table(nodes: Nodes) -> Bools:
        return nodes.cache.get("assets", lambda: {"is_asset": are_assets(nodes.names)})["is_asset"]

    if candidates.options.keep_assets or candidates.graph.nodes.kind != "url":
        return None
    why = "its extension is that of an image, media, font, style, script or archive; see `keep_assets`"
    return RuledOut(candidates.urls.where(in_table), why)


def unreachable(candidates: Candidates) -> RuledOut | None:
    """Under the policy `bfs`, only what the search from the seeds reaches has a place in the order."""
    if candidates.ranking is None or candidates.ranking.unreachable is None:
        return None
    rows = candidates.urls.padded(candidates.ranking.unreachable, False)
    return RuledOut(rows, "no path leads to it from the seeds")


def too_deep(candidates: Candidates) -> RuledOut | None:
    graph, options = candidates.graph, candidates.options
    if options.max_depth is None:
        return None
    if options.scoring.seeds is not None:
        seeds = read_entries(options.scoring.seeds, "seeds").find(graph.nodes)[0]
    elif not len(seeds := np.flatnonzero(graph.state.has(Flag.SEED))):
        raise LinkkitError("`max_depth` needs seeds, and the graph has none; pass `seeds=FILE`")
    is_near = candidates.urls.padded(_within(graph, seeds, options.max_depth), False)
    return RuledOut(~is_near, f"no seed leads to it within `max_depth={options.max_depth}` links")


def may_be_requested(nodes: Nodes, settings: Settings) -> Bools:
    """Which of some URLs from outside the table pass the rules that no request may break."""
    candidates = Candidates(without_links(nodes), settings)
    for rule in (excluded, impossible_host, private_address):
        if found := rule(candidates):
            candidates.remain &= ~found.rows
    return candidates.remain


def _on_other_hosts(
    candidates: Candidates, passes: Callable[[pa.Array], pa.Array], why: str
) -> RuledOut | None:
    """The rows whose hosts fail a test."""
    hosts = candidates.urls.hosts
    passed = to_numpy(passes(hosts.names))
    return None if passed.all() else RuledOut(~passed[hosts.ids], why)


def _within(graph: Graph, seeds: Ints, links: int) -> Bools:
    """A breadth-first search that stops at that depth. Following a redirect counts as no link."""
    reached, is_redirect = np.zeros(graph.node_count, bool), graph.state.has(Flag.REDIRECT)
    reached[seeds], level = True, seeds
    for depth in range(links + 1):
        ends = level
        while len(ends := newly_reached(graph, ends[is_redirect[ends]], reached)):
            level = np.concatenate([level, ends])
        if depth == links or not len(level := newly_reached(graph, level, reached)):
            break
    return reached
