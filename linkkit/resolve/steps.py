"""Redirects and other merges, as steps from page to page that can be followed to the ends of their chains."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts
from linkkit.crawl.answers import Answer, means
from linkkit.graph import Merge
from linkkit.graph.fetches import Fetches

MAX_REDIRECTS = 5  # RFC 9309, section 2.3.1.2


@dataclass(frozen=True)
class Steps:
    """Each source is merged into its target, which may be merged in turn. Other pages take no memory."""

    sources: Ints
    """The pages that are merged into others, ascending."""
    targets: Ints
    reasons: Array
    """Why each is merged, as a uint8 value of `Merge`."""

    @classmethod
    def of(cls, sources: Ints, targets: Ints, reason: Merge | Ints) -> Self:
        return cls(sources, targets, np.full(len(sources), reason, np.uint8))

    @classmethod
    def combine(cls, *parts: Self) -> "Steps":
        """All these steps in order of their sources. Of several from one page, the first given stands."""
        columns = zip(*((part.sources, part.targets, part.reasons) for part in parts), strict=True)
        steps = cls(*map(np.concatenate, columns))
        return steps.take(np.unique(steps.sources, return_index=True)[1])

    def take(self, which: Bools | Ints) -> "Steps":
        return Steps(self.sources[which], self.targets[which], self.reasons[which])

    def follow(self, pages: Ints) -> Ints:
        """Where one step takes each of these pages. A page with no step stays where it is."""
        return self._look_up(pages, self.targets, pages)

    def reason_for(self, pages: Ints) -> Array:
        return self._look_up(pages, self.reasons, np.zeros(len(pages), np.uint8))

    def chains(self, pages: Ints) -> Ints:
        """Row k has where each of these pages leads in k steps, up to `MAX_REDIRECTS` or until all end."""
        rows = [pages]
        while len(rows) <= MAX_REDIRECTS and ((ends := self.follow(rows[-1])) != rows[-1]).any():
            rows.append(ends)
        return np.array(rows)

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


class Redirects(NamedTuple):
    """One entry for each page whose newest fetch is a redirect, in the order of pages."""

    steps: Steps
    status: Ints
    permanent: Bools

    @classmethod
    def of(cls, rows: Fetches, fetches: Ints, locations: Ints) -> "Redirects":
        """Of a page's several links, the newest stands, and of those the first in node order."""
        sources, status = rows.page[fetches], rows.status[fetches]
        order = np.lexsort((status, locations, -rows.time[fetches], sources))
        order = order[run_starts(sources[order])]
        is_permanent = ~np.isin(sources[order], sources[~means(status, Answer.PERMANENT)])
        return cls(Steps.of(sources, locations, Merge.REDIRECT).take(order), status[order], is_permanent)


def chain_ends(sources: Ints, targets: Ints) -> Ints:
    """Where each step leads in the end, given one for each of some ascending sources.

    A page on a loop is its own end, and a chain that runs into a loop ends where it meets it.
    """
    pages, places = np.unique(np.concatenate([sources, targets]), return_inverse=True)
    starts = places[: len(sources)]
    step = np.arange(len(pages))
    step[starts] = places[len(sources) :]
    # After more steps than there are pages, a walk has reached a chain's end or is going round a loop. Every
    # page of a loop is then the place of some walk, so making those places ends cuts all loops.
    resting = _walk_far(step)
    step[resting] = resting
    return np.asarray(pages[_walk_far(step)[starts]])


def _walk_far(step: Ints) -> Ints:
    """Where each page leads after more steps than there are pages, by pointer doubling."""
    for _ in range(len(step).bit_length()):
        step = step[step]
    return step.copy()
