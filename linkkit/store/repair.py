"""Rebuilding a manifest that is lost, damaged or out of date from what is on disk. No fact is deleted.

The newest copy of the manifest in `facts/` usually says everything. Format 1 kept no copies, so there the
files' names must tell: an ingest's files open with its id, `undo` deletes them, and `compact` replaces those
of the oldest ingests with files that open with "merged".
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import files
from linkkit._runtime.arrays import to_numpy
from linkkit.errors import StoreDamagedError
from linkkit.graph import NO_TIME
from linkkit.options import NodeKind
from linkkit.resolve.facts import Facts, link_column
from linkkit.store import inventory
from linkkit.store.manifest import (
    FACTS,
    MANIFEST,
    TABLES,
    Ingest,
    Manifest,
    NewerFormatError,
    RowCounts,
    damaged,
    read_manifest,
    segment_files,
    table_file,
)
from linkkit.store.parquet import decode_segment, decode_table
from linkkit.store.snapshot import map_file, read_facts, require_store
from linkkit.store.writer import locked, open_writer
from linkkit.urls.domains import could_be_host
from linkkit.urls.names import sort_distinct

log = logging.getLogger(__name__)

# Format 1's `compact` always left this many ingests unmerged.
_NEVER_MERGED = 7
_KIND_SAMPLE = 1000


def repair(store: Path, wait: bool = False) -> Manifest:
    if not inventory.whole_segments(inventory.files_on_disk(store)):
        require_store(store)
    with locked(store, wait):
        on_disk, uncommitted = inventory.files_on_disk(store), inventory.uncommitted_files(store)
        known = _newest_manifest(store, filter(inventory.commit_of, on_disk - uncommitted))
        on_disk -= uncommitted - known.own_files
        rebuilt = _Rebuilder(store, known, on_disk).manifest()
        # The new commit outranks every copy, readable or not, and drops them. It drops no facts.
        copies = {name: commit for name in on_disk if (commit := inventory.commit_of(name))}
        last, dropped = max([known.commit, *copies.values()]), [*known.dropped, *copies]
        with open_writer(store, replace(rebuilt, commit=last, dropped=dropped)) as writer:
            writer.commit(rebuilt)
        return writer.manifest


def _newest_manifest(store: Path, copies: Iterable[str]) -> Manifest:
    readable = []
    for name in [*(f"{FACTS}/{name}" for name in sorted(copies)), MANIFEST]:
        try:
            readable.append(read_manifest(store, name))
        except NewerFormatError:
            raise
        except StoreDamagedError:
            continue
    return max(readable, key=lambda manifest: manifest.commit, default=Manifest())


class _Rebuilder:
    """Brings the newest manifest that could be read into line with the files on disk."""

    def __init__(self, store: Path, known: Manifest, on_disk: set[str]) -> None:
        self._store, self._known, self._on_disk = store, known, on_disk
        self._strays = on_disk - known.own_files - set(known.dropped)

    def manifest(self) -> Manifest:
        known, segments = self._known, inventory.whole_segments(self._strays)
        found = self._later_ingests(segments)
        new_merged = [name for name in segments if inventory.ingest_id_of(name) is None]
        if known.ingests and not found and known.files.keys() <= self._on_disk:
            new_merged = []  # left by a compaction that never committed
        ingests, merged = [*known.ingests, *found], known.merged_segments
        if new_merged:
            ingests = self._with_oldest_merged(ingests, new_merged)
            merged = [name for name in merged if not self._is_replaced([name], new_merged)] + new_merged
        if known.copy not in self._on_disk:  # else it is the last commit, and what is missing is damage
            ingests = list(self._without_undone(ingests))
        next_id = max([known.next_id, *(1 + (inventory.ingest_id_of(name) or 0) for name in self._strays)])
        manifest = replace(known, ingests=ingests, merged_segments=merged, next_id=next_id)
        segments = manifest.segments
        kind = (known.kind or _kind_of(self._facts(segments[0]).pages)) if segments else None
        entries = {name: known.files.get(name) or self._measure(name) for name in manifest.file_names}
        return replace(manifest, kind=kind, files=entries)

    def _later_ingests(self, segments: list[str]) -> list[Ingest]:
        """The ingests that the manifest is too old to know. One that has only its rejects left was merged."""
        own_segments, rejects = defaultdict(list), {}
        for name in segments:
            own_segments[inventory.ingest_id_of(name)].append(name)
        for name in sorted(self._strays):
            if name.endswith(".rejects.parquet"):
                rejects[inventory.ingest_id_of(name)] = name
        ids = sorted(id for id in {*own_segments, *rejects} if id and id >= self._known.next_id)
        if ids:
            log.warning(
                "%s: ingests %s were recovered without the hashes of their inputs, so those inputs would not "
                "be skipped if they were ingested again",
                self._store,
                ", ".join(map(str, ids)),
            )
        return [self._describe(id, own_segments[id], rejects.get(id)) for id in ids]

    def _describe(self, id: int, segments: list[str], rejects: str | None) -> Ingest:
        rows, has_fetch_times = 0, False
        for facts in map(self._facts, segments):
            rows += pc.sum(link_column(facts.links, "repeats"), min_count=0).as_py()
            has_fetch_times |= bool((facts.fetches.time != NO_TIME).any())
        bad = len(decode_table(map_file(self._store / FACTS / rejects))) if rejects else 0
        written = (self._store / FACTS / (rejects or table_file(segments[0], "pages"))).stat().st_mtime
        return Ingest(
            id=id,
            time=datetime.fromtimestamp(written, UTC).isoformat(timespec="seconds"),
            url_parser="unknown",
            inputs=[],
            rows=RowCounts(kept=rows, bad=bad),
            has_fetch_times=has_fetch_times,
            segments=segments,
            rejects=rejects,
            merged=not segments,
        )

    def _with_oldest_merged(self, ingests: list[Ingest], merged: list[str]) -> list[Ingest]:
        """Mark the ingests whose facts the merged segments hold, so that none counts twice."""
        present = [ingest for ingest in ingests if not self._are_gone(ingest.segments)]
        while len(present) > _NEVER_MERGED and self._is_replaced(present[0].segments, merged):
            present.pop(0)
        first = present[0].id if present else max([1, *(ingest.id for ingest in ingests)]) + 1
        old = [replace(ingest, segments=[], merged=True) for ingest in ingests if ingest.id < first]
        if not any(ingest.rows.kept for ingest in old):  # then one record must stand for them all
            last = old.pop() if old else None
            record = self._describe(last.id if last else first - 1, merged, last.rejects if last else None)
            old.append(replace(record, segments=[], merged=True))
        return old + [ingest for ingest in ingests if ingest.id >= first]

    def _without_undone(self, ingests: list[Ingest]) -> Iterator[Ingest]:
        for ingest in ingests:
            if ingest.segments and self._are_gone(ingest.segments):
                log.warning("%s: ingest %d has no files left, so it counts as undone", self._store, ingest.id)
            else:
                yield ingest

    def _are_gone(self, segments: list[str]) -> bool:
        return self._on_disk.isdisjoint(segment_files(*segments))

    def _is_replaced(self, segments: list[str], merged: list[str]) -> bool:
        """Whether each link of these segments is in the merged ones too, or superseded by a fetch there."""
        if self._are_gone(segments):
            return True
        left = pa.concat_tables(_named_links(self._facts(name)) for name in segments)
        for facts in map(self._facts, merged):
            fetches = pa.table({"source": facts.pages.take(facts.fetches.page), "time": facts.fetches.time})
            left = left.join(_named_links(facts), left.column_names, join_type="left anti")
            later = left.join(fetches.group_by("source").aggregate([("time", "max")]), "source")
            is_superseded = pc.greater(later["time_max"], later["time"]).fill_null(False)
            left = later.filter(pc.invert(is_superseded)).select(left.column_names)
        return not len(left)

    def _facts(self, segment: str) -> Facts:
        with suppress(OSError, pa.ArrowException):
            tables = {table: map_file(self._store / FACTS / table_file(segment, table)) for table in TABLES}
            return read_facts(decode_segment(tables))
        raise damaged(self._store / FACTS / f"{segment}.*", "cannot be read", ", or move it out of the store")

    def _measure(self, name: str) -> tuple[int, str]:
        data = map_file(self._store / FACTS / name)
        return data.size, files.checksum(data)


def _named_links(facts: Facts) -> pa.Table:
    fetches, targets = to_numpy(facts.links["fetch"]), to_numpy(facts.links["target"])
    sources, times = facts.fetches.page[fetches], facts.fetches.time[fetches]
    return pa.table({"source": facts.pages.take(sources), "time": times, "target": facts.pages.take(targets)})


def _kind_of(pages: pa.Array) -> NodeKind:
    """The kind that a segment's names look like, provided that they are in that kind's order."""
    sample = pages[:_KIND_SAMPLE].to_pylist()
    kind: NodeKind = "name"
    if all(name.startswith(("http://", "https://")) for name in sample):
        kind = "url"
    elif all(map(could_be_host, sample)):
        kind = "host"
    return kind if sort_distinct(pages, kind)[0].cast(pages.type).equals(pages) else "name"
