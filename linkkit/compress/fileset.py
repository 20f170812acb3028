"""The files of one compressed graph: a BVGraph, its transpose, and the names.

They cannot all be replaced at one stroke, so each `.properties` holds the checksums of the files that
belong with it, and a set that mixes two runs is refused.
"""

import logging
import os
from functools import cached_property

from linkkit.compress.bvgraph import MEND, BVGraph, mapped
from linkkit.compress.names import Names
from linkkit.errors import InputError

TRANSPOSE = "-t"
NAMES = ".names.parquet"


class FileSet:
    def __init__(self, basename: str) -> None:
        self.forward = BVGraph(basename)
        # Our own transposes can be opened too: they share the names of the graph that they turn round.
        self._is_transpose = self.forward.properties.get("linkkit.direction") == "in"
        self._stem = basename.removesuffix(TRANSPOSE) if self._is_transpose else basename

    @cached_property
    def names(self) -> Names:
        path = self._stem + NAMES
        if "linkkit.names" in self.forward.properties:
            if os.path.exists(path):
                data = mapped(path)
                self.forward.verify("names", path, data)
                return Names.from_parquet(data)
            logging.getLogger(__name__).warning(f"{path} is missing, so the nodes are numbers from 0")
        return Names.counting(self.forward.layout.nodes)

    @cached_property
    def backward(self) -> BVGraph | None:
        """The transpose, if it is there."""
        basename = self._stem if self._is_transpose else self._stem + TRANSPOSE
        present = all(os.path.exists(basename + suffix) for suffix in (".graph", ".properties"))
        if not present or basename == self.forward.basename:
            return None
        backward = BVGraph(basename)
        ours, theirs = self.forward.properties, backward.properties
        if backward.layout[:2] != self.forward.layout[:2] or (
            ours.get("linkkit.transpose") != theirs.get("linkkit.graph")
        ):
            raise self.not_the_transpose(backward)
        return backward

    @property
    def is_vouched_for(self) -> bool:
        """Whether checksums tie the transpose to the graph. Other tools' files share only their counts."""
        return "linkkit.transpose" in self.forward.properties

    def not_the_transpose(self, backward: BVGraph) -> InputError:
        return InputError(
            f"{backward.basename}.graph",
            f"is not the transpose of {self.forward.basename}.graph; delete it, or {MEND}",
        )
