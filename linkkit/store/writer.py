"""Changing a store: one writer at a time, and each change whole or not at all.

A writer holds the lock, writes and syncs new files in a workspace, moves them into `facts/`, and then
replaces the manifest. Until that rename no reader knows of them; after it, none misses them.
"""

import fcntl
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from linkkit._runtime import files
from linkkit.errors import InputError, LinkkitError, StoreBusyError
from linkkit.resolve.facts import Facts
from linkkit.store.derived import evict_stale
from linkkit.store.manifest import FACTS, LOCK, MANIFEST, Manifest, is_store, read_manifest, table_file
from linkkit.store.parquet import encode_segment, encode_table
from linkkit.store.snapshot import require_store

log = logging.getLogger(__name__)


class Writer:
    """The holder of a store's lock."""

    def __init__(self, path: Path, workspace: Path, manifest: Manifest) -> None:
        self.path, self.manifest = path, manifest
        self._workspace = workspace
        self._written: dict[str, tuple[int, str]] = {}

    def add_segment(self, sealed: Facts, merged: bool = False) -> str:
        """Write a segment, on any thread. It is part of the store once a commit names it."""
        name = self._new_name(merged)
        for table, data in encode_segment(sealed).items():
            self._add(table_file(name, table), data)
        return name

    def add_rejects(self, rejects: pa.Table) -> str:
        name = table_file(self._new_name(), "rejects")
        self._add(name, encode_table(rejects))
        return name

    def commit(self, manifest: Manifest) -> None:
        known = {**self.manifest.files, **self._written}
        manifest = replace(manifest, files={name: known[name] for name in manifest.file_names})
        if new := sorted(manifest.files.keys() & self._written.keys()):
            (self.path / FACTS).mkdir(exist_ok=True)
            for name in new:
                files.rename(self._workspace / name, self.path / FACTS / name)
            files.sync_folder(self.path / FACTS)
            files.sync_folder(self.path)
        files.create(self._workspace / MANIFEST, manifest.encode())
        files.rename(self._workspace / MANIFEST, self.path / MANIFEST)
        files.sync_folder(self.path)
        self.manifest = manifest

    def _new_name(self, merged: bool = False) -> str:
        """It opens with the id of its ingest, for whoever must mend a store by hand."""
        owner = "merged" if merged else f"{self.manifest.next_id:06d}"
        return f"{owner}-{secrets.token_hex(6)}"

    def _add(self, name: str, data: pa.Buffer) -> None:
        files.create(self._workspace / name, data)
        self._written[name] = data.size, files.checksum(data)


@contextmanager
def writing(path: Path, *, create: bool = False, wait: bool = False) -> Iterator[Writer]:
    """Lock a store for writing. One that is made here and never filled is removed again."""
    if not create:
        require_store(path)
    made_folder = not path.exists()
    with _locked(path, wait):
        is_new = not is_store(path)
        try:
            with files.workspace(path) as workspace:
                writer = Writer(path, workspace, Manifest() if is_new else read_manifest(path))
                if is_new:
                    # Facts with no manifest are damage, so an empty one must come first.
                    writer.commit(writer.manifest)
                    files.sync_folder(path.absolute().parent)
                yield writer
        except OSError as error:
            if files.WORKSPACE_PREFIX in str(error.filename):  # which is gone by the time anyone looks
                error.filename = str(path)
            raise
        finally:
            with suppress(OSError, LinkkitError):
                _tidy(path, is_new, made_folder)


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[None]:
    while True:
        _check_folder(path)
        path.mkdir(parents=True, exist_ok=True)
        with open(path / LOCK, "ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not wait:
                    raise StoreBusyError(
                        f"{path}: another process is writing to it; retry, or use --wait"
                    ) from None
                log.info("%s: waiting for another writer", path)
                fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_nlink:  # else its holder gave up a new store and removed it
                yield
                return


def _check_folder(path: Path) -> None:
    """Refuse what must not be touched, before even a lock file is put there."""
    if not path.exists():
        return
    if not path.is_dir():
        raise InputError(path, "not a store but a file; name a new folder")
    names = set(os.listdir(path)) - {LOCK, "lost+found"}
    if is_store(path):
        read_manifest(path)
    elif any(not name.startswith(files.WORKSPACE_PREFIX) for name in names):
        raise InputError(path, "not a store, and not empty; name a new or empty folder")


def _tidy(path: Path, is_new: bool, made_folder: bool) -> None:
    """Remove what the manifest on disk does not name: this writer's leavings, or a killed one's."""
    manifest = read_manifest(path) if (path / MANIFEST).exists() or not is_new else Manifest()
    if unnamed := [file for file in (path / FACTS).glob("*.parquet") if file.name not in manifest.files]:
        files.sync_folder(path)  # or a crash could bring back a manifest that names them
        for file in unnamed:
            file.unlink()
    evict_stale(path, manifest)
    if is_new and not manifest.ingests:
        with suppress(FileNotFoundError):
            (path / FACTS).rmdir()
        (path / MANIFEST).unlink(missing_ok=True)
        (path / LOCK).unlink()
        if made_folder:
            path.rmdir()
