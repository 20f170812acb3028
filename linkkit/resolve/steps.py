"""Which pages are merged into which, one step at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph import Merge
from linkkit.resolve.redirects import chain_ends


@dataclass(frozen=True)
class Steps:
    """Each source is merged into its target, which may be merged in turn. Other pages take no memory."""

    sources: Ints
    """The pages that are merged into others, ascending."""
    targets: Ints
    reasons: Array
    """Why each is merged, as a uint8 value of `Merge`."""

    @classmethod
    def of(cls, sources: Ints, targets: Ints, reason: Merge) -> Self:
        return cls(sources, targets, np.full(len(sources), reason, np.uint8))

    @classmethod
    def none(cls) -> Self:
        return cls.of(np.zeros(0, np.int32), np.zeros(0, np.int32), Merge.NONE)

    @classmethod
    def combine(cls, *parts: Self) -> Self:
        """All these steps in order of their sources. Of several from one page, the first given stands."""
        columns = [
            np.concatenate(column)
            for column in zip(*((p.sources, p.targets, p.reasons) for p in parts), strict=True)
        ]
        firsts = np.unique(columns[0], return_index=True)[1]
        return cls(*(column[firsts] for column in columns))

    def take(self, which: Bools) -> "Steps":
        return Steps(self.sources[which], self.targets[which], self.reasons[which])

    def follow(self, pages: Ints) -> Ints:
        """Where one step takes each of these pages. A page with no step stays where it is."""
        return self._look_up(pages, self.targets, pages)

    def reason_for(self, pages: Ints) -> Array:
        return self._look_up(pages, self.reasons, np.zeros(len(pages), np.uint8))

    def to_ends(self) -> "Steps":
        """One step from each source to the end of its chain. The pages on a cycle are merged into nothing."""
        return Steps(self.sources, self._ends, self.reasons).take(self._ends != self.sources)

    def on_cycles(self) -> Ints:
        return np.asarray(self.sources[self._ends == self.sources])

    @cached_property
    def _ends(self) -> Ints:
        return chain_ends(self.sources, self.targets)

    def _look_up(self, pages: Ints, values: Array, defaults: Array) -> Array:
        if not len(self.sources):
            return defaults
        places = np.minimum(np.searchsorted(self.sources, pages), len(self.sources) - 1)
        return np.where(self.sources[places] == pages, values[places], defaults)
