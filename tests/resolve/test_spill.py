import random

import pytest

from linkkit import api
from linkkit._runtime import resources
from linkkit.graph import columns
from linkkit.resolve import crawl, history
from tests.graphs import write
from tests.readers.reading import response
from tests.resolve.duplicates import twin
from tests.resolve.duplicates.test_duplicates_against_twin import everything


@pytest.mark.parametrize("seed", range(8))
def test_a_graph_is_the_same_when_every_column_spills(linkkit, monkeypatch, tmp_path, seed):
    rng = random.Random(seed)
    pages = [response("http://a.example/robots.txt", "User-agent: *\nDisallow: /x", media="text/plain")]
    for number in range(12):
        words = " ".join(f"w{rng.randrange(2) * place}" for place in range(rng.choice([1, 60])))
        pages += [response(f"http://a.example/{number}?v={visit}", words) for visit in range(3)]
    (tmp_path / "crawl.warc").write_bytes(b"".join(pages))
    linkkit("ingest", write("rows.tsv", twin.text_of(twin.random_fetches(seed))), "--into", "s.lk")
    linkkit("ingest", "crawl.warc", "--into", "s.lk")
    in_memory = api.load("s.lk")

    monkeypatch.setattr(resources.Share.SPOOL, "holds", lambda *_: 0)
    monkeypatch.setattr(columns, "BLOCK_ROWS", 5)
    monkeypatch.setattr(crawl, "BLOCK_ROWS", 5)
    monkeypatch.setattr(history, "_BYTES_THAT_FIT_THE_CACHE", 2000)
    # Another option makes the store build the graph again, and changes nothing on these hosts.
    spilled = api.load("s.lk", api.GraphOptions(private_suffixes=True))
    assert everything(spilled) == everything(in_memory)
    assert spilled.robots == in_memory.robots
    assert spilled.robots.num_rows == 1
