from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from scipy.sparse.csgraph import dijkstra
from scipy.stats import spearmanr

from linkkit import api
from linkkit._runtime import resources
from linkkit.graph import Graph, Nodes
from linkkit.rank.harmonic import EXACT_NODES, by_balls, harmonic
from linkkit.rank.solvers import balls
from tests.compress import plain
from tests.graphs import edges, numbered_graph

STANDARD_ERROR = 0.046


def by_definition(lists):
    scores = [Fraction(0)] * len(lists)
    for source in range(len(lists)):
        distances, queue = {source: 0}, [source]
        for node in queue:
            for target in lists[node]:
                if target not in distances:
                    distances[target] = distances[node] + 1
                    scores[target] += Fraction(1, distances[target])
                    queue.append(target)
    return [float(score) for score in scores]


def by_scipy(graph, nodes):
    distances = dijkstra(graph.inlinks.to_scipy(), indices=nodes)
    distances[distances == 0] = np.inf
    return (1 / distances).sum(axis=1)


def random_graph(count, links, seed=0):
    chance = np.random.default_rng(seed)
    return numbered_graph(count, chance.integers(count, size=links), count * chance.random(links) ** 2)


def test_it_sums_over_the_nodes_that_reach_a_node(linkkit):
    expected = {"d": 2, "c": 2, "b": 1, "a": 0}
    assert linkkit("harmonic", stdin=edges("ab ac bc cd")).scores == expected
    options = ("--weighted", "--keep-self-links")
    assert (
        linkkit("harmonic", *options, stdin="a\tb\t0\na\tc\t9\nb\tc\t1\nc\td\t5\nd\td\t1\n").scores
        == expected
    )


@given(plain.web_like_lists())
def test_both_exact_methods_follow_the_definition(monkeypatch, lists):
    monkeypatch.setattr(balls, "_LINKS_PER_CALL", 50)
    graph = plain.graph_of(lists)
    assert (
        harmonic(graph).tolist()
        == by_balls(graph, exact=True).tolist()
        == pytest.approx(by_definition(lists))
    )


def test_it_is_exact_up_to_its_limit():
    graph, nodes = random_graph(EXACT_NODES, 2 * EXACT_NODES), np.arange(0, EXACT_NODES, 97)
    assert harmonic(graph)[nodes] == pytest.approx(by_scipy(graph, nodes), rel=1e-11)


def test_nodes_in_like_positions_get_equal_scores():
    ring = np.arange(3000)
    (score,) = set(harmonic(numbered_graph(len(ring), ring, np.roll(ring, 1))))
    assert score == pytest.approx((1 / ring[1:]).sum(), rel=1e-11)


@pytest.mark.parametrize("links", [5_000, 12_000, 40_000])
def test_hyperball_keeps_to_its_stated_error(links):
    """Nodes with the same balls share one error, so the graph is measured under many names."""
    graph = random_graph(8000, links)
    exact = by_balls(graph, exact=True)
    errors = []
    for naming in range(25):
        names = pa.array([f"{naming}:{node}" for node in range(graph.node_count)], pa.large_string())
        estimate = by_balls(Graph.from_outlinks(Nodes("name", names), graph.outlinks), exact=False)
        assert np.array_equal(estimate > 0, exact > 0)
        errors.append(estimate[exact > 0] / exact[exact > 0] - 1)
    assert np.sqrt(np.mean(np.square(errors))) < STANDARD_ERROR * 1.15  # 25 draws measure it only so well
    assert abs(np.mean(errors)) < STANDARD_ERROR / 2


def test_direct_links_are_counted_exactly():
    leaves = np.arange(1, 2 * EXACT_NODES)
    scores = harmonic(numbered_graph(len(leaves) + 1, leaves, 0 * leaves))
    assert (scores[0], scores[1:].max()) == (len(leaves), 0)


def test_threads_and_memory_change_nothing():
    graph = random_graph(EXACT_NODES + 1, 3 * EXACT_NODES)
    with resources.limits(threads=3, memory=1 << 30):
        roomy = harmonic(graph)
    with resources.limits(threads=1, memory=1 << 20):
        assert harmonic(graph).tobytes() == roomy.tobytes()


def test_cnr_2000_against_exact_values(public_data):
    graph = api.load(public_data / "cnr-2000" / "cnr-2000.graph")
    nodes = np.random.default_rng(0).choice(graph.node_count, 40)
    estimate, exact = harmonic(graph)[nodes], by_scipy(graph, nodes)
    assert estimate == pytest.approx(exact, rel=3 * STANDARD_ERROR)
    assert np.median(np.abs(estimate / exact - 1)) < 0.012
    assert spearmanr(estimate, exact).statistic > 0.98
