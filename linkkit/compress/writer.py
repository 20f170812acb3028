"""Encoding a graph's links as the bytes of a `.graph` and its `.offsets`."""

from typing import NamedTuple

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Ints, Spool
from linkkit._runtime.jit import kernel
from linkkit.compress import CompressOptions
from linkkit.compress.encode import Lists, measure_list, write_lists
from linkkit.compress.properties import Coding
from linkkit.compress.references import choose_references
from linkkit.graph import Adjacency

# How many sizes and savings a block of rows may hold.
_BLOCK_CELLS = 1 << 22


class EncodedGraph(NamedTuple):
    coding: Coding
    bits: int
    """The length of `graph` before padding."""
    graph: Array
    offsets: Array


def encode_bvgraph(links: Adjacency, settings: CompressOptions) -> EncodedGraph:
    coding = Coding(
        links.node_count, links.link_count, settings.window, settings.min_interval_length, settings.zeta_k
    )

    def encode(block: slice) -> tuple[Array, Array]:
        lists, rows = Lists.of(links, block, coding), np.arange(block.stop - block.start)
        _measure(lists, choices := np.empty((len(rows), coding.window + 1), np.int64))
        distances = choose_references(choices, settings.max_ref_count)
        sizes = choices[rows, distances]
        # The gamma code of x has 2 floor(log2(x + 1)) + 1 bits.
        gaps = np.zeros((2 * np.frexp(sizes + 1)[1] - 1).sum(), np.uint8)
        write_lists(lists._replace(data=(data := np.zeros(sizes.sum(), np.uint8))), distances, gaps)
        return data, gaps

    graph, offsets = _BitSpool(), _BitSpool()
    offsets.append(np.ones(1, np.uint8))  # the first list starts at 0, whose code is this bit
    blocks = links.blocks(_BLOCK_CELLS // (settings.window + settings.max_ref_count + 2))
    with progress.task("Compressing links", len(blocks)) as advance:
        for data, gaps in resources.imap(encode, blocks):
            graph.append(data)
            offsets.append(gaps)
            advance(1)
    return EncodedGraph(coding, len(graph), graph.finish(), offsets.finish())


@kernel
def _measure(lists: Lists, sizes: Ints) -> None:
    for row in range(len(sizes)):
        measure_list(lists, row, sizes[row])


class _BitSpool:
    """Packs bits into whole 64-bit words, which is how the Rust WebGraph maps its files."""

    def __init__(self) -> None:
        self._bytes, self._rest = Spool(np.uint8), np.zeros(0, np.uint8)

    def __len__(self) -> int:
        return 8 * len(self._bytes) + len(self._rest)

    def append(self, bits: Array) -> None:
        bits = np.append(self._rest, bits)
        words, self._rest = np.split(bits, [len(bits) // 64 * 64])
        self._bytes.append(np.packbits(words))

    def finish(self) -> Array:
        self.append(np.zeros(-len(self) % 64, np.uint8))
        return self._bytes.finish()
