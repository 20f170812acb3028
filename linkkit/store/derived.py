"""Derived files: arrays that can always be built again, kept so that they need not be.

A bundle is a folder of raw arrays and their checksums, published by one rename. Its path is a hash of the
facts, the graph options and the algorithm, so it is never stale. One that fails its checks is built again.
"""

import json
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from linkkit import __version__
from linkkit._runtime import files, resources
from linkkit._runtime.arrays import Array
from linkkit._runtime.files import durable
from linkkit.errors import LinkkitError
from linkkit.graph.cache import Arrays, Cache
from linkkit.options import GraphOptions
from linkkit.store.manifest import DERIVED, Manifest, read_manifest, store_permissions
from linkkit.store.snapshot import map_file
from linkkit.urls.domains import suffix_list_version

log = logging.getLogger(__name__)

# Raise this when any derived array would come out differently.
ALGORITHM = 5
_INDEX = "index.json"


class StoredCache(Cache):
    """The cache of one graph of one state of a store."""

    def __init__(self, store: Path, manifest: Manifest, options: GraphOptions) -> None:
        super().__init__()
        self._store, self._manifest = store, manifest
        self._folder = current_folder(store, manifest) / files.checksum(repr(options).encode())[:16]

    def _fetch(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        folder = self._folder / name
        if (arrays := read_bundle(folder)) is not None:
            return arrays
        # The store's disk is the one known to have room for data of this size.
        with resources.limits(scratch=self._store if os.access(self._store, os.W_OK) else None):
            arrays = compute()
        try:
            return self._publish(arrays, folder)
        except OSError as error:  # read-only, full, or another reader was quicker
            log.info("%s: not kept for next time: %s", folder, error.strerror)
            return arrays

    def _publish(self, arrays: Arrays, folder: Path) -> Arrays:
        """Write a bundle, and return the arrays mapped from its files, so that their memory is freed."""
        like = store_permissions(self._store)
        with files.workspace(self._store, like) as workspace:
            draft = workspace / "bundle"
            durable.make_folder(draft, like)
            index = dict.fromkeys(arrays, ("", ""))

            def write(name: str) -> None:
                array = np.ascontiguousarray(arrays[name])
                # No sync: what a crash leaves half written fails its checksum.
                files.create(draft / name, array.view(np.uint8).data, durable=False, like=like)
                index[name] = array.dtype.str, _checksum(array)

            largest_first = sorted(arrays, key=lambda name: -arrays[name].nbytes)
            resources.run_all(write, largest_first)
            files.create(draft / _INDEX, json.dumps(index).encode(), durable=False, like=like)
            mapped = {name: np.frombuffer(map_file(draft / name), arrays[name].dtype) for name in arrays}
            durable.make_folder(folder.parent, like)
            shutil.rmtree(folder, ignore_errors=True)
            durable.rename(draft, folder)
        # If a writer has committed meanwhile, these arrays may hold URLs that it was told to forget.
        with suppress(LinkkitError):
            if read_manifest(self._store).facts_key != self._manifest.facts_key:
                shutil.rmtree(self._folder.parent, ignore_errors=True)
        return mapped


def current_folder(store: Path, manifest: Manifest) -> Path:
    key = f"{manifest.facts_key} {__version__} {ALGORITHM} {suffix_list_version()}"
    return store / DERIVED / files.checksum(key.encode())[:16]


def read_bundle(folder: Path) -> Arrays | None:
    """The arrays of a bundle; None if it is absent or damaged."""
    with suppress(OSError, ValueError, TypeError, AttributeError, SyntaxError):
        index = json.loads((folder / _INDEX).read_bytes())
        arrays = {name: np.frombuffer(map_file(folder / name), dtype) for name, (dtype, _) in index.items()}
        found = resources.imap(_checksum, arrays.values(), ahead=len(arrays) + 1)
        if list(found) == [checksum for _, checksum in index.values()]:
            return arrays
    return None


def evict_stale(store: Path, manifest: Manifest) -> None:
    """Delete the derived files of any other facts."""
    current = current_folder(store, manifest)
    for folder in (store / DERIVED).glob("*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)


def _checksum(array: Array) -> str:
    return files.checksum(array.dtype.str.encode(), array.view(np.uint8).data)
