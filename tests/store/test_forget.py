"""After `forget`, no byte of the URLs is in the store, and the rest is as if they had never been there."""

import gzip
import json
import os
import random
import uuid
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from warcio import ArchiveIterator

from linkkit import api
from linkkit.store.mentions import Matcher
from linkkit.urls.robots import forbidden
from tests.graphs import edges, url_edges, write
from tests.readers import reading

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
        f"WARC-Record-ID: <urn:uuid:{uuid.uuid5(uuid.NAMESPACE_URL, url)}>\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return gzip.compress(head.encode() + block + b"\r\n\r\n")


def ingest(linkkit, *rows):
    lines = "".join(json.dumps({"source": "https://b.com/", **row}) + "\n" for row in rows)
    linkkit("ingest", "--into", "s.lk", "--anchors", "--fetched-at", "2024-01-01", stdin=lines)


@pytest.mark.parametrize(
    "rule", [PAGE, PAGE.replace("zq", "%7aq"), "https://a.com/people/*", "re:zq-s", "a.com"]
)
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


@pytest.mark.parametrize("fault", [{"weight": "heavy"}, {"weight": {"not": "text"}}])
@pytest.mark.parametrize(
    ("nodes", "name"),
    [("url", f"{PAGE}/jürgen"), ("url", f"{PAGE}/😀"), ("url", f"{PAGE}?a=1&b=2"), ("name", "secret-jürgen")],
)
def test_a_bad_row_goes_although_json_escaped_the_name(linkkit, nodes, name, fault):
    rows = [{"target": "https://c.com/"}, {"target": name, **fault}, {"target": "https://d.com/é", **fault}]
    lines = "".join(json.dumps({"source": "https://b.com/", **row}) + "\n" for row in rows)
    linkkit("ingest", "--into", "s.lk", "--nodes", nodes, stdin=lines.replace("&", "\\u0026"))
    assert linkkit("forget", "s.lk", name, "--yes", "--json").json["rejects"] == 1
    assert b"secret" not in everything()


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


def test_a_move_stands_once_a_temporary_redirect_in_the_same_fetch_is_forgotten(linkkit):
    moved = {"source": "https://c.com/old", "target": "https://c.com/new", "fetch_status": 301}
    ingest(linkkit, {"target": "https://c.com/old"}, moved)
    without = linkkit("export", "s.lk").rows
    temporary = moved | {"target": PAGE, "fetch_status": 302, "fetched_at": "2024-01-01T00:00:20Z"}
    ingest(linkkit, temporary)
    assert ["https://b.com/", "https://c.com/old"] in linkkit("export", "s.lk").rows
    linkkit("forget", "s.lk", PAGE, "--yes")
    assert linkkit("export", "s.lk").rows == without == [["https://b.com/", "https://c.com/new"]]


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
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ef"))
    assert linkkit("info", "s.lk", "--json").json["nodes"] == 0
    assert "not kept out" in linkkit("forget", "s.lk", "c.example", "--lift", status=1).err
    linkkit("forget", "s.lk", "*.example", "--lift")
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("cd"))
    assert linkkit("export", "s.lk").out == url_edges("cd")


def test_nothing_changes_without_yes_a_sound_rule_or_a_store_without_strays(linkkit):
    linkkit("ingest", "--into", "s.lk", stdin=url_edges("ab"))
    before = set(os.listdir("s.lk/facts"))
    assert "--yes" in linkkit("forget", "s.lk", "a.example").err
    assert "*.com" in linkkit("forget", "s.lk", "com", "--yes", status=1).err
    linkkit("forget", "s.lk", "", "--yes", status=2)
    write("s.lk/facts/old.parquet", "a.example")
    assert "facts/old.parquet" in linkkit("forget", "s.lk", "a.example", "--yes", status=1).err
    assert set(os.listdir("s.lk/facts")) == before | {"old.parquet"}


def targets(linkkit):
    return {row[1] for row in linkkit("export", "s.lk", "--keep-duplicates").rows}


def test_urls_that_hold_it_go_and_those_that_only_resemble_it_are_reported(linkkit):
    holders = [
        "https://a.com/login?next=/people/zq-secret",
        "https://a.com/login?x=1&next=%2Fpeople%2Fzq-secret&y=2",
        "https://a.com/a?to=%2Flogin%3Fnext%3D%252Fpeople%252Fzq-secret",
        "https://share.com/?u=a.com/people/zq-secret",
        "https://share.com/?u=//a.com/people/zq-secret",
        "https://archive.org/web/2020/a.com/people/zq-secret",
    ]
    similar = {f"{PAGE}/cv", f"{PAGE}?tab=2", "https://sso.com/?next=/people/zq-secret"}
    others = {f"{PAGE}2", "https://a.com/login?next=/people/ann"}
    ingest(linkkit, *({"target": url} for url in (PAGE, *holders, *similar, *others)))
    assert "3 of the URLs that stay" in linkkit("forget", "s.lk", PAGE, "--yes").err
    assert targets(linkkit) == similar | others


@pytest.mark.parametrize("rule", ["*.pl", "re:^http:"])
def test_the_name_of_a_file_is_no_host(linkkit, rule):
    urls = {"https://c.com/run?file=a.pl", "https://c.com/a.pl", "https://c.com/index.php/Main"}
    ingest(linkkit, *({"target": url} for url in urls))
    linkkit("forget", "s.lk", rule, "--yes")
    assert targets(linkkit) == urls


def test_a_learned_rule_does_not_widen_a_deletion(linkkit):
    urls = {f"https://a.com/{n}?sid={visit}": f"text {n}" for n in range(5) for visit in "ab"}
    ingest(
        linkkit, *({"source": url, "target": "https://b.com/", "digest": text} for url, text in urls.items())
    )
    assert len(api.load("s.lk").parameters) == 1
    assert linkkit("forget", "s.lk", "https://a.com/1?sid=a", "--json").json["urls"] == 1
    ingest(linkkit, {"target": "https://a.com/7?sid=a"}, {"target": "https://a.com/8?sid=a"})
    assert "/7?sid=a" in linkkit("forget", "s.lk", "https://a.com/7", "--yes").err
    assert linkkit("select", "s.lk", "--unfetched", "--now", "2024-01-01").lines == ["https://a.com/8"]


@pytest.mark.parametrize("rule", ["https://a.com/?PHPSESSID=0a1b2c", "re:0a1b2c", "*://*/*0a1b2c"])
def test_a_session_id_goes_and_its_page_stays(linkkit, rule):
    home, session = "https://a.com/", "https://a.com/?PHPSESSID=0a1b2c"
    for day in range(2):  # the second ingest brings the secret again
        ingest(
            linkkit,
            {"source": home, "target": session, "status": 302},
            {"source": session, "target": "https://a.com/p", "status": 200},
            {"source": "https://a.com/p", "target": session, "status": 200, "anchor": f"day {day}"},
        )
        if not day:
            linkkit("forget", "s.lk", rule, "--yes")
        assert b"0a1b2c" not in everything()
        assert linkkit("export", "s.lk").rows == [[home, "https://a.com/p"], ["https://a.com/p", home]]


@pytest.mark.parametrize("rule", [PAGE, "*://a.com/people/*", "re:zq-s", "a.com", "*.a.com"])
def test_what_was_forgotten_stays_out(linkkit, rule):
    ingest(linkkit, {"target": PAGE}, {"target": "https://c.com/"})
    assert ("--exclude" in linkkit("forget", "s.lk", rule, "--yes").err) == rule.startswith("re:")
    linkkit("repair", "s.lk")
    ingest(
        linkkit,
        {"target": f"{PAGE}?utm_source=x"},
        {"target": f"https://c.com/out?to={PAGE}"},
        {"target": "https://c.com/", "anchor": PAGE},
        {"source": PAGE, "target": "https://d.com/"},
        {"source": PAGE, "target": "http://["},
    )
    assert b"secret" not in everything() and b"people" not in everything()
    assert linkkit("select", "s.lk", "--unfetched").lines == ["https://c.com/"]


def test_a_prefix_keeps_out_urls_that_the_store_never_had(linkkit):
    ingest(linkkit, {"target": "https://c.com/"})
    linkkit("forget", "s.lk", "https://a.com/people/*", "--yes")
    ingest(linkkit, {"target": PAGE}, {"target": "https://a.com/peoples"})
    assert targets(linkkit) == {"https://c.com/", "https://a.com/peoples"}


@pytest.mark.parametrize("seed", range(60))
def test_no_url_that_was_forbidden_is_allowed_afterwards(seed):
    rng = random.Random(seed)
    secret = rng.choice(["/people/case-4711", "/ab", "/people/caf%C3%A9/", "/p?id=4711"])
    paths = [secret[:end] + tail for end in range(1, len(secret) + 1) for tail in ("", "/photos", "x")]
    patterns = [secret] * 20 + [*paths, *(f"{path}*" for path in paths), f"{secret}$", "/*photos"]
    body = "".join(
        f"User-agent: {agent}\n"
        + "".join(
            f"{rng.choice(['Allow', 'Disallow'])}: {rng.choice(patterns)}\n" for _ in range(rng.randint(1, 4))
        )
        for agent in ("*", "bot", "*")
    )
    matcher = Matcher("url", lambda names: np.array(names) == f"https://a.com{secret}")
    cleaned = matcher.robots_file("https://a.com/robots.txt", body)
    assert f" {secret}\n" not in cleaned + "\n"
    urls = pa.array([f"https://a.com{path}" for path in paths])
    for agent in ("*", "bot"):
        assert (forbidden(cleaned, urls, agent) >= forbidden(body, urls, agent)).all()


@pytest.mark.parametrize("rule", ["https://a.com/robots.txt", "*://*/*.txt"])
def test_a_site_that_stays_keeps_its_robots_txt(linkkit, rule):
    robots = response("https://a.com/robots.txt", "User-agent: *\nDisallow: /people/", "text/plain")
    linkkit("ingest", "--into", "s.lk", stdin=robots)
    ingest(linkkit, {"target": PAGE})
    linkkit("forget", "s.lk", rule, "--yes")
    assert linkkit("select", "s.lk").lines == ["https://b.com/"]


@pytest.mark.parametrize("rule", ["cdn.com", "https://cdn.com/rules.txt"])
def test_a_robots_txt_that_led_to_a_forgotten_url_allows_nothing_new(linkkit, rule):
    robots = response("https://cdn.com/rules.txt", "User-agent: *\nDisallow: /people/", "text/plain")
    moved = reading.response(
        "https://a.com/robots.txt", "", "Location: https://cdn.com/rules.txt", status=301
    )
    linkkit("ingest", "--into", "s.lk", stdin=gzip.compress(moved) + robots)
    ingest(linkkit, {"target": PAGE})
    assert PAGE not in linkkit("select", "s.lk").lines
    linkkit("forget", "s.lk", rule, "--yes")
    assert b"cdn.com" not in everything() and PAGE not in linkkit("select", "s.lk").lines


def test_the_work_on_nested_urls_is_in_proportion_to_their_length():
    def tested(depth):
        sizes = []
        url = "".join(f"https://a.com/login?{n:03}&next=" for n in range(depth))
        Matcher("url", lambda names: sizes.append(names.nbytes) or np.zeros(len(names), bool)).names(
            pa.array([url])
        )
        return sum(sizes)

    assert tested(600) < 2.2 * tested(300)


def test_labels_resources_and_fragments_go_too(linkkit):
    html = (
        f'<img src="{PAGE}"><img src="/stays.png"><a href="{PAGE}#part">her</a>'
        '<a href="/x#top">a.com/people/zq-secret</a>'
    )
    linkkit("ingest", "--into", "s.lk", "--anchors", stdin=response("https://b.com/", html))
    assert linkkit("forget", "s.lk", PAGE, "--yes", "--json").json["details"] == 2
    assert b"secret" not in everything() and b"stays.png" in everything() and b"x#top" in everything()


@pytest.mark.parametrize("suffix", [".warc.gz", ".warc"])
def test_records_leave_the_warcs_of_a_folder_and_no_other_moves(linkkit, suffix):
    urls = [PAGE, "https://a.com/1", f"{PAGE}?gclid=1", "https://a.com/2", f"https://c.com/?u={PAGE}"]
    members = [response(url, f"<p>Text {n} " + "of no interest " * n**4) for n, url in enumerate(urls)]
    members = members if suffix == ".warc.gz" else [gzip.decompress(member) for member in members]
    (warc := Path(f"crawl/warcs/a{suffix}")).parent.mkdir(parents=True)
    warc.write_bytes(before := b"".join(members))
    linkkit("ingest", warc, "--into", "crawl/crawl.lk")
    assert linkkit("forget", "crawl", PAGE, "--json").json["records"] == 3 and warc.read_bytes() == before
    assert linkkit("forget", "crawl", PAGE, "--json", "--yes").json["records"] == 3

    after = warc.read_bytes()
    plain = gzip.decompress(after) if suffix == ".warc.gz" else after
    assert b"secret" not in plain + everything("crawl/crawl.lk") and os.listdir(warc.parent) == [warc.name]
    for kept in (members[1], members[3]):
        assert after.index(kept) == before.index(kept)
    with warc.open("rb") as file:
        read = [record.rec_headers["WARC-Target-URI"] for record in ArchiveIterator(file)]
    assert read == [None, urls[1], None, urls[3], None]
    assert api.load(warc).nodes.names.to_pylist() == [urls[1], urls[3]]


def test_a_warc_that_is_gzipped_as_a_whole_is_refused_before_anything_changes(linkkit):
    plain = b"".join(gzip.decompress(response(url, "")) for url in (PAGE, "https://a.com/1"))
    (warc := Path("crawl/warcs/a.warc.gz")).parent.mkdir(parents=True)
    warc.write_bytes(gzip.compress(plain))
    linkkit("ingest", warc, "--into", "crawl/crawl.lk")
    assert "one by one" in linkkit("forget", "crawl", PAGE, "--yes", status=1).err
    assert gzip.decompress(warc.read_bytes()) == plain and b"secret" in everything("crawl/crawl.lk")


def test_a_crawl_folder_keeps_the_offsets_of_its_other_pages(linkkit):
    urls = [PAGE, "https://a.com/1", "https://a.com/2"]
    (warc := Path("crawl/warcs/a.warc.gz")).parent.mkdir(parents=True)
    warc.write_bytes(b"".join(response(url, f"<p>{url[-1]}") for url in urls))
    linkkit("ingest", warc, "--into", "crawl/crawl.lk")
    linkkit("forget", "crawl", PAGE, "--yes")
    linkkit("pages", "crawl/crawl.lk", "-o", "pages.parquet")
    found = []
    for page in pq.read_table("pages.parquet").to_pylist():
        with open(page["warc"], "rb") as file:
            file.seek(page["offset"])
            found.append(next(ArchiveIterator(file)).rec_headers["WARC-Target-URI"])
    assert found == urls[1:]
