"""Adding a few URLs to many that are in node order, without sorting the many again."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import (
    Bools,
    Ints,
    offsets_from,
    run_starts,
    spans,
    string_buffers,
    to_numpy,
)
from linkkit._runtime.indexing import joined_strings, masked, take_strings
from linkkit.urls.names import hosts_of, sort_distinct

_BLOCK = 1 << 15


class Inserted(NamedTuple):
    urls: pa.LargeStringArray
    old_ids: Ints | None
    """The new place of each of the old URLs; None if nothing was added."""
    ids: Ints
    """The place of each of the wanted URLs."""


def insert_urls(urls: pa.LargeStringArray, wanted: pa.Array) -> Inserted:
    """Add those of the wanted URLs that are missing. They may be in any order and may repeat."""
    if not len(wanted):
        return Inserted(urls, None, np.zeros(0, np.int32))
    distinct, places = sort_distinct(wanted.cast(urls.type), "url")
    points = _insertion_points(urls, distinct)
    is_new = to_numpy(pc.not_equal(urls.take(np.minimum(points, len(urls) - 1)), distinct))
    ids = (points + np.cumsum(is_new) - is_new).astype(np.int32)
    if not is_new.any():
        return Inserted(urls, None, ids[places])
    is_old = np.ones(len(urls) + np.count_nonzero(is_new), bool)
    is_old[ids[is_new]] = False
    merged = interleave(urls, distinct.filter(is_new), is_old)
    return Inserted(merged, masked(np.arange(len(is_old), dtype=np.int32), is_old), ids[places])


def interleave(first: pa.Array, second: pa.Array, from_first: Bools) -> pa.LargeStringArray:
    """The strings of both arrays, each in its own order. `from_first` says which of them gives each."""
    if not len(second):
        return first
    bounds = np.append(np.arange(0, len(from_first), _BLOCK), len(from_first))
    ours = offsets_from(np.array([np.count_nonzero(from_first[a:b]) for a, b in pairwise(bounds)]))
    theirs = bounds - ours

    def part(number: int) -> pa.Array:
        strings, others = first[ours[number] : ours[number + 1]], second[theirs[number] : theirs[number + 1]]
        if not len(others):
            return strings
        is_ours = from_first[bounds[number] : bounds[number + 1]]
        order = np.empty(len(is_ours), np.int64)
        order[is_ours], order[~is_ours] = np.arange(len(strings)), np.arange(len(strings), len(order))
        return take_strings(pa.concat_arrays([strings, others]), order)

    sizes = np.diff(string_buffers(first)[0][ours] + string_buffers(second)[0][theirs])
    return joined_strings(part, np.diff(bounds).tolist(), sizes.tolist())


def _insertion_points(urls: pa.Array, wanted: pa.Array) -> Ints:
    """Where each wanted URL is or belongs. Those of one host are in order of their bytes."""

    def host_runs(block: slice) -> Ints:
        hosts = to_numpy(hosts_of(urls[block], "url").indices)
        return np.asarray(np.flatnonzero(run_starts(hosts)) + block.start)

    # Sorting just the first URL of each run with the wanted ones finds the run that each falls in or after.
    starts = np.concatenate(list(resources.imap(host_runs, spans(len(urls), 4 * _BLOCK))))
    both = pa.concat_arrays([urls.take(starts), wanted])
    first_ranks, ranks = np.split(sort_distinct(both, "url")[1], [len(starts)])
    runs = np.searchsorted(first_ranks, ranks, "right") - 1
    hosts = hosts_of(both, "url").dictionary_decode()
    inside = (runs >= 0) & to_numpy(pc.equal(hosts.take(np.maximum(runs, 0)), hosts[len(starts) :]))
    high = np.append(starts, len(urls))[runs + 1]
    low = np.where(inside, starts[runs], high)

    def search(block: slice) -> None:
        own_low, own_high, own = low[block], high[block], wanted[block]
        while len(open_ := np.flatnonzero(own_low < own_high)):
            middle = (own_low[open_] + own_high[open_]) // 2
            before = to_numpy(pc.less(take_strings(urls, middle), take_strings(own, open_)))
            own_low[open_[before]], own_high[open_[~before]] = middle[before] + 1, middle[~before]

    resources.run_all(search, spans(len(wanted), _BLOCK // 2))
    return low
