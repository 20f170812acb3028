"""The URLs that a crawl fetches although a learned rule has merged them, so that a wrong rule comes to light.

A new rule is tested at once where it would lose the most. After that it is tested at growing intervals.
Probes come in twos, since two fetches in one visit cannot differ just because the page has changed.
"""

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Array, Bools, Ints, to_numpy
from linkkit._runtime.groups import greatest_in_groups, least_in_groups, places_in_runs, without_repeats
from linkkit.graph import NO_TIME, FetchState, Flag
from linkkit.graph.state import DAY_MS, NIGHTLY_MS
from linkkit.graph.tables import Tables
from linkkit.urls.parameters import are_tokens
from linkkit.urls.spelling import Spelling

_TESTED_AT_ONCE = 4
"""This many of a rule's pages, and this many of its values, are tested without waiting."""
_GROWTH, _LONGEST_WAIT_MS = 4, 30 * DAY_MS
"""A rule is tested again when it has become this many times as old, or at the latest after this long."""


def rule_tables(
    spelling: Spelling, urls: pa.Array, state: FetchState, nodes: Ints, eligible: Bools
) -> Tables:
    """The learned rules as `parameters`, and `probes` with the `url` of each and the time when it is `due`.

    `urls` are those that the rules merged, each with its own state and node. Only some may be probes.
    """
    if not len(urls):
        return {"parameters": spelling.learned}
    learned, applied = spelling.learned, spelling.rules_applied(urls)
    places, rules = to_numpy(applied["url"]), to_numpy(applied["rule"]).astype(np.int64)
    settings = applied["value"].combine_chunks().dictionary_encode()
    is_tried = state.has(Flag.TRIED)[places]
    _, first_of_page, pages = np.unique(rules << 32 | nodes[places], return_index=True, return_inverse=True)
    keys = rules << 32 | to_numpy(settings.indices)
    _, first_of_value, values = np.unique(keys, return_index=True, return_inverse=True)

    # Only the tries of one night test a page, since it may change overnight.
    nights = state.nights()[places]
    last_night = greatest_in_groups(pages[is_tried], nights[is_tried], len(first_of_page), NO_TIME)
    tests = np.bincount(pages, is_tried & (nights >= last_night[pages]))[pages]

    # A session id is on many pages. A value that only one page has is more likely to select something.
    uses = np.bincount(values)
    suspicion = np.bincount(pages, eligible[places] / uses[values])
    has_own_values = np.bincount(pages, uses[values] == 1)[pages] >= 2
    page_ranks = _ranks(rules[first_of_page], suspicion)[pages]
    names = learned["parameter"].combine_chunks().take(rules[first_of_value])
    is_word = ~are_tokens(names, settings.take(first_of_value).dictionary_decode())
    is_untested = (is_word & (np.bincount(values, is_tried) == 0))[values]
    is_urgent = (page_ranks < _TESTED_AT_ONCE) & has_own_values & (tests < 2)
    is_urgent |= is_untested & (_ranks(rules[first_of_value], uses * is_word) < _TESTED_AT_ONCE)[values]

    rows = np.flatnonzero(eligible[places] & ~is_tried)
    rows = rows[np.lexsort([key[rows] for key in (page_ranks, tests, ~is_untested, ~is_urgent, rules)])]
    rows = rows[places_in_runs(rules[rows]) < 2]
    due = _retest_times(rules[is_tried], state.last_tried[places[is_tried]], len(learned))
    due[rules[rows[is_urgent[rows]]]] = NO_TIME
    rows = rows[np.argsort(due[rules[rows]], kind="stable")]
    rows = rows[without_repeats(places[rows])]  # a URL may test several rules
    probes = pa.table({"url": urls.take(places[rows]), "due": due[rules[rows]]})
    counts = np.bincount(rules, minlength=len(learned)).astype(np.int32)
    return {"parameters": learned.drop_columns("urls").append_column("urls", [counts]), "probes": probes}


def _retest_times(rules: Ints, tried_at: Ints, count: int) -> Ints:
    first = least_in_groups(rules, tried_at, count, -NO_TIME)
    last = greatest_in_groups(rules, tried_at, count, NO_TIME)
    return np.asarray(last + np.clip((_GROWTH - 1) * (last - first), NIGHTLY_MS, _LONGEST_WAIT_MS))


def _ranks(groups: Ints, scores: Array) -> Ints:
    """Each entry's place in its group, from 0 for the highest score."""
    order, ranks = np.lexsort((-scores, groups)), np.empty(len(groups), np.int64)
    ranks[order] = places_in_runs(groups[order])
    return ranks
