"""Which of a graph's robots.txt files still count, and which must be fetched."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.graph import Nodes
from linkkit.graph.site_files import RobotsOutcome
from linkkit.selection import SelectOptions
from linkkit.selection.origins import group_by_origin
from linkkit.selection.schedule import DAY, HOUR, Schedule
from linkkit.selection.whole import WholeGraph
from linkkit.urls.robots import ROBOTS_PATH

_LAPSES_AFTER = 30 * DAY
"""A file stops counting once it is this much older than the store's newest fetch.

So a site is never blocked for good when the crawler reads robots.txt itself and does not record it.
"""
_STALE_AFTER = 20 * HOUR
"""RFC 9309 wants a file read again after a day. This is a little less, so that each nightly run does."""


class RobotsFiles:
    """`graph.robots`, with a mask over its rows for each state that a file can be in."""

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        self.table = whole.gather(lambda batch: batch.robots).combine_chunks()
        schedule = Schedule(whole, options)
        outcome, fetched_at, last_tried, failures = (
            to_numpy(self.table[name]) for name in ("outcome", "fetched_at", "last_tried", "failures")
        )
        lapsed_before = schedule.newest_try - _LAPSES_AFTER
        has_failed, is_missing = outcome == RobotsOutcome.UNREACHABLE, outcome == RobotsOutcome.MISSING
        is_current = fetched_at >= lapsed_before
        self.is_read = ~has_failed & ~is_missing & is_current
        self.has_rules = to_numpy(pc.not_equal(self.table["body"], "")) & is_current
        self.is_unreachable = has_failed & (last_tried >= lapsed_before)
        is_stale = ~self.is_read | (fetched_at <= schedule.now - _STALE_AFTER)
        self.is_due = np.where(has_failed, schedule.retry_at(last_tried, failures) <= schedule.now, is_stale)
        self._is_missing = is_missing

    def rows_of(self, nodes: Nodes) -> Ints:
        """Each node's row, or -1 if its robots.txt was never tried."""
        origins = group_by_origin(nodes)
        return np.asarray(self._rows(origins.names)[origins.ids])

    def to_fetch(self, origins: pa.Array) -> pa.Array:
        """The URLs to request so that these origins' files are fresh, with the ends of their redirects."""
        rows = self._rows(origins)
        is_due = np.append(self.is_due, True)[rows]
        from_the_start = origins.filter(is_due & ~np.append(self._is_missing, False)[rows])
        text = pa.large_string()
        own = pc.binary_join_element_wise(from_the_start, pa.scalar(ROBOTS_PATH, text), pa.scalar("", text))
        ends = self.table["url"].take(rows[is_due & (rows >= 0)])
        return pa.chunked_array([own, *ends.chunks], text).unique()

    def _rows(self, origins: pa.Array) -> Ints:
        return to_numpy(pc.index_in(origins, value_set=self.table["origin"]).fill_null(-1))
