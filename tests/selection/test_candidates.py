import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from linkkit import api
from tests import twin
from tests.graphs import letters, table, url, url_edges, write

DAY = 86400
TIMED = "source target fetched_at fetch_status"
PRIVATE = [
    "http://2130706433/",
    "http://10.0.0.1/",
    "http://intranet/",
    "http://[::1]:8/",
    "http://db.internal./",
]


def chosen(linkkit, *arguments, **keywords):
    return "".join(sorted(letters(linkkit("select", *arguments, **keywords).lines).split()))


def days_ago(days):
    return int(time.time() - days * DAY)


def test_gone_and_nofollow_only_pages_are_out(linkkit):
    rows = table(
        "source target rel fetch_status", "a b - -", "a n ugc -", "a f nofollow -", "f - - -", "b - - 410"
    )
    assert chosen(linkkit, stdin=rows) == "af"
    assert chosen(linkkit, "--keep-nofollow", stdin=rows) == "afn"


def test_a_public_page_cannot_point_the_crawler_inwards(linkkit):
    rows = "".join(f"{url('a')}\t{target}\n" for target in PRIVATE)
    assert linkkit("select", stdin=rows).lines == [url("a")]
    allowed = linkkit("select", "--allow-host", "INTRANET", "--allow-host", "::1", "--unfetched", stdin=rows)
    assert sorted(allowed.lines) == ["http://[::1]:8/", "http://intranet/"]


@pytest.mark.parametrize("level", ["page", "host", "domain"])
def test_nor_can_a_public_redirect(linkkit, level):
    result = linkkit(
        "select", "--level", level, stdin=table("source target fetch_status", "a http://10.0.0.1/ 301")
    )
    assert result.out == "" and "private address" in result.err


def test_an_intranet_crawl_selects_its_own_pages(linkkit):
    rows = f"http://intranet/\thttp://10.0.0.1/\nhttp://intranet/\t{url('a')}\n"
    assert len(linkkit("select", stdin=rows).lines) == 3


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("HTTP://x.example#top", {"www.x.example", "a.www.x.example", "x-y.example"}),
        ("WWW.x.example", {"x.example", "a.www.x.example", "x-y.example"}),
        ("*.www.x.example", {"x.example", "x-y.example"}),
        ("x.example", {"x-y.example"}),
        ("elsewhere.example", {"x.example", "www.x.example", "a.www.x.example", "x-y.example"}),
    ],
)
def test_excludes(linkkit, entry, left):
    rows = "".join(
        f"http://{host}/\t\n" for host in ["x.example", "www.x.example", "a.www.x.example", "x-y.example"]
    )
    result = linkkit("select", "--exclude", write("out", f"{entry}\n"), stdin=rows)
    assert set(map(twin.host, result.lines)) == left


def test_an_exclude_that_means_nothing_is_an_error(linkkit):
    out = write("out", "b.example\nb.example/private\n")
    assert "out, line 2" in linkkit("select", "--exclude", out, stdin=url_edges("ab"), status=1).err


def test_unfetched_retries_only_what_may_yet_answer(linkkit):
    old, recent = days_ago(2), days_ago(0.5)
    tries = [f"b - {old} 503", f"c - {recent} 503", f"d - {old} 403", f"e - {old} 429", f"a - {old + 99} 500"]
    rows = table(TIMED, *(f"a {target} {old} 200" for target in "bcdef"), *tries)
    assert chosen(linkkit, "--unfetched", stdin=rows) == "bdef"
    assert chosen(linkkit, "--unfetched", "--retry-after", "1h", stdin=rows) == "bcdef"


def hand_out(linkkit, urls, when, *inputs):
    os.utime(write("fetch.txt", "".join(f"{page}\n" for page in urls)), (when, when))
    linkkit("ingest", *inputs, "--attempted", "fetch.txt", "--into", "s.lk")


@pytest.mark.parametrize("leaves_a_trace", [False, True])
def test_a_failing_url_waits_longer_each_time_and_frees_its_slot(linkkit, leaves_a_trace):
    linkkit("ingest", "--into", "s.lk", "--fetched-at", days_ago(30), stdin=url_edges("ad bd be"))
    picks = []
    for night in range(5):
        now = datetime.now(UTC) - timedelta(days=20 - 1.5 * night)
        (page,) = api.select(
            api.load("s.lk"), api.SelectOptions(n=1, unfetched=True, now=now)
        ).urls.to_pylist()
        picks.append(page)
        answer = write("answer.tsv", table(TIMED, f"{page} - {int(now.timestamp()) + 600} 503"))
        hand_out(linkkit, [page], now.timestamp(), *[answer] * leaves_a_trace)
    assert letters(picks) == "d d e d e"


def test_a_fetch_list_adds_no_nodes_and_its_silent_urls_are_retried(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    for _ in range(3):
        hand_out(linkkit, [url("b"), url("z")], 1_700_000_000)
    assert linkkit("info", "s.lk", "--json").json["nodes"] == 2
    assert chosen(linkkit, "s.lk", "--unfetched") == "bz"


def test_a_url_that_the_crawler_respelled_is_not_retried(linkkit):
    when = days_ago(5)
    rows = table(
        TIMED,
        f"a {url('a')}x|y {when} 200",
        f"a {url('a')}dead|end {when} 200",
        f"{url('a')}x%7Cy - {when} 200",
    )
    hand_out(linkkit, [f"{url('a')}x|y", f"{url('a')}dead|end"], when, write("rows.tsv", rows))
    assert linkkit("select", "s.lk", "--unfetched").lines == [f"{url('a')}dead|end"]


def test_refetching(linkkit):
    rows = table(TIMED, f"a n {days_ago(9)} 200", f"b - {days_ago(2)} 200", f"g - {days_ago(9)} 404")
    assert chosen(linkkit, "--refetch-after", "7d", stdin=rows) == "agn"
    assert chosen(linkkit, "--refetch-after", "7d", "--unfetched", stdin=rows) == "agn"
    assert "times" in linkkit("select", "--refetch-after", "7d", stdin=url_edges("ab"), status=1).err


def test_ties_go_by_hash_and_not_by_alphabet(linkkit):
    leaves = [f"http://x.example/{number:04d}" for number in range(1000)]
    rows = "".join(f"{url('h')}\t{leaf}\n" for leaf in leaves)
    for seed in (0, 1):
        expected = sorted(leaves, key=lambda leaf: twin.name_hash(leaf, seed), reverse=True)[:100]
        assert linkkit("select", "-n", 100, "--random-seed", seed, stdin=rows).lines == expected


def test_explain(linkkit):
    rows = table(
        "source target fetch_status", "a t -", "b t -", "c b -", "r t 301", f"a {url('t')}2 -", "g - 404"
    )
    asked = [url("r"), url("t") + "2", url("g"), "nonsense"]
    answers = linkkit("explain", "-", *asked, "--domain-cap", 1, "--json", stdin=rows).json
    assert [answer["reason"] for answer in answers] == ["selected", "domain_cap", "gone", "not_in_graph"]
    assert (answers[0]["node"], answers[0]["rank"]) == (url("t"), 1)
    assert answers[0]["strongest_inlinks"] == [url("b"), url("a")]
    assert answers[1]["domain_rank"] == 2 and "cap of 1 for t.example" in answers[1]["why"]
    assert [row[2] for row in linkkit("explain", "-", *asked[2:], stdin=rows).rows] == [
        "gone",
        "not_in_graph",
    ]
