"""What is known of the text of fetched pages, and how two texts compare.

Only digests can show that two pages say the same, since a sketch misses a changed price or name. Sketches are
used to recognise one thing: a page that is another without its template, as a print copy is.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, spans, to_numpy
from linkkit._runtime.groups import numbered, packed, stable_order
from linkkit.graph import Nodes
from linkkit.graph.fetches import Fetches
from linkkit.resolve.history import History
from linkkit.urls.names import take_names
from linkkit.urls.near_copies import are_contained, overlap
from linkkit.urls.sketches import MIN_SHINGLES, NO_HASH, SKETCH_SIZE

NO_TEXT = -1
"""In place of a row, for a page that has not been fetched."""
MOST_COPIES = 4
"""A page may have this many URLs or versions. Text that more of them share is a template or a notice."""
# A template is longer than this, and the difference between two prices or names is shorter.
_SHORTEST_TEMPLATE = MIN_SHINGLES // 2
# Fewer hashes than this may be just the shingles in which a page's own text meets the template.
_TELLING_HASHES = 4
_BLOCK = 1 << 15
_FACTS = ("page", "canonical", "digest", "stable_digest", "prose_digest", "sketch", "shingles")


class Likeness(IntEnum):
    """How a page's text compares with another's. From UNSURE on, they must be taken to differ."""

    UNKNOWN = 0
    """One of the texts is unknown."""
    EMPTY = 1
    """They are the same, but there is next to nothing in them."""
    SAME = 2
    RESTAMPED = 3
    """They differ only in a few links, or in a printed time, counter or session id."""
    ABRIDGED = 4
    """The first is the second without its template."""
    UNSURE = 5
    """The first is shorter, and the sketches do not show whether it is abridged."""
    DIFFERENT = 6


@dataclass(frozen=True)
class Texts:
    """A row for each page whose newest fetch gave a digest or a canonical, in the order of pages."""

    facts: Fetches
    domains: Ints
    domain_names: pa.Array
    """The tenants of a host such as github.io are domains of their own here, whatever the graph's options."""

    @classmethod
    def of(cls, names: pa.Array, history: History) -> Self | None:
        """None if there is no such page."""
        facts = history.content
        stated = (facts.states("digest") | facts.states("canonical")) & history.is_page[facts.page]
        if not stated.any():
            return None
        facts = Fetches(**{name: facts.arrays[name] for name in filter(facts.gives, _FACTS)}).filtered(stated)
        domains = Nodes("url", take_names(names, facts.page), private_suffixes=True).domains
        return cls(facts, domains.ids, domains.names)

    def sketches(self, rows: Ints | slice) -> Array:
        """A row of hashes for each of these pages; all NO_HASH if it has no sketch."""
        hashes = np.ascontiguousarray(self.facts.sketch[rows]).view("<u4").reshape(-1, SKETCH_SIZE)
        is_missing = self.facts.shingles[rows] < 0
        return np.where(is_missing[:, None], np.uint32(NO_HASH), hashes) if is_missing.any() else hashes

    @cached_property
    def classes(self) -> Ints:
        """For each row, the first row of its domain with the same digest; itself if it has no digest."""
        digests = np.ascontiguousarray(self.facts.digest)
        # Most digests occur once, and a plain sort finds the others much faster than a sort of rows would.
        ascending = np.sort(digests[self.facts.states("digest")])
        rows = np.flatnonzero(to_numpy(pc.is_in(digests, pa.array(ascending[~run_starts(ascending)]))))
        rows = rows[np.lexsort((digests[rows], self.domains[rows]))]
        classes, starts = np.arange(len(digests)), run_starts(self.domains[rows], digests[rows])
        classes[rows] = rows[starts][np.cumsum(starts) - 1]
        return classes

    def wordings(self, rows: Ints) -> Ints:
        """A number that the rows with one text share, whatever time or id is printed in it."""
        stable = self.facts.stable_digest[rows]
        return numbered(np.where(stable != 0, stable, self.facts.digest[rows]))

    def are_known(self, rows: Ints) -> Bools:
        return np.asarray((rows != NO_TEXT) & self.facts.states("digest")[rows])

    def compare(self, first: Ints, second: Ints) -> Array:
        """The `Likeness` of each pair of rows. Both rows of a pair are on one domain."""
        likeness = np.full(len(first), Likeness.UNKNOWN, np.uint8)
        known = self.are_known(first) & self.are_known(second)
        equal = known & (self.classes[first] == self.classes[second])
        likeness[equal] = np.where(self.have_own_text(first[equal]), Likeness.SAME, Likeness.EMPTY)
        unequal = np.flatnonzero(known & ~equal)
        for block in spans(len(unequal), _BLOCK):
            some = unequal[block]
            likeness[some] = self._compare_unequal(first[some], second[some])
        return likeness

    def have_own_text(self, rows: Ints) -> Bools:
        """Whether each page has more than a little text of its own, besides the site's template."""
        shingles = self.facts.shingles[rows]
        found = (shingles < 0) | (shingles >= MIN_SHINGLES)
        # A page that is only the template is about the shortest of its domain, and a longer page has it all.
        others = self._distinct_on(rows[shingles >= MIN_SHINGLES])
        others = others[self.facts.shingles[others] >= MIN_SHINGLES]
        if len(others):
            keys = packed(self.domains[others], self.facts.shingles[others])
            others, keys = others[stable_order(keys)], np.sort(keys)
            starts = self.domains[rows].astype(np.int64) << 32
            enough = keys.take(np.searchsorted(keys, starts), mode="clip") + MIN_SHINGLES
            longer = others.take(np.searchsorted(keys, enough), mode="clip")
            short = found & (shingles >= 0) & (starts + shingles < enough)
            short &= (self.domains[longer] == self.domains[rows]) & (keys[-1] >= enough)
            found[short] = overlap(self.sketches(rows[short]), self.sketches(longer[short]))[1] > 0
        return np.asarray(found)

    def _compare_unequal(self, first: Ints, second: Ints) -> Array:
        def agree(name: str) -> Bools:
            digests = getattr(self.facts, name)
            return np.asarray((digests[first] == digests[second]) & self.facts.states(name)[first])

        likeness = np.full(len(first), Likeness.DIFFERENT, np.uint8)
        own, other = self.facts.shingles[first], self.facts.shingles[second]
        is_shorter = (own >= MIN_SHINGLES) & (own + _SHORTEST_TEMPLATE <= other)
        likeness[is_shorter] = self._compare_shorter(first[is_shorter], second[is_shorter])
        alike = np.flatnonzero(agree("stable_digest") | agree("prose_digest"))
        ours, theirs = self.sketches(first[alike]), self.sketches(second[alike])
        # Otherwise the links or the figures are the content, as in a list or a table.
        alike = alike[are_contained(ours, theirs) | are_contained(theirs, ours)]
        likeness[alike] = np.where(is_shorter[alike], Likeness.ABRIDGED, Likeness.RESTAMPED)
        return likeness

    def _compare_shorter(self, first: Ints, second: Ints) -> Array:
        """A template makes all pages look alike, so only the hashes that few texts have are compared."""
        ours, theirs = self.sketches(first), self.sketches(second)
        is_own = self._sharers(first) <= MOST_COPIES
        shared, lacking = overlap(ours, theirs, is_own)
        # With few texts, the template cannot be told from the pages' own text.
        texts = np.bincount(self.domains[self._distinct_on(first)])[self.domains[first]]
        is_clear = (shared >= _TELLING_HASHES) & (texts >= 2 * MOST_COPIES)
        otherwise = np.where(lacking >= _TELLING_HASHES, Likeness.DIFFERENT, Likeness.UNSURE)
        return np.where(is_clear & are_contained(ours, theirs, is_own), Likeness.ABRIDGED, otherwise)

    def _sharers(self, rows: Ints) -> Ints:
        """For each hash in these rows' sketches, how many distinct texts of the domain have it in theirs."""

        def keys(some: Ints) -> pa.Array:
            return pa.array(packed(self.domains[some, None], self.sketches(some)).ravel())

        wanted, others = keys(rows).dictionary_encode(), self._distinct_on(rows)
        counts = np.zeros(len(wanted.dictionary), np.int64)
        for block in spans(len(others), _BLOCK):
            places = pc.index_in(keys(others[block]), wanted.dictionary).drop_null()
            counts += np.bincount(to_numpy(places), minlength=len(counts))
        return counts[to_numpy(wanted.indices)].reshape(-1, SKETCH_SIZE)

    def _distinct_on(self, rows: Ints) -> Ints:
        """One row for each distinct text on the domains of these rows."""
        is_first = (self.classes == np.arange(len(self.classes))) & self.facts.states("digest")
        return np.flatnonzero(is_first & np.isin(self.domains, self.domains[rows], kind="table"))
