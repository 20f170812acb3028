"""The link matrix as rows of terms, which is the form that the tuned solvers add up.

Without weights, a term is a run of consecutive sources. In node order a page's inlinks come in runs, since a
site's pages share templates. The sum over a run of any length is the difference of two prefix sums.
With weights, a term is one link.

In floating point a difference of prefix sums would cancel. So a vector is first rounded to 64-bit integers,
scaled to leave room for its L1 norm. From there every sum is exact, in any order: threads cannot change a
bit, and nodes in symmetric positions stay exactly equal.

A term takes 8 bytes. The terms and the vectors may all spill to disk.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints, Spool, spans, zeros
from linkkit.graph import Adjacency
from linkkit.rank.solvers import term_kernels as kernels
from linkkit.rank.solvers.term_kernels import CHUNK, PADDING, RowRange, Terms
from linkkit.rank.solvers.vectors import BLOCK

_BLOCK_LINKS = 1 << 18

TermBlock = tuple[Ints, Array]
"""Where each of some rows' terms end, and those terms."""


def slot_count(sources: int) -> int:
    """The length of the integer vector that holds this many sources."""
    return sources + sources // CHUNK + 1


def slots_of(is_source: Bools) -> Array:
    """Each source's slot in that vector. Any other node gets the slot of the source before it."""
    slots, before = zeros(len(is_source), np.uint32), 0
    for block in spans(len(is_source), BLOCK):
        columns = np.cumsum(is_source[block], dtype=np.int32)
        columns += before - 1
        before = int(columns[-1]) + 1
        np.maximum(columns, 0, out=columns)
        np.add(columns.view(np.uint32), columns.view(np.uint32) // CHUNK, out=slots[block])
    return slots


def rows_in(links: Adjacency, wanted: Bools, block: slice) -> kernels.Rows:
    """The wanted rows of a block, as the kernels that make terms take them."""
    offsets, ids = links.offsets[block.start : block.stop + 1], np.flatnonzero(wanted[block])
    return kernels.Rows(offsets, links.indices.view(np.uint32), ids)


def blocks_of(links: Adjacency) -> list[slice]:
    return links.blocks(_BLOCK_LINKS)


def runs_in(rows: kernels.Rows, slots: Array) -> TermBlock:
    ends = np.empty(len(rows.ids), np.int64)
    words = np.empty(rows.offsets[-1] - rows.offsets[0] + 1, np.uint64)
    return ends, words[: kernels.find_runs(rows, slots, ends, words)]


def joined(blocks: Iterator[TermBlock], whole: Array | None = None) -> Terms:
    """If the blocks' words are already end to end in one padded array, that is `whole`."""
    ends, words, starts, count = Spool(np.uint32), Spool(np.uint64), [np.zeros(1, np.int64)], 0
    for block_ends, block_words in blocks:
        block_ends += count
        starts.append(block_ends[(-len(ends) - 1) % CHUNK :: CHUNK].copy())
        ends.append(block_ends.astype(np.uint32))
        count += len(block_words)
        if whole is None:
            words.append(block_words)
    if len(ends) % CHUNK:
        starts.append(np.array([count]))
    words.append(np.zeros(PADDING, np.uint64))
    return Terms(np.concatenate(starts), ends.finish(), words.finish() if whole is None else whole)


def parts_of(terms: Terms, count: int) -> list[RowRange]:
    """Ranges of whole chunks of rows, of about equal work. A row costs about as much as two terms."""
    rows = len(terms.ends)
    starts = np.arange(0, rows, CHUNK)
    work = terms.starts[:-1] + 2 * starts
    cuts = starts[np.searchsorted(work, np.arange(count) * work[-1] // count)]
    return list(pairwise([*np.unique(cuts).tolist(), rows]))
