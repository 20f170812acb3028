import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit.graph import Cache
from linkkit.ingest.run import ingest_in_memory
from linkkit.options import GraphOptions, ReadOptions
from linkkit.resolve import insertion
from linkkit.resolve.crawl import page_graph
from linkkit.resolve.graphs import build_graph
from linkkit.urls.names import order_key
from tests import twin as fetch_twin
from tests.graphs import write
from tests.resolve.duplicates import twin

ORIGINS = ["http://a.b", "https://a.b", "http://a.b:81", "http://a.b.", "http://z.a", "http://a.a.b"]
URLS = st.builds("{}/{}".format, st.sampled_from(ORIGINS), st.text("ab/", max_size=2))
FLAGS = [
    "weighted",
    "keep_self_links",
    "keep_nofollow",
    "keep_redirects",
    "cross_domain_only",
    "keep_duplicates",
]


def in_order(urls):
    return sorted(set(urls), key=lambda url: order_key(url, "url"))


@given(st.lists(URLS, min_size=1), st.lists(URLS))
def test_inserting_urls_is_the_same_as_sorting_them_all(old, wanted):
    old = in_order(old)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(insertion, "_BLOCK", 4)
        urls, old_ids, ids = insertion.insert_urls(
            pa.array(old, pa.large_string()), pa.array(wanted, pa.string())
        )
    assert urls.to_pylist() == in_order(old + wanted)
    assert urls.take(ids).to_pylist() == wanted
    assert (urls if old_ids is None else urls.take(old_ids)).to_pylist() == old


def bundle(segments, options, earlier=None):
    cache, pages = Cache(), page_graph(segments, "url", options, stored=True, earlier=earlier)
    assert (pages.update is None) == (earlier is None)
    build_graph(lambda: pages, "url", options, cache)
    return cache.get("graph", None)


def as_bytes(arrays):
    return {name: (array.dtype, array.tobytes()) for name, array in arrays.items()}


@pytest.mark.parametrize("seed", range(40))
def test_an_updated_graph_has_the_bytes_of_a_full_build(tmp_path, monkeypatch, kernels, seed):
    monkeypatch.setattr("linkkit.graph.merging.SORTED_LINKS", 3)
    monkeypatch.setattr("linkkit.graph.merging._ROWS_PER_CUT", 2)
    monkeypatch.setattr("linkkit.resolve.incremental.BLOCK_ROWS", 5)
    kernels(seed % 4 < 2)
    rng = random.Random(seed)
    options = GraphOptions(**{flag: rng.random() < 0.25 for flag in FLAGS})
    if seed % 2:
        rows, text_of = (
            fetch_twin.random_rows(seed, pages=12) + fetch_twin.random_rows(-seed, pages=12),
            fetch_twin.text_of,
        )
    else:
        rows, text_of = twin.random_fetches(seed) + twin.random_fetches(seed + 1) * 2, twin.text_of
    rng.shuffle(rows)
    cuts = sorted({0, len(rows) // 2, *rng.sample(range(len(rows)), 3)})
    segments, earlier = [], None
    for start, stop in zip(cuts, [*cuts[1:], len(rows)], strict=True):
        path = write(tmp_path / "night.tsv", text_of(rows[start:stop]))
        segments += ingest_in_memory([str(path)], ReadOptions(nodes="url")).segments
        earlier = bundle(segments, options, earlier)
        assert as_bytes(earlier) == as_bytes(bundle(segments, options))


def test_only_the_links_of_changed_pages_are_read(tmp_path):
    def night(*fetches):
        return ingest_in_memory(
            [str(write(tmp_path / "night.tsv", twin.text_of(fetches)))], ReadOptions()
        ).segments

    a, b, c = (f"http://a.example/{path}" for path in "abc")
    segments = night(twin.Fetch(a, 1, (b,)), twin.Fetch(b, 1, (a,)))
    earlier = bundle(segments, GraphOptions())
    segments += night(twin.Fetch(b, 2, (a, c)))
    pages = page_graph(segments, "url", GraphOptions(), stored=True, earlier=earlier)
    assert [read()[0].columns.tolist() for read in pages.blocks] == [[0, 2]]
