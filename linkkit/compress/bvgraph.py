"""One BVGraph on disk: read whole, or a few lists at a time."""

import mmap
import os
import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from linkkit._runtime import files, progress, resources
from linkkit._runtime.arrays import Array, Ints, spooled
from linkkit.compress import decode
from linkkit.compress.properties import read_properties
from linkkit.errors import InputError
from linkkit.graph import Adjacency
from linkkit.graph.adjacency import BLOCK_LINKS

REMEDY = "copy or compress it again"


class BVGraph:
    """The files BASENAME.graph, .properties and, if it is there, .offsets.

    The format has no checksum. linkkit adds its own to the properties, and checks those that it finds.
    """

    def __init__(self, basename: str) -> None:
        self.basename, self._scratch_lock = basename, threading.Lock()
        self._data = mapped(f"{basename}.graph")
        self.coding, self.properties = read_properties(f"{basename}.properties")
        self.verify("graph", f"{basename}.graph", self._data)
        if self.coding.nodes > 8 * len(self._data):
            raise self._damaged(f"it is too short for {self.coding.nodes:,} nodes")
        resources.require_memory(20 * self.coding.nodes, f"reading {basename}.graph")

    def verify(self, part: str, path: str, data: Array) -> None:
        """Check a file against the checksum that the properties hold for it, if they do."""
        expected = self.properties.get(f"linkkit.{part}")
        if expected is not None and files.checksum(data) != expected:
            raise InputError(
                path, f"is cut short, damaged, or from another run than {self.basename}.properties; {REMEDY}"
            )

    def read(self) -> Adjacency:
        """Every list. It needs no offsets file."""
        offsets = self._per_node()
        return Adjacency(offsets, spooled(self._decode_all(self._per_node(), offsets), np.int32))

    def rows(self, nodes: Ints) -> tuple[Ints, Adjacency]:
        """Decode these nodes and those that they refer to. Returns their sorted ids and their lists."""
        bits = decode.Bits(self._data, self.coding, self.positions)
        seen, found = self._scratch
        with self._scratch_lock:
            count, link_count = decode.with_references(bits, nodes.astype(np.int64), seen, found)
            needed = np.sort(found[:count])
        if link_count > self.coding.arcs:
            raise self._damaged("a list has an impossible length, or the .offsets file is another graph's")
        resources.require_memory(4 * link_count, "decoding these nodes' links")
        ends, offsets = np.empty(len(needed), np.int64), np.zeros(len(needed) + 1, np.int64)
        fault = "does not agree with the .offsets file"
        indices = spooled(self._decode(bits, needed, ends, offsets, fault), np.int32)
        if len(wrong := needed[ends != self.positions[needed + 1]]):
            raise self._damaged(f"the list of node {wrong[0]} {fault}")
        return needed, Adjacency(offsets, indices)

    @cached_property
    def positions(self) -> Ints:
        """The bit at which each list starts, and the last one ends."""
        path, positions = f"{self.basename}.offsets", self._per_node()
        if not os.path.exists(path):
            for _ in self._decode_all(positions, self._per_node()):
                pass
            return positions
        data = mapped(path)
        self.verify("offsets", path, data)
        whole = decode.decode_positions(data, positions, 8 * len(self._data))
        if not whole or positions[0] or not self._ends_at(positions[-1]):
            raise InputError(
                path, f"does not fit {self.basename}.graph, so one is cut short, damaged or stale; {REMEDY}"
            )
        return positions

    @cached_property
    def _scratch(self) -> tuple[Array, Ints]:
        return np.zeros(self.coding.nodes, bool), np.empty(self.coding.nodes, np.int32)

    def _per_node(self) -> Ints:
        return np.zeros(self.coding.nodes + 1, np.int64)

    def _decode_all(self, positions: Ints, offsets: Ints) -> Iterator[Ints]:
        """Each list starts where the one before it ends, so this finds the positions as it goes."""
        bits = decode.Bits(self._data, self.coding, positions)
        nodes = np.arange(self.coding.nodes, dtype=np.int32)
        with progress.task("Decoding links", self.coding.arcs) as advance:
            for links in self._decode(bits, nodes, positions[1:], offsets, "makes no sense"):
                yield links
                advance(len(links))
        if offsets[-1] != self.coding.arcs:
            raise self._damaged(f"it holds {offsets[-1]:,} links, not {self.coding.arcs:,}")
        if not self._ends_at(positions[-1]):
            raise self._damaged(f"it goes on after its {self.coding.nodes:,} nodes")

    def _decode(
        self, bits: decode.Bits, nodes: Ints, ends: Ints, offsets: Ints, fault: str
    ) -> Iterator[Ints]:
        """Decode a block at a time, so that a false count of links cannot cause a huge allocation.

        This fills in `ends`, the bit after each list, and `offsets`. `fault` is said of a damaged list.
        """
        row, degree, window = 0, 0, np.empty(0, np.int32)
        while row < len(nodes):
            links, extras = np.empty((2, 2 * len(window) + max(degree, BLOCK_LINKS)), np.int32)
            links[: len(window)], base = window, offsets[row] - len(window)
            row, degree = decode.decode_lists(bits, nodes, ends, offsets, row, links, base, extras)
            if degree == decode.DAMAGED:
                raise self._damaged(f"the list of node {nodes[row]} {fault}")
            yield links[len(window) : offsets[row] - base]
            window = links[offsets[max(row - self.coding.window, 0)] - base : offsets[row] - base]

    def _ends_at(self, position: int) -> bool:
        """Whether only padding follows."""
        rest = self._data[position >> 3 :]
        return not (len(rest) and (rest[0] & (0xFF >> int(position & 7)) or rest[1:].any()))

    def _damaged(self, symptom: str) -> InputError:
        return InputError(
            f"{self.basename}.graph",
            f"is cut short, damaged, or not the graph that its .properties describe ({symptom}); {REMEDY}",
        )


def mapped(path: str) -> Array:
    """A file's bytes, read-only."""
    with open(path, "rb") as file:
        empty = os.fstat(file.fileno()).st_size == 0
        return np.frombuffer(b"" if empty else mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
