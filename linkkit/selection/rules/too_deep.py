"""Pages that are more than `max_depth` links from every seed."""

import numpy as np

from linkkit._runtime.arrays import Bools, Ints, spans
from linkkit.errors import LinkkitError
from linkkit.graph import Flag, Graph
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph

_NODES_AT_ONCE = 1 << 15


class TooDeep(Rule):
    reason = "too_deep"
    parameters = ("max_depth",)

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.max_depth is not None

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        graph = whole.graph("`max_depth`", "leave out one or the other")
        if options.scoring.seeds is not None:
            seeds = read_entries(options.scoring.seeds, "seeds").find(graph.nodes)[0]
        elif not len(seeds := np.flatnonzero(graph.state.has(Flag.SEED))):
            raise LinkkitError("`max_depth` needs seeds, and the graph has none; pass `seeds=FILE`")
        self._is_near = _within(graph, seeds, options.max_depth or 0)

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return ~self._is_near

    def explain(self, graph: Graph, node: int) -> str:
        return f"no seed leads to it within `max_depth={self.options.max_depth}` links"


def _within(graph: Graph, seeds: Ints, links: int) -> Bools:
    """A breadth-first search that stops at that depth. Following a redirect counts as no link."""
    reached, is_redirect = np.zeros(graph.node_count, bool), graph.state.has(Flag.REDIRECT)

    def step(sources: Ints) -> Ints:
        found = [sources[:0]]
        for span in spans(len(sources), _NODES_AT_ONCE):
            targets = graph.outlinks.links_of(sources[span]).columns
            found.append(np.unique(targets[~reached[targets]]))
            reached[found[-1]] = True
        return np.concatenate(found)

    reached[seeds], level = True, seeds
    for depth in range(links + 1):
        ends = level
        while len(ends := step(ends[is_redirect[ends]])):
            level = np.concatenate([level, ends])
        if depth == links or not len(level := step(level)):
            break
    return reached
