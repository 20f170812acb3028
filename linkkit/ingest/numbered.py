"""Links between integer ids, taken straight to a graph without ever being written as text."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Floats, Ints, spans, to_numpy
from linkkit.graph import FetchState, Links, Nodes
from linkkit.graph.adjacency import BLOCK_LINKS
from linkkit.resolve.crawl import LinkBlock, PageGraph

# Ids are looked up in a table as long as the largest of them, unless most of that table would be empty.
_MOST_SLOTS_PER_ID = 4


def are_ids(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a column holds only integers from 0 up, whose numeric order is their order as node names."""
    if not pa.types.is_integer(column.type) or column.null_count:
        return False
    values = to_numpy(column)
    return bool(values.min(initial=0) >= 0 and values.max(initial=0) < 2**63)


def are_weights(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a column holds only finite numbers from 0 up."""
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)) or column.null_count:
        return False
    values = to_numpy(column)
    return bool(values.min(initial=0) >= 0 and np.isfinite(values.max(initial=0)))


def numbered_pages(sources: Ints, targets: Ints, weights: Floats | None, others: Ints) -> PageGraph:
    """The graph that a file of these links would give, with `others` as nodes too."""
    ids, (sources, targets, _) = _renumbered([sources, targets, others])
    is_source = np.zeros(len(ids), bool)
    is_source[sources] = True

    def read(span: slice) -> tuple[Links, None]:
        return Links(sources[span], targets[span], None if weights is None else weights[span]), None

    blocks: list[LinkBlock] = [partial(read, span) for span in spans(len(sources), BLOCK_LINKS)]
    nodes = Nodes("name", pa.array(ids).cast(pa.large_string()))
    return PageGraph(nodes, FetchState.untimed(is_source), blocks)


def _renumbered(columns: list[Ints]) -> tuple[Ints, list[Ints]]:
    """The distinct ids in ascending order, and each column as int32 places among them."""
    slots = 1 + max(int(column.max(initial=0)) for column in columns)
    if slots > _MOST_SLOTS_PER_ID * sum(map(len, columns)):
        hashed = pa.chunked_array([column.astype(np.int64) for column in columns]).dictionary_encode()
        hashed = hashed.combine_chunks()
        ids, places = np.unique(to_numpy(hashed.dictionary), return_inverse=True)
        columns = np.split(to_numpy(hashed.indices), np.cumsum([len(column) for column in columns[:-1]]))
    else:
        in_use = np.zeros(slots, bool)
        resources.run_all(lambda column: in_use.put(column.astype(np.intp, copy=False), True), columns)
        ids, places = np.flatnonzero(in_use), np.cumsum(in_use) - 1
    table = places.astype(np.int32)
    return ids, list(resources.imap(lambda column: table[column], columns))
