import random
import re
from collections import Counter

import pytest

from linkkit import api
from linkkit.api.anchors import anchors
from linkkit.resolve import facts
from tests.graphs import url, url_edges, write


def rows(*links, header="source\ttarget\tanchor"):
    return write(
        "links.tsv", "".join([f"{header}\n", *(f"{url(a)}\t{url(b)}\t{rest}\n" for (a, b), rest in links)])
    )


def counted(result):
    return [(node[7], text, float(count)) for node, text, count in result.rows]


def test_a_page_counts_once_for_each_text(linkkit):
    graph = rows(
        ("ac", "Home"),
        ("ac", " Home"),
        ("ac", "Start  here"),
        ("bc", "Home"),
        ("ca", "back"),
        ("ba", ""),
        ("cc", "me"),
    )
    assert counted(linkkit("anchors", graph)) == [("c", "Home", 2), ("a", "back", 1), ("c", "Start here", 1)]
    assert counted(linkkit("anchors", graph, "--weighted", "-n", 1)) == [("c", "Home", 3)]
    assert ("c", "me", 1) in counted(linkkit("anchors", graph, "--keep-self-links"))


def test_words(linkkit):
    graph = rows(("ac", "Café, CAFÉ & tea"), ("bc", "Tea"), ("dc", "»"))
    assert counted(linkkit("anchors", graph, "--words")) == [("c", "café", 2), ("c", "tea", 2)]


def test_only_links_in_force_count_and_redirects_are_folded(linkkit):
    graph = rows(
        ("ar", "old\t\t2024-01-01\t200"), ("ar", "new\t\t2024-02-01\t200"), ("bt", "new\t\t2024-02-01\t200"),
        ("ct", "paid\tsponsored\t2024-02-01\t200"), ("rt", "\t\t2024-02-01\t301"),
        header="source\ttarget\tanchor\trel\tfetched_at\tfetch_status",
    )  # fmt: skip
    assert counted(linkkit("anchors", graph, "HTTP://R.example")) == [("t", "new", 2)]


def test_named_nodes(linkkit):
    graph = rows(("ab", "one"), ("ac", "two"))
    result = linkkit("anchors", graph, url("c"), url("z"), url("a"))
    assert counted(result) == [("c", "two", 1)] and "is not a node" in result.err
    assert url("z") in linkkit("anchors", graph, url("z"), status=1).err
    assert linkkit("anchors", graph, url("a"), "--header").lines == ["node\ttext\tcount"]
    assert linkkit("anchors", graph, url("c"), "--level", "host").rows == [["c.example", "two", "1"]]


def test_text_stays_text(linkkit):
    graph = rows(("ab", "=cmd()"), ("ac", "\x1b[2J"))
    assert linkkit("anchors", graph, "--format", "csv").lines[0] == f"{url('b')},'=cmd(),1"
    assert linkkit("anchors", graph).rows[1][1] == "\\x1b[2J"


def test_a_graph_without_anchor_text_says_how_to_get_it(linkkit):
    assert "column named anchor" in linkkit("anchors", write("plain.tsv", url_edges("ab")), status=1).err
    linkkit("ingest", rows(("ab", "lost")), "--into", "s.lk")
    assert "--anchors" in linkkit("anchors", "s.lk", status=1).err
    linkkit("ingest", rows(("cb", "kept")), "--into", "s.lk", "--anchors")
    result = linkkit("anchors", "s.lk")
    assert counted(result) == [("b", "kept", 1)] and "without --anchors" in result.err


@pytest.mark.parametrize("seed", range(8))
def test_against_a_plain_count(linkkit, monkeypatch, seed):
    monkeypatch.setitem(facts.BLOCK_ROWS, "links", 7)
    rng, words, weighted = random.Random(seed), seed % 2 == 1, seed % 4 > 1
    links = [
        ("".join(rng.sample("abcde", 2)), " ".join(rng.choices(["x", "X", "y-z"], k=rng.randint(1, 2))))
        for _ in range(80)
    ]
    expected = Counter(
        (url(pair[1]), part)
        for pair, text in (links if weighted else set(links))
        for part in (re.findall(r"\w+", text.lower()) if words else [text])
    )
    table = anchors(rows(*links), options=api.GraphOptions(weighted=weighted), words=words).to_table()
    found = [((row["node"], row["text"]), row["count"]) for row in table.to_pylist()]
    assert found == sorted(expected.items(), key=lambda item: (-item[1], item[0]))
