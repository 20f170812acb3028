"""Comparing selections, with a paired bootstrap over the queries to test their differences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, Ints, spans
from linkkit.evaluate.measures import FIELDS, Evaluator, round_measure
from linkkit.evaluate.pages import as_mask

RESAMPLES = 5000
_TAILS = (0.025, 0.975)
_DRAWS_AT_ONCE = 1 << 20
_DIFFERENCE = ("max_ndcg_difference", "difference_low", "difference_high")
_UNMATCHED = ("unmatched_selected", "unmatched_judged", "unmatched_clicked")

SCHEMA = pa.schema(
    [
        ("selection", pa.string()),
        *FIELDS,
        *((name, pa.float64()) for name in _DIFFERENCE),
        *((name, pa.int64()) for name in _UNMATCHED),
    ]
)


def compare(
    evaluator: Evaluator, names: Sequence[str], selections: Sequence[Ints], random_seed: int
) -> pa.Table:
    """A row for each selection. The differences are from the first."""
    rows = [
        {"selection": name, **evaluator.measure(pages), **_unmatched(evaluator, pages)}
        for name, pages in zip(names, selections, strict=True)
    ]
    if evaluator.relevance is not None and selections:
        first, *others = (
            evaluator.relevance.max_ndcg(as_mask(pages, evaluator.page_count)) for pages in selections
        )
        for row, by_query in zip(rows[1:], others, strict=True):
            differences = by_query - first
            interval = bootstrap_interval(differences, random_seed) if len(differences) > 1 else ()
            row.update(zip(_DIFFERENCE, map(round_measure, (differences.mean(), *interval)), strict=False))
    return pa.Table.from_pylist(rows, SCHEMA)


def bootstrap_interval(values: Floats, random_seed: int) -> tuple[float, float]:
    """The 95% percentile interval of their mean."""
    random, count = np.random.default_rng(random_seed % 2**64), len(values)
    means = np.empty(RESAMPLES)
    for block in spans(RESAMPLES, max(1, _DRAWS_AT_ONCE // count)):
        means[block] = values[random.integers(count, size=(block.stop - block.start, count))].mean(axis=1)
    low, high = np.quantile(means, _TAILS)
    return low, high


def _unmatched(evaluator: Evaluator, pages: Ints) -> dict[str, int]:
    outside = {"selected": int((pages >= evaluator.graph.node_count).sum())} if evaluator.graph else {}
    return {f"unmatched_{noun}": count for noun, count in {**outside, **evaluator.unmatched}.items()}
