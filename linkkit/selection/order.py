"""The order of nodes: by the policy's sort key, then by PageRank, then by a hash of the name.

The sort key and PageRank take 32 bits each, and are packed into one integer in which higher is better.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Floats, Ints, run_starts, spans
from linkkit._runtime.groups import stable_order
from linkkit.crawl.urls import UrlTable
from linkkit.rank.solvers.vectors import elementwise
from linkkit.urls.names import hash_names

_HASH_BLOCK = 1 << 15


@dataclass(frozen=True)
class Ranking:
    """An order over the rows of the URL table, or over just its nodes."""

    names: pa.Array | UrlTable
    scores: Array
    """What is shown as each node's score."""
    sort_key: Array
    """What the policy sorts by. Nodes with equal sort keys are tied."""
    keys: Array
    """uint64, from `order_keys`."""
    random_seed: int
    unreachable: Bools | None = None
    stand_ins: Ints | None = None
    """For each row, the row whose place in the order it has taken, if any have changed places."""

    @classmethod
    def by_keys(cls, names: pa.Array | UrlTable, keys: Array, random_seed: int) -> "Ranking":
        return cls(names, keys, keys, keys, random_seed)

    def sort(self, ids: Ints) -> Ints:
        """These nodes, best first. Only those that tie are hashed."""
        ids = np.sort(ids)  # so that even two equal hashes are not left to chance
        ids = ids[stable_order(~self.keys[ids])]
        starts = run_starts(self.keys[ids])
        tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
        by_hash = tied[stable_order(~hash_nodes(self.names, self.places_taken(ids[tied]), self.random_seed))]
        ids[tied] = ids[by_hash[stable_order(np.cumsum(starts)[by_hash])]]
        return ids

    def places_taken(self, ids: Ints) -> Ints:
        return ids if self.stand_ins is None else self.stand_ins[ids]

    def places(self, nodes: Ints, among: Ints) -> Ints:
        """Where some nodes stand in a set that holds them, from 1."""
        keys, own = self.keys[among], self.keys[nodes]
        tied = self.sort(among[np.isin(keys, own)])
        by_id = np.argsort(tied)
        among_equals = by_id[np.searchsorted(tied, nodes, sorter=by_id)] - np.searchsorted(
            ~self.keys[tied], ~own
        )
        return np.asarray(np.searchsorted(np.sort(~keys), ~own) + among_equals + 1)


def order_keys(sort_key: Array, pagerank: Floats | None) -> Array:
    if pagerank is None:
        return elementwise(lambda keys: keys.astype(np.uint64), sort_key, dtype=np.uint64)
    return elementwise(
        lambda keys, scores: keys.astype(np.uint64) << np.uint64(32) | iterated_sort_key(scores),
        sort_key,
        pagerank,
        dtype=np.uint64,
    )


def iterated_sort_key(scores: Floats) -> Array:
    """Scores as float32, so that solver noise breaks no tie. The bits of positive floats sort as they do."""
    return elementwise(np.abs, scores, dtype=np.float32).view(np.uint32)


def exact_sort_key(scores: Array) -> Array:
    """Counts as they are, and any other numbers by their rank."""
    return scores if scores.dtype.kind == "i" else np.unique(scores, return_inverse=True)[1]


def hybrid_sort_key(td_indegree: Array, pagerank: Floats, td_min: float) -> Array:
    return np.asarray(
        (td_indegree >= td_min).astype(np.uint32) << np.uint32(31) | iterated_sort_key(pagerank)
    )


def hash_nodes(names: pa.Array | UrlTable, ids: Ints, seed: int) -> Array:
    blocks = resources.imap(
        lambda span: hash_names(names.take(ids[span]), seed), spans(len(ids), _HASH_BLOCK)
    )
    return np.concatenate([np.zeros(0, np.uint64), *blocks])
