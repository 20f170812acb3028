"""The numerical side, with one party that holds everything: the same arithmetic and no network."""

import asyncio
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from linkkit.private import HITS_TOLERANCE, MAX_DAMPING, MAX_NODES, MAX_PARTIES, hits, pagerank
from linkkit.private.fixed import FRACTION, ONE, Arithmetic, share_bytes, to_fixed
from linkkit.private.matrix import LimbMatrix
from linkkit.private.roster import Party, Roster
from linkkit.private.session import new_runtime
from linkkit.rank.hits import hits as plain_hits
from linkkit.rank.pagerank import pagerank as plain_pagerank
from tests.graphs import numbered_graph


def alone(compute):
    async def main():
        return await compute(new_runtime(1, 0))

    return asyncio.run(main())


def solved(solver, graph, *settings):
    roster = Roster(Path(), (Party(0, "", "", 0, b"", Path()),), graph.nodes, np.zeros(graph.node_count, int))
    return alone(lambda mpc: solver(mpc, roster, graph.to_scipy(), *settings))


def graph_of(pairs, count=6, weights=None):
    ends = [[ord(pair[at]) - ord("a") for pair in pairs.split()] for at in (0, 1)]
    return numbered_graph(count, *ends, weights)


@given(st.integers(1, 70), st.integers(1, 10), st.randoms(use_true_random=True))
def test_limb_products_are_those_of_python_integers(size, limbs, random):
    values = np.array([random.getrandbits(16 * limbs) for _ in range(size * (size + 1))], object)
    vector, rows = values[:size], values[size:].reshape(size, size)
    matrix = LimbMatrix(size, limbs)
    matrix.set_rows(np.arange(size), rows)
    assert matrix.times(vector).tolist() == (rows @ vector).tolist()
    assert matrix.transposed_times(vector).tolist() == (vector @ rows).tolist()


def test_the_limits_leave_room_in_every_number():
    assert MAX_NODES * (2**16) ** 2 < 2**53
    assert FRACTION + pagerank.entry_bits(MAX_NODES, MAX_DAMPING) + 2 <= pagerank.BITS


@pytest.mark.parametrize("bits", [pagerank.BITS, hits.BITS])
def test_the_size_of_a_share_is_foreseen(bits):
    async def compute(mpc):
        return mpc.SecInt(bits).field.byte_length

    assert alone(compute) == share_bytes(bits)


@pytest.mark.parametrize("parties", [3, MAX_PARTIES])
def test_inverse_roots_over_the_whole_range_and_below_it(parties):
    low, high = 1 / 8, 2.5 * parties

    async def compute(mpc):
        arithmetic = Arithmetic(mpc, hits.BITS)
        for value in [0, low / 1000, *np.geomspace(low, high, 25)]:
            square = arithmetic.known(np.array([to_fixed(value**2)]))
            (scale,) = await mpc.output(arithmetic.inverse_root(square, low, high)) / ONE
            assert 0 < scale < 10 / low
            assert (1 - 1e-4 if value >= low else 0) <= scale * value < 1 + 1e-8

    alone(compute)


def test_reciprocals_over_the_widest_range():
    values = np.geomspace(math.sqrt(1 / 8 / MAX_NODES), math.sqrt(MAX_NODES * MAX_PARTIES), 30)

    async def compute(mpc):
        arithmetic = Arithmetic(mpc, hits.BITS)
        secret = arithmetic.known(np.array([to_fixed(value) for value in values]))
        return await mpc.output(arithmetic.reciprocal(secret, values[0], values[-1])) / ONE

    assert (alone(compute) * values).tolist() == pytest.approx([1] * 30, abs=1e-9)


@given(st.integers(1, 40), st.floats(0, 1), st.integers(-1070, 1023), st.integers(0, 1000))
def test_any_weights_are_scaled_into_range(size, density, exponent, seed):
    random = np.random.default_rng(seed)
    weights = random.random((size, size)) ** 4 * (random.random((size, size)) < density)
    weights[0, 0] = 0.5
    weights = np.ldexp(weights, exponent)
    scaled = np.ldexp(weights, -hits.scale_exponent(csr_array(weights)))
    assert 1 / 8 < np.linalg.norm(scaled, 2) ** 2 <= 1 + 1e-12


@pytest.mark.parametrize("damping", [0, 0.3, 0.85, 0.99])
@pytest.mark.parametrize("pairs", ["ab ba ca", "ab ac bc cd", ""], ids=["slowest", "dangling", "empty"])
def test_the_default_rounds_suit_the_damping(pairs, damping):
    graph = graph_of(pairs, count=4)
    scores = solved(pagerank.pagerank, graph, damping, pagerank.rounds_for(damping))
    assert np.abs(scores - plain_pagerank(graph, damping=damping)).sum() < 1e-4


def test_weights_whose_sum_no_float_holds():
    graph = graph_of("ab ac ba", weights=[1.5e308, 0.5e308, 5e-324])
    assert np.abs(solved(pagerank.pagerank, graph, 0.85, 66) - plain_pagerank(graph)).sum() < 1e-4


@pytest.mark.parametrize("pairs", ["ab ac de df", "ab ac de fe", ""], ids=["twins", "tied", "empty"])
def test_hits_is_the_limit_from_equal_hubs(pairs):
    graph = graph_of(pairs)
    scores = solved(hits.hits, graph, 12, HITS_TOLERANCE)
    assert np.abs(np.array(scores) - plain_hits(graph)).sum() < 1e-6


def test_hits_does_not_take_a_crawl_for_a_standstill():
    # Each step moves a millionth of the score, and the limit has all of it on one side.
    assert solved(hits.hits, graph_of("ab cd", weights=[1, 1 + 1e-6]), 12, HITS_TOLERANCE) is None
