import numpy as np
import pytest
from hypothesis import assume, given

from linkkit._runtime import resources
from linkkit.errors import NotConvergedError, UsageError
from linkkit.rank.hits import INLINKS_PER_ROOT, base_set, hits
from tests.graphs import numbered_graph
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


def dense_limit(graph):
    """Equal hubs, projected on the top eigenspace."""
    links = graph.to_scipy().toarray()
    links /= links.max()
    values, vectors = np.linalg.eigh(links @ links.T)
    top = vectors[:, values > values[-1] * (1 - 1e-12)]
    hubs = top @ top.sum(axis=0)
    return np.array([scores / scores.sum() for scores in (links.T @ hubs, hubs)])


def bicliques(*shapes):
    """Separate parts, in each of which some hubs all link to some authorities."""
    sources, targets, count = [], [], 0
    for hubs, authorities in shapes:
        sources.append(count + np.repeat(np.arange(hubs), authorities))
        targets.append(count + hubs + np.tile(np.arange(authorities), hubs))
        count += hubs + authorities
    return numbered_graph(count, np.concatenate(sources), np.concatenate(targets))


def test_two_equal_stars(path):
    authorities, hubs = hits(lettered("ab ac de df"))
    assert authorities.tolist() == [0, 0.25, 0.25, 0, 0.25, 0.25]
    assert hubs.tolist() == [0.5, 0, 0, 0.5, 0, 0]


@pytest.mark.parametrize(
    "graph", [numbered_graph(0, [], []), numbered_graph(1, [], []), numbered_graph(2, [0], [1], [0])]
)
def test_no_links(graph):
    assert np.array(hits(graph)).tolist() == [[0] * graph.node_count] * 2


@pytest.mark.parametrize("way", PATHS)
@given(graph=small_graphs() | small_graphs(AWKWARD_WEIGHTS))
def test_it_finds_the_limit(way, graph):
    assume(graph.to_scipy().count_nonzero())
    with taking(way):
        scores = np.array(hits(graph))
    assert np.abs(scores - dense_limit(graph)).sum() < 1e-9
    assert not np.signbit(scores).any()


def test_a_graph_of_several_chunks(path):
    graph = web_like(1400, seed=2)
    assert np.abs(hits(graph) - dense_limit(graph)).sum() < 1e-9


@pytest.mark.parametrize("tol", [1e-9, 1e-13])
def test_unlike_parts_share_a_repeated_eigenvalue_as_equal_hubs_do(path, tol):
    _, hubs = hits(bicliques((1, 10_000), (100, 100), (20, 500), (99, 101), (3, 7)), tol=tol)
    assert hubs[hubs > 1e-9] == pytest.approx([1 / 121] * 121, rel=1e-6)


def test_a_nearly_repeated_eigenvalue_takes_few_iterations(path):
    authorities, hubs = hits(bicliques((1, 100_000), (1, 99_999), (5, 5)), max_iterations=20)
    assert hubs[0] == pytest.approx(1, abs=1e-9)
    assert authorities[1:100_001].sum() == pytest.approx(1, abs=1e-9)


def test_a_long_path_where_the_power_method_crawls(path):
    steps = np.arange(799)
    graph = numbered_graph(800, np.r_[steps, steps + 1], np.r_[steps + 1, steps])
    wave = np.sin(np.arange(1, 801) * np.pi / 801)
    assert np.abs(hits(graph, max_iterations=1000) - wave / wave.sum()).sum() < 1e-6


def chain(count):
    steps = np.arange(count - 1)
    return numbered_graph(count, np.r_[steps, steps + 1], np.r_[steps + 1, steps])


@pytest.mark.parametrize("count", [7300, 7301, 7303])
def test_pages_that_link_to_the_previous_and_the_next(count):
    authorities, hubs = hits(chain(count))
    assert authorities.min() > 0
    assert authorities.sum() == pytest.approx(1)
    assert abs(hubs.argmax() - count / 2) < 2


def test_a_chain_cannot_take_quadratic_time(monkeypatch):
    monkeypatch.setattr("linkkit.rank.hits.MAX_ITERATIONS", 50)
    with pytest.raises(NotConvergedError, match="after iteration 50,"):
        hits(chain(1000))
    assert hits(chain(1000), max_iterations=1000)[0].sum() == pytest.approx(1)


@pytest.mark.parametrize("shape", SHAPES)
def test_symmetric_pages_tie(path, shape):
    graph, pages = with_symmetric_pages(shape)
    for scores in hits(graph):
        assert np.ptp(scores[pages]) < 1e-13 * scores[pages].max()


def test_threads_and_memory_change_no_bit(path):
    results = set()
    # The smallest budget has no room to keep the basis.
    for threads, memory in [(1, 7 << 20), (2, 1 << 30), (5, 1 << 30)]:
        with resources.limits(threads, memory):
            results.add(np.array(hits(web_like(50_000, 4))).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_the_iteration_limit(path, limit):
    with pytest.raises(NotConvergedError, match=f"after iteration {limit},"):
        hits(web_like(500, 5), max_iterations=limit)


def test_a_tolerance_beyond_floating_point_ends():
    with pytest.raises(NotConvergedError, match="floating point"):
        hits(web_like(5000, 5, weighted=True), tol=1e-300)


def test_a_tolerance_out_of_range():
    with pytest.raises(UsageError, match="`tol`"):
        hits(lettered("ab"), tol=0)


@given(small_graphs())
def test_the_base_set_is_the_root_and_its_neighbours(graph):
    root = np.arange(0, graph.node_count, 3)
    links = graph.to_scipy().toarray()
    near = np.flatnonzero(links[root].any(axis=0) | links[:, root].any(axis=1))
    assert base_set(graph, root).tolist() == sorted({*root, *near})


def test_a_popular_root_page_brings_a_sample_of_its_inlinks_and_all_its_outlinks():
    fans, cited = np.arange(1, 1001), np.arange(1001, 1201)
    graph = numbered_graph(1201, np.r_[fans, cited * 0], np.r_[fans * 0, cited])
    members = base_set(graph, np.array([0]))
    sample = np.intersect1d(members, fans)
    assert np.setdiff1d(members, fans).tolist() == [0, *cited]
    assert len(sample) == INLINKS_PER_ROOT
    assert 350 < sample.mean() < 650
