"""The parameters of URLs, split out so that some can be dropped, for a whole array at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, offsets_from, to_numpy
from linkkit.urls.names import matches

PARAMETER_MARKS = "?;"
# A normal URL holds no control characters, so they can mark its parts.
_BREAK, _IN_QUERY, _IN_PATH = "\n", "\t", "\r"
_SESSION_NAME = r"(?i)sess|(?:^|[_-])sid$|token|track"
_LONG_WORD = r"^[0-9A-Za-z]{8,}(?:[-_.%][\w.%-]*)?$"
_LETTERS_AMONG_DIGITS = r"[0-9][A-Za-z]+[0-9]|[A-Za-z][0-9]+[A-Za-z]"


@dataclass(frozen=True)
class Parameters:
    """Normal URLs cut into parts. A part is a parameter (`?a=1`, `&a=1` or `;a=1`), or what lies between."""

    parts: pa.Array
    offsets: Ints
    """URL `i` consists of `parts[offsets[i]:offsets[i + 1]]`."""

    @classmethod
    def of(cls, urls: pa.Array) -> Self:
        halves = pc.split_pattern(urls.cast(pa.large_string()), "?", max_splits=1)
        starts = to_numpy(halves.offsets)
        paths = halves.values.take(starts[:-1])
        paths = pc.replace_substring_regex(paths, r";([^;/=]+=[^;/]*)", rf"{_BREAK}{_IN_PATH}\1{_BREAK}")
        queries = halves.values.take(pa.array(starts[:-1] + 1, mask=np.diff(starts) == 1))
        queries = pc.replace_substring(queries, "&", _BREAK + _IN_QUERY)
        marked = pc.coalesce(pc.binary_join_element_wise(paths, queries, _text(_BREAK + _IN_QUERY)), paths)
        parts = pc.split_pattern(marked, _BREAK)
        return cls(parts.values, to_numpy(parts.offsets).astype(np.int64))

    @cached_property
    def owners(self) -> Ints:
        """The URL that each part belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def settings(self) -> pa.Array:
        """`name=value`, or just `name`, for each part; null where it is no parameter."""
        is_parameter = pc.or_(pc.starts_with(self.parts, _IN_QUERY), pc.starts_with(self.parts, _IN_PATH))
        return pc.if_else(is_parameter, pc.utf8_ltrim(self.parts, _IN_QUERY + _IN_PATH), None)

    @cached_property
    def names(self) -> pa.Array:
        return self._half(0)

    @cached_property
    def values(self) -> pa.Array:
        """Empty for a parameter that has no `=`."""
        return self._half(1).fill_null("")

    def without(self, dropped: Bools) -> pa.Array:
        """The URLs without these parts. The other parameters keep their order."""
        changed = np.zeros(len(self.offsets) - 1, bool)
        changed[self.owners[dropped]] = True
        # Otherwise `/p?&utm_source=x` would leave `/p?` behind.
        kept = ~dropped & ~(changed[self.owners] & to_numpy(pc.equal(self.parts, _IN_QUERY)))
        lists = pa.LargeListArray.from_arrays(offsets_from(kept)[self.offsets], self.parts.filter(kept))
        urls = pc.replace_substring(pc.binary_join(lists, _text("")), _IN_QUERY, "?", max_replacements=1)
        return pc.replace_substring(pc.replace_substring(urls, _IN_QUERY, "&"), _IN_PATH, ";")

    def _half(self, which: int) -> pa.Array:
        halves = pc.split_pattern(self.settings, "=", max_splits=1)
        starts = to_numpy(halves.offsets)
        return halves.values.take(pa.array(starts[:-1] + which, mask=np.diff(starts) <= which))


def are_tokens(names: pa.Array, values: pa.Array) -> Bools:
    """Which parameters look like session ids, by their name or by a value that looks random."""
    return matches(values, _LONG_WORD) & matches(values, _LETTERS_AMONG_DIGITS) | matches(
        names, _SESSION_NAME
    )


def without_parameters(urls: pa.Array) -> pa.Array:
    urls = pc.list_element(pc.split_pattern(urls, "?", max_splits=1), 0)
    return pc.replace_substring_regex(urls, r";[^;/=]+=[^;/]*", "")


def paths_of(urls: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(without_parameters(urls), r"^[^/]*//[^/]*", "")


def path_kinds(urls: pa.Array) -> pa.Array:
    """Each path with `#` for a number and `*` for a title or an id: `/news/#/*` for `/news/2024/big-day`."""
    paths = pc.replace_substring_regex(paths_of(urls), r"[^/.]*(?:[-_%+]|[0-9][A-Za-z]+[0-9])[^/.]*", "*")
    return pc.replace_substring_regex(paths, r"[0-9]+", "#")


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
