"""Two rankings side by side: how well they agree, and which nodes moved most."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, Ints, places_in
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.rank.scoring import best_first, round_digits


class ScoredNames(NamedTuple):
    """Distinct names in node order, which is the order that breaks ties, and the score of each."""

    names: pa.Array
    scores: Floats


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """How a second ranking differs from a first. As a table, it is the shared nodes that moved."""

    kendall_tau: float | None
    """Kendall's tau-b on the shared nodes; None if either ranking gives them all one score."""
    top: int
    top_overlap: float | None
    """The share of the first ranking's `top` best nodes that are among the second's."""
    shared: int
    added: pa.Array
    """The names that only the second has, best first."""
    removed: pa.Array
    movers: pa.Table
    """`node`, `before`, `after`, `change`, `rank_before` and `rank_after`, the largest move first."""

    def to_table(self, limit: int | None = None) -> pa.Table:
        return self.movers.slice(0, limit)

    def summary(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        return {
            "kendall_tau": self.kendall_tau,
            "top": self.top,
            "top_overlap": self.top_overlap,
            "shared": self.shared,
            "added": len(self.added),
            "removed": len(self.removed),
        }

    def _preview(self, rows: int) -> Preview:
        tau = "undefined" if self.kendall_tau is None else f"{self.kendall_tau:.3f}"
        caption = (
            f"Comparison of {self.shared:,} shared nodes: Kendall's tau {tau}, "
            f"{len(self.added):,} added, {len(self.removed):,} removed"
        )
        return Preview(caption, self.to_table(rows), len(self.movers))


def compare_rankings(before: ScoredNames, after: ScoredNames, top: int) -> Comparison:
    places = places_in(before.names, after.names)
    in_before = np.flatnonzero(places >= 0)
    in_after = places[in_before]
    top = min(top, len(before.names), len(after.names))
    common = np.isin(places[best_first(before.scores, top)], best_first(after.scores, top))
    return Comparison(
        kendall_tau=_kendall_tau(before.scores[in_before], after.scores[in_after]),
        top=top,
        top_overlap=float(common.mean()) if top else None,
        shared=len(in_before),
        added=_others(after, in_after),
        removed=_others(before, in_before),
        movers=_movers(before, after, in_before, in_after),
    )


def _kendall_tau(first: Floats, second: Floats) -> float | None:
    if not len(first) or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    from scipy.stats import kendalltau

    return round(float(kendalltau(first, second).statistic), 12)


def _others(ranking: ScoredNames, shared: Ints) -> pa.Array:
    others = np.delete(np.arange(len(ranking.names)), shared)
    return ranking.names.take(others[best_first(ranking.scores[others])])


def _movers(before: ScoredNames, after: ScoredNames, in_before: Ints, in_after: Ints) -> pa.Table:
    """A move is measured in the node's share of the total, so that scores on different scales compare."""
    old, new = before.scores[in_before], after.scores[in_after]
    old_rank, new_rank = _ranks(before.scores, old), _ranks(after.scores, new)
    moves = np.abs(new / _total(after.scores) - old / _total(before.scores))
    moved = np.flatnonzero((old != new) | (old_rank != new_rank))
    # A node whose rank changed only because others passed it comes after those whose own score changed.
    order = moved[best_first(np.where(old != new, round_digits(moves, 9), -1)[moved])]
    columns = {
        "node": before.names.take(in_before),
        "before": old,
        "after": new,
        "change": round_digits(new - old, 9),
        "rank_before": old_rank,
        "rank_after": new_rank,
    }
    return pa.table(columns).take(order)


def _ranks(all_scores: Floats, scores: Floats) -> Ints:
    """One more than the number of higher scores, so that equal scores share a rank."""
    return 1 + len(all_scores) - np.searchsorted(np.sort(all_scores), scores, "right")


def _total(scores: Floats) -> float:
    return float(np.abs(scores).sum()) or 1.0
