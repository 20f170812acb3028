"""Why a URL is in a selection, or out of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from linkkit._runtime.arrays import Floats
from linkkit.graph import Graph
from linkkit.graph.nodes import as_strings
from linkkit.rank.scoring import best_first, round_digits, score_columns
from linkkit.selection.rules import REASONS
from linkkit.selection.selection import Selection

STRONGEST_INLINKS = 5


@dataclass(frozen=True)
class Explanation:
    url: str
    """As it was asked about."""
    selected: bool
    reason: str
    """One of `REASONS`, or `not_in_graph`."""
    why: str
    node: str | None = None
    """As the graph knows it, once normalised and folded."""
    score: float | None = None
    rank: int | None = None
    """Among all nodes, in the policy's order."""
    domain: str | None = None
    domain_rank: int | None = None
    inlinks: int | None = None
    strongest_inlinks: list[str] = field(default_factory=list)
    """By the PageRank that they pass on."""


def explain(selection: Selection, urls: Sequence[str]) -> list[Explanation]:
    graph, urls = selection.graph, as_strings(urls).to_pylist()
    pagerank = score_columns(graph, "pagerank", selection.options.scoring)["score"]
    passed_on = np.divide(
        pagerank, totals := _out_weights(graph), out=np.zeros(len(pagerank)), where=totals > 0
    )
    absent = "it was never fetched, and no page links to it"
    return [
        _explain(selection, url, node, passed_on)
        if node >= 0
        else Explanation(url, False, "not_in_graph", absent)
        for url, node in zip(urls, graph.nodes.find(urls).tolist(), strict=True)
    ]


def _explain(selection: Selection, url: str, node: int, passed_on: Floats) -> Explanation:
    nodes, ranking, reason = selection.graph.nodes, selection.ranking, REASONS[selection.reasons[node]]
    inlinks = selection.graph.inlinks.links_of(np.array([node]))
    strength = passed_on[inlinks.columns] * (1 if inlinks.weights is None else inlinks.weights)
    strongest = inlinks.columns[best_first(round_digits(strength), STRONGEST_INLINKS)]
    is_ranked = ranking.unreachable is None or not ranking.unreachable[node]
    domain = domain_rank = None
    if nodes.kind != "name":
        ids = nodes.domains.ids
        domain = nodes.domains.names[ids[node]].as_py()
        domain_rank = ranking.place(node, np.flatnonzero(ids == ids[node])) if is_ranked else None
    return Explanation(
        url,
        reason == "selected",
        reason,
        _why(selection, node, reason),
        nodes.names[node].as_py(),
        round_digits(ranking.scores[[node]]).item() if is_ranked else None,
        ranking.place(node, np.arange(len(nodes))) if is_ranked else None,
        domain,
        domain_rank,
        len(inlinks.columns),
        nodes.names.take(strongest).to_pylist(),
    )


def _why(selection: Selection, node: int, reason: str) -> str:
    if reason == "selected":
        return f"it is number {np.argmax(selection.ids == node) + 1:,} of the {len(selection):,} selected"
    if reason == "below_cut":
        return f"the budget of `n={selection.options.n}` was spent on pages that rank higher"
    return selection.rules[reason].explain(selection.graph, node)


def _out_weights(graph: Graph) -> Floats:
    if graph.inlinks.weights is None:
        return graph.out_degrees.astype(np.float64)
    totals = np.zeros(graph.node_count)
    np.add.at(totals, graph.inlinks.indices, graph.inlinks.weights)
    return totals
