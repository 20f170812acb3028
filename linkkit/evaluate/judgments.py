"""Relevance judgments, and the best NDCG that they allow a search engine over a set of pages."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Floats, Ints, run_starts, to_numpy
from linkkit.errors import InputError
from linkkit.evaluate import JudgmentsFile
from linkkit.options import ReadOptions
from linkkit.readers import NODE, Column, read_table
from linkkit.readers.sidefiles.entries import Entries

_QUERY = Column("query", ("qid", "query id", "topic", "topic id", "keyword", "search term"))
_GRADE = Column("grade", ("relevance", "rel", "judgment", "judgement", "label", "rating", "score"), True)


@dataclass(frozen=True)
class Judgments:
    """The rows of a file of judgments."""

    queries: Ints
    """Each row's query, numbered in alphabetical order so that the order of rows does not matter."""
    pages: Entries
    """Each row's page, with its gain as the number."""


def read_judgments(side_file: JudgmentsFile, gains: tuple[float, ...], reading: ReadOptions) -> Judgments:
    """TREC qrels, or a table of query, page and grade. A negative grade is grade 0."""
    if isinstance(side_file, str | os.PathLike):
        file, table = os.fspath(side_file), read_table(side_file, [_QUERY, NODE, _GRADE], reading)
    else:
        names = (_QUERY.name, NODE.name, _GRADE.name, "line")
        rows = [dict(zip(names, (*row, line), strict=True)) for line, row in enumerate(side_file, 1)]
        file, table = "judgments", pa.Table.from_pylist(rows)
    if not len(table):
        raise InputError(file, "it holds no judgments; give a query, a page and a grade on each line")
    grades, lines = to_numpy(table[_GRADE.name]), to_numpy(table["line"])
    if (unknown := (grades != np.floor(grades)) | (grades >= len(gains))).any():
        row = int(np.argmax(unknown))
        problem = f"grade {grades[row]:g} is unknown; use whole numbers up to {len(gains) - 1}"
        raise InputError(file, f"{problem}, or give a gain for each grade with `gains`", int(lines[row]))
    row_gains = np.array(gains, float)[np.maximum(grades, 0).astype(int)]
    if not row_gains.any():
        raise InputError(
            file, "no query has a relevant page; a relevant page has a grade with a gain above 0"
        )
    queries = to_numpy(pc.rank(table[_QUERY.name], tiebreaker="dense")).astype(np.int64)
    return Judgments(queries, Entries(file, table[NODE.name].combine_chunks(), row_gains, lines))


@dataclass(frozen=True)
class Relevance:
    """The relevant pages of each query, best first. Queries that have none are left out."""

    queries: Ints
    """Each row's query, numbered from 0 and in ascending order."""
    pages: Ints
    gains: Floats
    k: int

    @classmethod
    def of(cls, queries: Ints, pages: Ints, gains: Floats, k: int) -> Self:
        """Build this from judgments in any order. Of several for one query and page, the best counts."""
        order = np.lexsort((-gains, pages, queries))
        order = order[run_starts(queries[order], pages[order]) & (gains[order] > 0)]
        order = order[np.lexsort((-gains[order], queries[order]))]
        return cls(np.cumsum(run_starts(queries[order])) - 1, pages[order], gains[order], k)

    @property
    def query_count(self) -> int:
        return int(self.queries.max(initial=-1)) + 1

    def among(self, held: Bools) -> Self:
        """As if only these pages had been judged."""
        rows = held[self.pages]
        return self.of(self.queries[rows], self.pages[rows], self.gains[rows], self.k)

    def max_ndcg(self, held: Bools) -> Floats:
        """For each query, the best DCG@k from these pages over the best from all."""
        return self._best_dcg(held[self.pages]) / self._ideal_dcg

    def worth(self, page_count: int) -> Array:
        """What each page adds to the sum of maxNDCG over queries when it is selected alone."""
        return np.bincount(self.pages, self.gains / self._ideal_dcg[self.queries], page_count)

    @cached_property
    def _ideal_dcg(self) -> Floats:
        return self._best_dcg(np.ones(len(self.pages), bool))

    def _best_dcg(self, rows: Bools) -> Floats:
        queries, gains = self.queries[rows], self.gains[rows]
        positions = 1 + np.arange(len(queries)) - np.searchsorted(queries, queries)
        discounted = np.where(positions <= self.k, gains / np.log2(1 + positions), 0)
        return np.bincount(queries, discounted, self.query_count).astype(np.float64)
