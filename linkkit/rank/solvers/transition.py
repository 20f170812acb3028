"""One step of the random surfer, and the proof of how near to PageRank it lands.

Let P spread each linker's score over its links, v be the teleport and d the damping. A step from x is

    y = dPx + (1 - Σ dPx) v

It reads only the linkers' scores, and y sums to 1. With Δ = y - x on the linkers, the next step would move
y by dPΔ - (Σ dPΔ) v. Between vectors that sum to 1 a step shrinks L1 distances by d, so

    ‖y - PageRank‖₁ ≤ d (‖Δ‖₁ + |ΣΔ|) / (1 - d)
"""

import math
from dataclasses import replace

import numpy as np

from linkkit._runtime.arrays import Floats, spans, spooled
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.rank.solvers.matrix import PlainMatrix, l1

# Digits of this many bits add up exactly in a float64, even over 2**31 links.
_DIGIT_BITS = 22
_DIGITS = 4


class Surfer:
    def __init__(self, graph: Graph, damping: float, seeds: Floats | None) -> None:
        self.damping = damping
        if graph.inlinks.weights is None:
            self.links, totals = graph.inlinks, graph.out_degrees
        else:
            self.links = _scaled_by_source(graph.inlinks, graph.inlinks.weights)
            totals = _out_weights(self.links)
        self.is_linker = totals > 0
        self.shares: Floats = damping / totals[self.is_linker]
        """The part of each linker's score that a link of weight 1 carries."""
        self.teleport = np.broadcast_to(1 / graph.node_count, graph.node_count)
        if seeds is not None:
            self.teleport = seeds / seeds.max()
            self.teleport /= self.teleport.sum()
        self._matrix = PlainMatrix(self.links, self.is_linker)

    def step(self, linkers_scores: Floats) -> Floats:
        """Every node's next score."""
        scores = self._matrix.times(linkers_scores * self.shares)
        scores += max(1 - scores.sum(), 0) * self.teleport
        return scores

    def error_after(self, change: Floats) -> float:
        """A bound on the L1 error after a step that made this change to the linkers' scores."""
        return self.damping * (l1(change) + abs(float(change.sum()))) / (1 - self.damping)


def rounding_error(node_count: int, damping: float) -> float:
    """What floating point can add to `error_after`."""
    # numpy adds pairwise, down to blocks in which a term meets 25 roundings. A few more come before and
    # after. Each part of the mass goes through two such sums, and each error enters the bound twice.
    roundings = min(node_count, 25) + max(math.log2(node_count) - 6, 0) + 6
    return 4 * roundings * 2.0**-53 / (1 - damping)


def _scaled_by_source(links: Adjacency, weights: Floats) -> Adjacency:
    """Each source's heaviest link gets the weight 1, so that no total overflows or vanishes."""
    blocks = list(spans(links.link_count, BLOCK_LINKS))
    peaks = np.zeros(links.node_count)
    for block in blocks:
        np.maximum.at(peaks, links.indices[block], weights[block])
    peaks[peaks == 0] = 1
    return replace(links, weights=spooled((weights[b] / peaks[links.indices[b]] for b in blocks), float))


def _out_weights(links: Adjacency) -> Floats:
    """Each source's total, added digit by digit: a running sum would lose a bit for every link."""
    assert links.weights is not None
    totals = np.zeros((_DIGITS, links.node_count))
    for block in spans(links.link_count, BLOCK_LINKS):
        rest = links.weights[block]
        for total in totals:
            rest, digits = np.modf(rest * 2.0**_DIGIT_BITS)
            np.add.at(total, links.indices[block], digits)
    return np.asarray(sum(total * 2.0 ** (-_DIGIT_BITS * place) for place, total in enumerate(totals, 1)))
