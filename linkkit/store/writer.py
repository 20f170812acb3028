"""Changing a store: one writer at a time, and each change whole or not at all.

A writer holds the lock and writes its files in a workspace. To commit, it puts the new manifest beside the
old one as the pending manifest, moves the files into `facts/`, and renames the pending manifest over the old.
That rename is the commit. Until then the pending manifest acts as an intent log: it tells the next writer
which files were never committed and may be deleted.
"""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from linkkit._runtime.files import durable
from linkkit._runtime.files.guard import check_outside_stores
from linkkit.errors import InputError, LinkkitError, StoreBusyError
from linkkit.resolve.facts import Facts
from linkkit.store import inventory
from linkkit.store.derived import evict_stale
from linkkit.store.manifest import (
    FACTS,
    LOCK,
    MANIFEST,
    PENDING,
    Manifest,
    is_store,
    read_manifest,
    store_permissions,
    table_file,
)
from linkkit.store.parquet import encode_segment, encode_table
from linkkit.store.snapshot import require_store

log = logging.getLogger(__name__)


class Writer:
    """The holder of a store's lock."""

    def __init__(self, path: Path, workspace: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self._workspace = workspace
        self._permissions = store_permissions(path)
        self._written: dict[str, tuple[int, str]] = {}

    def add_segment(self, sealed: Facts, merged: bool = False, ingest_id: int | None = None) -> str:
        """Write a segment, on any thread. It is part of the store once a commit names it.

        It is named for `ingest_id`, which by default is the id of the next ingest.
        """
        name = inventory.new_segment_name(None if merged else ingest_id or self.manifest.next_id)
        for table, data in encode_segment(sealed).items():
            self._add(table_file(name, table), data)
        return name

    def add_rejects(self, rejects: pa.Table, ingest_id: int | None = None) -> str:
        name = table_file(inventory.new_segment_name(ingest_id or self.manifest.next_id), "rejects")
        self._add(name, encode_table(rejects))
        return name

    def commit(self, manifest: Manifest) -> None:
        old, known = self.manifest, {**self.manifest.files, **self._written}
        kept = {name: known[name] for name in manifest.file_names}
        dropped = ((old.own_files - kept.keys()) | set(old.dropped)) & inventory.files_on_disk(self.path)
        copy = inventory.new_copy_name(old.commit + 1)
        added = [*sorted(kept.keys() & self._written.keys()), copy]
        # A store that is empty again may take any kind of node.
        manifest = manifest if manifest.segments else replace(manifest, kind=None)
        manifest = replace(
            manifest, files=kept, commit=old.commit + 1, copy=copy, added=added, dropped=sorted(dropped)
        )
        self._create(copy, manifest.encode())
        self._install(manifest, PENDING)
        durable.make_folder(self.path / FACTS, self._permissions)
        for name in added:
            durable.rename(self._workspace / name, self.path / FACTS / name)
        durable.sync_folder(self.path / FACTS)
        durable.sync_folder(self.path)
        durable.rename(self.path / PENDING, self.path / MANIFEST)
        durable.sync_folder(self.path)
        self.manifest, self._written = manifest, {}

    def start_store(self) -> None:
        """Give a new store an empty manifest first, since facts without a manifest would look like damage."""
        self._install(self.manifest, MANIFEST)
        durable.sync_folder(self.path.absolute().parent)

    def _install(self, manifest: Manifest, name: str) -> None:
        self._create(name, manifest.encode())
        durable.rename(self._workspace / name, self.path / name)
        durable.sync_folder(self.path)

    def _add(self, name: str, data: pa.Buffer) -> None:
        self._create(name, data)
        self._written[name] = data.size, durable.checksum(data)

    def _create(self, name: str, data: pa.Buffer | bytes) -> None:
        durable.create(self._workspace / name, data, like=self._permissions)


@contextmanager
def writing(path: Path, *, create: bool = False, wait: bool = False) -> Iterator[Writer]:
    """Lock a store for writing. A store that is made here and never filled is removed again."""
    if not create:
        require_store(path)
    _check_folder(path)
    made_folder = not path.exists()
    with locked(path, wait):
        is_new = not is_store(path)
        manifest = Manifest() if is_new else inventory.read_inventory(path)[0]
        try:
            with open_writer(path, manifest) as writer:
                if is_new:
                    writer.start_store()
                yield writer
        finally:
            if is_new:
                with suppress(OSError, LinkkitError):
                    _remove_if_empty(path, made_folder)


@contextmanager
def open_writer(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """A writer that starts from `manifest`, for the holder of the lock."""
    try:
        _roll_back(path, manifest)
        with durable.workspace(path, store_permissions(path)) as workspace:
            yield Writer(path, workspace, manifest)
    except OSError as error:
        if durable.WORKSPACE_PREFIX in str(error.filename):  # which is gone by the time anyone looks
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError, LinkkitError):
            tidy(path)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    while True:
        path.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            durable.create(path / LOCK, durable=False, like=store_permissions(path))
        with open(path / LOCK, "ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not wait:
                    raise StoreBusyError(
                        f"{path}: another process is writing to it; retry, or pass `wait=True`"
                    ) from None
                log.info("%s: waiting for another writer", path)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_nlink:  # else its holder gave up a new store and removed it
                yield
                return


def tidy(path: Path) -> None:
    """Delete the uncommitted files, those that the last commit dropped, and stale derived files."""
    manifest, _ = inventory.read_inventory(path)
    _roll_back(path, manifest)
    if dropped := inventory.files_on_disk(path).intersection(manifest.dropped):
        durable.sync_folder(path)  # or a crash could bring back the manifest that needs them
        _delete(path, dropped)
    evict_stale(path, manifest)


def _roll_back(path: Path, manifest: Manifest) -> None:
    """Take back a commit that was begun and not finished."""
    if (path / PENDING).exists():
        uncommitted = inventory.uncommitted_files(path) - manifest.own_files
        _delete(path, uncommitted & inventory.files_on_disk(path))
        (path / PENDING).unlink()


def _delete(path: Path, names: set[str]) -> None:
    for name in names:
        (path / FACTS / name).unlink()
    if names:
        durable.sync_folder(path / FACTS)


def _check_folder(path: Path) -> None:
    """Refuse what must not be touched, before even a lock file is put there."""
    if is_store(path):
        inventory.read_inventory(path)
        return
    check_outside_stores(path)
    if path.is_dir():
        names = set(os.listdir(path)) - {LOCK, "lost+found"}
        if any(not name.startswith(durable.WORKSPACE_PREFIX) for name in names):
            raise InputError(path, "not a store, and not empty; name a new or empty folder")
    elif path.exists():
        raise InputError(path, "not a store but a file; name a new folder")


def _remove_if_empty(path: Path, made_folder: bool) -> None:
    if (path / MANIFEST).exists() and read_manifest(path).commit:
        return
    with suppress(FileNotFoundError):
        (path / FACTS).rmdir()
    for name in (PENDING, MANIFEST, LOCK):
        (path / name).unlink(missing_ok=True)
    if made_folder:
        path.rmdir()
