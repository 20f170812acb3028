"""Running an ingest, either into a store or into this process's memory."""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Spool
from linkkit.errors import UsageError
from linkkit.ingest.collect import FactCollector
from linkkit.ingest.site_exports import one_export_per_site
from linkkit.ingest.url_lists import AttemptedList, seeds_input
from linkkit.options import STDIN, NodeKind, ReadOptions
from linkkit.readers import Input, expand_paths, open_inputs
from linkkit.resolve.facts import Facts, Segment
from linkkit.resolve.try_counts import TryCounter
from linkkit.store.manifest import Ingest, Manifest, RowCounts

log = logging.getLogger(__name__)


def ingest_into(
    store: Path,
    paths: Sequence[str],
    attempted: Sequence[str],
    options: ReadOptions,
    wait: bool,
    seeds: Sequence[str] = (),
) -> Ingest | None:
    """Commit the inputs that the store does not hold yet, as one ingest. None if it holds them all."""
    from importlib.metadata import version

    from linkkit.store.scrubbing import Scrubber
    from linkkit.store.writer import writing

    if [*paths, *attempted, *seeds].count(STDIN) > 1:
        raise UsageError("standard input (-) can be read only once")
    seed_lists = [seeds_input(path, options) for path in seeds]
    fetch_lists = [AttemptedList(path, options) for path in attempted]
    with writing(store, create=True, wait=wait) as writer, resources.limits(scratch=store):
        manifest, tries, scrubber = writer.manifest, TryCounter(), Scrubber.of(writer.manifest)
        collector = FactCollector(
            options, manifest, lambda facts: (writer.add_segment(facts), tries.add(facts)), scrubber.facts
        )
        collector.watchers += [one.note_traces for one in fetch_lists]
        opened = open_inputs(paths, options) if paths else iter(())
        if options.fetched_at is None:
            opened = one_export_per_site(opened, collector.watchers, store, manifest)
        # A fetch list becomes an input only once the crawler's output has been read.
        segments = collector.collect(chain(opened, seed_lists, map(AttemptedList.as_input, fetch_lists)))
        if not segments:
            return None
        rejects = [scrubber.rejects(table) for table in collector.rejects]
        ingest = Ingest(
            id=manifest.next_id,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            url_parser=f"ada-url {version('ada-url')}",
            inputs=scrubber.inputs(collector.records),
            rows=collector.counts,
            has_fetch_times=collector.has_fetch_times,
            segments=[name for name, _ in segments],
            tries=tries.count([place for _, place in segments]),
            rejects=writer.add_rejects(pa.concat_tables(rejects)) if any(map(len, rejects)) else None,
        )
        ingests = [*manifest.ingests, ingest]
        writer.commit(replace(manifest, kind=collector.kind, next_id=ingest.id + 1, ingests=ingests))
    _warn_if_most_failed(store, ingest.tries)
    return ingest


def _warn_if_most_failed(store: Path, tries: dict[str, int]) -> None:
    failed, refused, total = tries.get("failed", 0), tries.get("refused", 0), sum(tries.values())
    if 2 * (failed + refused) > total:
        log.warning(
            "%s: most tries failed: of %s, %s had a 5xx or no answer and %s were refused; check the "
            "crawler and its network",
            store,
            *(f"{count:,}" for count in (total, failed, refused)),
        )


@dataclass(frozen=True)
class Ingested:
    """What a store made from some inputs would hold."""

    kind: NodeKind
    segments: list[Segment]
    rows: RowCounts
    rejects: list[pa.Table]


def ingest_in_memory(inputs: Sequence[str] | Input, options: ReadOptions) -> Ingested:
    opened: Iterable[Input] = [inputs] if isinstance(inputs, Input) else open_inputs(inputs, options)
    # Repeated inputs are found by their hashes, and one input alone needs none.
    if isinstance(inputs, Input) or len(expand_paths(inputs)) == 1:
        opened = (replace(source, digest=partial(str, number)) for number, source in enumerate(opened))
    collector = FactCollector(options, Manifest(), _SegmentBuffer().put)
    segments = [restore() for restore in collector.collect(opened)]
    assert collector.kind is not None
    return Ingested(collector.kind, segments, collector.counts, collector.rejects)


class _SegmentBuffer:
    """Holds segments in memory while they fit a share of the budget, and spills the rest as Parquet."""

    def __init__(self) -> None:
        self._room = resources.Share.CACHE.holds()
        self._spool = Spool(np.uint8)
        self._spooled = cache(self._spool.finish)
        self._lock = threading.Lock()

    def put(self, sealed: Facts) -> Callable[[], Segment]:
        """Returns a function that gives the segment back. Call it only once all segments have been put."""
        with self._lock:
            self._room -= sealed.size
            if self._room >= 0:
                return partial(Segment.of, sealed)
        from linkkit.store.parquet import decode_segment, encode_segment

        places = {}
        for table, data in encode_segment(sealed).items():
            with self._lock:
                places[table] = slice(len(self._spool), len(self._spool) + data.size)
                self._spool.append(np.frombuffer(data, np.uint8))
        return lambda: decode_segment(
            {table: pa.py_buffer(self._spooled()[at]) for table, at in places.items()}
        )
