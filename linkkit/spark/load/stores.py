"""A store's segments to batches of facts. Each executor verifies the checksums of what it reads."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from linkkit.errors import InputError, LinkkitError
from linkkit.spark.load.batches import BatchSummary, FactBatches, as_messages
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.store.manifest import FACTS, MANIFEST, TABLES, Manifest, damaged, read_manifest, segment_files
from linkkit.store.snapshot import Snapshot, map_file, read_facts
from linkkit.store.tombstones import Tombstones


def read_local_store(cluster: Cluster, store: str, manifest: Manifest) -> FactBatches:
    folder = Path(store).absolute() / FACTS

    def read(segment: str) -> Iterator[Message]:
        try:
            found = {name: map_file(folder / name) for name in segment_files(segment)}
        except FileNotFoundError:  # the driver has just seen them
            problem = "an executor cannot see it, or it was compacted meanwhile; check, and run again"
            raise InputError(store, problem) from None
        return _batches_of(store, manifest, segment, found)

    return _checkpointed(cluster.spread(manifest.segments, read), manifest)


def remote_manifest(cluster: Cluster, store: str) -> Manifest:
    downloaded = cluster.download([f"{store}/{MANIFEST}"], lambda _, content: [report(content)])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, MANIFEST).write_bytes(b"".join(downloaded.checkpoint().reports()))
        try:
            return read_manifest(Path(folder))
        except LinkkitError as error:
            raise type(error)(str(error).replace(folder, store)) from None


def read_remote_store(cluster: Cluster, store: str, manifest: Manifest, sizes: dict[str, int]) -> FactBatches:
    names = segment_files(*manifest.segments)
    urls = [f"{store}/{FACTS}/{name}" for name in names]
    if missing := next((url for url in urls if not sizes.get(url)), None):
        raise damaged(missing, "missing or empty")  # type: ignore[arg-type]

    def address(at: int, content: bytes) -> list[Message]:
        return [Message(at // len(TABLES), "file", (names[at], content))]

    def read(number: int, inbox: Inbox) -> Iterator[Message]:
        found = {name: pa.py_buffer(content) for name, content in inbox["file"]}
        return _batches_of(store, manifest, manifest.segments[number], found)

    return _checkpointed(cluster.download(urls, address).among(len(manifest.segments)).reduce(read), manifest)


def _batches_of(
    store: str, manifest: Manifest, segment: str, found: dict[str, pa.Buffer]
) -> Iterator[Message]:
    facts = read_facts(*Snapshot(Path(store), manifest, found).segments([segment]))
    return as_messages(0, facts, len(manifest.segments))


def _checkpointed(messages: Messages, manifest: Manifest) -> FactBatches:
    assert manifest.kind is not None
    messages, tombstones = messages.checkpoint(), Tombstones(**manifest.forgotten)
    summary = BatchSummary.combine(messages.reports())
    return FactBatches(manifest.kind, messages, summary, tombstones=tombstones if tombstones.rules else None)
