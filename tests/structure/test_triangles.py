from itertools import combinations

import numpy as np
import pytest
from hypothesis import given

from linkkit._runtime import resources
from linkkit.structure import triangles
from tests.compress import plain
from tests.graphs import edges, numbered_graph


def by_definition(lists):
    around = [
        (set(own) | set(inward)) - {node}
        for node, (own, inward) in enumerate(zip(lists, plain.transposed(lists), strict=True))
    ]
    counts = [sum(one in around[other] for one, other in combinations(own, 2)) for own in around]
    return counts, [len(own) for own in around]


@pytest.mark.parametrize("kernel_links", [0, 10**9])
@given(plain.web_like_lists())
def test_both_methods_follow_the_definition(monkeypatch, kernel_links, lists):
    monkeypatch.setattr(triangles, "_KERNEL_LINKS", kernel_links)
    monkeypatch.setattr(triangles, "_BLOCK_LINKS", 8)
    with resources.limits(threads=2):
        counts, degrees = triangles.count_triangles(plain.graph_of(lists))
    assert (counts.tolist(), degrees.tolist()) == by_definition(lists)


def test_a_clique_of_four(linkkit):
    clique = edges("ab ac ad bc bd cd")
    assert linkkit("triangles", stdin=clique).rows == [[node, "3", "1"] for node in "abcd"]
    assert linkkit("triangles", "--total", stdin=clique).out == "4\n"
    assert linkkit("triangles", "--total", "--json", stdin=clique).json == {"triangles": 4}
    assert "--total" in linkkit("triangles", "--json", stdin=clique, status=2).err


def test_directions_weights_and_loops_do_not_count(linkkit):
    rows = linkkit(
        "triangles", "--weighted", "--keep-self-links", stdin=edges("bc cb bc cd db bb ab ee")
    ).rows
    assert [(node, int(count), float(share)) for node, count, share in rows] == [
        ("b", 1, 1 / 3), ("c", 1, 1), ("d", 1, 1), ("a", 0, 0), ("e", 0, 0),
    ]  # fmt: skip


def test_a_hub_has_no_wedges_to_check():
    """A wheel: from its hub there would be 45 billion pairs to try, more than 32 bits can count."""
    rim = np.arange(1, 300_001)
    graph = numbered_graph(len(rim) + 1, np.append(0 * rim, rim), np.append(rim, np.roll(rim, 1)))
    assert triangles._oriented(graph)[0].degrees().max() == 3
    table = triangles.triangle_table(graph.nodes.names, *triangles.count_triangles(graph))
    assert table.slice(0, 2).to_pylist() == [
        {"node": "0", "triangles": 300_000, "clustering": 2 / 299_999},
        {"node": "1", "triangles": 2, "clustering": 2 / 3},
    ]


@pytest.mark.parametrize(
    ("file", "total"),
    [
        ("snap/Wiki-Vote.txt", 608_389), ("snap/facebook_combined.txt", 1_612_010), ("snap/karate.mtx", 45),
        ("snap/email-Eu-core.csv", 105_461), ("cnr-2000/cnr-2000.graph", 20_977_629),
    ],
)  # fmt: skip
def test_published_totals(linkkit, public_data, file, total):
    assert linkkit("triangles", public_data / file, "--total").out == f"{total}\n"


def test_graphalytics_clustering(linkkit, public_data):
    stem = public_data / "graphalytics" / "example-undirected"
    expected = {str(int(node)): share for node, share in np.loadtxt(f"{stem}-LCC")}
    assert {row[0]: float(row[2]) for row in linkkit("triangles", f"{stem}.e").rows} == pytest.approx(
        expected
    )
