"""Sums over the link matrix's rows and columns, whose rounding does not grow with their length.

PageRank's error bound rests on these. scipy would add from left to right, and lose a bit for every link.
The matrix has a row for every node, which holds its inlinks. Threads change no bit of a sum.

A link from another site misses the cache, so the kernels prefetch the sources.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import Array, Floats, Ints, spans, spooled, zeros
from linkkit._runtime.jit import kernel, prefetch
from linkkit.graph import Adjacency
from linkkit.rank.solvers.vectors import blockwise, elementwise

# In links plus ten for each node. From this size numpy takes over a tenth of a second, and kernels far less.
TUNED_SIZE = 500_000
_BLOCK_LINKS = 1 << 17
_LOOK_AHEAD, _GROUP = np.uint64(128), np.uint64(16)
# Digits in this base (the first may be twice as large) add up exactly in an int64, over any node's links.
_BASE = 2.0**31
# A score can be divided by a total in this range, and multiplied by a weight again, with no loss.
_SAFE_TOTALS = 1e-100, 1e100


class Inlinks(NamedTuple):
    """An `Adjacency` with the sources as uint32. If it has no weights, they are empty."""

    offsets: Ints
    sources: Array
    weights: Floats

    @classmethod
    def of(cls, links: Adjacency) -> Self:
        weights = np.zeros(0) if links.weights is None else links.weights
        return cls(links.offsets, links.indices.view(np.uint32), weights)


def is_large(links: Adjacency) -> bool:
    """Whether the solvers use kernels. They round differently, so the graph decides wherever they load."""
    return tuning.uses_kernels(links.link_count + 10 * links.node_count >= TUNED_SIZE)


def row_sums(links: Adjacency, values: Array) -> Array:
    """The matrix times `values`, which has an entry for every node. Only a small graph takes integers."""
    sums = zeros(links.node_count, values.dtype)
    if is_large(links):
        rows = ((block.start, block.stop) for block in links.blocks())
        resources.run_all(partial(_sum_rows, Inlinks.of(links), values, sums), rows)
    else:
        resources.run_all(partial(_add_pairwise, links, values, sums), links.blocks(_BLOCK_LINKS))
    return sums


def transposed_product(links: Adjacency, values: Array) -> Array:
    """The transposed matrix times `values`. Only HITS needs it, so it is added from left to right."""
    sums = zeros(links.node_count, values.dtype)
    if is_large(links):
        _scatter(Inlinks.of(links), values, sums)
    else:
        for rows, columns, weights, _ in links.batches(_BLOCK_LINKS):
            np.add.at(sums, columns, values.take(rows) * (1 if weights is None else weights))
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
        _sum_columns(Inlinks.of(links), sums := zeros(2 * links.node_count), span)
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
    """Add weights that are under 2 in fixed point, with three digits."""
    assert links.weights is not None
    totals = [zeros(links.node_count, np.int64) for _ in range(3)]
    for block in spans(links.link_count, _BLOCK_LINKS):
        rest = links.weights[block]
        for sums in totals:
            if rest.any():
                rest, digits = np.modf(rest * _BASE)
                np.add.at(sums, links.indices[block], digits.astype(np.int64))
    return elementwise(lambda high, middle, low: high / _BASE + middle / _BASE**2 + low / _BASE**3, *totals)


@kernel
def _sum_rows(links: Inlinks, values: Floats, result: Floats, rows: tuple[int, int]) -> None:
    """The matrix times `values`, in some rows. No term meets more than 18 roundings, however long its row.

    Links are added in groups, and the groups by Kahan's compensated summation.
    """
    last, is_weighted = np.uint64(len(links.sources) - 1), len(links.weights) > 0
    for row in range(np.uint64(rows[0]), np.uint64(rows[1])):
        start, stop = np.uint64(links.offsets[row]), np.uint64(links.offsets[row + np.uint64(1)])
        total = excess = 0.0
        while start < stop:
            group = 0.0
            for link in range(start, min(start + _GROUP, stop)):
                prefetch(values, links.sources[min(link + _LOOK_AHEAD, last)])
                value = values[links.sources[link]]
                group += links.weights[link] * value if is_weighted else value
            total, excess = _add(total, excess, group)
            start += _GROUP
        result[row] = total


@kernel
def _sum_columns(links: Inlinks, sums: Floats, span: tuple[int, int]) -> None:
    """Add the weights of a span of links to their sources' compensated sums, which take two places each."""
    last = np.uint64(len(links.sources) - 1)
    for link in range(np.uint64(span[0]), np.uint64(span[1])):
        prefetch(sums, np.uint64(2) * links.sources[min(link + _LOOK_AHEAD, last)])
        total = np.uint64(2) * links.sources[link]
        excess = total + np.uint64(1)
        sums[total], sums[excess] = _add(sums[total], sums[excess], links.weights[link])


@kernel
def _scatter(links: Inlinks, values: Floats, result: Floats) -> None:
    """Add the transposed weighted matrix times `values` to `result`."""
    for row, value in enumerate(values):
        for link in range(np.uint64(links.offsets[row]), np.uint64(links.offsets[row + 1])):
            result[links.sources[link]] += links.weights[link] * value


@kernel
def _add(total: float, excess: float, term: float) -> tuple[float, float]:
    """A step of Kahan's summation: the new total, and by how much rounding has made it too large."""
    term -= excess
    new_total = total + term
    return new_total, new_total - total - term
