"""Adding a few URLs to many that are in node order, without sorting the many again."""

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
    strings_from,
    to_numpy,
    zeros,
)
from linkkit._runtime.indexing import compress, take_strings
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
    return Inserted(merged, compress(np.arange(len(is_old), dtype=np.int32), is_old), ids[places])


def interleave(first: pa.Array, second: pa.Array, from_first: Bools) -> pa.LargeStringArray:
    """The strings of both arrays, each in its own order. `from_first` says which of them gives each."""
    if not len(second):
        return first
    blocks = list(spans(len(from_first), _BLOCK))
    taken = offsets_from(np.array([np.count_nonzero(from_first[block]) for block in blocks])).tolist()

    (first_offsets, first_text), (second_offsets, second_text) = string_buffers(first), string_buffers(second)
    offsets, text = zeros(len(from_first) + 1, np.int64), zeros(len(first_text) + len(second_text), np.uint8)

    def join(number: int) -> None:
        block, start, stop = blocks[number], taken[number], taken[number + 1]
        strings, theirs = first[start:stop], second[block.start - start : block.stop - stop]
        if len(theirs):
            order = np.empty(block.stop - block.start, np.int64)
            order[from_first[block]] = np.arange(len(strings))
            order[~from_first[block]] = np.arange(len(strings), len(order))
            strings = take_strings(pa.concat_arrays([strings, theirs]), order)
        own_offsets, own_text = string_buffers(strings)
        place = first_offsets[start] + second_offsets[block.start - start]
        np.add(own_offsets[1:], place, out=offsets[1:][block])
        text[place : place + len(own_text)] = own_text

    resources.run_all(join, range(len(blocks)))
    return strings_from(offsets, text)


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

    while len(open_ := np.flatnonzero(low < high)):
        middle = (low[open_] + high[open_]) // 2
        before = to_numpy(pc.less(take_strings(urls, middle), take_strings(wanted, open_)))
        low[open_[before]], high[open_[~before]] = middle[before] + 1, middle[~before]
    return low
