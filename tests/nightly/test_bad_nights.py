"""One crawl with nightly.sh and real wget, in which each site has something go wrong."""

import itertools
import time
from types import SimpleNamespace

import pytest

from benchmarks.web import serving
from benchmarks.web.crawler import for_recipe, run_recipe
from benchmarks.web.site import Response, redirect
from tests.nightly.sites import SmallWeb, needs_wget, page, robots

pytestmark = [needs_wget, pytest.mark.xdist_group("bad nights")]

OUTAGE = range(2, 5)
NIGHTS = 8
FIRST_NIGHT = {"silent": 0, "busy": 503, "busypage": 503}
SECOND_NIGHT = {f"s{status}": Response(status, "") for status in (401, 403, 408, 429, 500, 404, 410)}
SECOND_NIGHT |= {"moved": redirect("/maintenance"), "found": redirect("/maintenance", 302)}
RESPELLED = ["/%7Euser", "/%2f%41", "/100%", "/x|y"]


def endless(piece, pause=0.0):
    pieces = (time.sleep(pause) or piece for _ in itertools.count())
    return Response(200, "", pieces, {"Content-Type": "text/html"})


def make_web():
    answers = {}
    for name in [*FIRST_NIGHT, *SECOND_NIGHT, "steady"]:
        site = f"http://{name}.example"
        answers |= {f"{site}/": ["/a", "/b"], f"{site}/a": ["/c"], f"{site}/b": [], f"{site}/c": []}
        answers[f"{site}/maintenance"] = []
    hsts = {"Strict-Transport-Security": "max-age=31536000"}
    answers |= {
        "http://odd.example/": ["/mail", "/phone", "/flood", "/drip", "/plain"],
        "http://odd.example/mail": redirect("mailto:someone@odd.example"),
        "http://odd.example/phone": redirect("tel:123", 302),
        "http://odd.example/flood": lambda: endless(b"x" * 65536),
        "http://odd.example/drip": lambda: endless(b"x", 0.1) if web.night < 2 else [],
        "http://odd.example/plain": [],
        "https://hsts.example/": page("hsts", ["/a", "http://hsts.example/b"], hsts),
        "https://hsts.example/a": page("hsts a", ["/b"], hsts),
        "https://hsts.example/b": page("hsts b", ["a"], hsts),
        "http://hsts.example/b": redirect("https://hsts.example/b"),
        "http://escapes.example/": RESPELLED,
        "http://strict.example/robots.txt": robots("/private"),
        "http://strict.example/": [
            "/private/a",
            "/open",
            "http://late.example/private",
            "http://late.example/",
        ],
        "http://strict.example/open": [],
        "http://late.example/robots.txt": robots("/private"),
        "http://late.example/": [],
        "http://hops.example/robots.txt": redirect("https://hops.example/robots.txt"),
        "https://hops.example/robots.txt": redirect("https://files.example/hops/robots.txt", 302),
        "https://files.example/hops/robots.txt": robots("/private"),
        "http://hops.example/": ["/private/a"],
        "http://sick.example/robots.txt": lambda: robots("/private") if web.night else Response(500, ""),
        "http://sick.example/": [],
    }
    web = SmallWeb(answers)

    def fault(url):
        name = url.split("/")[2].removesuffix(".example")
        is_robots = url.endswith("robots.txt")
        if web.night in OUTAGE:
            return Response(0, "")
        if web.night == 0 and name in FIRST_NIGHT and not (name == "busypage" and is_robots):
            return Response(FIRST_NIGHT[name], "")
        if web.night == 1 and name in SECOND_NIGHT and not is_robots and not url.endswith("/maintenance"):
            return SECOND_NIGHT[name]
        if name == "escapes" and not is_robots and url not in answers:
            return page(url)
        return None

    web.fault = fault
    return web


@pytest.fixture(scope="module")
def crawl(tmp_path_factory, warm_linkkit):
    folder, web = tmp_path_factory.mktemp("crawl"), make_web()
    seeds = [url for url in web.answers if url.count("/") == 3 and url.endswith("/") and "late" not in url]
    seeds += [f"http://{name}.example/private/seed" for name in ("strict", "hops", "sick")]
    (folder / "fetch.txt").write_text("\n".join(seeds))
    nights = []
    with serving(web.get) as environment:
        environment = for_recipe(environment, warm_linkkit)
        environment |= {"URL_SECONDS": "2", "URL_MEGABYTES": "2", "HOME": str(folder)}
        for web.night in range(NIGHTS):
            nights.append(run_recipe(folder, environment, ["--retry-after", "0s"]))
    return SimpleNamespace(web=web, nights=nights, folder=folder)


def answered(crawl, url):
    return [night for night in crawl.web.asked[url] if night not in OUTAGE]


def test_every_night_completes(crawl):
    assert [night.stderr for night in crawl.nights if night.returncode] == []


@pytest.mark.parametrize("name", [*FIRST_NIGHT, *SECOND_NIGHT, "steady"])
def test_no_page_is_lost_to_a_bad_night_or_an_outage(crawl, name):
    assert {f"http://{name}.example/{path}" for path in ("", "a", "b", "c")} <= crawl.web.served


def test_a_night_that_mostly_failed_says_so(crawl):
    assert all("failed" in crawl.nights[night].stderr for night in OUTAGE)
    assert "failed" not in crawl.nights[0].stderr


@pytest.mark.parametrize("path", ["mail", "phone", "plain"])
def test_a_redirect_to_another_scheme_is_an_answer_like_any_other(crawl, path):
    assert answered(crawl, f"http://odd.example/{path}") == [1]


def test_an_endless_response_costs_only_itself(crawl):
    assert answered(crawl, "http://odd.example/drip")[:2] == [1, OUTAGE.stop]
    assert len(answered(crawl, "http://odd.example/flood")) > 1
    assert "too large" in (crawl.folder / "wget.log").read_text()
    assert sum(file.stat().st_size for file in (crawl.folder / "warcs").iterdir()) < 2_000_000


def test_a_site_with_hsts_is_crawled_once(crawl):
    assert [len(answered(crawl, f"https://hsts.example/{path}")) for path in ("", "a", "b")] == [1, 1, 1]


def test_a_url_that_wget_respells_is_fetched_once(crawl):
    asked = [nights for url, nights in crawl.web.asked.items() if "escapes" in url and "robots" not in url]
    assert sorted(asked) == [[0]] + [[1]] * len(RESPELLED)


def test_nothing_forbidden_is_asked_for(crawl):
    assert [url for url in crawl.web.asked if "/private" in url] == []


def test_a_new_host_is_crawled_on_the_night_that_its_robots_file_comes(crawl):
    first = [crawl.web.asked[f"http://{name}.example/"][0] for name in ("strict", "hops", "late", "sick")]
    assert first == [0, 0, 1, 1]
