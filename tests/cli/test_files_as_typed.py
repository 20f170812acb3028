"""Files as people type them, through whole commands: the clean file's result, or a message."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from linkkit import api
from tests.graphs import SAMPLES, edges, letters, table, url, url_edges, write

A, B, C = map(url, "abc")
CYCLE = url_edges("ab bc ca")


@pytest.mark.parametrize(
    "text",
    [
        "b.example,spam\nc.example,trap\n", "b.example;spam\n", "b.example,c.example\n",
        "b.example # spam\nc.example\n", "b.example (spam)\nc.example\n", '"b.example",\n"c.example"\n',
        f"{B} # spam\n{C}\n", f"{B},spam\n", f"{B},2024-01-01\n", f"{B},12\n", f"{B} 0.5\n", f"{B},3\n{C}\n",
        "domain,pages,hosts\nb.example,5,1\n",
    ],
)  # fmt: skip
@pytest.mark.parametrize("level", ["page", "host"])
def test_an_exclude_is_obeyed_or_refused(linkkit, text, level):
    result = linkkit("select", "--level", level, "--exclude", write("out", text), stdin=CYCLE, status=None)
    assert "b.example" not in result.out
    assert result.status == 0 or "out, line 1" in result.err


def test_a_count_of_pages_is_not_the_domain(linkkit):
    caps = write("caps", "domain,pages,cap\nb.example,5,0\n")
    assert sorted(linkkit("select", "--caps", caps, stdin=CYCLE).lines) == [A, C]


@pytest.mark.parametrize("mark", ",; ")
def test_a_weight_on_only_some_seeds_loses_no_seed(linkkit, mark):
    seeds = write("seeds", f"{A}{mark}2\n{B}\n")
    assert "separate columns with tabs" in linkkit("pagerank", "--seeds", seeds, stdin=CYCLE, status=1).err


@pytest.mark.parametrize("rows", [CYCLE, edges("ab bc ca"), "a.com\tb.org\n", "1\t2\n"])
@pytest.mark.parametrize("file", ["x.csv", "x.tsv", "x.jsonl", "x.parquet", "x.csv.gz", "x.txt.zst"])
@pytest.mark.parametrize(
    "command", [["select", "--policy", "indegree"], ["indegree"], ["hits"], ["triangles"]]
)
def test_own_output_reads_back(linkkit, rows, file, command):
    linkkit(*command, "-o", file, stdin=rows)
    assert linkkit("select", "--exclude", file, stdin=rows).out == ""


def test_a_list_of_coordinates_is_not_split(linkkit):
    page = f"{B}map?at=51.5,0.12"
    assert linkkit("select", "--exclude", write("out", page), stdin=f"{A}\t{page}\n").lines == [A]


@pytest.mark.parametrize(
    ("text", "utility"),
    [
        (f"click_count,url\n5,{A}\n7,{B}\n", 12),
        (f"url,clicks\n{A},\n{B},7\n", 7),
        (f"query,url\nx,{A}\ny,{A}\n", 2),
        (f"query,url,n\nx,{A},5\n", None),
        (f'{{"url": "{A}", "n": 5}}\n', None),
    ],
)
def test_clicks_are_never_counted_as_lines_by_mistake(linkkit, text, utility):
    command = ["evaluate", write("list", f"{A}\n{B}\n"), "--clicks", write("clicks", text), "--json"]
    if utility is None:
        assert "'n' has numbers" in linkkit(*command, status=1).err
    else:
        assert linkkit(*command).json[0]["click_utility"] == utility


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\t\t{B}\n{B}\t\t{C}\n{C}\t{A}\n",
        f"source\ttarget\n{A}\t\t{B}\n{B}\t{C}\n{C}\t\t\t{A}\n",
        f"{A} -> {B}\n{B} -> {C}\n{C} -> {A}\n",
    ],
)
def test_typed_edge_lists(linkkit, text):
    assert linkkit("export", stdin=text).out == CYCLE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CYCLE * 100 + f"{A}\t\t{C}\n", "line 301: the target is empty"),
        (CYCLE.replace("\t", ",") + f"{C},{A}map?at=51.5,0.12\n", "line 4: the row has more than 2 fields"),
        (CYCLE + f"{C}\t\\N\n", "line 4: the target is another program's null"),
        (CYCLE + f"{C}\t['{A}', '{B}']\n", "line 4: the target is another program's null or list"),
    ],
)
def test_rows_that_would_be_misread_are_bad(linkkit, text, cause):
    result = linkkit("export", stdin=text)
    assert result.out == CYCLE and cause in result.err


@pytest.mark.parametrize("text", [f"{A} {B} {C}\n{B} {A}\n", "1 2 3 4\n2 1 3\n3 1\n"])
def test_an_adjacency_list_is_named(linkkit, text):
    assert "several targets" in linkkit("export", stdin=text, status=1).err


def test_untimed_rows_beside_timed_ones_are_warned_of(linkkit):
    result = linkkit("export", stdin=table("source target fetched_at", "a b 2024-01-01", "a c -"))
    assert letters(result.lines) == "ab" and "--fetched-at" in result.err


def test_what_an_extension_says_is_so(linkkit):
    linkkit("info", "-o", "x.json", stdin=CYCLE)
    assert json.loads(Path("x.json").read_text())["nodes"] == 3
    linkkit("export", "-o", "x.csv.gz", stdin=CYCLE)
    assert gzip.decompress(Path("x.csv.gz").read_bytes()).decode() == CYCLE.replace("\t", ",")
    linkkit("select", "-o", "x", "--report", "./x", stdin=CYCLE, status=2)


def test_recompressing_in_place_loses_nothing(linkkit):
    linkkit("compress", "-o", "g", "--keep-self-links", stdin=edges("ab bb"))
    assert "same file as the input" in linkkit("compress", "g.graph", "-o", "g", status=2).err
    assert linkkit("export", "g.graph", "--keep-self-links").out == edges("ab bb")


@pytest.mark.parametrize(("words", "status"), [('"$@" >&-', 141), ('"$@" -o f >&- 2>&- <&-', 0), ("<&-", 1)])
def test_closed_streams(tmp_path, words, status):
    command = ["sh", "-c", f'"$0" -m linkkit select {words}', sys.executable, SAMPLES / "tiny.tsv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr and "fault" not in done.stderr


def test_python_takes_names_as_callers_have_them(tmp_path):
    graph = api.load(write(tmp_path / "g", "30\t4\n4\t5\n"))
    assert graph.nodes.find("30").tolist() == graph.nodes.find([30]).tolist() == [2]
    first = api.select(graph, api.SelectOptions(n=1, scoring=api.ScoreOptions(seeds=[5])))
    assert api.select(graph, api.SelectOptions(exclude=(first.urls,))).urls.to_pylist() == ["4", "30"]
    assert [answer.selected for answer in api.explain(first, "30")] == [False]
    with pytest.raises(api.LinkkitError):
        api.GraphOptions(level="site")
