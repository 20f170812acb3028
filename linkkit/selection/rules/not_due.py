"""Pages that are waiting for a retry or a refetch."""

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools
from linkkit.errors import LinkkitError
from linkkit.graph import NO_TIME, Graph
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph


class NotDue(Rule):
    reason = "not_due"
    parameters = ("retry_after", "refetch_after", "now")

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        if options.refetch_after is not None:
            times = whole.gather(
                lambda batch: pa.table({"newest": [batch.state.last_tried.max(initial=NO_TIME)]})
            )
            if pc.max(times["newest"]).as_py() == NO_TIME:
                raise LinkkitError(
                    "`refetch_after` needs fetch times, and the graph has none; ingest with `fetched_at`"
                )

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools:
        options = self.options
        assert options.now is not None
        period = options.retry_after if options.refetch_after is None else options.refetch_after
        return batch.state.last_tried > (options.now.timestamp() - period.total_seconds()) * 1000

    def explain(self, graph: Graph, node: int) -> str:
        return "it was tried lately, and is not due again yet"
