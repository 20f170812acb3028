"""A selection, and the account of why every node is in or out of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, spans
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.errors import UsageError
from linkkit.graph import Graph, Groups
from linkkit.rank.scoring import round_digits
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap
from linkkit.selection.extras import Extras
from linkkit.selection.order import Ranking
from linkkit.selection.refresh import Refetches
from linkkit.selection.rules import REASONS, SELECTED, RuleSet
from linkkit.selection.walk import Walk, places_in_groups
from linkkit.urls.names import hash_names
from linkkit.writers import BATCH_ROWS, Stream


@dataclass(frozen=True)
class Pool:
    """Some URLs to select from, and what the rules and the walks made of them."""

    graph: Graph
    ruled_out: Array
    """An index into `REASONS` for each node, as it stood before the walks."""
    caps: list[Cap]
    walks: list[Walk]
    """The last walk over each candidate."""

    def reasons(self, selected: Ints) -> Array:
        reasons = self.ruled_out.copy()
        for walk in self.walks:
            for cap, ids in walk.turned_away():
                reasons[ids] = REASONS.index(cap.reason)
        reasons[selected] = SELECTED
        return reasons


@dataclass(frozen=True, repr=False)
class Selection(Tabular):
    """What to crawl next. A fetch list may also hold URLs that are not nodes, such as sitemaps."""

    rules: RuleSet
    ranking: Ranking
    nodes: Pool
    others: Pool
    """The URLs that are not nodes."""
    extras: Extras
    refetches: Refetches | None
    entries: Ints
    """The list in its order: a node's id, or for the URL at place `i` of `others`, `-1 - i`."""

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def graph(self) -> Graph:
        return self.nodes.graph

    @property
    def options(self) -> SelectOptions:
        return self.rules.options

    @property
    def ids(self) -> Ints:
        """The selected nodes, best first."""
        return np.asarray(self.entries[self.entries >= 0])

    @property
    def other_ids(self) -> Ints:
        return np.asarray(~self.entries[self.entries < 0])

    @property
    def urls(self) -> pa.Array:
        return _pick(self.entries, self.graph.nodes.names, self.others.graph.nodes.names)

    @cached_property
    def reasons(self) -> Array:
        """An index into `REASONS` for each node."""
        return self.nodes.reasons(self.ids)

    def reason_counts(self) -> dict[str, int]:
        return dict(zip(REASONS, np.bincount(self.reasons, minlength=len(REASONS)).tolist(), strict=True))

    def interleaved(self) -> "Selection":
        """The same URLs with hosts taking turns, each with its own in their order."""
        hosts = self._hashes(self.graph.nodes.hosts, self.others.graph.nodes.hosts)
        turns = places_in_groups(np.unique(hosts, return_inverse=True)[1])
        return replace(self, entries=self.entries[np.argsort(turns, kind="stable")])

    def shards(self, count: int) -> list["Selection"]:
        """The list in `count` parts, by a fixed hash of each URL's domain."""
        if count < 1:
            raise UsageError("`shards` must be at least 1")
        shards = self._hashes(self.graph.nodes.domains, self.others.graph.nodes.domains) % np.uint64(count)
        return [replace(self, entries=self.entries[shards == shard]) for shard in range(count)]

    def rows(self, details: bool = True) -> Stream:
        """`url` and, with `details`, `score` and `domain`. A URL that is not a node has no score."""
        nodes, others = self.graph.nodes, self.others.graph.nodes

        def batch(entries: Ints) -> pa.RecordBatch:
            columns = {"url": _pick(entries, nodes.names, others.names)}
            if details:
                scores = pa.array(round_digits(self.ranking.scores[entries[entries >= 0]]))
                columns["score"] = scores.take(pa.array(np.cumsum(entries >= 0) - 1, mask=entries < 0))
                columns["domain"] = pa.nulls(len(entries), pa.large_string())
            if details and nodes.kind != "name":
                domains = _group_entries(entries, nodes.domains, others.domains)
                columns["domain"] = _pick(domains, nodes.domains.names, others.domains.names)
            return pa.record_batch(columns)

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch(self.entries[span]) for span in spans(len(self), BATCH_ROWS))

        return Stream(batch(self.entries[:0]).schema, batches(), len(self))

    def to_table(self) -> pa.Table:
        return self.rows().to_table()

    def _preview(self, rows: int) -> Preview:
        caption = f"Selection of {len(self):,} of {self.graph.node_count:,} nodes by {self.options.policy}"
        return Preview(caption, self.rows().head(rows).to_table(), len(self))

    def _hashes(self, groups: Groups, other_groups: Groups) -> Array:
        """A hash of the name of each entry's host or domain."""
        hashes = np.concatenate([hash_names(groups.names), hash_names(other_groups.names)[::-1]])
        return np.asarray(hashes[_group_entries(self.entries, groups, other_groups)])


def _group_entries(entries: Ints, groups: Groups, other_groups: Groups) -> Ints:
    """Each entry's group, numbered as entries are."""
    found, is_node = np.empty(len(entries), np.int64), entries >= 0
    found[is_node], found[~is_node] = groups.ids[entries[is_node]], ~other_groups.ids[~entries[~is_node]]
    return found


def _pick(entries: Ints, names: pa.Array, other_names: pa.Array) -> pa.Array:
    is_node: Bools = entries >= 0
    if is_node.all():
        return names.take(entries)
    picked = pa.concat_arrays([names.take(entries[is_node]), other_names.take(~entries[~is_node])])
    return picked.take(np.argsort(np.argsort(~is_node, kind="stable")))
