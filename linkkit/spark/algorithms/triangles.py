"""Triangle counting with edges ordered by degree (Suri and Vassilvitskii 2011).

Each edge goes to the owner of its lower end by (degree, id), and triangles are found from there.
No node then has more than about sqrt(4m) edges, so a hub's links are spread over its neighbours' blocks. A
block gets the edges of each higher neighbour once, however many of its own nodes need them.

Nodes go by their global ids, whose top half is their block. A message is an array with a row for each field.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Ints, concatenated_ranges, offsets_from, run_starts
from linkkit._runtime.groups import packed, rows_by_group
from linkkit.spark.load.graph import Block, PartitionedGraph, PendingScore
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.structure.triangle_kernels import close_wedges
from linkkit.structure.triangles import triangle_table

_TYPES = {"triangles": pa.int64(), "clustering": pa.float64()}
_NO_PAIRS = np.zeros((2, 0), np.int64)


def ranked_triangles(graph: PartitionedGraph, limit: int | None) -> Result:
    counts = PendingScore(_partial_counts(graph).on_topics("counts"), _columns)
    return graph.ranked(counts, _TYPES, "triangles", limit)


def total_triangles(graph: PartitionedGraph) -> int:
    return sum(_partial_counts(graph).reports())


def _partial_counts(graph: PartitionedGraph) -> Messages:
    ranks = graph.each(_count_ends).reduce(_share_degrees)
    return graph.each_with(ranks, _orient).reduce(_share_edges).reduce(_count_triangles)


def _count_ends(block: Block) -> Iterator[Message]:
    """A pair that links both ways counts twice here. Any order near that of the true degrees will do."""
    graph, exchange = block.graph(), block.exchange
    yield Message(exchange.block, "exchange", exchange)
    yield from exchange.partial_sums("ends", graph.inlinks.degrees() + graph.out_degrees)


def _share_degrees(_: int, inbox: Inbox) -> Iterator[Message]:
    (exchange,) = inbox["exchange"]
    ranks = np.column_stack([exchange.sums("ends", inbox), exchange.global_ids()])
    yield from exchange.to_ghosts("ranks", ranks)


def _orient(block: Block, inbox: Inbox) -> Iterator[Message]:
    """Send the edges, and tell the owner of each higher end which other blocks will need its edges."""
    (degrees, ids), links = block.exchange.from_owners("ranks", inbox).T, block.link_arrays()
    first, second = np.sort(np.array(links[:2])[:, links.rows != links.columns], axis=0)
    lower, higher = np.where(degrees[first] <= degrees[second], [first, second], [second, first])
    pairs, owners = np.unique(packed(lower, higher)), ids >> 32
    yield from _to_owners("edges", ids[pairs >> 32], ids[pairs.astype(np.int32)])
    needs = np.unique(packed(higher, owners[lower])[owners[lower] != owners[higher]])
    yield from _to_owners("needs", ids[needs >> 32], needs.astype(np.int32))


def _share_edges(block: int, inbox: Inbox) -> Iterator[Message]:
    edges, (nodes, askers) = (np.hstack([_NO_PAIRS, *inbox[topic]]) for topic in ("edges", "needs"))
    order = np.lexsort(edges[::-1])
    edges = edges.take(order[run_starts(*edges[:, order])], axis=1)
    yield Message(block, "edges", edges)
    for asker, rows in rows_by_group(askers).items():
        starts, stops = np.searchsorted(edges[0], np.unique(nodes[rows]) + np.array([[0], [1]]))
        yield Message(asker, "edges", edges.take(concatenated_ranges(starts, stops - starts), axis=1))


def _count_triangles(block: int, inbox: Inbox) -> Iterator[Message]:
    edges = np.hstack(sorted(inbox["edges"], key=lambda part: part[0, :1].tolist()))
    nodes, ends = np.unique(edges.ravel(), return_inverse=True)
    lower, higher = np.split(ends.astype(np.int32), 2)
    offsets = offsets_from(np.bincount(lower, minlength=len(nodes)))
    first, stop = np.searchsorted(nodes, [block << 32, block + 1 << 32]).tolist()
    by_node, by_edge = close_wedges(offsets, higher, first, stop, np.zeros(len(nodes), np.int32))

    own = slice(offsets[first], offsets[stop])
    triangles = np.zeros(len(nodes), np.int64)
    triangles[first:stop] = by_node
    np.add.at(triangles, higher[own], by_edge)
    degrees = np.bincount(np.concatenate([lower[own], higher[own]]), minlength=len(nodes))
    yield from _to_owners("counts", *(column[degrees > 0] for column in (nodes, triangles, degrees)))
    yield report(int(by_node.sum()))


def _columns(block: Block, inbox: Inbox) -> list[pa.ChunkedArray]:
    counts = np.zeros((2, block.exchange.own_count), np.int64)
    for found in inbox["counts"]:
        counts[:, found[0].astype(np.int32)] += found[1:]
    table = triangle_table(pa.array(block.exchange.global_ids()), *counts).sort_by("node")
    return [table[name] for name in _TYPES]


def _to_owners(topic: str, nodes: Ints, *columns: Ints) -> Iterator[Message]:
    fields = np.array([nodes, *columns])
    return (Message(at, topic, fields.take(rows, axis=1)) for at, rows in rows_by_group(nodes >> 32).items())
