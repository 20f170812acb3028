"""Link queries: the nodes that a node links to, or that link to it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Ints, concatenated_ranges, offsets_from
from linkkit.errors import LinkkitError, UsageError
from linkkit.graph import Adjacency, Graph
from linkkit.graph.adjacency import row_blocks

log = logging.getLogger(__name__)

Direction = Literal["in", "out"]
SCHEMA = pa.schema([("node", pa.large_string()), ("neighbour", pa.large_string())])
_BATCH_ROWS = 1 << 15


def check_direction(direction: str) -> None:
    if direction not in get_args(Direction):
        raise UsageError(f"`direction` is 'in' or 'out', not {direction!r}")


def find_nodes(find: Callable[[Sequence[str]], Ints], nodes: Sequence[str] | str, strict: bool) -> Ints:
    """The ids of a query's names. One that is no node gets a warning; if `strict` and none is, an error."""
    texts = [nodes] if isinstance(nodes, str) else list(map(str, nodes))
    ids = find(texts)
    if names := [texts[place] for place in np.flatnonzero(ids < 0) if strict or texts[place]]:
        others = f" and {len(names) - 1:,} more are not nodes" if names[1:] else " is not a node"
        problem = f"'{names[0][:200]}'{others} of this graph"
        if strict and len(names) == len(texts):
            raise LinkkitError(f"{problem}; 'linkkit export' shows how its nodes are spelled")
        log.warning("%s", problem)
    return ids


@dataclass(frozen=True)
class Neighbours:
    """One direction of a graph's links, open for any number of queries."""

    find: Callable[[Sequence[str]], Ints]
    """The id of each name as users write it; -1 if it is not a node."""
    names_of: Callable[[pa.Array], pa.Array]
    """The name of each node. A null id gives a null name."""
    lists_of: Callable[[Ints], tuple[Adjacency, Ints]]
    """An adjacency that holds the links of these nodes, and the row of each node in it."""

    @classmethod
    def of(cls, graph: Graph, direction: Direction) -> "Neighbours":
        links = graph.inlinks if direction == "in" else graph.outlinks
        return cls(graph.nodes.find, graph.nodes.names.take, lambda ids: (links, ids))

    def answer(self, ids: Ints, mark_ends: bool = False) -> tuple[Iterator[pa.RecordBatch], int]:
        """A `node, neighbour` row for each link of these nodes, in their order, and how many rows that is.

        With `mark_ends`, each node's rows close with one whose neighbour is null; for -1, both are null.
        """
        known = ids >= 0
        links, rows = self.lists_of(ids[known])
        starts, lengths = np.zeros((2, len(ids)), np.int64)
        starts[known], lengths[known] = links.offsets[rows], links.offsets[rows + 1] - links.offsets[rows]
        ends = offsets_from(lengths + mark_ends)

        def batches() -> Iterator[pa.RecordBatch]:
            for block in row_blocks(ends, _BATCH_ROWS):
                nodes = np.repeat(ids[block], lengths[block] + mark_ends)
                neighbours = links.indices[concatenated_ranges(starts[block], lengths[block])]
                if mark_ends:
                    neighbours = np.insert(neighbours, np.cumsum(lengths[block]), -1)
                yield from self._named(nodes, neighbours)

        return batches(), int(ends[-1])

    def _named(self, *columns: Ints) -> Iterator[pa.RecordBatch]:
        # Names take far more memory than ids, so a hub's links are split into batches first.
        numbered = pa.table([pa.array(ids, mask=ids < 0) for ids in columns], SCHEMA.names)
        for batch in numbered.to_batches(2 * _BATCH_ROWS):
            yield pa.record_batch([self.names_of(column) for column in batch.columns], schema=SCHEMA)
