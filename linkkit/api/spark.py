"""The same scores and selections, on Apache Spark. It needs the `spark` extra.

    with spark.connect("spark://master:7077", {"spark.checkpoint.dir": "hdfs:///tmp"}) as cluster:
        graph = spark.load(cluster, "hdfs:///crawl/links")
        spark.score(graph, "pagerank").write_parquet("hdfs:///crawl/ranks")

A graph is built once, when it is first used, and serves any number of calls inside the `with` block.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from linkkit._runtime import progress
from linkkit._runtime.files.guard import store_or_path
from linkkit.api.anchors import require_anchors
from linkkit.api.selection import with_files_read
from linkkit.api.sources import refuse_reading_options
from linkkit.compress import is_compressed
from linkkit.errors import InputError, UsageError
from linkkit.options import STDIN, GraphOptions, ReadOptions, StrPath
from linkkit.rank import ScoreOptions, score_named, scoring
from linkkit.rank.pagerank import check_parameters
from linkkit.rank.solvers.stopping import Stopping
from linkkit.readers import expand_paths
from linkkit.selection import SelectOptions
from linkkit.selection.result import shards_of
from linkkit.spark import SPARK_SCORES
from linkkit.spark.algorithms import scores
from linkkit.spark.algorithms import triangles as counting
from linkkit.spark.algorithms.anchors import ranked_anchors
from linkkit.spark.algorithms.selection import Selector
from linkkit.spark.load import stores
from linkkit.spark.load.batches import FactBatches
from linkkit.spark.load.building import build
from linkkit.spark.load.graph import PartitionedGraph
from linkkit.spark.load.inputs import read_files
from linkkit.spark.runtime import adapter, paths
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.results import Result, check_replaceable
from linkkit.spark.supported import refuse_unsupported, unsupported
from linkkit.store.manifest import MANIFEST, Manifest, is_store
from linkkit.store.snapshot import Snapshot
from linkkit.structure.anchors import check_options, no_anchors
from linkkit.writers import Stream

__all__ = [
    "Cluster", "Result", "SparkGraph", "anchors", "check_replaceable", "connect", "load", "score", "select",
    "selector", "shards", "total_triangles", "triangles",
]  # fmt: skip


@dataclass(eq=False)
class SparkGraph:
    """The graph of a store or of input files. It is built when first used, so options are refused sooner."""

    cluster: Cluster
    name: str
    options: GraphOptions
    reading: ReadOptions

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.name, *self.reading.vertices

    @cached_property
    def partitioned(self) -> PartitionedGraph:
        return self._build(anchors=False)

    @cached_property
    def with_anchors(self) -> PartitionedGraph:
        return self._build(anchors=True)

    def _build(self, anchors: bool) -> PartitionedGraph:
        with progress.task("Reading on Spark"):
            facts = _read(self.cluster, self.name, replace(self.reading, anchors=anchors))
        if anchors and not facts.summary.has_anchors:
            raise no_anchors(self.name)
        return build(self.cluster, facts, self.options, anchors)


@contextmanager
def connect(master: str, conf: Mapping[str, str] | None = None) -> Iterator[Cluster]:
    """Spark on this master. A session that runs already is used as it was started, and is left running."""
    with ExitStack() as cleanup:
        yield Cluster(master, conf or {}, cleanup)


def load(
    cluster: Cluster, path: StrPath, options: GraphOptions | None = None, reading: ReadOptions | None = None
) -> SparkGraph:
    """The graph of a store or of input files: a name, a folder or a glob, anywhere that Spark can read."""
    name, options, reading = os.fspath(path), options or GraphOptions(), reading or ReadOptions()
    if name == STDIN:
        raise UsageError(
            "`spark` cannot read standard input; name a file or a store that the executors can read"
        )
    if (store := store_or_path(name)) != name:
        raise UsageError(
            f"`spark` does not apply a crawl's scope; name {store}, and give `include` if need be"
        )
    refuse_unsupported(options, reading)
    return SparkGraph(cluster, name, options, reading)


def score(
    graph: SparkGraph,
    name: str = "pagerank",
    options: ScoreOptions | None = None,
    reading: ReadOptions | None = None,
    *,
    by: str | None = None,
    limit: int | None = None,
) -> Result:
    """`node` and the score, best first, for any name in `SPARK_SCORES`."""
    options, definition = options or ScoreOptions(), score_named(name)
    if name not in SPARK_SCORES:
        raise unsupported(name)
    definition.check(options)
    if by not in (None, *definition.columns):
        raise UsageError(f"`by` cannot be {by!r}; choose from {', '.join(definition.columns)}")
    _check_scoring(options)
    options = scoring.with_files_read(options, reading)
    return _guarded(scores.ranked_scores(graph.partitioned, name, options, by, limit), graph)


def select(
    graph: SparkGraph, options: SelectOptions | None = None, reading: ReadOptions | None = None
) -> Result:
    """`url, score, domain`, best first, by one of those scores or by `hybrid`."""
    return _guarded(selector(graph, options, reading).select(), graph)


def selector(
    graph: SparkGraph, options: SelectOptions | None = None, reading: ReadOptions | None = None
) -> Selector:
    """The scored graph, from which both a list and the robots.txt URLs that it needs can be had."""
    options = options or SelectOptions()
    if options.policy not in (*SPARK_SCORES, "hybrid"):
        raise unsupported(f"`policy={options.policy!r}`")
    refuse_unsupported(options)
    options.check()
    _check_scoring(options.scoring)
    options = with_files_read(options, reading)
    return Selector(graph.partitioned, options)


def shards(selected: Result, count: int) -> list[Stream]:
    """A selection in `count` parts, as `Selection.shards` gives them. The driver holds the list."""
    table = selected.to_table()
    if table["domain"].null_count:
        raise UsageError("`shards` needs a graph whose nodes are URLs or hosts")
    numbers = shards_of(table["domain"].combine_chunks(), count)
    return [Stream.of(table.filter(numbers == number)) for number in range(count)]


def triangles(graph: SparkGraph, *, limit: int | None = None) -> Result:
    """`node, triangles, clustering` on the simple undirected graph, most triangles first."""
    return _guarded(counting.ranked_triangles(graph.partitioned, limit), graph)


def total_triangles(graph: SparkGraph) -> int:
    return counting.total_triangles(graph.partitioned)


def anchors(
    graph: SparkGraph, nodes: Sequence[str] = (), *, words: bool = False, limit: int | None = None
) -> Result:
    """`node, text, count`, as `api.anchors` gives them."""
    check_options(graph.options)
    return _guarded(ranked_anchors(graph.with_anchors, nodes, words, limit), graph)


def _guarded(result: Result, graph: SparkGraph) -> Result:
    return replace(result, inputs=graph.inputs)


def _check_scoring(options: ScoreOptions) -> None:
    """Refuse bad parameters before the graph is built."""
    refuse_unsupported(options)
    Stopping("", options.tol, options.max_iterations)
    check_parameters(options.damping, options.iterations)


def _read(cluster: Cluster, name: str, reading: ReadOptions) -> FactBatches:
    if (local := cluster.local_path(name)) is None:
        sizes = paths.remote_files(cluster.session, name)
        store = adapter.hadoop_path(cluster.session, name)[1].toString()
        if f"{store}/{MANIFEST}" not in sizes:
            return read_files(cluster, sizes, reading)
        manifest = _usable(name, stores.remote_manifest(cluster, store), reading)
        return stores.read_remote_store(cluster, store, manifest, sizes)
    if is_store(Path(local)):
        manifest = _usable(local, Snapshot.open(Path(local)).manifest, reading)
        return stores.read_local_store(cluster, local, manifest)
    if reading.input_format is None and is_compressed(local):
        raise UsageError(
            f"`spark` cannot read the compressed graph {local}; 'linkkit export' makes an edge list of it"
        )
    names = expand_paths([local])
    if stream := next((path for path in names if not os.path.isfile(path)), None):
        raise UsageError(f"`spark` cannot read {stream}, which only this process could; save it to a file")
    return read_files(cluster, {path: os.path.getsize(path) for path in names}, reading)


def _usable(store: str, manifest: Manifest, reading: ReadOptions) -> Manifest:
    refuse_reading_options(store, manifest.kind, reading)
    if not manifest.segments:
        raise InputError(store, "the store is empty; add links with 'linkkit ingest'")
    if reading.anchors:
        require_anchors(store, manifest.ingests)
    return manifest
