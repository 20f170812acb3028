"""Undoing an ingest, and verifying a store."""

import logging
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from linkkit._runtime import progress
from linkkit.errors import InputError, StoreDamagedError
from linkkit.store.derived import current_folder, read_bundle
from linkkit.store.inventory import listed, read_inventory
from linkkit.store.manifest import FACTS, Manifest, needs_repair, read_manifest
from linkkit.store.snapshot import Snapshot, require_store
from linkkit.store.writer import writing

log = logging.getLogger(__name__)


def undo(store: Path, ingest_id: int, wait: bool = False) -> None:
    with writing(store, wait=wait) as writer:
        manifest = writer.manifest
        ingest = next((ingest for ingest in manifest.ingests if ingest.id == ingest_id), None)
        if ingest is None:
            raise InputError(store, f"it has no ingest {ingest_id}; 'linkkit info --ingests' lists them")
        if ingest.merged:
            raise InputError(store, f"ingest {ingest_id} was merged by 'compact' and can no longer be undone")
        writer.commit(replace(manifest, ingests=[other for other in manifest.ingests if other is not ingest]))


def verify(store: Path) -> None:
    """Check every checksum. Damaged derived files are removed, to be built again when needed."""
    require_store(store)
    read_inventory(store, shown=None)  # so that an outdated manifest's error names every file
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
    _verify_inventory(store, snapshot.manifest)
    for bundle in sorted(current_folder(store, snapshot.manifest).glob("*/*")):
        if read_bundle(bundle) is None and bundle.exists():
            log.warning("%s: damaged, but derived from the facts, so it will be built again", bundle)
            shutil.rmtree(bundle, ignore_errors=True)


def _verify_inventory(store: Path, manifest: Manifest) -> None:
    copy_is_sound = manifest.copy is None
    with suppress(StoreDamagedError):
        copy_is_sound = copy_is_sound or read_manifest(store, f"{FACTS}/{manifest.copy}") == manifest
    current, strays = read_inventory(store)
    if not copy_is_sound and current == manifest:  # else a writer has replaced it meanwhile
        problem = "this copy of the manifest is missing or damaged"
        raise needs_repair(store, store / FACTS / str(manifest.copy), problem)
    if strays:
        log.warning("%s: no part of the store, and left alone: %s", store, listed(strays))
