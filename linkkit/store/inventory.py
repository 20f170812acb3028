"""Comparing the files in `facts/` with the manifest.

A file that the manifest does not name is one of these:

- uncommitted: the pending manifest adds it, so its writer has not committed, or died first;
- dropped: the manifest lists it as no longer needed;
- a stray: nothing accounts for it. It is never deleted, and it may show that the manifest is out of date.
"""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from linkkit.errors import StoreDamagedError
from linkkit.store.manifest import FACTS, MANIFEST, PENDING, TABLES, Manifest, needs_repair, read_manifest

_COPY = re.compile(r"commit-(\d+)-[0-9a-f]{12}\.json")
_TABLE = re.compile(r"((?:\d+|merged)-[0-9a-f]{12})\.(\w+)\.parquet")
_SHOWN_NAMES = 3


def new_copy_name(commit: int) -> str:
    return f"commit-{commit:06d}-{secrets.token_hex(6)}.json"


def new_segment_name(ingest_id: int | None) -> str:
    """A new segment's name, which starts with its ingest's id or, for None, with "merged"."""
    return f"{'merged' if ingest_id is None else f'{ingest_id:06d}'}-{secrets.token_hex(6)}"


def ingest_id_of(name: str) -> int | None:
    """The id that the name of a segment or its file opens with."""
    owner = name.partition("-")[0]
    return int(owner) if owner.isdecimal() else None


def commit_of(name: str) -> int | None:
    """The commit number, if this is the name of a manifest's copy."""
    match = _COPY.fullmatch(name)
    return int(match[1]) if match else None


def whole_segments(names: Iterable[str]) -> list[str]:
    """The segments that have all of their tables among these files."""
    tables = defaultdict(set)
    for match in filter(None, map(_TABLE.fullmatch, names)):
        tables[match[1]].add(match[2])
    return sorted(segment for segment, found in tables.items() if found.issuperset(TABLES))


def files_on_disk(store: Path) -> set[str]:
    with suppress(FileNotFoundError):
        return set(os.listdir(store / FACTS))
    return set()


def uncommitted_files(store: Path) -> set[str]:
    """The files that the pending manifest adds, if there is one."""
    with suppress(StoreDamagedError):
        return set(read_manifest(store, PENDING).added)
    return set()


def read_inventory(store: Path, shown: int | None = _SHOWN_NAMES) -> tuple[Manifest, list[str]]:
    """The manifest and the strays. A manifest that is out of date is refused, naming `shown` of them."""
    previous = None
    while True:
        # In this order, a file that a writer commits meanwhile is named by one manifest or the other.
        on_disk, pending, manifest = files_on_disk(store), uncommitted_files(store), read_manifest(store)
        strays = sorted(on_disk - pending - manifest.own_files - set(manifest.dropped))
        # A file that a writer deleted meanwhile would look like a stray, so look again.
        if not strays or (manifest, strays) == previous:
            break
        previous = manifest, strays
    if _shows_later_commit(strays, manifest, on_disk):
        raise needs_repair(store, store / MANIFEST, f"out of date, it does not name {listed(strays, shown)}")
    return manifest, strays


def listed(names: Collection[str], shown: int | None = None) -> str:
    """Files in `facts/`, for a message: all of them, or the first few."""
    first = sorted(names)[:shown]
    rest = f" and {len(names) - len(first):,} more" if len(names) > len(first) else ""
    return ", ".join(f"{FACTS}/{name}" for name in first) + rest


def _shows_later_commit(strays: list[str], manifest: Manifest, on_disk: set[str]) -> bool:
    commits = [commit for commit in map(commit_of, strays) if commit is not None]
    # Format 1 kept no copies of the manifest, so there only the segments' names can tell.
    owners = [ingest_id_of(segment) for segment in whole_segments(strays)]
    return (
        any(commit >= manifest.commit for commit in commits)
        or any(owner >= manifest.next_id for owner in owners if owner is not None)
        or (None in owners and not manifest.files.keys() <= on_disk)
    )
