"""Walking the candidates in order and taking each unless a cap on it is full, without a loop.

Hosts nest in domains. So a page is taken exactly if it is among the first of its host, and among the
first of its domain once the hosts have been capped.
"""

from collections.abc import Sequence

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts
from linkkit.selection.caps import Cap
from linkkit.selection.order import Ranking


def walk(ranking: Ranking, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Ints:
    """The selection, best first."""
    if budget == 0 or not len(candidates):
        return candidates[:0]
    ordered = ranking.sort(candidates[_contenders(ranking.keys[candidates], candidates, caps, budget)])
    for cap in caps:
        ordered = ordered[within_cap(ordered, cap)]
    return ordered[:budget]


def within_cap(ordered: Ints, cap: Cap) -> Bools:
    """Which of these nodes come early enough in their group."""
    packed = cap.groups.ids[ordered].astype(np.int64) << 32 | np.arange(len(ordered))
    packed.sort()
    groups = packed >> 32
    fits = np.empty(len(ordered), bool)
    fits[packed.astype(np.int32)] = _places(groups) < cap.limits[groups]
    return fits


def _contenders(keys: Array, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Bools:
    """A superset of the selection, found by sorting plain integers, so that few nodes need a full sort.

    Whichever way ties fall, the walk takes the same keys. So walk the keys alone, cut short enough to
    share a word with a group's id, and note the worst that each group and the budget let in.
    """
    group_bits = max([1, *(len(cap.groups).bit_length() for cap in caps)])
    key_bits = np.uint64(64 - group_bits)
    best = keys.max()
    lag = (best - keys) >> np.uint64(max(0, int(best - keys.min()).bit_length() - int(key_bits)))
    possible = np.ones(len(keys), bool)
    members, taken = candidates, lag
    for cap in caps:
        member_groups = cap.groups.ids[members]
        packed = np.sort(member_groups.astype(np.uint64) << key_bits | taken)
        groups = (packed >> key_bits).view(np.int64)
        fits = _places(groups) < cap.limits[groups]
        groups, taken = groups[fits], packed[fits] - (packed[fits] >> key_bits << key_bits)
        worst = np.full(len(cap.groups), -1)
        np.maximum.at(worst, groups, taken.view(np.int64))
        possible &= lag.view(np.int64) <= worst[cap.groups.ids[candidates]]
        # Any page of a host can stand for it when the domains are capped next.
        some_member = np.zeros(len(cap.groups), candidates.dtype)
        some_member[member_groups] = members
        members = some_member[groups]
    if budget is not None and budget < len(taken):
        possible &= lag <= np.partition(taken, budget - 1)[budget - 1]
    return possible


def _places(groups: Ints) -> Ints:
    """Each entry's place, from 0, in its run of equal groups."""
    starts = np.flatnonzero(run_starts(groups))
    return np.asarray(np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups))))
