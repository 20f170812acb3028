"""The vectorised walk against a plain loop, with every kind of cap and a budget that walks share."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from linkkit.graph import Groups
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.order import Ranking
from linkkit.selection.walk import Budget

COUNT = 60


def plain_walk(order, caps, budget, used):
    pattern, *nested = caps
    fates, seen = {}, Counter({key: count for key, count in used.items() if key[0] == pattern.reason})
    for node in order:
        keys = [(cap.reason, cap.groups.ids[node]) for cap in caps]
        full = [
            cap.reason for cap, key in zip(nested, keys[1:], strict=True) if used[key] >= cap.limits[key[1]]
        ]
        seen[keys[0]] += 1
        if seen[keys[0]] > pattern.limits[keys[0][1]]:
            fates[node] = pattern.reason
        elif budget and full:
            fates[node] = full[0]
        elif budget:
            fates[node], budget = "selected", budget - 1
            used.update(keys)
    return fates


@pytest.mark.parametrize("seed", range(150))
def test_walks_match_a_plain_loop(seed, monkeypatch):
    monkeypatch.setattr("linkkit.selection.walk._SIFTED_BLOCK", 7 if seed % 2 else 1 << 16)
    rng = np.random.default_rng(seed)
    keys, hosts = rng.integers(0, 6, COUNT).astype(np.uint64), rng.integers(0, 8, COUNT)
    ranking = Ranking(pa.array([f"n{node}" for node in range(COUNT)]), keys, keys, keys, seed)
    levels = {"pattern": rng.integers(0, 8, COUNT), "host": hosts, "domain": hosts // 3}
    groups = {level: Groups(pa.array([*"abcdefgh"]), ids) for level, ids in levels.items()}
    caps = [
        Cap(f"cap {number}", level, groups[level], rng.choice([0, 1, 2, 5, 9, NO_CAP, NO_CAP], 8))
        for number, level in enumerate(["pattern", "host", "host", "domain", "domain"])
    ]
    budget, used = Budget(int(rng.integers(0, 25))), Counter()
    for candidates in np.array_split(rng.permutation(COUNT), 2):
        fates = plain_walk(ranking.sort(candidates).tolist(), caps, budget.left, used)
        walk = budget.walk(ranking, candidates, caps)
        assert walk.ids.tolist() == [node for node, fate in fates.items() if fate == "selected"]
        turned_away = {node: cap for cap, ids in walk.turned_away() for node in ids.tolist()}
        assert turned_away.keys() == {node for node, fate in fates.items() if fate != "selected"}
        for node, cap in turned_away.items():
            group = cap.groups.ids[node]
            assert (
                cap.reason == fates[node]
                or used[cap.reason, group] >= caps[int(cap.reason[-1])].limits[group]
            )
