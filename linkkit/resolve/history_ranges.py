"""The fetch rules for a crawl of any size. Each looks at one page, so they can run range by range."""

from dataclasses import replace

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, spans, zeros
from linkkit.graph import FetchState
from linkkit.resolve.fetches import Fetches
from linkkit.resolve.history import History, resolve_fetches
from linkkit.resolve.spill import ColumnsSpool

# The rules hold about this much for each row and each page, besides a few copies of the rows.
_BYTES_PER_ENTRY, _COPIES, _SHARE_OF_BUDGET = 64, 3, 4


def resolve_in_ranges(rows: Fetches, page_count: int) -> History:
    """`resolve_fetches` within the memory budget."""
    size = _BYTES_PER_ENTRY * (len(rows) + page_count) + _COPIES * rows.nbytes
    ranges = -(-size * _SHARE_OF_BUDGET // resources.memory())
    if ranges <= 1:
        return resolve_fetches(rows, page_count)
    current, moved = zeros(2 * len(rows), bool).reshape(2, -1)
    is_page: Bools = zeros(page_count, bool)
    states, contents = ColumnsSpool(FetchState), ColumnsSpool(Fetches)
    for pages in spans(page_count, -(-page_count // ranges)):
        chosen = np.flatnonzero((rows.page >= pages.start) & (rows.page < pages.stop))
        own = rows.take(chosen)
        part = resolve_fetches(replace(own, page=own.page - pages.start), pages.stop - pages.start)
        current[chosen], moved[chosen], is_page[pages] = part.current, part.moved, part.is_page
        states.append(part.state)
        contents.append(replace(part.content, page=part.content.page + pages.start))
    return History(current, moved, is_page, states.finish(), contents.finish())
