"""What is known of the text of fetched pages, and how two texts compare.

Equal digests prove that two texts are the same. Sketches can only estimate, and a site's template makes all
its pages look alike, so they are compared on the hashes that are not part of the template.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, spans, spooled, to_numpy
from linkkit.urls.sketches import MIN_SHINGLES, NO_HASH, SKETCH_SIZE

NO_DIGEST = 0
# A shingle that more texts than this share belongs to the template. A page may have a few near copies.
_MOST_COPIES = 3
# With fewer texts than this, a domain's template cannot be told from the pages' own text.
_TEXTS_THAT_SHOW_A_TEMPLATE = 8
# A near copy shares this many hashes of its own text, and this many for each one that it does not share.
_MIN_SHARED, _SHARED_PER_UNSHARED = 4, 8
# Fewer unshared hashes than this may be the shingles in which the text meets the template.
_MIN_UNSHARED = 3
_BLOCK = 1 << 16


class Likeness(IntEnum):
    """How two pages' texts compare. From UNSURE on, they are known to differ."""

    UNKNOWN = 0
    """One text is unknown, or both pages have next to none."""
    SAME = 1
    NEAR_COPY = 2
    """They differ only in the template or in a few words, as a page and its print copy do."""
    UNSURE = 3
    """They differ, and the sketches do not show whether by much."""
    DIFFERENT = 4


@dataclass(frozen=True)
class Texts:
    """A row for each page whose newest fetch told of its text. The pages of a domain must all be here."""

    domains: Ints
    digests: Array
    """The uint64 digest of each page's text, or NO_DIGEST."""
    sketches: Array
    """A row of hashes for each page; all NO_HASH if it has no sketch."""
    shingles: Ints
    """The number of shingles in each text. It is -1 if unknown, as where a table gave the digest."""

    def take(self, rows: Ints, known: Bools) -> "Texts":
        """These rows. Those that are not `known` keep only their domains."""
        parts = (
            np.where(known[block, None], self.sketches[rows[block]], np.uint32(NO_HASH)).ravel()
            for block in spans(len(rows), _BLOCK)
        )
        sketches = spooled(parts, np.uint32).reshape(-1, SKETCH_SIZE)
        digests = np.where(known, self.digests[rows], np.uint64(NO_DIGEST))
        return Texts(self.domains[rows], digests, sketches, np.where(known, self.shingles[rows], -1))

    @cached_property
    def classes(self) -> Ints:
        """For each row, the first row of its domain with the same digest; itself if it has no digest."""
        classes = np.arange(len(self.digests))
        # Most digests occur once, and a plain sort finds the others much faster than a sort of rows would.
        ascending = np.sort(self.digests)
        repeated = ascending[~run_starts(ascending) & (ascending != NO_DIGEST)]
        rows = np.flatnonzero(to_numpy(pc.is_in(pa.array(self.digests), pa.array(repeated))))
        rows = rows[np.lexsort((self.digests[rows], self.domains[rows]))]
        starts = run_starts(self.domains[rows], self.digests[rows])
        classes[rows] = rows[starts][np.cumsum(starts) - 1]
        return classes

    def compare(self, first: Ints, second: Ints, one_way: Bools | bool = False) -> Array:
        """The `Likeness` of each pair of rows. Both rows of a pair are on one domain.

        Where `one_way` holds, the first is a near copy even if the second has more text besides.
        """
        likeness = np.full(len(first), Likeness.UNKNOWN, np.uint8)
        known = (self.digests[first] != NO_DIGEST) & (self.digests[second] != NO_DIGEST)
        equal = known & (self.digests[first] == self.digests[second])
        likeness[equal] = np.where(self.have_own_text(first[equal]), Likeness.SAME, Likeness.UNKNOWN)
        likeness[known & ~equal] = Likeness.DIFFERENT
        shingles = np.minimum(self.shingles[first], self.shingles[second])
        sketched = known & ~equal & (shingles >= MIN_SHINGLES)
        if sketched.any():
            one_way = np.broadcast_to(one_way, len(first))[sketched]
            likeness[sketched] = self._compare_sketches(first[sketched], second[sketched], one_way)
        return likeness

    def have_own_text(self, rows: Ints) -> Bools:
        """Whether each page has more than a little text of its own, besides the site's template."""
        shingles = self.shingles[rows]
        substantial = (shingles < 0) | (shingles >= MIN_SHINGLES)
        if not len(rows):
            return np.asarray(substantial)
        # A sketch can miss a little text in a large template. But a page that is only the template is
        # also about the shortest of its domain, and shorter than most.
        shortest, _, median = self._least_and_medians(self.shingles, self.domains[rows])
        short = (shingles >= MIN_SHINGLES) & (shingles < shortest + MIN_SHINGLES)
        short &= shingles <= median - MIN_SHINGLES
        if not short.any():
            return np.asarray(substantial)
        sampled = self.sketches[rows[short]] <= self._horizons(rows[short])
        own = sampled & (self._sharers(rows[short]) == 1)
        substantial[short] = own.sum(axis=1) * shingles[short] >= MIN_SHINGLES * np.maximum(
            sampled.sum(axis=1), 1
        )
        return np.asarray(substantial)

    def _compare_sketches(self, first: Ints, second: Ints, one_way: Bools) -> Array:
        likeness = np.empty(len(first), np.uint8)
        own = np.split(self._sharers(np.concatenate([first, second])) <= _MOST_COPIES, 2)
        text_counts = np.bincount(self.domains[self._distinct], minlength=self._domain_count)
        template_known = text_counts >= _TEXTS_THAT_SHOW_A_TEMPLATE
        horizons = self._horizons(first)
        for block in spans(len(first), _BLOCK):
            ours, theirs = self.sketches[first[block]], self.sketches[second[block]]
            # Each sketch holds all of its text's hashes up to its last, and says nothing of higher ones.
            limit = np.minimum(np.minimum(ours[:, -1:], theirs[:, -1:]), horizons[block])
            our_own, their_own = own[0][block] & (ours <= limit), own[1][block] & (theirs <= limit)
            shared = (our_own & (ours[:, :, None] == theirs[:, None, :]).any(axis=2)).sum(axis=1)
            unshared = our_own.sum(axis=1) - shared + (their_own.sum(axis=1) - shared) * ~one_way[block]
            near = shared >= np.maximum(_MIN_SHARED, _SHARED_PER_UNSHARED * unshared)
            likeness[block] = np.select(
                [
                    near & template_known[self.domains[first[block]]],
                    (unshared >= _MIN_UNSHARED) & (unshared > shared),
                ],
                [Likeness.NEAR_COPY, Likeness.DIFFERENT],
                Likeness.UNSURE,
            )
        return likeness

    def _sharers(self, rows: Ints) -> Ints:
        """For each hash in these rows' sketches, how many distinct texts of the domain have it in theirs."""
        wanted = pa.array(self._keys(rows).ravel()).dictionary_encode()
        others = self._distinct_on(self.domains[rows])
        counts = np.zeros(len(wanted.dictionary), np.int64)
        # Each block builds a hash table of the wanted keys, so it must not be smaller than they are.
        for block in spans(len(others), max(_BLOCK, len(rows))):
            places = pc.index_in(pa.array(self._keys(others[block]).ravel()), wanted.dictionary).drop_null()
            counts += np.bincount(to_numpy(places), minlength=len(counts))
        counts = counts[to_numpy(wanted.indices)]
        sketches = self.sketches[rows]
        return np.where(sketches == NO_HASH, len(self.digests) + _MOST_COPIES, counts.reshape(sketches.shape))

    def _horizons(self, rows: Ints) -> Ints:
        """For each row, the highest hash that most sketches of its domain reach.

        A short text's sketch goes higher, where the others cannot show which hashes are the template's.
        """
        return self._least_and_medians(self.sketches[:, -1], self.domains[rows])[1][:, None]

    def _least_and_medians(self, values: Ints, domains: Ints) -> tuple[Ints, Ints, Ints]:
        """For each of these domains, the least, lower median and upper median of its texts' 32-bit values."""
        rows = self._distinct_on(domains)
        rows = rows[self.shingles[rows] >= MIN_SHINGLES]
        keys = np.sort(self.domains[rows].astype(np.int64) << 32 | values[rows])
        starts, stops = (np.searchsorted(keys >> 32, domains, side) for side in ("left", "right"))
        ascending = np.append(keys % 2**32, 0)  # the spare entry is for a last domain with no such text
        return ascending[starts], ascending[(starts + stops - 1) // 2], ascending[(starts + stops) // 2]

    def _keys(self, rows: Ints) -> Ints:
        return np.asarray(self.domains[rows, None].astype(np.int64) << 32 | self.sketches[rows])

    def _distinct_on(self, domains: Ints) -> Ints:
        wanted = np.zeros(self._domain_count, bool)
        wanted[domains] = True
        return self._distinct[wanted[self.domains[self._distinct]]]

    @cached_property
    def _distinct(self) -> Ints:
        """One row for each distinct text of each domain."""
        return np.flatnonzero((self.classes == np.arange(len(self.digests))) & (self.digests != NO_DIGEST))

    @cached_property
    def _domain_count(self) -> int:
        return int(self.domains.max(initial=-1)) + 1
