"""Encoding a graph's links as the bytes of a `.graph` and its `.offsets`."""

from dataclasses import dataclass

import numpy as np

from linkkit._runtime import progress, resources
from linkkit._runtime.arrays import Array, Ints, Spool
from linkkit.compress import CompressOptions, encode
from linkkit.compress.properties import Coding
from linkkit.compress.references import choose_references
from linkkit.graph import Adjacency

# How many sizes and savings a block of rows may hold. No reference leaves its block.
_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class EncodedGraph:
    coding: Coding
    graph: Array
    offsets: Array
    bits: int
    """The length of `graph` before padding."""


def encode_bvgraph(links: Adjacency, settings: CompressOptions) -> EncodedGraph:
    coding = Coding(
        links.node_count, links.link_count, settings.window, settings.min_interval_length, settings.zeta_k
    )

    def rows(block: slice) -> tuple[Ints, Ints, int, Coding]:
        return links.offsets[block.start : block.stop + 1], links.indices, block.start, coding

    def plan(block: slice) -> tuple[Ints, Ints]:
        sizes = encode.list_sizes(*rows(block))
        distances = choose_references(sizes, settings.max_ref_count)
        return distances, sizes[np.arange(len(sizes)), distances]

    graph, offsets = _BitSpool(), _BitSpool()
    offsets.write_gammas(np.zeros(1, np.int64))
    blocks = links.blocks(_BLOCK_CELLS // (settings.window + settings.max_ref_count + 2))
    with progress.task("Compressing links", links.node_count) as advance:
        for block, (distances, sizes) in zip(blocks, resources.imap(plan, blocks), strict=True):
            data, position = graph.extend(int(sizes.sum()))
            scratch = encode.scratch_for(rows(block)[0])
            encode.write_lists(data, position, *rows(block), distances, scratch)
            offsets.write_gammas(sizes)
            advance(len(sizes))
    bits = graph.bits
    return EncodedGraph(coding, graph.finish(), offsets.finish(), bits)


class _BitSpool:
    """A bit stream that grows by stretches of known length."""

    def __init__(self) -> None:
        self.bits = 0
        self._spool = Spool(np.uint8)
        self._stretch = np.zeros(1, np.uint8)
        """The array being written. Its last byte is never full, and becomes the first of the next array."""

    def extend(self, bits: int) -> tuple[Array, int]:
        """Room for this many bits: an array, and the position in it to write from."""
        position, last = self.bits & 7, self._stretch
        self._spool.append(last[:-1])
        self._stretch = np.zeros((position + bits) // 8 + 1, np.uint8)
        self._stretch[0] = last[-1]
        self.bits += bits
        return self._stretch, position

    def write_gammas(self, values: Ints) -> None:
        bits = encode.write_gammas(encode.NOWHERE, 0, values)
        encode.write_gammas(*self.extend(bits), values)

    def finish(self) -> Array:
        """Padded to whole 64-bit words, which is how the Rust WebGraph maps its files."""
        self.extend(-self.bits % 64)
        self._spool.append(self._stretch[:-1])
        return self._spool.finish()
