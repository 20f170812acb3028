"""Why a URL is in a selection, or out of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from linkkit._runtime.arrays import Array, Floats
from linkkit.graph import Flag, Graph, Merge
from linkkit.graph.nodes import as_strings, locate
from linkkit.rank.scoring import best_first, round_digits, score_columns
from linkkit.selection.extras import DESCRIPTIONS, Extra
from linkkit.selection.policies import importance
from linkkit.selection.refresh import Refetches
from linkkit.selection.result import Selection
from linkkit.selection.rules import REASONS
from linkkit.selection.schedule import Schedule, as_datetime
from linkkit.selection.whole import LocalGraph

STRONGEST_INLINKS = 5
_MERGES = {
    Merge.REDIRECT: "it redirects to",
    Merge.SPELLING: "it is another spelling of",
    Merge.PARAMETER: "it has a parameter that makes no difference on its domain, so it stands for",
    Merge.CANONICAL: "its canonical is",
    Merge.SAME_TEXT: "it has the same text as",
}


@dataclass(frozen=True)
class Explanation:
    url: str
    """The URL as the caller gave it."""
    selected: bool
    reason: str
    """The reason of the rule that decided, or `selected`, `below_cut` or `not_in_graph`."""
    why: str
    node: str | None = None
    """The URL as the graph knows it, once normalised and merged."""
    score: float | None = None
    rank: int | None = None
    """Its rank among all nodes, in the policy's order."""
    domain: str | None = None
    domain_rank: int | None = None
    inlinks: int | None = None
    strongest_inlinks: list[str] = field(default_factory=list)
    """The pages that pass it the most PageRank, highest first."""
    change_rate: float | None = None
    """For a page that has been fetched, its estimated changes a day."""
    due: str | None = None
    """In a fetch list, when its retry or refetch is due, in ISO 8601."""


def explain(selection: Selection, urls: Sequence[str]) -> list[Explanation]:
    nodes, texts, explainer = selection.graph.nodes, as_strings(urls), _Explainer(selection)
    others = locate(nodes.normalise(texts), selection.others.graph.nodes.names, "url")
    columns = texts.to_pylist(), nodes.find(texts).tolist(), nodes.why_merged(texts).tolist(), others.tolist()
    return [explainer.explain(*row) for row in zip(*columns, strict=True)]


class _Explainer:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._graph = selection, selection.graph

    def explain(self, url: str, node: int, merge: int, other: int) -> Explanation:
        """`other` is the URL's place among those that are due though they are not nodes, or -1."""
        answer = Explanation(url, False, "not_in_graph", "it was never fetched, and no page links to it")
        if node >= 0:
            answer = self._about_node(url, node)
        elif url in self._tried_others:
            answer = replace(
                answer, why="it is known, but is no node: it gave no page, and no page links to it"
            )
        if merge:
            answer = replace(answer, why=f"{_MERGES[Merge(merge)]} {answer.node}, and of that: {answer.why}")
        if other >= 0:
            reason = REASONS[self._other_reasons[other]]
            if node < 0 or reason == "selected":
                why = self._why(self._selection.others.graph, other, ~other, reason)
                why = f"{DESCRIPTIONS[Extra(self._selection.extras.kinds[other])]}; {why}"
                answer = replace(answer, selected=reason == "selected", reason=reason, why=why)
        return answer

    def _about_node(self, url: str, node: int) -> Explanation:
        selection, graph = self._selection, self._graph
        nodes, ranking, reason = graph.nodes, selection.ranking, REASONS[selection.reasons[node]]
        why = self._why(graph, node, node, reason)
        if graph.state.flags[node] & Flag.LOOP and reason != "redirect_loop":
            why += "; it is on a loop of redirects"
        inlinks = graph.inlinks.links_of(np.array([node]))
        strength = self._passed_on[inlinks.columns] * (1 if inlinks.weights is None else inlinks.weights)
        strongest = inlinks.columns[best_first(round_digits(strength), STRONGEST_INLINKS)]
        is_ranked = ranking.unreachable is None or not ranking.unreachable[node]
        domain = domain_rank = None
        if nodes.kind != "name":
            ids = nodes.domains.ids
            domain = nodes.domains.names[ids[node]].as_py()
            domain_rank = ranking.place(node, np.flatnonzero(ids == ids[node])) if is_ranked else None
        rate, due = self._rate_and_due(node)
        return Explanation(
            url=url,
            selected=reason == "selected",
            reason=reason,
            why=why,
            node=nodes.names[node].as_py(),
            score=round_digits(ranking.scores[[node]]).item() if is_ranked else None,
            rank=ranking.place(node, np.arange(len(nodes))) if is_ranked else None,
            domain=domain,
            domain_rank=domain_rank,
            inlinks=len(inlinks.columns),
            strongest_inlinks=nodes.names.take(strongest).to_pylist(),
            change_rate=rate,
            due=due,
        )

    def _why(self, batch: Graph, node: int, entry: int, reason: str) -> str:
        selection = self._selection
        if reason == "selected":
            place = np.argmax(selection.entries == entry) + 1
            return f"it is number {place:,} of the {len(selection):,} selected"
        if reason == "below_cut":
            return f"the budget of `n={selection.options.n}` was spent on pages that rank higher"
        return selection.rules[reason].explain(batch, node)

    def _rate_and_due(self, node: int) -> tuple[float | None, str | None]:
        options, state, rate = self._selection.options, self._graph.state.take(np.array([node])), None
        if not as_datetime(state.last_tried[0]):
            return None, None
        due = float(Schedule(LocalGraph(self._graph), options).due_at(state)[0])
        for place in np.flatnonzero(self._refetches.ids == node):
            rate = float(f"{self._refetches.rates[place]:.3g}")
            if options.refresh is not None:
                due = max(due, self._refetches.due_at(self._selection.ids, options.now_ms)[place])
        moment = as_datetime(due) if options.is_fetch_list else None
        return rate, f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else None

    @cached_property
    def _refetches(self) -> Refetches:
        selection = self._selection
        return selection.refetches or Refetches.of(
            self._graph, importance(selection.ranking, selection.options)
        )

    @cached_property
    def _tried_others(self) -> set[str]:
        graph = self._graph
        others = graph.fetched_aliases
        names = others.names.filter((others.nodes < 0) & others.state.has(Flag.TRIED))
        return {
            url for urls in (names, graph.sitemaps["url"], graph.robots["url"]) for url in urls.to_pylist()
        }

    @cached_property
    def _other_reasons(self) -> Array:
        return self._selection.others.reasons(self._selection.other_ids)

    @cached_property
    def _passed_on(self) -> Floats:
        """The PageRank that each node passes along a link of weight 1."""
        graph, totals = self._graph, self._graph.out_degrees
        pagerank = score_columns(graph, "pagerank", self._selection.options.scoring)["score"]
        if graph.inlinks.weights is not None:
            totals = np.zeros(graph.node_count)
            np.add.at(totals, graph.inlinks.indices, graph.inlinks.weights)
        return np.asarray(np.divide(pagerank, totals, out=np.zeros(len(pagerank)), where=totals > 0))
