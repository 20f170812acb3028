"""Comparing selections, with a paired bootstrap over the queries to test their differences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, spans
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence, selection_names
from linkkit.evaluate.measures import FIELDS, round_measure
from linkkit.evaluate.pages import as_mask
from linkkit.graph import Graph
from linkkit.options import ReadOptions, SideFile

RESAMPLES = 5000
_TAILS = (0.025, 0.975)
_DRAWS_AT_ONCE = 1 << 20
_DIFFERENCE = ("max_ndcg_difference", "difference_low", "difference_high")
_UNMATCHED = dict.fromkeys(("unmatched_selected", "unmatched_judged", "unmatched_clicked"), pa.int64())
_COLUMNS = {"selection": pa.string(), **FIELDS, **dict.fromkeys(_DIFFERENCE, pa.float64()), **_UNMATCHED}


def evaluate(
    selections: Sequence[SideFile],
    options: JudgeOptions | None = None,
    graph: Graph | None = None,
    reading: ReadOptions | None = None,
    random_seed: int = 0,
) -> pa.Table:
    """A row of measures for each selection, which is a file or a list of URLs.

    With judgments, each row after the first has its difference from the first, and a bootstrap interval.
    """
    selections = [selections] if isinstance(selections, str) else selections
    evaluator, chosen = read_evidence(options, graph, reading, selections)
    rows = []
    for name, pages in zip(selection_names(selections), chosen, strict=True):
        rows.append({"selection": name, **evaluator.measure(pages), **evaluator.unmatched})
        rows[-1]["unmatched_selected"] = int((pages >= graph.node_count).sum()) if graph else None
    if evaluator.relevance is not None and chosen:
        first, *others = (evaluator.relevance.max_ndcg(as_mask(one, evaluator.page_count)) for one in chosen)
        for row, by_query in zip(rows[1:], others, strict=True):
            differences = by_query - first
            interval = bootstrap_interval(differences, random_seed) if len(differences) > 1 else ()
            row.update(zip(_DIFFERENCE, map(round_measure, (differences.mean(), *interval)), strict=False))
    return pa.Table.from_pylist(rows, pa.schema(_COLUMNS))


def bootstrap_interval(values: Floats, random_seed: int) -> tuple[float, float]:
    """The 95% percentile interval of their mean."""
    random, count = np.random.default_rng(random_seed % 2**64), len(values)
    means = np.empty(RESAMPLES)
    for block in spans(RESAMPLES, max(1, _DRAWS_AT_ONCE // count)):
        means[block] = values[random.integers(count, size=(block.stop - block.start, count))].mean(axis=1)
    low, high = np.quantile(means, _TAILS)
    return low, high
