"""`linkkit compare`, for graphs and for files of scores."""

import random
from itertools import combinations
from math import sqrt

import pytest

from linkkit import api, indegree, load, pagerank
from tests.graphs import SAMPLES, edges, url, url_edges, write

BEFORE, AFTER = "ab bc ca da ea ze", "ab bc cd da ed ad fd"


def score_file(name, scores, header=""):
    return write(name, header + "".join(f"{node}\t{score}\n" for node, score in scores.items()))


def plain_tau(first, second):
    def signs(scores):
        shared = sorted(first.keys() & second.keys())
        return [(scores[a] > scores[b]) - (scores[a] < scores[b]) for a, b in combinations(shared, 2)]

    x, y = signs(first), signs(second)
    return sum(a * b for a, b in zip(x, y, strict=True)) / sqrt(sum(map(abs, x)) * sum(map(abs, y)))


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_agree_with_their_definitions(linkkit, seed):
    rng = random.Random(seed)
    old, new = ({f"n{n}": rng.randrange(-2, 9) / 4 for n in rng.sample(range(10, 60), 40)} for _ in "ab")
    found = linkkit(
        "compare", score_file("a", old), score_file("b", new), "--top", 10, "-n", 99, "--json"
    ).json

    def best(scores):
        return set(sorted(scores, key=lambda node: (-scores[node], node))[:10])

    def rank(scores, node):
        return 1 + sum(score > scores[node] for score in scores.values())

    assert found["kendall_tau"] == pytest.approx(plain_tau(old, new))
    assert found["top_overlap"] == len(best(old) & best(new)) / 10
    assert (found["added"], found["removed"]) == (len(new.keys() - old), len(old.keys() - new))
    moves = {node: (old[node], new[node], rank(old, node), rank(new, node)) for node in old.keys() & new}
    assert {
        row["node"]: (row["before"], row["after"], row["rank_before"], row["rank_after"])
        for row in found["movers"]
    } == {node: move for node, move in moves.items() if move[0] != move[1] or move[2] != move[3]}


@pytest.mark.parametrize("score", ["pagerank", "indegree", "hits"])
@pytest.mark.parametrize("extension", ["tsv", "csv", "parquet", "jsonl"])
@pytest.mark.parametrize(
    "spell", [url_edges, lambda pairs: edges(pairs.translate(str.maketrans("abcdefz", "1234567")))]
)
def test_two_graphs_compare_as_their_files_of_scores_do(linkkit, spell, extension, score):
    for name, pairs in ("a", BEFORE), ("b", AFTER):
        linkkit(score, write(name, spell(pairs)), "-o", f"{name}.{extension}")
    expected = linkkit("compare", "a", "b", "--score", score, "--json").json
    assert (expected["added"], expected["removed"]) == (1, 1) and expected["movers"]
    assert linkkit("compare", f"a.{extension}", f"b.{extension}", "--json").json == expected
    assert linkkit("compare", f"a.{extension}", "b", "--score", score, "--json").json == expected


def test_the_page_that_gains_links_is_the_first_mover(linkkit):
    write("a", url_edges(BEFORE))
    found = linkkit("compare", "a", "-", "--json", stdin=url_edges(f"{BEFORE} ad bd cd")).json
    assert found["movers"][0]["node"] == url("d") and found["movers"][0]["change"] > 0


def test_a_crawl_does_not_differ_from_its_store_or_its_table_of_pages(linkkit):
    crawl = SAMPLES / "crawl.tsv.gz"
    linkkit("ingest", crawl, "--into", "crawl.lk")
    linkkit("pages", crawl, "--header", "-o", "pages.csv")
    for other in "crawl.lk", "pages.csv":
        found = linkkit("compare", crawl, other, "--json").json
        assert [found[name] for name in ("kendall_tau", "top_overlap", "added", "removed", "movers")] == [
            1,
            1,
            0,
            0,
            [],
        ]


def test_whole_numbers_beside_ids_are_scores_only_by_a_header_their_order_or_an_option(linkkit):
    cycle = {1: 2, 2: 4, 4: 1}
    score_file("plain", cycle)
    score_file("headed", cycle, "node\tscore\n")
    assert linkkit("compare", "plain", "plain", "--json").json["kendall_tau"] is None  # all PageRanks are 1/3
    assert linkkit("compare", "headed", "headed", "--json").json["kendall_tau"] == 1
    assert linkkit("compare", "plain", "plain", "--read-as", "scores", "--json").json["kendall_tau"] == 1


def test_urls_match_in_any_spelling_and_the_summary_and_lists_are_tables(linkkit):
    score_file("a", {"HTTP://A.example": 0.5, url("b"): 0.25})
    score_file("b", {url("a"): 0.25, url("c"): 0.25, url("d"): 0.5})
    assert ["shared", "1"] in linkkit("compare", "a", "b").rows
    assert linkkit("compare", "a", "b", "--list", "added").lines == [url("d"), url("c")]


def test_rankings_with_nothing_in_common_give_a_warning(linkkit):
    result = linkkit("compare", score_file("a", {"x": 0.5}), score_file("b", {"y": 0.5}), "--json")
    assert (result.json["kendall_tau"], result.json["top_overlap"]) == (None, 0) and "in common" in result.err


def test_faults_are_refused_with_their_cause(linkkit):
    score_file("good", {url("a"): 0.5, url("b"): 0.25})
    write("twice", "x\t0.5\nx\t0.25\n")
    write("damaged", "".join(f"{url('a')}{number}\t0.5\n" for number in range(9)) + f"{url('b')}\toops\n")
    assert "another score" in linkkit("compare", "good", "twice", status=1).err
    assert "line 10" in linkkit("compare", "good", "damaged", status=1).err
    assert "missing.tsv" in linkkit("compare", "good", "missing.tsv", status=1).err
    assert "scores already" in linkkit("compare", "good", "good", "--score", "hits", status=2).err


def test_graphs_and_scores_are_compared_from_python():
    graph = load([tuple(pair) for pair in BEFORE.split()])
    assert api.compare(graph, pagerank(graph)).kendall_tau == 1
    comparison = api.compare(pagerank(graph), indegree(graph))
    assert 0 < comparison.kendall_tau < 1 and "Kendall's tau" in repr(comparison)
    assert list(comparison.to_pandas())[:3] == ["node", "before", "after"]


def test_whole_numbers_in_no_order_are_read_as_the_other_side_is(linkkit):
    rising, falling = score_file("a.tsv", {1: 5, 2: 7, 3: 9}), score_file("b.tsv", {1: 9, 2: 7, 3: 5})
    assert linkkit("compare", rising, falling, "--json").json["kendall_tau"] == -1
    assert linkkit("compare", rising, write("links.tsv", "1 5\n1 7\n"), "--json").json["removed"] == 3
