from itertools import permutations

import numpy as np
import pytest

from linkkit.resolve.steps import chain_ends
from tests.graphs import letters, table, url, url_edges, write

TIMED = "source target fetched_at fetch_status"
STATUS = "source target fetch_status"


def links(linkkit, *arguments, **keywords):
    return letters(linkkit("export", *arguments, **keywords).lines)


def test_a_nofollow_link_does_not_count(linkkit):
    rows = (
        table("source target rel", "a b -", "b a -", "c a -") + f"{url('a')}\t{url('c')}\tnoopener NoFollow\n"
    )
    assert linkkit("pagerank", stdin=rows).raw == linkkit("pagerank", stdin=url_edges("ab ba ca")).raw
    assert links(linkkit, "--keep-nofollow", stdin=rows) == "ab ac ba ca"


def test_a_permanent_redirect_is_folded(linkkit):
    rows = table(STATUS, "a r 200", "b r 200", "t a 200", "t b 200", "r t 301")
    expected = {url("t"): 0.486486, url("a"): 0.256757, url("b"): 0.256757}
    assert linkkit("pagerank", stdin=rows).scores == pytest.approx(expected, abs=1e-6)
    assert links(linkkit, "--keep-redirects", stdin=rows) == "ar br rt ta tb"


def test_redirect_loops_are_plain_links(linkkit):
    rows = table(STATUS, "r s 301", "s r 301", f"p {url('p')}#x 301", "q r 301", "a q 200")
    assert sorted(letters(linkkit("pagerank", stdin=rows).lines).split()) == ["a", "p", "r", "s"]
    assert links(linkkit, stdin=rows) == "ar rs sr"


def test_a_long_chain_ends_where_it_should():
    pages = np.arange(100_000)
    assert set(chain_ends(pages, pages + 1)) == {100_000}


def test_side_files_are_normalised_and_folded(linkkit):
    rows = table(STATUS, "a r 200", "t b 200", "r t 301")
    seeds = write("seeds.txt", "HTTP://R.example:80#top\n")
    assert letters(linkkit("select", "--policy", "bfs", "--seeds", seeds, stdin=rows).lines) == "t b"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_newest_fetch_stands_in_any_ingest_order(linkkit, order):
    days = [
        table(TIMED, "a b 2024-01-01 200", "a c 2024-01-01 200"),
        table(TIMED, "a c 2024-01-02 200", "a d 2024-01-02 200"),
        table(TIMED, "a - 2024-01-03 200"),
    ]
    for count, day in enumerate(order, 1):
        linkkit("ingest", "--into", "s.lk", stdin=days[day])
        assert links(linkkit, "s.lk") == ["ab ac", "ac ad", ""][max(order[:count])]
    assert linkkit("info", "s.lk", "--json").json["nodes"] == 1


def test_rows_within_a_minute_are_one_fetch(linkkit):
    stamps = {"b": "11:59:01", "c": "12:00:00", "d": "12:00:01", "e": "12:00:02"}
    rows = table(TIMED, *(f"a {target} 2024-01-01T{time} 200" for target, time in stamps.items()))
    assert links(linkkit, stdin=rows) == "ac ad ae"


@pytest.mark.parametrize(
    ("status", "left"), [(404, ""), (410, ""), (500, "ab"), (403, "ab"), (304, "ab"), (301, "ab")]
)
def test_only_gone_pages_lose_their_links(linkkit, status, left):
    assert links(linkkit, stdin=table(TIMED, "a b 2024-01-01 200", f"a - 2024-01-02 {status}")) == left


def test_a_crawl_log_changes_no_links(linkkit):
    fields = "- - text/html #001 20240101120200000+10 sha1:AAAA - -"
    log = f"2024-01-01T12:02:00.000Z   200        512 {url('a')} {fields}\n"
    linkkit("ingest", "--into", "s.lk", stdin=table(TIMED, "a b 2024-01-01T12:00:00 200"))
    linkkit("ingest", write("crawl.log", log), "--into", "s.lk")
    assert links(linkkit, "s.lk") == "ab"


def test_rows_with_no_time_add_up_until_a_timed_fetch(linkkit):
    for pair in ("ab", "ac"):
        linkkit("ingest", "--into", "s.lk", stdin=url_edges(pair))
    assert links(linkkit, "s.lk") == "ab ac"
    linkkit("ingest", "--into", "s.lk", "--fetched-at", "2024-01-01", stdin=url_edges("ad"))
    assert links(linkkit, "s.lk") == "ad"

    assert "--fetched-at" in linkkit("ingest", "--into", "s.lk", stdin=url_edges("ae"), status=1).err
    assert linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab")).err == ""  # a rerun is no loss
    assert links(linkkit, "s.lk") == "ad"


def test_links_survive_deduplication_past_32_bits(linkkit):
    count = 70_000
    rows = "".join(f"{node}\t{(node * 7 + 1) % count}\n" for node in range(count)) * 2
    facts = linkkit("info", "--json", "--keep-self-links", stdin=rows).json
    assert (facts["nodes"], facts["links"]) == (count, count)
