"""Triangles and clustering, on the simple undirected graph: no directions, repeats or self links.

Each edge is oriented from its lower end to its higher by (degree, id), and each triangle is found once,
from its lowest corner. No node then has more than sqrt(2m) edges pointing out of it, so the work is
O(m^1.5) however large the hubs are (Schank and Wagner, 2005).
"""

import threading

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress, resources, tuning
from linkkit._runtime.arrays import Ints, offsets_from, spooled
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import row_blocks
from linkkit.structure import triangle_kernels as kernels

# With fewer links than this, scipy's products are quick, and nothing has to be compiled.
_KERNEL_LINKS = 100_000
# Blocks are small to balance the threads, since one dense region can hold most of the work.
_BLOCK_LINKS = 1 << 16


def triangles(graph: Graph) -> pa.Table:
    """`node, triangles, clustering` on the simple undirected graph, most triangles first."""
    return triangle_table(graph.nodes.names, *count_triangles(graph))


def total_triangles(graph: Graph) -> int:
    """How many triangles the simple undirected graph has."""
    return int(count_triangles(graph)[0].sum()) // 3


def count_triangles(graph: Graph) -> tuple[Ints, Ints]:
    """For each node, the triangles that it is in and its degree in the simple undirected graph."""
    return (_by_kernels if tuning.uses_kernels(graph.link_count >= _KERNEL_LINKS) else _by_products)(graph)


def triangle_table(names: pa.Array, triangles: Ints, degrees: Ints) -> pa.Table:
    """`node, triangles, clustering` from arrays in node order: most triangles first, ties in node order.

    Clustering is the share of the pairs of a node's neighbours that are linked, and 0 if there is no pair.
    """
    triangles = triangles.astype(np.int64)
    pairs = degrees.astype(np.int64) * (degrees - 1) // 2
    order = np.argsort(-triangles, kind="stable")
    clustering = triangles / np.maximum(pairs, 1)
    return pa.table(
        {"node": names.take(order), "triangles": triangles[order], "clustering": clustering[order]}
    )


def _by_products(graph: Graph) -> tuple[Ints, Ints]:
    from scipy import sparse

    links = Adjacency(graph.inlinks.offsets, graph.inlinks.indices).to_scipy()
    ends = np.array(sparse.triu(links + links.T, 1).nonzero())
    degrees = np.bincount(ends.ravel(), minlength=graph.node_count)
    lower, higher = np.where(degrees[ends[0]] <= degrees[ends[1]], ends, ends[::-1])
    upward = sparse.csr_array((np.ones(len(lower), np.int64), (lower, higher)), shape=links.shape)
    by_low_and_high = (upward @ upward) * upward
    by_middle_and_high = (upward.T @ upward) * upward
    return by_low_and_high.sum(axis=1) + by_middle_and_high.sum(axis=1) + by_low_and_high.sum(axis=0), degrees


def _by_kernels(graph: Graph) -> tuple[Ints, Ints]:
    upward, degrees = _oriented(graph)
    scratch = threading.local()

    def count(block: slice) -> tuple[Ints, Ints]:
        if not hasattr(scratch, "tally"):
            scratch.tally = np.zeros(graph.node_count, np.int32)
        return kernels.close_wedges(upward.offsets, upward.indices, block.start, block.stop, scratch.tally)

    triangles, blocks = np.zeros(graph.node_count, np.int64), upward.blocks(_BLOCK_LINKS)
    with progress.task("Counting triangles", len(blocks)) as advance:
        for block, (by_node, by_edge) in zip(blocks, resources.imap(count, blocks), strict=True):
            triangles[block] += by_node
            kernels.add_to_higher_ends(triangles, upward.indices[upward.offsets[block.start] :], by_edge)
            advance(1)
    return triangles, degrees


def _oriented(graph: Graph) -> tuple[Adjacency, Ints]:
    """The graph with each edge only in the row of its lower end, and the undirected degrees."""
    both = (graph.inlinks.offsets, graph.inlinks.indices, graph.outlinks.offsets, graph.outlinks.indices)
    blocks = row_blocks(graph.inlinks.offsets + graph.outlinks.offsets, 8 * _BLOCK_LINKS)
    degrees, lengths = np.zeros((2, graph.node_count), np.int32)

    def room(block: slice) -> Ints:
        return np.empty(sum(offsets[block.stop] - offsets[block.start] for offsets in both[::2]), np.int32)

    def higher_neighbours(block: slice) -> Ints:
        higher = room(block)
        return higher[: kernels.higher_neighbours(both, block.start, block.stop, degrees, lengths, higher)]

    resources.run_all(lambda b: kernels.simple_degrees(both, b.start, b.stop, degrees, room(b)), blocks)
    indices = spooled(resources.imap(higher_neighbours, blocks), np.int32)
    return Adjacency(offsets_from(lengths), indices), degrees
