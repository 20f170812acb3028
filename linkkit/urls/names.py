"""The three kinds of node name: how each is normalised, ordered and hashed."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import (
    Array,
    Bools,
    Ints,
    spans,
    spooled_strings,
    string_buffers,
    strings_from,
    to_numpy,
)
from linkkit._runtime.indexing import gather
from linkkit._runtime.tuning import twin_of
from linkkit.options import NodeKind
from linkkit.urls import name_kernels as kernels
from linkkit.urls.domains import authorities_of, bare_hosts
from linkkit.urls.normalise import MAX_URL_BYTES, Verdict, normalise_urls
from linkkit.urls.scanning import origins

_SECONDS_SAVED_PER_URL, _SECONDS_SAVED_PER_HOST, _SECONDS_SAVED_PER_SORTED_NAME = 8e-8, 1e-7, 2e-7


def normalise_names(texts: pa.Array, kind: NodeKind) -> tuple[pa.Array, Array]:
    """The names as a graph of this kind holds them, and a `Verdict` on each."""
    if kind == "url":
        return normalise_urls(texts)
    lengths = to_numpy(pc.binary_length(texts))
    verdicts = np.select([lengths == 0, lengths > MAX_URL_BYTES], [Verdict.EMPTY, Verdict.TOO_LONG])
    names = pc.utf8_lower(texts) if kind == "host" else texts
    return (texts if names.equals(texts) else names), verdicts.astype(np.int8)


def hosts_of(names: pa.Array, kind: NodeKind) -> pa.DictionaryArray:
    """The bare host of each URL or host name. A host may stand in the dictionary more than once."""
    if kind != "url":
        return pa.DictionaryArray.from_arrays(np.arange(len(names), dtype=np.int32), bare_hosts(names))
    authorities, ids = _numbered_authorities(names)
    return pa.DictionaryArray.from_arrays(ids, bare_hosts(authorities), safe=False)


def _tuned_authorities(urls: pa.Array) -> tuple[pa.Array, Ints]:
    distinct, ids = origins(urls)
    authorities = authorities_of(distinct).cast(urls.type).dictionary_encode()
    return authorities.dictionary, gather(to_numpy(authorities.indices), ids)


@twin_of(_tuned_authorities, lambda urls: len(urls) * _SECONDS_SAVED_PER_URL)
def _numbered_authorities(urls: pa.Array) -> tuple[pa.Array, Ints]:
    authorities = authorities_of(urls).dictionary_encode()
    return authorities.dictionary, authorities.indices


def _tuned_reversal(hosts: pa.Array) -> pa.Array:
    offsets, text = string_buffers(hosts)
    kernels.write_reversed_labels(offsets, text, out := np.empty_like(text))
    return strings_from(offsets, out).cast(hosts.type)


@twin_of(_tuned_reversal, lambda hosts: len(hosts) * _SECONDS_SAVED_PER_HOST)
def reverse_labels(hosts: pa.Array) -> pa.Array:
    """`www.example.com` to `com.example.www`, and back."""
    labels = pc.split_pattern(hosts, ".")
    offsets = to_numpy(labels.offsets)
    mirrored = np.repeat(offsets[:-1] + offsets[1:] - 1, np.diff(offsets)) - np.arange(offsets[-1])
    reversed_labels = pa.ListArray.from_arrays(labels.offsets, labels.values.take(mirrored))
    return pc.binary_join(reversed_labels, pa.scalar(".", hosts.type))


def node_order(names: pa.Array, kind: NodeKind) -> Ints:
    """The permutation that sorts names: by reversed host or, for plain names, by length; then by bytes."""
    keys = pa.record_batch({"first": _first_rank(names, kind), "name": names})
    return to_numpy(pc.sort_indices(keys, [("first", "ascending"), ("name", "ascending")])).view(np.int64)


def _first_rank(names: pa.Array, kind: NodeKind) -> Ints:
    if kind == "name":
        return to_numpy(pc.binary_length(names)).astype(np.int64)
    hosts = hosts_of(names, kind)
    ranks = to_numpy(pc.rank(reverse_labels(hosts.dictionary), tiebreaker="dense")).view(np.int64)
    return ranks.take(to_numpy(hosts.indices))


def order_key(name: str, kind: NodeKind) -> tuple[int | str, str]:
    """`node_order` as a sort key, for binary searches."""
    if kind == "name":
        return len(name.encode()), name
    return _reversed_host(name.split("/", 3)[2] if kind == "url" else name), name


@lru_cache(1 << 12)  # the last steps of a search are all in one host
def _reversed_host(authority: str) -> str:
    host, colon, port = authority.rpartition(":")
    has_port = colon and not port.strip("0123456789") and (":" not in host or host[0] + host[-1] == "[]")
    return ".".join(reversed((host if has_port else authority).rstrip(".").split(".")))


def sort_distinct(names: pa.Array, kind: NodeKind) -> tuple[pa.Array, Ints]:
    """The distinct names in node order, and the place among them of each name given."""
    is_new = np.ones(len(names), bool)
    order = _order(names, kind, is_new)
    places = np.empty(len(names), np.int32)
    places[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return names.take(order[is_new]), places


def _order_by_kernel(names: pa.Array, kind: NodeKind, is_new: Bools) -> Ints:
    keys, spare = np.arange(len(names)), np.empty(len(names), np.int64)
    if kind == "host" and bare_hosts(names) is names:
        names = reverse_labels(names)
    else:
        keys |= _first_rank(names, kind) << 32
    is_new[:] = False
    stack = np.empty((len(keys) // 2 + 1, 3), np.int64)
    kernels.sort_names(*string_buffers(names), keys, is_new, spare, stack)
    keys &= 2**32 - 1
    return keys


@twin_of(_order_by_kernel, lambda names, *_: len(names) * _SECONDS_SAVED_PER_SORTED_NAME)
def _order(names: pa.Array, kind: NodeKind, is_new: Bools) -> Ints:
    """`node_order`. It also marks in `is_new` each sorted name that differs from the one before."""
    order = node_order(names, kind)
    is_new[1:] = to_numpy(pc.not_equal(names.take(order[1:]), names.take(order[:-1])))
    return order


def take_names(names: pa.Array, places: Ints) -> pa.LargeStringArray:
    """`names.take(places)` within the memory budget."""
    return spooled_strings(names.take(places[block]) for block in spans(len(places), 1 << 16))


def matches(names: pa.Array, pattern: str) -> Bools:
    """In which names a regular expression is found. It is found in no null."""
    return to_numpy(pc.match_substring_regex(names, pattern).fill_null(False))


def hash_names(names: pa.Array, seed: int = 0) -> Array:
    """A fixed 64-bit hash of each name: SplitMix64's finaliser, folded over its 8-byte words."""
    offsets, text = string_buffers(names)
    padded = np.concatenate([text, np.zeros(8, np.uint8)])
    word_at: Array = np.ndarray(len(text) + 1, "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1], np.diff(offsets)
    hashes = _mix(_mix(np.array([(seed + 0x9E3779B97F4A7C15) % 2**64], np.uint64)) ^ lengths.view(np.uint64))
    unfinished = np.flatnonzero(lengths)
    done = 0
    while len(unfinished):
        left = lengths[unfinished] - done
        spare_bits = (8 * np.maximum(8 - left, 0)).view(np.uint64)
        hashes[unfinished] = _mix(hashes[unfinished] ^ (word_at[starts[unfinished] + done] << spare_bits))
        unfinished = unfinished[left > 8]
        done += 8
    return hashes


def _mix(words: Array) -> Array:
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed: Array = words ^ (words >> np.uint64(31))
    return mixed
