"""How a crawl is going: its recent ingests, its frontier, and what has been learned."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from linkkit.api.selection import frontier
from linkkit.api.sources import StoreSource
from linkkit.errors import UsageError
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.resolve.try_counts import count_stored_tries
from linkkit.selection import SelectOptions
from linkkit.store.gains import gains
from linkkit.store.snapshot import Snapshot

_COUNTS = ("tries", "ok", "redirect", "gone", "refused", "failed", "new_pages", "new_domains")
_INGESTS = pa.schema({"id": pa.int64(), "time": pa.string(), **dict.fromkeys(_COUNTS, pa.int64())})


@dataclass(frozen=True)
class Status:
    store: str
    ingests: pa.Table
    """Oldest first: `id`, `time`, `tries`, the tries of each outcome, `new_pages` and `new_domains`."""
    frontier: int
    """How many URLs the crawl lacks and the rules allow now, whatever the caps."""
    slowed_hosts: pa.Table
    patterns: pa.Table
    """The URL patterns that are held back as traps."""
    parameters: pa.Table
    """The URL parameters that were found to make no difference."""

    @property
    def last_tries(self) -> dict[str, Any] | None:
        """The row of the newest ingest that has tries."""
        return next((row for row in reversed(self.ingests.to_pylist()) if row["tries"]), None)

    @property
    def failures(self) -> int:
        """The failed tries of `last_tries`. Refusals count too if they were most of the tries."""
        if not (last := self.last_tries):
            return 0
        return int(last["failed"] + (last["refused"] if 2 * last["refused"] > last["tries"] else 0))

    @property
    def failed_share(self) -> float:
        return self.failures / last["tries"] if (last := self.last_tries) else 0.0

    def to_dict(self) -> dict[str, Any]:
        fields = vars(self) | {"failed_share": self.failed_share}
        return {
            name: value.to_pylist() if isinstance(value, pa.Table) else value
            for name, value in fields.items()
        }

    def to_html(self) -> str:
        """One page, with plots of the ingests, that loads nothing else."""
        from linkkit.report.status import render

        return render(self.to_dict())


def status(
    store: StrPath,
    options: SelectOptions | None = None,
    graph_options: GraphOptions | None = None,
    reading: ReadOptions | None = None,
    last: int = 100,
) -> Status:
    """Describe a store and its `last` ingests. The frontier is the one that `select` has with `options`."""
    if last < 1:
        raise UsageError("`last` must be at least 1")
    source = StoreSource(str(store), reading or ReadOptions())
    graph = source.graph(graph_options)
    waiting = frontier(graph, options, reading)
    ingests = _recent_ingests(source.snapshot, last)
    return Status(
        source.name, ingests, waiting.size, waiting.slowed_hosts, waiting.held_patterns, graph.parameters
    )


def _recent_ingests(snapshot: Snapshot, last: int) -> pa.Table:
    """The last ingests, without those that tried nothing, such as a list of seeds."""
    gained = gains(snapshot)
    rows: list[dict[str, Any]] = []
    for ingest in reversed(snapshot.manifest.ingests):
        tries = ingest.tries or count_stored_tries(snapshot.segments(ingest.segments))
        counts = {"tries": sum(tries.values()), **tries, **gained[ingest.id]}
        if any(counts.values()):
            rows.append({"id": ingest.id, "time": ingest.time, **dict.fromkeys(_COUNTS, 0), **counts})
        if len(rows) == last:
            break
    return pa.Table.from_pylist(rows[::-1], _INGESTS)
