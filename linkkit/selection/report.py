"""A selection in figures, for whoever checks on the nightly job."""

from typing import Any

import numpy as np

from linkkit.rank.scoring import best_first, round_digits
from linkkit.selection.caps import Cap
from linkkit.selection.result import Selection
from linkkit.selection.rules import BELOW_CUT, REASONS


def report(selection: Selection) -> dict[str, Any]:
    """Counts by reason, the caps that bound, and the tie at the cut, ready for JSON."""
    budget = selection.options.n
    return {
        "policy": selection.options.policy,
        "nodes": selection.graph.node_count,
        "candidates": int(np.count_nonzero(selection.nodes.ruled_out == BELOW_CUT)),
        "requested": budget,
        "selected": len(selection),
        "short": 0 if budget is None else budget - len(selection),
        "refetches": len(selection.ids) - len(selection.nodes.walks[0].ids),
        "not_nodes": len(selection.other_ids),
        "reasons": selection.reason_counts(),
        "caps_that_bound": [row for cap in selection.nodes.caps for row in _bound(selection, cap)],
        "tie_at_cut": _tie_at_cut(selection),
    }


def _bound(selection: Selection, cap: Cap) -> list[dict[str, Any]]:
    """The groups whose cap turned pages away, from the one that turned away most."""
    turned_away = np.bincount(
        cap.groups.ids[selection.reasons == REASONS.index(cap.reason)], minlength=len(cap.groups)
    )
    groups = best_first(turned_away, int(np.count_nonzero(turned_away)))
    columns = (
        cap.groups.names.take(groups).to_pylist(),
        cap.limits[groups].tolist(),
        turned_away[groups].tolist(),
    )
    # The plain caps are known by their level, and the others say which rule gave them.
    rule = {} if cap.reason == f"{cap.level}_cap" else {"reason": cap.reason}
    return [
        {cap.level: name, "cap": limit, "turned_away": count, **rule}
        for name, limit, count in zip(*columns, strict=True)
    ]


def _tie_at_cut(selection: Selection) -> dict[str, Any] | None:
    """How many candidates score as the last one taken, on each side of the cut. None if -n cut nothing."""
    walk, below = selection.nodes.walks[0], np.zeros(selection.graph.node_count, bool)
    below[walk.candidates] = selection.reasons[walk.candidates] == BELOW_CUT
    if not len(walk.ids) or not below.any():
        return None
    ranking, last = selection.ranking, walk.ids[-1:]
    tied = ranking.sort_key == ranking.sort_key[last]
    return {
        "score": round_digits(ranking.scores[last]).item(),
        "selected": int(np.count_nonzero(tied[walk.ids])),
        "left_out": int(np.count_nonzero(tied & below)),
        "left_out_by_hash": int(np.count_nonzero(below & (ranking.keys == ranking.keys[last]))),
    }
