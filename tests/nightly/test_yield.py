"""A small version of `benchmarks.crawl_yield`: 14 nights of the recipe with real wget."""

from benchmarks.crawl_yield import crawl
from benchmarks.web import Web
from benchmarks.web.crawler import for_recipe, run_recipe
from tests.nightly.sites import needs_wget


@needs_wget
def test_most_requests_bring_a_new_page(tmp_path, warm_linkkit):
    web = Web(seed=1, sites=30)
    score = crawl(
        web, tmp_path, 14, lambda environment: run_recipe(tmp_path, for_recipe(environment, warm_linkkit))
    )
    assert score.outcomes["forbidden"] == 0
    assert score.held_share >= 0.95
    assert score.new_share >= 0.65
