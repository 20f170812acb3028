"""A selection, and the account of why every node is in or out of it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Ints, spans
from linkkit.graph import Graph
from linkkit.rank.scoring import round_digits
from linkkit.selection import SelectOptions
from linkkit.selection.candidates import Reason, rule_out
from linkkit.selection.caps import Cap, caps_for
from linkkit.selection.order import Ranking
from linkkit.selection.policies import rank_by_policy
from linkkit.selection.walk import walk, within_cap
from linkkit.writers import BATCH_ROWS, Stream

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 96


@dataclass(frozen=True)
class Selection:
    graph: Graph
    options: SelectOptions
    ranking: Ranking
    caps: list[Cap]
    ruled_out: Array
    """A `Reason` for each node, as it stood before the walk."""
    ids: Ints
    """The selected nodes, best first."""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def urls(self) -> pa.Array:
        return self.graph.nodes.names.take(self.ids)

    @property
    def is_full(self) -> bool:
        return len(self.ids) == self.options.n

    def rows(self, details: bool = True) -> Stream:
        """`url`, best first and, with `details`, `score` and `domain`."""
        nodes = self.graph.nodes

        def batch(ids: Ints) -> pa.RecordBatch:
            columns = {"url": nodes.names.take(ids)}
            if details:
                columns["score"] = round_digits(self.ranking.scores[ids])
                has_domains = nodes.kind != "name"
                columns["domain"] = (
                    nodes.domains.names.take(nodes.domains.ids[ids])
                    if has_domains
                    else pa.nulls(len(ids), pa.large_string())
                )
            return pa.record_batch(columns)

        def batches() -> Iterator[pa.RecordBatch]:
            return (batch(self.ids[span]) for span in spans(len(self), BATCH_ROWS))

        return Stream(batch(self.ids[:0]).schema, batches(), len(self))

    def to_table(self) -> pa.Table:
        return self.rows().to_table()

    @cached_property
    def reasons(self) -> Array:
        """A `Reason` for each node. Unlike the selection, this sorts every candidate above the cut."""
        reasons = self.ruled_out.copy()
        met = reasons == Reason.BELOW_CUT
        if self.is_full:
            met &= self.ranking.keys >= self.ranking.keys[self.ids[-1]] if len(self) else False
        ordered = self.ranking.sort(np.flatnonzero(met))
        if self.is_full and len(self):
            ordered = ordered[: int(np.argmax(ordered == self.ids[-1])) + 1]
        for cap in self.caps:
            fits = within_cap(ordered, cap)
            reasons[ordered[~fits]] = cap.reason
            ordered = ordered[fits]
        if len(self.caps) == 2:
            # Pages that their domain turned away used up none of their host's cap.
            hosts = self.caps[0]
            is_open = np.bincount(hosts.groups.ids[self.ids], minlength=len(hosts.groups)) < hosts.limits
            reasons[(reasons == Reason.HOST_CAP) & is_open[hosts.groups.ids]] = Reason.DOMAIN_CAP
        reasons[self.ids] = Reason.SELECTED
        return reasons

    def reason_counts(self) -> dict[str, int]:
        counts = np.bincount(self.reasons, minlength=len(Reason))
        return {reason.name.lower(): int(counts[reason]) for reason in Reason}


def select(graph: Graph, options: SelectOptions) -> Selection:
    options.check()
    resources.require_memory(
        _BYTES_PER_NODE * graph.node_count, f"selecting among {graph.node_count:,} nodes"
    )
    caps = caps_for(graph, options)
    ranking = rank_by_policy(graph, options)
    ruled_out = rule_out(graph, options, ranking.unreachable)
    candidates = np.flatnonzero(ruled_out == Reason.BELOW_CUT).astype(np.int32)
    selection = Selection(
        graph, options, ranking, caps, ruled_out, walk(ranking, candidates, caps, options.n)
    )
    log.info("selected %s of %s candidates", f"{len(selection):,}", f"{len(candidates):,}")
    return selection


def warn_if_empty(selection: Selection) -> None:
    if not len(selection):
        counts = selection.reason_counts().items()
        causes = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts if count)
        log.warning("the selection is empty (%s)", causes or "the graph has no nodes")
