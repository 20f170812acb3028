"""Any score of any graph, by name: computed once, kept in the graph's cache, and put in order."""

import logging
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.arrays import Array, Floats, Ints, spans, spooled, zeros
from linkkit._runtime.tabular import Preview, Tabular
from linkkit.errors import InputError, UsageError
from linkkit.graph import Graph, Nodes
from linkkit.graph.cache import Arrays
from linkkit.options import ReadOptions
from linkkit.rank import SCORES, ScoreOptions, score_named
from linkkit.rank.solvers.vectors import elementwise
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.writers import BATCH_ROWS, Stream

log = logging.getLogger(__name__)

DIGITS = 12
_FEW_SCORES = 1 << 16
_MANY_LINKS = 1 << 20


@dataclass(frozen=True, repr=False)
class Scores(Tabular):
    """Each column has a number for every node, in node order."""

    nodes: Nodes
    columns: dict[str, Array]
    digits: int = DIGITS
    """The significant digits that `ranked` keeps."""
    name: str = "score"

    @property
    def values(self) -> Array:
        """The score; of HITS and SALSA, the authority."""
        return next(iter(self.columns.values()))

    def ranked(self, by: str | None = None, limit: int | None = None) -> Stream:
        """`node` and the scores, best first. Scores that print alike come in node order."""
        if by is not None and by not in self.columns:
            raise UsageError(f"`by` cannot be {by!r}; choose from {', '.join(self.columns)}")
        columns = {name: round_digits(column, self.digits) for name, column in self.columns.items()}
        order = best_first(columns[by or next(iter(columns))], limit)

        def batch(ids: Ints) -> pa.RecordBatch:
            scores = {name: column[ids] for name, column in columns.items()}
            return pa.record_batch({"node": self.nodes.names.take(ids), **scores})

        return Stream.in_order(order, batch)

    def to_table(self, by: str | None = None, limit: int | None = None) -> pa.Table:
        return self.ranked(by, limit).to_table()

    def _preview(self, rows: int) -> Preview:
        count = len(self.nodes)
        return Preview(f"{self.name} of {count:,} nodes, best first", self.to_table(limit=rows), count)


def score(graph: Graph, name: str, options: ScoreOptions | None = None) -> Scores:
    """The score of this name, with a warning if it tells no two nodes apart for want of links."""
    options = options or ScoreOptions()
    definition = score_named(name)
    if options.root is not None and "root" in definition.parameters:
        from linkkit.rank.hits import base_set

        root, _ = read_entries(options.root, "root").find(graph.nodes)
        # Kleinberg grows the base set over all links, and only then drops those inside a domain.
        whole = graph.with_inner_links() if graph.with_inner_links else graph
        graph = graph.take(base_set(whole, np.unique(root)))
    scores = Scores(graph.nodes, score_columns(graph, name, options), digits_for(options.tol), name)
    all_zero = not any(column.any() for column in scores.columns.values())
    warn_if_flat(name, graph.link_count > 0, all_zero, graph.options.weighted)
    return scores


def warn_if_flat(name: str, has_links: bool, all_zero: bool, weighted: bool) -> None:
    if not has_links:
        log.warning("the graph has no links, so %s cannot tell its nodes apart", name)
    elif all_zero:
        cause = "every link has weight 0" if weighted else "no link crosses from one domain to another"
        log.warning("%s is 0 for every node: %s", name, cause)


def score_columns(graph: Graph, name: str, options: ScoreOptions) -> Arrays:
    """A score's columns without the warnings, for when it only serves to break ties or to set caps."""
    definition = SCORES[name]
    parameters: dict[str, Any] = {
        key: getattr(options, key) for key in definition.parameters if key != "root"
    }

    def compute() -> Arrays:
        # Counting the links builds them, and building them leaves about 100 MB of freed heap.
        if graph.link_count > _MANY_LINKS:
            resources.release_freed_memory()
        result = definition.function(graph, **parameters)
        return dict(zip(definition.columns, result if isinstance(result, tuple) else (result,), strict=True))

    if parameters.get("seeds") is not None:
        # Scores with seeds are not cached, as there could be any number of lists of seeds.
        parameters["seeds"] = teleport_weights(graph.nodes, read_entries(parameters["seeds"], "seeds"))
        return compute()
    return graph.cache.get(f"{name}-{files.checksum(repr(parameters).encode())[:8]}", compute)


def with_files_read(options: ScoreOptions, reading: ReadOptions | None) -> ScoreOptions:
    """The same options, with each side file replaced by its entries."""
    return replace(
        options,
        seeds=None if options.seeds is None else read_entries(options.seeds, "seeds", reading),
        root=None if options.root is None else read_entries(options.root, "root", reading),
    )


def digits_for(tol: float) -> int:
    """How many significant digits to print, so that rounding adds next to nothing to an error of `tol`."""
    return max(DIGITS, 3 - math.floor(math.log10(tol))) if 0 < tol < math.inf else DIGITS


def round_digits(values: Array, digits: int = DIGITS) -> Array:
    """Floats to this many significant digits. Whole numbers are counts, and stay as they are."""
    if values.dtype.kind != "f" or digits > 15:
        return values
    rounded = zeros(values.size, values.dtype).reshape(values.shape)
    rounded[:] = values
    for span in spans(len(values), BATCH_ROWS):
        part = rounded[span]
        inexact = (part != np.rint(part)) & (np.abs(part) > 1e-280)
        scale = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(part[inexact]))))
        part[inexact] = np.rint(part[inexact] * scale) / scale
    return rounded


def best_first(values: Array, limit: int | None = None) -> Ints:
    """The places of the highest values, from the top down. Equal ones keep their order."""
    if len(values) > (at_once := max(resources.Share.SPOOL.holds(8), _FEW_SCORES)):
        return _best_of_many(values, limit, at_once)
    if limit is None or not 0 < limit < len(values):
        return np.argsort(-values, kind="stable")[:limit]
    contenders = np.flatnonzero(values >= np.partition(values, -limit)[-limit])
    return contenders[best_first(values[contenders])[:limit]]


def _best_of_many(values: Array, limit: int | None, at_once: int) -> Ints:
    """`best_first` within the budget, which `argsort` would break by making its result in memory.

    Each pair of negated value and place is one complex number, since those sort in place, even in a file.
    """

    def contenders(span: slice) -> Ints:
        return (
            best_first(values[span], limit) + int(span.start) if limit else np.arange(span.start, span.stop)
        )

    places = spooled(map(contenders, spans(len(values), at_once)), np.int64)
    pairs = elementwise(lambda some: -values[some] + 1j * some, places, dtype=complex)
    pairs.sort()
    return elementwise(lambda some: some.imag.astype(np.int64), pairs[:limit], dtype=np.int64)


def teleport_weights(nodes: Nodes, seeds: Entries) -> Floats:
    """Each node's weight as a seed, scaled so that no sum overflows. Other nodes have 0."""
    ids, weights = seeds.find(nodes)
    if not weights.any():
        raise InputError(seeds.file, "every seed in the graph has weight 0; give one a positive weight")
    order = np.argsort(weights)  # so that repeated seeds add up alike in any order
    teleport = zeros(len(nodes))
    np.add.at(teleport, ids[order], weights[order] / weights.max())
    return teleport
