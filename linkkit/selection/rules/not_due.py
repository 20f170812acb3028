"""URLs that are waiting for a retry or a refetch."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools
from linkkit.errors import LinkkitError
from linkkit.graph import NO_TIME, Flag, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.schedule import Schedule, on_date


class NotDue(Rule):
    reason = "not_due"
    parameters = ("retry_after", "refetch_after", "now")

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._schedule = Schedule(whole, options)
        needs_times = [name for name in ("refetch_after", "refresh") if getattr(options, name) is not None]
        lacks_times = needs_times and self._schedule.newest_try == NO_TIME
        # Before its first night a crawl has only seeds, and then no time is missing.
        if lacks_times and pc.any(whole.gather(_any_tried)["tried"]).as_py():
            raise LinkkitError(
                f"`{needs_times[0]}` needs fetch times, and the graph has none; ingest with `fetched_at`"
            )

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        return self._schedule.waiting(batch.state, candidates & batch.state.has(Flag.TRIED))

    def explain(self, graph: Graph, node: int) -> str:
        state = graph.state.take(np.array([node]))
        tried = f"it was tried{on_date(state.last_tried[0])}"
        if state.failures[0] or state.has(Flag.UNCONFIRMED)[0]:
            tries = int(state.failures[0] or state.misses[0])
            grown = f", which has grown with its {tries} bad tries in a row," if tries > 1 else ""
            return f"{tried}, and `retry_after`{grown} has not passed"
        if self.options.refetch_after is not None:
            return f"{tried}, and `refetch_after` has not passed"
        return f"{tried}, and gave no page{self._schedule.explain(state)}"


def _any_tried(batch: Graph) -> pa.Table:
    return pa.table({"tried": [bool(batch.state.has(Flag.TRIED).any())]})
