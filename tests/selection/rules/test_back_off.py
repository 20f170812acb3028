from collections import Counter

import pytest

from linkkit import api
from linkkit.api.selection import frontier
from tests.selection.crawls import SITE, day, failure, page, pages

HOME, OTHER = f"{SITE}/", "https://www2.a.example"


@pytest.fixture(autouse=True)
def _two_hosts(crawl):
    crawl.record(0, {HOME: page(*pages(200), *pages(200, OTHER))})


def shares(crawl, night):
    hosts = Counter(url.startswith(SITE) for url in crawl.unfetched(night, "--host-cap", 40))
    return hosts[True], hosts[False]


@pytest.mark.parametrize("answer", [None, failure(429), failure(503)])
def test_a_failing_host_gets_less_until_it_recovers(crawl, answer):
    crawl.record(1, dict.fromkeys(pages(40), answer))
    assert shares(crawl, 2.1) == (10, 40)
    crawl.record(2, dict.fromkeys(pages(10), answer))
    assert shares(crawl, 3.1) == (2, 40)
    crawl.record(3, dict.fromkeys(pages(42)[40:], answer))
    assert shares(crawl, 4.1) == (1, 40)
    slowed = frontier(api.load("s.lk"), api.SelectOptions(now=day(4))).slowed_hosts
    assert slowed.to_pylist() == [{"host": "a.example", "tries": 2, "failures": 2, "allowance": 1}]
    answers = [crawl.explain(4.1, url, "--unfetched") for url in pages(200)[-2:]]
    assert any(answer["reason"] == "back_off" and "2 of 2 tries" in answer["why"] for answer in answers)
    assert len(crawl.select(4.1)) == 401, "only fetch lists slow down"
    crawl.record(4, {pages(1)[0]: page()})
    assert shares(crawl, 5.1) == (40, 40)


@pytest.mark.parametrize("days_apart", [1, 0.002])
def test_a_rate_limit_is_met_with_little_waste(crawl, days_apart):
    asked = served = 0
    for night in range(1, 11):
        urls = crawl.select(night * days_apart, "--unfetched", "--host-cap", 60)
        urls = [url for url in urls if url.startswith(SITE)]
        crawl.record(
            night * days_apart, {url: page() if i < 12 else failure(429) for i, url in enumerate(urls)}
        )
        asked, served = asked + len(urls) * (night > 1), served + len(urls[:12]) * (night > 1)
    assert served == 9 * 12 and served / asked > 0.7


@pytest.mark.parametrize(("answer", "count"), [(failure(500), 2), (failure(403), 9), (failure(404), 9)])
def test_a_few_broken_or_forbidden_pages_slow_nothing(crawl, answer, count):
    crawl.record(1, dict.fromkeys(pages(10), page()) | dict.fromkeys(pages(count), answer))
    assert shares(crawl, 1.5) == (40, 40)
