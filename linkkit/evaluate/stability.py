"""How selections overlap, and what becomes of pages over a series of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, Ints, offsets_from
from linkkit.errors import UsageError
from linkkit.evaluate import JudgeOptions
from linkkit.evaluate.evidence import read_evidence, selection_names
from linkkit.evaluate.measures import round_measure
from linkkit.evaluate.pages import as_mask
from linkkit.graph import Graph
from linkkit.options import ReadOptions, SideFile
from linkkit.rank.scoring import round_digits


@dataclass(frozen=True)
class Fates:
    """The pages of a series of selections, counted by how they entered and left it."""

    stable: int
    """Pages that are in every selection."""
    increase: int
    """Pages that entered and stayed."""
    decrease: int
    """Pages that were in the first selection and left for good."""
    churn: int
    """Pages that entered and left, or left and came back."""

    @classmethod
    def of(cls, series: Sequence[Ints], page_count: int) -> Self:
        first = held = as_mask(series[0], page_count)
        moves = np.zeros(page_count, np.int32)
        for pages in series[1:]:
            before, held = held, as_mask(pages, page_count)
            moves += before != held
        kinds = (first & (moves == 0), ~first & (moves == 1), first & (moves == 1), moves > 1)
        return cls(*(int(np.count_nonzero(kind)) for kind in kinds))


@dataclass(frozen=True)
class Stability:
    selections: list[str]
    sizes: list[int]
    jaccard: Floats
    """The Jaccard similarity of every pair of selections."""
    fates: Fates
    relevant: Fates | None
    """The fates of the pages that are relevant to some query, if there are judgments."""

    @property
    def change(self) -> float | None:
        """Of the pages in either of the last two selections, the share that is in only one."""
        return round(1 - float(self.jaccard[-1, -2]), 12) if len(self.selections) > 1 else None

    def exceeds(self, max_change: float) -> bool:
        return self.change is not None and self.change > round_measure(max_change)

    def as_json(self) -> dict[str, Any]:
        return {
            "selections": self.selections,
            "sizes": self.sizes,
            "jaccard": self.jaccard.tolist(),
            "change": self.change,
            **asdict(self.fates),
            "relevant": asdict(self.relevant) if self.relevant else None,
        }

    def counts(self) -> dict[str, float | None]:
        relevant = asdict(self.relevant) if self.relevant else {}
        prefixed = {f"relevant_{fate}": count for fate, count in relevant.items()}
        return {**asdict(self.fates), **prefixed, "change": self.change}

    def to_table(self) -> pa.Table:
        """`measure` and `value` for each count; then `jaccard` for each pair, with the two files."""
        rows: list[dict[str, Any]] = [{"measure": name, "value": n} for name, n in self.counts().items()]
        for (one, first), (other, second) in combinations(enumerate(self.selections), 2):
            value = self.jaccard[one, other]
            rows.append({"measure": "jaccard", "value": value, "first": first, "second": second})
        fields = {"measure": pa.string(), "value": pa.float64(), "first": pa.string(), "second": pa.string()}
        return pa.Table.from_pylist(rows, pa.schema(fields))


def stability(
    selections: Sequence[SideFile],
    options: JudgeOptions | None = None,
    graph: Graph | None = None,
    reading: ReadOptions | None = None,
) -> Stability:
    """How a series of selections, oldest first, overlap. With a graph, a redirect counts as its target."""
    if not selections:
        raise UsageError("stability needs at least one selection")
    evaluator, series = read_evidence(options, graph, reading, selections)
    count, relevant = evaluator.page_count, None
    if evaluator.relevance is not None:
        is_relevant = as_mask(evaluator.relevance.pages, count)
        relevant = Fates.of([pages[is_relevant[pages]] for pages in series], count)
    names, sizes = selection_names(selections), [len(pages) for pages in series]
    return Stability(names, sizes, jaccard_matrix(series, count), Fates.of(series, count), relevant)


def jaccard_matrix(selections: Sequence[Ints], page_count: int) -> Floats:
    """For each pair of sets, the pages in both over the pages in either. Two empty sets are alike."""
    from scipy.sparse import csr_array

    sizes = np.array([len(pages) for pages in selections])
    entries = (np.ones(sizes.sum(), np.int32), np.concatenate(selections), offsets_from(sizes))
    members = csr_array(entries, shape=(len(selections), page_count))
    both = (members @ members.T).toarray()
    either = sizes[:, None] + sizes - both
    shares = np.divide(both, either, out=np.ones(both.shape), where=either > 0)
    return round_digits(shares.ravel()).reshape(shares.shape)
