"""An external merge sort that turns batches of links into an `Adjacency`, within the memory budget.

Each batch is sorted and spooled as a run. Then each range of rows is taken from every run and merged, and
repeated links are dropped. Both steps run on the thread pool, and neither holds more than a few batches.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import (
    Array,
    Floats,
    Ints,
    Spool,
    run_starts,
    sort_pairs,
    spans,
    zeros,
)
from linkkit.errors import LinkkitError
from linkkit.graph.adjacency import BLOCK_LINKS, Adjacency, Links, row_blocks

# The budget for each link of a run, by whether links have weights. Each thread has several runs in hand.
_BYTES_PER_LINK = {False: 128, True: 1024}

_Run = tuple[Array, ...]
"""Sorted keys of row and column; in a weighted graph, their weights and repeats too."""


def assemble(batches: Iterable[Links], node_count: int, weighted: bool = False) -> Adjacency:
    """One link per distinct (row, column). Weights add up to the same bits in any order and split."""
    runs, bounds, row_sizes = _spool_runs(batches, node_count, weighted)
    blocks = row_blocks(_offsets(row_sizes), BLOCK_LINKS)
    block_keys = np.array([block.start for block in blocks] + [node_count], np.int64) << 32
    cuts = [start + np.searchsorted(runs[0][start:stop], block_keys) for start, stop in pairwise(bounds)]

    def merge(number: int) -> tuple[Ints, Ints, Floats | None]:
        parts = [slice(0), *(slice(cut[number], cut[number + 1]) for cut in cuts)]
        keys, weights = _distinct(tuple(np.concatenate([column[part] for part in parts]) for column in runs))
        block = blocks[number]
        degrees = np.diff(np.searchsorted(keys, np.arange(block.start, block.stop + 1) << 32))
        return degrees, keys.astype(np.int32), weights

    return collect_rows(blocks, resources.imap(merge, range(len(blocks))), row_sizes, weighted)


def collect_rows(
    blocks: list[slice], parts: Iterable[tuple[Ints, Ints, Floats | None]], row_sizes: Ints, weighted: bool
) -> Adjacency:
    """An `Adjacency` from the degrees, columns and weights of each block of rows. `row_sizes` is reused."""
    indices, all_weights = Spool(np.int32), Spool(np.float64)
    for block, (degrees, columns, weights) in zip(blocks, parts, strict=True):
        row_sizes[block] = degrees
        indices.append(columns)
        if weights is not None:
            all_weights.append(weights)
    return Adjacency(_offsets(row_sizes), indices.finish(), all_weights.finish() if weighted else None)


def transpose(links: Adjacency) -> Adjacency:
    batches = (batch.reversed() for batch in links.batches())
    return assemble(batches, links.node_count, links.weights is not None)


def _offsets(row_sizes: Ints) -> Ints:
    """`offsets_from` within the memory budget."""
    offsets = zeros(len(row_sizes) + 1, np.int64)
    np.cumsum(row_sizes, out=offsets[1:])
    return offsets


def _spool_runs(batches: Iterable[Links], node_count: int, weighted: bool) -> tuple[_Run, list[int], Ints]:
    """All runs end to end, where each starts, and how many entries each row has in them."""

    def sort(batch: Links) -> tuple[_Run, Ints, Ints]:
        keys = batch.rows.astype(np.int64)
        keys <<= 32
        keys |= batch.columns
        if weighted:
            order = np.argsort(keys)
            run: _Run = (keys[order], *(_or_ones(column, order) for column in batch[2:]))
        else:
            sort_pairs(keys)
            run = (keys,)
        rows = run[0] >> 32
        starts = np.flatnonzero(run_starts(rows))
        return run, rows[starts], np.diff(starts, append=len(rows))

    spools = [Spool(np.int64), *([Spool(np.float64), Spool(np.int64)] if weighted else [])]
    bounds = [0]
    row_sizes = zeros(node_count, np.int64)
    longest = max(1 << 16, resources.memory() // (_BYTES_PER_LINK[weighted] * resources.threads()))
    parts = (batch.take(span) for batch in batches for span in spans(len(batch.rows), longest))
    for run, rows, sizes in resources.imap(sort, parts):
        for spool, column in zip(spools, run, strict=True):
            spool.append(column)
        bounds.append(len(spools[0]))
        row_sizes[rows] += sizes
    return tuple(spool.finish() for spool in spools), bounds, row_sizes


def _or_ones(column: Array | None, order: Ints) -> Array:
    return np.ones(len(order), np.int64) if column is None else column[order]


def _distinct(run: _Run) -> tuple[Ints, Floats | None]:
    if len(run) == 1:
        (keys,) = run
        sort_pairs(keys)
        return keys[run_starts(keys)], None
    # Floating-point sums depend on their order. So count equal weights, which is exact, and add the
    # products from the smallest weight up.
    order = np.lexsort((run[1], run[0]))
    keys, weights, repeats = (column[order] for column in run)
    starts = np.flatnonzero(run_starts(keys, weights))
    with np.errstate(over="ignore"):
        keys, products = keys[starts], weights[starts] * np.add.reduceat(repeats, starts)
        starts = np.flatnonzero(run_starts(keys))
        sums = np.add.reduceat(products, starts)
    if not np.isfinite(sums).all():
        raise LinkkitError("a link's weights add up to more than a number can hold; scale them down")
    return keys[starts], sums
