"""What `linkkit crawl` fetches, what it keeps, and what it says."""

import asyncio
import gzip
import math
import os
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import pytest
from warcio.archiveiterator import ArchiveIterator

from benchmarks.web.site import Response, redirect
from linkkit import api
from linkkit.selection.selection import select
from tests.nightly.servers import Server, running
from tests.nightly.sites import page, robots

PAGES = [f"/{name}" for name in "abcdefgh"]


def allowing(*hosts):
    return [part for host in hosts for part in ("--allow-host", host)]


def warc_records():
    for path in sorted(Path("site/warcs").iterdir()):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                yield record, record.content_stream().read()


def test_one_run_fetches_every_page_once_and_the_next_fetches_nothing(server, crawl, linkkit):
    server.answers = {
        "/": ["a", "/b#part", "mailto:x@a.example", server.url(host="other.example")],
        "/a": ["/old", "/x|y", "/missing", "/a%2Fb", "/100%"],
        "/b": ["/", "/a"],
        "/old": redirect("/new"),
        "/x|y": ["/deep"],
        **{path: [] for path in ("/new", "/deep", "/a%2Fb", "/100%")},
    }
    done = crawl(server.url())
    assert (done.out, done.err) == ("", "")
    assert sorted(server.paths()) == sorted([*server.answers, "/missing"])
    assert server.hits[0].path == "/robots.txt"
    assert {(hit.headers["User-Agent"][:8], hit.headers["Accept-Encoding"]) for hit in server.hits} == {
        ("linkkit/", "gzip")
    }
    status = linkkit("status", "site", "--json").json
    (night,) = status["ingests"]
    assert (night["tries"], night["new_pages"], status["frontier"]) == (len(server.hits), 8, 0)
    linkkit("verify", "site/crawl.lk")

    server.hits.clear()
    assert crawl(server.url(), "--retry-after", "1d").err == ""
    assert server.hits == []


def test_the_warcs_are_standard_and_hold_no_secrets(server, crawl, tmp_path, monkeypatch):
    home = page("home", ["/chunked"])
    packed = {"Content-Encoding": "gzip", "Set-Cookie": "session=1", **home.headers}
    server.answers = {
        "/": Response(200, "", gzip.compress(home.body), packed),
        "/chunked": lambda _: Response(200, "", iter([b"<p>one", b" two", b""]), home.headers),
    }
    (tmp_path / ".netrc").write_text("default login me password secret\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    crawl(server.url().replace("//", "//me:secret@"))
    found = {
        record.rec_headers["WARC-Target-URI"]: content
        for record, content in warc_records()
        if record.rec_type == "response"
    }
    assert found == {
        server.url("/robots.txt"): b"",
        server.url(): home.body,
        server.url("/chunked"): b"<p>one two",
    }
    assert {record.rec_type for record, _ in warc_records()} == {"warcinfo", "request", "response"}
    assert not any({"Cookie", "Authorization"} & hit.headers.keys() for hit in server.hits)


def test_the_scope_is_the_seeds_domains_and_where_they_redirect(server, crawl):
    hosts = ["old.example", "new.example", "blog.new.example", "other.example"]
    server.answers = {
        "old.example/": redirect(server.url(host="new.example"), 302),
        "new.example/": [server.url(host="blog.new.example"), server.url(host="other.example"), "/out"],
        "/out": redirect(server.url("/in", host="other.example")),
        "/": [],
    }
    crawl(server.url(host="old.example"), *allowing(*hosts))
    assert {hit.host for hit in server.hits} == set(hosts[:3])
    crawl("--anywhere", *allowing(*hosts))
    assert sorted(server.paths("other.example")) == ["/", "/in"]


def test_late_rounds_leave_out_finished_domains_and_still_follow_links_to_them(server, crawl, monkeypatch):
    sizes = []

    def recording(graph, *arguments, **options):
        sizes.append(graph.node_count)
        return select(graph, *arguments, **options)

    monkeypatch.setattr("linkkit.fetch.lists.select", recording)
    monkeypatch.setattr("linkkit.fetch.lists._WHOLE_STORE_EVERY", math.inf)
    wide, deep = "wide.example", "deep.example"
    leaves = [f"/{first}{second}" for first in "abcde" for second in "fghi"]
    server.answers = {
        f"{wide}/": leaves,
        **{f"{wide}{leaf}": [] for leaf in leaves},
        f"{deep}/": [PAGES[0]],
        **{f"{deep}{path}": [after, server.url(leaves[0], wide)] for path, after in pairwise(PAGES)},
        f"{deep}{PAGES[-1]}": [server.url("/late", wide)],
        f"{wide}/late": [server.url("/last", deep)],
        f"{deep}/last": [],
    }
    done = crawl(server.url(host=wide), server.url(host=deep), *allowing(wide, deep))
    assert (done.out, done.err) == ("", "")
    asked = [hit.host + hit.path for hit in server.hits if hit.path != "/robots.txt"]
    assert sorted(asked) == sorted(server.answers)
    assert any(later < len(leaves) < earlier for earlier, later in pairwise(sizes))


def test_a_site_on_a_shared_suffix_is_a_domain_of_its_own(tmp_path, linkkit):
    Path("seeds.txt").write_text("https://one.github.io/\nhttps://gov.uk/\n")
    others = ["https://two.github.io/", "https://other.gov.uk/", "https://www.one.github.io/docs"]
    Path("links.tsv").write_text("".join(f"https://one.github.io/\t{url}\n" for url in others))
    linkkit("ingest", "links.tsv", "--seeds", "seeds.txt", "--into", "site/crawl.lk")
    linkkit("crawl", "site", "-n", 0)
    assert linkkit("status", "site", "--json").json["frontier"] == 2


def test_the_budget_and_the_caps_count_over_the_whole_run_and_site_files_are_free(server, crawl):
    chain = {f"/{n}": [f"/{n + 1}", f"/{n + 2}"] for n in range(20)}
    sitemap = f"<urlset><url><loc>{server.url('/0', 'a.example')}</loc></url></urlset>".encode()
    server.answers = chain | {
        "a.example/robots.txt": Response(200, "", f"Sitemap: {server.url('/map.xml', 'a.example')}".encode()),
        "/map.xml": Response(200, "", sitemap, {"Content-Type": "application/xml"}),
    }
    seeds, allowed = (
        [server.url("/0", f"{name}.example") for name in "ab"],
        allowing("a.example", "b.example"),
    )
    crawl(*seeds, *allowed, "-n", 7)
    assert len(server.paths()) == 7 + 1 and "/map.xml" in server.paths()
    server.hits.clear()
    crawl(*allowed, "--domain-cap", 4)
    assert [len(server.paths(f"{name}.example")) for name in "ab"] == [4, 4]


def test_the_folders_config_holds_under_the_command_line(server, crawl):
    server.answers = {"/": PAGES, "/robots.txt": Response(200, "", b"User-agent: mybot\nDisallow: /b\n")}
    server.answers |= dict.fromkeys(PAGES, ())
    Path("site").mkdir()
    Path("site/out.txt").write_text(server.url("/a"))
    Path("site/linkkit.toml").write_text(
        '[select]\nexclude = ["out.txt"]\nn = 1\nuser-agent = "MyBot/2"\n[crawl]\nconcurrency = 2\n'
    )
    crawl(server.url())
    assert server.paths() == ["/"]
    crawl("-n", 100)
    assert sorted(server.paths()) == ["/", *PAGES[2:]]
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"MyBot/2"}


def test_select_and_explain_keep_a_folders_scope_and_exclusions(server, crawl, linkkit):
    server.answers = {"/": ["/a", "/b", "http://other.example/"]}
    crawl(server.url(), "-n", 1)
    Path("site/out.txt").write_text(server.url("/a"))
    Path("site/linkkit.toml").write_text('[select]\nexclude = ["out.txt"]\n')
    assert linkkit("select", "site", "--unfetched").lines == [server.url("/b")]
    answer = linkkit("explain", "site", "http://other.example/", "--json").json[0]
    assert answer["reason"] == "not_included" and "seeds" in answer["why"]


def test_pages_finds_the_warcs_of_a_folder_that_was_moved(server, crawl):
    server.answers = {"/": ["/a"]}
    crawl(server.url(), "-n", 1)
    moved = Path("site").rename("moved").absolute()
    warcs = api.pages(moved).table["warc"].to_pylist()
    assert warcs.count(None) == 1 and {Path(warc) for warc in warcs if warc} == set(moved.glob("warcs/*"))


def test_a_folder_stands_for_its_store_and_has_room_for_the_users_files(server, crawl, linkkit):
    server.answers = {"/": ["/a"]}
    crawl(server.url(), "-n", 1)
    assert linkkit("explain", "site", server.url(), "--json").json[0]["reason"] == "already_tried"
    for _ in range(2):
        linkkit("select", "site", "--unfetched", "-o", "site/fetch.txt")
    for kept in ("site/warcs/fetch.txt", "site/crawl.lk/fetch.txt"):
        linkkit("select", "site", "-o", kept, status=2)
    linkkit("ingest", "--attempted", "site/fetch.txt", "--into", "site")
    linkkit("undo", "site", 3)
    for command in ("compact", "verify", "repair"):
        linkkit(command, "site")
    assert "WARC files keep" in linkkit("forget", "site/crawl.lk", server.url("/a"), "--yes").err


def test_a_refetch_is_conditional_and_comes_once_in_a_run(server, crawl, linkkit):
    validators = {"ETag": '"v1"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}

    def home(hit):
        is_known = (hit.headers.get("If-None-Match"), hit.headers.get("If-Modified-Since"))
        return Response(304, "") if is_known == tuple(validators.values()) else page("/", ["/a"], validators)

    server.answers = {"/": home, "/a": []}
    crawl(server.url())
    for _ in range(2):
        crawl("--refetch-after", "0s")
    assert sorted(server.paths()) == ["/"] * 3 + ["/a"] * 3
    assert [record.rec_type for record, _ in warc_records()].count("revisit") == 2
    assert linkkit("export", "site/crawl.lk").rows == [[server.url(), server.url("/a")]]


def test_an_audit_checks_resources_and_other_sites_once_and_goes_no_further(server, crawl):
    def other(path, host="other.example"):
        return server.url(path, host)

    links = "".join(
        f'<a href="{url}">x</a>' for url in (other("/hop"), other("/no"), other("/", "gone.example"))
    )
    body = '<img src="/logo.png"><a href="/a">a</a><a href="/big.zip">z</a>'
    body += f'<a rel=nofollow href="{other("/ad")}">'
    html = Response(200, "", f"{body}ad</a>{links}".encode(), {"Content-Type": "text/html"})
    server.answers = {
        "/": html,
        "/a": Response(200, "", b'<img src="/logo.png"><script src="/lost.js"></script>A', html.headers),
        "/logo.png": Response(200, "", b"PNG", {"Content-Type": "image/png"}),
        "other.example/robots.txt": robots("/no"),
        "other.example/hop": redirect("/end"),
        "other.example/end": ["/further", other("/unlinked", "site.example")],
    }
    for _ in range(2):
        crawl(
            other("/", "site.example"),
            "--audit",
            "--retry-after",
            "1d",
            *allowing("site.example", "other.example"),
        )
    assert sorted(server.paths("site.example")) == ["/", "/a", "/big.zip", "/logo.png", "/lost.js"]
    assert sorted(server.paths("other.example")) == ["/ad", "/end", "/hop"]
    tried = api.load("site/crawl.lk").fetched
    statuses = dict(zip(tried.names.to_pylist(), tried.state.status.tolist(), strict=True))
    assert [statuses[url] for url in (other("/end"), other("/ad"), other("/", "gone.example"))] == [
        200,
        404,
        0,
    ]


def test_an_audit_checks_the_links_that_are_held_back_as_useless(server, crawl):
    dead = [f"/dead/{n}" for n in range(300)]
    server.answers = {"/": dead}
    crawl(server.url())
    assert len(server.paths()) < len(dead)
    crawl("--audit", "--retry-after", "1d")
    assert sorted(server.paths()) == sorted(["/", *dead])


def test_a_proxy_is_used_unless_no_proxy_names_the_host(server, crawl, monkeypatch):
    with running(Server()) as proxy:
        proxy.answers = {"http://far.example/": [], "http://far.example/robots.txt": robots()}
        server.answers = {"/": []}
        monkeypatch.setenv("http_proxy", proxy.url(host="localhost").replace("//", "//me:secret@"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        crawl("far.example", server.url())
    assert (proxy.paths(), server.paths()) == (
        ["http://far.example/robots.txt", "http://far.example/"],
        ["/"],
    )
    assert not any(
        b"proxy-auth" in gzip.decompress(path.read_bytes()).lower() for path in Path("site/warcs").iterdir()
    )


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"/robots.txt": robots("/")}, "Disallow: /"),
        ({"/": page("/", ["/a"], {"X-Robots-Tag": "nofollow"})}, "all nofollow; --keep-nofollow"),
        ({"/": []}, "has no links"),
        ({}, "answered 404"),
        ({"/": page("/", headers={"cf-mitigated": "challenge"})}, "a bot challenge"),
        ({"/": redirect("/a"), "/a": redirect("/")}, "loop"),
    ],
)
def test_a_seed_that_leads_nowhere_is_explained(server, crawl, answers, cause):
    server.answers = answers
    assert cause in crawl(server.url()).err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "name a URL"),
        (["seeds.txt"], 1, "seeds.txt"),
        (["ftp://a.example/"], 1, "not a valid http"),
        (["a.example", "--exclude", "missing.txt"], 1, "missing.txt"),
        (["a.example", "--user-agent", "a\r\nX: y"], 2, "--user-agent"),
        (["a.example", "--timeout", "0s"], 2, "--timeout"),
        (["a.example", "--now", "2030-01-01"], 2, "--now"),
    ],
)
def test_slips_are_refused_and_leave_nothing(crawl, arguments, status, message):
    assert message in crawl(*arguments, status=status).err
    assert not os.path.exists("site")


def test_the_function_works_inside_an_event_loop_as_in_a_notebook(server, tmp_path):
    server.answers = {"/": ["/a"], "/a": []}

    async def cell():
        return api.crawl(tmp_path, server.url(), api.CrawlOptions(delay=timedelta(0)))

    tally = asyncio.run(cell())
    assert (tally.requests, tally.pages, tally.new_pages) == (3, 2, 2)


def test_many_rounds_make_one_ingest_which_can_be_undone(server, crawl, linkkit):
    server.answers = {f"/{n}": [f"/{n + 1}"] for n in range(12)}
    crawl(server.url("/0"))
    _, run = api.open_source("site/crawl.lk").ingests
    assert (len(run.segments), len(run.inputs), sum(run.tries.values())) == (1, 13, 14)
    linkkit("ingest", "site/warcs", "--into", "whole.lk")
    assert linkkit("export", "site/crawl.lk").out == linkkit("export", "whole.lk").out
    linkkit("undo", "site/crawl.lk", run.id)
    assert linkkit("export", "site/crawl.lk").out == ""
