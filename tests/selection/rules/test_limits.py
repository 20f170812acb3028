"""The rules that bound a crawl: depth, quota, assets and private hosts."""

import json
from pathlib import Path

import pytest

from linkkit.selection.rules import REASONS
from tests.graphs import letters, table, url, url_edges, write
from tests.selection.crawls import SITE, failure, page, pages, redirect

HOME = f"{SITE}/"


@pytest.mark.parametrize(("depth", "expected"), [(0, "a"), (1, "abr"), (2, "abcr"), (9, "abcdr")])
def test_depth_counts_links_but_not_redirects(linkkit, depth, expected):
    rows = table("source target fetch_status", "a r 200", "r b 302", "b c 200", "c d 200", "x a 200")
    result = linkkit("select", "--max-depth", depth, "--seeds", write("seeds", url("a")), stdin=rows)
    assert "".join(sorted(letters(result.lines).split())) == expected


def test_depth_is_from_the_stores_seeds_even_if_they_redirect(crawl, linkkit):
    assert "--seeds" in linkkit("select", "--max-depth", 1, stdin=url_edges("ab"), status=1).err
    near, far, other = pages(3)
    answers = {"http://a.example/": redirect(HOME), HOME: page(near, other), near: page(far)}
    crawl.record(0, answers, "--seeds", write("seeds", "http://a.example/\n"))
    assert crawl.unfetched(1, "--max-depth", 1) == {other}
    assert crawl.explain(1, far, "--max-depth", 1)["reason"] == "too_deep"


def test_a_quota_counts_every_try(crawl):
    urls = pages(20)
    crawl.record(0, {HOME: page(*urls, url("b"))})
    crawl.record(
        1, {urls[0]: failure(403), urls[1]: redirect(url("b")), urls[2]: failure(404), urls[3]: page()}
    )
    crawl.record(3, {urls[0]: failure(403), urls[4]: page()})
    crawl.record_file(3, f"{SITE}/robots.txt")
    assert len(crawl.unfetched(9, "--domain-quota", 10, "--report", "r.json")) == 3 + 1
    (bound,) = json.loads(Path("r.json").read_text())["caps_that_bound"]
    assert bound == {"domain": "a.example", "cap": 3, "turned_away": 13, "reason": "domain_quota"}
    assert crawl.unfetched(9, "--domain-quota", 7, "--domain-cap", 5) == {url("b")}
    assert "7 tries" in crawl.explain(9, urls[9], "--unfetched", "--domain-quota", 7)["why"]


def test_only_fetch_lists_leave_out_assets(crawl):
    assets = {f"{SITE}/{path}" for path in ("a.JPG", "b.css?v=2", "c.tar.gz")}
    documents = {f"{SITE}/{path}" for path in ("d.pdf", "view?file=e.png")}
    crawl.record(0, {HOME: page(*assets, *documents)})
    assert crawl.unfetched(1) == documents
    assert crawl.unfetched(1, "--keep-assets") == assets | documents == set(crawl.select(1)) - {HOME}


@pytest.mark.parametrize("host", ["intranet", "10.0.0.1", "wiki.corp"])
def test_an_intranet_crawl_is_warned_when_it_fetches_a_public_page(linkkit, host):
    rows = f"http://{host}/\thttp://{host}/next\n{url('a')}\t\n"
    assert f"--allow-host {host}" in linkkit("select", "--unfetched", stdin=rows).err
    allowed = linkkit("select", "--unfetched", "--allow-host", host, stdin=rows)
    assert (allowed.lines, allowed.err) == ([f"http://{host}/next"], "")


@pytest.mark.parametrize("source", [url("a"), "http://intranet/"])
def test_impossible_hosts_are_left_out_of_any_crawl(linkkit, source):
    hosts = ["www..shop.com", ".shop.com", f"{'x' * 64}.com", "www.shop.com,", "shop.com"]
    rows = "".join(f"{source}\thttp://{host}/\n" for host in hosts)
    assert linkkit("select", "--unfetched", stdin=rows).lines == ["http://shop.com/"]


def test_the_manual_names_every_reason():
    manual = (Path(__file__).parents[3] / "docs" / "selection.md").read_text()
    assert [reason for reason in REASONS if f"`{reason}`" not in manual] == []


def test_a_sitemap_file_cannot_name_private_addresses_before_the_first_fetch(linkkit):
    urls = "https://a.example/", "http://10.0.0.1/", "http://nas.lan/"
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    linkkit("ingest", write("sitemap.xml", f"<urlset>{entries}</urlset>"), "--into", "s.lk")
    listed = linkkit("select", "s.lk", "--unfetched")
    assert (listed.lines, listed.err) == (["https://a.example/"], "")


def test_a_private_seed_is_not_dropped_in_silence(crawl, linkkit):
    linkkit("ingest", "--seeds", write("seeds", "https://a.example/\nhttp://wiki.corp/\n"), "--into", "s.lk")
    assert crawl.unfetched(0) == {"https://a.example/", "http://wiki.corp/"}
    crawl.record(0, {"https://a.example/": page()})
    assert "--allow-host wiki.corp" in linkkit("select", "s.lk", "--unfetched").err
