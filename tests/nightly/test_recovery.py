"""After any run of failures and enough good nights, a crawl holds all that one without failures holds."""

import random

import pytest

from benchmarks.web.crawler import QuickCrawler
from benchmarks.web.site import Response, redirect
from tests.nightly.sites import SmallWeb

HOSTS = [f"http://{name}.example" for name in "abc"]
FAULTS = [Response(status, "") for status in (0, 401, 403, 404, 408, 410, 429, 500, 503)]
FAULTS += [redirect("/maintenance", status) for status in (301, 302)]
BAD_NIGHTS, GOOD_NIGHTS = 5, 60


def random_web(rng):
    """Each page is linked from an earlier one, so the first reaches them all."""
    urls = [f"{HOSTS[0]}/", *(f"{rng.choice(HOSTS)}/page/{n}" for n in range(45))]
    links = {url: rng.sample(urls, 1) for url in urls}
    for n, url in enumerate(urls[1:]):
        links[urls[rng.randrange(n // 3 + 1)]].append(url)
    return SmallWeb(links | {f"{host}/maintenance": [] for host in HOSTS}), urls


@pytest.mark.parametrize("seed", range(4))
def test_no_passing_failure_is_final(tmp_path, seed):
    rng = random.Random(seed)
    web, urls = random_web(rng)
    crawler = QuickCrawler(tmp_path, web.get, urls[:1])
    for _ in range(seed % 3):
        crawler.night()
    for _ in range(BAD_NIGHTS):
        faults = {host: rng.choice(FAULTS) for host in rng.sample(HOSTS, rng.randint(1, len(HOSTS)))}

        def fault(url, faults=faults):
            if url.endswith("/maintenance"):
                return None
            return faults.get(url[: len(HOSTS[0])]) or (Response(503, "") if rng.random() < 0.2 else None)

        web.fault = fault
        crawler.night()
    assert not web.served >= set(urls)

    web.fault = lambda url: None
    for _ in range(GOOD_NIGHTS):
        crawler.night()
        if web.served >= set(urls):
            break
    assert set(urls) - web.served == set()
