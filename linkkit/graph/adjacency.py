"""One direction of a graph's links, in compressed sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linkkit._runtime.arrays import Floats, Ints, concatenated_ranges

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BLOCK_LINKS = 1 << 20


class Links(NamedTuple):
    """A batch of links as parallel arrays, in any order and perhaps with repeats."""

    rows: Ints
    columns: Ints
    weights: Floats | None = None
    repeats: Ints | None = None
    """How many times each weight counts; once if None."""

    def reversed(self) -> "Links":
        return self._replace(rows=self.columns, columns=self.rows)

    def renumbered(self, new_ids: Ints) -> "Links":
        """The links between nodes that have new ids, without those that have an end at -1."""
        links = self._replace(rows=new_ids[self.rows], columns=new_ids[self.columns])
        return links.take((links.rows >= 0) & (links.columns >= 0))

    def take(self, which: np.ndarray | slice) -> "Links":
        return Links(*(None if column is None else column[which] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Adjacency:
    """Row `i` is `indices[offsets[i]:offsets[i + 1]]`: ascending, with no repeats.

    The arrays are read-only and may be mapped files. scipy would add a value for every link and copy
    the indices, so it gets them block by block unless a caller asks for the whole.
    """

    offsets: Ints
    """int64, one more than there are nodes."""
    indices: Ints
    """int32."""
    weights: Floats | None = None

    def __post_init__(self) -> None:
        for name, array in vars(self).items():
            if array is not None:
                object.__setattr__(self, name, view := array.view())
                view.flags.writeable = False

    @classmethod
    def empty(cls, node_count: int) -> "Adjacency":
        return cls(np.zeros(node_count + 1, np.int64), np.zeros(0, np.int32))

    @property
    def node_count(self) -> int:
        return len(self.offsets) - 1

    @property
    def link_count(self) -> int:
        return len(self.indices)

    def degrees(self) -> Ints:
        return np.diff(self.offsets)

    def row(self, node: int) -> Ints:
        return self.indices[self.offsets[node] : self.offsets[node + 1]]

    def links_of(self, nodes: Ints) -> Links:
        """The links in these rows, in the order given."""
        lengths = self.offsets[nodes + 1] - self.offsets[nodes]
        places = concatenated_ranges(self.offsets[nodes], lengths)
        weights = None if self.weights is None else self.weights[places]
        return Links(np.repeat(nodes, lengths), self.indices[places], weights)

    def blocks(self, links: int = BLOCK_LINKS) -> list[slice]:
        """Ranges of rows that cover the graph, with about this many links each."""
        return row_blocks(self.offsets, links)

    def links_in(self, block: slice) -> Links:
        """The links in a range of rows."""
        offsets = self.offsets[block.start : block.stop + 1]
        rows = np.repeat(np.arange(block.start, block.stop, dtype=np.int32), np.diff(offsets))
        span = slice(offsets[0], offsets[-1])
        return Links(rows, self.indices[span], None if self.weights is None else self.weights[span])

    def batches(self, links: int = BLOCK_LINKS) -> Iterator[Links]:
        """All the links, in order."""
        return map(self.links_in, self.blocks(links))

    def to_scipy(self, block: slice | None = None) -> "csr_array":
        """These rows, or all of them, as a matrix of weights; an unweighted link is 1."""
        from scipy.sparse import csr_array

        block = block or slice(0, self.node_count)
        offsets = self.offsets[block.start : block.stop + 1]
        span = slice(offsets[0], offsets[-1])
        indices = self.indices[span]
        values = np.ones(len(indices)) if self.weights is None else self.weights[span]
        # scipy shares the indices only when the offsets are of their type.
        offsets = (offsets - offsets[0]).astype(np.int32 if len(indices) < 2**31 else np.int64)
        return csr_array((values, indices, offsets), shape=(block.stop - block.start, self.node_count))


def row_blocks(offsets: Ints, links: int) -> list[slice]:
    """Cut rows into ranges of about `links` links, and of no more rows than that."""
    rows = len(offsets) - 1
    by_links = np.searchsorted(offsets, np.arange(links, offsets[-1], links))
    cuts = np.unique(np.concatenate([by_links, np.arange(0, rows, links), [rows]]))
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist())]
