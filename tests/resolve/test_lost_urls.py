"""The history rules as a crawl meets them, through fetch lists."""

import random
from datetime import UTC, datetime
from itertools import chain

import pytest

from linkkit import api
from linkkit.graph.state import DAY_MS, Event
from tests.resolve.histories import START, Visit, ingest, listed, random_nights

HOSTS = ["http://a.example", "http://b.example"]
# Each site is a binary tree, so a page that is lost takes its descendants with it.
WEB = {
    f"{host}/{page}": tuple(f"{host}/{child}" for child in (2 * page, 2 * page + 1) if child < 8)
    for host in HOSTS
    for page in range(1, 8)
}


def moment(day):
    return datetime.fromtimestamp((START + day * DAY_MS) / 1000, UTC)


def fetch_list(store, day):
    return api.select(api.load(store), api.SelectOptions(unfetched=True, now=moment(day))).urls.to_pylist()


def answer(url, day, trouble):
    notice = f"{url.rpartition('/')[0]}/maintenance"
    if url == notice:
        return [Visit(url, day, 200 if trouble == 301 else 404)]
    if trouble == 0:
        return []
    return [Visit(url, day, trouble or 200, WEB[url] if trouble is None else (notice,) * (trouble == 301))]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_bad_nights_good_ones_bring_every_page(tmp_path, seed):
    rng, store, held = random.Random(seed), tmp_path / "s.lk", set()
    ingest(store, [Visit(f"{host}/1", 0, None, event=Event.SEED) for host in HOSTS])
    for night, day in enumerate([1, 3, 6, 11, 20, *range(60, 400, 60)]):
        troubles = {
            host: rng.choice([None, 0, 301, 403, 404, 429, 503]) if night < 5 else None for host in HOSTS
        }
        urls = fetch_list(store, day)
        answers = [one for url in urls for one in answer(url, day + 0.01, troubles[url.rpartition("/")[0]])]
        held |= {visit.url for visit in answers if visit.status == 200}
        if urls:
            ingest(store, [*(listed(url, day) for url in urls), *answers])
        if night % 3 == 2:
            api.compact(store)
    assert held >= WEB.keys()


def test_a_story_that_left_the_front_page_is_offered_for_30_days(tmp_path):
    store, front, story = tmp_path / "s.lk", f"{HOSTS[0]}/", f"{HOSTS[0]}/story"
    for day in range(10):
        ingest(store, [Visit(front, day, links=(story,) * (day == 0))])
    api.compact(store)
    assert (fetch_list(store, 30), fetch_list(store, 32)) == ([story], [])
    assert api.load(store).nodes.names.to_pylist() == [front]


@pytest.mark.parametrize("seed", range(2))
def test_no_command_can_tell_that_a_store_was_compacted(linkkit, seed):
    nights = random_nights(seed, 16)
    ingest("whole.lk", list(chain(*nights)))
    for night in nights:
        ingest("s.lk", night)
    api.compact("s.lk")
    select = ["select", "--now", moment(34).isoformat(), "--format", "tsv"]
    for command, *options in [
        ["export"],
        ["pages"],
        [*select, "--unfetched", "--domain-quota", 40],
        [*select, "--refetch-after", "5d"],
        [*select, "--refresh", "50%", "-n", 8],
    ]:
        assert linkkit(command, "s.lk", *options).raw == linkkit(command, "whole.lk", *options).raw, options
