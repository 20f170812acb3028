import select
import subprocess
import sys
from json import loads
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit.api.compression import compress
from linkkit.api.queries import LinkIndex, links
from linkkit.compress.bvgraph import BVGraph
from linkkit.errors import UsageError
from linkkit.options import GraphOptions
from linkkit.structure import neighbours
from tests.compress import plain
from tests.graphs import edges, url, url_edges


@pytest.fixture(params=["links.tsv", "crawl.lk", "crawl.graph", "crawl.lkz"])
def graph(request, linkkit):
    Path("links.tsv").write_text(url_edges("ac ab aa bc cd"))
    if request.param == "crawl.lk":
        linkkit("ingest", "links.tsv", "--into", "crawl.lk")
    elif request.param != "links.tsv":
        linkkit("compress", "links.tsv", "--keep-self-links", "-o", request.param)
    return request.param


def test_links_out_and_in(linkkit, graph):
    assert linkkit("links", graph, url("c"), url("a"), url("d")).out == url_edges("cd ab ac")
    assert linkkit("links", graph, "HTTP://C.example#top", "--in").out == url_edges("ca cb")
    assert linkkit("links", graph, url("a"), "--keep-self-links").out == url_edges("aa ab ac")
    assert linkkit("links", graph, url("c"), "--undirected").out == url_edges("ca cb cd")
    assert linkkit("links", graph, "c.example", "--level", "host").rows == [["c.example", "d.example"]]


def test_unknown_nodes(linkkit, graph):
    assert "'nowhere' is not a node" in linkkit("links", graph, "nowhere", status=1).err
    assert "is not a node" in linkkit("links", graph, "bad\udcff", status=1).err
    result = linkkit("links", graph, url("z"), url("c"))
    assert result.out == url_edges("cd")
    assert f"warning: '{url('z')}' is not a node" in result.err


def test_lines_as_people_save_them(linkkit, graph):
    lines = f"\ufeff{url('c')}\r\n\n {url('b')}\t0.25\n".encode() + b"\xff\n" + url("c").encode()
    result = linkkit("links", graph, "-", "--header", stdin=lines)
    assert result.out == "node\tneighbour\n" + url_edges("cd bc cd")
    assert result.err.count("\n") == 1


def test_every_line_gets_one_end_mark(linkkit, graph):
    result = linkkit("links", graph, "-", "--mark-ends", stdin=f"{url('c')}\n{url('d')}\nnowhere\n\n")
    assert result.rows == [[url("c"), url("d")], [url("c"), ""], [url("d"), ""], ["", ""], ["", ""]]


def test_output_options_hold_across_answers(linkkit):
    Path("g.tsv").write_text(edges("ab ac bc"))
    assert linkkit("links", "g.tsv", "-", "-n", 3, stdin="a\na").out == edges("ab ac ab")
    last = linkkit("links", "g.tsv", "-", "--format", "jsonl", "--mark-ends", stdin="b\n").lines[-1]
    assert loads(last) == {"node": "b", "neighbour": None}
    linkkit("links", "g.tsv", "-", "-o", "out.parquet", stdin="a\nb")
    assert pq.read_table("out.parquet")["neighbour"].to_pylist() == ["b", "c", "c"]
    assert linkkit("links", "g.tsv", "-", stdin="").out == ""


@pytest.mark.parametrize("arguments", ["- -", "g.tsv a -", "g.tsv"])
def test_bad_usage(linkkit, arguments):
    assert "NODE" in linkkit("links", *arguments.split(), status=2).err


def test_each_answer_arrives_before_the_next_question(linkkit):
    linkkit("compress", "-o", "g", stdin=edges("ab ac bc"))
    command = [sys.executable, "-m", "linkkit", "links", "g.graph", "-", "--mark-ends", "-q"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as server:
        for question, expected in [
            (b"a\nb", b"a\tb\na\tc\na\t\n"),
            (b"\n", b"b\tc\nb\t\n"),
            (b"z\n", b"\t\n"),
        ]:
            server.stdin.write(question)
            assert select.select([server.stdout], [], [], 120)[0]
            assert server.stdout.read(100) == expected
    assert server.returncode == 0


@given(plain.web_like_lists(), st.lists(st.integers(-1, 75)), st.booleans(), st.booleans())
def test_random_access_gives_the_lists(tmp_path, monkeypatch, lists, nodes, inward, loops):
    monkeypatch.setattr(neighbours, "_BATCH_ROWS", 8)
    monkeypatch.setattr(BVGraph, "read", lambda _: pytest.fail("the graph was decompressed"))
    compress(plain.graph_of(lists), tmp_path / "g")
    index = LinkIndex(tmp_path / "g.graph", "in" if inward else "out", GraphOptions(keep_self_links=loops))
    expected, rows = [], plain.transposed(lists) if inward else lists
    for node in nodes:
        known = 0 <= node < len(lists)
        expected += [
            (str(node), str(other)) for other in (rows[node] if known else []) if loops or other != node
        ]
        expected.append((str(node) if known else None, None))
    answer = index.query(nodes, mark_ends=True, strict=False)
    assert answer.row_count == len(expected)
    assert [tuple(row.values()) for row in answer.to_table().to_pylist()] == expected


def test_a_number_is_a_name_only_in_its_usual_spelling(linkkit):
    plain.write("g", [[1], [0]])
    assert linkkit("links", "g.graph", "-", stdin=f"01\n+1\n1.0\n{10**30}\n{2**32}\n1\n").rows == [["1", "0"]]


def test_the_library_takes_a_graph():
    graph = plain.graph_of([[1, 2], [2], []])
    assert links(graph, "2", "in").to_pydict() == {"node": ["2", "2"], "neighbour": ["0", "1"]}
    with pytest.raises(UsageError):
        links(graph, "2", "both")


def test_cnr_2000(linkkit, public_data):
    graph = public_data / "cnr-2000" / "cnr-2000.graph"
    assert [row[1] for row in linkkit("links", graph, 0).rows] == ["1", "4", "8", "219", "220"]
    assert ["219", "0"] in linkkit("links", graph, 219, "--in").rows
