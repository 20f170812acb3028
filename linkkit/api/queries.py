"""Link queries: what does this page link to, who links here, and which pages are like it?"""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import get_args

import pyarrow as pa

from linkkit.api.graphs import load
from linkkit.compress import basename_of, is_archive, is_compressed
from linkkit.errors import UsageError
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.rank import Relatedness
from linkkit.rank.related import relatedness
from linkkit.rank.scoring import best_first, round_digits
from linkkit.structure.neighbours import SCHEMA, Direction, Neighbours, check_direction, find_nodes
from linkkit.writers import Stream

log = logging.getLogger(__name__)


class LinkIndex:
    """One direction of a graph's links, kept open for any number of queries.

    Given the path of a BVGraph, it decodes only the lists that are asked for.
    """

    def __init__(
        self,
        graph: Graph | StrPath,
        direction: Direction = "out",
        options: GraphOptions | None = None,
        reading: ReadOptions | None = None,
    ) -> None:
        check_direction(direction)
        if isinstance(graph, Graph):
            self._neighbours = Neighbours.of(graph, direction)
        else:
            self._neighbours = _open(os.fspath(graph), direction, options or GraphOptions(), reading)

    def query(self, nodes: Sequence[str] | str, *, mark_ends: bool = False, strict: bool = True) -> Stream:
        """`node, neighbour`, for the nodes in the order given and their neighbours in node order.

        A name that is not a node gets a warning; if `strict` and none is a node, an error. With `mark_ends`,
        each answer closes with a row whose neighbour is null; for a name that is not a node, both are null.
        """
        ids = find_nodes(self._neighbours.find, nodes, strict)
        return Stream(SCHEMA, *self._neighbours.answer(ids, mark_ends))


def links(graph: Graph | StrPath, nodes: Sequence[str] | str, direction: Direction = "out") -> pa.Table:
    """`node, neighbour` for some nodes. To ask many times, keep a `LinkIndex`."""
    return LinkIndex(graph, direction).query(nodes).to_table()


def related(
    graph: Graph,
    pages: Sequence[str] | str,
    by: Relatedness = "cosine",
    n: int = 10,
    *,
    mark_ends: bool = False,
    strict: bool = True,
) -> pa.Table:
    """`page, related, score`: the best `n` for each page. The keywords are those of `LinkIndex.query`."""
    if by not in get_args(Relatedness) or n < 0:
        raise UsageError(f"`by` must be one of {', '.join(get_args(Relatedness))}, and `n` at least 0")
    rows: list[tuple[int | None, int | None, float | None]] = []
    for page in find_nodes(graph.nodes.find, pages, strict).tolist():
        if page >= 0:
            others, scores = relatedness(graph, page, by)
            best = best_first(scores := round_digits(scores), n)
            rows += zip(repeat(page), others[best].tolist(), scores[best].tolist())
        if mark_ends:
            rows.append((page if page >= 0 else None, None, None))
    asked, found, values = zip(*rows, strict=True) if rows else ((), (), ())
    names = [graph.nodes.names.take(pa.array(ids, pa.int32())) for ids in (asked, found)]
    score_type = pa.float64() if by == "cosine" else pa.int64()
    return pa.table([*names, pa.array(values, score_type)], ["page", "related", "score"])


def _open(path: str, direction: Direction, options: GraphOptions, reading: ReadOptions | None) -> Neighbours:
    # Under any graph option but `keep_self_links`, a stored list is not the answer, so all is decoded.
    as_stored = replace(options, keep_self_links=False) == GraphOptions() and reading in (None, ReadOptions())
    if as_stored and is_compressed(path) and not is_archive(path):
        from linkkit.compress.fileset import FileSet
        from linkkit.structure.compressed_neighbours import compressed_neighbours

        fileset = FileSet(basename_of(path))
        if lists := fileset.forward if direction == "out" else fileset.backward:
            return compressed_neighbours(lists, fileset.names, options.keep_self_links)
        log.info("%s has no transpose beside it, so all of it is decoded", path)
    return Neighbours.of(load(path, options, reading), direction)
