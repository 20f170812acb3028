"""A selection, and the account of why every URL is in or out of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Ints
from linkkit._runtime.groups import places_in_groups, stable_order
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.crawl.urls import UrlTable
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.rank.scoring import round_digits
from linkkit.selection import SelectOptions
from linkkit.selection.order import Ranking
from linkkit.selection.refresh import Refetches
from linkkit.selection.rules import BELOW_CUT, REASONS, SELECTED, Rulings
from linkkit.selection.turns import Queue, Turn
from linkkit.selection.walk import over_limit
from linkkit.urls.names import hash_names
from linkkit.writers import Stream


@dataclass(frozen=True, repr=False)
class Selection(Tabular):
    """What to crawl next. A fetch list may also hold URLs that are not nodes, such as sitemaps."""

    rulings: Rulings
    ranking: Ranking
    """The policy's order over the nodes."""
    refetches: Refetches | None
    queues: dict[Turn, Queue]
    shortlists: dict[Turn, Ints]
    taken: dict[Turn, Ints]
    entries: Ints
    """The list in its order, as rows of `table`."""

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def graph(self) -> Graph:
        return self.rulings.candidates.graph

    @property
    def table(self) -> UrlTable:
        return self.rulings.candidates.urls

    @property
    def options(self) -> SelectOptions:
        return self.rulings.candidates.options

    @property
    def candidate_count(self) -> int:
        return int(np.count_nonzero(self.rulings.candidates.remain[: self.graph.node_count]))

    @property
    def ids(self) -> Ints:
        """The selected nodes, best first."""
        return np.asarray(self.entries[self.entries < self.graph.node_count])

    @property
    def urls(self) -> pa.Array:
        return self.table.take(self.entries)

    @property
    def reasons(self) -> Array:
        """An index into `REASONS` for each node."""
        return self.row_reasons[: self.graph.node_count]

    @cached_property
    def row_reasons(self) -> Array:
        """An index into `REASONS` for each row of `table`."""
        reasons, taken = self.rulings.reasons.copy(), np.concatenate(list(self.taken.values()))
        met = np.concatenate([taken[:0], *self._met()])
        for reason, cap in self.rulings.caps.items():
            if cap.is_nested:
                # A cap that had room at the end had room all along, and one that is full stayed so.
                is_full = np.bincount(cap.groups.ids[taken], minlength=len(cap.groups)) >= cap.limits
                turned_away = met[is_full[cap.groups.ids[met]] & (reasons[met] == BELOW_CUT)]
            else:
                rows, ranking = self.queues[Turn.PAGES]
                turned_away = rows[over_limit(ranking, rows, cap)]
            reasons[turned_away] = REASONS.index(reason)
        reasons[taken] = SELECTED
        return reasons

    def reason_counts(self) -> dict[str, int]:
        return dict(zip(REASONS, np.bincount(self.reasons, minlength=len(REASONS)).tolist(), strict=True))

    def interleaved(self) -> "Selection":
        """The same URLs with hosts taking turns, each with its own in their order."""
        return replace(self, entries=self.entries[interleaving(self.table.hosts.ids[self.entries])])

    def shards(self, count: int) -> list["Selection"]:
        """The list in `count` parts, by a fixed hash of each URL's domain."""
        domains = self.table.domains
        shards = shards_of(domains.names, count)[domains.ids[self.entries]]
        return [replace(self, entries=self.entries[shards == shard]) for shard in range(count)]

    def rows(self, details: bool = True) -> Stream:
        """`url` and, with `details`, `score` and `domain`. A URL that is not a node has no score."""
        table = self.table

        def batch(rows: Ints) -> pa.RecordBatch:
            columns = {"url": table.take(rows)}
            if details:
                is_node = rows < len(table.nodes)
                scores = pa.array(round_digits(self.ranking.scores[rows[is_node]]))
                columns["score"] = scores.take(pa.array(np.cumsum(is_node) - 1, mask=~is_node))
                columns["domain"] = pa.nulls(len(rows), pa.large_string())
            if details and table.nodes.kind != "name":
                columns["domain"] = table.domains.names.take(table.domains.ids[rows])
            return pa.record_batch(columns)

        return Stream.in_order(self.entries, batch)

    def to_table(self) -> pa.Table:
        return self.rows().to_table()

    def _preview(self, rows: int) -> Preview:
        caption = f"Selection of {len(self):,} of {self.graph.node_count:,} nodes by {self.options.policy}"
        return Preview(caption, self.rows().head(rows).to_table(), len(self))

    def _met(self) -> Iterator[Ints]:
        """The candidates that the walk came to before the budget was spent."""
        left = self.rulings.candidates.settings.budget
        for turn, (rows, ranking) in self.queues.items():
            if left == 0:
                return
            left = None if left is None else left - len(self.taken[turn])
            if left == 0:
                last = self.taken[turn][-1]
                tied = ranking.sort(rows[ranking.keys[rows] == ranking.keys[last]])
                rows = np.append(
                    rows[ranking.keys[rows] > ranking.keys[last]], tied[: np.argmax(tied == last)]
                )
            if turn >= Turn.PAGES:  # the reserved turns' rows come again
                yield rows


def interleaving(hosts: Ints) -> Ints:
    """The order in which hosts take turns, given the host of each entry of a list."""
    return stable_order(places_in_groups(hosts))


def shards_of(domains: pa.Array, count: int) -> Ints:
    """Each domain's shard, which is the same from one list to the next."""
    if count < 1:
        raise UsageError("`shards` must be at least 1")
    return np.asarray(hash_names(domains) % np.uint64(count))
