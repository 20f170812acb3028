"""Compressed graphs: WebGraph's BVGraph, and the smaller archive form, `.lkz`.

`is_compressed` is called on every GRAPH, so the decoders are imported only once there is something to decode.
"""

import os
import re
from dataclasses import dataclass

from linkkit.graph import Adjacency, FetchState, Nodes
from linkkit.graph.tables import Tables

__all__ = ["Compressed", "files_of", "is_compressed", "read_bvgraph", "read_compressed"]

TRANSPOSE, NAMES = "-t", ".names.parquet"
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True)
class Compressed:
    """All that a compressed graph holds, before any graph option is applied."""

    nodes: Nodes
    """The nodes, whose aliases are the URLs that were merged into them."""
    outlinks: Adjacency
    state: FetchState
    tables: Tables


def is_compressed(path: str) -> bool:
    """Whether `path` is an `.lkz` or a BVGraph, named by its `.graph` or, as in WebGraph, its basename."""
    if not os.path.exists(path):
        return os.path.isfile(f"{path}.graph") and os.path.isfile(f"{path}.properties")
    if not (os.path.isfile(path) and path.endswith((".graph", ".lkz"))):
        return False
    if is_archive(path) or os.path.exists(f"{basename_of(path)}.properties"):
        return True
    with open(path, "rb") as file:
        return bool(_NOT_IN_TEXT.search(file.read(4096)))


def basename_of(path: str) -> str:
    return path.removesuffix(".graph")


def files_of(path: str) -> list[str]:
    """Every file that belongs to the compressed graph at `path`."""
    if is_archive(path):
        return [path]
    basename = basename_of(path)
    suffixes = (".graph", ".offsets", ".properties")
    parts = [stem + suffix for stem in (basename, basename + TRANSPOSE) for suffix in suffixes]
    return [part for part in (*parts, basename + NAMES) if os.path.exists(part)]


def read_bvgraph(basename: str) -> Adjacency:
    """The links of BASENAME.graph, between the numbers that it gives its nodes."""
    from linkkit.compress.bvgraph import BVGraph

    return BVGraph(basename_of(os.fspath(basename))).read()


def is_archive(path: str) -> bool:
    return path.endswith(".lkz") and os.path.exists(path)


def read_compressed(path: str) -> Compressed:
    """Decode the whole of a file that `is_compressed`."""
    from linkkit.compress.archive import read_archive
    from linkkit.compress.fileset import FileSet
    from linkkit.compress.names import Names

    if is_archive(path):
        names, outlinks = read_archive(path)
        return Compressed(names.nodes, outlinks, names.state_with(outlinks), names.tables)
    fileset = FileSet(basename_of(path))
    numbered = fileset.forward.read()
    names = fileset.names or Names.unnamed(numbered.node_count)
    outlinks = names.gather(numbered)
    return Compressed(names.nodes, outlinks, names.state_with(outlinks), names.tables)
