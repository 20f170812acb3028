"""The lists of a crawler that asks for many in one run."""

import numpy as np

from linkkit import api
from linkkit.selection.candidates import Round
from linkkit.selection.selection import select
from tests.selection.crawls import SITE, day, failure, page, pages


def listed(night, pending=(), finished=None, per_host=99, size=99, **options):
    started = round(day(night).timestamp() * 1000)
    state = Round(started, pending, finished or {}, lambda hosts, _: np.full(len(hosts), per_host), size)
    choice = api.SelectOptions(unfetched=True, now=day(9), **options)
    return set(select(api.load("s.lk"), choice, round=state).urls.to_pylist())


def test_caps_count_over_the_run_and_nothing_is_asked_for_twice(crawl):
    urls = pages(10)
    crawl.record(0, {f"{SITE}/": page(*urls)})
    crawl.record(1, {urls[0]: failure(403)})
    assert listed(2) == set(urls) and listed(1) == set(urls[1:])
    assert listed(1, pending=[urls[1], f"{urls[2]}?utm_source=x"]) == set(urls[3:])
    assert len(listed(1, pending=urls[1:3], finished={"www.a.example": 3}, domain_cap=7)) == 2
    assert len(listed(1, pending=urls[1:3], finished={"a.example": 3}, host_cap=6)) == 1
    assert len(listed(1, pending=urls[1:3], per_host=4)) == len(listed(1, size=4)) == 4


def test_a_url_waits_while_its_twin_is_being_fetched(crawl):
    twins = [f"{SITE}/a", f"{SITE}/a".replace("//", "//www.")]
    crawl.record(0, {f"{SITE}/": page(*twins)})
    assert len(listed(1)) == 1
    assert listed(1, pending=twins[:1]) == listed(1, pending=twins[1:]) == set()
