"""The quality of a set of pages: maxNDCG, click utility, RankMass and top coverage."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Floats, Ints
from linkkit.evaluate.judgments import Relevance
from linkkit.evaluate.pages import as_mask
from linkkit.graph import Graph
from linkkit.rank import ScoreOptions
from linkkit.rank.scoring import round_digits, score_columns

MEASURES = ("max_ndcg", "click_utility", "rank_mass", "top_coverage")
FIELDS = {"size": pa.int64(), **dict.fromkeys(MEASURES, pa.float64())}


@dataclass(frozen=True)
class Evaluator:
    """The judgments, clicks and PageRank by which pages are measured. Any of them may be missing.

    Pages are identified by the ids that `number_pages` gives.
    """

    page_count: int
    relevance: Relevance | None = None
    clicks: Floats | None = None
    """Each page's clicks."""
    graph: Graph | None = None
    unmatched: Mapping[str, int] = field(default_factory=dict)
    """How many pages the graph lacks: `unmatched_judged` and `unmatched_clicked`."""

    def measure(self, pages: Ints) -> dict[str, float | None]:
        """The `FIELDS` of some distinct pages; None for what there is nothing to measure by."""
        held = as_mask(pages, self.page_count)
        values = (
            None if self.relevance is None else self.relevance.max_ndcg(held).mean(),
            None if self.clicks is None else self.clicks[held].sum(),
            None if self.graph is None else self._pagerank[held[: self.graph.node_count]].sum(),
            None if self.graph is None else self._top_coverage(held[: self.graph.node_count], len(pages)),
        )
        rounded = (None if value is None else round_measure(value) for value in values)
        return {"size": len(pages), **dict(zip(MEASURES, rounded, strict=True))}

    def among(self, pages: Ints) -> "Evaluator":
        """An evaluator that has only the judgments and clicks of these pages, and no graph."""
        held = as_mask(pages, self.page_count)
        relevance = None if self.relevance is None else self.relevance.among(held)
        return Evaluator(self.page_count, relevance, None if self.clicks is None else self.clicks * held)

    @cached_property
    def worth(self) -> Floats:
        """What each page is worth when it is selected alone: by the judgments, or else by its clicks."""
        if self.relevance is not None:
            return self.relevance.worth(self.page_count)
        assert self.clicks is not None
        return self.clicks

    @cached_property
    def _pagerank(self) -> Floats:
        assert self.graph is not None
        return score_columns(self.graph, "pagerank", ScoreOptions())["score"]

    @cached_property
    def _ascending_pagerank(self) -> Array:
        return np.sort(self._pagerank.astype(np.float32))  # selection, too, compares scores as float32

    def _top_coverage(self, held: Bools, size: int) -> float | None:
        """The share of the top pages by PageRank that are held. Of pages tied for last place, any will do."""
        top = self._ascending_pagerank[max(0, len(held) - size) :]
        if not len(top):
            return None
        scores = self._pagerank[held].astype(np.float32)
        tied = min(int(np.count_nonzero(scores == top[0])), int(np.count_nonzero(top == top[0])))
        return (int(np.count_nonzero(scores > top[0])) + tied) / len(top)


def round_measure(value: float) -> float:
    """Round a measure, to remove the floating-point noise in its last digits."""
    return float(round_digits(np.array([value], float))[0])
