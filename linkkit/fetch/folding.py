"""Folding the many small ingests of one crawl into one, so that a store stays quick to open."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from linkkit.resolve.seal import seal
from linkkit.store.manifest import TABLES, Ingest, Manifest, RowCounts, table_file
from linkkit.store.parquet import decode_table
from linkkit.store.snapshot import Snapshot, read_facts
from linkkit.store.writer import writing

_LARGEST_MERGE = 4 << 20
"""Bytes on disk. Merging holds its segments in memory, where they are about ten times as large."""
_MOST_IMBALANCE = 4
"""A segment that is this many times the size of all that follow is not written again for their sake."""


def fold(store: Path, ids: Sequence[int]) -> list[int]:
    """Make one ingest of these, under the first one's id, and merge its small segments.

    Returns that id, or none if other writers have undone or compacted them all.
    """
    with writing(store, wait=True) as writer:
        manifest = writer.manifest
        parts = [ingest for ingest in manifest.ingests if ingest.id in ids and not ingest.merged]
        if len(parts) > 1 and manifest.kind:
            snapshot, first, segments = Snapshot.open(store), parts[0], []
            for group in _groups(manifest, [name for part in parts for name in part.segments]):
                if len(group) == 1 and group[0] in first.segments:
                    segments += group
                else:  # a segment's name says whose it is, so even one alone is written again
                    facts = seal([read_facts(segment) for segment in snapshot.segments(group)], manifest.kind)
                    segments.append(writer.add_segment(facts, ingest_id=first.id))
            tables = [decode_table(snapshot.read(part.rejects)) for part in parts if part.rejects]
            rejects = writer.add_rejects(pa.concat_tables(tables), first.id) if tables else None
            whole = replace(_joined(parts), segments=segments, rejects=rejects)
            ingests = [whole if one is first else one for one in manifest.ingests if one not in parts[1:]]
            writer.commit(replace(manifest, ingests=ingests))
        return [part.id for part in parts[:1]]


def _groups(manifest: Manifest, segments: list[str]) -> list[list[str]]:
    """Runs of segments that are worth merging."""
    sizes = [sum(manifest.files[table_file(name, table)][0] for table in TABLES) for name in segments]
    groups: list[list[str]] = []
    room, later = 0, sum(sizes)
    for name, size in zip(segments, sizes, strict=True):
        if size > room:
            groups.append([])
            room = _LARGEST_MERGE
        groups[-1].append(name)
        later -= size
        room = room - size if size < _MOST_IMBALANCE * later else 0
    return groups


def _joined(parts: list[Ingest]) -> Ingest:
    tries: Counter[str] = Counter()
    for part in parts:
        tries.update(part.tries)
    return replace(
        parts[0],
        inputs=[record for part in parts for record in part.inputs],
        rows=sum((part.rows for part in parts), RowCounts()),
        has_fetch_times=any(part.has_fetch_times for part in parts),
        tries=dict(tries),
    )
