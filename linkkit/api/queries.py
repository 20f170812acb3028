"""Link queries: what does this page link to, and who links here?"""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from linkkit.api.graphs import load
from linkkit.compress import basename_of, is_archive, is_compressed
from linkkit.graph import Graph
from linkkit.options import GraphOptions, ReadOptions, StrPath
from linkkit.structure.neighbours import (
    SCHEMA,
    Direction,
    GraphNeighbours,
    Neighbours,
    check_direction,
    report_unknown,
)
from linkkit.writers import Stream

log = logging.getLogger(__name__)


class LinkIndex:
    """One direction of a graph's links, kept open for any number of queries.

    Given the path of a BVGraph, it decodes only the lists that are asked for.
    """

    schema = SCHEMA

    def __init__(
        self,
        graph: Graph | StrPath,
        direction: Direction = "out",
        options: GraphOptions | None = None,
        reading: ReadOptions | None = None,
    ) -> None:
        check_direction(direction)
        if isinstance(graph, Graph):
            self._neighbours: Neighbours = GraphNeighbours(graph, direction)
        else:
            self._neighbours = _open(os.fspath(graph), direction, options or GraphOptions(), reading)

    def query(self, nodes: Sequence[str] | str, *, mark_ends: bool = False, strict: bool = True) -> Stream:
        """`node, neighbour`, for the nodes in the order given and their neighbours in node order.

        A name that is not a node gets a warning; if `strict` and none is a node, an error. With `mark_ends`,
        each answer closes with a row whose neighbour is null; for a name that is not a node, both are null.
        """
        texts = [nodes] if isinstance(nodes, str) else list(map(str, nodes))
        ids = self._neighbours.find(texts)
        unknown = [texts[place] for place in np.flatnonzero(ids < 0) if strict or texts[place]]
        report_unknown(unknown, is_fatal=strict and len(unknown) == len(texts))
        return Stream(SCHEMA, *self._neighbours.answer(ids, mark_ends))


def links(graph: Graph | StrPath, nodes: Sequence[str] | str, direction: Direction = "out") -> pa.Table:
    """`node, neighbour` for some nodes. To ask many times, keep a `LinkIndex`."""
    return LinkIndex(graph, direction).query(nodes).to_table()


def _open(path: str, direction: Direction, options: GraphOptions, reading: ReadOptions | None) -> Neighbours:
    # Any other option changes what the nodes are, or needs more than one list for an answer.
    as_stored = replace(options, keep_self_links=False) == GraphOptions() and reading in (None, ReadOptions())
    if as_stored and is_compressed(path) and not is_archive(path):
        from linkkit.compress.fileset import FileSet
        from linkkit.structure.compressed_neighbours import CompressedNeighbours

        fileset = FileSet(basename_of(path))
        if lists := fileset.forward if direction == "out" else fileset.backward:
            return CompressedNeighbours(lists, fileset.names, options.keep_self_links)
        log.info("%s has no transpose beside it, so all of it is decoded", path)
    return GraphNeighbours(load(path, options, reading), direction)
