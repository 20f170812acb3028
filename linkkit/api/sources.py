"""Where a graph's links come from: a store, an input file, a compressed graph, or an object in memory."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import to_numpy
from linkkit._runtime.files.guard import store_or_path
from linkkit.api.memory import InMemoryLinks, links_of
from linkkit.compress import files_of, is_compressed
from linkkit.errors import InputError, UsageError
from linkkit.graph import Cache, Graph
from linkkit.ingest import rejects
from linkkit.ingest.naming import names_for, renamed
from linkkit.ingest.numbered import are_ids, are_weights, numbered_pages
from linkkit.ingest.run import Ingested, ingest_in_memory
from linkkit.options import STDIN, GraphOptions, NodeKind, ReadOptions, StrPath
from linkkit.readers import table_input
from linkkit.readers.records.columnar import ColumnarTable
from linkkit.resolve.crawl import PageGraph, page_graph
from linkkit.resolve.facts import Segment, decoding_once
from linkkit.resolve.graphs import build_graph, from_adjacency
from linkkit.store.derived import StoredCache
from linkkit.store.manifest import Ingest, RowCounts, is_store
from linkkit.store.snapshot import Snapshot
from linkkit.store.tombstones import Tombstones

Loadable = StrPath | Any
"""A path; a pandas, Polars or Arrow table; (source, target) pairs; a scipy matrix; or a networkx graph."""

# These bear on side files too, or only relax a check, so they do no harm where no rows are read.
_HARMLESS_OPTIONS = ("encoding", "decimal", "day_first", "max_bad", "salvage", "anchors", "base_url")
_FILE_OPTIONS = ("input_format", "delimiter", "input_header", "vertices")

_reopeners: WeakKeyDictionary[Graph, Callable[[], "Source"]] = WeakKeyDictionary()


@dataclass(eq=False, repr=False)
class Source:
    """Links before any graph option is applied. One source can give many graphs."""

    name: str
    kind: NodeKind | None
    rows: RowCounts
    facts: list[Segment] = field(default_factory=list)
    """The rows of a file or a table, held in memory as a store would hold them."""
    bad_rows: Callable[[], Sequence[pa.Table]] = tuple
    once: bool = False
    """Whether it is to give only one graph, and so may free `facts` as it does."""
    ingests: Sequence[Ingest] = ()
    inputs: tuple[str, ...] = ()
    """The paths or globs that it was read from."""
    defaults = GraphOptions()
    """The options that the data itself implies, such as a matrix's weights."""
    reopen: Callable[[], "Source"] | None = None
    """Reads a crawl's data again, with its anchor text. A pipe cannot be."""

    def graph(self, options: GraphOptions | None = None) -> Graph:
        if self.kind is None:
            raise InputError(self.name, "the store is empty; add links with 'linkkit ingest'")
        chosen = options or self.defaults
        if self.defaults.undirected:  # the data has no directions to keep or to reverse
            chosen = replace(chosen, undirected=True, reverse=False)
        graph = self._build(self.kind, chosen)
        graph.inputs = self.inputs
        if chosen.cross_domain_only:
            graph.with_inner_links = cache(partial(self.graph, replace(chosen, cross_domain_only=False)))
        if self.reopen and self.kind == "url":
            _reopeners[graph] = self.reopen
        return graph

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        """The nodes, and each link of their newest fetches, with repeats."""
        assert self.kind is not None
        pages = page_graph(self.segments(), self.kind, options, anchors)
        if self.once and not options.cross_domain_only:  # `Graph.with_inner_links` needs the rows again
            self.facts.clear()
        return pages

    def segments(self) -> Sequence[Segment]:
        """The stored facts, for the details that a graph leaves out. Some sources have none."""
        return self.facts

    def rejects(self) -> pa.Table:
        """The bad rows: `file`, `line`, `reason` and `text`."""
        return pa.concat_tables([rejects.SCHEMA.empty_table(), *self.bad_rows()])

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

    def _build(self, kind: NodeKind, options: GraphOptions) -> Graph:
        return build_graph(lambda: self.pages(options), kind, options, Cache())


class StoreSource(Source):
    def __init__(self, name: str, reading: ReadOptions) -> None:
        self.snapshot = snapshot = Snapshot.open(Path(name))
        kind, ingests = snapshot.manifest.kind, snapshot.manifest.ingests
        rows = sum((ingest.rows for ingest in ingests), RowCounts())
        super().__init__(name, kind, rows, bad_rows=snapshot.rejects, ingests=ingests)
        refuse_reading_options(name, self.kind, reading)

    def segments(self) -> Sequence[Segment]:
        return self.snapshot.segments()

    def _build(self, kind: NodeKind, options: GraphOptions) -> Graph:
        def pages() -> PageGraph:
            return page_graph(decoding_once(self.segments()), kind, options)

        path, manifest = self.snapshot.path, self.snapshot.manifest
        graph = build_graph(pages, kind, options, StoredCache(path, manifest, options))
        tombstones = Tombstones(**manifest.forgotten)
        if tombstones.rules and tombstones.kind == graph.nodes.kind:
            graph.is_forgotten = tombstones.matches
        return graph


class NumberedSource(Source):
    """A table that holds nothing but integer ids and sound weights, so that no row needs checking."""

    def __init__(self, name: str, links: pa.Table, nodes: pa.Array | None) -> None:
        super().__init__(name, "name", RowCounts(kept=len(links)))
        self._links, self._nodes = links, np.zeros(0, np.int64) if nodes is None else to_numpy(nodes)

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        links, weights = self._links, None
        if options.weighted and "weight" in links.column_names:
            weights = to_numpy(links["weight"]).astype(np.float64, copy=False)
        return numbered_pages(to_numpy(links["source"]), to_numpy(links["target"]), weights, self._nodes)


class CompressedSource(Source):
    def __init__(self, name: str, reading: ReadOptions) -> None:
        from linkkit.compress.fileset import read_compressed

        self._decoded, self._links = read_compressed(name)
        super().__init__(name, self._decoded.nodes.kind, RowCounts(kept=self._links.link_count))
        self._names = None
        if reading.vertices:
            self.kind, self._names = names_for(self._decoded.nodes, reading)
        refuse_reading_options(name, self.kind, replace(reading, vertices=()))

    def pages(self, options: GraphOptions, anchors: bool = False) -> PageGraph:
        decoded, links = self._decoded, self._links
        nodes = replace(decoded.nodes, private_suffixes=options.private_suffixes, cache=Cache())
        pages = replace(from_adjacency(nodes, links, decoded.state_with(links)), tables=decoded.tables)
        assert self.kind is not None
        return pages if self._names is None else renamed(pages, self.kind, self._names)


def open_source(path: Loadable, reading: ReadOptions | None = None, *, once: bool = False) -> Source:
    """Open a store or a compressed graph, or read an input file, a glob, `-` or an object in memory.

    `once` promises that only one graph will be asked of it, so that its rows are freed as that is built.
    """
    reading = reading or ReadOptions()
    if not isinstance(path, str | os.PathLike):
        return _in_memory(links_of(path), reading, once)
    name = store_or_path(path)
    source: Source
    paths = [name, *reading.vertices]
    if name != STDIN and is_store(Path(name)):
        source = StoreSource(name, reading)
    elif name != STDIN and reading.input_format is None and is_compressed(name):
        source = CompressedSource(name, reading)
        paths = [*files_of(name), *reading.vertices]
    else:
        source = _of_rows(name, ingest_in_memory([name], reading), once)
    source.inputs = tuple(os.path.abspath(given) for given in paths if given != STDIN)
    if not is_pipe(name):
        source.reopen = partial(open_source, os.path.abspath(name), replace(reading, anchors=True))
    return source


def reopen_source(graph: Graph) -> Source | None:
    """The source of a graph of URLs, read again for what the graph left out, such as nofollow links.

    It is None for a graph that came from a pipe or from another graph.
    """
    reopen = _reopeners.get(graph)
    return reopen() if reopen else None


def is_pipe(path: str) -> bool:
    return path == STDIN or Path(path).is_fifo()


def refuse_reading_options(name: str, kind: NodeKind | None, reading: ReadOptions) -> None:
    for option, value in vars(reading).items():
        if value not in (getattr(ReadOptions, option), kind) and option not in _HARMLESS_OPTIONS:
            raise UsageError(f"`{option}` is for input files, and {name} has been read already")


def _of_rows(name: str, ingested: Ingested, once: bool) -> Source:
    return Source(name, ingested.kind, ingested.rows, ingested.segments, lambda: ingested.rejects, once)


def _in_memory(data: InMemoryLinks, reading: ReadOptions, once: bool) -> Source:
    for option in _FILE_OPTIONS:
        if getattr(reading, option) != getattr(ReadOptions(), option):
            raise UsageError(f"`{option}` is for input files, and {data.name} is in memory")
    source: Source
    if (links := _numbered_links(data, reading)) is not None:
        source = NumberedSource(data.name, links, data.nodes)
    else:
        rows = table_input(_with_isolated_nodes(data), reading, data.name)
        source = _of_rows(data.name, ingest_in_memory(rows, reading), once)
    source.defaults = GraphOptions(weighted=data.weighted, undirected=data.undirected)
    source.reopen = partial(_in_memory, data, replace(reading, anchors=True), once=False)
    return source


def _numbered_links(data: InMemoryLinks, reading: ReadOptions) -> pa.Table | None:
    """The table's `source`, `target` and any `weight`, if a `NumberedSource` can take them."""
    if reading.nodes not in (None, "name") or reading.fetched_at is not None:
        return None
    try:
        roles = ColumnarTable.of(data.table).roles(reading)
    except ValueError:  # the reader will say what is wrong
        return None
    links = data.table.select(list(roles.values())).rename_columns(list(roles))
    checks = {"source": are_ids, "target": are_ids, "weight": are_weights}
    is_plain = all(role in checks and checks[role](links[role]) for role in roles)
    return links if is_plain and (len(links) > 0 if data.nodes is None else are_ids(data.nodes)) else None


def _with_isolated_nodes(data: InMemoryLinks) -> pa.Table:
    """A row with no target makes its source a node."""
    if data.nodes is None:
        return data.table
    ends = pa.chunked_array([*data.table["source"].chunks, *data.table["target"].chunks], data.nodes.type)
    isolated = data.nodes.filter(pc.invert(pc.is_in(data.nodes, ends)))
    return pa.concat_tables([data.table, pa.table({"source": isolated})], promote_options="default")
