"""What each fetch brought, and what each URL looks like before it is fetched."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit._runtime.groups import best_rows, group_ids, group_sizes, least_in_groups, packed
from linkkit.crawl.learner.evidence import Evidence
from linkkit.crawl.learner.prose import Prose
from linkkit.graph import Flag

LEAD_STEPS = 3
"""Content is credited to this many pages on the way to it, as a topic is to its forum and to the index."""
LISTED_PAGES = 3
"""A listing links to at least this many pages of content, which is more than a breadcrumb does."""
MANY_WHOLES, MOST_PARTS = 20, 8
"""Pages that have parts are many, and each has few, as with tickets. Tables are few, and have many rows."""
# Other forms of what a page shows. Any other answer that cannot be read, such as a PDF, is a document.
_DATA = r"json|[/+]xml$|csv|separated|calendar|diff|patch|javascript|css|zip$|tar$|^(image|audio|video|font)/"
_DOCUMENT = r"pdf|postscript|epub|word|document"


class Outcome(IntEnum):
    WASTED = 0
    UNDECIDED = 1
    """It showed what only one other URL had, so more like it may well show something unknown."""
    LEAD = 2
    """It led to content, or was the first to show prose that other pages have too."""
    CONTENT = 3


class Judgment(NamedTuple):
    """`outcomes` has an entry for each URL that was answered, and the others have one for every URL."""

    outcomes: Array
    is_variant: Bools
    """It names a page that the crawl held already, as a link to that page's history does."""
    is_plain: Bools
    """It shows no sign of being generated, so there cannot be many more like it."""
    is_stray: Bools
    """Only wasted fetches link to it, or variants that are no content."""
    continues_index: Bools
    """It may be the next page of a listing that has brought content."""
    continues_content: Bools
    """It may be the next page of a topic or an article."""


def judge(evidence: Evidence) -> Judgment:
    patterns, prose, count = evidence.patterns, Prose(evidence), len(evidence.fetches)
    is_page, is_titled = _are_distinct_pages(evidence), evidence.is_titled
    is_held = is_page & prose.are_substantial() & prose.are_original()
    is_named_page = is_page & (patterns.is_named & is_titled)[:count]
    originals, is_variant = _originals(evidence, is_held | is_named_page)

    # A file with the name of another is in another edition, unless only that file links to it, as to a copy.
    is_edition = patterns.is_html_file & (is_titled | (evidence.linkers != originals))
    is_plain = (
        patterns.is_named & ~patterns.is_combination & ~evidence.is_labelled & (~is_variant | is_edition)
    )

    # Thin pages are content if something lists them. Those that only lead to each other may never end.
    sources, targets = evidence.links
    is_listed = evidence.are_linked(
        is_plain[sources] | (patterns.shapes[sources] != patterns.shapes[targets])
    )
    is_listed &= ~patterns.is_combination & (is_titled | ~is_variant)
    is_new = _have_new_prose(evidence, prose, is_held, originals, is_variant[:count])
    is_content = is_page & is_new & (prose.are_substantial() | is_listed[:count])
    # A page that no indexable URL shows may be linked only as `?version=3`, so such fetches are leads.
    is_unheld = prose.are_mostly_from(evidence.state.has(Flag.NOINDEX)) & (is_titled & ~is_variant)[:count]
    is_lesser = prose.are_mostly_quoted() | is_unheld
    outcomes = _outcomes(evidence, is_page, is_content | is_unheld, is_lesser, originals)
    # A manual has many pages that differ in a few words, or only in their links.
    is_own_file = patterns.is_html_file & (patterns.qualifiers == 0) & (patterns.is_named | evidence.is_entry)
    is_own_file = is_own_file[:count] & ~prose.are_copies(originals[:count])
    outcomes[is_page & (is_plain[:count] | is_own_file)] = Outcome.CONTENT

    found = evidence.firsts[np.flatnonzero(is_content)]
    is_index = np.bincount(evidence.linkers[found], minlength=len(evidence)) >= LISTED_PAGES
    pages, next_pages = _links_to_next_pages(evidence)
    continues_index, continues_content = (
        np.bincount(next_pages[among[pages]], minlength=len(evidence)) > 0
        for among in (is_index, outcomes == Outcome.CONTENT)
    )
    # A topic's second page that came by another link first says nothing against other topics' second pages.
    own_pages = evidence.firsts[np.flatnonzero(is_page & is_variant[:count] & prose.are_substantial())]
    is_late = (
        (patterns.numbers == patterns.qualifiers)[:count]
        & ~is_page
        & np.isin(evidence.firsts[:count], own_pages)
    )
    outcomes[is_late] = np.maximum(outcomes[is_late], Outcome.UNDECIDED)

    is_trusted = outcomes > np.where(is_variant[:count], Outcome.LEAD, Outcome.WASTED)
    is_stray = ~evidence.are_linked(is_trusted[sources])
    return Judgment(outcomes, is_variant, is_plain, is_stray, continues_index, continues_content)


def _links_to_next_pages(evidence: Evidence) -> tuple[Ints, Ints]:
    """The sources and targets of the links whose ends differ only in a number."""
    patterns = evidence.patterns
    # A copy has no links of its own, so the URL that it was merged into stands for its linker.
    copies = np.flatnonzero(evidence.firsts != np.arange(len(evidence)))
    sources, targets = (
        np.append(evidence.links[0], evidence.firsts[copies]),
        np.append(evidence.links[1], copies),
    )
    words = patterns.qualifiers - patterns.numbers
    is_alike = np.where(
        patterns.ends_in_number[targets] & (patterns.numbers[targets] == 0),
        patterns.scripts[sources] == patterns.scripts[targets],
        patterns.paths[sources] == patterns.paths[targets],
    )
    is_alike &= words[sources] == words[targets]
    has_number = ((patterns.numbers > 0) | patterns.ends_in_number) & ~patterns.has_hash
    is_next = is_alike & has_number[targets]
    return sources[is_next], targets[is_next]


def _have_new_prose(
    evidence: Evidence, prose: Prose, is_held: Bools, originals: Ints, is_variant: Bools
) -> Bools:
    """The fetches that are not a part, a revision or a download of another page."""
    is_new = prose.are_original() & prose.are_original(beside=_wholes(evidence, is_held, originals))
    rows = np.flatnonzero(is_variant & ~is_new)
    # Revisions of one page quote each other. What cannot be read is a download, unless it is a document.
    is_download = evidence.state.has(Flag.NOT_PAGE) & prose.are_unread() & ~_have_type(evidence, _DOCUMENT)
    is_new &= ~(is_variant & (prose.are_mostly_quoted() | is_download))
    is_new[rows] = prose.are_sequels(rows, originals[rows], evidence.links)
    return is_new


def _are_distinct_pages(evidence: Evidence) -> Bools:
    """The fetches that gave a page or a document which may be indexed. Each node has one at most."""
    state, count = evidence.state, len(evidence.fetches)
    is_page = state.has(Flag.FETCHED) & ~state.has(Flag.GONE | Flag.REDIRECT | Flag.NOINDEX | Flag.REPEATED)
    is_data = state.has(Flag.NOT_PAGE) & _have_type(evidence, _DATA)
    rows = np.flatnonzero(is_page & ~is_data & (evidence.nodes[:count] >= 0))
    best = best_rows(evidence.firsts[rows], evidence.patterns.qualifiers[rows], count)
    return np.bincount(rows[best[best >= 0]], minlength=count) > 0


def _have_type(evidence: Evidence, pattern: str) -> Bools:
    types = evidence.prose["media_type"].combine_chunks().dictionary_encode()
    return to_numpy(pc.match_substring_regex(types.dictionary, pattern).take(types.indices).fill_null(False))


def _originals(evidence: Evidence, is_held: Bools) -> tuple[Ints, Bools]:
    """For each URL, the earliest held page whose subject it mentions; and which URLs are variants.

    A waiting URL is a variant too if one with fewer qualifiers is waiting for the same subject.
    """
    patterns, count, pages = evidence.patterns, len(evidence), np.flatnonzero(is_held)
    urls, subjects = np.arange(count), int(patterns.mentions.max()) + 1
    # What half of the held pages mention besides their own subjects is the name of a script.
    is_aside = np.isin(patterns.mentioners, pages) & (
        patterns.mentions != patterns.subjects[patterns.mentioners]
    )
    asides = np.bincount(patterns.mentions[is_aside], minlength=subjects)[patterns.subjects]
    is_script = 2 * asides >= np.bincount(evidence.domains[pages], minlength=count).clip(1)[evidence.domains]

    def least_mentioned(among: Ints, values: Ints) -> Ints:
        among = among[~is_script[among]]
        by_subject = least_in_groups(patterns.subjects[among], values[among], subjects, count)
        return least_in_groups(patterns.mentioners, by_subject[patterns.mentions], count, count)

    is_waiting = (urls >= len(is_held)) & ~evidence.have(Flag.NOFOLLOW_ONLY)
    originals = least_mentioned(pages, urls)
    fewest = least_mentioned(np.flatnonzero(is_waiting & evidence.is_titled), patterns.qualifiers)
    # A page's own URL is no variant of one of its revisions that happened to come first.
    is_later = (originals < urls) & (patterns.qualifiers.take(originals, mode="clip") <= patterns.qualifiers)
    return originals, is_later | (is_waiting & (fewest < patterns.qualifiers.clip(max=count)))


def _wholes(evidence: Evidence, is_held: Bools, originals: Ints) -> Ints:
    """For each fetch, the page that it may be a revision or a part of: its original or its first linker."""
    count, shapes = len(is_held), evidence.patterns.shapes
    own = np.arange(count)
    linkers = np.minimum(evidence.linkers[:count], own)
    is_whole = is_held & (np.bincount(shapes[:count], is_held)[shapes[:count]] >= MANY_WHOLES)
    is_part = is_whole[linkers] & (group_sizes(group_ids(evidence.linkers, shapes))[:count] <= MOST_PARTS)
    return np.select([originals[:count] < own, is_part], [originals[:count], linkers], own)


def _outcomes(
    evidence: Evidence, is_page: Bools, is_content: Bools, is_lesser: Bools, originals: Ints
) -> Array:
    """Content that `is_lesser` counts as a lead."""
    count, none, pages = len(is_page), len(evidence), np.flatnonzero(is_content)
    # Links lead to the first URL of a node, which may be a redirect or a copy of the one that is content.
    found = evidence.firsts[pages]
    outcomes = np.full(none + 1, Outcome.WASTED, np.uint8)
    outcomes[found] = Outcome.LEAD
    outcomes[pages] = np.where(is_lesser[pages], Outcome.LEAD, Outcome.CONTENT)
    found = found[~evidence.have(Flag.SEED | Flag.IN_SITEMAP)[found]]

    # Of the pages that linked to a URL before it was fetched, the one with the fewest qualifiers led to it.
    sources, targets = (ends[evidence.links[1] < count] for ends in evidence.links)
    earlier = np.flatnonzero(sources < targets)
    costs = packed(evidence.patterns.qualifiers[sources[earlier]], sources[earlier])
    leads = least_in_groups(targets[earlier], costs, none + 1, 1 << 62 | none).astype(np.int32)
    # A filter or a sort order only repeats its original, so it is no second way to those pages.
    others = (outcomes[sources] != Outcome.CONTENT) & (sources != leads[targets])
    others &= originals[sources] != leads[targets]
    seconds = least_in_groups(targets[others], sources[others], count, none)[found]
    listings = np.flatnonzero(is_page & (np.bincount(seconds, minlength=count)[:count] >= LISTED_PAGES))
    outcomes[listings] = np.maximum(outcomes[listings], Outcome.UNDECIDED)
    for _ in range(LEAD_STEPS):
        found = leads[found]
        outcomes[found] = np.maximum(outcomes[found], Outcome.LEAD)
    return outcomes[:count]
