"""One suite for both engines, with Spark on two executor processes of its own."""

import functools
import gzip
import os
import signal
import threading
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkkit import api
from linkkit._runtime import progress
from linkkit.api import spark
from linkkit.spark.runtime.shuffle import report
from tests.graphs import SAMPLES, table, url, url_edges, write
from tests.spark.agreement import assert_agree, crawl
from tests.spark.conftest import LOOPBACK, MASTER, parent_of

pytestmark = pytest.mark.xdist_group("spark")

ON_SPARK = ("--spark", MASTER)
# On graphs this small, Java's optimising compiler costs more than it saves.
SHORT_LIVED = {f"spark.{side}.extraJavaOptions": "-XX:TieredStopAtLevel=1" for side in ("driver", "executor")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("spark")


@pytest.fixture(scope="module")
def cluster(java, folder):
    # A file system that Python cannot open, as it could not open HDFS or S3.
    mount = {"spark.hadoop.fs.viewfs.mounttable.test.link./mounted": folder.as_uri()}
    with spark.connect(MASTER, {**LOOPBACK, **SHORT_LIVED, **mount, "spark.linkkit.blocks": "2"}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def remembered_load():
    return functools.cache(spark.load)


@pytest.fixture
def on_spark(linkkit, cluster, remembered_load, monkeypatch):
    """Run a command on the cluster. Each graph is built once, for all the tests that name it."""
    monkeypatch.setattr(spark, "connect", lambda *_: nullcontext(cluster))
    monkeypatch.setattr(spark, "load", remembered_load)
    return lambda *command, **expected: linkkit(*command, *ON_SPARK, **expected)


@pytest.fixture(params=["local", "spark"])
def engine(request, linkkit):
    return linkkit if request.param == "local" else request.getfixturevalue("on_spark")


@pytest.fixture(scope="module")
def store(folder):
    """Refetches, redirects, gone pages, nofollow links and a private address, in two ingests."""
    private = "http://a.example/0\thttp://10.0.0.1/\t\t1\t1700172800\t200\tadmin\n"
    for number, text in enumerate([crawl(5, pages=6), crawl(11, pages=6) + private]):
        api.ingest(write(folder / f"{number}.tsv", text), folder / "crawl.lk", api.ReadOptions(anchors=True))
    graph = api.load(folder / "crawl.lk")
    assert len(graph.nodes.aliases) and api.info(api.open_source(folder / "crawl.lk"))["gone"]
    return folder / "crawl.lk"


@pytest.fixture(scope="module")
def mixed_files(folder):
    """`ab ac bc cd`, in files that differ in every way. The last is a copy of the first."""
    (files := folder / "mixed").mkdir()
    first = table("source target anchor", 'a b "stray', "a HTTP://C.example:80#top text")
    write(files / "1.tsv", first)
    (files / "2.csv.gz").write_bytes(gzip.compress(f"To,From\n{url('c')},{url('b')}\n".encode()))
    pq.write_table(pa.table({"dst": [url("d")], "src": [url("c")]}), files / "3 [x].parquet")
    write(files / "4.tsv", first)
    write(files / "_SUCCESS", "")
    return files


@pytest.mark.parametrize(
    "command",
    [
        "pagerank",
        "hits --by hub",
        "indegree -n 7",
        "td-indegree",
        "linking-domains",
        "triangles",
        "triangles --total",
        "indegree --level domain --undirected --weighted --keep-redirects",
        "anchors --words",
        "anchors http://a.example/0 http://b.example/1 http://b.example/2 http://no.example/",
        "select --policy hybrid --unfetched --domain-cap 2 --format tsv",
        "select --policy indegree --tie-break random -n 9 --host-cap 2 --caps c --exclude x --format tsv",
    ],
)
def test_the_engines_agree(linkkit, on_spark, store, command):
    write("c", "a.example 3\nc.co.uk 0\n")
    write("x", "http://b.example/1\nd.co.uk\n")
    name, *options = command.split()
    local = linkkit(name, store, *options)
    assert local.lines
    assert_agree(command.split(), local, on_spark(name, store, *options))


def test_files_of_every_kind_are_one_graph(engine, mixed_files):
    ranks = engine("pagerank", mixed_files).scores
    assert [ranks[url(page)] for page in "abcd"] == pytest.approx(
        [0.120452, 0.171644, 0.317542, 0.390362], abs=1e-6
    )


def test_a_repeated_input_counts_once(engine, mixed_files):
    assert engine("indegree", mixed_files, "--weighted").scores == dict(
        zip(map(url, "abcd"), [0, 1, 2, 1], strict=True)
    )


def test_an_empty_selection_is_written_with_a_warning(engine, mixed_files):
    result = engine(
        "select",
        mixed_files,
        "--policy",
        "indegree",
        "--tie-break",
        "random",
        "--domain-cap",
        0,
        "-o",
        "fetch.txt",
    )
    assert "the selection is empty" in result.err and Path("fetch.txt").read_text() == ""


def test_too_many_bad_rows_fail(engine, tmp_path):
    graph = write(tmp_path / "bad.tsv", url_edges("ab") + "http://a.example/\thttp://[oops\n" * 101)
    result = engine("indegree", graph, status=1)
    assert "bad.tsv, line 2: the target is not a valid URL; 101 of 102 rows are bad" in result.err
    assert result.out == ""


def test_a_damaged_store_is_exit_3(engine, tmp_path):
    api.ingest(write("links.tsv", url_edges("ab ba ca")), store := tmp_path / "s.lk")
    (links,) = (store / "facts").glob("*.links.parquet")
    data = bytearray(links.read_bytes())
    data[20] ^= 1
    links.write_bytes(data)
    result = engine("indegree", store, status=3)
    assert f"{links}: damaged" in result.err and result.out == ""


def test_paths_that_only_spark_can_open(linkkit, on_spark, mixed_files, folder):
    api.ingest(mixed_files, folder / "mixed.lk")
    expected = linkkit("indegree", mixed_files).rows
    assert on_spark("indegree", "viewfs://test/mounted/mixed/*").rows == expected
    on_spark("indegree", "viewfs://test/mounted/mixed.lk", "-o", "viewfs://test/mounted/ranks")
    assert [
        [row["node"], str(row["score"])] for row in pq.read_table(folder / "ranks").to_pylist()
    ] == expected
    assert "no such file" in on_spark("indegree", "viewfs://test/mounted/none", status=1).err


def test_a_parquet_folder_replaces_only_an_earlier_result(linkkit, on_spark, store):
    for count in (9, 4):
        on_spark("indegree", store, "-n", count, "-o", "top")
    linkkit("indegree", store, "-n", 4, "-o", "top.parquet")
    assert pq.read_table("top").to_pylist() == pq.read_table("top.parquet").to_pylist()
    assert sorted(os.listdir()) == ["top", "top.parquet"]
    write("top/notes.txt", "mine")
    assert "holds notes.txt" in on_spark("indegree", store, "-o", "top", status=1).err


def test_pagerank_survives_the_loss_of_an_executor(cluster):
    path = SAMPLES / "crawl.tsv.gz"
    victim = _an_executor(cluster)
    rounds = []

    @contextmanager
    def killing(description, _total):
        def advance(_amount):
            rounds.append(Path(f"/proc/{victim}").exists())
            if len(rounds) == 1:  # a moment later, while the next round runs
                threading.Timer(0.2, os.kill, [victim, signal.SIGKILL]).start()

        yield advance if description.startswith("PageRank") else lambda _amount: None

    with progress.reporting(killing):
        ranks = spark.score(spark.load(cluster, path)).to_table().sort_by("node")
    assert rounds[0] and not rounds[-1]
    expected = api.score(api.load(path), options=api.ScoreOptions(tol=1e-12)).to_table().sort_by("node")
    assert ranks["node"].to_pylist() == expected["node"].to_pylist()
    assert abs(ranks["score"].to_numpy() - expected["score"].to_numpy()).sum() <= 1e-9


def _an_executor(cluster):
    """The process id of one of this cluster's executors: a task's parent is a daemon, and then comes Java."""
    (daemon,) = cluster.spread([0], lambda _: [report(os.getppid())]).checkpoint().reports()
    executor = parent_of(daemon)
    assert parent_of(executor) == cluster.session.sparkContext._gateway.proc.pid
    return executor
