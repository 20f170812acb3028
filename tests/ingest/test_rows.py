import gzip
import tracemalloc
from pathlib import Path

import pytest

from linkkit.resolve import seal
from tests.graphs import SAMPLES, edges, letters, url, url_edges, write

A, B = url("a"), url("b")


def rows_of(linkkit, *arguments, **keywords):
    facts = linkkit("info", "--json", *arguments, **keywords).json
    assert facts["rows_read"] == facts["rows_kept"] + facts["rows_skipped"] + facts["rows_bad"]
    return facts["rows_kept"], facts["rows_skipped"], facts["rows_bad"]


def test_a_fragment_is_no_comment(linkkit):
    assert linkkit("export", stdin=f"# a comment\n{A}#top\t{B}\n").rows == [[A, B]]


def test_stray_quotes_lose_no_row(linkkit):
    rows = f'{A}\t{B}"x\n{B}\t{A}\n{A}\t{B}y"\n{A}\t{B}\n'
    assert rows_of(linkkit, stdin=rows) == (4, 0, 0)


def test_names_are_never_null_or_numbers(linkkit):
    assert linkkit("export", stdin="null\tNA\n007\t7\n").rows == [["007", "7"], ["null", "NA"]]


def test_bad_rows_are_counted_kept_and_warned_of_once(linkkit):
    rows = f"{A}\thttp://me:secret@[oops/x\n{A}\thttp://a.example:8o/\n{A}\t{B}\n{B}\tmailto:x@b.example\n"
    warning = linkkit("ingest", write("in.tsv", rows), "--into", "s.lk").err
    assert warning.count("\n") == 1 and "in.tsv, line 1" in warning and "2 bad rows" in warning
    assert rows_of(linkkit, "s.lk") == (1, 1, 2)
    rejects = linkkit("info", "s.lk", "--rejects")
    assert [row[:3] for row in rejects.rows] == [
        ["in.tsv", line, "the target is not a valid URL"] for line in "12"
    ]
    assert "secret" not in rejects.out
    assert linkkit("info", "in.tsv", "--rejects", "-q").raw == rejects.raw


def test_a_valid_source_is_a_node_whatever_its_target(linkkit):
    rows = url_edges("ab") + f"{url('c')}\tmailto:x\n{url('d')}\thttp://[\n{url('e')}\t\n"
    assert sorted(letters(linkkit("indegree", stdin=rows).lines).split()) == list("abcde")


def test_relative_targets(linkkit):
    targets = ["/root", "sibling.html", "../up", "?q=1", "//b.example", "www.x.com/a"]
    rows = "".join(f"{A}d/e/f\t{target}\n" for target in targets)
    result = linkkit("export", stdin=rows)
    assert [target for _, target in result.rows] == [
        f"{A}d/e/f?q=1",
        f"{A}d/e/sibling.html",
        f"{A}d/up",
        f"{A}root",
        B,
    ]
    assert "line 6: the target opens with a host name" in result.err


@pytest.mark.parametrize(
    ("good", "bad", "status"), [(1, 100, 0), (1, 101, 1), (1919, 101, 0), (1918, 101, 1), (0, 1, 1)]
)
def test_too_many_bad_rows_commit_nothing(linkkit, good, bad, status):
    rows = url_edges("ab") * good + f"{A}\thttp://[\n" * bad
    linkkit("ingest", "--into", "s.lk", stdin=rows, status=status)
    assert Path("s.lk").exists() == (status == 0)
    linkkit("ingest", "--into", "t.lk", "--max-bad", "100%", stdin=rows, status=0 if good else 1)


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        (url_edges("ab"), "url"),
        ("Example.com\tb.org\n10.0.0.1\tb.org\n", "host"),
        ("30\t4\n", "name"),
        ("index.html\tabout.html\n", "name"),
        ("Bede\tOpenOffice.org\nOpenOffice.org\tnull\n", "name"),
        (url_edges("ab") * 95 + edges("ab") * 5, "url"),
    ],
)
def test_kinds(linkkit, rows, kind):
    assert linkkit("info", "--json", stdin=rows).json["kind"] == kind


def test_a_real_mix_names_the_option(linkkit):
    rows = url_edges("ab") * 50 + edges("ab") * 50
    assert "--nodes" in linkkit("info", stdin=rows, status=1).err
    assert linkkit("info", "--json", "--nodes", "name", stdin=rows).json["nodes"] == 4


def test_hosts_are_lower_cased(linkkit):
    assert linkkit("export", stdin="A.com\tb.org\na.COM\tb.org\n").rows == [["a.com", "b.org"]]


def test_a_store_keeps_its_kind(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=edges("ab"))
    assert "URLs" in linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"), status=1).err
    linkkit("ingest", "--into", "s.lk", "--nodes", "url", stdin=url_edges("ab"), status=2)
    linkkit("ingest", "--into", "s.lk", stdin="OpenOffice.org\tAmazon.com\n")
    assert linkkit("export", "s.lk").rows == [["a", "b"], ["OpenOffice.org", "Amazon.com"]]


def test_names_have_no_domains(linkkit):
    for command in (
        ["td-indegree"],
        ["select", "--domain-cap", "1"],
        ["export", "--level", "host"],
        ["domains"],
    ):
        assert "plain names" in linkkit(*command, stdin=edges("ab"), status=1).err


def test_the_same_input_is_ingested_once(linkkit):
    rows = url_edges("ab ab")
    Path("again.gz").write_bytes(gzip.compress(rows.encode()))
    linkkit("ingest", write("in.tsv", rows), "again.gz", "--into", "s.lk")
    before = Path("s.lk/manifest.json").read_bytes()
    assert linkkit("ingest", "again.gz", "--into", "s.lk").err == ""
    assert "other options" in linkkit("ingest", "in.tsv", "--anchors", "--into", "s.lk").err
    assert Path("s.lk/manifest.json").read_bytes() == before
    assert linkkit("export", "s.lk", "--weighted").rows == [[A, B, "2"]]


def test_a_repeat_that_filled_segments_leaves_none_behind(linkkit, monkeypatch):
    monkeypatch.setattr(seal, "_LARGEST_SEGMENT", 1)
    linkkit("ingest", write("one.tsv", url_edges("ab")), "--into", "s.lk")
    linkkit("ingest", "one.tsv", write("two.tsv", url_edges("ba")), "--into", "s.lk")
    assert linkkit("export", "s.lk", "--weighted").rows == [[A, B, "1"], [B, A, "1"]]
    assert len(list(Path("s.lk/facts").glob("*.parquet"))) == 6


def test_one_bad_file_keeps_the_others_out(linkkit):
    linkkit("ingest", write("one.tsv", url_edges("ab")), "missing.tsv", "--into", "s.lk", status=1)
    assert not Path("s.lk").exists()


def test_globs_and_empty_parts(linkkit):
    for name, rows in {"1.tsv": url_edges("ab"), "2.tsv": "", "3.tsv": url_edges("bc")}.items():
        write(name, rows)
    assert "2.tsv: it has no rows" in linkkit("ingest", "*.tsv", "--into", "s.lk").err
    assert letters(linkkit("export", "s.lk").lines) == "ab bc"


@pytest.mark.parametrize("limits", [["--threads", "1"], ["--threads", "5"], ["--memory", "4M"]])
def test_threads_memory_and_stores_change_no_byte(linkkit, limits):
    crawl = SAMPLES / "crawl.tsv.gz"
    linkkit("ingest", crawl, "--into", "s.lk", *limits)
    for command in (
        ["pagerank", "--weighted"],
        ["hits"],
        ["select", "--policy", "hybrid", "--domain-cap", "9"],
    ):
        expected = linkkit(*command, crawl).raw
        assert linkkit(*command, crawl, *limits).raw == expected
        assert linkkit(*command, "s.lk", *limits).raw == expected
        assert linkkit(*command, "s.lk").raw == expected


def test_a_tiny_budget_is_not_refused_for_the_size_of_the_graph(linkkit):
    command = ["select", SAMPLES / "crawl.tsv.gz", "-n", 100, "--domain-cap", 3]
    assert linkkit(*command, "--memory", "1M").raw == linkkit(*command).raw


def test_vertices_do_not_make_up_for_edges_that_are_all_bad(linkkit):
    vertices = write("vertices", "0\tcom.a\n1\tcom.b\n")
    assert "no row is good" in linkkit("info", "--vertices", vertices, stdin="7\t8\n", status=1).err


def test_vertices_name_a_compressed_graph(linkkit):
    rows, vertices = (
        write("rows", "0\t1\n1\t2\n2\t0\n0\t2\n"),
        write("vertices", "0\torg.z\n1\tcom.a.www\n2\tcom.a\n"),
    )
    linkkit("compress", rows, "-o", "g")
    for command in ("export", "td-indegree", "domains"):
        assert (
            linkkit(command, "g.graph", "--vertices", vertices).raw
            == linkkit(command, rows, "--vertices", vertices).raw
        )
    assert "node 1" in linkkit("export", "g.graph", "--vertices", write("few", "0\torg.z\n"), status=1).err
    assert "linkkit export" in linkkit("ingest", "g.graph", "--into", "s.lk", status=1).err


@pytest.mark.parametrize("bad_row", ["x\n", "x\t\n"])
def test_a_flood_of_bad_rows_is_refused_within_the_budget(linkkit, bad_row):
    rows = write("bad.tsv", url_edges("ab") * 10_000 + bad_row * 60_000)
    tracemalloc.start()
    try:
        assert "rows are bad" in linkkit("info", rows, "--memory", "16M", status=1).err
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
