"""How a crawl is going: its recent nights, its frontier, and what has been learned."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.files.guard import store_or_path
from linkkit.api.selection import as_crawled, frontier
from linkkit.api.sources import StoreSource
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.selection import SelectOptions
from linkkit.store.gains import gains
from linkkit.store.snapshot import Snapshot

_OUTCOMES = ("ok", "redirect", "gone", "refused", "failed")
_COUNTS = ("tries", *_OUTCOMES, "new_pages", "new_domains")
_NIGHTS = pa.schema(
    {"id": pa.int64(), "time": pa.string(), "until": pa.string(), **dict.fromkeys(_COUNTS, pa.int64())}
)


@dataclass(frozen=True)
class Status:
    store: str
    ingests: pa.Table
    """A row for each night of each ingest, oldest first: the ingest's `id`, the `time` of the first try and
    `until` of the last, `tries`, the tries of each outcome, `new_pages` and `new_domains`."""
    frontier: int
    """How many URLs the crawl lacks and the rules allow now, whatever the caps."""
    slowed_hosts: pa.Table
    patterns: pa.Table
    """The URL patterns that are held back as traps."""
    parameters: pa.Table
    """The URL parameters that were found to make no difference."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    last_new_page: str | None = None
    """When the newest night that brought a new page ended or, if none has, when the first one began."""

    @property
    def last_fetch(self) -> str | None:
        return max((row["until"] for row in self.ingests.to_pylist()), default=None)

    @property
    def age(self) -> timedelta | None:
        """How long ago the last try was made."""
        return self.now - datetime.fromisoformat(self.last_fetch) if self.last_fetch else None

    @property
    def stalled_for(self) -> timedelta:
        """How long no new page has come although URLs are waiting. Those that are held back do not count."""
        held = pc.sum(self.patterns["waiting"]).as_py() if len(self.patterns) else 0
        is_waiting = self.frontier > held and self.last_new_page
        return self.now - datetime.fromisoformat(self.last_new_page or "") if is_waiting else timedelta(0)

    @property
    def missed_nights(self) -> list[str]:
        """The days, in UTC, between the first of `ingests` and the last, on which nothing was tried."""
        days = {
            date.fromisoformat(row[end][:10]) for row in self.ingests.to_pylist() for end in ("time", "until")
        }
        return [
            str(before + timedelta(step))
            for before, after in pairwise(sorted(days))
            for step in range(1, (after - before).days)
        ]

    @property
    def last_tries(self) -> dict[str, Any] | None:
        """The row of the newest night that has tries."""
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
        fields = {name: value for name, value in vars(self).items() if name != "now"}
        fields |= {name: getattr(self, name) for name in ("failed_share", "missed_nights", "last_fetch")}
        fields["days_since_last_fetch"] = None if self.age is None else self.age.days
        return {
            name: value.to_pylist() if isinstance(value, pa.Table) else value
            for name, value in fields.items()
        }

    def to_html(self) -> str:
        """One page, with plots of the nights, that loads nothing else."""
        from linkkit.report.status import render

        return render(self.to_dict())


def status(
    store: StrPath,
    options: SelectOptions | None = None,
    graph_options: GraphOptions | None = None,
    reading: ReadOptions | None = None,
    last: int = 100,
) -> Status:
    """Describe a store and its `last` nights. The frontier is the one that `select` has with `options`."""
    if last < 1:
        raise UsageError("`last` must be at least 1")
    source = StoreSource(store_or_path(store), reading or ReadOptions())
    graph, choice = source.graph(graph_options), (options or SelectOptions()).at_present()
    waiting = frontier(graph, as_crawled(store, choice, graph), reading)
    nights = _nights(source.snapshot, graph if graph.options == GraphOptions() else source.graph())
    progress = [row["time"] for row in nights[:1]] + [row["until"] for row in nights if row["new_pages"]]
    return Status(
        source.name,
        pa.Table.from_pylist(nights[-last:], _NIGHTS),
        waiting.size,
        waiting.slowed_hosts,
        waiting.held_patterns,
        graph.parameters,
        choice.now or datetime.now(UTC),
        max(progress, default=None),
    )


def _nights(snapshot: Snapshot, graph: Graph) -> list[dict[str, Any]]:
    """Ingests that tried nothing, such as a list of seeds, have none. One without times has its own date."""
    gained, rows = gains(snapshot, graph.nodes), []
    for ingest in snapshot.manifest.ingests:
        nights = gained[ingest.id]["nights"]
        tries = ingest.tries if len(nights) == 1 else {}
        for night in nights:
            counts = {name: (tries | night).get(name, 0) for name in _COUNTS}
            counts["tries"] = sum(counts[name] for name in _OUTCOMES)
            time, until = (
                _iso(night[end]) if end in night else ingest.time for end in ("first_try", "last_try")
            )
            if any(counts.values()):
                rows.append({"id": ingest.id, "time": time, "until": until, **counts})
    return sorted(rows, key=lambda row: str(row["time"]))


def _iso(time: int) -> str:
    return (datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=time)).isoformat(timespec="seconds")
