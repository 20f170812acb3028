"""Hostile servers, private addresses, takedowns, and runs that are cut short."""

import errno
import gzip
import itertools
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.web.site import Response, redirect
from linkkit import api
from linkkit._runtime.files import durable
from linkkit.graph import Flag
from tests.nightly.servers import Server, certified, child_environment, running
from tests.nightly.test_crawl import PAGES, allowing, warc_records

HTML = {"Content-Type": "text/html"}
MANY = [f"/page/{n}" for n in range(40)]


def held():
    graph = api.load("site/crawl.lk")
    return {
        "/" + url.split("/", 3)[3]
        for url in graph.nodes.names.filter(graph.state.has(Flag.FETCHED)).to_pylist()
    }


@contextmanager
def crawling(*arguments):
    command = [sys.executable, "-m", "linkkit", "crawl", "site", "--delay", "0s", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=child_environment()) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def secure_server(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    tls, certificate = certified(tmp_path, "localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with running(Server(tls=tls)) as server:
        yield server


def test_each_hostile_answer_costs_only_itself(secure_server, crawl):
    server, bomb = secure_server, gzip.compress(b"<p>" * (20 << 20), 1)
    hostile = {
        "/hang": server.hang,
        "/trickle": lambda _: Response(200, "", (time.sleep(0.1) or b"x" for _ in itertools.count()), HTML),
        "/flood": lambda _: Response(200, "", itertools.repeat(b"x" * 65536), HTML),
        "/bomb": Response(200, "", bomb, {"Content-Encoding": "gzip", **HTML}),
        "/junk": Response(200, "", b"\x1f\x8b\xff" * 9, {"Content-Encoding": "gzip", **HTML}),
        "/cut": Response(200, "", b"<p>half", {"Content-Length": "99", "Connection": "close", **HTML}),
        "/loop": redirect("/pool"),
        "/pool": redirect("/loop"),
        "/mail": redirect("mailto:someone@a.example"),
        "/nowhere": Response(302, ""),
        "/huge-header": Response(200, "", b"", {"X": "x" * 100_000}),
    }
    server.answers = (
        hostile | {"/": [*hostile, "/die", *PAGES], "/die": Response(0, "")} | dict.fromkeys(PAGES, ())
    )
    assert crawl(server.url(host="localhost"), "--timeout", "2s", "--max-size", "1M").err == ""
    assert held() >= set(PAGES)
    assert sorted(server.paths()) == sorted([*server.answers, "/die", "/die"])
    assert max(len(content) for _, content in warc_records()) == 1 << 20
    cut = {
        record.rec_headers["WARC-Target-URI"]: record.rec_headers["WARC-Truncated"]
        for record, _ in warc_records()
        if record.rec_type == "response"
    }
    reasons = [cut[server.url(path, "localhost")] for path in ("/trickle", "/flood", "/bomb", "/cut", "/a")]
    assert reasons == ["time", "length", "length", "disconnect", None]


@pytest.mark.parametrize("path", ["/robots.txt", "/"])
def test_a_host_with_huge_headers_does_not_stop_the_crawl(server, crawl, path):
    huge = Response(503, "", b"", dict.fromkeys("XYZ", "x" * 90_000))
    server.answers = {f"bad.example{path}": huge, "/": PAGES} | dict.fromkeys(PAGES, ())
    crawl(server.url(host="bad.example"), server.url(), *allowing("bad.example"))
    assert held() == {"/", *PAGES}


def test_a_proxy_that_wants_a_password_fails_the_run_and_loses_nothing(server, crawl):
    server.answers = dict.fromkeys(("/robots.txt", "/"), Response(407, ""))
    assert "407" in crawl(server.url(), status=1).err
    server.answers = {"/": []}
    crawl("--retry-after", "0s")
    assert held() == {"/"}


@pytest.mark.parametrize("start", [b"", b"<html><head>", b"<p>The first half"])
def test_a_page_that_was_cut_short_is_fetched_by_the_next_run(server, crawl, start):
    cut = Response(200, "", start, {"Content-Length": "999", "Connection": "close", **HTML})
    server.answers = {"/": ["/a", "/b"], "/a": cut, "/b": [], "/c": []}
    crawl(server.url())
    server.answers["/a"] = ["/c"]
    crawl("--retry-after", "0s")
    assert held() == set(server.answers)


def test_a_forgotten_url_is_not_requested_for_a_robots_file(server, crawl, linkkit):
    server.answers = {"/robots.txt": redirect("/login", 302), "/": ["/a"], "/a": [], "/login": []}
    crawl(server.url(), "-n", 1)
    assert "robots.txt redirects" in linkkit("forget", "site", server.url("/login"), "--yes").err
    server.hits.clear()
    crawl("--retry-after", "0s")
    assert [hit.path for hit in server.hits] == ["/robots.txt"]
    linkkit("forget", "site", server.url("/login"), "--lift")
    crawl("--retry-after", "0s")
    assert "/a" in server.paths()


def test_a_certificate_must_be_trusted_unless_insecure(secure_server, crawl):
    secure_server.answers = {"/": ["/a"], "/a": []}
    assert "--insecure" in crawl(secure_server.url(), status=1).err
    assert secure_server.hits == []
    crawl("--insecure")
    assert secure_server.paths() == ["/", "/a"]


def test_a_name_that_resolves_to_a_private_address_is_refused_unless_allowed(server, crawl, linkkit):
    server.answers = {"/": ["/a"], "/a": []}
    assert "--allow-host inside.example" in crawl(server.url(host="inside.example")).err
    assert server.hits == [] and linkkit("status", "site", "--json").json["ingests"] == []
    crawl(*allowing("inside.example"))
    assert server.paths() == ["/", "/a"]


def test_no_link_or_redirect_leads_to_another_private_address(server, crawl):
    with running(Server("127.0.0.2")) as inside, running(Server()) as named:
        targets = [inside.url(), named.url(host="inside.example"), named.url(host="localhost")]
        server.answers = {
            "/": [*targets, "/hop", server.url(host="b.example"), server.url(host="c.example")],
            "/hop": redirect(inside.url("/hop")),
            "b.example/robots.txt": redirect(inside.url("/robots.txt")),
            "c.example/robots.txt": redirect(named.url("/robots.txt", "inside.example")),
        }
        crawl(server.url(), "--anywhere", "--audit", *allowing("b.example", "c.example"))
    assert inside.hits == named.hits == []
    assert server.paths() == ["/", "/hop"]


def test_a_dead_site_fails_the_run_once_and_is_crawled_when_it_is_back(server, crawl):
    server.answers = {"/robots.txt": Response(500, ""), "/": PAGES} | dict.fromkeys(PAGES, ())
    assert "1 of 1 request failed" in crawl(server.url(), status=1).err
    crawl()
    del server.answers["/robots.txt"]
    crawl("--retry-after", "0s")
    assert held() == {"/", *PAGES}


def test_a_run_of_challenges_fails_whatever_their_status(server, crawl):
    server.answers = {"/": PAGES} | dict.fromkeys(
        PAGES, Response(200, "", b"", {"cf-mitigated": "challenge"})
    )
    assert "mostly, a bot challenge" in crawl(server.url(), status=1).err


def test_a_host_that_dies_is_left_and_what_was_not_asked_for_is_no_failure(server, crawl, linkkit):
    server.answers = {"/": MANY} | dict.fromkeys(
        MANY, lambda _: () if len(server.hits) < 12 else Response(502, "")
    )
    assert "5 requests in a row failed" in crawl(server.url()).err
    assert linkkit("status", "site", "--json").json["ingests"][0]["failed"] == 5
    server.answers |= dict.fromkeys(MANY, ())
    crawl()
    assert len(server.paths()) == 1 + len(MANY) + 5


def test_a_lost_uplink_ends_the_run_before_every_host_is_blamed(server, crawl, monkeypatch):
    monkeypatch.setattr("linkkit.fetch.fetcher._SILENT_HOSTS_OF_AN_OUTAGE", 5)
    hosts = [f"h{n}.example" for n in range(30)]
    server.answers = {"/": ["/a"], "/a": Response(0, "")}
    options = [*allowing(*hosts), "--concurrency", 1]
    assert "no host answers" in crawl(*(server.url(host=host) for host in hosts), *options, status=1).err
    assert server.paths().count("/a") == 5
    server.answers["/a"] = []
    crawl(*options)
    assert server.paths().count("/a") == 5 + 30


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_that_is_ended_keeps_what_had_come_and_a_second_is_refused(server, crawl, ending):
    server.answers = {"/": PAGES} | dict.fromkeys(
        PAGES, lambda hit: server.hang(hit) if len(server.paths()) == 5 else ()
    )
    with crawling(server.url()) as process:
        server.wait_for(5)
        assert "another crawl" in crawl(status=75).err
        process.send_signal(ending)
        assert process.communicate()[1] == ""
    if ending == signal.SIGKILL:
        with max(Path("site/warcs").iterdir()).open("ab") as warc:
            warc.write(gzip.compress(b"WARC/1.1\r\nWARC-Type: response\r\n")[:-12])
    else:
        assert (process.returncode, len(held())) == (128 + ending, 4)
    assert crawl().err == ""
    assert len(server.paths()) == 1 + len(PAGES) + 1
    assert sum(record.rec_type == "response" for record, _ in warc_records()) == 2 + len(PAGES)


def test_a_full_disk_loses_only_the_record_that_did_not_fit(server, crawl, monkeypatch):
    server.answers = {"/": PAGES} | dict.fromkeys(PAGES, ())
    write, room = durable.write, [10]

    def fill(descriptor, data):
        if len(server.paths()) < 5:
            return write(descriptor, data)
        if room:
            return write(descriptor, data[: room.pop()])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(durable, "write", fill)
        assert "No space left" in crawl(server.url(), status=1).err
    crawl()
    assert held() == {"/", *PAGES}
    assert len(server.paths()) == 1 + len(PAGES) + 1


@pytest.mark.parametrize("takedown", ["exclude", "config", "forget"])
def test_a_takedown_acts_on_a_running_crawl(server, linkkit, takedown):
    server.answers = {"/": MANY} | dict.fromkeys(MANY, ())
    rule = server.url("/page/*")
    Path("out.txt").write_text("other.example\n")
    with crawling(
        server.url(), "--delay", "0.5s", *["--exclude", "out.txt"] * (takedown == "exclude")
    ) as process:
        server.wait_for(3)
        Path("out.txt").write_text(f"{rule}\n")
        if takedown == "config":
            Path("site/linkkit.toml").write_text('[select]\nexclude = ["../out.txt"]\n')
        if takedown == "forget":
            linkkit("forget", "site", rule, "--yes")
        asked = len(server.paths())
        process.communicate()
    assert process.returncode == 0 and len(server.paths()) <= asked + 2 < len(MANY)
    if takedown == "forget":
        assert held() == {"/"}
        assert not any(
            "/page/" in (record.rec_headers["WARC-Target-URI"] or "") for record, _ in warc_records()
        )
