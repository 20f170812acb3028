"""One step of PageRank's random walk, and the proof of how near to PageRank it lands.

Call a node that has outlinks a source; the others are dangling. Let P spread each source's score over its
links, v be the teleport vector and d the damping factor. A step from x is

    y = dPx + (1 - Σ dPx) v

It reads only the sources' scores, and y sums to 1. With Δ = y - x on the sources, the next step would move
y by dPΔ - (Σ dPΔ) v. Between vectors that sum to 1 a step shrinks L1 distances by d, so

    ‖y - PageRank‖₁ ≤ d (‖Δ‖₁ + |ΣΔ|) / (1 - d)
"""

import math

import numpy as np

from linkkit._runtime.arrays import Bools, Floats
from linkkit.graph import Graph
from linkkit.rank.solvers.sums import out_weights, row_sums
from linkkit.rank.solvers.vectors import add_multiple, elementwise, scattered, selected, total


class Transition:
    """The random walk on a graph. `teleport` has a weight for each node, at any scale; None is uniform."""

    def __init__(self, graph: Graph, damping: float, teleport: Floats | None) -> None:
        self.damping = damping
        is_weighted = graph.inlinks.weights is not None
        self.links, totals = out_weights(graph.inlinks) if is_weighted else (graph.inlinks, graph.out_degrees)
        self.out_weights = totals
        self.is_source: Bools = elementwise(lambda part: part > 0, totals, dtype=bool)
        self.shares: Floats = elementwise(lambda part: damping / part, selected(totals, self.is_source))
        """The part of each source's score that a link of weight 1 carries."""
        self.teleport = np.broadcast_to(1 / graph.node_count, graph.node_count)
        if teleport is not None:
            self.teleport = elementwise(np.asarray, teleport)
            self.teleport /= teleport.max()
            self.teleport /= total(self.teleport)

    def step(self, source_scores: Floats) -> Floats:
        """Every node's next score."""
        carried = scattered(elementwise(np.multiply, source_scores, self.shares), self.is_source)
        scores = row_sums(self.links, carried)
        add_multiple(scores, max(1 - total(scores), 0), self.teleport)
        return scores

    def error_after(self, change_norm: float, change_sum: float) -> float:
        """A bound on the L1 error after a step, from its change to the sources' scores."""
        return self.damping * (change_norm + abs(change_sum)) / (1 - self.damping)


def has_outlinks(graph: Graph) -> Bools:
    """The nodes that are not dangling. A link of weight 0 is never followed."""
    return Transition(graph, 0, None).is_source


def rounding_error(node_count: int, damping: float) -> float:
    """What floating point can add to `error_after`."""
    # numpy adds pairwise, down to blocks in which a term meets 25 roundings. A few more come before and
    # after. Each part of the mass goes through two such sums, and each error enters the bound twice.
    roundings = min(node_count, 25) + max(math.log2(node_count) - 6, 0) + 6
    return 4 * roundings * 2.0**-53 / (1 - damping)
