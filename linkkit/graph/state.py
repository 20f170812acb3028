"""What the crawl knows of each node, apart from its links."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Self

import numpy as np

from linkkit._runtime.arrays import Array, Bools

NO_TIME = -(2**53)
"""Stands for a missing time. It is older than any real one, and safe to add durations to."""


class Event(IntEnum):
    """What a row says happened to its source. Stores hold these numbers."""

    FETCH = 0
    """It was fetched, and the rows of this fetch are all its links."""
    ATTEMPT = 1
    """It was tried, and nothing is known of its links."""
    HANDED_OUT = 2
    """It was on a list given to the crawler, which may have left no other trace."""
    LISTED = 3
    """It is a node, as a list of vertices says; nobody has tried it."""
    SEED = 4
    """It is a seed of the crawl, so it is a node though nothing may link to it."""
    IN_SITEMAP = 5
    """A sitemap names it."""
    SITEMAP = 6
    """It is a sitemap, as a robots.txt or a sitemap index says."""
    UNCHANGED = 7
    """It was fetched again and had not changed, as a 304 or a WARC revisit record says."""


class Flag(IntFlag):
    FETCHED = 1
    TRIED = 2
    ANSWERED = 4
    """Some try had an answer other than 429 or 5xx, so trying again soon is pointless."""
    GONE = 8
    NOFOLLOW_ONLY = 16
    """It was never fetched, and only nofollow links reach it."""


@dataclass(frozen=True)
class FetchState:
    """One entry per node in each array."""

    flags: Array
    """uint8, of `Flag`."""
    tries: Array
    """uint8. It is counted only for nodes that never answered."""
    last_tried: Array
    """int64 milliseconds since the epoch, or NO_TIME."""

    @classmethod
    def untimed(cls, fetched: Bools) -> Self:
        """The state of a graph that knows only which of its nodes were fetched."""
        flags = fetched * np.uint8(Flag.FETCHED | Flag.TRIED | Flag.ANSWERED)
        return cls(flags, np.zeros(len(flags), np.uint8), np.full(len(flags), NO_TIME))

    def has(self, flag: Flag) -> Bools:
        return (self.flags & np.uint8(flag)).astype(bool)

    def take(self, which: Array) -> "FetchState":
        return FetchState(self.flags[which], self.tries[which], self.last_tried[which])
