"""Compressed graphs: WebGraph's BVGraph, and the smaller archive form, `.lkz`.

Every GRAPH is put to `is_compressed`, so numba is imported only once there is something to decode.
"""

import os
import re
from dataclasses import dataclass

import pyarrow as pa

from linkkit.graph import Adjacency, FetchState, Nodes
from linkkit.options import NodeKind

__all__ = ["Compressed", "is_compressed", "read_bvgraph", "read_compressed"]

_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True)
class Compressed:
    """All that a compressed graph holds, before any graph option is applied."""

    nodes: Nodes
    """With the redirects that were folded into them."""
    outlinks: Adjacency
    inlinks: Adjacency | None
    """None if there is no transpose on disk."""
    state: FetchState

    @property
    def kind(self) -> NodeKind:
        return self.nodes.kind

    @property
    def names(self) -> pa.LargeStringArray:
        return self.nodes.names


def is_compressed(path: str) -> bool:
    """Whether `path` is an `.lkz` or a BVGraph, named by its `.graph` or, as in WebGraph, its basename."""
    if not os.path.exists(path):
        return os.path.isfile(f"{path}.graph") and os.path.isfile(f"{path}.properties")
    if not (os.path.isfile(path) and path.endswith((".graph", ".lkz"))):
        return False
    if path.endswith(".lkz") or os.path.exists(f"{basename_of(path)}.properties"):
        return True
    with open(path, "rb") as file:
        return bool(_NOT_IN_TEXT.search(file.read(4096)))


def basename_of(path: str) -> str:
    return path.removesuffix(".graph")


def read_bvgraph(basename: str) -> Adjacency:
    """The links of BASENAME.graph, between the numbers that it gives its nodes."""
    from linkkit.compress.bvgraph import BVGraph

    return BVGraph(basename_of(os.fspath(basename))).read()


def read_compressed(path: str) -> Compressed:
    from linkkit.compress.fileset import FileSet

    fileset = FileSet(basename_of(path))
    names = fileset.names
    outlinks = names.gather(fileset.forward.read())
    backward = fileset.backward if fileset.is_vouched_for else None
    inlinks = names.gather(backward.read()) if backward else None
    return Compressed(
        names.nodes, outlinks, inlinks, names.state or FetchState.untimed(outlinks.degrees() > 0)
    )
