"""The manifest: the one file that says what a store holds. Replacing it is what commits a change."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from linkkit._runtime import files
from linkkit._runtime.files.durable import Permissions
from linkkit._runtime.files.guard import FACTS as FACTS
from linkkit._runtime.files.guard import LOCK as LOCK
from linkkit._runtime.files.guard import MANIFEST as MANIFEST
from linkkit._runtime.files.guard import is_store as is_store
from linkkit.errors import StoreDamagedError
from linkkit.options import NodeKind

FORMAT_VERSION = 3
DERIVED = "derived"
PENDING = "manifest.pending.json"
"""The next manifest, while its files are being moved into `facts/`."""
TABLES = ("pages", "fetches", "links")


@dataclass(frozen=True)
class RowCounts:
    kept: int = 0
    skipped: int = 0
    bad: int = 0

    @property
    def read(self) -> int:
        return self.kept + self.skipped + self.bad

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(self.kept + other.kept, self.skipped + other.skipped, self.bad + other.bad)

    def as_facts(self) -> dict[str, int]:
        return {f"rows_{name}": getattr(self, name) for name in ("read", "kept", "skipped", "bad")}


@dataclass(frozen=True)
class InputRecord:
    name: str
    format: str
    digest: str
    fetched_at: int | None
    """The time given to its rows that had none, in milliseconds since the epoch."""
    options: dict[str, Any]
    """The reading options that were not at their defaults."""

    @property
    def identity(self) -> tuple[str, int | None]:
        """Two inputs with one identity are the same input."""
        return self.digest, self.fetched_at


@dataclass(frozen=True)
class Ingest:
    id: int
    time: str
    url_parser: str
    inputs: list[InputRecord]
    rows: RowCounts
    has_fetch_times: bool
    segments: list[str]
    rejects: str | None
    merged: bool = False
    """Whether `compact` has moved its facts to `merged_segments`, so that it cannot be undone."""
    tries: dict[str, int] = field(default_factory=dict)
    """How many of its tries had each outcome. Format 1 did not record them."""
    gains: dict[str, Any] = field(default_factory=dict)
    """Its nights as `store.gains` counts them, which compaction records when it merges the ingest."""


@dataclass(frozen=True)
class Manifest:
    kind: NodeKind | None = None
    next_id: int = 1
    ingests: list[Ingest] = field(default_factory=list)
    merged_segments: list[str] = field(default_factory=list)
    files: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The size and checksum of each Parquet file in `facts/`."""
    commit: int = 0
    """The number of this commit. It is 0 in a new store, and in format 1."""
    copy: str | None = None
    """The name of this manifest's copy in `facts/`, from which it can be restored."""
    added: list[str] = field(default_factory=list)
    """The files in `facts/` that this commit wrote. They are deleted if it does not take place."""
    dropped: list[str] = field(default_factory=list)
    """The files in `facts/` that this commit made needless. No other committed file is ever deleted."""
    forgotten: dict[str, Any] = field(default_factory=dict)
    """The fields of the store's `Tombstones`."""

    @property
    def segments(self) -> list[str]:
        return [*self.merged_segments, *(name for ingest in self.ingests for name in ingest.segments)]

    @property
    def file_names(self) -> list[str]:
        return segment_files(*self.segments) + [ingest.rejects for ingest in self.ingests if ingest.rejects]

    @property
    def own_files(self) -> set[str]:
        """Every file in `facts/` that belongs to this commit."""
        return {*self.files, self.copy} if self.copy else set(self.files)

    @property
    def facts_key(self) -> str:
        """A hash that identifies exactly these facts."""
        checksums = (self.files[name][1] for name in segment_files(*self.segments))
        return files.checksum(" ".join([str(self.kind), *checksums]).encode())

    def encode(self) -> bytes:
        body = {"format_version": FORMAT_VERSION, **vars(self)}
        text = json.dumps(body, default=vars)
        return f'{text[:-1]}, "checksum": "{files.checksum(text.encode())}"}}\n'.encode()


class NewerFormatError(StoreDamagedError):
    """The store is sound, but a later version of linkkit wrote it."""


def table_file(segment: str, table: str) -> str:
    return f"{segment}.{table}.parquet"


def segment_files(*segments: str) -> list[str]:
    return [table_file(segment, table) for segment in segments for table in TABLES]


def damaged(path: Path, problem: str, other_advice: str = "") -> StoreDamagedError:
    """The error for a file of facts that is missing or damaged."""
    return StoreDamagedError(f"{path}: {problem}; restore only this from a backup{other_advice}")


def needs_repair(store: Path, path: Path, problem: str) -> StoreDamagedError:
    """The error for a manifest, or its copy, that is lost, damaged or out of date."""
    return StoreDamagedError(f"{path}: {problem}; 'linkkit repair {store}' rebuilds it from what is on disk")


def read_manifest(store: Path, name: str = MANIFEST) -> Manifest:
    """Read a manifest of any format. The fields that an older one lacks have their defaults."""
    path = store / name
    try:
        body = json.loads(path.read_bytes())
        if (version := body["format_version"]) > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path}: the store has format {version}, which is newer than this linkkit's "
                f"{FORMAT_VERSION}; upgrade linkkit"
            )
        if body.pop("checksum") != files.checksum(json.dumps(body).encode()):
            raise needs_repair(store, path, "damaged, its checksum does not match")
    except FileNotFoundError:
        raise needs_repair(store, path, "missing") from None
    except (ValueError, LookupError, TypeError):
        raise needs_repair(store, path, "damaged, it does not parse") from None
    del body["format_version"]
    body["files"] = {name: (size, checksum) for name, (size, checksum) in body["files"].items()}
    body["ingests"] = [_ingest(**ingest) for ingest in body["ingests"]]
    return Manifest(**body)


def store_permissions(store: Path) -> Permissions:
    """In another user's store, new files take the owner and mode of the manifest, whatever our umask."""
    if (store / MANIFEST).exists():
        status = (store / MANIFEST).stat()
        return None if status.st_uid == os.geteuid() else status
    status = store.stat()
    return status if os.geteuid() == 0 != status.st_uid else None


def _ingest(inputs: list[dict[str, Any]], rows: dict[str, int], **rest: Any) -> Ingest:
    return Ingest(inputs=[InputRecord(**record) for record in inputs], rows=RowCounts(**rows), **rest)
