"""Spark: PageRank against the textbook loop, how even the tasks are on a skewed graph, and sizes per link.

python -m benchmarks.spark [memory] [traffic] [skew] [pagerank]
"""

import json
import resource
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import datasets
from benchmarks.harness import WORK, Measure, report
from linkkit import api
from linkkit._runtime import files
from linkkit.api import spark
from linkkit.rank import DAMPING, TOLERANCE
from linkkit.spark.runtime import shuffle
from linkkit.spark.runtime.cluster import Cluster
from linkkit.writers import Stream, write_table

MASTER = "local-cluster[2,1,2048]"
BLOCKS = 8
HEAVY_SECONDS = 0.5
"""A stage is heavy if any of its tasks takes this long."""


def textbook_pagerank(cluster: Cluster, path: Path) -> pa.Table:
    """Join ranks to links and group by target, with the links cached, partitioned and sorted for the join."""
    from pyspark.sql import functions as sql

    session = cluster.session
    session.conf.set("spark.sql.shuffle.partitions", cluster.cores)
    edges = session.read.parquet(str(path)).where("source != target")
    ends = session.read.parquet(str(path)).select(sql.explode(sql.array("source", "target")).alias("node"))
    degrees = edges.groupBy("source").count()
    links = edges.join(degrees, "source").repartition("source").sortWithinPartitions("source").cache()
    nodes = ends.distinct()
    count = nodes.count()
    ranks, error = nodes.withColumn("score", sql.lit(1 / count)), 1.0
    linkers = degrees.select(sql.col("source").alias("node"), sql.lit(1).alias("links"))
    ranks = ranks.join(linkers, "node", "left").fillna(0).localCheckpoint()
    followed = ranks.agg(sql.sum(sql.col("score") * sql.col("links"))).first()[0]
    while error > TOLERANCE:
        shares = links.join(ranks.withColumnRenamed("node", "source"), "source")
        sums = shares.groupBy(sql.col("target").alias("node")).agg(sql.expr("sum(score / count) as inflow"))
        score = DAMPING * sql.coalesce("inflow", sql.lit(0)) + (1 - DAMPING * followed) / count
        stepped = ranks.join(sums, "node", "left").select(
            "node", "links", score.alias("score"), sql.abs(score - sql.col("score")).alias("change")
        )
        ranks = stepped.localCheckpoint()
        change, followed = ranks.selectExpr("sum(change)", "sum(score * links)").first()
        error = change * DAMPING / (1 - DAMPING)
    return ranks.select(sql.col("node").cast("string"), "score").toArrow()


def pagerank(cluster: Cluster, _events: Path) -> None:
    path, scores, measures = cnr_parquet(), {}, {}
    contenders = {
        "linkkit": lambda: spark.score(spark.load(cluster, path)).to_table(),
        "join and group": lambda: textbook_pagerank(cluster, path),
    }
    cluster.blocks = None
    for name, solve in contenders.items():
        start = time.perf_counter()
        scores[name] = solve().sort_by("node")
        measures[name] = Measure(time.perf_counter() - start)
        print(f"{name}: {measures[name]}", file=sys.stderr)
    ours, theirs = scores.values()
    distance = pc.sum(pc.abs(pc.subtract(ours["score"], theirs["score"]))).as_py()
    if ours["node"].to_pylist() != theirs["node"].to_pylist() or distance > 2 * TOLERANCE:
        sys.exit(f"the two PageRanks differ, by {distance:.1e}")
    report("Spark: cnr-2000, from Parquet to PageRank", measures)


def skew(cluster: Cluster, events: Path) -> None:
    cluster.blocks = BLOCKS
    graph = spark.load(cluster, skewed_crawl())
    capped = api.SelectOptions("td-indegree", n=50_000, domain_cap=100, tie_break="random")
    jobs = {
        "read and build": lambda: graph.partitioned,
        "pagerank": lambda: spark.score(graph, limit=10).to_table(),
        "linking-domains": lambda: spark.score(graph, "linking-domains", limit=10).to_table(),
        "select": lambda: spark.select(graph, capped).to_table(),
        "triangles": lambda: spark.total_triangles(graph),
    }
    for name, job in jobs.items():
        stages = [[task["seconds"] for task in tasks] for tasks in observed(cluster, events, job)]
        ratios = [max(times) / statistics.median(times) for times in stages if max(times) >= HEAVY_SECONDS]
        worst = f"slowest task at most {max(ratios):.1f}× the median" if ratios else "none"
        print(f"| Spark skew: {name} | {len(ratios)} heavy stages of {len(stages)} | {worst} |", flush=True)


def traffic(cluster: Cluster, events: Path) -> None:
    cluster.blocks = BLOCKS
    graph = spark.load(cluster, datasets.cnr_text())

    def shuffled(job: Callable[[], object]) -> list[int]:
        return [sum(task["shuffled"] for task in tasks) for tasks in observed(cluster, events, job)]

    build = sum(shuffled(lambda: graph.partitioned))
    stages = [size for size in shuffled(lambda: spark.score(graph, limit=10).to_table()) if size > 10_000]
    counts, (setup, *rounds, _last) = graph.partitioned.counts, stages
    sizes = {"build": build, "PageRank's setup": setup, f"the largest of {len(rounds)} rounds": max(rounds)}
    print(
        f"| Spark shuffle: {counts.links:,} links, {counts.nodes:,} nodes, {counts.ghosts:,} ghosts",
        end=" | ",
    )
    print(
        "; ".join(f"{name} {size / counts.links:.2f} B a link" for name, size in sizes.items()),
        "|",
        flush=True,
    )


def memory(cluster: Cluster, _events: Path) -> None:
    """Peaks are those of a process's whole life, so this comes first."""
    cluster.blocks = 1
    built = spark.load(cluster, datasets.cnr_text()).partitioned
    (size,) = built.each(lambda block: [shuffle.report(len(shuffle.pickled(block)))]).checkpoint().reports()
    usage = cluster.spread(
        range(16), lambda _: [shuffle.report(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)]
    )
    links, peak = built.counts.links, max(usage.checkpoint().reports()) * 1024
    print(f"| Spark memory: a block of {links:,} links | held as {size / links:.0f} B a link", end="; ")
    print(f"Python's peak {peak / 2**20:,.0f} MB, {peak / links:.0f} B a link |", flush=True)


def observed(cluster: Cluster, events: Path, job: Callable[[], object]) -> list[list[dict[str, float]]]:
    """The tasks of each stage that a job runs, from Spark's event log."""

    def logged() -> list[str]:
        cluster.session.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()  # so that the log is whole
        return next(events.glob("*app-*")).read_text().splitlines()

    before = len(logged())
    job()
    stages = defaultdict(list)
    for event in map(json.loads, logged()[before:]):
        if event["Event"] == "SparkListenerTaskEnd":
            metrics = event["Task Metrics"]
            written = metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            stages[event["Stage ID"]].append(
                {"seconds": metrics["Executor Run Time"] / 1000, "shuffled": written}
            )
    return [stages[number] for number in sorted(stages)]


def cnr_parquet() -> Path:
    if not (path := WORK / "cnr-x1.parquet").exists():
        links = datasets.load_arrays(datasets.cnr_arrays())
        sources, targets, *_ = links.links_in(slice(0, links.node_count))
        with files.replacing(path) as sink:
            pq.write_table(pa.table({"source": sources, "target": targets}), sink)
    return path


def skewed_crawl(pages: int = 1_000_000) -> Path:
    """One domain holds half the pages. All link to a hub and to six neighbours; a tenth, to any page."""
    if not (path := WORK / "skewed.tsv").exists():
        ids, random = np.arange(pages + 1), np.random.default_rng(0)
        urls = pa.array(
            f"http://{'m' if page < pages / 2 else f'site{page // 50}'}.example/{page:07}" for page in ids
        )
        far = ids[::10]
        sources = np.concatenate([*[ids] * 7, far])
        near = [(ids + step) % len(ids) for step in range(1, 7)]
        targets = np.concatenate([np.full(len(ids), pages), *near, random.integers(pages, size=len(far))])
        order = np.argsort(sources, kind="stable")
        rows = pa.table({"source": urls.take(sources[order]), "target": urls.take(targets[order])})
        with files.replacing(path) as sink:
            write_table(Stream.of(rows), sink, "tsv")
    return path


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (memory, traffic, skew, pagerank)}
    with tempfile.TemporaryDirectory() as events:
        log = {"enabled": "true", "dir": events, "compress": "false", "rolling.enabled": "false"}
        conf = {
            "spark.executor.memory": "2g",
            **{f"spark.eventLog.{key}": value for key, value in log.items()},
        }
        with spark.connect(MASTER, conf) as cluster:
            # Start every executor's Python, and load what it needs, before anything is timed.
            cluster.blocks = BLOCKS
            spark.total_triangles(
                spark.load(cluster, Path(__file__).parent.parent / "sample_graphs/crawl.tsv.gz")
            )
            for name in names or parts:
                parts[name](cluster, Path(events))


if __name__ == "__main__":
    main(sys.argv[1:])
