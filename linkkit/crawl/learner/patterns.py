"""What a URL's spelling shows, beside the other URLs of its domain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, concatenated_ranges, to_numpy
from linkkit._runtime.groups import best_rows, first_rows, group_ids, group_sizes

MANY_URLS = 5
"""So many URLs do not share a part or a form by chance. Twins of scheme and `www` make four."""
_HASH = r"[0-9a-f]{16,}"
_EXTENSION = r"\.[a-z]{2,5}"
_ENDING = rf".(?:(?P<last>/[^/*.]+/?)|(?P<extension>{_EXTENSION}))$"


@dataclass(frozen=True)
class Patterns:
    """Each array has an entry for each URL, except the last two."""

    wildcards: pa.DictionaryArray
    """Its path and query with all but the common parts masked, as in `/shop/*.html?size=*`."""
    shapes: Ints
    """An id for each domain's wildcard."""
    scripts: Ints
    """The same, without the query."""
    queries: Ints
    """An id for the names of its parameters, which is 0 if it has none."""
    is_numbered: Bools
    """Whether many URLs differ from it only in their numbers or their host, or it ends in one."""
    has_hash: Bools
    """Whether it has a long hexadecimal id, which mostly names a revision or a session."""
    qualifiers: Ints
    """How many parameters it has, and one more for a hash. A page's own URL has fewer than its variants."""
    numbers: Ints
    """How many of its parameters are numbers."""
    ends_in_number: Bools
    may_be_first: Bools
    """Whether a parameter is 0 or 1, as in a link back to the first page of a series."""
    paths: Ints
    """An id for its path."""
    is_html_file: Bools
    subjects: Ints
    """An id for its rarest part, which is usually the name of what it shows."""
    mentions: Ints
    """The parts by which URLs may refer to a subject: the rarest in each path, and each value in a query."""
    mentioners: Ints
    """The URL of each of those."""

    @classmethod
    def of(cls, urls: pa.Array, domains: Ints) -> Self:
        halves = pc.split_pattern(join(urls, "?"), "?", max_splits=1)
        addresses, queries = pc.list_element(halves, 0), pc.utf8_rtrim(pc.list_element(halves, 1), "?")
        paths = join("/", pc.list_element(pc.split_pattern(addresses, "/", max_splits=3), 3))
        # Many URLs share a path or a query, so patterns are matched against the distinct ones.
        paths, queries = paths.dictionary_encode(), queries.dictionary_encode()
        path_forms, query_forms = _masked(paths), _masked(queries)
        subjects, mentions, mentioners = _subjects(paths, queries, domains)

        names = pc.replace_substring_regex(query_forms.dictionary, r"=[^&;]*", "=*")
        names = pc.replace_substring_regex(pc.replace_substring_regex(names, r"^[^=]+$", "*"), r"^.", r"?\0")
        parameters = to_numpy(pc.count_substring_regex(names, "[?&;]").take(query_forms.indices))
        scripts = _scripts(path_forms, subjects, domains).dictionary_encode()
        wildcards = join(scripts.dictionary_decode(), names.take(query_forms.indices)).dictionary_encode()
        is_numbered = group_sizes(group_ids(domains, path_forms, query_forms)) >= MANY_URLS
        ends_in_number = _match(path_forms, r"/\*/?$|\*\.html?$")
        has_hash = _match(paths, f"/{_HASH}") | _match(queries, f"={_HASH}")
        return cls(
            wildcards,
            group_ids(domains, wildcards),
            group_ids(domains, scripts),
            (group_ids(names) + 1)[to_numpy(query_forms.indices)] * (parameters > 0),
            is_numbered | ends_in_number,
            has_hash,
            parameters + has_hash,
            to_numpy(
                pc.count_substring_regex(query_forms.dictionary, r"=\*(?:[&;]|$)").take(query_forms.indices)
            ),
            ends_in_number,
            _match(queries, "=[01](?:[&;]|$)"),
            to_numpy(paths.indices),
            _match(path_forms, r"\.[sx]?html?$"),
            subjects,
            mentions,
            mentioners,
        )

    @cached_property
    def is_named(self) -> Bools:
        """Whether it is only a name, as a person would give a page."""
        return np.asarray((self.qualifiers == 0) & ~self.is_numbered)

    @cached_property
    def is_combination(self) -> Bools:
        """Whether many URLs with as many qualifiers have its subject too, as with a shop's filters.

        A file does not count, since it has one name in each edition of a manual.
        """
        is_common = group_sizes(group_ids(self.qualifiers, self.subjects)) >= MANY_URLS
        return np.asarray(is_common & ~(self.is_html_file & (self.qualifiers == 0)))


def join(*parts: pa.Array | str) -> pa.Array:
    """Concatenate columns and constants, row by row."""
    texts = (pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*texts)


def _match(texts: pa.DictionaryArray, pattern: str) -> Bools:
    return to_numpy(pc.match_substring_regex(texts.dictionary, pattern).take(texts.indices))


def _masked(texts: pa.DictionaryArray) -> pa.DictionaryArray:
    """With `*` for each number and each hash."""
    masked = pc.replace_substring_regex(texts.dictionary, f"{_HASH}|[0-9]+", "*")
    return masked.dictionary_encode().take(texts.indices)


def _scripts(paths: pa.DictionaryArray, subjects: Ints, domains: Ints) -> pa.Array:
    """Each path with only the part that says what kind of page it is, such as `/tag/*` or `/*/edit`."""
    endings = pc.extract_regex(paths.dictionary, _ENDING)
    last, extension = (pc.struct_field(endings, n).fill_null("").take(paths.indices) for n in range(2))
    stems = pc.replace_substring_regex(paths.dictionary, f"{_EXTENSION}$", "")
    section = join("/", pc.list_element(pc.split_pattern(stems, "/", max_splits=2), 1)).take(paths.indices)
    has_last = to_numpy(pc.binary_length(last)) > 0
    is_deep = to_numpy(pc.match_substring_regex(stems, "./.").take(paths.indices))
    # A segment that few URLs have, or that follows few subjects, is the name of a page.
    is_section, endings = group_sizes(group_ids(domains, section)) >= MANY_URLS, group_ids(domains, last)
    is_action = np.bincount(endings[first_rows(group_ids(endings, subjects))])[endings] >= MANY_URLS
    by_section = join(pc.if_else(is_section & is_deep, section, ""), "/*", extension)
    by_section = pc.if_else(is_section & ~is_deep, join(section, extension), by_section)
    return pc.if_else(is_action & has_last, join("/*", last), by_section)


def _subjects(
    paths: pa.DictionaryArray, queries: pa.DictionaryArray, domains: Ints
) -> tuple[Ints, Ints, Ints]:
    """The fields `subjects`, `mentions` and `mentioners`."""
    # A number names nothing by itself, so it stays joined to the word before it.
    segments, values = (
        pc.replace_substring_regex(part.dictionary, r"[/=]([0-9]+)\b", r":\1") for part in (paths, queries)
    )
    # A value that is a path names its last segment, and not the folders on the way.
    values = pc.replace_substring_regex(values, r"(?:/|%2F)([&;]|$)", r"\1")
    values = pc.replace_substring_regex(values, r"(?:^|[&;])[^&;]*(?:[=/]|%2F)|[&;]", "/")
    lists, count = pc.split_pattern(pc.utf8_trim(pa.concat_arrays([segments, values]), "/"), "/"), len(paths)
    words, bounds = lists.flatten().dictionary_encode(), to_numpy(lists.offsets)
    rows = np.append(to_numpy(paths.indices), to_numpy(queries.indices) + len(paths.dictionary))
    lengths = np.diff(bounds)[rows]
    words, owners = (
        words.take(concatenated_ranges(bounds[rows], lengths)),
        np.repeat(np.arange(len(rows)), lengths),
    )
    in_query, owners = owners >= count, owners % max(count, 1)
    # Every path has a word, if only an empty one. Reversed, the last of two equally rare words wins.
    kept = np.flatnonzero(~in_query | _match(words, "."))[::-1]
    in_query, owners = in_query[kept], owners[kept]
    ids = group_ids(domains[owners], to_numpy(words.indices)[kept])
    counts, is_mention = group_sizes(ids), in_query.copy()
    is_mention[best_rows(owners, counts + in_query * len(ids), count)] = True
    return ids[best_rows(owners, counts, count)], ids[is_mention], owners[is_mention]
