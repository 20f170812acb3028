"""Pages that are copies of others: those that name a canonical, and those with the same text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, run_starts, to_numpy
from linkkit.resolve.duplicates.texts import NO_DIGEST, Likeness, Texts
from linkkit.resolve.redirects import chain_ends

# A home page has a few other paths, such as /index.html. More than that are a mistake in a template.
_MOST_PATHS_OF_HOME = 3
_HOME = r"^https?://[^/]*/(?:(?:index|default|home)(?:\.\w+)?)?$"


@dataclass(frozen=True)
class Copies:
    """Fetched pages, and the unfetched pages that their canonicals name, of whole domains in node order."""

    names: pa.Array
    pages: Ints
    """The place of each row in `names`."""
    texts: Texts
    canonicals: Ints
    """The row on the same domain that each page names as its canonical, or -1."""
    noindex: Bools

    def urls(self, rows: Ints) -> pa.Array:
        return self.names.take(self.pages[rows])


def join_canonicals(pages: Copies) -> Ints:
    """The row that each page joins for its canonical; its own if none."""
    texts, joined = pages.texts, np.arange(len(pages.pages))
    sources = np.flatnonzero((pages.canonicals >= 0) & (pages.canonicals != joined))
    targets = pages.canonicals[sources]
    likeness = texts.compare(sources, targets)
    trusted = likeness < Likeness.UNSURE
    unchecked = np.flatnonzero(likeness == Likeness.UNKNOWN)
    trusted[unchecked] = ~_all_point_home(pages, sources[unchecked], targets[unchecked])
    sources, targets = sources[trusted], targets[trusted]

    ends = _ends(sources, targets, pages)
    sources, ends = sources[sources != ends], ends[sources != ends]
    # A chain can pass through a page of unknown text, so compare each page with the end too.
    differing = texts.compare(sources, ends) >= Likeness.UNSURE
    # If the end's text is unknown and those of its pages differ, nothing says which of them it has.
    known = np.flatnonzero((texts.digests[sources] != NO_DIGEST) & (texts.digests[ends] == NO_DIGEST))
    known = known[np.argsort(ends[known], kind="stable")]
    pairs = np.flatnonzero(~run_starts(ends[known]))
    disputed = texts.compare(sources[known[pairs - 1]], sources[known[pairs]]) >= Likeness.UNSURE
    differing[known] = np.isin(ends[known], ends[known[pairs[disputed]]])
    joined[sources[~differing]] = ends[~differing]
    return joined


def join_same_texts(pages: Copies, among: Bools) -> Ints:
    """The row that each of some pages joins for having the same text; its own if none."""
    classes, joined = pages.texts.classes, np.arange(len(pages.pages))
    rows = np.flatnonzero(among & (np.bincount(classes[among], minlength=len(classes)) > 1)[classes])
    rows = rows[pages.texts.have_own_text(classes[rows])]
    joined[rows] = _best_of(classes[rows], rows, pages)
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
    urls = pages.urls(rows)
    has_query, is_http = to_numpy(pc.match_substring(urls, "?")), to_numpy(pc.starts_with(urls, "http:"))
    unnamed = ~np.isin(rows, pages.canonicals)
    lengths = to_numpy(pc.binary_length(urls))
    order = np.lexsort((rows, lengths, is_http, has_query, unnamed, pages.noindex[rows], groups))
    starts = run_starts(groups[order])
    best = np.empty_like(rows)
    best[order] = rows[order[starts]][np.cumsum(starts) - 1]
    return best


def _all_point_home(pages: Copies, sources: Ints, targets: Ints) -> Bools:
    """Which of these canonicals name a home page from another path, as many other paths do too."""
    suspect = np.flatnonzero(to_numpy(pc.match_substring_regex(pages.urls(targets), _HOME)))
    paths = pc.replace_substring_regex(pages.urls(sources[suspect]), r"^https?://[^/]*|\?.*", "")
    elsewhere = to_numpy(pc.not_equal(paths, "/"))
    suspect, path_ids = suspect[elsewhere], to_numpy(paths.dictionary_encode().indices)[elsewhere]
    homes, counts = np.unique(np.unique(targets[suspect] << 32 | path_ids) >> 32, return_counts=True)
    wrong = np.zeros(len(sources), bool)
    wrong[suspect] = np.isin(targets[suspect], homes[counts > _MOST_PATHS_OF_HOME])
    return wrong
