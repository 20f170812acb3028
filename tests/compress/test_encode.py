"""The bits that linkkit writes."""

import random
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkkit._runtime import files, resources
from linkkit.api.compression import CompressOptions, compress
from linkkit.compress import archive, encode, writer
from linkkit.compress.bvgraph import BVGraph
from linkkit.compress.fileset import read_compressed
from linkkit.compress.references import choose_references
from linkkit.errors import LinkkitError
from tests.compress import plain
from tests.graphs import numbered_graph

SETTINGS = st.builds(
    CompressOptions,
    st.sampled_from([0, 1, 7, 80]),
    st.integers(0, 5),
    st.sampled_from([0, 2, 4]),
    st.integers(1, 7),
)


def distances_in(graph, lists):
    """Each list's reference, read off the unary code after its length."""
    stream = plain.unpacked(Path(f"{graph.basename}.graph").read_bytes())
    starts = [
        position + len(plain.gamma(len(own))) for position, own in zip(graph.positions, lists, strict=False)
    ]
    return [
        stream.index("1", start) - start if own and graph.coding.window else 0
        for start, own in zip(starts, lists, strict=True)
    ]


@given(plain.web_like_lists(), SETTINGS, st.sampled_from([400, 1 << 22]))
def test_the_files_are_those_of_the_specification(tmp_path, monkeypatch, lists, options, block_cells):
    monkeypatch.setattr(writer, "_BLOCK_CELLS", block_cells)
    compress(plain.graph_of(lists), tmp_path / "g", options)
    for name, expected in [("g", lists), ("g-t", plain.transposed(lists))]:
        graph = BVGraph(str(tmp_path / name))
        assert plain.lists_of(graph.read()) == expected
        distances = distances_in(graph, expected)
        plain.write(
            tmp_path / "twin",
            expected,
            distances,
            options.window,
            options.min_interval_length,
            options.zeta_k,
        )
        for suffix in ("graph", "offsets"):
            ours, twin = ((tmp_path / f"{stem}.{suffix}").read_bytes() for stem in (name, "twin"))
            assert ours == twin + bytes(-len(twin) % 8)
        depths = []
        for distance in distances:
            depths.append(depths[-distance] + 1 if distance else 0)
        assert max(distances) <= options.window
        assert max(depths) <= options.max_ref_count


def test_a_chain_is_not_spent_on_a_small_saving():
    """Greedily, row 1 would save 1 bit and leave row 2 no room to save 90."""
    sizes = np.array([[100, 100], [100, 99], [100, 10]])
    assert choose_references(sizes, 1).tolist() == [0, 0, 1]
    assert choose_references(sizes, 2).tolist() == [0, 1, 1]


@given(plain.web_like_lists(), st.sampled_from([20, 1 << 21]))
def test_an_archive_round_trips(tmp_path, monkeypatch, lists, block_links):
    monkeypatch.setattr(archive, "_BLOCK_LINKS", block_links)
    compress(plain.graph_of(lists), tmp_path / "g", best=True)
    assert plain.lists_of(read_compressed(str(tmp_path / "g.lkz"))[1]) == lists


@pytest.mark.parametrize("best", [False, True])
def test_hubs_and_far_links_give_the_same_bytes_under_any_limits(tmp_path, best):
    count, chance = 700_000, np.random.default_rng(0)
    sources = np.append(np.full(count // 2, 9), chance.integers(count, size=50_000))
    graph = numbered_graph(count, sources, chance.integers(count, size=len(sources)))
    for name, limits in [("one", {"threads": 1, "memory": 64 << 20}), ("two", {"threads": 2})]:
        with resources.limits(**limits):
            compress(graph, tmp_path / name, best=best)
            links = read_compressed(str(tmp_path / f"{name}.{'lkz' if best else 'graph'}"))[1]
        assert np.array_equal(links.offsets, graph.outlinks.offsets)
        assert np.array_equal(links.indices, graph.outlinks.indices)
    written = [[path.read_bytes() for path in sorted(tmp_path.glob(f"{name}*"))] for name in ("one", "two")]
    assert written[0] == written[1]


@pytest.fixture
def small_archive(tmp_path):
    lists = [sorted({node // 4, node // 2, 7, 8, (node * node) % 60}) for node in range(60)]
    compress(plain.graph_of(lists), tmp_path / "g", best=True)
    return tmp_path / "g.lkz"


def sealed(content):
    return content + files.checksum(content).encode()


def test_the_archive_format_has_not_changed(small_archive):
    """If this fails, old archives no longer open: raise archive.VERSION and keep a reader for them."""
    assert (archive.VERSION, small_archive.read_bytes()[-32:].decode()) == (
        1,
        "31a256a9e0c1801817f721101f4cf325",
    )


def test_every_cut_and_flip_of_an_archive_is_an_error(small_archive):
    whole = small_archive.read_bytes()
    for place in range(len(whole)):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]):
            small_archive.write_bytes(damaged)
            with pytest.raises(LinkkitError, match=r"damaged|not a linkkit archive"):
                read_compressed(str(small_archive))


def test_the_archive_decoder_does_not_rely_on_the_checksum(small_archive):
    content, chance, errors = small_archive.read_bytes()[:-32], random.Random(0), 0
    for place in range(12, len(content)):
        small_archive.write_bytes(sealed(content[:place] + chance.randbytes(1) + content[place + 1 :]))
        try:
            with resources.limits(memory=32 << 20):
                links = read_compressed(str(small_archive))[1]
        except LinkkitError:
            errors += 1
        else:
            assert all(
                own == sorted(set(own) & set(range(links.node_count))) for own in plain.lists_of(links)
            )
    assert errors > len(content) // 2


def test_a_newer_archive_is_refused(small_archive):
    content = small_archive.read_bytes()[:-32]
    small_archive.write_bytes(sealed(content[:8] + struct.pack("<I", 2) + content[12:]))
    with pytest.raises(LinkkitError, match="version 2"):
        read_compressed(str(small_archive))


def test_given_its_references_cnr_2000_is_written_bit_for_bit_as_webgraph_wrote_it(public_data):
    graph = BVGraph(str(public_data / "cnr-2000" / "cnr-2000"))
    links, original = graph.read(), Path(f"{graph.basename}.graph").read_bytes()
    distances = distances_in(graph, [range(stop - start) for start, stop in pairwise(links.offsets.tolist())])
    lists = encode.Lists.of(links, slice(0, links.node_count), graph.coding)
    data, no_offsets = np.zeros(8 * len(original), np.uint8), np.empty(0, np.uint8)
    encode.write_lists(lists._replace(data=data), np.array(distances), no_offsets)
    assert np.packbits(data).tobytes() == original


@pytest.mark.parametrize(("options", "file", "bits"), [([], "c.graph", 2.897), (["--best"], "c.lkz", 1.89)])
def test_cnr_2000_beats_the_published_sizes(linkkit, public_data, options, file, bits):
    source = public_data / "cnr-2000" / "cnr-2000.graph"
    facts = linkkit("compress", source, "--keep-self-links", "-o", "c", "--json", *options).json
    assert facts["bits_per_link"] == round(8 * Path(file).stat().st_size / 3_216_152, 3) < bits
    ours, theirs = read_compressed(file)[1], BVGraph(source.with_suffix("")).read()
    assert np.array_equal(ours.offsets, theirs.offsets)
    assert np.array_equal(ours.indices, theirs.indices)
