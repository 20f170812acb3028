"""The greedy walk: go down the candidates in order, and take each unless a cap on it is full.

It needs no loop, because hosts nest in domains. A page is taken exactly if it is among the best of its
host, and among the best of its domain once the hosts have been capped. A cap on groups that do not nest,
such as URL patterns, is applied before the others.
"""

from collections.abc import Sequence

import numpy as np

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, spans, spooled
from linkkit._runtime.groups import greatest_in_groups, places_in_groups, places_in_runs
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.order import Ranking

_BYTES_PER_CANDIDATE = 96
_BLOCK = 1 << 18
_SIFTED_BLOCK = 1 << 16


def places_of(marks: Bools) -> Ints:
    """`np.flatnonzero` as int32, within the memory budget."""
    return spooled((span.start + np.flatnonzero(marks[span]) for span in spans(len(marks), _BLOCK)), np.int32)


def walk(ranking: Ranking, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Ints:
    """The selection, best first. Caps on hosts must come before caps on domains."""
    for cap in caps:
        if not cap.is_nested:
            candidates = candidates[~over_limit(ranking, candidates, cap)]
    return _walk_nested(ranking, candidates, [cap for cap in caps if cap.is_nested], budget)


def over_limit(ranking: Ranking, candidates: Ints, cap: Cap) -> Bools:
    """Which of the candidates a cap would turn away if it were the only one."""
    is_limited = cap.limits[cap.groups.ids[candidates]] < NO_CAP
    allowed = _walk_nested(ranking, candidates[is_limited], [cap], None)
    return np.asarray(is_limited & ~np.isin(candidates, allowed))


def _walk_nested(ranking: Ranking, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Ints:
    """Walk the candidates a batch at a time, each together with those taken so far.

    Nested caps form a laminar matroid, so a page that loses among some candidates loses among all.
    """
    taken = candidates[:0]
    if budget == 0:
        return taken
    for span in spans(len(candidates), resources.Share.BATCH.holds(_BYTES_PER_CANDIDATE)):
        resources.require_memory(_BYTES_PER_CANDIDATE * len(taken), f"a list of {len(taken):,} pages or more")
        batch = candidates[span]
        if len(taken) == budget:
            batch = batch[ranking.keys[batch] >= ranking.keys[taken[-1]]]
        taken = _walk_batch(ranking, np.concatenate([taken, batch]), caps, budget)
    return taken


def _walk_batch(ranking: Ranking, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Ints:
    def contenders(some: Ints) -> Ints:
        return np.asarray(some[_contenders(ranking.keys.take(some), some, caps, budget)])

    # Blocks that fit the cache are sifted first, on the pool. Each pays for a look at every group.
    blocks = list(spans(len(candidates), max([_SIFTED_BLOCK, *(len(cap.groups) for cap in caps)])))
    if len(blocks) > 1 and (caps or budget is not None):
        candidates = np.concatenate(list(resources.imap(lambda block: contenders(candidates[block]), blocks)))
    ordered = ranking.sort(contenders(candidates) if len(candidates) else candidates)
    for cap in caps:
        ordered = ordered[within_cap(ordered, cap)]
    return ordered[:budget]


def within_cap(ordered: Ints, cap: Cap) -> Bools:
    """Which of these nodes come early enough in their group."""
    groups = cap.groups.ids[ordered]
    return np.asarray(places_in_groups(groups) < cap.limits[groups])


def _contenders(keys: Array, candidates: Ints, caps: Sequence[Cap], budget: int | None) -> Bools:
    """A superset of the selection, found by sorting plain integers, so that few nodes need a full sort.

    However ties are broken, the walk takes the same keys. So it is first run on the keys alone, shortened
    to share 64 bits with a group's id. That gives the worst key that each group and the budget let in.
    """
    group_bits = max([1, *(len(cap.groups).bit_length() for cap in caps)])
    key_bits = np.uint64(64 - group_bits)
    best = keys.max()
    behind_best = (best - keys) >> np.uint64(max(0, int(best - keys.min()).bit_length() - int(key_bits)))
    possible = np.ones(len(keys), bool)
    members, taken = candidates, behind_best
    for cap in caps:
        member_groups = cap.groups.ids[members]
        packed = np.sort(member_groups.astype(np.uint64) << key_bits | taken)
        groups = (packed >> key_bits).view(np.int64)
        fits = places_in_runs(groups) < cap.limits[groups]
        groups, taken = groups[fits], packed[fits] - (packed[fits] >> key_bits << key_bits)
        worst = greatest_in_groups(groups, taken.view(np.int64), len(cap.groups), -1)
        possible &= behind_best.view(np.int64) <= worst[cap.groups.ids[candidates]]
        # Any page of a host can stand for it when the domains are capped next.
        some_member = np.zeros(len(cap.groups), candidates.dtype)
        some_member[member_groups] = members
        members = some_member[groups]
    if budget is not None and budget < len(taken):
        possible &= behind_best <= np.partition(taken, budget - 1)[budget - 1]
    return possible
