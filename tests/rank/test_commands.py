"""Scores as a user gets them, on small cases and on public graphs with known answers."""

import random

import pytest

from tests.graphs import edges, url_edges, write


@pytest.mark.parametrize(
    ("pairs", "options", "expected"),
    [
        ("ab ba ca", [], {"a": 0.486486, "b": 0.463514, "c": 0.05}),
        ("ab ba ca", ["--damping", ".99"], {"a": 0.499162, "b": 0.497504, "c": 0.003333}),
        ("ab ac bc cd", [], {"d": 0.390362, "c": 0.317542, "b": 0.171644, "a": 0.120452}),
        ("ab ab ab ac ba ca", [], {"a": 0.486486, "b": 0.256757, "c": 0.256757}),
        ("ab ab ab ac ba ca", ["--weighted"], {"a": 0.486486, "b": 0.360135, "c": 0.153378}),
        ("ab ac ba cc", [], {"a": 0.393617, "b": 0.303191, "c": 0.303191}),
        ("ab ac ba cc", ["--keep-self-links"], {"c": 0.743640, "a": 0.144814, "b": 0.111546}),
    ],
)
def test_pagerank(linkkit, pairs, options, expected):
    result = linkkit("pagerank", *options, stdin=edges(pairs))
    assert list(result.scores) == list(expected)
    assert result.scores == pytest.approx(expected, abs=1e-6)
    assert result.err == ""


def test_ids_with_gaps_make_no_phantoms(linkkit):
    assert linkkit("pagerank", stdin="5 1000000\n").scores == pytest.approx(
        {"5": 0.350877, "1000000": 0.649123}, abs=1e-6
    )


def test_seeds(linkkit):
    def ranked(seeds, status=0):
        return linkkit("pagerank", "--seeds", write("seeds", seeds), stdin=edges("ab ca"), status=status)

    assert ranked("a\n").scores == {
        "a": pytest.approx(0.540541, abs=1e-6),
        "b": pytest.approx(0.459459, abs=1e-6),
        "c": 0,
    }
    assert "'z' is not in the graph" in ranked("z\n", 1).err
    assert "warning: seeds, line 2: 'z'" in ranked("a\nz\n").err
    assert "negative" in ranked("a\t1\nb\t-1\n", 1).err
    assert "weight 0" in ranked("a\t0\n", 1).err
    assert "no nodes" in ranked("", 1).err
    assert ranked("a\t2\nc\t1\n").raw == ranked("a\nc\na\n").raw


def test_not_converging_is_status_4(linkkit):
    assert linkkit("pagerank", "--max-iterations", "2", stdin=edges("ab ba ca"), status=4).out == ""


def test_hits(linkkit):
    rows = edges("ab ac de df")
    assert linkkit("hits", stdin=rows).rows == [[n, "0.25", "0"] for n in "bcef"] + [
        [n, "0", "0.5"] for n in "ad"
    ]
    assert linkkit("hits", "--by", "hub", "-n", "2", stdin=rows).rows == [
        ["a", "0", "0.5"],
        ["d", "0", "0.5"],
    ]


def test_hits_around_a_root(linkkit):
    result = linkkit("hits", "--root", write("root", "b\n"), stdin=edges("ab bc ac cd de"))
    assert result.raw == linkkit("hits", stdin=edges("ab bc ac")).raw


def test_scores_that_say_nothing_warn(linkkit):
    result = linkkit("hits", stdin=edges("aa"))
    assert result.rows == [["a", "0", "0"]] and "no links" in result.err
    one_host = "".join(f"http://x.example/{s}\thttp://x.example/{t}\n" for s, t in ["ab", "ba", "ca"])
    linkkit("ingest", "--into", "s.lk", stdin=one_host)
    for command in (
        ["td-indegree"],
        ["td-indegree"],
        ["select", "--policy", "td-indegree"],
    ):  # also once cached
        assert "0 for every node" in linkkit(*command, "s.lk").err


def test_a_footer_counts_once(linkkit):
    rows = "".join(f"http://{n}.farm.example/\thttp://s.example/\n" for n in range(5)) + url_edges("ag bg")
    assert linkkit("linking-domains", "-n", "2", stdin=rows).scores == {
        "http://g.example/": 2,
        "http://s.example/": 1,
    }
    assert linkkit("td-indegree", "-n", "1", stdin=rows).scores == {"http://s.example/": 5}


def test_two_copies_shuffled_give_the_same_bytes(linkkit):
    rng = random.Random(0)
    pairs = [(rng.randrange(50), rng.randrange(50)) for _ in range(200)]
    rows = [f"{source + shift}\t{target + shift}\n" for source, target in pairs for shift in (0, 100)]
    outputs = {linkkit("pagerank", stdin="".join(rng.sample(rows, len(rows)))).out for _ in range(3)}
    (output,) = outputs
    nodes = [int(line.split()[0]) for line in output.splitlines()]
    assert all(nodes.index(node) < nodes.index(node + 100) for node in nodes if node < 100)


@pytest.mark.parametrize(
    ("name", "sizes", "ranked", "linked", "counts", "total"),
    [
        ("california", (6123, 15988, 2781), ("www.berkeley.edu", 0.0108048), "www.ca.gov", (181, 144), 11284),
        ("movies", (7962, 28757, 2915), ("www.imdb.com", 0.0075682), "www.imdb.com", (614, 517), 23693),
    ],
)
def test_query_graphs(linkkit, public_data, name, sizes, ranked, linked, counts, total):
    linkkit("ingest", public_data / f"web/{name}.tsv.gz", "--into", "s.lk")
    facts = linkkit("info", "s.lk", "--json").json
    assert (facts["nodes"], facts["links"], facts["domains"]) == sizes
    assert linkkit("pagerank", "s.lk").scores[f"http://{ranked[0]}/"] == pytest.approx(ranked[1], abs=1e-7)
    assert (
        tuple(
            linkkit(score, "s.lk").scores[f"http://{linked}/"] for score in ("td-indegree", "linking-domains")
        )
        == counts
    )
    chosen = linkkit(
        "select", "s.lk", "--policy", "td-indegree", "-n", 1000, "--domain-cap", 5, "--format", "tsv"
    )
    assert sum(chosen.scores.values()) == total


def test_californias_top_authority(linkkit, public_data):
    graph = public_data / "web/california.tsv.gz"
    assert linkkit("hits", graph, "-n", 1).scores == pytest.approx(
        {"http://www.ca.gov/": 0.0372042}, abs=1e-7
    )
    assert linkkit("indegree", graph, "-n", 1).scores == {"http://www.ca.gov/": 233}


@pytest.mark.parametrize(
    ("name", "source", "options"), [("directed", 1, []), ("undirected", 2, ["--undirected"])]
)
def test_graphalytics(linkkit, public_data, name, source, options):
    def published(suffix):
        lines = (public_data / f"graphalytics/example-{name}-{suffix}").read_text().splitlines()
        return {node: float(value) for node, value in map(str.split, lines)}

    graph = [public_data / f"graphalytics/example-{name}.e", *options]
    assert linkkit("pagerank", *graph, "--iterations", 2).scores == pytest.approx(published("PR"), abs=1e-11)
    depths = linkkit(
        "select", *graph, "--policy", "bfs", "--seeds", write("seeds", f"{source}\n"), "--format", "tsv"
    )
    assert depths.scores == {node: depth for node, depth in published("BFS").items() if depth < 1e18}
