import mmap

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import coo_array

from linkkit._runtime import resources
from linkkit._runtime.arrays import spooled, spooled_strings, string_buffers, strings_from
from linkkit.errors import LinkkitError
from linkkit.graph import Adjacency, Links, assemble


@pytest.mark.parametrize("seed", range(20))
def test_any_batches_give_scipys_matrix_to_the_same_bits(monkeypatch, seed):
    monkeypatch.setattr(assemble, "SORTED_LINKS", 16)
    rng = np.random.default_rng(seed)
    count, size = rng.integers(1, 40), rng.integers(0, 600)
    links = Links(*rng.integers(0, count, (2, size), np.int32), rng.random(size))

    def assembled(parts):
        batches = [links.take(part) for part in np.array_split(rng.permutation(size), parts)]
        return assemble.assemble(batches, count, weighted=True)

    whole = assembled(1)
    with resources.limits(memory=4096):
        spilled = assembled(7)
    expected = coo_array((links.weights, links[:2]), (count, count)).toarray()
    assert whole.to_scipy().toarray() == pytest.approx(expected)
    assert all(
        np.array_equal(a, b) for a, b in zip(vars(whole).values(), vars(spilled).values(), strict=True)
    )
    assert assemble.transpose(whole).to_scipy().toarray() == pytest.approx(expected.T)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("wanted", [False, True])
def test_links_without_weights_come_out_distinct_and_in_order(monkeypatch, kernels, seed, wanted):
    kernels(wanted)
    monkeypatch.setattr(assemble, "SORTED_LINKS", 500)
    rng = np.random.default_rng(seed)
    count, size = int(rng.choice([1, 2, 40, 4096, 4097, 20_000])), rng.integers(0, 3000)
    links = Links(*(rng.random((2, size)) ** [[rng.choice([1, 9])], [1]] * count).astype(np.int32))
    batches = [links.take(part) for part in np.array_split(np.arange(size), rng.integers(1, 6))]
    rows, columns, *_ = assemble.assemble(batches, count).links_in(slice(0, count))
    assert [*zip(rows, columns, strict=True)] == sorted({*zip(*links[:2], strict=True)})


def test_a_crowded_bucket_of_weighted_links_is_sorted_in_parts(monkeypatch):
    monkeypatch.setattr(assemble, "SORTED_LINKS", 100)
    sizes, distinct = [], assemble._distinct
    monkeypatch.setattr(assemble, "_distinct", lambda *run: sizes.append(len(run[0])) or distinct(*run))
    rng, count = np.random.default_rng(0), 1 << 18
    links = Links(*rng.integers(1024, 1100, (2, 3000), np.int32), rng.random(3000))
    matrix = assemble.assemble([links.take(slice(at, None, 3)) for at in range(3)], count, True).to_scipy()
    assert abs(matrix - coo_array((links.weights, links[:2]), (count, count))).max() < 1e-14
    assert 0 < max(sizes) <= 200


def test_weights_that_overflow_are_an_error():
    with pytest.raises(LinkkitError, match="scale them down"):
        assemble.assemble([Links(np.zeros(2, int), np.ones(2, int), np.full(2, 1e308))], 2, weighted=True)


def test_a_spool_past_its_share_is_a_mapped_file_with_no_name(tmp_path):
    with resources.limits(memory=32_000, scratch=tmp_path):
        array = spooled((np.arange(start, start + 100) for start in range(0, 1000, 100)), np.int64)
        strings = spooled_strings([pa.array(["é" * 900, ""]), pa.array(["x", "yz"])[1:]])
    assert array.tolist() == list(range(1000))
    assert isinstance(array.base.obj, mmap.mmap)
    assert strings.to_pylist() == ["é" * 900, "", "yz"]
    assert not list(tmp_path.iterdir())


def sparse_file(path, size, dtype):
    """Zeros that take no memory and no disk."""
    return np.memmap(path, dtype, "w+", shape=size)


def test_rows_are_right_past_two_billion_links(tmp_path):
    start = 2**31 + 5
    indices = sparse_file(tmp_path / "indices", start + 2, np.int32)
    indices[start:] = [0, 2]
    links = Adjacency(np.array([0, start, start + 2, start + 2]), indices)
    assert links.link_count == start + 2
    assert links.links_of(np.array([1])).columns.tolist() == [0, 2]
    assert links.blocks()[-1] == slice(1, 3)
    assert links.to_scipy(slice(1, 3)).toarray().tolist() == [[1, 0, 1], [0, 0, 0]]


def test_names_are_right_past_two_gigabytes(tmp_path):
    start = 2**31 + 5
    text = sparse_file(tmp_path / "text", start + 3, np.uint8)
    text[start:] = list(b"abc")
    names = strings_from(np.array([0, start, start + 1, start + 3]), text)
    assert names.take([2, 1]).to_pylist() == ["bc", "a"]
    assert strings_from(*string_buffers(names[1:])).to_pylist() == ["a", "bc"]
