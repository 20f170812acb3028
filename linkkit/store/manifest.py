"""The manifest: the one file that says what a store holds. Replacing it is what commits."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from linkkit._runtime import files
from linkkit.errors import StoreDamagedError
from linkkit.options import NodeKind

FORMAT_VERSION = 1
MANIFEST, LOCK, FACTS, DERIVED = "manifest.json", "lock", "facts", "derived"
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
    """Its facts now lie in the manifest's `merged_segments`, so it cannot be undone."""


@dataclass(frozen=True)
class Manifest:
    kind: NodeKind | None = None
    next_id: int = 1
    ingests: list[Ingest] = field(default_factory=list)
    merged_segments: list[str] = field(default_factory=list)
    files: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The size and checksum of each file in `facts/`."""

    @property
    def segments(self) -> list[str]:
        return [*self.merged_segments, *(name for ingest in self.ingests for name in ingest.segments)]

    @property
    def file_names(self) -> list[str]:
        tables = [table_file(segment, table) for segment in self.segments for table in TABLES]
        return tables + [ingest.rejects for ingest in self.ingests if ingest.rejects]

    @property
    def facts_key(self) -> str:
        """A name for exactly these facts."""
        checksums = (self.files[table_file(name, table)][1] for name in self.segments for table in TABLES)
        return files.checksum(" ".join([str(self.kind), *checksums]).encode())

    def encode(self) -> bytes:
        body = {"format_version": FORMAT_VERSION, **vars(self)}
        text = json.dumps(body, default=vars)
        return f'{text[:-1]}, "checksum": "{files.checksum(text.encode())}"}}\n'.encode()


def table_file(segment: str, table: str) -> str:
    return f"{segment}.{table}.parquet"


def is_store(path: Path) -> bool:
    """Two of a store's three fixed names are enough, so that one with a part missing is still known."""
    return path.is_dir() and len({MANIFEST, LOCK, FACTS}.intersection(os.listdir(path))) >= 2


def damaged(path: Path, problem: str) -> StoreDamagedError:
    return StoreDamagedError(f"{path}: {problem}; restore it from a backup, or ingest into a new store")


def read_manifest(store: Path) -> Manifest:
    path = store / MANIFEST
    try:
        body = json.loads(path.read_bytes())
        if body["format_version"] > FORMAT_VERSION:
            raise StoreDamagedError(
                f"{path}: the store has format {body['format_version']}, which is newer than this "
                f"linkkit's {FORMAT_VERSION}; upgrade linkkit"
            )
        if body.pop("checksum") != files.checksum(json.dumps(body).encode()):
            raise damaged(path, "damaged, its checksum does not match")
    except FileNotFoundError:
        raise damaged(path, "missing") from None
    except (ValueError, LookupError, TypeError):
        raise damaged(path, "damaged, it does not parse") from None
    sizes_and_checksums = {name: (size, checksum) for name, (size, checksum) in body["files"].items()}
    ingests = [_ingest(**ingest) for ingest in body["ingests"]]
    return Manifest(body["kind"], body["next_id"], ingests, body["merged_segments"], sizes_and_checksums)


def _ingest(inputs: list[dict[str, Any]], rows: dict[str, int], **rest: Any) -> Ingest:
    return Ingest(inputs=[InputRecord(**record) for record in inputs], rows=RowCounts(**rows), **rest)
