import pytest

from tests.selection.crawls import failure, page, pages, redirect

HUB = "https://hub.example/"
SECURE, PLAIN, WWW = (
    pages(4, site) for site in ("https://a.example", "http://a.example", "https://www.a.example")
)


@pytest.fixture(autouse=True)
def _links_to_every_spelling(crawl):
    crawl.record(0, {HUB: page(*SECURE, *PLAIN, "http://a.example:81/p0", "http://a.example/only")})


def listed(crawl, night, *options):
    return {url for url in crawl.unfetched(night, *options) if url in (*SECURE, *PLAIN, *WWW)}


def test_one_spelling_goes_first(crawl):
    first = listed(crawl, 1)
    assert first in (set(SECURE), set(PLAIN))
    assert crawl.unfetched(1) - first == {"http://a.example:81/p0", "http://a.example/only"}
    (other,) = {SECURE[0], PLAIN[0]} - first
    assert crawl.explain(1, other, "--unfetched")["reason"] == "other_spelling"
    assert listed(crawl, 1, "--keep-duplicates") == {*SECURE, *PLAIN} <= set(crawl.select(1))


@pytest.mark.parametrize("answer", [redirect(SECURE[0]), page(HUB, text=SECURE[0])])
def test_one_probe_shows_that_the_others_are_the_same(crawl, answer):
    crawl.record(1, {url: page(HUB, text=url) for url in SECURE})
    assert listed(crawl, 2) == {PLAIN[0]}
    crawl.record(2, {PLAIN[0]: answer})
    assert listed(crawl, 3) == set()


def test_a_www_host_with_other_pages_loses_none(crawl):
    crawl.record(1, {url: page(*WWW, text=url) for url in SECURE} | {PLAIN[0]: redirect(SECURE[0])})
    (probe,) = listed(crawl, 2)
    crawl.record(2, {probe: page(text="another site")})
    assert listed(crawl, 3) == set(WWW) - {probe}


@pytest.mark.parametrize("answer", [None, failure(404)])
def test_the_other_spelling_is_tried_when_the_first_fails(crawl, answer):
    crawl.record(1, {SECURE[0]: answer, SECURE[1]: page(), SECURE[2]: page()})
    assert PLAIN[0] in listed(crawl, 3) and SECURE[0] not in listed(crawl, 3)


@pytest.mark.parametrize(("words", "left"), [("word", 0), ("other", 3)])
def test_twins_that_differ_only_in_the_date_are_the_same(crawl, words, left):
    crawl.record(1, dict.fromkeys(SECURE[1:], page(HUB)))
    for night, url, stem in ((1, SECURE[0], "word"), (2, PLAIN[0], words)):
        text = " ".join(f"{stem}{number}" for number in range(300))
        crawl.record_file(night, url, f"<p>{text} {night} March</p>", media_type="text/html")
    assert len(listed(crawl, 3)) == left


def test_a_dead_link_on_a_mirrored_site_is_tried_once(crawl):
    answers = {url: page(HUB, text="home") for url in (SECURE[0], PLAIN[0])}
    crawl.record(1, answers | {SECURE[1]: failure(404)})
    assert not listed(crawl, 2) & {SECURE[1], PLAIN[1]}
