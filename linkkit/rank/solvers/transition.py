"""One step of PageRank's random walk, and the proof of how near to PageRank it lands.

Call a node that has outlinks a source; the others are dangling. Let P spread each source's score over its
links, v be the teleport vector and d the damping factor. A step from x is

    y = dPx + (1 - Σ dPx) v

It reads only the sources' scores, and y sums to 1. With Δ = y - x on the sources, the next step would move
y by dPΔ - (Σ dPΔ) v. Between vectors that sum to 1 a step shrinks L1 distances by d, so

    ‖y - PageRank‖₁ ≤ d (‖Δ‖₁ + |ΣΔ|) / (1 - d)
"""

import math
from dataclasses import replace

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Floats, Ints, spans, spooled, zeros
from linkkit.graph import Adjacency, Graph
from linkkit.rank.solvers.vectors import add_multiple, elementwise, l1, scattered, selected, total

_BLOCK_LINKS = 1 << 17
# Digits of this many bits (the first has one more) add up exactly in an int64, over any node's links.
_DIGIT_BITS = 31
_DIGITS = 3


class Transition:
    """The random walk on a graph. `teleport` has a weight for each node, at any scale; None is uniform."""

    def __init__(self, graph: Graph, damping: float, teleport: Floats | None) -> None:
        self.damping = damping
        if graph.inlinks.weights is None:
            self.links, totals = graph.inlinks, graph.out_degrees
        else:
            self.links = scaled_by_source(graph.inlinks)
            totals = out_weights(self.links)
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
        scores = _pairwise_row_sums(self.links, carried)
        add_multiple(scores, max(1 - total(scores), 0), self.teleport)
        return scores

    def error_after(self, change: Floats) -> float:
        """A bound on the L1 error after a step that made this change to the sources' scores."""
        return self.damping * (l1(change) + abs(total(change))) / (1 - self.damping)


def has_outlinks(graph: Graph) -> Bools:
    """The nodes that are not dangling. A link of weight 0 is never followed."""
    return Transition(graph, 0, None).is_source


def rounding_error(node_count: int, damping: float) -> float:
    """What floating point can add to `error_after`."""
    # numpy adds pairwise, down to blocks in which a term meets 25 roundings. A few more come before and
    # after. Each part of the mass goes through two such sums, and each error enters the bound twice.
    roundings = min(node_count, 25) + max(math.log2(node_count) - 6, 0) + 6
    return 4 * roundings * 2.0**-53 / (1 - damping)


def scaled_by_source(links: Adjacency) -> Adjacency:
    """Give each source's heaviest link a weight from 1 to under 2, so that no total overflows or vanishes.

    The divisors are powers of two, so nothing is rounded and whole weights keep their few digits.
    """
    weights, sources = links.weights, links.indices
    assert weights is not None
    blocks = list(spans(links.link_count, _BLOCK_LINKS))
    peaks = zeros(links.node_count)
    for block in blocks:
        np.maximum.at(peaks, sources[block], weights[block])
    units = elementwise(lambda part: np.ldexp(0.5, np.frexp(part)[1]), peaks, out=peaks)
    scaled = resources.imap(lambda block: weights[block] / units.take(sources[block], mode="wrap"), blocks)
    return replace(links, weights=spooled(scaled, float))


def out_weights(links: Adjacency) -> Floats:
    """Each source's total weight, added in fixed point: a running sum would lose a bit for every link."""
    weights = links.weights
    assert weights is not None

    def digits_of(block: slice) -> list[Ints]:
        rest = weights[block]
        digits: list[Ints] = []
        while len(digits) < _DIGITS and rest.any():
            rest = rest * 2.0**_DIGIT_BITS
            digits.append(rest.astype(np.int64))
            rest -= digits[-1]
        return digits

    def number_of(*digits: Ints) -> Floats:
        return np.asarray(sum(digit * 2.0 ** (-_DIGIT_BITS * place) for place, digit in enumerate(digits, 1)))

    blocks = list(spans(links.link_count, _BLOCK_LINKS))
    totals = [zeros(links.node_count, np.int64) for _ in range(_DIGITS)]
    for block, digits in zip(blocks, resources.imap(digits_of, blocks), strict=True):
        for sums, digit in zip(totals, digits, strict=False):
            np.add.at(sums, links.indices[block], digit)
    return elementwise(number_of, *totals)


def _pairwise_row_sums(links: Adjacency, values: Floats) -> Floats:
    """The matrix times `values`. The bound needs pairwise sums, and scipy adds a row from left to right."""
    sums = zeros(links.node_count)

    def add_up(block: slice) -> None:
        offsets = links.offsets[block.start : block.stop + 1]
        span = slice(offsets[0], offsets[-1])
        terms = values.take(links.indices[span], mode="wrap")  # the quickest mode; nothing wraps
        if links.weights is not None:
            terms *= links.weights[span]
        filled = np.flatnonzero(offsets[:-1] < offsets[1:])
        sums[block][filled] = np.add.reduceat(terms, offsets[filled] - span.start)

    resources.run_all(add_up, links.blocks(_BLOCK_LINKS))
    return sums
