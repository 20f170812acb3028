"""Reading a store. Readers take no lock: they map one manifest's files, which then cannot change."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.files.durable import errors_naming
from linkkit.errors import InputError, StoreDamagedError
from linkkit.resolve.facts import Facts, Segment
from linkkit.store.inventory import read_inventory
from linkkit.store.manifest import FACTS, TABLES, Manifest, damaged, is_store, table_file


@dataclass(frozen=True)
class Snapshot:
    """A store as it stood at one commit, whatever writers do afterwards."""

    path: Path
    manifest: Manifest
    _mapped: dict[str, pa.Buffer]

    @classmethod
    def open(cls, path: Path) -> "Snapshot":
        require_store(path)
        manifest, _ = read_inventory(path)
        while True:
            try:
                mapped = {name: map_file(path / FACTS / name) for name in manifest.file_names}
                return cls(path, manifest, mapped)
            except FileNotFoundError as error:
                # A writer may have committed and removed it since the manifest was read.
                previous, (manifest, _) = manifest, read_inventory(path)
                if manifest == previous:
                    raise _damaged(path, manifest, Path(error.filename).name, "missing") from None

    def read(self, name: str) -> pa.Buffer:
        """A file's bytes, once they have passed their checksum."""
        data = self._mapped[name]
        size, checksum = self.manifest.files[name]
        if data.size != size:
            problem = f"damaged, it has {data.size:,} bytes and should have {size:,}"
            raise _damaged(self.path, self.manifest, name, problem)
        if files.checksum(data) != checksum:
            raise _damaged(self.path, self.manifest, name, "damaged, its checksum does not match")
        return data

    def segments(self, names: Iterable[str] | None = None) -> list[Segment]:
        """Open the segments of these names, or all the store's segments."""
        from linkkit.store.parquet import decode_segment

        def open_segment(name: str) -> Segment:
            return decode_segment({table: self.read(table_file(name, table)) for table in TABLES})

        return list(resources.imap(open_segment, self.manifest.segments if names is None else names))

    def rejects(self) -> list[pa.Table]:
        from linkkit.store.parquet import decode_table

        return [decode_table(self.read(ingest.rejects)) for ingest in self.manifest.ingests if ingest.rejects]


def read_facts(segment: Segment) -> Facts:
    """The whole of a segment, in memory."""
    return Facts(segment.read_pages().cast(pa.string()), segment.read_fetches(), segment.read_links())


def require_store(path: Path) -> None:
    if not is_store(path):
        problem = "not a store" if path.exists() else "no such store"
        raise InputError(path, f"{problem}; 'linkkit ingest FILE --into STORE' makes one")


def map_file(path: Path) -> pa.Buffer:
    """A whole file. The mapping needs no descriptor, and outlives the file's name."""
    with errors_naming(path), pa.memory_map(bytes(path)) as mapped:
        return mapped.read_buffer()


def _damaged(store: Path, manifest: Manifest, name: str, problem: str) -> StoreDamagedError:
    advice = ""
    for ingest in manifest.ingests:
        if not ingest.merged and (name == ingest.rejects or name.partition(".")[0] in ingest.segments):
            advice = f", or run 'linkkit undo {store} {ingest.id}' and ingest its inputs again"
    if problem == "missing" and not manifest.commit:  # in format 1, nothing else shows an outdated manifest
        advice += f"; if the manifest came from a backup, run 'linkkit repair {store}' instead"
    return damaged(store / FACTS / name, problem, advice)
