"""What each fetch brought: something new, little, or plainly nothing."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit.graph import NO_TIME, Flag, Graph, Merge
from linkkit.graph.nodes import locate
from linkkit.selection.traps.patterns import PatternKind, Patterns
from linkkit.urls.names import hosts_of
from linkkit.urls.sketches import NO_HASH, SKETCH_SIZE

NEW_SHINGLES = 20
"""A page with this many shingles that its domain had not shown is useful."""
CLEARLY_NEW = 60
"""This many are more than a heading, a date or the noise of a sketch can account for."""
NEW_SHARE_OF_COMBINATION = 0.4
"""Reordering a list makes new shingles where its items meet, so a combination needs this share of them."""
REFUSALS = (401, 403)
# A parameter that holds a path, as a login or sharing form is given the way back.
_RETURN_ADDRESS = r"[?&][^&=]*=[^&]*(/|%2F)[^&]*"


class Usefulness(IntEnum):
    WASTED = 0
    """A copy, a noindex page, a dead link, a refusal, or a redirect to a page that was known."""
    THIN = 1
    """Little new text. Real sites have many such pages, so this alone holds nothing back."""
    USEFUL = 2
    """New text, or the first link to a useful page. What cannot be judged, such as a PDF, counts too."""


@dataclass(frozen=True)
class SettledFetches:
    """The tried URLs that say something about their patterns, oldest first."""

    rows: Ints
    """Their places in `graph.fetched`."""
    urls: pa.Array
    hosts: Ints
    times: Ints

    @classmethod
    def of(cls, graph: Graph, is_dead_end: Bools) -> Self:
        """`is_dead_end` is from `dead_ends`."""
        fetched, state = graph.fetched, graph.fetched.state
        # A failure that may pass says nothing about a pattern.
        is_settled = state.has(Flag.ANSWERED) | np.isin(state.status, REFUSALS)
        is_settled &= ~state.has(Flag.UNCONFIRMED) | np.append(is_dead_end, False)[fetched.nodes]
        times = np.where(state.first_fetched == NO_TIME, state.last_tried, state.first_fetched)
        rows = np.flatnonzero(is_settled & ~state.has(Flag.SITEMAP))
        # The URLs that candidates will have are those of the nodes, without the parameters that were dropped.
        urls = fetched.names.take(rows)
        is_respelled = np.isin(fetched.merged[rows], (Merge.SPELLING, Merge.PARAMETER))
        is_respelled &= fetched.nodes[rows] >= 0
        respelled = graph.nodes.names.take(fetched.nodes[rows[is_respelled]])
        urls = pc.replace_with_mask(urls, is_respelled, respelled)
        named = hosts_of(urls, "url")
        hosts = locate(named.dictionary, graph.nodes.hosts.names, "host")[to_numpy(named.indices)]

        # Of the spellings of one page, only the first that was a success speaks for the pattern.
        order = np.lexsort((times[rows], ~state.has(Flag.FETCHED)[rows]))
        pages = pc.replace_substring_regex(urls, r"^https?://(www\.)?", "").dictionary_encode().indices
        kept = order[np.sort(np.unique(to_numpy(pages)[order], return_index=True)[1])]
        kept = kept[(hosts[kept] >= 0) & ~to_numpy(pc.ends_with(urls, "/robots.txt"))[kept]]
        kept = kept[np.argsort(times[rows[kept]], kind="stable")]
        return cls(rows[kept], urls.take(kept), hosts[kept], times[rows[kept]])

    def __len__(self) -> int:
        return len(self.rows)


def dead_ends(graph: Graph) -> Bools:
    """The nodes whose 404 or redirect may have been an outage, but has come again.

    A finished site's dead links would be retried for ever, as no served page is fetched beside them. They
    count as real until their host serves a page again.
    """
    state, hosts = graph.state, graph.nodes.hosts
    found = state.has(Flag.UNCONFIRMED) & (state.misses - state.failures > 1)
    last_served = np.full(len(hosts), NO_TIME)
    np.maximum.at(last_served, hosts.ids, state.last_fetched)
    return np.asarray(found & (last_served[hosts.ids] < state.last_tried))


def judge(graph: Graph, fetches: SettledFetches, patterns: Patterns, waiting: Ints) -> tuple[Array, Ints]:
    """The `Usefulness` of each settled fetch, and the first trusted one to link to each waiting node.

    `patterns` are those of the fetches followed by those of the waiting nodes. A page is trusted if it was
    useful, or if it was thin and its URL was not generated. Where none links to a node, it has -1.
    """
    count, nodes = len(fetches), graph.fetched.nodes[fetches.rows]
    is_page = graph.fetched.state.has(Flag.FETCHED)[fetches.rows] & (nodes >= 0)
    first_linkers = _first_linkers(graph, nodes, is_page)
    linkers = np.append(first_linkers, -1)[nodes]
    outcomes = _by_content(graph, fetches, patterns, linkers)

    # A list of links has no text of its own, but is useful if the crawl learned of good pages from it.
    is_good = np.zeros(graph.node_count, bool)
    is_good[nodes[is_page & (outcomes == Usefulness.USEFUL)]] = True
    is_good[waiting] = _look_useful(patterns, outcomes)[count:]
    is_good &= _first_linkers(graph, nodes, is_page & (outcomes == Usefulness.USEFUL)) < 0
    leads = first_linkers[is_good & ~graph.state.has(Flag.IN_SITEMAP)]
    outcomes[leads[leads >= 0]] = Usefulness.USEFUL

    # The first page of a calendar is as useful as any first page, and is the only one of its shape that is.
    shapes, is_useful = patterns.ids[PatternKind.SHAPE, :count], outcomes == Usefulness.USEFUL
    is_exception = np.bincount(shapes, is_useful)[shapes] == 1
    is_generated = patterns.is_generated[:count]
    is_trusted = np.where(is_generated, is_useful & ~is_exception, outcomes != Usefulness.WASTED)
    return outcomes, _first_linkers(graph, nodes, is_page & is_trusted)[waiting]


def _by_content(graph: Graph, fetches: SettledFetches, patterns: Patterns, linkers: Ints) -> Array:
    fetched, rows, count = graph.fetched, fetches.rows, len(fetches)
    state, shingles, new_text = fetched.state.take(rows), fetched.shingles[rows], fetched.new_text[rows]
    is_reordered = patterns.is_combination[:count] & (new_text < NEW_SHARE_OF_COMBINATION * shingles)
    is_thin = is_reordered | _are_thin(new_text, shingles, patterns.ids[PatternKind.SHAPE, :count])
    is_wasted = is_reordered & (new_text < CLEARLY_NEW)
    is_wasted |= is_thin & to_numpy(pc.match_substring_regex(fetches.urls, _RETURN_ADDRESS))
    is_copy = np.isin(fetched.merged[rows], (Merge.CANONICAL, Merge.SAME_TEXT))
    is_wasted |= is_copy & (is_thin | _are_repeats(fetched.nodes[rows]))
    is_wasted |= state.has(Flag.NOINDEX) | _repeats_its_linker(graph, rows, linkers)
    is_wasted |= ~state.has(Flag.FETCHED) & ~state.has(Flag.REDIRECT)
    is_wasted |= _redirects_to_known_page(graph, fetches)
    return np.select([is_wasted, is_thin], [Usefulness.WASTED, Usefulness.THIN], Usefulness.USEFUL)


def _are_thin(new_text: Array, shingles: Ints, shapes: Ints) -> Bools:
    """A sketch is a small sample, so where it shows only a few new hashes the page's shape decides."""
    per_hash = shingles / SKETCH_SIZE
    certain = np.maximum(CLEARLY_NEW, 3.5 * per_hash)
    is_known = ~np.isnan(new_text)
    totals = np.bincount(shapes, np.where(is_known, np.minimum(new_text, certain), 0))
    is_usually_thin = (totals < NEW_SHINGLES * np.bincount(shapes, is_known))[shapes]
    return np.asarray(new_text < np.where(is_usually_thin, certain, np.maximum(NEW_SHINGLES, 1.5 * per_hash)))


def _are_repeats(values: Ints) -> Bools:
    """Which values have come before."""
    found = np.ones(len(values), bool)
    found[np.unique(values, return_index=True)[1]] = False
    return found


def _first_linkers(graph: Graph, nodes: Ints, among: Bools) -> Ints:
    """For each node, the earliest of the chosen fetches whose page links to it, or -1."""
    never = len(nodes)
    places = np.full(graph.node_count, never, np.int32)
    np.minimum.at(places, nodes[among], np.flatnonzero(among).astype(np.int32))
    first, inlinks = np.full(graph.node_count, never, np.int32), graph.inlinks
    for block in inlinks.blocks():
        offsets = inlinks.offsets[block.start : block.stop + 1]
        linked = np.flatnonzero(np.diff(offsets))
        sources = inlinks.indices[offsets[0] : offsets[-1]]
        first[block.start + linked] = np.minimum.reduceat(places[sources], offsets[linked] - offsets[0])
    return np.where(first < never, first, -1)


def _look_useful(patterns: Patterns, outcomes: Array) -> Bools:
    """The URLs whose shape or folder has mostly had new text."""
    found = np.zeros(patterns.ids.shape[1], bool)
    for ids in patterns.ids[[PatternKind.SHAPE, PatternKind.FOLDER]]:
        past = ids[: len(outcomes)]
        fetches = np.bincount(past, minlength=patterns.count + 1)
        useful = np.bincount(past, outcomes == Usefulness.USEFUL, minlength=patterns.count + 1)
        found |= ((useful > 1) & (2 * useful > fetches))[ids] & (ids < patterns.count)
    return found


def _repeats_its_linker(graph: Graph, rows: Ints, linkers: Ints) -> Bools:
    """The pages that have the text of the page that led to them, as a print copy has.

    Without the template, such a page's sketch reaches hashes that the original's had no room for, and they
    look new. So only the hashes that both sketches have room for are compared (Broder's containment).
    """
    fetched = graph.fetched
    pages = np.flatnonzero((linkers >= 0) & (linkers < np.arange(len(rows))))
    copy_rows, original_rows = rows[pages], rows[linkers[pages]]
    copies, originals = fetched.sketches[copy_rows], fetched.sketches[original_rows]
    limit = np.minimum(np.minimum(copies[:, -1:], originals[:, -1:]), NO_HASH - 1)
    is_kept = np.zeros(originals.shape, bool)
    for column in copies.T:
        is_kept |= originals == column[:, None]
    # The first page of a site has the template among its new hashes. Its other links show which those are.
    slots = linkers[pages, None] * SKETCH_SIZE + np.arange(SKETCH_SIZE)
    is_template = np.bincount(slots[is_kept], minlength=len(rows) * SKETCH_SIZE)[slots] > 3
    own_text = fetched.unseen[original_rows] & ~is_template & (originals <= limit)
    kept = (own_text & is_kept).sum(axis=1)
    added = (copies <= limit).sum(axis=1) - (is_kept & (originals <= limit)).sum(axis=1)
    found = np.zeros(len(rows), bool)
    # A short original has too few hashes of its own to look for. Then what counts is that the page adds
    # none, though it would have added some if its text were as new as it looks.
    expected = SKETCH_SIZE * fetched.new_text[copy_rows] / np.maximum(fetched.shingles[original_rows], 1)
    found[pages] = np.where(kept >= 2, added <= 1, (added == 0) & (expected >= 1))
    found[pages] &= 4 * kept >= 3 * own_text.sum(axis=1)
    return found


def _redirects_to_known_page(graph: Graph, fetches: SettledFetches) -> Bools:
    """The redirects to a page that had been fetched, or to which an earlier one had led."""
    redirects = graph.redirects
    places = to_numpy(pc.index_in(fetches.urls, value_set=redirects["url"]).fill_null(-1))
    which = np.flatnonzero(places >= 0)
    locations = redirects["location"].take(places[which]).combine_chunks()
    forms = pc.replace_substring_regex(locations, _RETURN_ADDRESS, "=").dictionary_encode().indices
    is_known = _are_repeats(to_numpy(forms))
    fetched_at = np.append(graph.state.first_fetched, NO_TIME)[locate(locations, graph.nodes.names, "url")]
    found = np.zeros(len(fetches), bool)
    found[which] = is_known | ((fetched_at != NO_TIME) & (fetched_at < fetches.times[which]))
    return found
