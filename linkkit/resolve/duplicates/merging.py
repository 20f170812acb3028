"""Merging a crawl's copies, and flagging a text that is served at so many URLs that it may be a notice."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy
from linkkit._runtime.groups import greatest_in_groups, group_sizes, without_repeats
from linkkit.crawl.answers import is_success
from linkkit.graph import NO_TIME, FetchState, Flag, Merge
from linkkit.graph.fetches import NO_PAGE
from linkkit.graph.state import DAY_MS
from linkkit.resolve.duplicates.copies import Copies, join_canonicals, join_same_texts
from linkkit.resolve.duplicates.spellings import Merges
from linkkit.resolve.duplicates.texts import MOST_COPIES, NO_TEXT, Texts
from linkkit.resolve.steps import Steps
from linkkit.urls.domains import domains_of
from linkkit.urls.mirrors import without_scheme_and_www
from linkkit.urls.names import hosts_of, take_names
from linkkit.urls.parameters import Parameters, are_tokens


def merge_copies(names: pa.Array, merges: Merges) -> Merges:
    """Add the steps from pages to their canonicals, and to the pages that have the same text."""
    if (texts := merges.texts) is None or merges.spelling is None:
        return merges
    # A row is the content of its clean spelling, unless that is a redirect or another row stands for it.
    state, merged, owners = merges.state, merges.steps.to_ends(), merges.stand_ins.follow(texts.facts.page)
    rows = np.flatnonzero((owners != NO_PAGE) & (merged.follow(owners) == owners))
    shared = owners[rows[group_sizes(texts.classes)[rows] > 1]]
    pages, copies = _possible_copies(names, state, texts, rows, owners[rows], merged)

    by_canonical = pages[join_canonicals(copies)]
    by_text = pages[join_same_texts(copies, by_canonical == pages)]
    steps = Steps.combine(
        Steps.of(pages, by_canonical, Merge.CANONICAL).take(by_canonical != pages),
        Steps.of(pages, by_text, Merge.SAME_TEXT).take(by_text != pages),
    )
    is_named = np.isin(pages, by_canonical[by_canonical != pages])
    is_node = (by_canonical == pages) & (by_text == pages)
    state = _credit_mirrors(names, _with_doubts(state, pages, copies, shared, is_node, is_named), steps)
    is_page = merges.is_page.copy()
    is_page[steps.targets] = True
    return replace(merges, steps=Steps.combine(merges.steps, steps), state=state, is_page=is_page)


def _possible_copies(
    names: pa.Array, state: FetchState, texts: Texts, rows: Ints, owners: Ints, merged: Steps
) -> tuple[Ints, Copies]:
    """The pages that name a canonical, are named as one or share a text. Most do none of these."""
    canonicals = merged.follow(texts.facts.canonical[rows])
    naming = np.flatnonzero((canonicals != NO_PAGE) & (canonicals != owners))
    naming = naming[_can_stand_for_others(state.take(canonicals[naming]))]
    hosts = hosts_of(names.take(canonicals[naming]), "url")
    domains = places_in(domains_of(hosts.dictionary, private_suffixes=True), texts.domain_names)
    naming = naming[domains[to_numpy(hosts.indices)] == texts.domains[rows[naming]]]
    pages = np.unique(np.r_[owners[group_sizes(texts.classes[rows]) > 1], owners[naming], canonicals[naming]])

    text_rows, named = np.full(len(pages), NO_TEXT), np.full(len(pages), -1)
    chosen = np.flatnonzero(np.isin(owners, pages))
    text_rows[np.searchsorted(pages, owners[chosen])] = rows[chosen]
    for which in (chosen[canonicals[chosen] == owners[chosen]], naming):
        named[np.searchsorted(pages, owners[which])] = np.searchsorted(pages, canonicals[which])
    return pages, Copies(take_names(names, pages), texts, text_rows, named, state.has(Flag.NOINDEX)[pages])


def _with_doubts(
    state: FetchState, pages: Ints, copies: Copies, shared: Ints, is_node: Bools, is_named: Bools
) -> FetchState:
    """The state, now that it is known in how many unrelated places each of the `shared` texts is served."""
    texts, own, own_domains = copies.texts, state.take(pages), copies.texts.domains[copies.text_rows]

    def latest_on_domain(times: Ints, among: Bools) -> Ints:
        rows = np.flatnonzero(among[texts.facts.page])
        domains, times = texts.domains[rows], times[texts.facts.page[rows]]
        return greatest_in_groups(domains, times, len(texts.domain_names), NO_TIME)[own_domains]

    is_everywhere = is_node & (copies.places > MOST_COPIES)
    is_repeated = is_everywhere & ~is_named
    # A few copies that name their canonical are to be believed, but a notice may name one too.
    is_doubted = is_everywhere | is_node & ~is_named & (copies.places > 1) & own.has(Flag.POSSIBLE_NOTICE)
    changed_at = latest_on_domain(state.changed_at, state.changes > 0)
    is_doubted &= ~_are_left_to_others(copies, is_repeated, own, changed_at)
    # A text is confirmed once it has outlasted a refetch, while its site served other texts.
    served_at = latest_on_domain(state.last_fetched, ~state.has(Flag.POSSIBLE_NOTICE))
    since = np.minimum(own.nights(), own.changed_at + DAY_MS)
    is_confirmed = (own.last_fetched > own.changed_at) & (served_at >= since)
    is_urgent = is_doubted & (is_everywhere | np.isin(copies.classes, copies.classes[~is_confirmed]))

    # Related URLs have a text in common as a matter of course, so that is no sign of a notice.
    cleared = np.setdiff1d(shared, pages[is_doubted])
    repeated = pages[is_repeated & copies.have_own_text]
    state = state.with_flags({Flag.UNCONFIRMED: pages[is_urgent], Flag.REPEATED: repeated})
    state.flags[cleared[~state.take(cleared).have_just_changed()]] &= ~np.uint32(Flag.POSSIBLE_NOTICE)
    return state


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
    return (is_there | ~state.has(Flag.TRIED)) & ~state.has(Flag.GONE | Flag.REDIRECT | Flag.NOT_PAGE)


def _credit_mirrors(names: pa.Array, state: FetchState, copies: Steps) -> FetchState:
    """Count a page's fetch for its untried canonical, if they differ only in scheme, `www` or a session id.

    Any other canonical is fetched, since it may turn out to have another text.
    """

    def essence(pages: Ints) -> pa.Array:
        parts = Parameters.of(names.take(pages))
        return without_scheme_and_www(parts.without(are_tokens(parts.names, parts.values)))

    copies = copies.take(~state.has(Flag.TRIED)[copies.targets])
    copies = copies.take(to_numpy(pc.equal(essence(copies.sources), essence(copies.targets))))
    canonicals, groups = np.unique(copies.targets, return_inverse=True)
    credited = state.take(copies.sources).merged(groups, len(canonicals))
    flags = credited.flags | state.flags[canonicals] & np.uint32(Flag.DECLARED)
    modified_at = np.maximum(credited.modified_at, state.modified_at[canonicals])
    return state.with_rows(canonicals, credited.updated(flags=flags, modified_at=modified_at))
