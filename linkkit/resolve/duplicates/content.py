"""The rules on text and canonicals, applied to a crawl's pages by their ids."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources, tuning
from linkkit._runtime.arrays import Array, Bools, Ints, offsets_from, run_starts, to_numpy
from linkkit.graph import FetchState, Flag, Merge, Nodes
from linkkit.graph.adjacency import row_blocks
from linkkit.graph.tables import texts_table
from linkkit.resolve.duplicates.copies import Copies, join_canonicals, join_same_texts
from linkkit.resolve.duplicates.parameters import Evidence
from linkkit.resolve.duplicates.sketch_kernels import mark_first_occurrences
from linkkit.resolve.duplicates.texts import Texts
from linkkit.resolve.fetches import NO_PAGE, Fetches
from linkkit.resolve.history import History
from linkkit.resolve.outcomes import is_success
from linkkit.resolve.spill import filtered
from linkkit.resolve.steps import Steps
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, take_names
from linkkit.urls.sketches import NO_HASH, SKETCH_SIZE

_BLOCK = 1 << 15
_SECONDS_SAVED_PER_HASH = 2e-8


@dataclass(frozen=True)
class Content:
    """A row for each page whose newest fetch gave a digest or a canonical, in the order of pages."""

    facts: Fetches
    texts: Texts
    domain_names: pa.Array
    private_suffixes: bool

    @classmethod
    def of(cls, names: pa.Array, history: History, private_suffixes: bool) -> Self | None:
        """None if there is no such page."""
        facts = history.content
        stated = (facts.states("digest") | facts.states("canonical")) & history.is_page[facts.page]
        if not stated.any():
            return None
        facts = filtered(facts, stated)
        domains = Nodes("url", take_names(names, facts.page), private_suffixes).domains
        sketches = np.broadcast_to(np.uint32(NO_HASH), (len(facts), SKETCH_SIZE))
        if "sketch" in facts.arrays:
            sketches = np.ascontiguousarray(facts.sketch).view("<u4").reshape(sketches.shape)
            if (unsketched := facts.shingles < 0).any():
                sketches = np.where(unsketched[:, None], np.uint32(NO_HASH), sketches)
        return cls(
            facts, Texts(domains.ids, facts.digest, sketches, facts.shingles), domains.names, private_suffixes
        )

    def renumbered(self, new_ids: Ints) -> Self:
        return replace(self, facts=self.facts.renumbered(new_ids))

    def evidence(self, urls: pa.Array, state: FetchState) -> Evidence:
        """What parameters are learned from. `urls` and `state` have an entry for each page."""
        pages = self.facts.page
        fetched_at, changing = state.last_fetched[pages], state.changes[pages] > 0
        urls = take_names(urls, pages)
        stable, listed_at = self.facts.stable_digest, state.listed_at[pages]
        return Evidence(urls, self.texts, self.domain_names, stable, fetched_at, changing, listed_at)

    def copies(self, names: pa.Array, state: FetchState, owners: Ints, merged: Steps) -> Steps:
        """The steps from pages to their canonicals, and to the pages that have the same text.

        `owners` gives the page whose content each row is, now that spellings are merged, or NO_PAGE.
        `merged` leads to the ends of those merges and of redirects.
        """
        rows = np.flatnonzero((owners != NO_PAGE) & (merged.follow(owners) == owners))
        owners, canonicals = owners[rows], merged.follow(self.facts.canonical[rows])
        naming = np.flatnonzero((canonicals != NO_PAGE) & (canonicals != owners))
        naming = naming[_can_stand_for_others(state.take(canonicals[naming]))]
        naming = naming[self._domains_of(names.take(canonicals[naming])) == self.texts.domains[rows[naming]]]
        classes = self.texts.classes
        if not len(naming) and (classes == np.arange(len(classes))).all():
            return Steps.none()

        # A canonical whose text is unknown gets a row too: that of a page which names it, less the text.
        pages, firsts = np.unique(np.concatenate([owners, canonicals[naming]]), return_index=True)
        texts = self.texts.take(np.concatenate([rows, rows[naming]])[firsts], known=firsts < len(rows))
        named = np.full(len(pages), -1)
        for which in (np.flatnonzero(canonicals == owners), naming):
            named[np.searchsorted(pages, owners[which])] = np.searchsorted(pages, canonicals[which])
        copies = Copies(names, pages, texts, named, state.has(Flag.NOINDEX)[pages])

        by_canonical = pages[join_canonicals(copies)]
        by_text = pages[join_same_texts(copies, by_canonical == pages)]
        return Steps.combine(
            Steps.of(pages, by_canonical, Merge.CANONICAL).take(by_canonical != pages),
            Steps.of(pages, by_text, Merge.SAME_TEXT).take(by_text != pages),
        )

    def novelty(self, state: FetchState) -> pa.Table:
        """For each row, how much of its text was new to its domain, going by first fetch time and by URL."""
        texts = self.texts
        order = np.lexsort((state.first_fetched[self.facts.page], texts.domains))
        unseen = np.zeros(texts.sketches.shape, bool)

        def mark(rows: Ints) -> None:
            unseen[rows] = first_occurrences(texts.sketches[rows], texts.domains[rows])

        bounds = offsets_from(np.bincount(texts.domains))
        cuts = [0, *(bounds[block.stop] for block in row_blocks(bounds, _BLOCK))]
        if "sketch" in self.facts.arrays:
            resources.run_all(mark, (order[start:stop] for start, stop in pairwise(cuts)))
        share = unseen.sum(axis=1, dtype=np.float32) / np.clip(texts.shingles, 1, SKETCH_SIZE)
        new_text = np.where(texts.shingles >= 0, share * texts.shingles, np.nan)
        earliest = np.full(len(order), len(order))
        np.minimum.at(earliest, texts.classes[order], np.arange(len(order)))
        new_text[order[earliest[texts.classes[order]] < np.arange(len(order))]] = 0
        return texts_table(new_text, texts.shingles, texts.sketches, unseen)

    def _domains_of(self, urls: pa.Array) -> Ints:
        """The id of each URL's domain, or -1 if no row is on it."""
        hosts = hosts_of(urls, "url")
        ids = pc.index_in(domains_of(hosts.dictionary, self.private_suffixes), self.domain_names)
        return to_numpy(ids.fill_null(-1).take(hosts.indices))


def _can_stand_for_others(state: FetchState) -> Bools:
    """A canonical must be a page, or be yet to be tried."""
    is_there = state.has(Flag.FETCHED) | (state.has(Flag.ANSWERED) & is_success(state.status))
    return np.asarray(
        (is_there | ~state.has(Flag.TRIED)) & ~state.has(Flag.GONE | Flag.REDIRECT | Flag.NOT_PAGE)
    )


def first_occurrences(sketches: Array, domains: Ints) -> Bools:
    """Which hashes no earlier row of the same domain has. A domain's rows lie together."""
    first = np.zeros(sketches.size, bool)
    if tuning.kernel_pays(sketches.size * _SECONDS_SAVED_PER_HASH):
        bounds = np.append(np.flatnonzero(run_starts(domains)), len(domains)) * SKETCH_SIZE
        room = np.empty(4 * np.diff(bounds).max(initial=0), np.uint32)
        mark_first_occurrences(sketches.ravel(), bounds, first, room)
    else:
        keys = sketches.ravel().astype(np.uint64) << np.uint64(32) | np.arange(sketches.size, dtype=np.uint64)
        keys.sort()
        places = keys.astype(np.uint32)
        first[places[run_starts(keys >> np.uint64(32), domains[places // SKETCH_SIZE])]] = True
    return np.asarray(first.reshape(sketches.shape) & (sketches != NO_HASH))
