"""`linkkit.load`, the scores and `linkkit.select`, as a notebook uses them."""

import io
import tempfile
from datetime import timedelta
from pathlib import Path

import duckdb
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import linkkit
from linkkit import api
from tests.graphs import SAMPLES, url

PAIRS = [(0, 1), (1, 2), (2, 0), (10, 2), (10, 1), (10, 1), (2, 2)]


def links(graph):
    return sorted(tuple(row.values()) for row in graph.to_table().to_pylist())


def names(graph):
    return graph.nodes.names.to_pylist()


def ranks(scores):
    return dict(zip(*scores.to_table().to_pydict().values(), strict=True))


def columns(pairs):
    return dict(zip(("source", "target"), map(list, zip(*pairs, strict=True)), strict=True))


FORMS = {
    "pairs": list,
    "generator": iter,
    "numpy": np.array,
    "pandas": lambda pairs: pd.DataFrame(columns(pairs)),
    "pandas, unnamed": pd.DataFrame,
    "pandas, categorical": lambda pairs: pd.DataFrame(columns(pairs)).astype("category"),
    "pandas, mixed notes": lambda pairs: pd.DataFrame(columns(pairs)).assign(note=[1, "a", *[None] * 5]),
    "pandas, grouped": lambda pairs: pd.DataFrame(columns(pairs)).value_counts().to_frame("n"),
    "pandas, filtered": lambda pairs: pd.DataFrame(columns(pairs), index=range(70, 0, -10)),
    "polars": lambda pairs: pl.DataFrame(columns(pairs)),
    "polars, lazy": lambda pairs: pl.LazyFrame(columns(pairs)),
    "arrow": lambda pairs: pa.table(columns(pairs)),
    "duckdb": lambda pairs: duckdb.from_arrow(pa.table(columns(pairs))),
    "networkx": nx.DiGraph,
}


@pytest.mark.parametrize("spell", [int, lambda n: f"https://a.example/{n}"], ids=["ids", "urls"])
@pytest.mark.parametrize("form", FORMS)
def test_data_in_memory_gives_the_graph_of_its_file(form, spell, tmp_path, monkeypatch):
    pairs = [(spell(source), spell(target)) for source, target in PAIRS]
    (tmp_path / "links.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    expected = linkkit.load(tmp_path / "links.tsv")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "no such folder"))
    for graph in linkkit.load(FORMS[form](pairs)), api.load(FORMS[form](pairs)):
        assert (graph.nodes.kind, names(graph)) == (expected.nodes.kind, names(expected))
        assert links(graph) == links(expected)


@pytest.mark.parametrize("scale", [1, 10**15, -3])
@pytest.mark.parametrize("options", [{}, {"weighted": True, "undirected": True, "keep_self_links": True}])
def test_integer_ids_give_the_graph_of_the_same_ids_as_text(scale, options):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.integers(200, size=(500, 2)) * scale, columns=["source", "target"])
    frame["weight"] = random.random(500)
    as_text = linkkit.load(frame.astype({"source": str, "target": str}), **options)
    graph = linkkit.load(frame, **options)
    assert names(graph) == names(as_text) and links(graph) == links(as_text)
    assert (graph.state.flags == as_text.state.flags).all()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("label", [int, lambda n: f"n{n}", lambda n: (n, "x")], ids=["int", "str", "tuple"])
def test_a_networkx_graph_has_the_pagerank_that_networkx_gives_it(kind, label):
    given = kind()
    given.add_nodes_from(map(label, [99, 7]))
    given.add_weighted_edges_from((label(u), label(v), 1 + u) for u, v in PAIRS if u != v)
    given.add_edge(label(0), label(5))
    for options, weight in ({}, "weight"), ({"weighted": False}, None):
        if weight or not given.is_multigraph():
            expected = nx.pagerank(given, weight=weight, tol=1e-14, max_iter=1000)
            found = ranks(linkkit.pagerank(linkkit.load(given, **options)))
            assert found == pytest.approx({str(node): score for node, score in expected.items()}, abs=1e-9)


def test_an_undirected_graph_stays_undirected_under_other_options():
    assert links(api.load(nx.Graph([(1, 2)]), api.GraphOptions())) == [("1", "2"), ("2", "1")]


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_a_matrix_comes_back_as_it_went_in(form):
    dense = np.zeros((12, 12))
    dense[[0, 0, 3, 10], [1, 3, 0, 2]] = [1, 2.5, 3, 4]
    assert (linkkit.load(form(dense)).to_scipy().toarray() == dense).all()
    assert (linkkit.load(form(dense), weighted=False).to_scipy().toarray() == (dense > 0)).all()
    assert (linkkit.load(form(dense > 0), reverse=True).to_scipy().toarray() == (dense.T > 0)).all()


@pytest.mark.parametrize("nodes", [[0, 1, 2], [3, 1, 4, 5, 9], list("abcd")])
def test_a_labelled_matrix_and_a_list_of_edges_give_the_graph_that_they_came_from(nodes):
    given = nx.path_graph(nodes, nx.DiGraph)
    given.add_edge(nodes[-1], nodes[0], weight=2)
    assert links(linkkit.load(nx.to_pandas_adjacency(given))) == links(linkkit.load(given))
    assert links(linkkit.load(given.edges(data=True), weighted=True)) == links(linkkit.load(given))


def test_two_unlabelled_pairs_are_no_matrix():
    assert links(linkkit.load(pd.DataFrame([(5, 6), (6, 7)]))) == [("5", "6"), ("6", "7")]


def test_a_stored_zero_is_no_link_and_a_graph_may_have_no_links():
    assert links(linkkit.load(sparse.coo_array(([0, 1], ([0, 1], [1, 2])), (3, 3)))) == [("1", "2")]
    assert names(linkkit.load(sparse.csr_array((2, 2)))) == ["0", "1"]
    assert names(linkkit.load(nx.empty_graph("ab"))) == ["a", "b"]


def test_a_missing_target_is_a_node_with_no_links():
    graph = linkkit.load(pd.read_csv(io.StringIO("source,target\n1,2\n3,\n")))
    assert (names(graph), links(graph)) == (["1", "2", "3"], [("1", "2")])


def test_options_choose_columns_and_links():
    frame = pd.DataFrame({"year": [1, 2], "citer": [5, 5], "paper": [6, 6], "weight": [2, 3]})
    graph = linkkit.load(frame, source_column="citer", target_column="paper", weighted=True)
    assert links(graph) == [("5", "6", 5.0)]
    assert links(linkkit.load([("a", "b", 2)], weighted=True, reverse=True)) == [("b", "a", 2.0)]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (linkkit.load(PAIRS), {}, "own Graph"),
        (42, {}, "pass a path"),
        ({"a": ["b"]}, {}, "pass a path"),
        (["ab", "cd"], {}, r"must be \(source, target\)"),
        ([(1, 2), (1, 2, 3)], {}, r"must be \(source, target\)"),
        ([], {}, "no rows"),
        (np.eye(5), {}, "csr_array"),
        (np.ones((3, 3), int), {}, "csr_array"),
        (np.array([[0, 2.5, 1], [3, 0, 0], [0, 4, 0]]), {}, "csr_array"),
        (sparse.csr_array((2, 3)), {}, "2 by 3"),
        (sparse.csr_array([[0, -1], [1, 0]]), {}, "negative"),
        (nx.DiGraph([(1, "1")]), {}, "same name"),
        (nx.DiGraph([(1, 2, {"weight": "heavy"})]), {}, "not a number"),
        (pd.DataFrame({"a": [1], "b": [2], "c": [3]}), {}, "source.column"),
        (PAIRS, {"wieghted": True}, "did you mean `weighted`"),
        (PAIRS, {"delimiter": ","}, "`delimiter` is for input files"),
    ],
)
def test_what_cannot_be_loaded_is_refused_with_its_cause(data, options, message):
    with pytest.raises(linkkit.LinkkitError, match=message):
        linkkit.load(data, **options)


@pytest.mark.parametrize("seeds", [{10: 2, 0: 1}, {"10": 2, "0": 1}, pd.Series({10: 2, 0: 1})])
def test_personalised_pagerank_agrees_with_networkx(seeds):
    given = nx.DiGraph(PAIRS[:-1])
    expected = nx.pagerank(given, 0.9, {10: 2, 0: 1}, tol=1e-14, max_iter=1000)
    frame = linkkit.pagerank(linkkit.load(given), damping=0.9, seeds=seeds).to_pandas()
    assert frame.set_index("node")["score"].to_dict() == pytest.approx(expected, abs=1e-9)


def test_each_score_function_calls_its_own_score():
    graph = linkkit.load(SAMPLES / "crawl.tsv.gz", level="host")
    seeds = names(graph)[:50]
    for name in [
        "pagerank",
        "td-pagerank",
        "hits",
        "indegree",
        "td-indegree",
        "linking-domains",
        "harmonic",
        "spam-mass",
    ]:
        options = {"seeds": seeds} if name == "spam-mass" else {}
        expected = api.score(graph, name, api.ScoreOptions(**options)).to_table()
        assert getattr(linkkit, name.replace("-", "_"))(graph, **options).to_table() == expected


def test_select_takes_rules_as_a_list_or_a_file(tmp_path):
    graph = linkkit.load([(url(u), url(v)) for u, v in ("ab", "cb", "db", "ac", "dc", "ad")])
    rules = tmp_path / "rules.txt"
    rules.write_text("b.example\n")
    for exclude in ["b.example"], ("b.example",), {"b.example"}, str(rules), rules, [rules], (["b.example"],):
        urls = linkkit.select(graph, policy="td-indegree", domain_cap=5, n=2, exclude=exclude).urls
        assert urls.to_pylist() == [url("c"), url("d")]
    assert len(linkkit.select(graph, exclude=[], retry_after=timedelta(days=2), unfetched=True)) == 1
    assert linkkit.select(graph, seeds=[url("d")], damping=0.1, n=1).urls.to_pylist() == [url("d")]
    with pytest.raises(linkkit.UsageError, match=r"`refetch_after`: .* is not a duration, such as"):
        linkkit.select(graph, refetch_after=30)


def test_select_takes_quantities_as_the_command_line_does():
    times = {"fetched_at": ["2024-01-01", "2024-03-01"]}
    graph = linkkit.load(pd.DataFrame({"source": [url("a"), url("b")], "target": url("c"), **times}))
    written = linkkit.select(graph, refetch_after="30d", retry_after="12h", now="2024-03-02T00:00Z")
    assert sorted(written.urls.to_pylist()) == [url("a"), url("c")]
    assert written.options.retry_after == timedelta(hours=12)
    assert linkkit.select(graph, refresh="50%", n=2).options.refresh == 0.5


def test_three_triples_and_a_view_of_edges_are_links():
    assert links(linkkit.load(np.array([[1, 2, 1], [2, 3, 1], [3, 4, 2]]))) == [
        ("1", "2"),
        ("2", "3"),
        ("3", "4"),
    ]
    assert links(linkkit.load(nx.DiGraph([(1, 2)]).edges)) == [("1", "2")]


def test_results_become_frames_that_join_with_the_input():
    frame = pd.DataFrame(columns(PAIRS))
    scores = linkkit.indegree(linkkit.load(frame))
    assert len(frame.merge(scores.to_pandas(), left_on="source", right_on="node")) == len(PAIRS)
    assert scores.to_polars(limit=1).rows() == [(1, 2)]
    assert scores.to_table()["node"][0].as_py() == "1"
    assert linkkit.load([("007", "7")]).to_polars().rows() == [("007", "7")]


def test_results_show_their_first_rows_with_names_as_text():
    graph = linkkit.load([(f"n{number}", "<script>\x1b") for number in range(30)])
    for result in graph, linkkit.pagerank(graph), linkkit.select(graph):
        assert "<script>\\x1b" in repr(result) and repr(result).endswith(" more")
        assert "&lt;script&gt;" in result._repr_html_() and "<script>" not in result._repr_html_()
        assert result._repr_html_().count("<tr>") == 11


def test_a_graph_knows_the_files_that_it_came_from():
    assert linkkit.load(SAMPLES / "tiny.tsv").inputs == (str(Path(SAMPLES / "tiny.tsv").absolute()),)
    assert linkkit.load(PAIRS).inputs == ()
