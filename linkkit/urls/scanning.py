"""Quick looks at many URLs at once, which spare most of them a regular expression.

`origins` and `with_unusual_bytes` always use kernels, so only a function with a plain twin may call them.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, spans, string_buffers, to_numpy
from linkkit._runtime.indexing import gather, substrings
from linkkit.urls import name_kernels as kernels

_NAMES_THAT_FIT_THE_CACHE = 1 << 13


def origins(urls: pa.Array) -> tuple[pa.LargeStringArray, Ints]:
    """The distinct `scheme://authority/` of some URLs, and each URL's place among them."""
    offsets, text = string_buffers(urls)
    runs, bounds = np.empty(len(urls), np.int32), np.empty((len(urls), 2), np.int64)
    count = kernels.number_origins(offsets, text, runs, bounds)
    distinct = substrings(text, *bounds[:count].T).dictionary_encode()
    return distinct.dictionary, gather(to_numpy(distinct.indices), runs)


def with_any_of(urls: pa.Array, marks: str) -> Ints:
    """The indices of the URLs that hold any of these ASCII characters."""

    def flag(text: Array, flags: Bools) -> None:
        for mark in marks.encode():
            flags |= text == mark

    return _with_flagged_bytes(urls, flag)


def with_unusual_bytes(urls: pa.Array) -> Ints:
    """The indices of the URLs that may hold a query, fragment, escape or dot segment."""
    return _with_flagged_bytes(urls, kernels.flag_unusual)


def _with_flagged_bytes(urls: pa.Array, flag: Callable[[Array, Bools], None]) -> Ints:
    (all_offsets, text), found = string_buffers(urls), [np.zeros(0, np.int64)]
    for block in spans(len(urls), _NAMES_THAT_FIT_THE_CACHE):
        offsets = all_offsets[block.start : block.stop + 1]
        flag(text[offsets[0] : offsets[-1]], flags := np.zeros(offsets[-1] - offsets[0], bool))
        places = np.searchsorted(offsets, np.flatnonzero(flags) + offsets[0], "right") - 1
        found.append(places[run_starts(places)] + block.start)
    return np.concatenate(found)
