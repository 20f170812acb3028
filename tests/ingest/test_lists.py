"""Seeds, fetch lists, and the count of an ingest's tries."""

import os
import time
from dataclasses import replace
from pathlib import Path

import pytest

from linkkit import api
from linkkit._runtime import resources
from linkkit.graph import Flag
from linkkit.store.gains import gains
from linkkit.store.snapshot import Snapshot
from tests.graphs import letters, table, url, url_edges, write

TIMED = "source target fetched_at fetch_status"


def url_list(name, pages, when=None):
    write(name, "".join(f"{url(page)}\n" for page in pages))
    if when is not None:
        os.utime(name, (when, when))
    return name


def test_seeds_alone_make_a_store_and_are_ingested_once(linkkit):
    for _ in range(2):
        linkkit("ingest", "--seeds", url_list("seeds.txt", "ab"), "--into", "s.lk")
    assert letters(sorted(linkkit("select", "s.lk", "--unfetched").lines)) == "a b"
    assert len(linkkit("info", "s.lk", "--ingests").rows) == 1


def test_seeds_join_timed_fetches_and_may_have_weights(linkkit):
    linkkit("ingest", "--into", "s.lk", "--fetched-at", "2024-01-01", stdin=url_edges("ab"))
    write("seeds.csv", f"url,weight\n{url('a')},2\n{url('z')},1\n")
    assert linkkit("ingest", "--seeds", "seeds.csv", "--into", "s.lk").err == ""
    graph = api.load("s.lk")
    assert letters(graph.nodes.names.filter(graph.state.has(Flag.SEED)).to_pylist()) == "a z"
    assert graph.state.tries.tolist() == [1, 0, 0]


@pytest.mark.parametrize("answer", [None, 403, 503])
def test_a_seed_that_failed_is_offered_again(linkkit, answer):
    when = int(time.time()) - 3 * 86400
    log = [write("log.tsv", table(TIMED, f"a - {when + 5} {answer}"))] if answer else []
    lists = ["--seeds", url_list("seeds.txt", "a"), "--attempted", url_list("fetch.txt", "a", when)]
    assert "most tries failed" in linkkit("ingest", *log, *lists, "--into", "s.lk").err
    assert letters(linkkit("select", "s.lk", "--unfetched").lines) == "a"


@pytest.mark.parametrize(("days", "status"), [(0.5, 0), (2, 1), (69 * 365, 1)])
def test_a_list_from_the_future_is_refused(linkkit, days, status):
    listed = url_list("fetch.txt", "a", time.time() + days * 86400)
    result = linkkit("ingest", "--attempted", listed, "--into", "s.lk", status=status)
    assert ("in the future" in result.err, Path("s.lk").exists()) == (bool(status), not status)


def test_tries_are_counted_by_outcome(linkkit):
    when = 1_700_000_000
    answers = ["a b 200", "a c 200", "b - 304", "c a 301", "d - 404", "e - 403", "f - 429", "g - 503"]
    rows = [f"{pair} {when + 5} {status}" for pair, status in (answer.rsplit(" ", 1) for answer in answers)]
    log = write("log.tsv", table(TIMED, *rows, f"a - {when + 86400} 200"))
    assert (
        linkkit("ingest", log, "--attempted", url_list("fetch.txt", "abcdefgh", when), "--into", "s.lk").err
        == ""
    )
    snapshot = Snapshot.open(Path("s.lk"))
    expected = {"ok": 3, "redirect": 1, "gone": 1, "refused": 2, "failed": 2}
    (ingest,) = snapshot.manifest.ingests
    assert ingest.tries == expected
    # Format 1 did not record them, so they are counted from the facts.
    old = replace(snapshot, manifest=replace(snapshot.manifest, ingests=[replace(ingest, tries={})]))
    for memory in (None, 1):  # the second has one row to a range of hashes
        with resources.limits(memory=memory):
            assert expected.items() <= gains(old)[ingest.id]["nights"][0].items()
