import random

import pytest

from linkkit import api
from linkkit.resolve import facts
from linkkit.urls import merge
from tests import twin
from tests.graphs import write

FLAGS = ["weighted", "keep_self_links", "keep_nofollow", "keep_redirects", "undirected", "cross_domain_only"]


def random_options(seed):
    rng = random.Random(seed)
    return {flag: rng.random() < 0.3 for flag in FLAGS} | {
        "level": rng.choice(["page"] * 4 + ["host", "domain"])
    }


@pytest.mark.parametrize("seed", range(150))
def test_graphs_and_scores_match_the_twin(tmp_path, seed):
    rows, options = twin.random_rows(seed, timed=seed % 4 > 0), random_options(seed)
    expected = twin.model(rows, **options)
    graph = api.load(write(tmp_path / "rows.tsv", twin.text_of(rows)), api.GraphOptions(**options))

    assert graph.nodes.names.to_pylist() == expected.nodes
    assert graph.to_scipy().toarray() == pytest.approx(twin.matrix(expected))
    for name, slow in twin.SCORES.items():
        tolerance = 1e-5 if name == "hits" else 1e-9
        assert api.score(graph, name).values == pytest.approx(list(slow(expected).values()), abs=tolerance), (
            name
        )


def outputs(linkkit, graph):
    commands = [
        ["export", "--weighted"], ["export", "--keep-redirects", "--keep-nofollow"], ["domains"],
        ["pagerank", "--weighted"], ["select", "--unfetched", "--format", "tsv"],
        ["select", "--refetch-after", "1d"],
    ]  # fmt: skip
    return [linkkit(command, graph, "-q", *options).raw for command, *options in commands]


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_split_of_ingests_gives_the_same_bytes(linkkit, monkeypatch, kernels, seed):
    rng = random.Random(seed)
    rows = twin.random_rows(seed, pages=12) + twin.random_rows(seed + 1000, pages=12)
    whole = outputs(linkkit, write("whole.tsv", twin.text_of(rows)))

    # Tiny blocks, so that the merge of page tables takes many steps.
    monkeypatch.setitem(facts.BLOCK_ROWS, "pages", 3)
    monkeypatch.setitem(facts.BLOCK_ROWS, "links", 5)
    monkeypatch.setattr(merge, "_NAMES_PER_STEP", 4)
    monkeypatch.setattr(merge, "_NAMES_PER_RUN", 1)
    kernels(seed % 2 == 0)
    rng.shuffle(rows)
    count = rng.randint(2, 16)
    for number in range(min(count, len(rows))):
        part = write("part.tsv", f"# part {number}\n" + twin.text_of(rows[number::count]))
        linkkit("ingest", part, "--into", "s.lk", "--threads", rng.randint(1, 3))
        if rng.random() < 0.3:
            linkkit("compact", "s.lk")
    assert outputs(linkkit, "s.lk") == whole
    linkkit("compact", "s.lk")
    assert outputs(linkkit, "s.lk") == whole
