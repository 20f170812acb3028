"""Sums over the link matrix's rows and columns, whose rounding does not grow with their length.

PageRank's error bound rests on these. scipy would add from left to right, and lose a bit for every link.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, spooled, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers.link_kernels import Inlinks, sum_columns, sum_rows
from linkkit.rank.solvers.matrix import is_large
from linkkit.rank.solvers.vectors import blockwise, elementwise

_BLOCK_LINKS = 1 << 17
# Digits of this many bits (the first has one more) add up exactly in an int64, over any node's links.
_DIGIT_BITS = 31
_DIGITS = 3
# A score can be divided by a total in this range, and multiplied by a weight again, with no loss.
_SAFE_TOTALS = 1e-100, 1e100


def row_sums(links: Adjacency, values: Floats) -> Floats:
    """The matrix times `values`, which has an entry for every node."""
    sums = zeros(links.node_count)
    if is_large(links):
        rows = ((block.start, block.stop) for block in links.blocks())
        resources.run_all(partial(sum_rows, Inlinks.of(links), values, sums), rows)
    else:
        resources.run_all(partial(_add_pairwise, links, values, sums), links.blocks(_BLOCK_LINKS))
    return sums


def out_weights(links: Adjacency) -> tuple[Adjacency, Floats]:
    """The same links, with each source's weights at a scale that is safe to work with, and their totals."""
    if is_large(links):
        totals = _compensated_column_sums(links)
        least, most = _SAFE_TOTALS
        if all(blockwise(lambda part: ((part == 0) | ((least < part) & (part < most))).all(), totals)):
            return links, totals
    links = _scaled_by_source(links)
    return links, _exact_column_sums(links)


def _add_pairwise(links: Adjacency, values: Floats, sums: Floats, block: slice) -> None:
    offsets = links.offsets[block.start : block.stop + 1]
    span = slice(offsets[0], offsets[-1])
    terms = values.take(links.indices[span], mode="wrap")  # the quickest mode; nothing wraps
    if links.weights is not None:
        terms *= links.weights[span]
    filled = np.flatnonzero(offsets[:-1] < offsets[1:])
    sums[block][filled] = np.add.reduceat(terms, offsets[filled] - span.start)


def _compensated_column_sums(links: Adjacency) -> Floats:
    """Each half of the links needs a vector of its own, so two threads at most are used."""

    def half(span: tuple[int, int]) -> Floats:
        sum_columns(Inlinks.of(links), sums := zeros(2 * links.node_count), span)
        return sums[::2]

    middle = links.link_count // 2
    with np.errstate(over="ignore"):
        return elementwise(np.add, *resources.imap(half, [(0, middle), (middle, links.link_count)]))


def _scaled_by_source(links: Adjacency) -> Adjacency:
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


def _exact_column_sums(links: Adjacency) -> Floats:
    """Add weights that are under 2 in fixed point."""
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
