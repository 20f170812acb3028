"""After `forget`, no byte of the URLs is in the store, and the rest is as if they had never been there."""

import gzip
import json
import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.graphs import edges, url_edges, write

PAGE = "https://a.com/people/zq-secret"


def everything(store="s.lk"):
    """All that the store holds, with its Parquet files decoded."""
    found = []
    for path in filter(Path.is_file, Path(store).rglob("*")):
        is_table = path.suffix == ".parquet"
        found.append(str(pq.read_table(path).to_pylist()).encode() if is_table else path.read_bytes())
    return b"\n".join(found).lower()


def response(url, body, kind="text/html"):
    block = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n{body}".encode()
    head = (
        f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\nWARC-Date: 2024-01-01T00:00:00Z\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return gzip.compress(head.encode() + block + b"\r\n\r\n")


def ingest(linkkit, *rows):
    lines = "".join(json.dumps({"source": "https://b.com/", **row}) + "\n" for row in rows)
    linkkit("ingest", "--into", "s.lk", "--anchors", "--fetched-at", "2024-01-01", stdin=lines)


@pytest.mark.parametrize("rule", [PAGE, f"{PAGE}?gclid=1", "https://a.com/people/*", "re:zq-s", "a.com"])
def test_no_byte_stays_anywhere(linkkit, rule):
    ingest(
        linkkit,
        {"source": PAGE, "target": "https://c.com/", "anchor": "", "canonical": None},
        {"target": f"{PAGE}?utm_source=x"},
        {"target": PAGE.replace("/people", "/%70eople")},
        {"target": f"https://web.archive.org/web/2020/{PAGE}"},
        {"target": "https://c.com/out?to=https%3A%2F%2Fa.com%2Fpeople%2Fzq-secret&from=b"},
        {"target": "https://c.com/1", "anchor": f"see ({PAGE})."},
        {"target": "https://c.com/2", "anchor": "a.com/people/zq-secret"},
        {"target": "https://c.com/3", "anchor": "c.com, which stays"},
        {"source": "https://d.com/", "target": "https://c.com/", "canonical": PAGE},
        {"source": PAGE, "target": "http://["},
        {"source": "https://stays.com/", "target": "http://["},
    )
    robots = f"User-agent: * # not {PAGE}\nDisallow: /people/zq-secret\nDisallow: /tmp\nSitemap: {PAGE}\n"
    Path("r.warc.gz").write_bytes(response("https://a.com/robots.txt", robots, "text/plain"))
    linkkit("ingest", "r.warc.gz", "--seeds", write("seeds", PAGE), "--into", "s.lk")
    for number in range(7):
        ingest(linkkit, {"source": f"https://e.com/{number}", "target": PAGE})
    linkkit("compact", "s.lk")
    linkkit("pagerank", "s.lk", "--keep-duplicates")

    counts = linkkit("forget", "s.lk", rule, "--json").json
    assert b"zq-secret" in everything() and (counts["anchors"], counts["rejects"]) == (2, 1)
    assert linkkit("forget", "s.lk", rule, "--json", "--yes").json == counts
    assert b"secret" not in everything() and (rule == "a.com" or b"disallow: /tmp" in everything())
    assert linkkit("export", "s.lk").rows == [
        *(["https://b.com/", f"https://c.com/{number}"] for number in (1, 2, 3)),
        ["https://d.com/", "https://c.com/"],
    ]
    assert [row[1] for row in linkkit("anchors", "s.lk").rows] == ["c.com, which stays"]
    assert len(linkkit("info", "s.lk", "--rejects").rows) == 1
    assert not any(linkkit("forget", "s.lk", rule, "--json").json.values())
    linkkit("undo", "s.lk", 9)
    assert linkkit("verify", "s.lk").err == ""


def test_what_robots_txt_forbade_stays_forbidden(linkkit):
    robots = response("https://a.com/robots.txt", "User-agent: *\nDisallow: /people/zq-secret", "text/plain")
    linkkit("ingest", "--into", "s.lk", stdin=robots)
    ingest(linkkit, {"target": f"{PAGE}/cv"}, {"target": "https://a.com/people/ann"})
    assert linkkit("forget", "s.lk", PAGE, "--yes", "--json").json["robots_files"] == 1
    assert sorted(linkkit("select", "s.lk").lines) == ["https://a.com/people/ann", "https://b.com/"]


def test_a_redirect_to_a_forgotten_page_leads_nowhere(linkkit):
    ingest(
        linkkit,
        {"target": "https://c.com/old"},
        {"source": "https://c.com/old", "target": PAGE, "status": 301},
    )
    linkkit("forget", "s.lk", PAGE, "--yes")
    assert b"secret" not in everything() and "https://b.com/" in linkkit("select", "s.lk").lines


@pytest.mark.parametrize(
    ("rows", "rule", "rest"),
    [(edges("ab bc ca"), "b", edges("ca")), ("www.a.com\tb.com\nb.com\tc.com\n", "a.com", "b.com\tc.com\n")],
)
def test_stores_of_names_and_hosts(linkkit, rows, rule, rest):
    linkkit("ingest", "--into", "s.lk", stdin=rows)
    linkkit("forget", "s.lk", rule, "--yes")
    assert linkkit("export", "s.lk").out == rest


def test_forgetting_everything_leaves_an_empty_store_that_skips_the_same_input(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    linkkit("forget", "s.lk", "*.example", "--yes")
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    assert linkkit("info", "s.lk", "--json").json["nodes"] == 0
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("cd"))
    assert linkkit("export", "s.lk").out == url_edges("cd")


def test_nothing_changes_without_yes_a_sound_rule_or_a_store_without_strays(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    before = set(os.listdir("s.lk/facts"))
    assert "--yes" in linkkit("forget", "s.lk", "a.example").err
    assert "*.com" in linkkit("forget", "s.lk", "com", "--yes", status=1).err
    linkkit("forget", "s.lk", "", "--yes", status=2)
    linkkit("forget", "s.lk", "z.example", "--yes")
    write("s.lk/facts/old.parquet", "a.example")
    assert "facts/old.parquet" in linkkit("forget", "s.lk", "a.example", "--yes", status=1).err
    assert set(os.listdir("s.lk/facts")) == before | {"old.parquet"}
