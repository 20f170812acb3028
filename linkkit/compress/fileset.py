"""The files of one compressed graph: a BVGraph, its transpose, and the names.

A crash can leave some of these files replaced and others not. So each `.properties` holds the checksums of
the files that belong with it, and a set that mixes two runs is refused.
"""

import logging
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from linkkit._runtime import files
from linkkit.compress import (
    NAMES,
    TRANSPOSE,
    CompressOptions,
    basename_of,
    files_of,
    is_archive,
    is_compressed,
)
from linkkit.compress.archive import read_archive
from linkkit.compress.bvgraph import REMEDY, BVGraph, mapped
from linkkit.compress.names import Names, are_numbers
from linkkit.compress.properties import format_properties
from linkkit.compress.writer import encode_bvgraph
from linkkit.errors import InputError
from linkkit.graph import Adjacency, Graph

_SAMPLE = 200
_UNRELATED = "would be replaced, and is no part of a compressed graph; move it, or choose another name"

_log = logging.getLogger(__name__)


class FileSet:
    """A BVGraph, and the files beside it, which are opened and checked when they are first used."""

    def __init__(self, basename: str) -> None:
        self.forward = BVGraph(basename)
        # Our own transposes can be opened too: they share the names of the graph that they reverse.
        self._is_transpose = self.forward.properties.get("linkkit.direction") == "in"
        self._stem = basename.removesuffix(TRANSPOSE) if self._is_transpose else basename
        files.protect(*files_of(self._stem))

    @cached_property
    def names(self) -> Names | None:
        """None if the nodes are just 0, 1, 2, ..."""
        path = self._stem + NAMES
        if "linkkit.names" not in self.forward.properties:
            return None
        if not os.path.exists(path):
            _log.warning(f"{path} is missing, so the nodes are numbers from 0")
            return None
        data = mapped(path)
        self.forward.verify("names", path, data)
        return Names.from_parquet(data)

    @cached_property
    def backward(self) -> BVGraph | None:
        """The transpose, if it is there."""
        basename = self._stem if self._is_transpose else self._stem + TRANSPOSE
        present = all(os.path.exists(basename + suffix) for suffix in (".graph", ".properties"))
        if not present or basename == self.forward.basename:
            return None
        backward = BVGraph(basename)
        if not self._is_transposed_by(backward):
            problem = f"is not the transpose of {self.forward.basename}.graph; delete it, or {REMEDY}"
            raise InputError(f"{basename}.graph", problem)
        return backward

    def _is_transposed_by(self, backward: BVGraph) -> bool:
        """Other tools' files have no checksums, so they are judged by their sizes and a sample of links."""
        coding = self.forward.coding
        if (backward.coding.nodes, backward.coding.arcs) != (coding.nodes, coding.arcs):
            return False
        if "linkkit.transpose" in self.forward.properties and "linkkit.graph" in backward.properties:
            return self.forward.properties["linkkit.transpose"] == backward.properties["linkkit.graph"]
        sources, outlinks = self.forward.rows(np.arange(0, coding.nodes, coding.nodes // _SAMPLE + 1))
        rows = np.flatnonzero(outlinks.degrees())[:: len(sources) // _SAMPLE + 1]
        last_targets = outlinks.indices[outlinks.offsets[rows + 1] - 1]
        targets, inlinks = backward.rows(last_targets)
        pairs = zip(sources[rows], np.searchsorted(targets, last_targets), strict=True)
        return all(source in inlinks.row(row) for source, row in pairs)


def read_compressed(path: str) -> tuple[Names, Adjacency]:
    """The nodes and the outlinks of a file that `is_compressed`, before any graph option is applied."""
    if is_archive(path):
        return read_archive(path)
    fileset = FileSet(basename_of(path))
    numbered = fileset.forward.read()
    names = fileset.names or Names.unnamed(numbered.node_count)
    return names, names.gather(numbered)


def write_fileset(graph: Graph, basename: str, settings: CompressOptions) -> dict[str, int]:
    """Write the files, replacing none until all are written. Returns the size of each part in bytes."""
    _refuse_to_replace_other_files(basename)
    names = Names.of(graph)
    if not names.numbered and are_numbers(graph.nodes):
        _log.warning(
            "the nodes' numbers are too large or too sparse to keep: other tools will see them numbered "
            f"from 0 in the same order, as {basename}{NAMES} lists them"
        )
    table = names.to_parquet()
    checksums = {} if names.is_unnamed else {"linkkit.names": files.checksum(table)}
    forward = encode_bvgraph(names.spread(graph.outlinks), settings)
    backward = forward if graph.options.undirected else encode_bvgraph(names.spread(graph.inlinks), settings)
    contents: dict[str, Any] = {}
    for stem, direction, own, other in (
        (basename, "out", forward, backward),
        (basename + TRANSPOSE, "in", backward, forward),
    ):
        parts = {"graph": own.graph, "offsets": own.offsets, "transpose": other.graph}
        extra = checksums | {"linkkit.direction": direction}
        extra |= {f"linkkit.{part}": files.checksum(data) for part, data in parts.items()}
        contents[f"{stem}.graph"], contents[f"{stem}.offsets"] = own.graph.data, own.offsets.data
        contents[f"{stem}.properties"] = format_properties(
            own.coding, settings.max_ref_count, own.bits, extra
        )
    contents[basename + NAMES] = table
    with files.transaction(graph.inputs):
        # The properties come first: if a crash interrupts the commit, their checksums expose the mixed set.
        for path in sorted(contents, key=lambda path: not path.endswith(".properties")):
            with files.replacing(path) as sink:
                sink.write(contents[path])
    return {
        "graph_bytes": len(forward.graph),
        "offsets_bytes": len(forward.offsets),
        "transpose_bytes": len(backward.graph),
        "transpose_offsets_bytes": len(backward.offsets),
        "names_bytes": len(table),
    }


def _refuse_to_replace_other_files(basename: str) -> None:
    """Refuse to replace files of another kind, such as a crawler's settings, that share the basename."""
    for stem in (basename, basename + TRANSPOSE):
        graph, properties = Path(f"{stem}.graph"), Path(f"{stem}.properties")
        if properties.is_file() and properties.stat().st_size and b"BVGraph" not in properties.read_bytes():
            raise InputError(properties, _UNRELATED)
        if graph.is_file() and graph.stat().st_size and not is_compressed(str(graph)):
            raise InputError(graph, _UNRELATED)
