"""A search engine's results for some queries, and their NDCG and MAP as trec_eval computes them."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Floats, Ints, offsets_from, places_in, to_numpy
from linkkit.errors import InputError, UsageError
from linkkit.evaluate import JudgeOptions, QueryFile
from linkkit.evaluate.judgments import dcg, positions_in, read_by_query, read_judgments
from linkkit.evaluate.pages import as_mask, number_pages
from linkkit.options import ReadOptions
from linkkit.readers.sidefiles.entries import Entries
from linkkit.writers import BATCH_ROWS
from linkkit.writers.text import joined_lines

log = logging.getLogger(__name__)

_TAG = "linkkit"


@dataclass(frozen=True)
class Run:
    """The rows are grouped by query, in the order of the file, and each query's are best first."""

    query_names: pa.Array
    queries: Ints
    """Each row's place in `query_names`."""
    pages: Entries
    """Each row's page as written, with its text score as the number."""

    @classmethod
    def read(cls, file: QueryFile, reading: ReadOptions) -> Self:
        names, pages = read_by_query(file, "run", reading)
        encoded = names.dictionary_encode()
        run = cls(encoded.dictionary, to_numpy(encoded.indices).astype(np.int64), pages)
        is_repeat = ~_is_first(run.queries << 32 | to_numpy(pages.names.dictionary_encode().indices))
        pages.refuse(is_repeat, "is a result of its query twice; keep one")
        in_file = np.argsort(run.queries, kind="stable")
        if (pages.values[in_file] == positions_in(run.queries[in_file])).all() and pages.values.max() > 1:
            problem = "its scores count up from 1, so they must be ranks; give scores, the best the highest"
            raise InputError(pages.file, problem)
        return run.take(run.order(pages.values))

    @cached_property
    def offsets(self) -> Ints:
        """Where each query's rows start, and where the last one's end."""
        return offsets_from(np.bincount(self.queries))

    def take(self, rows: Ints) -> Self:
        old = self.pages
        pages = replace(old, names=old.names.take(rows), values=old.values[rows], lines=old.lines[rows])
        return replace(self, queries=self.queries[rows], pages=pages)

    def order(self, scores: Array) -> Ints:
        """The rows by query and then best first. As in trec_eval, ties go by name, backwards."""
        keys = pa.table({"query": self.queries, "score": scores, "page": self.pages.names})
        directions = [("query", "ascending"), ("score", "descending"), ("page", "descending")]
        return to_numpy(pc.sort_indices(keys, directions)).view(np.int64)

    def reordered(self, scores: Floats) -> pa.Table:
        """`query, page, rank, score`."""
        order = self.order(scores)
        return pa.table(
            {
                "query": self.query_names.take(self.queries),
                "page": self.pages.names.take(order),
                "rank": positions_in(self.queries),
                "score": scores[order],
            }
        )


@dataclass(frozen=True)
class JudgedRun:
    """The part of a run whose queries were judged or clicked. As in trec_eval, the others do not count."""

    run: Run
    gains: Floats
    """Each row's gain. A page that was not judged has none."""
    relevant: Ints
    """How many relevant pages each query has, whether or not the run found them."""
    ideal_dcg: Floats
    k: int

    @classmethod
    def of(cls, run: Run, labels: JudgeOptions, reading: ReadOptions) -> Self:
        if labels.judgments is not None:
            names, judged = read_judgments(labels.judgments, labels.gains, reading)
        else:
            names, judged = read_by_query(labels.clicks, "clicks", reading)
        run = _among(run, names, judged.file)
        queries = places_in(names, run.query_names)
        (listed, labelled), _ = number_pages([run.pages, judged], None, None)

        pairs, places = np.unique((queries << 32 | labelled)[queries >= 0], return_inverse=True)
        gains = np.zeros(len(pairs))
        (np.add if labels.judgments is None else np.maximum).at(gains, places, judged.values[queries >= 0])
        results = run.queries << 32 | listed
        found = np.minimum(np.searchsorted(pairs, results), len(pairs) - 1)
        # Where two results spell one page, only the first earns its gain.
        earned = np.where((pairs[found] == results) & _is_first(results), gains[found], 0)
        if not earned.any():
            problem = f"none of its results, such as '{run.pages.names[0]}', is relevant by {judged.file}"
            raise InputError(run.pages.file, f"{problem}; name pages alike in both")

        ideal, count = np.lexsort((-gains, pairs >> 32)), len(run.query_names)
        relevant = np.bincount(pairs[gains > 0] >> 32, minlength=count)
        return cls(run, earned, relevant, dcg(pairs[ideal] >> 32, gains[ideal], labels.k, count), labels.k)

    def measure(self, scores: Floats) -> dict[str, Floats]:
        """Each query's NDCG and average precision, when its results are ordered by these scores."""
        queries, gains, count = self.run.queries, self.gains[self.run.order(scores)], len(self.relevant)
        hits = np.flatnonzero(gains)
        precisions = positions_in(queries[hits]) / positions_in(queries)[hits]
        return {
            "ndcg": dcg(queries, gains, self.k, count) / np.where(self.relevant, self.ideal_dcg, 1),
            "map": np.bincount(queries[hits], precisions, count) / np.maximum(self.relevant, 1),
        }


def write_run(table: pa.Table, sink: BinaryIO) -> None:
    """Write `query, page, rank, score` in TREC's format."""
    for name in ("query", "page"):
        if len(spaced := table[name].filter(pc.match_substring_regex(table[name], r"\s"))):
            problem = f"TREC's format cannot hold the space in the {name} {spaced[0].as_py()!r}"
            raise UsageError(f"{problem}; write a table with `format='tsv'`")
    for batch in table.to_batches(BATCH_ROWS):
        query, page, rank, score = (column.cast(pa.large_string()) for column in batch.columns)
        sink.write(joined_lines(query, " Q0 ", page, " ", rank, " ", score, f" {_TAG}"))


def _among(run: Run, labelled: pa.Array, file: str) -> Run:
    """The part of a run whose queries have labels."""
    names = run.query_names.filter(pc.is_in(run.query_names, labelled))
    if not len(names):
        problem = (
            f"none of its queries, such as '{labelled[0]}', is in the run, which has '{run.query_names[0]}'"
        )
        raise InputError(file, f"{problem}; give a query and a page on each line, named as in the run")
    if missing := len(labelled.unique()) - len(names):
        log.warning("%s: the run has no results for %s of its queries, which are left out", file, missing)
    places = places_in(run.query_names, names)[run.queries]
    return replace(run, query_names=names, queries=places).take(np.flatnonzero(places >= 0))


def _is_first(keys: Ints) -> Bools:
    """Which keys do not occur earlier."""
    return as_mask(np.unique(keys, return_index=True)[1], len(keys))
