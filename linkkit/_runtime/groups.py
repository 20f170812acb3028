"""Grouping rows by equal values, and summing up each group. A group is known by a number from 0, its id."""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, to_numpy


def group_ids(*columns: Ints | Bools | pa.Array) -> Ints:
    """Equal ids for the rows that agree in every column, in the order of first appearance.

    A numpy column holds ids, or -1. Any other values must come as an Arrow array.
    """
    keys, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        codes = column if isinstance(column, np.ndarray) else _codes(column)
        width = int(codes.max(initial=0)) + 2
        if size * width >= 2**63:
            keys, size = _codes(pa.array(keys)).astype(np.int64), len(keys)
        keys, size = keys * width + codes + 1, size * width
    return _codes(pa.array(keys))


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


def best_rows(ids: Ints, costs: Ints, count: int) -> Ints:
    """The first row with the least cost in each of `count` groups, or -1. Costs are under 2**31."""
    return least_in_groups(ids, packed(costs, np.arange(len(ids))), count, 2**63 - 1).astype(np.int32)


def places_in_groups(ids: Ints) -> Ints:
    """For each row, how many earlier rows are of its group."""
    keys, places = np.sort(packed(ids, np.arange(len(ids)))), np.empty(len(ids), np.int64)
    places[keys.astype(np.int32)] = places_in_runs(keys >> 32)
    return places


def places_in_runs(ascending: Ints) -> Ints:
    """`places_in_groups` for rows that are in order of their groups."""
    starts = np.flatnonzero(run_starts(ascending))
    return np.asarray(np.arange(len(ascending)) - np.repeat(starts, np.diff(starts, append=len(ascending))))


def _codes(values: pa.Array) -> Ints:
    return to_numpy(values.dictionary_encode().indices)
