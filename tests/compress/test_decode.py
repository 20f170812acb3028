"""Reading BVGraphs that other tools wrote."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit._runtime import resources
from linkkit.api.compression import compress
from linkkit.compress import bits, bvgraph, is_compressed
from linkkit.compress.bvgraph import BVGraph
from linkkit.errors import LinkkitError
from linkkit.graph.assemble import transpose
from tests.compress import plain
from tests.rank.solving import web_like

LISTS = [[1, 2, 3, 4, 9], [1, 2, 3, 4, 7], [], [0, 2, 3, 9], [4], [0, 5, 6, 7, 8, 9], [], [3], [3, 8], [0]]
DISTANCES = [0, 1, 0, 3, 0, 2, 0, 0, 1, 0]


@given(st.integers(0, 2**32), st.integers(1, 16), st.integers(0, 7))
def test_codes_are_those_of_the_specification(value, k, start):
    code = "0" * start + plain.gamma(value) + plain.zeta(value, k)
    data = np.zeros(len(code), np.uint8)
    middle = bits.write_gamma(data, start, value)
    assert bits.write_zeta(data, middle, value, k) == len(code)
    data = np.packbits(data)
    assert data.tobytes() == plain.packed(code)
    assert bits.read_gamma(data, start) == (value, middle)
    assert bits.read_zeta(data, middle, k) == (value, len(code))


@given(plain.web_like_lists(), st.sampled_from([0, 1, 7, 100]), st.sampled_from([0, 2, 4]), st.integers(1, 7))
def test_any_settings_and_references_are_read(tmp_path, monkeypatch, lists, window, shortest, k):
    monkeypatch.setattr(bvgraph, "BLOCK_LINKS", 5)
    chooser = random.Random(len(lists))
    distances = [chooser.randint(0, min(node, window)) for node in range(len(lists))]
    plain.write(tmp_path / "g", lists, distances, window, shortest, k)
    assert plain.lists_of(BVGraph(tmp_path / "g").read()) == lists
    wanted = np.array([chooser.randrange(len(lists)) for _ in range(4)])
    for _with_and_without_offsets in range(2):
        nodes, links = BVGraph(str(tmp_path / "g")).rows(wanted)
        assert set(wanted) <= set(nodes)
        assert plain.lists_of(links) == [lists[node] for node in nodes]
        (tmp_path / "g.offsets").unlink(missing_ok=True)


def test_a_chain_of_references_may_span_the_graph(linkkit):
    count = 30_000
    plain.write("g", [[0, 5]] * count, [0] + [1] * (count - 1), maxrefcount=2**31 - 1)
    assert linkkit("links", "g.graph", count - 1).rows == [[str(count - 1), "0"], [str(count - 1), "5"]]
    assert (
        len(linkkit("links", "g.graph", "-", stdin="\n".join(map(str, range(count)))).rows) == 2 * count - 2
    )


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("compressionflags", "RESIDUALS_NIBBLE"), ("compressionflags", "OUTDEGREES_GAMMA | BLOCKS_DELTA"),
        ("endianness", "little"), ("version", "1"), ("graphclass", "it.unimi.dsi.webgraph.EFGraph"),
    ],
)  # fmt: skip
def test_other_variants_are_refused_by_name(linkkit, key, value):
    plain.write("g", LISTS, **{key: value})
    assert (
        f"g.properties: {key}={value.split()[-1]} is not supported"
        in linkkit("info", "g.graph", status=1).err
    )


def test_properties_are_read_as_java_reads_them(linkkit):
    plain.write("g", LISTS, DISTANCES, compressionflags="RESIDUALS_ZETA | OFFSETS_GAMMA")
    text = Path("g.properties").read_text().replace("zetak=3\n", "#nodes=1\n").replace("arcs=", " arcs : ")
    Path("g.properties").write_bytes(text.replace("\n", " \r\n").encode("utf-8-sig"))
    assert plain.lists_of(BVGraph("g").read()) == LISTS


@pytest.mark.parametrize(
    "wrong",
    [
        {"nodes": 9}, {"nodes": 11}, {"nodes": 2**31 - 1, "arcs": 2**60}, {"nodes": 2**40}, {"nodes": "ten"},
        {"arcs": 24}, {"arcs": 26}, {"arcs": -1}, {"zetak": 0}, {"zetak": 2}, {"windowsize": 1},
    ],
    ids=str,
)  # fmt: skip
def test_properties_of_another_graph_are_an_error(linkkit, wrong):
    plain.write("g", LISTS, DISTANCES, **wrong)
    assert linkkit("export", "g.graph", status=1).err.startswith("linkkit: error: g.")


def test_every_cut_is_an_error(linkkit):
    plain.write("g", LISTS, DISTANCES)
    for suffix, commands in [("graph", [["export"], ["links", 0]]), ("offsets", [["links", 0]])]:
        path = Path(f"g.{suffix}")
        whole = path.read_bytes()
        for size in range(len(whole.rstrip(b"\0"))):
            path.write_bytes(whole[:size])
            for name, *arguments in commands:
                assert "cut short" in linkkit(name, "g.graph", *arguments, status=1).err
        path.write_bytes(whole)


@given(plain.web_like_lists(), st.randoms(use_true_random=True))
def test_damage_gives_an_error_or_a_well_formed_graph(tmp_path, lists, chance):
    """With no checksum, some damage spells another graph. It must still be one that is safe to use."""
    plain.write(tmp_path / "g", lists, [min(node, node % 3) for node in range(len(lists))])
    path = tmp_path / chance.choice(["g.graph", "g.graph", "g.offsets"])
    whole = path.read_bytes()
    for _ in range(15):
        data, start = bytearray(whole), chance.randrange(len(whole))
        noise = chance.choice([bytes([data[start] ^ 1 << chance.randrange(8)]), bytes(9), b"\xff" * 9])
        data[start : start + len(noise)] = noise
        path.write_bytes(data)
        for read in (BVGraph.read, lambda graph: graph.rows(np.arange(len(lists)))[1]):
            try:
                found = plain.lists_of(read(BVGraph(str(tmp_path / "g"))))
            except LinkkitError:
                continue
            assert len(found) == len(lists)
            assert all(own == sorted(set(own) & set(range(len(lists)))) for own in found)


def test_what_counts_as_compressed(linkkit):
    plain.write("g", LISTS)
    Path("text.graph").write_text("a\tb\n")
    assert [is_compressed(name) for name in ("g.graph", "g", "text.graph", "absent.graph")] == [1, 1, 0, 0]
    assert linkkit("export", "text.graph").rows == [["a", "b"]]
    Path("lone.graph").write_bytes(bytes(range(256)))
    assert "lone.properties: is missing" in linkkit("export", "lone.graph", status=1).err


def test_telling_the_format_does_not_load_numba():
    code = "import sys, linkkit.compress as c; c.is_compressed('x.graph'); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_cnr_2000_and_its_transpose(public_data):
    links, inlinks = (BVGraph(public_data / "cnr-2000" / name).read() for name in ("cnr-2000", "cnr-2000-t"))
    assert (links.node_count, links.link_count) == (325_557, 3_216_152)
    assert links.row(0).tolist() == [1, 4, 8, 219, 220]
    turned = transpose(links)
    assert np.array_equal(turned.offsets, inlinks.offsets)
    assert np.array_equal(turned.indices, inlinks.indices)


def test_threads_can_share_one_graphs_queries(tmp_path):
    graph = web_like(4000, seed=1)
    compress(graph, tmp_path / "g")
    opened, wanted = BVGraph(str(tmp_path / "g")), np.arange(4000).reshape(8, -1)
    expected = [opened.rows(nodes)[1].indices.tolist() for nodes in wanted]
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda nodes: opened.rows(nodes)[1].indices.tolist(), [*wanted] * 20)
        assert list(found) == expected * 20


def test_a_query_past_the_budget_is_refused_before_any_list_is_decoded(tmp_path, monkeypatch):
    plain.write(str(tmp_path / "g"), [list(range(50))] * 50, [0] + [1] * 49, maxrefcount=50)
    opened = BVGraph(str(tmp_path / "g"))
    monkeypatch.setattr(resources, "memory", lambda: 4 * 50 * 49)
    assert opened.rows(np.array([48]))[1].link_count == 50 * 49
    monkeypatch.delattr(bvgraph.decode, "decode_lists")
    with pytest.raises(LinkkitError, match="decoding these nodes' links needs"):
        opened.rows(np.array([49]))
