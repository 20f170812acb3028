"""How much of each page's prose no other page of its domain has, estimated from sketches."""

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit._runtime.groups import first_rows, group_ids, group_sizes, numbered, packed
from linkkit.crawl.learner.evidence import Evidence
from linkkit.graph import Flag
from linkkit.urls.sketches import MIN_SHINGLES, NO_HASH, PROSE_SKETCH_SIZE, SKETCH_SIZE

TEMPLATE_PAGES, TEMPLATE_SHARE = 3, 1 / 3
"""What so many pages of a domain or of a shape have, and so large a share of them, is their template."""
SEQUEL_SHARE = 1 / 3
"""A page's next page owns this share of its sketch, even if longer pages have shown all its prose."""


class Prose:
    """A row for each URL that was answered. The matrices have a column for each hash of its sketch.

    Of the pages that have a shingle, it belongs to one that may be indexed, then to one that is linked by a
    title, then to the one with the fewest qualifiers, then to one whose URL is not numbered, and then to the
    oldest. So a page keeps the text that its variants and listings repeat.
    """

    def __init__(self, evidence: Evidence) -> None:
        fetched, table, count = evidence.graph.fetched, evidence.prose, len(evidence.fetches)
        self._domains, shingles = evidence.domains[:count], to_numpy(table["shingles"].fill_null(-1)).copy()
        self._sketches = np.full((count, PROSE_SKETCH_SIZE), NO_HASH, np.uint32)
        known = to_numpy(pc.list_flatten(table["sketch"].filter(shingles >= 0)))
        self._sketches[shingles >= 0] = known.reshape(-1, PROSE_SKETCH_SIZE)
        # Where a store has no sketch of a page's prose, the smaller one of its whole text stands in.
        self._sizes = np.where(shingles < 0, SKETCH_SIZE, PROSE_SKETCH_SIZE)
        if len(rows := np.flatnonzero((shingles < 0) & (fetched.shingles[evidence.fetches] >= 0))):
            self._sketches[rows, :SKETCH_SIZE] = fetched.sketches[evidence.fetches[rows]]
            shingles[rows] = fetched.shingles[evidence.fetches[rows]]
        self._shingles = shingles
        self._owners, self._is_shared = self._compare(evidence)
        self._is_own = self._owners == np.arange(count, dtype=np.int32)[:, None]
        self._own, self._is_repeated = _count(self._is_own), self._is_shared & ~self._is_own
        self._owned = self._own + _count(self._is_repeated)

    def are_unread(self) -> Bools:
        return np.asarray(self._shingles < 0)

    def are_substantial(self) -> Bools:
        """Which pages have more than a line or so of their own. One that cannot be read may have."""
        own_shingles = self._own * np.maximum(self._shingles / self._sizes, 1)
        return np.asarray((own_shingles >= MIN_SHINGLES) | self.are_unread())

    def are_original(self, beside: Ints | slice = slice(None)) -> Bools:
        """Which pages own most of their prose. Each may be given the row of a page that it might repeat.

        A short page's sketch reaches hashes that a long page's has no room for, so a part of a page would
        look new. Only the hashes count that fit in the sketches of that page and of the domain's usual one.
        """
        logs, pages = np.log(np.maximum(self._shingles, 1)), np.bincount(self._domains, self._shingles > 0)
        usual = (np.bincount(self._domains, logs) / np.maximum(pages, 1))[self._domains]
        reach = NO_HASH * self._sizes / np.exp(np.maximum(usual, logs[beside]))
        fits = self._sketches <= reach[:, None]
        is_mostly_own = _count(self._is_own & fits) >= _count(self._is_repeated & fits)
        return np.asarray(((self._own > 0) & is_mostly_own) | self.are_unread())

    def are_sequels(self, rows: Ints, originals: Ints, links: tuple[Ints, Ints]) -> Bools:
        """Which of these variants continue their originals, as a topic's second page does.

        Its posts may be in a list of a member's posts too. But a revision repeats its original, and the
        second page of a listing repeats the pages of content that it links to.
        """
        is_sequel = self._own[rows] >= SEQUEL_SHARE * PROSE_SKETCH_SIZE
        rows, originals = rows[is_sequel], originals[is_sequel]
        is_link = np.isin(links[0], rows) & np.isin(links[1], np.flatnonzero(~self.are_mostly_quoted()))
        related = np.append(packed(links[0][is_link], links[1][is_link]), packed(rows, originals))
        is_related = np.isin(rows[:, None] << 32 | self._owners[rows], related, kind="sort")
        repeats = _count(self._is_repeated[rows] & is_related)
        is_sequel[is_sequel] = repeats <= SEQUEL_SHARE * _count(self._is_repeated[rows])
        return np.asarray(is_sequel)

    def are_copies(self, originals: Ints) -> Bools:
        """The pages that have half or more of their prose from these, which have an entry for each page."""
        repeats = _count(self._is_repeated & (self._owners == originals[:, None]))
        return np.asarray(2 * repeats >= self._owned.clip(1))

    def are_mostly_from(self, among: Bools) -> Bools:
        """The pages with more than a line of prose, most of which belongs to these pages."""
        counts = _count(np.append(among, False).take(self._owners))
        return np.asarray((counts >= MIN_SHINGLES) & (2 * counts > self._owned))

    def are_mostly_quoted(self) -> Bools:
        """The pages whose own prose others mostly have too, as a listing's entries have once they come."""
        return np.asarray(2 * _count(self._is_own & self._is_shared) > self._own)

    def _compare(self, evidence: Evidence) -> tuple[Ints, Bools]:
        """The owner of each hash, and whether several pages have it. A template's hashes have neither."""
        patterns, pages = evidence.patterns, np.flatnonzero(self._shingles > 0)
        is_noindex, is_labelled = evidence.state.has(Flag.NOINDEX), evidence.is_labelled
        claims = (patterns.is_numbered, patterns.qualifiers, is_labelled, is_noindex, self._domains)
        pages = pages[np.lexsort([claim[pages] for claim in claims])]
        hashes = self._sketches[pages]
        shingles = numbered(packed(self._domains[pages, None], hashes).ravel())
        sharers = group_sizes(shingles).reshape(hashes.shape) * (hashes != NO_HASH)
        owners, is_shared = np.full(self._sketches.shape, -1, np.int32), np.zeros(self._sketches.shape, bool)
        owners[pages] = np.where(sharers == 1, pages.astype(np.int32)[:, None], -1)

        def template_pages(groups: Ints) -> Ints:
            sizes = group_sizes(groups[pages])
            return np.asarray(np.maximum(TEMPLATE_PAGES, np.ceil(TEMPLATE_SHARE * sizes)), np.int32)

        slots = np.flatnonzero((sharers > 1) & (sharers < template_pages(evidence.domains)[:, None]))
        places, columns = np.divmod(slots, PROSE_SKETCH_SIZE)
        rows, shared = pages[places], group_ids(shingles[slots])
        firsts = rows[first_rows(shared)][shared]
        kept = group_sizes(group_ids(shared, patterns.shapes[rows])) < template_pages(patterns.shapes)[places]
        owners[rows[kept], columns[kept]], is_shared[rows[kept], columns[kept]] = firsts[kept], True
        return owners, is_shared


def _count(hashes: Bools) -> Ints:
    """`hashes.sum(axis=1)`, which is quicker once each page's marks are the bits of one number."""
    return np.bitwise_count(np.packbits(hashes).view(np.uint64)).astype(np.int64)
