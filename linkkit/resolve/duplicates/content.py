"""The rules on text and canonicals, applied to a crawl's pages by their ids."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, offsets_from, places_in, to_numpy
from linkkit._runtime.groups import greatest_in_groups, group_sizes, stable_order, without_repeats
from linkkit.crawl.answers import is_success
from linkkit.graph import NO_TIME, FetchState, Flag, Merge, Nodes
from linkkit.graph.adjacency import row_blocks
from linkkit.graph.fetches import NO_PAGE, Fetches
from linkkit.graph.state import DAY_MS
from linkkit.resolve.duplicates.copies import Copies, join_canonicals, join_same_texts
from linkkit.resolve.duplicates.parameters import Evidence
from linkkit.resolve.duplicates.texts import MOST_COPIES, NO_TEXT, Texts
from linkkit.resolve.history import History
from linkkit.resolve.spill import filtered
from linkkit.resolve.steps import Steps
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, take_names
from linkkit.urls.sketches import SKETCH_SIZE
from linkkit.urls.spelling import Spelling

_FACTS = ("page", "canonical", "digest", "stable_digest", "prose_digest", "sketch", "shingles")
_BLOCK, _BYTES_PER_ROW = 1 << 15, 1 << 10


@dataclass(frozen=True)
class Content:
    """A row for each page whose newest fetch gave a digest or a canonical, in the order of pages."""

    texts: Texts
    domain_names: pa.Array
    """The tenants of a host such as github.io are domains of their own here, whatever the graph's options."""

    @classmethod
    def of(cls, names: pa.Array, history: History) -> Self | None:
        """None if there is no such page."""
        facts = history.content
        stated = (facts.states("digest") | facts.states("canonical")) & history.is_page[facts.page]
        if not stated.any():
            return None
        facts = filtered(
            Fetches(**{name: facts.arrays[name] for name in facts.arrays.keys() & _FACTS}), stated
        )
        domains = Nodes("url", take_names(names, facts.page), private_suffixes=True).domains
        return cls(Texts(facts, domains.ids), domains.names)

    @property
    def facts(self) -> Fetches:
        return self.texts.facts

    def renumbered(self, new_ids: Ints) -> Self:
        return replace(self, texts=replace(self.texts, facts=self.facts.renumbered(new_ids)))

    def evidence(self, names: pa.Array, state: FetchState, spelling: Spelling) -> Iterator[Evidence]:
        """What parameters are learned from, in pieces of whole domains that fit the budget."""
        rows = np.flatnonzero(self.facts.states("digest"))
        for piece in self._pieces(rows[stable_order(self.texts.domains[rows])]):
            urls = names.take(pages := self.facts.page[piece])
            yield Evidence(spelling.changes(urls).applied_to(urls), state.take(pages), piece, self.texts)

    def copies(self, names: pa.Array, state: FetchState, owners: Ints, merged: Steps) -> tuple[Steps, Array]:
        """The steps from pages to their canonicals, and to the pages that have the same text.

        Also each page's flags, now that it is known in how many unrelated places its text is served.

        `owners` gives the page whose content each row is, now that spellings are merged, or NO_PAGE.
        `merged` leads to the ends of those merges and of redirects.
        """
        rows = np.flatnonzero((owners != NO_PAGE) & (merged.follow(owners) == owners))
        shared = owners[rows[group_sizes(self.texts.classes)[rows] > 1]]
        owners, canonicals = owners[rows], merged.follow(self.facts.canonical[rows])
        naming = np.flatnonzero((canonicals != NO_PAGE) & (canonicals != owners))
        naming = naming[_can_stand_for_others(state.take(canonicals[naming]))]
        naming = naming[self._domains_of(names.take(canonicals[naming])) == self.texts.domains[rows[naming]]]
        classes = self.texts.classes[rows]
        # Most pages name no other and share their text with none, and need no further look.
        pages = np.unique(np.r_[owners[group_sizes(classes) > 1], owners[naming], canonicals[naming]])

        text_rows, named = np.full(len(pages), NO_TEXT), np.full(len(pages), -1)
        chosen = np.flatnonzero(np.isin(owners, pages))
        text_rows[np.searchsorted(pages, owners[chosen])] = rows[chosen]
        for which in (chosen[canonicals[chosen] == owners[chosen]], naming):
            named[np.searchsorted(pages, owners[which])] = np.searchsorted(pages, canonicals[which])
        noindex = state.take(pages).has(Flag.NOINDEX)
        copies = Copies(take_names(names, pages), self.texts, text_rows, named, noindex)

        by_canonical = pages[join_canonicals(copies)]
        by_text = pages[join_same_texts(copies, by_canonical == pages)]
        steps = Steps.combine(
            Steps.of(pages, by_canonical, Merge.CANONICAL).take(by_canonical != pages),
            Steps.of(pages, by_text, Merge.SAME_TEXT).take(by_text != pages),
        )
        is_named = np.isin(pages, by_canonical[by_canonical != pages])
        is_node = (by_canonical == pages) & (by_text == pages)
        is_repeated = is_node & ~is_named & (copies.places > MOST_COPIES)
        # A few copies that name their canonical are to be believed, but a notice may name one too.
        own, domains = state.take(pages), self.texts.domains[text_rows]
        is_everywhere = is_node & (copies.places > MOST_COPIES)
        is_doubted = is_everywhere | is_node & ~is_named & (copies.places > 1) & own.has(Flag.POSSIBLE_NOTICE)
        changed_at = self._latest(state.changed_at, state.changes[self.facts.page] > 0)[domains]
        is_doubted &= ~_are_left_to_others(copies, is_repeated, own, changed_at)
        is_unconfirmed = np.isin(copies.classes, copies.classes[~self._confirmed(state, own, domains)])
        is_urgent = is_doubted & (is_everywhere | is_unconfirmed)

        # Related URLs have a text in common as a matter of course, so that is no sign of a notice.
        flags, cleared = state.flags.copy(), np.setdiff1d(shared, pages[is_doubted])
        flags[cleared[~state.take(cleared).have_just_changed()]] &= ~np.uint32(Flag.POSSIBLE_NOTICE)
        flags[pages[is_urgent]] |= np.uint32(Flag.UNCONFIRMED)
        flags[pages[is_repeated & copies.have_own_text]] |= np.uint32(Flag.REPEATED)
        return steps, flags

    def table(self) -> pa.Table:
        """The table `texts`, with the `page` of each row."""
        sketches = pa.FixedSizeListArray.from_arrays(self.texts.sketches(slice(None)).ravel(), SKETCH_SIZE)
        shingles = np.ascontiguousarray(self.facts.shingles)
        return pa.table({"page": self.facts.page, "shingles": shingles, "sketch": sketches})

    def _confirmed(self, state: FetchState, own: FetchState, domains: Ints) -> Bools:
        """Which of some pages have kept their text over a refetch, while their site served other texts."""
        served_at = self._latest(state.last_fetched, ~state.has(Flag.POSSIBLE_NOTICE)[self.facts.page])
        since = np.minimum(own.nights(), own.changed_at + DAY_MS)
        return np.asarray((own.last_fetched > own.changed_at) & (served_at[domains] >= since))

    def _latest(self, times: Ints, rows: Bools) -> Ints:
        """For each domain, the latest of the times of these rows' pages."""
        domains, pages = self.texts.domains[rows], self.facts.page[rows]
        return greatest_in_groups(domains, times[pages], len(self.domain_names), NO_TIME)

    def _pieces(self, rows: Ints) -> Iterator[Ints]:
        """Rows that are in order of their domains, cut between domains."""
        bounds = offsets_from(np.bincount(self.texts.domains[rows]))
        size = min(_BLOCK, resources.Share.BATCH.holds(_BYTES_PER_ROW, per_thread=True))
        return (rows[bounds[block.start] : bounds[block.stop]] for block in row_blocks(bounds, size))

    def _domains_of(self, urls: pa.Array) -> Ints:
        """The id of each URL's domain, or -1 if no row is on it."""
        hosts = hosts_of(urls, "url")
        ids = places_in(domains_of(hosts.dictionary, private_suffixes=True), self.domain_names)
        return np.asarray(ids[to_numpy(hosts.indices)])


def _are_left_to_others(copies: Copies, is_repeated: Bools, state: FetchState, changed_at: Ints) -> Bools:
    """The pages with a repeated text that need no watching, as one of them is watched for all.

    That is enough if the text does not look like a notice, or has outlasted a refetch like a login form.
    The others follow when their site has changed: first those that were refetched, and then the rest.
    """
    is_steady = is_repeated & (state.intervals > state.changes)
    is_lasting = np.isin(copies.classes, copies.classes[is_steady])
    is_left = is_repeated & is_lasting
    # The first to be fetched may be the text's real page, so the newest is watched.
    able = np.flatnonzero(np.where(is_lasting, is_steady, is_repeated & ~state.has(Flag.POSSIBLE_NOTICE)))
    able = able[np.argsort(-state.first_fetched[able], kind="stable")]
    is_left[able] = changed_at[able] <= state.last_fetched[able]
    is_left[able[without_repeats(copies.classes[able])]] = False
    return np.asarray(is_left)


def _can_stand_for_others(state: FetchState) -> Bools:
    """A canonical must be a page, or be yet to be tried."""
    is_there = state.has(Flag.FETCHED) | (state.has(Flag.ANSWERED) & is_success(state.status))
    return np.asarray(
        (is_there | ~state.has(Flag.TRIED)) & ~state.has(Flag.GONE | Flag.REDIRECT | Flag.NOT_PAGE)
    )
