"""What a GRAPH argument can be: a store, an input file, or a compressed graph."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

import pyarrow as pa

from linkkit.compress import is_compressed, read_compressed
from linkkit.errors import InputError, UsageError
from linkkit.graph import Cache, Graph
from linkkit.ingest import rejects
from linkkit.ingest.naming import names_for, renamed
from linkkit.ingest.run import ingest_in_memory
from linkkit.options import STDIN, GraphOptions, NodeKind, ReadOptions, StrPath
from linkkit.resolve.crawl import PageGraph, page_graph
from linkkit.resolve.graphs import build_graph, from_adjacency
from linkkit.store.derived import StoredCache
from linkkit.store.manifest import Ingest, RowCounts, is_store
from linkkit.store.snapshot import Snapshot

# These bear on side files too, or only relax a check, so they do no harm where no rows are read.
_HARMLESS_OPTIONS = ("encoding", "decimal", "max_bad", "salvage", "anchors")


class Source(ABC):
    """Links before any graph option is applied. One source can give many graphs."""

    kind: NodeKind | None
    rows: RowCounts
    ingests: Sequence[Ingest] = ()

    def __init__(self, name: str) -> None:
        self.name = name

    def graph(self, options: GraphOptions | None = None) -> Graph:
        chosen = options or GraphOptions()
        if self.kind is None:
            raise InputError(self.name, "the store is empty; add links with 'linkkit ingest'")
        return build_graph(lambda: self.pages(chosen), self.kind, chosen, self._cache(chosen))

    @abstractmethod
    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        """The nodes, and the links in force one by one."""

    def rejects(self) -> pa.Table:
        """The bad rows: `file`, `line`, `reason` and `text`."""
        return pa.concat_tables([rejects.SCHEMA.empty_table(), *self._rejects()])

    def ingest_table(self) -> pa.Table:
        """A store's ingests, oldest first."""
        rows = [
            {
                "id": ingest.id,
                "time": ingest.time,
                **ingest.rows.as_facts(),
                "undoable": not ingest.merged,
                "inputs": " ".join(record.name for record in ingest.inputs),
            }
            for ingest in self.ingests
        ]
        return pa.Table.from_pylist(rows) if rows else pa.table({"id": pa.array([], pa.int64())})

    def _rejects(self) -> list[pa.Table]:
        return []

    def _cache(self, options: GraphOptions) -> Cache:
        return Cache()


def refuse_reading_options(name: str, kind: NodeKind | None, reading: ReadOptions) -> None:
    for field in fields(reading):
        value = getattr(reading, field.name)
        if value != field.default and field.name not in _HARMLESS_OPTIONS and value != kind:
            option = field.name.replace("_", "-")
            raise UsageError(f"--{option} is for input files, and {name} has been read already")


class StoreSource(Source):
    def __init__(self, name: str, reading: ReadOptions) -> None:
        super().__init__(name)
        self.snapshot = Snapshot.open(Path(name))
        self.kind, self.ingests = self.snapshot.manifest.kind, self.snapshot.manifest.ingests
        self.rows = sum((ingest.rows for ingest in self.ingests), RowCounts())
        refuse_reading_options(name, self.kind, reading)

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        assert self.kind is not None
        return page_graph(self.snapshot.segments(), self.kind, options, anchors)

    def _rejects(self) -> list[pa.Table]:
        return self.snapshot.rejects()

    def _cache(self, options: GraphOptions) -> Cache:
        return StoredCache(self.snapshot.path, self.snapshot.manifest, options)


class FileSource(Source):
    def __init__(self, name: str, reading: ReadOptions, once: bool) -> None:
        super().__init__(name)
        self._ingested, self._once = ingest_in_memory([name], reading), once
        self.kind, self.rows = self._ingested.kind, self._ingested.rows

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        pages = page_graph(self._ingested.segments, self._ingested.kind, options, anchors)
        if self._once:
            self._ingested.segments.clear()
        return pages

    def _rejects(self) -> list[pa.Table]:
        return self._ingested.rejects


class CompressedSource(Source):
    def __init__(self, name: str, reading: ReadOptions) -> None:
        super().__init__(name)
        self._decoded = read_compressed(name)
        self.kind, self.rows = self._decoded.nodes.kind, RowCounts(kept=self._decoded.outlinks.link_count)
        self._names = None
        if reading.vertices:
            self.kind, self._names = names_for(self._decoded.nodes, reading)
        refuse_reading_options(name, self.kind, replace(reading, vertices=()))

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        decoded = self._decoded
        nodes = replace(decoded.nodes, private_suffixes=options.private_suffixes, cache=Cache())
        pages = from_adjacency(nodes, decoded.outlinks, decoded.state)
        assert self.kind is not None
        return pages if self._names is None else renamed(pages, self.kind, self._names)


def open_source(path: StrPath, reading: ReadOptions | None = None, *, once: bool = False) -> Source:
    """Open a store or a compressed graph, or read an input file, a glob or `-`.

    `once` promises that only one graph will be asked of it, so that its rows are let go as that is built.
    """
    name, reading = os.fspath(path), reading or ReadOptions()
    if name != STDIN and is_store(Path(name)):
        return StoreSource(name, reading)
    if name != STDIN and reading.input_format is None and is_compressed(name):
        return CompressedSource(name, reading)
    return FileSource(name, reading, once)
