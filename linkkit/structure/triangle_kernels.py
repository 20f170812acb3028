"""The loops of `triangles`, each over the nodes from `first` to `stop`.

Indices are made unsigned in the inner loops, which spares numba's test for negative ones.
"""

import numpy as np

from linkkit._runtime.arrays import Ints
from linkkit._runtime.jit import kernel

BothWays = tuple[Ints, Ints, Ints, Ints]
"""The offsets and indices of the inlinks, and those of the outlinks."""


@kernel
def simple_degrees(links: BothWays, first: int, stop: int, degrees: Ints, scratch: Ints) -> None:
    for node in range(first, stop):
        degrees[node] = _neighbours(links, node, scratch, 0)


@kernel
def higher_neighbours(
    links: BothWays, first: int, stop: int, degrees: Ints, lengths: Ints, higher: Ints
) -> int:
    """Write the neighbours above each node by (degree, id), end to end. Returns how many there are in all."""
    end = 0
    for node in range(first, stop):
        start, rank = end, degrees[node] << 32 | node
        for place in range(start, _neighbours(links, node, higher, start)):
            other = higher[np.uint64(end)] = higher[np.uint64(place)]
            end += degrees[np.uint64(other)] << 32 | other > rank
        lengths[node] = end - start
    return end


def close_wedges(offsets: Ints, higher: Ints, first: int, stop: int, tally: Ints) -> tuple[Ints, Ints]:
    """The triangles whose lowest corner is each node, and how many of those each of its edges is in.

    Both other corners are among the node's own higher neighbours, so all three counts stay in this
    block's arrays and threads share nothing. `tally` is zero before and after; meanwhile it is 1 more
    than the triangles found at each higher neighbour, so one look-up both tests and counts, with no branch.
    """
    by_node, by_edge = np.zeros(stop - first, np.int64), np.zeros(offsets[stop] - offsets[first], np.int64)
    _close_wedges(offsets, higher, first, tally, by_node, by_edge)
    return by_node, by_edge


@kernel
def _close_wedges(offsets: Ints, higher: Ints, first: int, tally: Ints, by_node: Ints, by_edge: Ints) -> None:
    base, stop = offsets[first], first + len(by_node)
    for low in range(first, stop):
        edges = range(offsets[low], offsets[low + 1])
        if len(edges) < 2:
            continue
        for edge in edges:
            tally[higher[edge]] = 1
        for edge in edges:
            middle, found = higher[edge], 0
            for place in range(np.uint64(offsets[middle]), np.uint64(offsets[middle + 1])):
                high = np.uint32(higher[place])
                closes = tally[high] != 0
                tally[high] += closes
                found += closes
            by_edge[edge - base] = found
            by_node[low - first] += found
        for edge in edges:
            by_edge[edge - base] += tally[higher[edge]] - 1
            tally[higher[edge]] = 0


@kernel
def add_to_higher_ends(triangles: Ints, higher: Ints, by_edge: Ints) -> None:
    """Add each edge's count of triangles to that of its higher end."""
    for edge, count in enumerate(by_edge):
        triangles[np.uint32(higher[edge])] += count


@kernel
def _neighbours(links: BothWays, node: int, merged: Ints, end: int) -> int:
    """Append the union of a node's two lists, less itself, to `merged[:end]`. Returns the new end."""
    in_offsets, sources, out_offsets, targets = links
    inward, inward_stop = in_offsets[node], in_offsets[node + 1]
    outward, outward_stop = out_offsets[node], out_offsets[node + 1]
    while inward < inward_stop or outward < outward_stop:
        source = sources[np.uint64(inward)] if inward < inward_stop else 1 << 31
        target = targets[np.uint64(outward)] if outward < outward_stop else 1 << 31
        other = merged[np.uint64(end)] = min(source, target)
        inward, outward, end = inward + (source == other), outward + (target == other), end + (other != node)
    return end
