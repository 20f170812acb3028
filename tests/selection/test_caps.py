import json
from collections import Counter
from pathlib import Path

import pytest

from tests import twin
from tests.graphs import url_edges, write

SCORED = {
    f"http://{host}.example/{score}": score
    for host, scores in {"x": [9, 8, 7], "y": [2, 1]}.items()
    for score in scores
}


@pytest.fixture
def select(linkkit):
    def by_scores(*options, scored=SCORED, status=0):
        write("scores.tsv", "".join(f"{page}\t{score}\n" for page, score in scored.items()))
        graph = write("graph.tsv", "".join(f"{page}\t\n" for page in scored))
        return linkkit(
            "select", graph, "--policy", "scores", "--scores", "scores.tsv", *options, status=status
        )

    return by_scores


def tails(result):
    return "".join(line[-1] for line in result.lines)


def per_domain(result):
    return Counter(twin.domain(line)[0] for line in result.lines)


def test_a_cap_lets_lesser_domains_in(select):
    assert tails(select("-n", 4, "--domain-cap", 2)) == "9821"


def test_a_caps_file_overrides_the_options(select):
    assert tails(select("-n", 4, "--domain-cap", 2, "--caps", write("caps", "X.example\t0\n"))) == "21"
    assert (
        tails(select("--domain-cap", 1, "--caps", write("caps", "domain,cap\nx.example,3\nz.example,1\n")))
        == "9872"
    )
    assert tails(select("--caps", write("caps", "y.example\t1\n"))) == "9872"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("www.x.example\t1", "cap x.example"),
        ("x.example\t-1", "negative"),
        ("x.example\t1.5", "whole"),
        ("x.example/a\t1", "not a domain"),
    ],
)
def test_a_cap_that_could_not_hold_is_an_error(select, row, cause):
    message = select("--caps", write("caps", f"y.example\t1\n{row}\n"), status=1).err
    assert "caps, line 2" in message and cause in message


def test_exclusions_go_before_caps_are_counted(select):
    assert (
        tails(select("-n", 4, "--domain-cap", 2, "--exclude", write("out", "http://x.example/9\n"))) == "8721"
    )


def test_a_cap_of_zero_selects_nothing_and_warns(select):
    result = select("--domain-cap", 0, "-o", write("fetch.txt", "yesterday\n"))
    assert "empty (5 domain cap)" in result.err
    assert Path("fetch.txt").read_text() == ""


def test_the_report_shows_what_bound(select):
    calendar = {f"http://trap.example/{day}": 9 for day in range(100)} | {
        f"http://y.example/{n}": 1 for n in range(3)
    }
    assert per_domain(select("-n", 5, "--domain-cap", 2, "--report", "r.json", scored=calendar)) == {
        "t": 2,
        "y": 2,
    }
    report = json.loads(Path("r.json").read_text())
    assert (report["selected"], report["short"], report["reasons"]["domain_cap"]) == (4, 1, 99)
    assert report["caps_that_bound"][0] == {"domain": "trap.example", "cap": 2, "turned_away": 98}
    assert sum(report["reasons"].values()) == report["nodes"] == 103

    select("-n", 5, "--report", "r.json", scored=calendar)
    tie = json.loads(Path("r.json").read_text())["tie_at_cut"]
    assert tie == {"score": 9, "selected": 5, "left_out": 95, "left_out_by_hash": 95}


def test_a_host_or_domain_score_stands_for_its_pages(linkkit):
    pages = ["http://x.example/own", "http://www.x.example/", "http://x.example/", "http://y.example/"]
    scores = write("scores", "http://x.example/own\t9\nx.example\t3\nwww.x.example\t5\n")
    rows = "".join(f"{page}\t\n" for page in pages)
    result = linkkit("select", "--policy", "scores", "--scores", scores, "--format", "tsv", stdin=rows)
    assert list(result.scores.items()) == list(zip(pages, [9, 5, 3, 0], strict=True))
    write("scores", "z.example\t1\n")
    assert (
        "z.example" in linkkit("select", "--policy", "scores", "--scores", scores, stdin=rows, status=1).err
    )


@pytest.fixture
def three_sites():
    """Each has 40 pages. Two domains link to a, one to b, and none to c."""
    pages = "".join(
        f"http://{site}.example/\thttp://{site}.example/{n}\n" for site in "abc" for n in range(39)
    )
    return pages + url_edges("ba ca ab")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["linking-domains"], (20, 10, 10)),
        (["linking-domains", "--cap-floor", 1, "--cap-scale", 2.5], (5, 2, 1)),
        (["linking-domains", "--domain-cap", 7], (7, 7, 7)),
        (["clicked-urls", "--clicks", "clicks", "--cap-floor", 1], (1, 1, 20)),
        (["pagerank", "-n", 200, "--cap-floor", 0, "--domain-cap", 30], (30, 30, 10)),
        (["harmonic", "-n", 35, "--cap-floor", 0], (20, 15, 0)),
    ],
)
def test_earned_caps(linkkit, three_sites, options, expected):
    write(
        "clicks",
        "http://c.example/1\t500\nhttp://c.example/1#x\t1\nhttp://c.example/new\t1\nhttp://a.example/\t0\n",
    )
    counts = per_domain(linkkit("select", "--cap-by", *options, stdin=three_sites))
    assert (counts["a"], counts["b"], counts["c"]) == expected


def test_domains_shows_the_trap(linkkit, three_sites):
    result = linkkit("domains", "--by", "pages-per-supporter", "--header", stdin=three_sites)
    assert result.rows[0][:6] == ["domain", "pages", "hosts", "fetched", "linking_domains", "pagerank"]
    assert [row[:5] for row in result.rows[1:]] == [
        [f"{d}.example", "40", "1", "1", n] for d, n in zip("cba", "012", strict=True)
    ]
    assert sum(float(row[5]) for row in result.rows[1:]) == pytest.approx(1)


@pytest.mark.parametrize(
    "options",
    [
        ["--policy", "bfs"], ["--policy", "scores"], ["--scores", "x"], ["--policy", "learned"],
        ["--cap-by", "pagerank"], ["--cap-by", "clicked-urls"], ["--domain-cap", "-1"], ["--damping", "nan"],
        ["--retry-after", "7"], ["--memory", "4"], ["--clicks", "x"],
    ],
)  # fmt: skip
def test_options_that_make_no_sense_are_usage_errors(linkkit, options):
    assert linkkit("select", *options, stdin=url_edges("ab"), status=2).err.count("\n") == 1
