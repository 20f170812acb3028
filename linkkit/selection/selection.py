"""A selection, and the account of why every node is in or out of it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, spans
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.graph import Graph
from linkkit.rank.scoring import round_digits
from linkkit.selection import SelectOptions
from linkkit.selection.caps import Cap
from linkkit.selection.order import Ranking
from linkkit.selection.policies import rank_by_policy
from linkkit.selection.rules import BELOW_CUT, REASONS, SELECTED, RuleSet
from linkkit.selection.rules.not_included import NotIncluded
from linkkit.selection.walk import Budget, Walk
from linkkit.selection.whole import LocalGraph
from linkkit.writers import BATCH_ROWS, Stream

log = logging.getLogger(__name__)

_BYTES_PER_NODE = 96


@dataclass(frozen=True, repr=False)
class Selection(Tabular):
    graph: Graph
    rules: RuleSet
    ranking: Ranking
    caps: list[Cap]
    ruled_out: Array
    """An index into `REASONS` for each node, as it stood before the walk."""
    walks: list[Walk]
    ids: Ints
    """The selected nodes, best first."""

    @property
    def options(self) -> SelectOptions:
        return self.rules.options

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def urls(self) -> pa.Array:
        return self.graph.nodes.names.take(self.ids)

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

    def _preview(self, rows: int) -> Preview:
        caption = f"Selection of {len(self):,} of {self.graph.node_count:,} nodes by {self.options.policy}"
        return Preview(caption, self.rows().head(rows).to_table(), len(self))

    @cached_property
    def reasons(self) -> Array:
        """An index into `REASONS` for each node."""
        reasons = self.ruled_out.copy()
        for walk in self.walks:
            for cap, ids in walk.turned_away():
                reasons[ids] = REASONS.index(cap.reason)
        reasons[self.ids] = SELECTED
        return reasons

    def reason_counts(self) -> dict[str, int]:
        return dict(zip(REASONS, np.bincount(self.reasons, minlength=len(REASONS)).tolist(), strict=True))


def select(graph: Graph, options: SelectOptions, among: Bools | None = None) -> Selection:
    """`among` narrows the candidates to some nodes, as an `include` list would."""
    options.check()
    resources.require_memory(
        _BYTES_PER_NODE * graph.node_count, f"selecting among {graph.node_count:,} nodes"
    )
    ranking = rank_by_policy(graph, options)
    rules = RuleSet(LocalGraph(graph, ranking), options)
    ruled_out = rules.reasons(graph)
    if among is not None:
        ruled_out[~among & (ruled_out == BELOW_CUT)] = REASONS.index(NotIncluded.reason)
    is_candidate = ruled_out == BELOW_CUT
    caps = rules.caps(graph, is_candidate)
    budget = Budget(options.n)
    walk = budget.walk(ranking, np.flatnonzero(is_candidate).astype(np.int32), caps)
    log.info("selected %s of %s candidates", f"{len(walk.ids):,}", f"{len(walk.candidates):,}")
    return Selection(graph, rules, ranking, caps, ruled_out, budget.walks, walk.ids)


def warn_if_empty(selection: Selection) -> None:
    if not len(selection):
        counts = selection.reason_counts().items()
        causes = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in counts if count)
        log.warning("the selection is empty (%s)", causes or "the graph has no nodes")
