"""How many URLs of each kind a fetch list may hold, and which come first.

Each kind has a balance of requests. It starts with a few, earns more with each useful fetch, and pays for
each wasted one. A fetch list may spend the balance.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints, run_starts, sort_pairs, to_numpy
from linkkit._runtime.groups import first_rows, greatest_in_groups, group_ids, packed
from linkkit.crawl.learner.evidence import Evidence
from linkkit.crawl.learner.outcomes import Judgment, Outcome
from linkkit.graph import NO_TIME

UNLIMITED = 2**31 - 1
RECENT = 20
"""A kind is judged by this many of its newest fetches. If half of them were content, it has no limit."""
PATIENCE = 3
"""Content nearly always shows in one of three tries. A record that is this far below zero has failed."""
FIRST_BALANCE, EARNINGS = 3, 2
"""A kind stays open while one fetch in three is content."""
FAVOURED_FIRST_BALANCE, FAVOURED_EARNINGS = 5, 5
"""For links that may be the only way to their pages. One fetch in six will do, as losing a page is worse."""
NEW_DOMAIN = 8
"""Until a domain has given this many answers, its lists are short anyway."""
_HELD, _STEPS_IF_HELD = 64, 16


class Records(NamedTuple):
    """The record of each group of sightings."""

    ids: Ints
    fetches: Ints
    recent: Ints
    content: Ints
    useful: Ints
    wasted: Ints
    last: Ints
    """The time of the newest fetch."""

    @classmethod
    def of(cls, evidence: Evidence, outcomes: Array, ids: Ints) -> Self:
        urls, count = evidence.sightings.urls, int(ids.max(initial=-1)) + 1
        rows = np.flatnonzero(urls < len(outcomes))
        sort_pairs(keys := packed(ids[rows], urls[rows]))
        fetches, groups = keys[run_starts(keys)].view("<i4").reshape(-1, 2).T
        totals = np.bincount(groups, minlength=count)
        is_recent = np.cumsum(totals)[groups] - np.arange(len(groups)) <= RECENT
        cells = (groups * len(Outcome) + outcomes[fetches])[is_recent]
        counts = np.bincount(cells, minlength=count * len(Outcome)).reshape(count, len(Outcome)).T
        return cls(
            np.arange(count),
            totals,
            counts.sum(axis=0),
            counts[Outcome.CONTENT],
            counts[Outcome.LEAD :].sum(axis=0),
            counts[Outcome.WASTED],
            greatest_in_groups(groups, evidence.times[fetches], count, NO_TIME),
        )

    def take(self, rows: Ints) -> Self:
        return type(self)(*(column[rows] for column in self))

    def earned(self, is_favoured: Bools) -> Ints:
        """A lead pays for itself and one more request, and waste costs one."""
        for_content = self.content * np.where(is_favoured, FAVOURED_EARNINGS, EARNINGS)
        return np.asarray(for_content + (self.useful - self.content) - self.wasted)


class Balances(NamedTuple):
    """An entry for each sighting."""

    limits: Ints
    priorities: Array
    is_on_trial: Bools
    """Whether its kind is new, and not favoured. A list holds only a few such URLs of a domain."""
    records: Records
    """Those of its kind."""


def balances(evidence: Evidence, judgment: Judgment) -> Balances:
    (urls, places, labels), patterns = evidence.sightings, evidence.patterns
    domains, shapes, queries = evidence.domains[urls], patterns.shapes[urls], patterns.queries[urls]
    is_plain, label_ids = judgment.is_plain[urls], to_numpy(labels.indices)
    is_filter = patterns.is_combination & (patterns.qualifiers > 0)
    is_doubtful = (judgment.is_variant | is_filter)[urls] & ~is_plain
    is_new_title = (evidence.is_titled & ~patterns.has_hash)[urls] & ~is_doubtful
    is_favoured = is_plain | is_new_title | judgment.continues_index[urls]

    def have_failed(*traits: Array) -> Bools:
        ids = group_ids(is_favoured, *traits)
        earned = Records.of(evidence, judgment.outcomes, ids).earned(is_favoured[first_rows(ids)])
        return np.asarray((earned <= -PATIENCE)[ids])

    # A label says what a link does, whatever other parameters it carries along.
    forms = np.where(label_ids > 0, -1, shapes)
    is_next_page = (judgment.continues_index | judgment.continues_content)[urls]
    standings = judgment.is_variant[urls], is_plain, patterns.may_be_first[urls]
    kinds = group_ids(is_favoured, patterns.scripts[urls], forms, places, label_ids, *standings)
    own = Records.of(evidence, judgment.outcomes, kinds).take(kinds)
    # A program has hundreds of kinds, so each learns from those with its shape, its place or its query.
    bad_signs = (
        have_failed(shapes),
        have_failed(domains, _without_classes(places), np.where(is_doubtful, -1, label_ids)),
        have_failed(domains, queries, np.where(queries > 0, 0, label_ids)),
    )
    strikes = np.sum([*bad_signs, is_doubtful, judgment.is_stray[urls]], axis=0)

    first = np.where(is_favoured, FAVOURED_FIRST_BALANCE, FIRST_BALANCE) * (PATIENCE - strikes) // PATIENCE
    limits = np.maximum(first, np.where(is_next_page, PATIENCE, is_favoured)) + own.earned(is_favoured)
    # A large kind has a larger share of each list, or it would take very many lists.
    limits *= np.maximum(own.fetches // (2 * RECENT), 1)
    is_spared = _are_spared(evidence, judgment)[urls] & (~is_doubtful | (own.useful > 0))
    is_unlimited = (2 * own.content >= RECENT) | (is_spared & (own.wasted < PATIENCE))
    is_unlimited |= (_waiting_on_domain(evidence)[urls] <= RECENT) & (own.wasted == 0) & (strikes < PATIENCE)
    limits = np.where(is_unlimited, UNLIMITED, limits.clip(0))

    # There is a step for each halving of the chance of a useful fetch, and for each qualifier in the URL.
    steps = -np.log2((own.useful + 1) / (np.where(own.useful > 0, own.recent, own.fetches) + 2))
    steps += strikes * (own.useful == 0)
    # Finer steps let the kinds that are held back take turns, since each wasted probe lowers the chance.
    steps = np.where(limits > 0, steps, _HELD + _STEPS_IF_HELD * steps) + patterns.qualifiers[urls]
    is_on_trial = (limits > 0) & ~is_favoured & ~is_unlimited & (own.fetches < RECENT)
    return Balances(limits, steps.clip(0, 255).astype(np.uint8), is_on_trial, own)


def _without_classes(places: pa.DictionaryArray) -> Ints:
    """An id for the elements of each place. Classes such as `odd` and `even` split one place into many."""
    used = places.indices.dictionary_encode()  # the dictionary has the places of all domains
    elements = pc.replace_substring_regex(places.dictionary.take(used.dictionary), r"[.#]\S*", "")
    return np.asarray(group_ids(elements)[to_numpy(used.indices)])


def _are_spared(evidence: Evidence, judgment: Judgment) -> Bools:
    """The URLs that need no slow start: those on a new domain's main pages, and plain ones in an index."""
    patterns, answers = evidence.patterns, np.bincount(evidence.domains[: len(evidence.fetches)])
    is_main = patterns.is_named | (evidence.linkers > np.arange(len(evidence)))
    is_early = (answers[evidence.domains] < NEW_DOMAIN) & evidence.are_linked(is_main[evidence.links[0]])
    return np.asarray(is_early | (evidence.is_entry & judgment.is_plain))


def _waiting_on_domain(evidence: Evidence) -> Ints:
    """For each URL, how many of its domain have never been tried."""
    waiting = np.bincount(evidence.domains[len(evidence.fetches) :], minlength=len(evidence.domain_names))
    return np.asarray(waiting[evidence.domains])
