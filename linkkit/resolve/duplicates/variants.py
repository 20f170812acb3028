"""Finding the URLs that differ only in one parameter.

A URL's hash is the sum of the hashes of its path and its parameters. The hash of the URL without a parameter
is then a subtraction, so the work grows with the number of parameters and not with its square.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, places_in, run_starts, spans, to_numpy
from linkkit._runtime.groups import group_sizes
from linkkit.urls.names import hash_names
from linkkit.urls.parameters import PARAMETER_MARKS, Parameters, without_parameters
from linkkit.urls.scanning import with_any_of

_BLOCK = 1 << 12


@dataclass(frozen=True)
class Variants:
    """URLs that differ only in one parameter form a set. Its entries lie together, in order of fetch time."""

    pages: Ints
    """The index of each entry's URL."""
    sets: Ints
    names: pa.Array
    values: pa.Array
    """Null for the bare URL, which lacks the parameter."""

    @cached_property
    def is_bare(self) -> Bools:
        return to_numpy(self.values.is_null())

    def pairs(self) -> tuple[Ints, Ints, Bools]:
        """Each entry with the one before it, and then each with its set's bare URL, which comes second.

        The third array marks the pairs of the first sort.
        """
        later = np.flatnonzero(~run_starts(self.sets))
        first, second = np.where(self.is_bare[later], [later - 1, later], [later, later - 1])
        bare_of = np.full(self.sets.max(initial=-1) + 1, -1)
        bare_of[self.sets[self.is_bare]] = np.flatnonzero(self.is_bare)
        others = np.flatnonzero(~self.is_bare & (bare_of[self.sets] >= 0))
        in_turn = np.arange(len(first) + len(others)) < len(first)
        return np.append(first, others), np.append(second, bare_of[self.sets[others]]), in_turn


def sharing_a_path(urls: pa.Array) -> Ints:
    """The URLs that differ from another only in their parameters. Most do not."""
    places = with_any_of(urls, PARAMETER_MARKS)
    if not len(places):
        return places
    paths = without_parameters(urls.take(places)).dictionary_encode()
    ids = places_in(urls, paths.dictionary)
    ids[places] = to_numpy(paths.indices)
    places = np.flatnonzero(ids >= 0)
    return np.asarray(places[group_sizes(ids[places]) > 1])


def find_variants(urls: pa.Array, fetched_at: Ints) -> Variants:
    """Every set of two or more of these URLs. Of several fetches of one URL, the newest stands."""
    sums, tables = zip(
        *(_entries(urls[block], block.start) for block in spans(len(urls), _BLOCK)), strict=True
    )
    hashes, entries = np.concatenate(sums), pa.concat_tables(tables)
    newest = np.lexsort((-fetched_at, hashes))
    newest = newest[run_starts(hashes[newest])]
    pages, rests = to_numpy(entries["page"]), to_numpy(entries["rest"])
    own = np.flatnonzero(np.isin(pages, newest, kind="table"))
    _, firsts, sets = np.unique(to_numpy(entries["set"])[own], return_index=True, return_inverse=True)

    # Each set gains the bare URL, if that was fetched.
    bare = newest.take(np.searchsorted(hashes[newest], rests[own[firsts]]), mode="clip")
    with_bare = np.flatnonzero(hashes[bare] == rests[own[firsts]])
    pages, sets = np.append(pages[own], bare[with_bare]), np.append(sets, with_bare)
    order = np.flatnonzero(group_sizes(sets) > 1)
    order = order[np.lexsort((pages[order], fetched_at[pages[order]], sets[order]))]
    shown = entries.take(np.append(own, own[firsts[with_bare]])[order])
    values = pc.if_else(order < len(own), shown["value"].combine_chunks(), None)
    return Variants(pages[order], sets[order], shown["name"].combine_chunks(), values)


def _entries(urls: pa.Array, first: int) -> tuple[Array, pa.Table]:
    """Each URL's hash, and a row for each of its parameters. A name that a URL repeats is one parameter."""
    parameters = Parameters.of(urls)
    parts = np.flatnonzero(to_numpy(pc.not_equal(parameters.names, "").fill_null(False)))
    owners, names = parameters.owners[parts], parameters.names.take(parts).dictionary_encode()
    hashes, sums = hash_names(parameters.settings.take(parts)), hash_names(without_parameters(urls))
    np.add.at(sums, owners, hashes)
    name_ids = to_numpy(names.indices)
    _, firsts, entries = np.unique(owners << 32 | name_ids, return_index=True, return_inverse=True)
    rests = sums[owners[firsts]]
    np.subtract.at(rests, entries, hashes)
    columns = {
        "page": owners[firsts] + first,
        "name": parameters.names.take(parts[firsts]),
        "value": parameters.values.take(parts[firsts]),
        "rest": rests,
        "set": rests + hash_names(names.dictionary, seed=1)[name_ids[firsts]],
    }
    return sums, pa.table(columns)
