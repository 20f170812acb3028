"""Merging a few links into many that are sorted already, while the nodes are renumbered."""

import numpy as np

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import Ints, concatenated_ranges, full, spans
from linkkit._runtime.jit import kernel, prefetch
from linkkit.graph.adjacency import Adjacency, Links, row_blocks
from linkkit.graph.assemble import SORTED_LINKS, RowBlock, collect_rows

_SECONDS_SAVED_PER_LINK = 1e-8
_ROWS_PER_CUT = 1 << 8
_LOOK_AHEAD = np.uint64(128)


def merge_links(old: Adjacency, row_ids: Ints, column_ids: Ints, added: Adjacency) -> Adjacency:
    """The old links under new int32 ids, and the added ones. No link may be among both.

    An id of -1 drops a row or a column. The other ids ascend.
    """
    old_rows = full(added.node_count + 1, -1, np.int32)  # the spare entry takes the id -1
    for block in spans(len(row_ids), SORTED_LINKS):
        old_rows[row_ids[block]] = np.arange(block.start, block.stop, dtype=np.int32)

    def links_before(rows: Ints) -> Ints:
        """This may count some links that are dropped."""
        last_old_rows = np.maximum.accumulate(np.maximum.reduceat(old_rows[:-1], rows[:-1]))
        return np.asarray(np.append(0, old.offsets[last_old_rows + 1]) + added.offsets[rows])

    # Blocks may be cut every so many rows, and at every row where links are crowded.
    cuts = np.append(np.arange(0, added.node_count, _ROWS_PER_CUT), added.node_count)
    crowded = np.flatnonzero(np.diff(links_before(cuts)) > SORTED_LINKS)
    cuts = np.union1d(cuts, concatenated_ranges(cuts[crowded], np.diff(cuts)[crowded]))
    bounds = links_before(cuts)

    def merge(between: slice) -> RowBlock:
        block = slice(int(cuts[between.start]), int(cuts[between.stop]))
        room = int(bounds[between.stop] - bounds[between.start])
        if old.weights is not None or not tuning.kernel_pays(room * _SECONDS_SAVED_PER_LINK):
            return _merged_by_keys(old, old_rows[block], column_ids, added.links_in(block), block.start)
        degrees, columns = np.empty(block.stop - block.start, np.int64), np.empty(room + 1, np.int32)
        old_lists, added_lists = (old.offsets, old.indices), (added.offsets[block.start :], added.indices)
        count = _merge(old_lists, old_rows[block], column_ids, added_lists, degrees, columns)
        return degrees, columns[:count], None

    parts = resources.imap(merge, row_blocks(bounds + cuts, SORTED_LINKS))
    return collect_rows(parts, added.node_count, old.weights is not None)


def _merged_by_keys(old: Adjacency, old_rows: Ints, column_ids: Ints, added: Links, first: int) -> RowBlock:
    rows = np.flatnonzero(old_rows >= 0)
    links = old.links_of(old_rows[rows])
    lengths = old.offsets[old_rows[rows] + 1] - old.offsets[old_rows[rows]]
    links = links._replace(rows=np.repeat(rows, lengths), columns=column_ids.take(links.columns))
    links = links.take(links.columns >= 0)
    keys = links.rows << 32 | links.columns
    added_keys = (added.rows - first).astype(np.int64) << 32 | added.columns
    points = np.searchsorted(keys, added_keys)
    keys, weights = np.insert(keys, points, added_keys), None
    if links.weights is not None and added.weights is not None:
        weights = np.insert(links.weights, points, added.weights)
    return np.bincount(keys >> 32, minlength=len(old_rows)), keys.astype(np.int32), weights


@kernel
def _merge(
    old: tuple[Ints, Ints],
    old_rows: Ints,
    column_ids: Ints,
    added: tuple[Ints, Ints],
    degrees: Ints,
    columns: Ints,
) -> int:
    (old_offsets, old_columns), (added_offsets, added_columns) = old, added
    count, last = 0, np.uint64(len(old_columns) - 1)
    for row, old_row in enumerate(old_rows):
        start = count
        if old_row >= 0:
            for link in range(np.uint64(old_offsets[old_row]), np.uint64(old_offsets[old_row + 1])):
                prefetch(column_ids, np.uint32(old_columns[min(link + _LOOK_AHEAD, last)]))
                columns[np.uint64(count)] = column = column_ids[np.uint32(old_columns[link])]
                count += column >= 0
        # The added links go in from the back, so that each old one moves once.
        first, unmoved = added_offsets[row], count
        count += added_offsets[row + 1] - first
        for left in range(count - unmoved, 0, -1):
            while unmoved > start and columns[unmoved - 1] > added_columns[first + left - 1]:
                unmoved -= 1
                columns[unmoved + left] = columns[unmoved]
            columns[unmoved + left - 1] = added_columns[first + left - 1]
        degrees[row] = count - start
    return count
