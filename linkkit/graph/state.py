"""What the crawl knows of each node, apart from its links."""

# ruff: noqa: RUF009 (the calls that declare columns return dataclass fields)

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from typing import Self

import numpy as np

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph.columns import Columns, column, least, total

NO_TIME = -(2**53)
"""This stands for a missing time. It is older than any real one, and safe to add durations to."""
NO_STATUS = -1
"""The input did not say. A status of 0, by contrast, says that there was no answer."""
DAY_MS = 86_400_000
NIGHTLY_MS = 20 * DAY_MS // 24
"""What is due every night is due after this long. It is under a day, since runs do not start on the dot."""
UNLINKED_MS = 30 * DAY_MS
"""How long a URL stays in the frontier after the last link to it has left its page."""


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
    PARTIAL = 8
    """It was fetched but cut short, so its links stand only until it has been fetched whole."""
    UNLINKED = 9
    """A link to it left its page. Compaction writes this when it drops that link."""
    SUMMARY = 10
    """Compaction's totals of the rows that it dropped. The time is that of the page's first fetch."""
    ANNOUNCED = 11
    """A page's head names it as a translation, or as the next or the previous page."""
    FEED = 12
    """A page's head names it as a feed."""
    IN_FEED = 13
    """It is an item of a feed."""
    UNREACHED = 14
    """The crawler was given it, and stopped before it got there."""
    DECLINED = 15
    """The crawler chose not to request it, as when it is out of the crawler's scope."""
    BLOCKED = 16
    """The crawler did not request it, because of a robots.txt."""


class Flag(IntFlag):
    FETCHED = 1
    TRIED = 2
    ANSWERED = 4
    """Some try ended in something other than a transient failure."""
    GONE = 8
    NOFOLLOW_ONLY = 16
    """It was never fetched, and only nofollow links reach it."""
    SEED = 32
    IN_SITEMAP = 64
    SITEMAP = 128
    """It is a sitemap itself."""
    NOINDEX = 256
    REDIRECT = 512
    """Its newest fetch is a redirect of any kind."""
    LOOP = 1024
    """It is on a cycle of redirects."""
    NOT_PAGE = 2048
    """Its newest fetch succeeded, and was something other than HTML."""
    UNCONFIRMED = 4096
    """Its last answer may have come from a host out of order, or was cut short, so it is tried again."""
    PENDING = 8192
    """Fetch lists must consider it even if it is no node: it never answered, or is unconfirmed."""
    SOFT_404 = 1 << 14
    """It is gone by the words of its page, although the server called that a success."""
    CHALLENGED = 1 << 15
    """Its last answer was a bot challenge, which has the status 403 here."""
    DECLINED = 1 << 16
    """Since any try of it, the crawler has chosen not to request it. That is no try and no failure."""
    BLOCKED = 1 << 17
    """It was declined because of a robots.txt."""
    ANNOUNCED = 1 << 18
    """A feed or a page's head names it. That makes it a node, but is no link."""
    FEED = 1 << 19
    """It is one of its site's main feeds, which are read again as sitemaps are."""
    REPEATED = 1 << 20
    """Its text is served at many unrelated URLs, so it may be a notice; it is checked again."""
    POSSIBLE_NOTICE = 1 << 21
    """Its text may be a notice, by the signs that `resolve.outages.possible_notices` names."""

    DECLARED = SEED | IN_SITEMAP | ANNOUNCED
    """Any of these makes a URL worth fetching though no link leads to it."""


# A group of pages has these flags only if all its pages do. It has any other flag if one of them does.
_FLAGS_OF_ALL = Flag.GONE | Flag.SOFT_404 | Flag.NOFOLLOW_ONLY | Flag.NOINDEX | Flag.REDIRECT | Flag.NOT_PAGE


@dataclass(frozen=True, eq=False, kw_only=True)
class FetchState(Columns):
    """One entry for each node. Times are milliseconds since the epoch.

    A column that has the name of a fact in `Fetches` is filled with each page's value of that fact.
    """

    flags: Array = column(np.uint32, merge=np.bitwise_or.at)
    tries: Ints = column(np.uint16, merge=total)
    """How often it has been tried in all."""
    last_tried: Ints = column(np.int64, NO_TIME)
    listed_at: Ints = column(np.int64, NO_TIME)
    """The time of the newest fetch list that it was on."""
    status: Ints = column(np.int16, NO_STATUS)
    """The HTTP status of the last try, or 0 if that had no answer."""
    failures: Ints = column(np.uint8)
    """How many of the last tries in a row were transient failures."""
    misses: Ints = column(np.uint8)
    """How many tries there were since the last success, counting redirects and 404s too."""
    retry_at: Ints = column(np.int64, NO_TIME)
    """The time before which its last answer asked not to be tried again, at most 30 days after that."""
    declined_at: Ints = column(np.int64, NO_TIME)
    """If it has the flag DECLINED, when the crawler last declined it."""
    first_fetched: Ints = column(np.int64, NO_TIME, least)
    last_fetched: Ints = column(np.int64, NO_TIME)
    """The time of the last successful fetch, which may have been a 304 or a revisit."""
    changed_at: Ints = column(np.int64, NO_TIME)
    """When it was last found new, changed, gone, moved or back. It has no time until it has been fetched."""
    modified_at: Ints = column(np.int64, NO_TIME)
    """The latest lastmod that any sitemap has given it."""
    unlinked_at: Ints = column(np.int64, NO_TIME)
    """If it was never tried, when a link to it last left its page."""

    # The change history, over the intervals between one successful fetch and the next.
    intervals: Ints = column(np.int32, merge=total)
    changes: Ints = column(np.int32, merge=total)
    """The intervals in which it changed."""
    changed_ms: Ints = column(np.int64, merge=total)
    """The length of those intervals together."""
    unchanged_ms: Ints = column(np.int64, merge=total)
    """The length of the other intervals together."""
    discoveries: Ints = column(np.int32, merge=total)
    """The intervals in which it gained a link."""

    @classmethod
    def untimed(cls, fetched: Bools) -> Self:
        """The state of a graph that knows only which of its nodes were fetched."""
        flags = fetched * np.uint32(Flag.FETCHED | Flag.TRIED | Flag.ANSWERED)
        return cls(flags=flags, tries=fetched.astype(np.uint16))

    def has(self, flag: Flag) -> Bools:
        return (self.flags & np.uint32(flag)).astype(bool)

    def with_flags(self, added: Mapping[Flag, Bools | Ints]) -> Self:
        """A copy in which some entries have each of these flags too."""
        flags = self.flags.copy()
        for flag, entries in added.items():
            flags[entries] |= np.uint32(flag)
        return replace(self, flags=flags)

    def have_just_changed(self) -> Bools:
        """Whether the last fetch found another text than the one before it."""
        return np.asarray((self.changes > 0) & (self.changed_at == self.last_fetched))

    def nights(self) -> Ints:
        """When the night of each last try began: the time of the fetch list that it answers, if one does.

        With no such list, a night is a day in UTC.
        """
        was_listed = (self.listed_at != NO_TIME) & (self.last_tried - self.listed_at < DAY_MS)
        return np.where(was_listed, self.listed_at, self.last_tried // DAY_MS * DAY_MS)

    def merged(self, groups: Ints, count: int) -> Self:
        """The state of each group of pages. Its status and failures are those of the page tried last."""
        inverted = replace(self, flags=self.flags ^ np.uint32(_FLAGS_OF_ALL))
        merged = Columns.merged(inverted, groups, count)
        columns = {"flags": merged.flags ^ np.uint32(_FLAGS_OF_ALL)}
        if names := self.arrays.keys() & {"status", "failures", "misses"}:
            last = self.last_tried == merged.last_tried[groups]
            newest = self.take(last)
            columns |= {name: newest.merged_column(name, groups[last], count) for name in names}
        return replace(merged, **columns)
