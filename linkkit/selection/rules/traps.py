"""URLs of patterns that bring nothing new, or that have yet to show that they do."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.graph import Graph, Groups
from linkkit.selection import SelectOptions
from linkkit.selection.caps import NO_CAP, Cap
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.selection.scope import Scope
from linkkit.selection.traps.allowances import MIN_WASTED, RECENT, SCHEMA, Allowances, allowances
from linkkit.selection.whole import LocalGraph

MIN_PROBES, PROBED_SHARE = 10, 0.15
"""Each list probes this share of the patterns that are held back, and at least this many."""


class Traps(Rule):
    reason = "trap"
    parameters = ("include",)

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.is_fetch_list

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self.learned: Allowances | None = None
        texts = whole.gather(lambda batch: pa.table({"known": [batch.has_texts]}))
        if whole.kind == "url" and pc.any(texts["known"]).as_py():
            graph = whole.graph("holding back traps", "run `select` without it")
            patterns, rows = allowances(graph)
            if options.include:
                scope = Scope(options.include, whole.kind, whole.look_up, "include")
                rows = np.where(scope.matches_by_url(graph.nodes), len(patterns), rows)
            self.learned = Allowances(patterns, rows)

    def cap(self, batch: Graph, candidates: Bools) -> Cap | None:
        if not self.learned or not len(self.learned.patterns):
            return None
        patterns, rows = self.learned
        names = pa.concat_arrays([*patterns["pattern"].chunks, pa.array([""], pa.large_string())])
        limits = np.append(to_numpy(patterns["allowance"]), NO_CAP)
        limits[_due_for_a_probe(patterns, rows[candidates])] = 1
        return Cap(self.reason, "pattern", Groups(names, rows), limits)

    def explain(self, graph: Graph, node: int) -> str:
        assert self.learned
        (row,) = self.learned.patterns.slice(self.learned.rows[node], 1).to_pylist()
        thin = row["recent"] - row["useful"] - row["wasted"]
        record = (
            f"of its last {row['recent']} fetches, {row['useful']} brought something new, {thin} brought "
            f"little, and {row['wasted']} were copies, noindex pages or dead ends"
        )
        if not row["allowance"]:
            return f"its pattern {row['pattern']} gets only probes: {record}"
        state = f"its pattern {row['pattern']} is in its slow start, at {row['allowance']} URLs a list"
        return f"{state}: {record}" if row["recent"] else state


def _due_for_a_probe(patterns: pa.Table, candidates_rows: Ints) -> Ints:
    """Patterns take turns, and those that were held back on little evidence come round sooner."""
    has_candidates = np.bincount(candidates_rows, minlength=len(patterns) + 1)[:-1] > 0
    held = np.flatnonzero((to_numpy(patterns["allowance"]) == 0) & has_candidates)
    urgency = to_numpy(patterns["idle"])[held] / (to_numpy(patterns["recent"])[held] + RECENT // 2)
    return held[np.argsort(-urgency, kind="stable")[: max(MIN_PROBES, int(PROBED_SHARE * len(held)))]]


def held_patterns(graph: Graph, options: SelectOptions) -> pa.Table:
    """The patterns that get only probes, with their evidence. Those with the most URLs waiting come first."""
    learned = Traps(LocalGraph(graph), options).learned
    patterns, rows = learned or Allowances(SCHEMA.empty_table(), np.zeros(0, np.int32))
    waiting = np.bincount(rows, minlength=len(patterns) + 1)[:-1]
    examples = np.zeros(len(patterns) + 1, np.int64)
    examples[rows] = np.arange(len(rows))
    table = patterns.append_column("waiting", [waiting])
    table = table.append_column("example", graph.nodes.names.take(examples[:-1]))
    is_held = (to_numpy(table["allowance"]) == 0) & (to_numpy(table["fetches"]) >= MIN_WASTED)
    table = table.filter(is_held & (waiting > 0)).drop_columns(["allowance", "idle"])
    return table.sort_by([("waiting", "descending"), ("pattern", "ascending")])
