"""What an operator does to a crawl between nights, and what happens to the script itself."""

import os
import signal
import subprocess
import threading

import pytest

from benchmarks.web import serving
from benchmarks.web.crawler import RECIPE, for_recipe, run_recipe
from benchmarks.web.site import Response
from linkkit import api
from linkkit.graph import Flag
from tests.nightly.sites import SmallWeb, needs_wget, robots

pytestmark = needs_wget

HOME = "http://a.example/"
PAGES = [HOME + name for name in "abcdef"]


@pytest.fixture
def web():
    return SmallWeb({HOME: PAGES, "http://b.example/": []} | {url: [] for url in PAGES})


@pytest.fixture
def environment(web, warm_linkkit):
    with serving(web.get) as environment:
        yield for_recipe(environment, warm_linkkit)


@pytest.fixture
def night(tmp_path, web, environment):
    (tmp_path / "fetch.txt").write_text(HOME + "\n")

    def night(*options, **variables):
        web.night += 1
        return run_recipe(tmp_path, environment | variables, options)

    return night


def test_tonights_rules_hold_tonight(tmp_path, web, night):
    assert night().returncode == 0
    assert sorted((tmp_path / "fetch.txt").read_text().split()) == PAGES

    broken = night("--exclude", "missing.txt")
    assert broken.returncode and "missing.txt" in broken.stderr
    assert web.asked_tonight() == set()

    (tmp_path / "exclude.txt").write_text("\n".join(PAGES[:3]))
    (tmp_path / "linkkit.toml").write_text(
        '[select]\nexclude = ["exclude.txt"]\nn = 2\npolicy = "indegree"\n'
    )
    assert night().returncode == 0
    assert len(web.asked_tonight()) == 2

    with (tmp_path / "fetch.txt").open("a") as fetch_list:
        fetch_list.write("http://b.example/\n")
    assert night("-n", "10", "--refresh", "20%").returncode == 0
    assert web.served == {HOME, "http://b.example/", *PAGES[3:]}
    graph = api.load(tmp_path / "crawl.lk")
    assert graph.nodes.names.filter(graph.state.has(Flag.SEED)).to_pylist() == [HOME, "http://b.example/"]


def test_a_killed_nights_pages_are_kept(tmp_path, web, environment, night):
    (tmp_path / "fetch.txt").write_text("\n".join(PAGES))
    reached, killed = threading.Event(), threading.Event()

    def hang_on_the_fourth(url):
        if len(web.asked_tonight()) == 4:
            reached.set()
            killed.wait()
            return Response(0, "")

    web.fault = hang_on_the_fourth
    with subprocess.Popen([RECIPE, tmp_path], env=environment, start_new_session=True) as script:
        reached.wait(60)
        os.killpg(script.pid, signal.SIGKILL)
    web.fault = lambda url: None
    killed.set()
    kept = set(web.served)
    assert len(kept) == 3

    assert night().returncode == 0
    assert web.asked_tonight() == set(PAGES) - kept


def test_a_failure_of_wget_itself_is_shown_and_does_not_stick(tmp_path, web, night):
    (tmp_path / "wgetrc").write_text("no such setting = 1\n")
    broken = night(WGETRC=str(tmp_path / "wgetrc"))
    assert broken.returncode == 1 and "wgetrc" in broken.stderr
    assert night().returncode == 0
    assert web.asked_tonight() == {HOME}


def test_a_folder_with_a_store_and_a_list_from_elsewhere_carries_on(tmp_path, web, night):
    (tmp_path / "links.tsv").write_text("".join(f"{HOME}\t{url}\n" for url in PAGES))
    api.ingest(tmp_path / "links.tsv", tmp_path / "crawl.lk")
    (tmp_path / "fetch.txt").write_text("\n".join([*PAGES, "http://b.example/"]))
    web.answers[HOME + "robots.txt"] = robots("/a")
    assert night().returncode == 0
    assert web.asked_tonight() == {*PAGES[1:], "http://b.example/"}
    graph = api.load(tmp_path / "crawl.lk")
    assert graph.nodes.names.filter(graph.state.has(Flag.SEED)).to_pylist() == ["http://b.example/"]


def test_a_first_night_with_no_network_says_so_and_keeps_its_seeds(tmp_path, web, night):
    (tmp_path / "fetch.txt").write_bytes(b"a.example\r\n\r\nb.example/\r\n")
    web.fault = lambda url: Response(0, "")
    assert "most tries failed" in night().stderr
    web.fault = lambda url: None
    assert night().stderr == ""
    assert web.asked_tonight() == {HOME, "http://b.example/"}


def test_a_host_that_keeps_answering_429_is_left_alone(tmp_path, web, night):
    (tmp_path / "fetch.txt").write_text("\n".join([*PAGES, "http://b.example/"]))
    web.fault = lambda url: Response(429, "") if url in PAGES else None
    night()
    assert len(web.asked_tonight()) == 3 + 1
    assert len(set((tmp_path / "fetch.txt").read_text().split()) - web.asked_tonight()) > 0


def test_a_night_ends_on_time_and_what_it_did_not_reach_is_not_counted_as_tried(tmp_path, web, night):
    assert night(NIGHT_SECONDS="0").returncode == 0
    assert not web.asked
    assert (tmp_path / "fetch.txt").read_text() == HOME + "\n"
