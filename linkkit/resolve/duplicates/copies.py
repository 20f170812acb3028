"""Pages that are copies of others: those that name a canonical, and those with the same text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, places_in, run_starts, to_numpy
from linkkit._runtime.groups import distinct_in_groups, group_ids, group_sizes
from linkkit.resolve.duplicates.texts import MOST_COPIES, NO_TEXT, Likeness, Texts
from linkkit.resolve.steps import chain_ends
from linkkit.urls.mirrors import without_scheme_and_www
from linkkit.urls.names import matches

_HOME = r"^https?://[^/]*/(?:(?:index|default|home)(?:\.\w+)?)?$"
_TOP_FOLDER = r"^([^/]*/(?:[^/?]*/)?)"
_FILE = r"^https?://[^/]*[^?]*?/([^/?]*)/?(?:\?|$)"
_INDEX_FILE = r"^([^/]*/|[^?]*?)/?(?:\bindex\.\w+)?$"


@dataclass(frozen=True)
class Copies:
    """Fetched pages that may be copies, and the pages that their canonicals name, in node order."""

    urls: pa.Array
    texts: Texts
    text_rows: Ints
    """Each page's row in `texts`, or NO_TEXT."""
    canonicals: Ints
    """The page on the same domain that each names as its canonical, or -1."""
    noindex: Bools

    def compare(self, first: Ints, second: Ints) -> Array:
        return self.texts.compare(self.text_rows[first], self.text_rows[second])

    @cached_property
    def classes(self) -> Ints:
        """A number that the pages with one text share, or NO_TEXT."""
        return np.where(self.texts.are_known(self.text_rows), self.texts.classes[self.text_rows], NO_TEXT)

    @cached_property
    def have_own_text(self) -> Bools:
        found: Bools = self.classes != NO_TEXT
        found[found] = self.texts.have_own_text(self.classes[found])
        return found

    @cached_property
    def places(self) -> Ints:
        """For each page, in how many unrelated places its text is served. A notice is served in many."""
        rows = np.flatnonzero((group_sizes(self.classes + 1) > 1) & (self.classes != NO_TEXT))
        classes, urls = self.classes[rows], without_scheme_and_www(self.urls.take(rows))
        # Where many texts repeat in one way, that way makes copies. It may be one more parameter, as in a
        # forum's ?post=7, or a folder such as /de/, whose files have the names of those in /en/.
        parents = places_in(pc.replace_substring_regex(urls, r"[?&][^&]*$", ""), urls)
        parameters = _ids(pc.replace_substring_regex(urls, r"/[^?]*|=[^&]*", ""))
        is_permalink = (parents >= 0) & (classes[parents] == classes)
        is_permalink &= distinct_in_groups(parameters, classes) > MOST_COPIES
        urls = urls.take(np.where(is_permalink, parents, np.arange(len(rows))))
        urls = pc.replace_substring_regex(urls, _INDEX_FILE, r"\1")
        is_mirror = distinct_in_groups(_ids(urls, _TOP_FOLDER), classes) > MOST_COPIES
        file_names = _ids(urls, r"^[^?]*/(.*)")
        places = np.ones(len(self.classes), np.int64)
        places[rows] = distinct_in_groups(classes, np.where(is_mirror, file_names + len(rows), _ids(urls)))
        return places


def join_canonicals(pages: Copies) -> Ints:
    """The page that each joins for its canonical; itself if none."""
    joined = np.arange(len(pages.urls))
    sources = np.flatnonzero((pages.canonicals >= 0) & (pages.canonicals != joined))
    targets = pages.canonicals[sources]
    likeness = pages.compare(sources, targets)
    trusted = (likeness < Likeness.UNSURE) & ~_are_mistaken(pages, sources, targets, likeness)
    sources, targets = sources[trusted], targets[trusted]

    ends = _ends(sources, targets, pages)
    sources, ends = sources[sources != ends], ends[sources != ends]
    # A chain can pass through a page of unknown text, so compare each page with the end too.
    likeness = pages.compare(sources, ends)
    # Pages that are not shown to be the same as their end must agree with one another. If they do not, they
    # are its variants, such as a product's colours.
    rivals = np.flatnonzero(np.isin(likeness, (Likeness.UNKNOWN, Likeness.ABRIDGED)))
    rivals = rivals[pages.texts.are_known(pages.text_rows[sources[rivals]])]
    rivals = rivals[np.argsort(ends[rivals], kind="stable")]
    pairs = np.flatnonzero(~run_starts(ends[rivals]))
    some, others = sources[rivals[pairs - 1]], sources[rivals[pairs]]
    disputed = np.minimum(pages.compare(some, others), pages.compare(others, some)) >= Likeness.UNSURE
    differing = likeness >= Likeness.UNSURE
    differing[rivals] = np.isin(ends[rivals], ends[rivals[pairs[disputed]]])
    joined[sources[~differing]] = ends[~differing]
    return joined


def join_same_texts(pages: Copies, among: Bools) -> Ints:
    """The page that each of some joins for having the same text; itself if none."""
    joined = np.arange(len(pages.urls))
    rows = np.flatnonzero(among & pages.have_own_text & (pages.places <= MOST_COPIES))
    joined[rows] = _best_of(pages.classes[rows], rows, pages)
    return joined


def _ends(sources: Ints, targets: Ints, pages: Copies) -> Ints:
    """Where each chain of canonicals ends. The pages of a loop all join the best of them."""
    ends = chain_ends(sources, targets)
    loop = sources[ends == sources]
    # Pointer doubling names each loop by its lowest row.
    step, lowest = np.searchsorted(loop, targets[ends == sources]), loop
    for _ in range(len(loop).bit_length()):
        step, lowest = step[step], np.minimum(lowest, lowest[step])
    looping = np.isin(ends, loop)
    ends[looping] = _best_of(lowest, loop, pages)[np.searchsorted(loop, ends[looping])]
    return ends


def _best_of(groups: Ints, rows: Ints, pages: Copies) -> Ints:
    """For each row, the one of its group that stands for them all.

    That is a page that may be indexed, then one that is named as a canonical, then one with no query, then
    https, then the shortest, then the first in node order.
    """
    urls = pages.urls.take(rows)
    has_query, is_http = to_numpy(pc.match_substring(urls, "?")), to_numpy(pc.starts_with(urls, "http:"))
    unnamed = ~np.isin(rows, pages.canonicals)
    lengths = to_numpy(pc.binary_length(urls))
    order = np.lexsort((rows, lengths, is_http, has_query, unnamed, pages.noindex[rows], groups))
    starts = run_starts(groups[order])
    best = np.empty_like(rows)
    best[order] = rows[order[starts]][np.cumsum(starts) - 1]
    return best


def _are_mistaken(pages: Copies, sources: Ints, targets: Ints, likeness: Array) -> Bools:
    """The canonicals that a notice carries everywhere, or that a template points at the home page."""
    is_notice = pages.places[sources] > MOST_COPIES
    rows = np.flatnonzero(is_notice | (likeness <= Likeness.EMPTY) & matches(pages.urls, _HOME)[targets])
    names, their_names = np.split(_ids(pages.urls.take(np.append(sources[rows], targets[rows])), _FILE), 2)
    # A page may be in many categories, or have many queries, but it keeps its file name.
    rows = rows[names != their_names]
    mistaken = np.zeros(len(sources), bool)
    mistaken[rows] = is_notice[rows] | (distinct_in_groups(targets[rows], sources[rows]) >= MOST_COPIES)
    return mistaken


def _ids(urls: pa.Array, part: str = "^(.*)") -> Ints:
    """A number for each distinct part of these URLs, which is the one group of a regular expression."""
    return group_ids(pc.replace_substring_regex(urls, f"{part}.*", r"\1"))
