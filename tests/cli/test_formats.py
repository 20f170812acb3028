"""A file is written in the format that its name promises, or not at all."""

import gzip
import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from linkkit.errors import UsageError
from linkkit.writers import Stream, save_table
from tests.graphs import edges, url, url_edges

NAMES = ["=1+1", "007", "http://a/?b&c=<2>", 'a "b"', "a\tb\nc", "<r><t>x</t></r>", "_x0041_", "é😀"]
GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"


@pytest.fixture
def graph(tmp_path):
    pq.write_table(pa.table({"source": ["hub"] * len(NAMES), "target": NAMES}), tmp_path / "g.parquet")
    return tmp_path / "g.parquet"


def sheet(path):
    calamine = pytest.importorskip("python_calamine")
    return calamine.CalamineWorkbook.from_path(str(path)).get_sheet_by_index(0).to_python()


def test_excel_keeps_text_as_text_and_numbers_as_numbers(linkkit, graph):
    pytest.importorskip("xlsxwriter")
    linkkit("indegree", graph, "-o", "x.xlsx")
    header, *rows = sheet("x.xlsx")
    assert header == ["node", "score"] and dict(rows) == {**dict.fromkeys(NAMES, 1), "hub": 0}
    assert linkkit("indegree", graph, "--format", "xlsx").raw == Path("x.xlsx").read_bytes()


def test_excel_loses_no_digit_and_no_row(tmp_path):
    pytest.importorskip("xlsxwriter")
    save_table(pa.table({"id": [2**60 + 1], "x": [float("nan")], "ok": [True]}), tmp_path / "x.xlsx")
    assert sheet(tmp_path / "x.xlsx")[1] == [str(2**60 + 1), "", True]
    tall = pa.table({"a": pa.nulls(2**20)})
    uncounted = Stream(tall.schema, tall.to_batches())
    for table in (tall, uncounted, pa.table({"a": ["😀" * 2**14]})):
        with pytest.raises(UsageError, match="holds only"):
            save_table(table, tmp_path / "y.xlsx")
    assert os.listdir(tmp_path) == ["x.xlsx"]


@pytest.mark.parametrize("command", ["export", "build"])
def test_graphml_has_every_node_and_weight(linkkit, graph, command):
    linkkit(command, graph, "-o", "x.graphml")
    assert {edge.get("target") for edge in ElementTree.parse("x.graphml").iter(f"{GRAPHML}edge")} == set(
        NAMES
    )
    linkkit(command, "--weighted", "-o", "x.graphml", stdin=edges("ab ab cc") + "a\x01\tb\n")
    root = ElementTree.parse("x.graphml")
    assert {node.get("id") for node in root.iter(f"{GRAPHML}node")} == {"a", "b", "c", "a\\x01"}
    links = {(edge.get("source"), edge.get("target"), edge[0].text) for edge in root.iter(f"{GRAPHML}edge")}
    assert links == {("a", "b", "2"), ("a\\x01", "b", "1")}


def test_a_json_file_is_one_value(linkkit, graph):
    linkkit("export", graph, "-o", "x.JSON.gz")
    assert {row["target"] for row in json.loads(gzip.decompress(Path("x.JSON.gz").read_bytes()))} == set(
        NAMES
    )
    assert linkkit("export", graph, "--format", "json", "-n", 0).json == []
    linkkit("select", "-n", 1, "-o", "x.json", stdin=url_edges("ab"))
    assert [row["url"] for row in json.loads(Path("x.json").read_text())] == [url("b")]


@pytest.mark.parametrize(
    "command",
    [
        "pagerank -o x.html", "pagerank -o x.graphml", "select -o x.xls", "select -o x.txt.xz",
        "export -o x.gexf.gz", "export -o x.xlsx.gz", "info -o x.pdf", "info --json -o x.xlsx",
        "build -o x.csv", "build -o x.npz.gz", "generate -o x.sqlite", "select --report x.xlsx",
    ],
)  # fmt: skip
def test_any_other_well_known_extension_is_refused(linkkit, command):
    assert f"{command.split()[-1]}: " in linkkit(*command.split(), stdin=edges("ab"), status=2).err
    assert os.listdir() == []


def test_a_format_given_by_name_wins(linkkit):
    linkkit("export", "--format", "jsonl", "-o", "x.json", stdin=edges("ab"))
    assert Path("x.json").read_text() == '{"source": "a", "target": "b"}\n'
