"""URLs that differ only in scheme or `www` from one that the crawl has, or is about to fetch.

Nearly always these are one page, so one spelling is listed and the others wait. One is let through as a
probe until the site has shown whether they are. If its spellings hold different pages, all are listed.
"""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, run_starts
from linkkit.graph import Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.twins import HTTPS, WWW, Twins, origins_in, without_prefix


class OtherSpelling(Rule):
    reason = "other_spelling"

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        origins = whole.gather(_origins)["origin"].unique()
        self._in_force = len(without_prefix(origins).unique()) < len(origins)
        if self._in_force:
            whole.graph("choosing among http, https and www spellings", "pass `keep_duplicates=True`")

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        if not self._in_force:
            return None
        twins = Twins.of(batch)
        is_candidate = candidates[twins.nodes] & ~twins.is_merged
        waiting, leaders = _waiting(twins, is_candidate, is_seed=batch.state.has(Flag.SEED)[twins.nodes])
        self._waiting, self._leaders = twins.nodes[waiting], leaders
        ruled_out = np.zeros(batch.node_count, bool)
        ruled_out[self._waiting] = True
        return ruled_out

    def explain(self, graph: Graph, node: int) -> str:
        twins, (leader,) = Twins.of(graph), self._leaders[self._waiting == node]
        spelling, rest = twins.spellings[leader], without_prefix(graph.nodes.names[node : node + 1])[0]
        other = f"{'https' if spelling & HTTPS else 'http'}://{'www.' if spelling & WWW else ''}{rest}"
        fate = "has been fetched" if twins.is_held[leader] or twins.is_gone[leader] else "goes first"
        return f"it differs only in scheme or www from {other}, which {fate}"


def _origins(batch: Graph) -> pa.Table:
    applies = batch.nodes.kind == "url" and not batch.options.keep_duplicates
    return pa.table({"origin": origins_in(batch) if applies else batch.nodes.names[:0]})


def _waiting(twins: Twins, is_candidate: Bools, is_seed: Bools) -> tuple[Ints, Ints]:
    """The places among the twins of the candidates that wait, and of the URL that stands for each."""
    same, different = _evidence(twins)
    matters = (different > same).reshape(-1, 2) @ np.array([HTTPS, WWW])
    groups = twins.pages.astype(np.int64) * 4 + (twins.spellings & matters[twins.sites])
    is_mirrored = (same > different).reshape(-1, 2)[twins.sites].any(axis=1)
    is_answered = twins.is_held | (twins.is_gone & is_mirrored)

    # In each group a URL that has answered leads, or else the candidate that has failed least.
    order = np.lexsort((-twins.spellings, -twins.preference, twins.misses, ~is_answered, groups))
    order = order[(is_answered | is_candidate)[order]]
    starts = run_starts(groups[order])
    leaders = order[starts][np.cumsum(starts) - 1]
    waits = ~starts & (is_candidate & ~twins.is_held & ~is_seed)[order]
    waiting, leaders = order[waits], leaders[waits]

    questions = _questions(twins, waiting, leaders)
    probes = np.flatnonzero(((same + different)[questions] == 0) & twins.is_held[leaders])
    probes = probes[np.unique(questions[probes], return_index=True)[1]]
    return np.delete(waiting, probes), np.delete(leaders, probes)


def _evidence(twins: Twins) -> tuple[Ints, Ints]:
    """For each question, how many pairs of twins were found to be one page, and how many to be two."""
    size = 2 * (int(twins.sites.max(initial=-1)) + 1)

    def neighbours(order: Ints, *keys: Ints) -> tuple[Ints, Ints]:
        places = np.flatnonzero(~run_starts(*(key[order] for key in keys)))
        return order[places], order[places - 1]

    merged = neighbours(np.lexsort((twins.spellings, twins.nodes, twins.pages)), twins.pages, twins.nodes)
    order = np.lexsort((twins.spellings, twins.pages))
    some, others = neighbours(order[twins.is_held[order]], twins.pages)
    are_alike, questions = twins.are_alike(some, others), _questions(twins, some, others)
    same = np.concatenate([_questions(twins, *merged), questions[are_alike]])
    return np.bincount(same, minlength=size), np.bincount(questions[~are_alike], minlength=size)


def _questions(twins: Twins, some: Ints, others: Ints) -> Ints:
    """Number the two questions about each site: whether its scheme matters (even), and its `www` (odd)."""
    return np.asarray(2 * twins.sites[some] + (twins.spellings[some] ^ twins.spellings[others]) // WWW)
