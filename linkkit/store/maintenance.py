"""Undoing an ingest, compacting a store, and checking it."""

import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.errors import InputError, StoreDamagedError
from linkkit.resolve.crawl import Crawl
from linkkit.resolve.facts import Facts
from linkkit.resolve.history import still_needed
from linkkit.resolve.seal import fills_a_segment, seal
from linkkit.store.derived import current_folder, read_bundle
from linkkit.store.snapshot import Snapshot
from linkkit.store.writer import writing

log = logging.getLogger(__name__)

UNDOABLE_INGESTS = 7


def undo(store: Path, ingest_id: int, wait: bool = False) -> None:
    with writing(store, wait=wait) as writer:
        manifest = writer.manifest
        ingest = next((ingest for ingest in manifest.ingests if ingest.id == ingest_id), None)
        if ingest is None:
            raise InputError(store, f"it has no ingest {ingest_id}; 'linkkit info --ingests' lists them")
        if ingest.merged:
            raise InputError(store, f"ingest {ingest_id} was merged by 'compact' and can no longer be undone")
        others = [other for other in manifest.ingests if other is not ingest]
        writer.commit(replace(manifest, ingests=others, kind=manifest.kind if others else None))


def compact(store: Path, wait: bool = False) -> int:
    """Merge all but the last few ingests, and say how many. Only rows that those supersede are dropped."""
    with writing(store, wait=wait) as writer:
        manifest = writer.manifest
        old, recent = manifest.ingests[:-UNDOABLE_INGESTS], manifest.ingests[-UNDOABLE_INGESTS:]
        kind, count = manifest.kind, sum(not ingest.merged for ingest in old)
        if kind is None or not count:
            return 0
        names = replace(manifest, ingests=old).segments
        crawl = Crawl.merge(Snapshot.open(store).segments(names), kind)
        sealed = resources.imap(lambda group: seal(group, kind), _gather(_needed_facts(crawl)))
        merged = [writer.add_segment(facts, merged=True) for facts in sealed]
        old = [replace(ingest, segments=[], merged=True) for ingest in old]
        writer.commit(replace(manifest, ingests=old + recent, merged_segments=merged))
        return count


def verify(store: Path) -> None:
    """Check every checksum. Damaged derived files are removed, to be built again when needed."""
    snapshot = Snapshot.open(store)
    problems = []
    with progress.task("Verifying", len(snapshot.manifest.files)) as advance:
        for name in snapshot.manifest.files:
            try:
                snapshot.read(name)
            except StoreDamagedError as error:
                problems.append((name, error))
            advance(1)
    if problems:
        others = ", ".join(name for name, _ in problems[1:])
        raise StoreDamagedError(f"{problems[0][1]}{f' (also damaged: {others})' if others else ''}")
    for bundle in sorted(current_folder(store, snapshot.manifest).glob("*/*")):
        if read_bundle(bundle) is None and bundle.exists():
            log.warning("%s: damaged, but derived from the facts, so it will be built again", bundle)
            shutil.rmtree(bundle, ignore_errors=True)


def _needed_facts(crawl: Crawl) -> Iterator[Facts]:
    needed = still_needed(crawl.fetches, len(crawl.pages))
    with progress.task("Compacting", len(crawl.segments)) as advance:
        for number, span in enumerate(crawl.fetch_spans):
            if needed[span].any():
                yield _keep(crawl, number, needed[span])
            advance(1)


def _keep(crawl: Crawl, number: int, needed: Bools) -> Facts:
    """One segment with only these fetches, their links, and the pages that either names."""
    segment = crawl.segments[number]
    fetches = segment.read_fetches().take(needed)
    no_links = pa.table(dict.fromkeys(("fetch", "target"), pa.array([], pa.int32())))
    links = pa.concat_tables([read() for read in segment.links] or [no_links])
    links = links.filter(needed[to_numpy(links["fetch"])])
    fetch_ids = np.cumsum(needed, dtype=np.int32) - 1
    links = links.set_column(0, "fetch", [fetch_ids[to_numpy(links["fetch"])]])
    pages = crawl.pages.take(crawl.page_ids[number]).cast(pa.string())
    return Facts(pages, fetches, links).with_pages_in_use()


def _gather(parts: Iterator[Facts]) -> Iterator[list[Facts]]:
    group: list[Facts] = []
    for part in parts:
        group.append(part)
        if fills_a_segment(group):
            yield group
            group = []
    if group:
        yield group
