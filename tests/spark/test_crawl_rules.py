"""The rules on duplicates, fetch history and fetch lists give the local answer however a crawl is cut."""

import random
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import pytest

from benchmarks.web import Web
from benchmarks.web.crawler import QuickCrawler
from linkkit import api
from linkkit.api import spark
from linkkit.graph import Event, FetchState
from linkkit.graph.tables import table_of
from linkkit.spark import SPARK_SCORES
from linkkit.spark.load import inputs
from linkkit.spark.runtime.shuffle import report
from tests.graphs import write
from tests.resolve.histories import START, Visit, ingest
from tests.spark.crawls import copies_under_a_parameter, random_crawl
from tests.spark.in_process import InProcessCluster

pytestmark = pytest.mark.xdist_group("spark")

SEEDS = 30


def contents(graph):
    """All that a graph, or the own nodes of a block, can tell a rule, with names in place of ids."""
    names = [*graph.nodes.names.to_pylist(), None]

    def states(state):
        return zip(*(getattr(state, name).tolist() for name in FetchState.specs()), strict=True)

    found = {("node", name, *state) for name, state in zip(names, states(graph.state), strict=False)}
    fetched = graph.fetched
    rows = zip(fetched.names.to_pylist(), fetched.nodes, fetched.merged, states(fetched.state), strict=True)
    found |= {("fetched", url, names[node], int(merged), *state) for url, node, merged, state in rows}
    for table in ("robots", "sitemaps", "redirects", "parameters"):
        for row in table_of(graph.tables, table).to_pylist():
            row |= {"node": names[row.get("node", -1)], "urls": None}
            found.add((table, *row.values()))
    return found


def assert_same_graph(path, options, blocks):
    local, found = api.load(path, options), set()
    nodes = local.nodes
    expected = contents(local) | {("link", *row.values()) for row in local.to_table().to_pylist()}
    expected |= named("alias", nodes.aliases, nodes.names.take(nodes.alias_targets))
    graph = spark.load(InProcessCluster(blocks), path, options).partitioned
    for block in graph.each(lambda block: [report(block)]).reports():
        found |= contents(block.own_graph()) | named("alias", *block.aliases.columns)
        found |= {("link", *row.values()) for row in block.graph().to_table().to_pylist()}
    assert (found - expected, expected - found) == (set(), set())


def named(kind, *columns):
    return {(kind, *row) for row in zip(*(column.to_pylist() for column in columns), strict=True)}


def random_options(seed):
    rng = random.Random(seed)
    flags = ["weighted", "keep_self_links", "keep_redirects", "cross_domain_only"]
    chosen = {flag: True for flag in flags if rng.random() < 0.15}
    chosen |= rng.choice([{}, {}, {}, {"keep_duplicates": True}, {"strip_params": ("ref",)}])
    chosen |= rng.choice([{}, {}, {}, {"reverse": True}, {"undirected": True}])
    chosen |= rng.choice([{}] * 5 + [{"level": "host"}, {"level": "domain"}])
    options = api.GraphOptions(**chosen)
    if rng.random() < 0.2:
        hosts = api.load("s.lk", api.GraphOptions(**chosen | {"level": "page"})).nodes.hosts.names.to_pylist()
        return api.GraphOptions(**chosen, sites=rng.sample(hosts, min(2, len(hosts))))
    return options


@pytest.fixture(autouse=True)
def _in_an_empty_folder(linkkit):
    """That fixture changes to one."""


@pytest.mark.parametrize("seed", [*range(SEEDS), 125])  # there, another host links to a page first
def test_the_graph_is_the_same(seed):
    ingest("s.lk", random_crawl(seed, texts=seed % 4 > 0))
    assert_same_graph("s.lk", random_options(seed), 2 + seed % 9)


@pytest.mark.parametrize("seed", range(SEEDS // 6))
def test_spellings_meet_when_a_domain_of_a_plain_list_is_split(seed):
    rng = random.Random(seed)

    def url():
        path = rng.choice(["", "", "(S(abc))/"]) + rng.choice(["1", "%31", "2", "%32", "3", "a", "%61", "z"])
        return f"http://{rng.choice('aaab')}.example/{path}{rng.choice(['', '', '?utm_id=1', '?ref=2'])}"

    days = [0, 1, 40, 41]
    rows = [f"{url()}\t{url()}\t{START // 1000 + 86400 * rng.choice(days)}\n" for _ in range(50)]
    write("links.tsv", "source\ttarget\tfetched_at\n" + "".join(rows))
    assert_same_graph("links.tsv", api.GraphOptions(strip_params=("ref",) * (seed % 2)), 3 + seed)


def test_the_redirects_of_images_are_followed_from_block_to_block():
    images = [f"http://d{number * 7 % 25}.example/{number}.png" for number in range(25)]
    moves = [Visit(a, 0, 302, (b,), facts={"is_page": False}) for a, b in pairwise(images)]
    stray = Visit(
        "http://z.example/unlinked.png", 0, 302, ("http://d3.example/no",), facts={"is_page": False}
    )
    ingest("s.lk", [Visit("http://a.example/", 0, 200, (images[0],)), stray, *moves])
    assert api.load("s.lk").node_count == 26
    assert_same_graph("s.lk", api.GraphOptions(), 6)


def test_a_moved_feed_that_is_named_no_longer_is_no_feed_in_any_block():
    home, feed, moved = "http://a.example/", "http://a.example/feed", "http://z.example/sitemap.xml"
    others = [Visit(f"http://{host}.example/", 0, 200, (home,)) for host in "bmyz"]
    named = Visit(feed, 0, None, event=Event.FEED, facts={"announcer": home})
    visits = [Visit(home, 0, 200), named, Visit(feed, 1, 301, (moved,), facts={"is_page": False})]
    ingest("s.lk", [*others, *visits, Visit(moved, 1, None, event=Event.SITEMAP), Visit(home, 2, 200)])
    assert_same_graph("s.lk", api.GraphOptions(), 3)


@pytest.mark.parametrize("blocks", [4, 9])
def test_a_robots_txt_is_followed_back_through_its_own_block(blocks):
    chain = [f"http://{place}" for place in ("a.example/robots.txt", "h.example/1", "a.example/2")]
    chain += [f"http://{place}" for place in ("p.example/3", "z.example/4")]
    visits = [Visit(a, 0, 302, (b,), facts={"is_page": False}) for a, b in pairwise(chain)]
    visits.append(Visit(chain[-1], 0, 200, facts={"is_page": False, "robots": "User-agent: *\nDisallow: /"}))
    ingest("s.lk", [*visits, *(Visit(f"http://{host}.example/", 0, 200) for host in "ahpz")])
    assert api.load("s.lk").robots["url"].to_pylist() == chain[-1:]
    assert_same_graph("s.lk", api.GraphOptions(), blocks)


def select_command(seed):
    rng = random.Random(seed)
    now = datetime.fromtimestamp(START / 1000, UTC) + timedelta(days=rng.choice([3, 47, 200]))
    scope = "a.example\nhttp://b.example/1?utm_id=3\n*://*.co.uk/2*\nre:png$\n"
    choices = [
        ["-n", rng.randint(0, 20)], ["--domain-cap", rng.randint(0, 5)], ["--host-cap", rng.randint(1, 3)],
        ["--domain-quota", rng.randint(5, 25)], ["--keep-assets"], ["--retry-after", "1h"],
        [rng.choice(["--include", "--exclude"]), write("scope.txt", scope)], ["--strip-param", "ref"],
        ["--interleave"],
    ]  # fmt: skip
    options = [word for choice in choices if rng.random() < 0.3 for word in choice]
    options += rng.choice([["--unfetched"], ["--refresh", "30%", "-n", 12], ["--refetch-after", "2d"]])
    options += ["--require-robots"] * (rng.random() < 0.15) + ["--now", now.isoformat(), "--tol", 1e-12]
    return ["select", "s.lk", "--policy", rng.choice([*SPARK_SCORES, "hybrid"]), "--format", "tsv", *options]


@pytest.mark.parametrize("seed", range(SEEDS * 2 // 3))
def test_fetch_lists_are_the_same_domain_by_domain(in_blocks, seed):
    ingest("s.lk", random_crawl(seed, texts=seed % 2))
    in_blocks(*select_command(seed), blocks=2 + seed % 7)


@pytest.mark.parametrize("seed", range(SEEDS // 5))
def test_shards_and_the_robots_list_are_the_same(linkkit, in_blocks, seed):
    def written():
        return [Path(name).read_text() for name in ("robots.txt", "0.txt", "1.txt")]

    ingest("s.lk", random_crawl(seed, texts=seed % 2))
    command = [*select_command(seed), "--policy", "indegree", "--tie-break", "random", "--format", "urls"]
    command += ["--robots-list", "robots.txt", "--shards", 2, "-o", "{}.txt", "--domain-cap", 3]
    linkkit(*command)
    expected = written()
    in_blocks(*command, blocks=2 + seed)
    assert written() == expected and any(expected)


def test_due_urls_that_are_no_nodes_share_the_caps(in_blocks):
    pages = [f"http://{host}.example/{number}" for host in "ab" for number in range(2)]
    sitemaps = [f"http://{host}.example/{number}.xml" for host in "abc" for number in range(4)]
    visits = [Visit(url, 0, None, event=Event.SITEMAP) for url in sitemaps]
    ingest("s.lk", [*visits, Visit("http://z.example/", 0, 200, tuple(pages))])
    rows = in_blocks("select", "s.lk", "--unfetched", "--domain-cap", 5, "--format", "tsv", "-n", 30).rows
    assert [url.endswith("xml") for url, *_ in rows] == [True] * 3 + [False] * 4 + [True] * 7


def test_side_files_may_use_a_learned_spelling(in_blocks):
    linking = Visit("http://z.example/", 1, 200, ("http://a.example/item1?sid=99x9x999", "http://b.example/"))
    ingest("s.lk", [*copies_under_a_parameter("http://a.example"), linking])
    ranks = in_blocks("pagerank", "s.lk", "--seeds", write("seeds.txt", "http://a.example/item2?sid=new\n"))
    assert ranks.scores["http://a.example/item2"] == pytest.approx(1)


def test_a_site_with_no_node_is_an_error(in_blocks):
    write("links.tsv", "http://a.example/\thttp://b.example/\n")
    in_blocks("indegree", "links.tsv", "--site", "a.example", "--site", "c.example", status=1)
    in_blocks("indegree", write("names.tsv", "a\tb\n"), "--site", "a.example", status=1)
    in_blocks("indegree", "names.tsv", "--strip-param", "sid", status=2)


@pytest.mark.parametrize("name", ["com.example{}.www", "http://d{}.example/", "node {}"])
def test_vertices_name_the_nodes(in_blocks, monkeypatch, name):
    """The layout is Common Crawl's: folders of parts, with ids in order and some vertices without links."""
    monkeypatch.setattr(inputs, "SPLIT_BYTES", (200, 200))
    monkeypatch.setattr("linkkit.readers.sidefiles.vertices._PIECE_ROWS", 4)
    rng = random.Random(0)
    for folder in ("vertices", "edges"):
        Path(folder).mkdir()
    for part in range(2):
        write(
            f"vertices/{part}.txt",
            "".join(f"{n}\t{name.format(n)}\n" for n in range(part * 25, part * 25 + 25)),
        )
        write(f"edges/{part}.txt", "".join(f"{rng.randrange(40)}\t{rng.randrange(40)}\n" for _ in range(90)))
    write("edges/2.txt", Path("edges/0.txt").read_text())
    write("edges/3.txt", "1\t2\n3\t77\n")
    result = in_blocks("pagerank", "edges", "--vertices", "vertices", "--weighted", blocks=4)
    assert len(result.lines) == 50 and "77" in result.err


def test_what_a_crawl_of_warcs_learns_is_the_same(in_blocks, tmp_path):
    """The made-up web has traps, session ids, copies and mirrors."""
    web = Web(seed=5, sites=6)
    crawler = QuickCrawler(tmp_path, web.get, web.seeds)
    for night in range(5):
        crawler.night(domain_cap=30)
        options = ["--refresh", "20%", "-n", 150] if night % 2 else ["--unfetched"]
        options += ["--now", crawler.now.isoformat(), "--domain-cap", 30, "--format", "tsv"]
        in_blocks(
            "select", "crawl.lk", "--policy", "indegree", "--tie-break", "random", *options, blocks=2 + night
        )
    selection = api.select(api.load("crawl.lk"), api.SelectOptions(unfetched=True, now=crawler.now))
    assert selection.reason_counts()["trap"] and len(selection.graph.parameters)


def test_a_forgotten_url_does_not_return_as_a_clean_spelling(in_blocks, linkkit):
    ingest("s.lk", [Visit("http://z.example/", 0, 200, ("http://a.example/secret", "http://b.example/"))])
    linkkit("forget", "s.lk", "http://a.example/secret", "--yes")
    ingest("s.lk", [Visit("http://y.example/", 1, 200, ("http://a.example/secret?ref=1",))])
    listed = in_blocks("select", "s.lk", "--unfetched", "--strip-param", "ref", "--format", "tsv")
    assert [url for url, *_ in listed.rows] == ["http://b.example/"]
