import numpy as np
import pytest

from linkkit import api
from linkkit.errors import UsageError
from linkkit.graph import Graph
from tests.graphs import write

LINKS = """\
http://a.example/ http://www.a.example/x
http://www.a.example/x http://blog.a.example:8080/
http://blog.a.example:8080/ http://b.example/
http://b.example/ http://a.example/
http://nota.example/ http://a.example/
""".replace(" ", "\t")


def pairs(graph):
    return {(row["source"], row["target"]) for row in graph.to_table().to_pylist()}


@pytest.fixture
def store(linkkit):
    linkkit("ingest", write("links.tsv", LINKS), "--into", "s.lk")
    return "s.lk"


@pytest.mark.parametrize(
    "derive",
    [
        lambda graph: Graph.from_outlinks(graph.nodes, graph.inlinks),
        lambda graph: Graph(graph.nodes, lambda: graph.outlinks),
        lambda graph: graph.subgraph(["http://a.example/", "http://b.example/"]),
    ],
)
def test_a_cache_holds_only_its_own_graphs_results(linkkit, store, derive):
    other = derive(api.load(store))
    api.score(other, "pagerank")
    assert other.outlinks.link_count
    for command in ("pagerank", "export"):
        assert linkkit(command, store).out == linkkit(command, "links.tsv").out


def test_reverse_turns_every_link_round(linkkit, store):
    forward = linkkit("export", store).rows
    assert sorted(linkkit("export", store, "--reverse").rows) == sorted(row[::-1] for row in forward)
    assert linkkit("export", store).rows == forward
    assert ["a.example", "nota.example"] in linkkit("export", store, "--reverse", "--level", "domain").rows


@pytest.mark.parametrize("site", ["a.example", "WWW.a.example", "https://www.a.example/", "a.example.:80"])
def test_a_site_is_its_host_with_or_without_www_and_its_subdomains(linkkit, store, site):
    assert sorted(linkkit("export", store, "--site", site).rows) == sorted(
        line.split("\t") for line in LINKS.splitlines()[:2]
    )
    assert linkkit("info", store, "--json", "--site", site, "--site", "b.example").json["nodes"] == 4
    assert linkkit("info", store, "--json", "--site", "blog.a.example").json["nodes"] == 1


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--site", "a.example/blog"], 2, "--site takes a host"),
        (["--site", "*.a.example"], 2, "--site takes a host"),
        (["--site", "c.example"], 1, "no node is on that host"),
        (["--strip-param", "sid=1"], 2, "--strip-param takes a parameter's name"),
        (["--strip-param", "sid", "--keep-duplicates"], 2, "would do nothing"),
        (["--reverse", "--undirected"], 2, "would do nothing"),
    ],
)
def test_options_that_cannot_work_are_refused(linkkit, store, options, status, message):
    assert message in linkkit("export", store, *options, status=status).err


def test_subgraph_by_names_or_by_mask(store):
    graph = api.load(store)
    wanted = ["HTTP://b.example", "http://a.example/#top", "http://a.example/"]
    mask = np.isin(np.arange(graph.node_count), graph.nodes.find(wanted))
    for chosen in (wanted, set(wanted), iter(wanted), mask, mask.tolist()):
        assert pairs(graph.subgraph(chosen)) == {("http://b.example/", "http://a.example/")}
    assert graph.subgraph([]).node_count == 0
    with pytest.raises(UsageError, match="is not a node"):
        graph.subgraph(["http://c.example/"])
    with pytest.raises(UsageError, match="the mask has 2 entries"):
        graph.subgraph([True, False])


def test_subgraph_takes_numbers_for_names_and_keeps_weights(tmp_path):
    path = write(tmp_path / "n.tsv", "source\ttarget\tweight\n34\t33\t2.5\n33\t0\t1\n0\t1\t1\n")
    part = api.load(path, api.GraphOptions(weighted=True)).subgraph(np.array([33, 34]))
    assert part.to_table().to_pylist() == [{"source": "34", "target": "33", "weight": 2.5}]


def test_a_graph_shows_its_size_its_options_and_its_first_links(tmp_path):
    graph = api.load(write(tmp_path / "n.tsv", "source\ttarget\n<b>\tx\n"), api.GraphOptions(reverse=True))
    assert repr(graph).splitlines() == [
        "Graph of 2 nodes and 1 link (reverse=True)",
        "source  target",
        "x       <b>",
    ]
    assert "&lt;b&gt;" in graph._repr_html_()
