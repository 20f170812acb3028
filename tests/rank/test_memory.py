"""Scores and their order under a budget far smaller than their vectors."""

import tracemalloc

import numpy as np
import pytest

from linkkit._runtime import resources
from linkkit.api import generate, load
from linkkit.rank import scoring
from linkkit.rank.hits import hits
from linkkit.rank.pagerank import pagerank
from linkkit.rank.scoring import best_first, round_digits
from linkkit.rank.spam_mass import spam_mass
from linkkit.rank.td_pagerank import td_pagerank
from tests.graphs import numbered_graph
from tests.rank.solving import taking

NODES = 1_500_000
SEEDS = np.arange(NODES) % 3 / 2
SOLVERS = {
    "pagerank": lambda graph: [pagerank(graph, tol=1e-3, seeds=SEEDS[: graph.node_count])],
    "power steps": lambda graph: [pagerank(graph, iterations=1)],
    "hits": lambda graph: hits(graph, tol=1e-2),
    "spam-mass": lambda graph: spam_mass(graph, tol=0.1, seeds=SEEDS[: graph.node_count]),
}


def pages_under_hubs(count, weighted):
    pages = np.arange(count // 2)
    sources, targets = np.r_[pages, pages[:9999]], np.r_[2 * pages, pages[:9999] % 2]
    graph = numbered_graph(count, sources, targets, 1.0 + sources % 3 if weighted else None)
    assert graph.out_degrees.any()
    return graph


def peak_of(work):
    """What `work` returns under a budget of 1 MB, and the most that it had allocated."""
    tracemalloc.start()
    try:
        with resources.limits(memory=1 << 20):
            return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "weighted"), [*((name, False) for name in SOLVERS), ("pagerank", True), ("hits", True)]
)
def test_no_whole_vector_stays_in_memory_and_no_bit_changes(name, weighted, monkeypatch):
    monkeypatch.setattr("linkkit.rank.solvers.terms.BLOCK_LINKS", 1 << 15)
    monkeypatch.setattr("linkkit.rank.solvers.sums._BLOCK_LINKS", 1 << 15)
    monkeypatch.setattr("linkkit.rank.hits.BLOCK_LINKS", 1 << 15)
    graph = pages_under_hubs(NODES, weighted)
    with taking("tuned"):
        expected = SOLVERS[name](graph)
        spilled, peak = peak_of(lambda: SOLVERS[name](graph))
    assert [column.tobytes() for column in spilled] == [column.tobytes() for column in expected]
    assert peak < 8 * NODES // 2


def test_td_pagerank_has_the_same_bits_when_it_spills():
    graph = load(generate(80_000, 120_000).stream().to_table())
    assert graph.node_count > 70_000
    spilled, _ = peak_of(lambda: td_pagerank(graph, tol=1e-3))
    assert spilled.tobytes() == td_pagerank(graph, tol=1e-3).tobytes()


def test_scores_are_rounded_and_sorted_within_the_budget():
    values = np.random.default_rng(0).pareto(1, NODES).clip(0.5)
    order, peak = peak_of(lambda: best_first(round_digits(values, 5)))
    assert np.array_equal(order, np.argsort(-round_digits(values, 5), kind="stable"))
    assert peak < 8 * NODES // 2


@pytest.mark.parametrize("seed", range(40))
def test_scores_that_spill_come_in_the_order_of_one_sort(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(scoring, "_FEW_SCORES", int(random.integers(1, 40)))
    values = random.integers(random.choice([1, 3, 1000]), size=random.integers(200))
    values = values if seed % 2 else np.where(values == 2, -np.inf, values / 7).astype(np.float32)
    for limit in (None, 0, 1, 17, 500):
        with resources.limits(memory=1):
            assert best_first(values, limit).tolist() == np.argsort(-values, kind="stable")[:limit].tolist()
