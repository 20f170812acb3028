"""Link queries on a BVGraph, which decode only the lists asked for and those that they are copied from."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Ints, to_numpy
from linkkit.compress.bvgraph import BVGraph
from linkkit.compress.names import NUMBER, Names, decimal
from linkkit.graph import Adjacency
from linkkit.structure.neighbours import Neighbours


def compressed_neighbours(graph: BVGraph, names: Names | None, keep_self_links: bool) -> Neighbours:
    """Without `names`, a node's name is its number, which needs no table in memory."""

    def lists_of(ids: Ints) -> tuple[Adjacency, Ints]:
        numbers, links = graph.rows(names.number_of(ids) if names else ids)
        offsets, indices = links.offsets, links.indices
        if not keep_self_links:
            loops = np.flatnonzero(indices == np.repeat(numbers, links.degrees()))
            offsets, indices = offsets - np.searchsorted(loops, offsets), np.delete(indices, loops)
        if names:
            numbers, indices = names.id_of(numbers), names.id_of(indices)
        return Adjacency(offsets, indices), np.searchsorted(numbers, ids)

    def find_numbers(texts: Sequence[str]) -> Ints:
        written = pa.array(texts, pa.large_string())
        valid = pc.and_(pc.match_substring_regex(written, NUMBER), pc.less(pc.binary_length(written), 19))
        numbers = to_numpy(pc.if_else(valid, written, None).cast(pa.int64()).fill_null(-1))
        return np.where(numbers < graph.coding.nodes, numbers, -1).astype(np.int32)

    # An empty query loads the offsets and the decoder, so that damage shows before any real query.
    lists_of(np.zeros(0, np.int32))
    if names:
        return Neighbours(names.nodes.find, names.nodes.names.take, lists_of)
    return Neighbours(find_numbers, decimal, lists_of)
