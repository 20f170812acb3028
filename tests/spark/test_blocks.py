"""The tasks' own work, on many graphs cut in many ways, against the local engine."""

import functools
import gzip
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from linkkit.api import graphs, spark
from linkkit.spark import SPARK_SCORES
from linkkit.spark.load import inputs
from tests.graphs import SAMPLES, edges, table, url, url_edges, write
from tests.spark.agreement import crawl
from tests.spark.in_process import InProcessCluster

pytestmark = pytest.mark.xdist_group("spark")

FLAGS = [
    "--weighted",
    "--keep-self-links",
    "--keep-nofollow",
    "--keep-redirects",
    "--undirected",
    "--cross-domain-only",
]
# Scores that are equal must round to the same float32 on both engines.
PRECISE = ["--tol", 1e-12]
CRAWL = SAMPLES / "crawl.tsv.gz"


def flags_for(seed):
    rng = random.Random(seed)
    level = rng.choice(["page", "page", "page", "host", "domain"])
    return [f"--level={level}", *(flag for flag in FLAGS if rng.random() < 0.25)]


@pytest.mark.parametrize("seed", range(12))
def test_scores_agree_however_the_graph_is_cut(in_blocks, monkeypatch, seed):
    for engine in (graphs, spark):  # one build serves all the scores, so each engine warns of its input once
        monkeypatch.setattr(engine, "load", functools.cache(engine.load))
    graph, flags = (
        write("crawl.tsv", crawl(seed, pages=4 + seed % 3 * 4, timed=seed % 4 > 0)),
        flags_for(seed),
    )
    for command in (*SPARK_SCORES, "triangles"):
        in_blocks(command, graph, *flags, blocks=1 + seed % 7)
    flags = [flag for flag in flags if flag != "--undirected"]
    in_blocks("anchors", graph, *flags, *["--words"] * (seed % 2), blocks=1 + seed % 7)


@pytest.mark.parametrize("seed", range(20))
def test_selections_agree_however_the_graph_is_cut(in_blocks, seed):
    rng = random.Random(seed)
    private = "".join(
        f"http://a.example/0\thttp://{host}/\t\t1\t1700000000\t200\t\n" for host in ("10.0.0.1", "wiki")
    )
    graph = write("crawl.tsv", crawl(seed, pages=8) + private)
    choices = [
        ["-n", rng.randint(0, 12)], ["--domain-cap", rng.randint(0, 4)], ["--host-cap", rng.randint(1, 3)],
        ["--caps", write("caps.txt", "a.example 1\nc.co.uk 0\nb.example 5\n")], ["--unfetched"],
        ["--exclude", write("exclude.txt", "http://b.example/1\nhttp://c.co.uk/2\n*.b.example\nd.co.uk\n")],
        ["--refetch-after", "1d"], ["--allow-host", "wiki"], ["--random-seed", 7], ["--td-min", 1],
    ]  # fmt: skip
    options = [word for choice in choices if rng.random() < 0.35 for word in choice]
    policy = rng.choice([*SPARK_SCORES, "hybrid"])
    command = ["select", graph, "--policy", policy, "--format", "tsv", "-q", *options, *flags_for(seed)]
    command += PRECISE
    in_blocks(*command, blocks=2 + seed % 6)


@pytest.mark.parametrize("blocks", [1, 2, 5])
def test_ties_go_by_the_same_hash(in_blocks, linkkit, blocks):
    graph = write(
        "star.tsv", "".join(f"http://hub.example/\thttp://d{n % 7}.example/{n}\n" for n in range(200))
    )
    command = ["select", graph, "--policy", "indegree", "--tie-break", "random", "--domain-cap", 9, "-n", 40]
    assert (
        in_blocks(*command, "--format", "tsv", blocks=blocks).raw == linkkit(*command, "--format", "tsv").raw
    )


@pytest.mark.parametrize("seed", range(4))
def test_redirects_end_where_they_do_locally(in_blocks, seed):
    """Random maps have long chains, loops, and chains that run into loops."""
    rng, pages = random.Random(seed), [f"http://h{number}.example/" for number in range(60)]
    moves = [f"{page} {rng.choice(pages)} 301" for page in pages if seed % 2 or rng.random() < 0.9]
    links = [f"{url(letter)} {rng.choice(pages)} 200" for letter in "abcdef" for _ in range(8)]
    graph = write("moves.tsv", table("source target fetch_status", *moves, *links))
    in_blocks("indegree", graph, "--keep-self-links", blocks=5)
    in_blocks("pagerank", graph, "--level", "host", "--seeds", write("all.txt", "\n".join(pages)), blocks=5)
    in_blocks(
        "pagerank",
        graph,
        "--seeds",
        write("seeds.txt", f"{pages[0]}\t2\n{pages[1]}\t1\nhttp://no.example/\t1\n"),
    )
    in_blocks("select", graph, "--format", "tsv", "--exclude", write("exclude.txt", "\n".join(pages[:9])))


def test_a_page_answered_under_another_spelling_in_another_block(in_blocks, linkkit):
    others = [f"http://a.example/{letter} http://a.example/a|b" for letter in ("a0", "a1", "aa", "ab", "az")]
    linkkit(
        "ingest",
        write("links.tsv", table("source target", *others, "http://a.example/a%7Cb -")),
        "--into",
        "s.lk",
    )
    linkkit("ingest", "--attempted", write("fetch.txt", "http://a.example/a|b\n"), "--into", "s.lk")
    command = ["select", "s.lk", "--unfetched", "--retry-after", "0", "--format", "tsv"]
    assert in_blocks(*command, blocks=7).lines == []


@pytest.mark.parametrize(
    "options", [["--iterations", 0], ["--iterations", 3], ["--damping", 0], ["--damping", 0.99]]
)
def test_pagerank_options(in_blocks, options):
    in_blocks("pagerank", write("crawl.tsv", crawl(3, pages=8)), *options)


@pytest.mark.parametrize("command", ["pagerank", "hits"])
@pytest.mark.parametrize("options", [["--max-iterations", 1], ["--tol", 1e-20]])
def test_not_converging_is_exit_4(in_blocks, linkkit, command, options):
    in_blocks("indegree", CRAWL, "-n", 1)
    assert "--tol" in linkkit(command, CRAWL, "--spark", "local", *options, status=4).err


@pytest.mark.parametrize("links", ["ab ac de df", "aa", "ab ba ca", "ab ac ad bc bd cd"])
def test_degenerate_graphs(in_blocks, links):
    for command in ("pagerank", "hits", "indegree", "triangles"):
        in_blocks(command, write("names.tsv", edges(links)))
    in_blocks("td-indegree", "names.tsv", status=1)
    in_blocks("indegree", "names.tsv", "--level", "host", status=1)
    in_blocks("select", "names.tsv", "--domain-cap", 1, status=1)


def test_a_graph_of_hosts_takes_urls_in_side_files(in_blocks):
    graph = write("hosts.tsv", "a.com\twww.a.com\nwww.a.com\tb.org\nb.org\ta.com\nx.b.org\tb.org\n")
    listed = write("listed.txt", "http://www.a.com/page\nhttp://y.b.org/\n")
    assert len(in_blocks("select", graph, "--exclude", listed, "--format", "tsv", blocks=4).lines) == 2
    in_blocks("pagerank", graph, "--seeds", listed, blocks=4)
    odd = write("odd.tsv", "a.com\tno host\nb.org\ta.com\nc.org\tb.org\n")
    in_blocks("select", odd, "--nodes", "host", "--exclude", write("odd.txt", "no host\n"), "--format", "tsv")
    in_blocks("select", graph, "--exclude", write("bad.txt", "b.org\na.com/page\n"), status=1)
    in_blocks("pagerank", graph, "--seeds", write("remark.txt", "b.org (ours)\n"), status=1)


def test_a_real_crawl_from_a_store_in_many_batches(in_blocks, linkkit, monkeypatch):
    monkeypatch.setattr("linkkit.resolve.seal._LARGEST_SEGMENT", 50_000)
    monkeypatch.setattr("linkkit.readers.io.chunks.CHUNK_BYTES", 100_000)
    linkkit("ingest", CRAWL, "--into", "s.lk")
    assert len(list(Path("s.lk/facts").glob("*.links.parquet"))) > 3
    for command in ("pagerank", "td-pagerank", "hits", "linking-domains", "triangles"):
        in_blocks(command, "s.lk", blocks=6)


@pytest.mark.parametrize("split_bytes", [37, 300, 2000])
def test_text_is_split_between_records(in_blocks, monkeypatch, split_bytes):
    monkeypatch.setattr(inputs, "SPLIT_BYTES", (split_bytes, split_bytes))
    rows = [
        f'"two\r\nlines, {n % 3}",http://b.example/{n % 7},http://a.example/{n % 5}\r\n' for n in range(40)
    ]
    rows[31] = "bad,http://[oops,http://a.example/\r\n"
    Path("links.csv").write_bytes(("\ufeffanchor,target,source\r\n" + "".join(rows).rstrip()).encode())
    assert "line 64" in in_blocks("anchors", "links.csv", "--weighted").err


def test_a_repeated_input_counts_once_though_one_copy_is_split(in_blocks, monkeypatch):
    monkeypatch.setattr(inputs, "SPLIT_BYTES", (100, 100))
    Path("in").mkdir()
    write("in/a.tsv", text := url_edges("ab ab ac bc ca da db dc"))
    write("in/b.tsv", url_edges("ab ab ac bc ca da db da"))
    write("in/empty.tsv", "")
    Path("in/c.tsv.gz").write_bytes(gzip.compress(text.encode()))
    assert in_blocks("indegree", "in", "--weighted").scores[url("b")] == 6


@pytest.mark.parametrize(
    "files",
    [
        [""],
        [
            url_edges("ab") + "http://a.example/\thttp://[x\n" * 60,
            url_edges("bc") + "http://b.example/\thttp://[x\n" * 60,
        ],
        [url_edges("ab"), edges("ab bc cd")],
        [url_edges("ab"), "<html>"],
        [url_edges("ab bc cd de") + edges("ab bc cd de")],
    ],
)
def test_bad_input_fails_in_the_same_words(in_blocks, files):
    for number, text in enumerate(files):
        write(f"{number}.tsv", text)
    in_blocks("indegree", "*.tsv", status=1)


def test_a_file_cut_short(in_blocks):
    Path("cut.gz").write_bytes(CRAWL.read_bytes()[:-2000])
    in_blocks("indegree", "cut.gz", status=1)
    assert "cut short" in in_blocks("indegree", "cut.gz", "--salvage").err


def blocks_of(path, count):
    built = spark.load(InProcessCluster(count), path).partitioned
    return sorted(
        built.each(lambda block: [(-1, "", block)]).reports(), key=lambda block: block.exchange.block
    )


def test_blocks_are_even_and_split_only_the_big_domain(tmp_path):
    rng = np.random.default_rng(0)
    pages = [
        f"http://big.example/{n}" if n % 2 else f"http://www.d{n % 400}.example/{n}" for n in range(20_000)
    ]
    rows = [f"{page}\t{target}\n" for page in pages for target in (pages[1], pages[rng.integers(len(pages))])]
    blocks = blocks_of(write(tmp_path / "skew.tsv", "".join(rows)), 8)
    sizes = [len(block.links) for block in blocks]
    assert len(sizes) == 8 and max(sizes) < 1.3 * np.median(sizes)
    domains = [set(block.own_nodes().domains.names.to_pylist()) for block in blocks]
    assert set().union(*(one & other for one, other in pairwise(domains))) == {"big.example"}


@pytest.mark.parametrize("command", ["pagerank", "hits"])
def test_rounds_are_few(in_blocks, linkkit, command):
    in_blocks("indegree", CRAWL, "-n", 1, blocks=8)
    assert 2 < linkkit(command, CRAWL, "--spark", "local", "-v").err.count(" rounds") <= 30
