import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit import api
from linkkit._runtime import resources
from linkkit.errors import NotConvergedError, UsageError
from linkkit.rank.pagerank import pagerank
from linkkit.rank.solvers import mixing
from linkkit.rank.solvers.matrix import matrix_for
from linkkit.rank.solvers.mixing import MOST_STEPS, propagator_for
from linkkit.rank.solvers.sums import out_weights
from linkkit.rank.solvers.transition import Transition
from tests.graphs import SAMPLES, numbered_graph
from tests.rank.solving import (
    AWKWARD_WEIGHTS,
    PATHS,
    SHAPES,
    lettered,
    small_graphs,
    taking,
    web_like,
    with_symmetric_pages,
)


def transitions(graph, teleport):
    """Entry (i, j) is the chance that following a link from j leads to i."""
    rows = graph.to_scipy().toarray()
    rows = [row / row.max() if row.any() else teleport for row in rows]
    return np.array([row / row.sum() for row in rows]).T


def dense_solve(graph, damping=0.85, seeds=None):
    teleport = np.ones(graph.node_count) if seeds is None else seeds
    system = np.eye(graph.node_count) - damping * transitions(graph, teleport)
    return np.linalg.solve(system, (1 - damping) * teleport / teleport.sum())


def distance(left, right):
    return np.abs(left - right).sum()


@pytest.mark.parametrize(
    ("pairs", "settings", "expected"),
    [
        ("ab ba ca", {}, [0.486486, 0.463514, 0.05]),
        ("ab ba ca", {"damping": 0.99}, [0.499162, 0.497504, 0.003333]),
        ("ab ba ca", {"damping": 0}, [1 / 3] * 3),
        ("ab ac bc cd", {}, [0.120452, 0.171644, 0.317542, 0.390362]),
        ("ab ab ab ac ba ca", {}, [0.486486, 0.256757, 0.256757]),
        ("ab ac ba", {}, [0.393617, 0.303191, 0.303191]),
        ("ab ac ba cc", {}, [0.144814, 0.111546, 0.743640]),
        ("ab", {}, [0.350877, 0.649123]),
        ("ab ca", {"seeds": np.array([1.0, 0, 0])}, [0.540541, 0.459459, 0]),
        ("ab ca", {"seeds": np.array([1e308, 1e308, 0])}, [0.350877, 0.649123, 0]),
    ],
)
def test_known_answers(path, pairs, settings, expected):
    assert pagerank(lettered(pairs), **settings) == pytest.approx(expected, abs=1e-6)


def test_weights_add_up():
    scores = pagerank(lettered("ab ab ab ac ba ca", [1] * 6))
    assert scores == pytest.approx([0.486486, 0.360135, 0.153378], abs=1e-6)


def test_tolerance_is_not_scaled_by_size(path):
    count, hub, t, u = 100_000, 5, 6, 7
    cycle = np.arange(8, count)
    graph = numbered_graph(count, [*range(5), hub, t, u, *cycle], [*[hub] * 5, t, u, t, *np.roll(cycle, 1)])
    assert pagerank(graph)[[hub, t, u]] * count == pytest.approx([0.7875, 3.4122, 3.0503], abs=1e-4)


def with_cycles(graph, lengths):
    """The graph and some closed cycles of pages, each of which one more page links into."""
    targets, sources = (ends.tolist() for ends in graph.inlinks.to_scipy().nonzero())
    count = graph.node_count
    for length in lengths:
        sources += range(count, count + length + 1)
        targets += [*range(count + 1, count + length), count, count]
        count += length + 1
    return numbered_graph(count, sources, targets)


@pytest.mark.parametrize("length", range(2, MOST_STEPS))
def test_a_short_cycle_is_solved_at_once_at_any_damping(path, length):
    graph = with_cycles(lettered("ab"), [length])
    scores = pagerank(graph, damping=0.999, max_iterations=60)
    assert distance(scores, dense_solve(graph, 0.999)) <= 1e-9


def test_a_large_star_is_solved_at_once_at_a_high_damping(path):
    count, damping = 65_536, 0.99999
    hub, leaves = np.zeros(count - 1, int), np.arange(1, count)
    graph = numbered_graph(count, [*hub, *leaves], [*leaves, *hub])
    scores = pagerank(graph, damping=damping, tol=1e-8, max_iterations=100)
    assert scores[0] == pytest.approx((damping + (1 - damping) / count) / (1 + damping), abs=1e-8)


def test_the_few_long_cycles_of_a_real_crawl_do_not_stall_the_mixing(public_data):
    graph = api.load(public_data / "cnr-2000" / "cnr-2000.graph")
    scores = pagerank(graph, damping=0.99, max_iterations=900)  # the power method takes over 2,000
    step = Transition(graph, 0.99, None)
    assert distance(step.step(scores[step.is_source]), scores) < 2e-9


@pytest.mark.parametrize("way", PATHS)
@given(
    graph=small_graphs() | small_graphs(AWKWARD_WEIGHTS),
    damping=st.sampled_from([0, 0.3, 0.85, 0.99, 0.999]),
    tol=st.sampled_from([0.5, 1e-3, 1e-6, 1e-9]),
    seed=st.none() | st.integers(0, 99),
)
def test_the_error_is_within_the_bound(way, graph, damping, tol, seed):
    seeds = None if seed is None else np.random.default_rng(seed).choice([0, 0, 0.5, 7], graph.node_count)
    seeds = seeds if np.any(seeds) else None
    with taking(way):
        scores = pagerank(graph, damping=damping, tol=tol, seeds=seeds)
    assert distance(scores, dense_solve(graph, damping, seeds)) <= tol
    assert scores.min() >= 0
    assert scores.sum() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize(("damping", "tol"), [(0.85, 1e-4), (0.85, 1e-12), (0.999, 1e-9)])
def test_a_graph_of_several_chunks(path, damping, tol):
    graph = web_like(1500, seed=2)
    assert distance(pagerank(graph, damping=damping, tol=tol), dense_solve(graph, damping)) <= tol


SIZES = [5, 1023, 1024, 1025, 2048, 9000]


@pytest.mark.parametrize("count", SIZES)
@pytest.mark.parametrize("all_link", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_products_match_scipy(path, count, all_link, weighted):
    graph, random = web_like(count, count, weighted), np.random.default_rng(0)
    is_source = (graph.out_degrees > 0) | all_link
    matrix, ours = graph.inlinks.to_scipy()[:, is_source], matrix_for(graph.inlinks, is_source)
    x, y = random.normal(size=matrix.shape[1]), random.normal(size=count)
    np.testing.assert_allclose(ours.times(x), matrix @ x, atol=1e-11)
    np.testing.assert_allclose(ours.transposed_times(y), matrix.T @ y, atol=1e-11)


def propagated(graph, mass, steps):
    propagate, vectors = propagator_for(Transition(graph, 0.9, None)), np.empty((MOST_STEPS, len(mass)))
    propagate(np.ones(len(mass)), len(mass), vectors)  # which must leave no trace
    propagate(mass, np.abs(mass).sum(), vectors[:steps])
    return vectors[:steps]


@pytest.mark.parametrize("count", [*SIZES, 150_000])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("steps", [1, 5, MOST_STEPS])
def test_steps_match_scipy(path, count, weighted, steps, monkeypatch):
    monkeypatch.setattr("linkkit.rank.solvers.terms.BLOCK_LINKS", 1 << 14)
    graph = web_like(count, count, weighted)
    links = graph.inlinks.to_scipy()
    is_source = (totals := links.sum(axis=0)) > 0
    step = links[is_source][:, is_source] * (0.9 / totals[is_source])
    vectors = [np.random.default_rng(0).normal(size=is_source.sum())]
    for _ in range(steps):
        vectors.append(step @ vectors[-1])
    np.testing.assert_allclose(propagated(graph, vectors[0], steps), vectors[1:], atol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
def test_steps_have_the_same_bits_however_threads_and_calls_share_them(weighted, monkeypatch):
    graph, results = web_like(30_000, 1, weighted), set()
    mass = np.random.default_rng(0).normal(size=np.count_nonzero(graph.out_degrees))
    for threads, terms_per_call in [(1, 1 << 30), (2, 1), (7, 1 << 18), *[(16, 1 << 30)] * 5]:
        monkeypatch.setattr("linkkit.rank.solvers.propagator._TERMS_PER_CALL", terms_per_call)
        with resources.limits(threads, 8 << 30), taking("tuned"):
            results.add(propagated(graph, mass, MOST_STEPS).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("update", [mixing._update, mixing._update_by_kernel])
def test_an_update_adds_its_mixture(update):
    random = np.random.default_rng(0)
    solution, steps, weights = (random.normal(size=s) for s in [(4, 99), (MOST_STEPS, 99), (2, MOST_STEPS)])
    correction, residual, *last = solution.copy()
    added, removed = 0.5 * np.array(last) + 3 * residual + weights @ steps
    correction, residual = correction + added, residual - removed
    arguments = mixing._Vectors(*solution, steps), mixing._Mixture(0.5, 3.0, weights)
    totals = [update(*arguments, block) for block in [(0, 40), (40, 99)]]
    np.testing.assert_allclose(solution, [correction, residual, added, removed], atol=1e-12)
    assert np.sum(totals, 0) == pytest.approx([abs(residual).sum(), residual.sum(), correction.sum()])


@pytest.mark.parametrize("weighted", [False, True])
def test_ghosts_change_no_bit_however_many_have_room(weighted, monkeypatch):
    from linkkit.rank.solvers.propagator import TunedPropagator

    monkeypatch.setattr("linkkit.rank.solvers.terms.BLOCK_LINKS", 1 << 14)
    graph = web_like(150_000, 1, weighted)
    walk = Transition(graph, 0.9, None)
    mass, results, counts = np.random.default_rng(0).normal(size=len(walk.shares)), set(), set()
    for memory in (1, 1 << 22, 1 << 30):
        with resources.limits(memory=memory), taking("tuned"):
            counts.add(len(TunedPropagator(walk)._walk.copies.pairs))
            results.add(propagated(graph, mass, 5).tobytes())
    assert (len(results), len(counts), min(counts)) == (1, 3, 0)


@pytest.mark.parametrize("seed", range(12))
def test_out_weights_are_right_to_the_last_bits(path, seed):
    random = np.random.default_rng(seed)
    targets, scale = np.arange(count := 3000), random.choice([1e-310, 1e-120, 1, 1e120, 1e308])
    weights = random.random(count) ** random.choice([1, 30]) * scale
    links, totals = out_weights(numbered_graph(count, targets % 3, targets, weights).inlinks)
    exact = [math.fsum(links.weights[links.indices == source]) for source in range(3)]
    np.testing.assert_allclose(totals[:3], exact, rtol=5e-16)
    assert 1e-100 < totals[:3].min() <= totals.max() < 1e100


@pytest.mark.parametrize(
    ("way", "weight"), [("plain", None), ("tuned", None), ("plain", 0.1), ("tuned", 0.1)]
)
def test_rounding_over_a_huge_row_stays_within_the_bound(way, weight):
    count = 300_000
    leaves, hub = np.arange(1, count), np.zeros(count - 1, int)
    weights = weight and np.r_[np.ones(count), np.full(count - 2, weight)]
    with taking(way):
        scores = pagerank(numbered_graph(count, np.r_[leaves, hub], np.r_[hub, leaves], weights), tol=1e-12)
    top = (0.85 + 0.15 / count) / 1.85
    shares = np.r_[1, np.full(count - 2, weight or 1)] / (1 + (count - 2) * (weight or 1))
    assert distance(scores, np.r_[top, 0.15 / count + 0.85 * top * shares]) <= 1e-12


def test_pages_that_no_seed_reaches_get_exactly_nothing(path):
    from scipy.sparse.csgraph import breadth_first_order

    graph = web_like(3000, seed=3)
    seeds = np.zeros(graph.node_count)
    seeds[seed := graph.out_degrees.argmax()] = 1
    reached = breadth_first_order(graph.to_scipy(), seed, return_predecessors=False)
    assert 100 < len(reached) < 2900
    assert np.flatnonzero(pagerank(graph, seeds=seeds)).tolist() == sorted(reached)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("damping", [0.85, 0.99])
def test_symmetric_pages_tie(path, shape, damping):
    graph, pages = with_symmetric_pages(shape)
    scores = pagerank(graph, damping=damping)[pages]
    assert np.ptp(scores) < 1e-13 * scores.max()


@pytest.mark.parametrize("weighted", [False, True])
def test_threads_and_memory_change_no_bit(path, weighted):
    results = set()
    for threads, memory in [(1, 12 << 20), (2, 1 << 30), (5, 1 << 30)]:
        with resources.limits(threads, memory):
            results.add(pagerank(web_like(50_000, 4, weighted)).tobytes())
    assert len(results) == 1


@given(small_graphs(), st.integers(0, 4), st.sampled_from([0.85, 1]))
def test_a_fixed_number_of_power_steps(graph, count, damping):
    expected = uniform = np.full(graph.node_count, 1 / graph.node_count)
    for _ in range(count):
        expected = damping * transitions(graph, uniform) @ expected + (1 - damping) * uniform
    assert distance(pagerank(graph, damping=damping, iterations=count), expected) < 1e-14


def test_graphs_with_no_links_or_no_nodes(path):
    assert pagerank(numbered_graph(4, [], [])).tolist() == [0.25] * 4
    assert pagerank(numbered_graph(0, [], [])).tolist() == []


@pytest.mark.parametrize("limit", [1, 2, 3, 10])
def test_the_iteration_limit(path, limit):
    with pytest.raises(NotConvergedError, match=f"after iteration {limit},.*`max_iterations`"):
        pagerank(web_like(500, 5), max_iterations=limit)


def test_a_tolerance_beyond_floating_point_is_refused_with_one_that_works(path):
    graph = web_like(500, 5)
    with pytest.raises(NotConvergedError, match="floating point") as refusal:
        pagerank(graph, tol=1e-18)
    tol = float(str(refusal.value).split()[-3])
    assert distance(pagerank(graph, tol=tol), dense_solve(graph)) <= tol


@pytest.mark.parametrize(
    "settings",
    [
        *({"damping": value} for value in (-0.1, 1, np.nan)),
        *({"tol": value} for value in (0, np.inf, np.nan)),
        *({"seeds": np.array(value)} for value in ([0, 0], [1, -1], [1, np.nan], [1, np.inf], [1])),
        {"iterations": -1},
        {"max_iterations": 0},
    ],
)
def test_values_out_of_range(settings):
    with pytest.raises(UsageError):
        pagerank(lettered("ab"), **settings)


def test_small_graphs_do_not_load_numba():
    script = """
import sys
from linkkit.rank.pagerank import pagerank
from tests.graphs import numbered_graph
pagerank(numbered_graph(3, [0, 1, 2], [1, 0, 0]))
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=SAMPLES.parent)
