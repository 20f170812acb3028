"""Grouping rows by equal values, and summing up each group. A group is known by a number from 0, its id."""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, hash_salt, run_starts, to_numpy
from linkkit._runtime.jit import folded_product, kernel
from linkkit._runtime.tuning import twin_of

_SECONDS_SAVED_PER_KEY = 1e-8


def group_ids(*columns: Ints | Bools | pa.Array) -> Ints:
    """Equal ids for the rows that agree in every column, in the order of first appearance.

    A column holds texts, or ids, which may be -1.
    """
    keys, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        codes = column if isinstance(column, np.ndarray) else to_numpy(column.dictionary_encode().indices)
        width = int(codes.max(initial=0)) + 2
        if size * width >= 2**63:
            keys, size = numbered(keys).astype(np.int64), len(keys)
        keys *= width
        keys += codes
        size *= width
    return numbered(keys)


def _tuned_numbered(keys: Array) -> Ints:
    bits, ids = len(keys).bit_length() + 1, np.empty(len(keys), np.int32)
    _number(
        np.ascontiguousarray(keys).view(np.uint64), hash_salt(), 64 - bits, np.zeros(1 << bits, np.int32), ids
    )
    return ids


@twin_of(_tuned_numbered, lambda keys: len(keys) * _SECONDS_SAVED_PER_KEY)
def numbered(keys: Array) -> Ints:
    """`group_ids` for one column of any 64-bit integers."""
    return to_numpy(pa.array(keys).dictionary_encode().indices)


@kernel
def _number(keys: Array, salt: Array, shift: int, slots: Ints, ids: Ints) -> None:
    """`slots` is an empty hash table, which gets each key's first row plus one."""
    count = 0
    for row, key in enumerate(keys):
        slot = np.int64(folded_product(key ^ salt[0], salt[1]) >> np.uint64(shift))
        while slots[slot] and keys[slots[slot] - 1] != key:
            slot = slot + 1 & len(slots) - 1
        if slots[slot]:
            ids[row] = ids[slots[slot] - 1]
        else:
            slots[slot], ids[row] = row + 1, count
            count += 1


def stable_order(keys: Array) -> Ints:
    """A stable `np.argsort` of integers, several times as fast.

    Sorting plain integers is far faster, so each key is packed with its row, and cut short if it must be.
    That leaves the rows nearly in order, which a merge sort finishes quickly.
    """
    if not len(keys):
        return np.zeros(0, np.int64)
    bits, above_least = len(keys).bit_length(), keys.astype(np.uint64) - keys.min().astype(np.uint64)
    cut = max(0, int(above_least.max()).bit_length() + bits - 64)
    order = np.sort(above_least >> cut << bits | np.arange(len(keys), dtype=np.uint64))
    order = (order & (1 << bits) - 1).view(np.int64)
    return np.asarray(order[np.argsort(keys[order], kind="stable")] if cut else order)


def packed(first: Ints, second: Ints) -> Ints:
    """Two 32-bit ids as one number, which sorts by the first and then by the second."""
    return np.asarray(first.astype(np.int64) << 32 | second)


def group_sizes(ids: Ints) -> Ints:
    """For each row, the size of its group."""
    return np.asarray(np.bincount(ids)[ids])


def distinct_in_groups(ids: Ints, values: Ints) -> Ints:
    """For each row, how many distinct ids of another sort its group has."""
    keys = np.sort(packed(ids, values))
    owners, counts = np.unique(keys[run_starts(keys)] >> 32, return_counts=True)
    return np.asarray(counts[np.searchsorted(owners, ids)])


def least_in_groups(ids: Ints, values: Array, count: int, ceiling: float) -> Array:
    """The least value of each of `count` groups, or else the ceiling."""
    least = np.full(count, ceiling, values.dtype)
    np.minimum.at(least, ids, values)
    return least


def greatest_in_groups(ids: Ints, values: Array, count: int, floor: float) -> Array:
    """The greatest value of each of `count` groups, or else the floor."""
    greatest = np.full(count, floor, values.dtype)
    np.maximum.at(greatest, ids, values)
    return greatest


def first_rows(ids: Ints) -> Ints:
    """The first row of each group, for ids from `group_ids`."""
    return least_in_groups(ids, np.arange(len(ids)), int(ids.max(initial=-1)) + 1, len(ids))


def rows_by_group(ids: Ints) -> dict[int, Ints]:
    """The rows that have each id. Both the ids and their rows ascend."""
    order = np.argsort(ids, kind="stable")
    starts = np.flatnonzero(run_starts(ids[order]))
    return dict(zip(ids[order[starts]].tolist(), np.split(order, starts)[1:], strict=True))


def without_repeats(ids: Ints) -> Ints:
    """The rows whose id no earlier row has."""
    return first_rows(group_ids(ids))


def best_rows(ids: Ints, costs: Ints, count: int) -> Ints:
    """The first row with the least cost in each of `count` groups, or -1. Costs are under 2**31."""
    return least_in_groups(ids, packed(costs, np.arange(len(ids))), count, 2**63 - 1).astype(np.int32)


def places_in_groups(ids: Ints) -> Ints:
    """For each row, how many earlier rows are of its group."""
    order, places = stable_order(ids), np.empty(len(ids), np.int64)
    places[order] = places_in_runs(ids[order])
    return places


def places_in_runs(ascending: Ints) -> Ints:
    """`places_in_groups` for rows that are in order of their groups."""
    starts = np.flatnonzero(run_starts(ascending))
    return np.asarray(np.arange(len(ascending)) - np.repeat(starts, np.diff(starts, append=len(ascending))))
