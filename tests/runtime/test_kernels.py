"""The small kernels under sorting and grouping, against numpy and Arrow."""

import random

import numpy as np
import pyarrow as pa
import pytest

from linkkit._runtime import tuning
from linkkit._runtime.arrays import sort_pairs
from linkkit._runtime.groups import group_ids, stable_order
from linkkit._runtime.indexing import filter_strings, gather, occurrences, substrings
from linkkit.urls.names import hosts_of, order_key, sort_distinct
from linkkit.urls.scanning import with_any_of


@pytest.mark.parametrize("seed", range(60))
def test_sort_pairs(kernels, seed):
    kernels(True)
    rng = np.random.default_rng(seed)
    size = rng.choice([0, 1, 2, 47, 50, 300, 5000])
    high, low = (rng.integers(0, rng.choice([1, 3, 100, 2**12, 2**23, top]), size) for top in (2**31, 2**32))
    keys = high << 32 | (np.sort(low) if seed % 2 else low)
    expected = np.sort(keys)
    sort_pairs(keys)
    assert keys.tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(30))
def test_group_ids(kernels, seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([0, 1, 2, 64, 1000])
    columns = [rng.integers(-1, rng.choice([0, 3, 100, 2**31]), size) for _ in range(1 + seed % 5)]
    seen = {}
    expected = [seen.setdefault(row, len(seen)) for row in zip(*columns, strict=True)]
    for wanted in (False, True):
        kernels(wanted)
        assert group_ids(*columns).tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize("size", [0, 1, 2, 64, 1000])
def test_stable_order(dtype, size):
    rng, bounds = np.random.default_rng(size), np.iinfo(dtype)
    keys = rng.choice(rng.integers(bounds.min, bounds.max, 9, dtype), size) ^ rng.integers(0, 4, size, dtype)
    assert stable_order(keys).tolist() == sorted(range(size), key=keys.__getitem__)


@pytest.mark.parametrize("seed", range(20))
def test_hosts_of(kernels, seed):
    rng = random.Random(seed)
    authorities = ["a", "a.b", "a.b:8", "a.bc", "[::1]", "a" * 7, "a" * 8, "a" * 9, "www.example.com."]
    urls = [
        f"{rng.choice(['http', 'https'])}://{rng.choice(authorities)}/{rng.choice(['', 'x', 'a.b/'])}"
        for _ in range(rng.randrange(60))
    ]
    names = pa.array(sorted(urls) if seed % 2 else urls, pa.string())[1:]
    kernels(False)
    expected = hosts_of(names, "url").to_pylist()
    kernels(True)
    assert hosts_of(names, "url").to_pylist() == expected


@pytest.mark.parametrize("seed", range(45))
def test_sort_distinct(kernels, seed):
    rng, kind = random.Random(seed), ["url", "host", "name"][seed % 3]
    stems = ["http://a.b/", "https://a.b/", "http://b.a/" + "x" * 20] if kind == "url" else ["", "x" * 20]
    letters = rng.choice(["ab", "a.é", "\0\1a"])
    names = [rng.choice(stems) + "".join(rng.choices(letters, k=rng.randrange(9))) for _ in range(seed**2)]
    expected = sorted(set(names), key=lambda name: order_key(name, kind))
    for wanted in (False, True):
        kernels(wanted)
        distinct, places = sort_distinct(pa.array(names, pa.string()), kind)
        assert distinct.to_pylist() == expected
        assert [expected[place] for place in places] == names


@pytest.mark.parametrize(("are_compiled", "seconds"), [(True, 0.015), (False, 0.1)])
def test_kernels_are_loaded_only_once_they_pay(monkeypatch, are_compiled, seconds):
    monkeypatch.setattr(tuning, "_possible_saving", 0.0)
    monkeypatch.setattr(tuning, "_are_compiled", lambda: are_compiled)
    assert [tuning.kernel_pays(seconds) for _ in range(3)] == [False, False, True]
    assert not tuning.kernel_pays(1e-6)


@pytest.mark.parametrize("size", [0, 1, 2, 5000])
@pytest.mark.parametrize("wanted", [False, True])
def test_indexing(kernels, monkeypatch, size, wanted):
    monkeypatch.setattr("linkkit._runtime.indexing._STRING_BLOCK", 7)
    kernels(wanted)
    rng = np.random.default_rng(size)
    values, ids = rng.integers(-9, 9, 301, np.int32), rng.integers(0, 300, size, np.int32)
    strings = pa.array(["é" * (value + 9) for value in values.tolist()])[1:]
    assert occurrences(ids, 301).tolist() == np.bincount(ids, minlength=301).tolist()
    assert gather(values, ids).tolist() == values[ids].tolist()
    assert gather(values, ~ids).tolist() == values[~ids].tolist()
    assert filter_strings(strings, values[1:] > 3).to_pylist() == strings.filter(values[1:] > 3).to_pylist()


@pytest.mark.parametrize("wanted", [False, True])
def test_an_id_out_of_bounds_is_an_error(kernels, wanted):
    kernels(wanted)
    ids = np.array([0, 3], np.int32)
    for call in (lambda: gather(np.zeros(3, np.int32), ids), lambda: occurrences(ids, 3)):
        with pytest.raises(IndexError):
            call()


@pytest.mark.parametrize("count", [0, 1, 50])
def test_substrings(count):
    rng = np.random.default_rng(count)
    text, bounds = (
        rng.integers(97, 123, 99, np.uint8),
        np.sort(rng.integers(100, size=2 * count)).reshape(-1, 2),
    )
    expected = [text[start:stop].tobytes().decode() for start, stop in bounds]
    assert substrings(text, *bounds.T).to_pylist() == expected


@pytest.mark.parametrize("marks", ["?", "%(?;"])
def test_with_any_of(marks):
    rng = random.Random(0)
    texts = ["".join(rng.choices("a" * 99 + "é%(?;", k=rng.randrange(70))) for _ in range(9000)]
    expected = [place for place, text in enumerate(texts[1:]) if set(text) & set(marks)]
    assert with_any_of(pa.array(texts)[1:], marks).tolist() == expected
