"""URL patterns: the groups of one domain's URLs that are likely to come from one script.

A URL has up to one pattern of each kind. Those of `a.com/shop/7/hats?size=m&page=2` and `a.com/p/7/print`:

    SHAPE       /shop/#/hats?size=*&page=#      /p/#/print
    ENDING      /*?size=*&page=#                /*/print
    FOLDER      /*?*size=*                      /p/#/*
    SECTION     /shop/*                         /p/*
    DOMAIN      /*                              /*

`#` stands for a number. Where there is a query, the first parameter whose value is no number takes the
place of the folder. Only URLs that look generated belong to the last two, which would otherwise mix a trap
with the pages round it.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy

MANY_URLS = 5
"""A part of a URL that this many URLs share does not identify a page."""
# Filters show as a last segment that is no number or file name, a value that is no number, or three values.
_MAY_FILTER = r"^/[^?]*/[^/?.#][^/?.]*/?$|\?.*=[^&]*[^-#&.,:/]|\?.*&.*&"
_BLOCK = 1 << 15


class PatternKind(IntEnum):
    """From the narrowest to the broadest."""

    SHAPE = 0
    ENDING = 1
    FOLDER = 2
    SECTION = 3
    DOMAIN = 4


@dataclass(frozen=True)
class Patterns:
    """The patterns of some URLs."""

    ids: Ints
    """A row for each `PatternKind`, with each URL's pattern of that kind, or `count` if it has none."""
    count: int
    is_series: Bools
    """One of many URLs that differ only in their numbers or their host, with one parameter at most."""
    is_combination: Bools
    """Made only of parts that many other URLs have, as those of facets and endless paths are."""
    may_be_facet: Bools
    """A combination, or a URL with a parameter whose value is no number, or with three parameters."""
    is_generated: Bools
    """Any of those, or a URL with a query."""

    @classmethod
    def of(cls, targets: pa.Array, domains: Ints) -> Self:
        """`targets` are the URLs' paths with their queries, and `domains` the ids of their domains."""
        # Blocks of whole domains are independent, and their hash tables stay in the cache.
        order = np.argsort(domains, kind="stable")
        starts = np.flatnonzero(run_starts(domains[order]))
        blocks = np.split(order, starts[run_starts(starts // _BLOCK)][1:])
        found = resources.imap(lambda rows: _of_block(targets.take(rows), domains[rows]), blocks)
        ids, count = np.empty((len(PatternKind), len(targets)), np.int32), 0
        marks = np.empty((4, len(targets)), bool)
        for rows, (own_ids, own_marks) in zip(blocks, found, strict=True):
            ids[:, rows], marks[:, rows] = np.where(own_ids < 0, -1, own_ids + count), own_marks
            count += int(own_ids.max(initial=-1)) + 1
        ids[ids < 0] = count
        return cls(ids, count, *marks)


def wildcards_of(urls: pa.Array, kinds: Ints) -> pa.Array:
    """Each URL's pattern of the kind given, as a wildcard for its path and query."""
    texts = _texts(_masked(targets_of(urls)))
    return pc.replace_substring_regex(pc.choose(kinds, *texts), r"[#*]+", "*")


def _of_block(targets: pa.Array, domains: Ints) -> tuple[Ints, list[Bools]]:
    """The URLs' pattern ids, with -1 for none, and their four marks in the order of `Patterns`."""
    masked = _masked(targets).dictionary_encode()
    forms, form_ids = masked.dictionary, to_numpy(masked.indices)
    ids, count = np.empty((len(PatternKind), len(targets)), np.int32), 0
    for kind, texts in zip(PatternKind, _texts(forms), strict=True):
        codes = _codes(texts)[form_ids]
        groups = _groups(domains, codes)
        ids[kind] = np.where(codes < 0, -1, groups + count)
        count += int(groups.max(initial=-1)) + 1

    has_query = to_numpy(pc.match_substring(forms, "?"))[form_ids]
    may_filter = to_numpy(pc.match_substring_regex(forms, _MAY_FILTER))[form_ids]
    is_combination = _are_combinations(targets, domains, may_filter)
    may_be_facet = is_combination | (has_query & may_filter)
    is_series = _is_common(ids[PatternKind.SHAPE]) & ~may_be_facet
    is_series &= ~to_numpy(pc.match_substring(forms, "&"))[form_ids]
    is_generated = is_series | may_be_facet | has_query
    ids[PatternKind.SECTION :, ~is_generated] = -1
    return ids, [is_series, is_combination, may_be_facet, is_generated]


def targets_of(urls: pa.Array) -> pa.Array:
    """The path and query of each URL."""
    return join("/", pc.list_element(pc.split_pattern(urls, "/", max_splits=3), 3))


def _masked(targets: pa.Array) -> pa.Array:
    """With `#` for each number and each long hexadecimal id. A normalised URL has no `#` of its own."""
    return pc.replace_substring_regex(targets, r"[0-9a-f]{16,}|[0-9]+", "#")


def _texts(forms: pa.Array) -> list[pa.Array]:
    """For each `PatternKind`, each form's pattern, or null."""
    has_query = pc.match_substring(forms, "?")
    halves = pc.split_pattern(join(forms, "?"), "?", max_splits=1)
    paths, queries = pc.list_element(halves, 0), _chop(pc.list_element(halves, 1))
    # A value keeps only whether it is made of numbers.
    queries = pc.replace_substring_regex(queries, r"=[^&]*[^-#&.,:/][^&]*", "=*")
    parameters = pc.struct_field(pc.extract_regex(queries, r"(?P<name>[^&]*=\*)"), "name")

    has_slash = pc.ends_with(paths, "/")
    trimmed = pc.if_else(has_slash, _chop(paths), paths)
    last_split = pc.split_pattern(join("/", trimmed), "/", max_splits=1, reverse=True)
    folders = pc.binary_replace_slice(pc.list_element(last_split, 0), 0, 1, "")
    in_folder = pc.not_equal(folders, "")
    slash = pc.if_else(has_slash, "/", "").cast(forms.type)
    names = pc.list_element(last_split, 1)
    endings = pc.if_else(pc.and_(in_folder, pc.not_equal(names, "#")), join("/*/", names, slash), None)
    sections = pc.list_element(pc.split_pattern(join(trimmed, "/"), "/", max_splits=2), 1)
    return [
        pc.if_else(has_query, join(paths, "?", queries), paths),
        pc.if_else(has_query, join("/*?", queries), endings),
        pc.if_else(has_query, join("/*?*", parameters), pc.if_else(in_folder, join(folders, "/*"), None)),
        pc.if_else(in_folder, join("/", sections, "/*"), pc.if_else(has_query, join(paths, "?*"), None)),
        pa.repeat(pa.scalar("/*", forms.type), len(forms)),
    ]


def _are_combinations(targets: pa.Array, domains: Ints, may_filter: Bools) -> Bools:
    """Which URLs end as many others do, and have no segment or parameter that is rare among those."""
    found = np.zeros(len(targets), bool)
    rows = np.flatnonzero(may_filter)
    parts = pc.utf8_rtrim(targets.take(rows), "/")
    parts = pc.split_pattern(pc.replace_substring(pc.replace_substring(parts, "?", "/"), "&", "/"), "/")
    owners, codes = rows[to_numpy(pc.list_parent_indices(parts))], _codes(parts.flatten())
    last = to_numpy(parts.offsets)[1:] - 1
    found[rows] = _is_common(_groups(domains[rows], codes[last]))
    owners, codes = owners[found[owners]], codes[found[owners]]
    found[owners[~_is_common(_groups(domains[owners], codes))]] = False
    return found


def _is_common(groups: Ints) -> Bools:
    return np.asarray(np.bincount(groups)[groups] >= MANY_URLS)


def _codes(values: pa.Array) -> Ints:
    """Equal numbers for equal values, and -1 for null."""
    return to_numpy(values.dictionary_encode().indices.fill_null(-1))


def _groups(domains: Ints, codes: Ints) -> Ints:
    """Number the distinct pairs from 0."""
    return _codes(pa.array(domains.astype(np.int64) << 32 | (codes + 1)))


def join(*parts: pa.Array | str) -> pa.Array:
    """Concatenate columns and constants, row by row."""
    texts = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*texts)


def _chop(texts: pa.Array) -> pa.Array:
    """Without the last byte."""
    return pc.binary_replace_slice(texts, -1, 2**31, "")
