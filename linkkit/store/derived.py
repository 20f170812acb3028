"""Derived files: arrays that can always be built again, kept so that they need not be.

A bundle is a folder of raw arrays and their checksums, published by one rename. Its path names
everything that it depends on, so it is never stale; one that fails its checks is built again.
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
from linkkit.graph.cache import Arrays, Cache
from linkkit.options import GraphOptions
from linkkit.store.manifest import DERIVED, Manifest
from linkkit.store.snapshot import map_file
from linkkit.urls.domains import suffix_list_version

log = logging.getLogger(__name__)

# Raise this when any derived array would come out differently.
ALGORITHM = 1
_INDEX = "index.json"


class StoredCache(Cache):
    """The cache of one graph of one state of a store."""

    def __init__(self, store: Path, manifest: Manifest, options: GraphOptions) -> None:
        super().__init__()
        self._store = store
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
        """Write a bundle, and hand back its mapped files so that the memory can go."""
        with files.workspace(self._store) as workspace:
            draft = workspace / "bundle"
            draft.mkdir()

            def write(name: str) -> tuple[str, str]:
                array = np.ascontiguousarray(arrays[name])
                # No sync: what a crash leaves half written fails its checksum.
                files.create(draft / name, array.view(np.uint8).data, durable=False)
                return array.dtype.str, _checksum(array)

            index = dict(zip(arrays, resources.imap(write, arrays), strict=True))
            files.create(draft / _INDEX, json.dumps(index).encode(), durable=False)
            mapped = {name: np.frombuffer(map_file(draft / name), arrays[name].dtype) for name in arrays}
            folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            files.rename(draft, folder)
        return mapped


def current_folder(store: Path, manifest: Manifest) -> Path:
    key = f"{manifest.facts_key} {__version__} {ALGORITHM} {suffix_list_version()}"
    return store / DERIVED / files.checksum(key.encode())[:16]


def read_bundle(folder: Path) -> Arrays | None:
    """The arrays of a bundle; None if it is absent or damaged."""
    with suppress(OSError, ValueError, TypeError, AttributeError, SyntaxError):
        index = json.loads((folder / _INDEX).read_bytes())
        arrays = {name: np.frombuffer(map_file(folder / name), dtype) for name, (dtype, _) in index.items()}
        if list(resources.imap(_checksum, arrays.values())) == [checksum for _, checksum in index.values()]:
            return arrays
    return None


def evict_stale(store: Path, manifest: Manifest) -> None:
    current = current_folder(store, manifest)
    for folder in (store / DERIVED).glob("*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)


def _checksum(array: Array) -> str:
    return files.checksum(array.dtype.str.encode(), array.view(np.uint8).data)
