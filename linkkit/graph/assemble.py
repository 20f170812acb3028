"""An external distribution sort that turns batches of links into an `Adjacency`, within the memory budget.

The rows are cut into a few thousand buckets. Each batch is grouped by bucket and spooled as a run. Then a few
buckets at a time are taken from every run and sorted, and repeated links are dropped. Both steps run on the
thread pool, and neither holds more than a few batches.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import (
    SECONDS_SAVED_PER_KEY,
    Array,
    Floats,
    Ints,
    Spool,
    concatenated_ranges,
    offsets_from,
    run_starts,
    spans,
    zeros,
)
from linkkit._runtime.resources import Share
from linkkit._runtime.tuning import twin_of
from linkkit.errors import LinkkitError
from linkkit.graph import assemble_kernels as kernels
from linkkit.graph.adjacency import Adjacency, Links, row_blocks

SORTED_LINKS = 1 << 18
"""About how many links are sorted together, so that they fit the cache."""
_BUCKET_BITS = 12
_MANY_LINKS = 1 << 22
# The memory that grouping a run takes for each link, by whether links have weights.
_BYTES_PER_LINK = {False: 32, True: 256}

RowBlock = tuple[Ints, Ints, Floats | None]
"""The degrees of some rows, and their columns and weights."""
_Run = tuple[list[Array], Ints]
"""Keys of row and column, with any weights and repeats; and the bounds of their buckets."""


class _Block(NamedTuple):
    """Some rows, and where their links start and stop in each run."""

    rows: range
    starts: Ints
    stops: Ints

    @property
    def size(self) -> int:
        return int((self.stops - self.starts).sum())


def assemble(batches: Iterable[Links], node_count: int, weighted: bool = False) -> Adjacency:
    """One link per distinct (row, column). Weights add up to the same bits in any order and split."""
    shift = max(0, int(node_count).bit_length() - _BUCKET_BITS)
    columns, bounds = _spool_runs(batches, shift, -(-node_count >> shift), weighted)
    if bounds.size and bounds[-1, -1] > _MANY_LINKS:
        resources.release_freed_memory()  # what the batches were made from

    def blocks() -> Iterator[_Block]:
        sizes = np.diff(bounds.sum(axis=0)) + (1 << shift)  # a row counts as a link
        for buckets in row_blocks(offsets_from(sizes), SORTED_LINKS):
            rows = range(node_count)[buckets.start << shift : buckets.stop << shift]
            block = _Block(rows, bounds[:, buckets.start].copy(), bounds[:, buckets.stop].copy())
            # With weights, nothing in a block can spill, so a crowded bucket must be cut further.
            yield from _cut(block, columns[0]) if weighted and block.size > 2 * SORTED_LINKS else [block]

    def sort_by_kernel(block: _Block) -> RowBlock:
        rows, starts, stops = block
        degrees = np.zeros(len(rows), np.int64)
        indices, spare = zeros(2 * block.size, np.int32).reshape(2, -1)
        count = kernels.sort_rows(columns[0], starts, stops, rows.start, degrees, indices, spare)
        return degrees, indices[:count], None

    @twin_of(sort_by_kernel, lambda block: 0 if weighted else block.size * SECONDS_SAVED_PER_KEY)
    def sort(block: _Block) -> RowBlock:
        rows, starts, stops = block
        places = concatenated_ranges(starts, stops - starts)
        keys, weights = _distinct(*(column.take(places) for column in columns))
        return np.bincount((keys >> 32) - rows.start, minlength=len(rows)), keys.astype(np.int32), weights

    offsets, indices, all_weights = zeros(node_count + 1, np.int64), Spool(np.int32), Spool(np.float64)
    unfilled = offsets[1:]
    for degrees, targets, weights in resources.imap(sort, blocks()):
        np.add(np.cumsum(degrees), len(indices), out=unfilled[: len(degrees)])
        unfilled = unfilled[len(degrees) :]
        indices.append(targets)
        if weights is not None:
            all_weights.append(weights)
    return Adjacency(offsets, indices.finish(), all_weights.finish() if weighted else None)


def _cut(block: _Block, keys: Ints) -> Iterator[_Block]:
    """Smaller blocks, where each run is sorted."""

    def places(rows: Ints) -> Iterator[Ints]:
        wanted = (block.rows.start + rows) << 32
        return (start + keys[start:stop].searchsorted(wanted) for start, stop in zip(*block[1:], strict=True))

    offsets = np.asarray(sum(places(np.arange(len(block.rows) + 1))))
    parts = row_blocks(offsets - offsets[0], SORTED_LINKS)
    cuts = np.array([*places(np.array([0, *(part.stop for part in parts)]))]).T
    return (_Block(block.rows[part], cuts[number], cuts[number + 1]) for number, part in enumerate(parts))


def transpose(links: Adjacency) -> Adjacency:
    batches = (batch.reversed() for batch in links.batches())
    return assemble(batches, links.node_count, links.weights is not None)


def _spool_runs(batches: Iterable[Links], shift: int, bucket_count: int, weighted: bool) -> _Run:
    """The runs end to end, with a row of bounds for each."""

    def group_by_kernel(batch: Links) -> _Run:
        rows, columns = (np.ascontiguousarray(ends, np.int32) for ends in batch[:2])
        keys, starts = np.empty(len(rows), np.int64), np.zeros(bucket_count + 1, np.int64)
        if not kernels.group_by_bucket(rows.view(np.uint32), columns, shift, starts, keys):
            raise IndexError("a link leads to no node")
        return [keys], starts

    @twin_of(group_by_kernel, lambda batch: 0 if weighted else len(batch.rows) * SECONDS_SAVED_PER_KEY)
    def group(batch: Links) -> _Run:
        keys = batch.rows.astype(np.int64) << 32 | batch.columns
        buckets = (batch.rows >> shift).astype(np.uint16)
        order = np.argsort(keys) if weighted else np.argsort(buckets, kind="stable")  # see `_cut`
        run = [keys.take(order), *(_or_ones(column, order) for column in batch[2:] if weighted)]
        return run, offsets_from(np.bincount(buckets, minlength=bucket_count))

    spools = [Spool(np.int64), *([Spool(np.float64), Spool(np.int64)] if weighted else [])]
    bounds = Spool(np.int64)
    longest = max(1 << 16, Share.BATCH.holds(_BYTES_PER_LINK[weighted], per_thread=True))
    parts = (batch.take(span) for batch in batches for span in spans(len(batch.rows), longest))
    for run, starts in resources.imap(group, parts):
        bounds.append(starts + len(spools[0]))
        for spool, column in zip(spools, run, strict=True):
            spool.append(column)
    return [spool.finish() for spool in spools], bounds.finish().reshape(-1, bucket_count + 1)


def _or_ones(column: Array | None, order: Ints) -> Array:
    return np.ones(len(order), np.int64) if column is None else column.take(order)


def _distinct(keys: Ints, *weights_and_repeats: Array) -> tuple[Ints, Floats | None]:
    if not weights_and_repeats:
        keys.sort()
        return keys[run_starts(keys)], None
    # Floating-point sums depend on their order. So count equal weights, which is exact, and add the
    # products from the smallest weight up.
    order = np.lexsort((weights_and_repeats[0], keys))
    keys, weights, repeats = (column[order] for column in (keys, *weights_and_repeats))
    starts = np.flatnonzero(run_starts(keys, weights))
    with np.errstate(over="ignore"):
        keys, products = keys[starts], weights[starts] * np.add.reduceat(repeats, starts)
        starts = np.flatnonzero(run_starts(keys))
        sums = np.add.reduceat(products, starts)
    if not np.isfinite(sums).all():
        raise LinkkitError("a link's weights add up to more than a number can hold; scale them down")
    return keys[starts], sums
