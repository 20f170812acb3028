import math
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from linkkit.api import JudgeOptions, evaluate
from linkkit.evaluate.compare import bootstrap_interval
from tests.graphs import SAMPLES, edges, url, url_edges


def write(name, text):
    Path(name).write_text(text)
    return name


def pages(name, letters):
    return write(name, "".join(f"{url(letter)}\n" for letter in letters))


def qrels(*rows):
    return write("qrels", "".join(f"{query} 0 {url(letter)} {grade}\n" for query, letter, grade in rows))


def test_max_ndcg_by_hand(linkkit):
    judged = qrels("1a4", "1b2", "1c1", "2d1", "3e0", ("3", "f", -2))
    (row,) = linkkit("evaluate", pages("s", "bcez"), "--judgments", judged, "--json").json
    first_query = (7 + 3 / math.log2(3)) / (31 + 7 / math.log2(3) + 3 / 2)
    assert row["max_ndcg"] == approx((first_query + 0) / 2)
    assert (row["size"], row["click_utility"], row["rank_mass"]) == (4, None, None)


def test_depth_and_gains(linkkit):
    arguments = ("--judgments", qrels("1a5", "1b1", "1c1"), "-k", 1, "--gains", "0,1,2,3,4,10", "--json")
    assert linkkit("evaluate", pages("s", "bc"), *arguments).json[0]["max_ndcg"] == approx(0.1)


def plain_max_ndcg(judgments, selected, k):
    grades = {}
    for query, page, grade in judgments:
        of_query = grades.setdefault(query, {})
        of_query[page] = max(grade, of_query.get(page, 0))

    def dcg(values):
        best = sorted(values, reverse=True)[:k]
        return sum((0, 3, 7, 15, 31)[grade] / math.log(2 + place) for place, grade in enumerate(best))

    ratios = [
        dcg(grade for page, grade in of_query.items() if page in selected) / dcg(of_query.values())
        for of_query in grades.values()
        if any(of_query.values())
    ]
    return sum(ratios) / len(ratios)


PAGE = st.sampled_from("abcdefghij")


@given(
    st.lists(st.tuples(st.sampled_from("qrs"), PAGE, st.integers(-2, 4)), max_size=40),
    st.lists(PAGE),
    st.integers(1, 6),
)
def test_max_ndcg_is_the_plain_one(judgments, selected, k):
    judgments = [*judgments, ("q", "a", 1)]
    (row,) = evaluate([selected], JudgeOptions(judgments, k=k)).to_pylist()
    assert row["max_ndcg"] == approx(plain_max_ndcg(judgments, selected, k))
    assert row["size"] == len(set(selected))


@pytest.mark.parametrize(
    "text",
    [
        "red shoes\t{a}\t2\nred shoes\t{b}\t1\n",
        "Grade,URL,Query\r\n2,{a},red shoes\r\n1,{b},red shoes\r\n",
        "\ufeffqid;docno;relevance\n7;{a};2\n7;{b};1\n",
        "7\tQ0\t{a}\t2\n7\tQ0\t{b}\t1\n",
        '{{"query": 7, "url": "{a}", "grade": 2}}\n{{"query": 7, "url": "{b}", "grade": 1}}\n',
    ],
)
def test_layouts_of_judgments(linkkit, text):
    judged = write("j", text.format(a=url("a"), b=url("b")))
    (row,) = linkkit("evaluate", pages("s", "a"), "--judgments", judged, "--json").json
    assert row["max_ndcg"] == approx(7 / (7 + 3 / math.log2(3)))


def test_urls_are_normalised_alike_without_a_graph(linkkit):
    selection = write("s", "HTTP://A.example:80/#top\nhttp://a.example\nhttp://b.example/X\n")
    clicks = write("c", "http://a.example/x/..\t5\nhttp://A.EXAMPLE/\t2\nhttp://b.example/x\t100\n")
    (row,) = linkkit("evaluate", selection, "--clicks", clicks, "--json").json
    assert (row["size"], row["click_utility"]) == (2, 7)


def test_hosts_ignore_case_and_names_do_not():
    hosts = evaluate([["A.example.com"]], JudgeOptions(clicks={"a.EXAMPLE.com": 3}))
    names = evaluate([["Bede", "x"]], JudgeOptions(clicks={"bede": 3, "x": 1}))
    assert (hosts["click_utility"].to_pylist(), names["click_utility"].to_pylist()) == ([3], [1])


def test_redirects_fold_as_in_the_graph(linkkit):
    rows = f"source\ttarget\tfetch_status\n{url('a')}\t{url('r')}\t200\n{url('r')}\t{url('t')}\t301\n"
    clicks = write("c", f"{url('r')}\t5\n{url('t')}\t1\n")
    files = ("--graph", write("g", rows), "--clicks", clicks, "--judgments", qrels("1r2", "1t1"))
    result = linkkit("evaluate", pages("t", "t"), pages("both", "rt"), *files, "--json")
    assert [(row["size"], row["click_utility"], row["max_ndcg"]) for row in result.json] == [(1, 6, 1)] * 2
    assert not result.err


def test_rank_mass_and_top_coverage(linkkit):
    graph = write("g", url_edges("ab ba ca"))
    selections = pages("s", "ac"), pages("all", "abcz"), pages("none", "")
    some, everything, none = linkkit("evaluate", *selections, "--graph", graph, "--json").json
    assert (some["rank_mass"], some["top_coverage"]) == (approx(0.536486, abs=1e-6), 0.5)
    assert (everything["rank_mass"], everything["top_coverage"]) == (approx(1), 1)
    assert (none["size"], none["rank_mass"], none["top_coverage"]) == (0, 0, None)


def test_any_tied_page_fills_the_last_places_of_the_top(linkkit):
    selections = pages("1", "ab"), pages("2", "ad"), pages("3", "bc")
    rows = linkkit("evaluate", *selections, "--graph", write("g", url_edges("ba ca da")), "--json").json
    assert [row["top_coverage"] for row in rows] == [1, 1, 0.5]


def test_pages_outside_the_graph_are_counted_and_still_count(linkkit):
    clicks = write("c", f"{url('a')}\t1\n{url('y')}\t2\n{url('y')}\t4\n")
    files = (
        "--graph",
        write("g", url_edges("ab")),
        "--clicks",
        clicks,
        "--judgments",
        qrels("1a1", "2x1", "2z0"),
    )
    result = linkkit("evaluate", pages("s", "ay"), *files, "--json")
    (row,) = result.json
    assert (row["unmatched_selected"], row["unmatched_judged"], row["unmatched_clicked"]) == (1, 2, 1)
    assert (row["max_ndcg"], row["click_utility"]) == (0.5, 7)
    assert "qrels, line 2: 2 of its 3 judged pages are not in the graph" in result.err


@pytest.mark.parametrize("header", [(), ("--header",)])
@pytest.mark.parametrize(
    ("graph", "format"),
    [
        *product([url_edges("ab ba ca da")], ["nutch", "heritrix"]),
        *product(
            [url_edges("ab ba ca da"), edges("ab ba ca da"), edges("12 21 31 41")],
            ["urls", "tsv", "csv", "jsonl", "parquet"],
        ),
    ],
)
def test_reads_whatever_select_writes(linkkit, format, header, graph):
    linkkit("select", write("g", graph), "-n", 2, "--format", format, *header, "-o", "s")
    result = linkkit("evaluate", "s", "--graph", "g", "--json")
    assert (result.json[0]["size"], result.json[0]["top_coverage"], result.err) == (2, 1, "")


def test_differences_are_paired_with_the_first(linkkit):
    judged = qrels(*((query, letter, 1) for query, letter in enumerate("abcdefghij")))
    selections = pages("1", "ab"), pages("2", "ab"), pages("3", "abcdefgh"), pages("4", "bc")
    first, same, better, other = linkkit("evaluate", *selections, "--judgments", judged, "--json").json
    assert first["max_ndcg_difference"] is None
    assert (same["max_ndcg_difference"], same["difference_low"], same["difference_high"]) == (0, 0, 0)
    assert (better["max_ndcg_difference"], better["difference_low"], better["difference_high"]) == (
        0.6,
        0.3,
        0.9,
    )
    assert other["difference_low"] < 0 < other["difference_high"]


def test_the_interval_is_scipys():
    from scipy.stats import bootstrap

    values = np.random.default_rng(1).exponential(size=300)
    expected = bootstrap((values,), np.mean, method="percentile", random_state=2).confidence_interval
    assert bootstrap_interval(values, 0) == approx(tuple(expected), abs=0.01)


def test_row_order_does_not_matter(linkkit):
    header, *rows = (SAMPLES / "judgments.tsv").read_text().splitlines(keepends=True)[1:]
    urls = sorted({row.split("\t")[1] + "\n" for row in rows})
    selections = write("1", "".join(urls[::2])), write("2", "".join(urls[::3]))
    forwards = linkkit("evaluate", *selections, "--judgments", write("j", "".join([header, *rows])))
    backwards = linkkit("evaluate", *selections, "--judgments", write("j", "".join([header, *rows[::-1]])))
    assert forwards.raw == backwards.raw


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0 {a} 1\n1 0 {a} 7\n", "j, line 2: grade 7 is unknown; use whole numbers up to 4"),
        ("1 0 {a} 1.5\n", "j, line 1: grade 1.5 is unknown"),
        ("query\tpage\tgrade\nq\t{a}\t1\nq\t{a}\tgreat\n", "j, line 3: the grade 'great'"),
        ("1 0 {a} 0\n", "no query has a relevant page"),
        ("", "it holds no judgments"),
        ("1 0 http://z.example/ 1\n", "none of its judged pages, such as 'http://z.example/', matches"),
    ],
)
def test_bad_judgments(linkkit, text, message):
    files = "--judgments", write("j", text.format(a=url("a"))), "--graph", write("g", url_edges("ab"))
    result = linkkit("evaluate", pages("s", "a"), *files, status=1)
    assert message in result.err and result.err.count("\n") == 1 and not result.out


def test_judgments_that_match_no_selection(linkkit):
    result = linkkit("evaluate", pages("s", "a"), "--judgments", qrels("1z1"), "--json")
    assert result.json[0]["max_ndcg"] == 0 and "matches a page of any selection" in result.err
    result = linkkit("evaluate", "s", "--judgments", write("j", "1 0 clueweb12-01 1\n"), status=1)
    assert "j, line 1: 'clueweb12-01' is not an http or https URL" in result.err


@pytest.mark.parametrize(
    "arguments",
    [
        ("-", "-"),
        ("s", "--level", "host"),
        ("s", "-k", "5"),
        ("s", "--judgments", "s", "--gains", "0,x"),
        ("s", "--judgments", "s", "--gains", "0,-1"),
        ("s", "--judgments", "s", "--gains", "0,nan"),
    ],
)
def test_bad_usage(linkkit, arguments):
    pages("s", "a")
    assert not linkkit("evaluate", *arguments, status=2).out


def test_trec(linkkit, public_data):
    judged = public_data / "trec" / "qrels.web.201-250.txt"
    documents = [line.split()[2] for line in judged.read_text().splitlines()]
    selection = "".join(f"{document}\n" for document in documents if document.endswith("7"))
    (row,) = linkkit("evaluate", "-", "--judgments", judged, "--json", stdin=selection).json
    assert (row["size"], row["max_ndcg"]) == (1466, approx(0.472810, abs=1e-6))


def test_wikispeedia(linkkit, public_data):
    graph, clicks = (public_data / "wikispeedia" / name for name in ("links.tsv.gz", "clicks.tsv"))
    linkkit("select", graph, "-n", 500, "-o", "top")
    (row,) = linkkit("evaluate", "top", "--graph", graph, "--clicks", clicks, "--json").json
    assert (row["click_utility"], row["rank_mass"]) == (58665, approx(0.527247, abs=1e-6))


def test_a_narrow_terminal_loses_no_digit(monkeypatch, capsys):
    from linkkit.cli.terminal import show_whole

    monkeypatch.setenv("COLUMNS", "50")
    numbers = {f"a_long_measure_{number}": [1_000_000.25 + number] for number in range(9)}
    show_whole(pa.table({"selection": ["[b]old\x1b"], "empty": [None], **numbers}))
    shown = capsys.readouterr().out
    assert all(f"1,000,00{number}.25" in shown for number in range(9))
    assert r"[b]old\x1b" in shown and "empty" not in shown and max(map(len, shown.splitlines())) <= 50
