import random
from itertools import chain
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from linkkit import api
from linkkit.graph.fetches import Fetches, Keep
from linkkit.graph.state import DAY_MS, NO_TIME, Event, Flag
from linkkit.graph.tables import RobotsOutcome
from linkkit.resolve import changes
from linkkit.store.compaction import compact
from tests.resolve.histories import START, Stored, Visit, expected_states, ingest, listed, random_nights

A, B = "http://a.example", "http://b.example"


@pytest.fixture
def stored(tmp_path):
    def ingest_and_resolve(*visits):
        ingest(tmp_path / "s.lk", visits)
        return Stored(tmp_path / "s.lk")

    return ingest_and_resolve


@pytest.mark.parametrize("seed", range(20))
def test_tries_and_changes_match_the_twin(stored, monkeypatch, seed):
    if seed % 5 == 0:  # links are then compared in many shares
        monkeypatch.setattr(changes, "_BYTES_PER_COMPARED_LINK", changes.resources.memory() // 80)
    visits = list(chain(*random_nights(seed)))
    actual = stored(*visits).state
    for url, expected in expected_states(visits).items():
        assert {name: actual[url][name] for name in expected} == expected, url


@pytest.mark.parametrize("seed", range(6))
def test_compaction_changes_no_history(tmp_path, seed):
    rng, nights = random.Random(seed), random_nights(seed, 20)
    ingest(tmp_path / "whole.lk", list(chain(*nights)))
    in_order = seed % 2 == 0
    for night in nights if in_order else rng.sample(nights, len(nights)):
        ingest(tmp_path / "s.lk", night)
        if in_order and rng.random() < 0.5:
            compact(tmp_path / "s.lk")
    compact(tmp_path / "s.lk")
    assert Stored(tmp_path / "s.lk").results() == Stored(tmp_path / "whole.lk").results()


def test_undo_after_compaction_gives_the_earlier_history(tmp_path):
    nights = random_nights(1, 14)
    for night in nights:
        ingest(tmp_path / "s.lk", night)
    compact(tmp_path / "s.lk")
    for number in range(14, 7, -1):
        api.undo(tmp_path / "s.lk", number)
    ingest(tmp_path / "early.lk", list(chain(*nights[:7])))
    assert Stored(tmp_path / "s.lk").results() == Stored(tmp_path / "early.lk").results()


def test_a_compacted_page_has_one_sketch_and_a_few_rows(tmp_path):
    rng, store = random.Random(0), tmp_path / "s.lk"
    pages = [f"{A}/{number}" for number in range(400)]

    def fetch(url, day):
        hashes = {name: rng.getrandbits(64) for name in ("digest", "stable_digest")}
        return Visit(url, day, facts={"sketch": rng.randbytes(64), "shingles": rng.randrange(2000), **hashes})

    ingest(
        store, [visit for day in range(30) for url in pages for visit in (listed(url, day), fetch(url, day))]
    )
    for day in range(7):
        ingest(store, [Visit(B, day)])
    compact(store)
    (file,) = Path(store, "facts").glob("merged*.fetches.parquet")
    columns = pq.read_metadata(file).row_group(0).to_dict()["columns"]
    texts = {name for name, spec in Fetches.specs().items() if spec.keep == Keep.NEWEST_FETCH}
    assert sum(
        one["total_compressed_size"] for one in columns if one["path_in_schema"] in texts
    ) <= 100 * len(pages)
    assert pq.read_metadata(file).num_rows == 3 * len(pages)
    state = Stored(store).state[pages[0]]
    assert (state["tries"], state["changes"], state["changed_ms"], state["first_fetched"]) == (
        30,
        29,
        29 * DAY_MS,
        START,
    )


def test_facts_are_those_of_the_newest_fetch(stored):
    old = {"canonical": f"{A}/old", "noindex": True, "digest": 1}
    assert stored(Visit(f"{A}/", 0, facts=old)).having(Flag.NOINDEX) == {f"{A}/"}
    found = stored(
        Visit(f"{A}/", 1, links=(B, f"{A}/x"), facts={"canonical": "new#top"}), Visit(f"{A}/", 2, 503)
    )
    assert found.content == {f"{A}/": {"canonical": f"{A}/new"}} and not found.having(Flag.NOINDEX)


@pytest.mark.parametrize("status", [0, 401, 403, 407, 408, 429, 500, 503, 999])
def test_transient_failures_are_counted_in_a_row_after_a_success_too(stored, status):
    found = stored(Visit(f"{A}/", 0, links=(f"{B}/",)), *(Visit(f"{A}/", day, status) for day in (1, 2, 3)))
    assert (found.state[f"{A}/"]["failures"], found.links) == (3, {(f"{A}/", f"{B}/")})
    assert stored(Visit(f"{A}/", 4)).state[f"{A}/"]["failures"] == 0


def test_a_listed_url_with_no_answer_is_pending(stored):
    found = stored(listed(f"{A}/", 0), listed(f"{A}/", 1), listed(f"{A}/robots.txt", 1))
    assert found.having(Flag.PENDING) == {f"{A}/"} and found.state[f"{A}/"]["failures"] == 2


def test_an_answer_dated_by_its_day_answers_that_days_list(stored):
    assert stored(listed(f"{A}/", 0.4), Visit(f"{A}/", 0)).state[f"{A}/"]["failures"] == 0


@pytest.mark.parametrize(
    ("asked", "fetched"),
    [
        ("%7Euser", "~user"),
        ("%2f%41", "%2FA"),
        ("100%", "100%25"),
        ("a%zz", "a%25zz"),
        ("a|b", "a%7Cb"),
        ("~", "%7e"),
    ],
)
def test_a_respelled_url_counts_as_one_try(tmp_path, asked, fetched):
    done = ingest(tmp_path / "s.lk", [listed(f"{A}/{asked}", 0), Visit(f"{A}/{fetched}", 0)])
    found = Stored(tmp_path / "s.lk")
    assert (done.tries["ok"], done.tries["failed"]) == (1, 0) and not found.having(Flag.PENDING)
    assert sum(state["tries"] for state in found.state.values()) == 1


def test_a_session_id_in_a_link_is_no_change(stored):
    queries = ["?PHPSESSID=1", "?PHPSESSID=2&utm_source=x", "", "?page=2"]
    state = stored(
        *(Visit(f"{A}/", day, links=(f"{A}/p{query}",)) for day, query in enumerate(queries))
    ).state
    assert [state[f"{A}/"][name] for name in ("intervals", "changes", "discoveries")] == [3, 1, 1]


def night(day, answers):
    return [row for url, *answer in answers for row in (listed(url, day), Visit(url, day, *answer))]


@pytest.mark.parametrize("answer", [(404,), (410,), (301, (f"{A}/maintenance",)), (302, (f"{B}/status",))])
@pytest.mark.parametrize("pause", [1, 2 / 86400])
def test_a_host_that_served_nothing_that_night_is_not_believed(stored, answer, pause):
    stored(*night(0, [(f"{A}/", 200, (f"{A}/1", f"{A}/2")), (f"{A}/dead", 404)]))
    outage = [
        (f"{A}/1", *answer),
        (f"{A}/robots.txt", 200, (), Event.FETCH, {"is_page": False}),
        (f"{B}/", 200),
    ]
    assert stored(*night(pause, outage)).having(Flag.UNCONFIRMED) == {f"{A}/1"}
    assert not stored(*night(2 * pause, [(f"{A}/1", *answer), (f"{A}/2", 200)])).having(Flag.UNCONFIRMED)


def test_a_maintenance_notice_does_not_vouch_for_its_host(stored):
    outage = [(f"{A}/1", 301, (f"{A}/maintenance",)), (f"{A}/maintenance", 200)]
    assert stored(*night(0, outage)).having(Flag.UNCONFIRMED) == {f"{A}/1"}


def test_a_move_that_keeps_the_path_is_believed(stored):
    moves = [(f"{A}/x", 301, ("https://www.a.example/x/",)), (f"{B}/", 301, (f"{A}/",))]
    assert not stored(*night(0, moves)).having(Flag.UNCONFIRMED)


@pytest.mark.parametrize("event", [Event.UNCHANGED, Event.ATTEMPT])
def test_a_page_that_is_seen_again_is_back_with_its_links(stored, event):
    assert not stored(Visit(f"{A}/", 0, links=(f"{B}/",)), Visit(f"{A}/", 1, 404)).links
    found = stored(Visit(f"{A}/", 2, event=event))
    assert found.links == {(f"{A}/", f"{B}/")} and not found.having(Flag.GONE)


def test_a_cut_page_gives_links_only_until_a_whole_one_does(stored):
    assert stored(Visit(f"{A}/", 1, links=(f"{B}/1",), event=Event.PARTIAL)).links == {(f"{A}/", f"{B}/1")}
    assert stored(Visit(f"{A}/", 0, links=(f"{B}/2",))).links == {(f"{A}/", f"{B}/2")}


def test_a_link_that_left_is_remembered_for_30_days(stored):
    stories = (f"{A}/fetched", f"{A}/missed")
    found = stored(Visit(f"{A}/", 0, links=stories), Visit(stories[0], 1), Visit(f"{A}/", 40))
    assert [found.state[url]["unlinked_at"] for url in stories] == [NO_TIME, START + 40 * DAY_MS]
    assert stored(Visit(f"{A}/", 71)).state[stories[1]]["unlinked_at"] == NO_TIME


def robots(url, day, status=200, links=(), body=None):
    return Visit(url, day, status, links, facts={"robots": body, "is_page": False})


@pytest.mark.parametrize(
    ("last", "outcome", "body"),
    [
        (robots(f"{A}/robots.txt", 1, body=""), RobotsOutcome.RULES, ""),
        (robots(f"{A}/robots.txt", 1, 304), RobotsOutcome.RULES, "old"),
        (robots(f"{A}/robots.txt", 1, 404), RobotsOutcome.ALLOW_ALL, ""),
        (robots(f"{A}/robots.txt", 1, 403), RobotsOutcome.ALLOW_ALL, ""),
        (robots(f"{A}/robots.txt", 1, 503), RobotsOutcome.UNREACHABLE, "old"),
        (listed(f"{A}/robots.txt", 2), RobotsOutcome.UNREACHABLE, "old"),
        (robots(f"{A}/robots.txt", 1), RobotsOutcome.MISSING, "old"),
        (robots(f"{A}/robots.txt", 1, 301, (f"{A}/robots.txt",)), RobotsOutcome.ALLOW_ALL, ""),
    ],
)
def test_robots_outcomes(stored, last, outcome, body):
    row = stored(robots(f"{A}/robots.txt", 0, body="old"), last).robots[A]
    assert (row["outcome"], row["body"]) == (outcome, body)


@pytest.mark.parametrize(
    ("end", "outcome", "body"),
    [
        (robots(f"{B}/robots.txt", 0, body="rules"), RobotsOutcome.RULES, "rules"),
        (Visit(f"{B}/", 0), RobotsOutcome.ALLOW_ALL, ""),
        (robots(f"{B}/robots.txt", 0, 500), RobotsOutcome.UNREACHABLE, ""),
    ],
)
def test_a_redirected_robots_txt_is_followed_and_makes_no_link(stored, end, outcome, body):
    hop = "https://a.example/robots.txt"
    row = stored(robots(f"{A}/robots.txt", 0, 301, (hop,)), robots(hop, 0, 302, (end.url,))).robots[A]
    assert (row["outcome"], row["url"]) == (RobotsOutcome.MISSING, end.url)
    found = stored(end)
    assert (found.robots[A]["outcome"], found.robots[A]["body"], found.links) == (outcome, body, set())


def test_sitemaps_and_their_latest_lastmod(stored):
    def entry(day, modified_at):
        return Visit(f"{A}/p", day, None, event=Event.IN_SITEMAP, facts={"modified_at": modified_at})

    named = Visit(f"{A}/map.xml", 0, None, event=Event.SITEMAP)
    found = stored(named, robots(named.url, 1, 301, (f"{A}/new.xml",)), entry(0, 3), entry(1, 5), entry(2, 4))
    assert found.sitemaps["url"].to_pylist() == [f"{A}/new.xml"]
    assert found.state[f"{A}/p"]["modified_at"] == 5 and found.results()[1] == [f"{A}/p"]
