"""How many URLs of each pattern a fetch list may hold.

A pattern that has lately brought next to nothing gets one probe. A pattern with a short record starts with a
few URLs and earns more with each good fetch, as in TCP's slow start.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, Ints
from linkkit.graph import Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.graph.tables import tables_from_arrays, tables_to_arrays
from linkkit.selection.caps import NO_CAP
from linkkit.selection.traps.patterns import PatternKind, Patterns, join, targets_of, wildcards_of
from linkkit.selection.traps.usefulness import (
    NEW_SHINGLES,
    REFUSALS,
    SettledFetches,
    Usefulness,
    dead_ends,
    judge,
)
from linkkit.selection.walk import places_in_groups

RECENT = 20
"""A pattern is judged by this many of its newest fetches."""
MIN_WASTED, MIN_THIN = 3, 5
"""It is not held back before this many fetches."""
MIN_USEFUL, MIN_NOT_WASTED = 0.15, 0.3
"""A pattern is held back below these shares of its recent fetches. Sketches miss some of the copies."""
FIRST_ALLOWANCE, EARNED_PER_FETCH = 3, 5
MIN_DOMAIN_FETCHES = 8
"""Until this many of a domain's pages have been read, what its trusted pages link to has no slow start."""
INDEX_ENTRIES = 50
"""A page that brings this many URLs is an index. Print, login and tag links come a few to a page."""

SCHEMA = pa.schema(
    [
        ("pattern", pa.large_string()),
        ("fetches", pa.int64()),
        ("recent", pa.int64()),
        ("useful", pa.int64()),  # of the recent fetches
        ("wasted", pa.int64()),
        ("allowance", pa.int64()),  # 0 if it is held back, and more in its slow start
        ("idle", pa.int64()),  # how many fetches the crawl has made since the pattern's last
    ]
)


class Allowances(NamedTuple):
    patterns: pa.Table
    """A row of `SCHEMA` for each pattern that limits some URL."""
    rows: Ints
    """For each node, the row that limits it, or the number of rows if none does."""


class _Tally(NamedTuple):
    """Each pattern's fetches."""

    total: Ints
    last: Ints
    """The place of its newest among all fetches."""
    good: Ints
    """How many of the recent ones were good."""
    last_was_good: Bools

    @property
    def recent(self) -> Ints:
        return np.minimum(self.total, RECENT)

    def allowance(self, min_fetches: int, min_share: float) -> Ints:
        # One good probe ends the hold, so that a pattern which has changed recovers quickly.
        is_failing = (
            (self.recent >= min_fetches) & (self.good < min_share * self.recent) & ~self.last_was_good
        )
        earned = FIRST_ALLOWANCE + EARNED_PER_FETCH * self.good - (self.recent - self.good)
        return np.select(
            [is_failing, 2 * self.good >= RECENT], [0, NO_CAP], np.maximum(earned, 2 + self.good)
        )


def allowances(graph: Graph) -> Allowances:
    """They depend on no option of the selection, so they are kept with the graph."""

    def compute() -> Arrays:
        patterns, rows = _learn(graph)
        return {"rows": rows, **tables_to_arrays({"patterns": patterns})}

    arrays = graph.cache.get("trap-allowances", compute)
    return Allowances(tables_from_arrays(arrays).get("patterns", SCHEMA.empty_table()), arrays["rows"])


def _learn(graph: Graph) -> Allowances:
    nodes, is_dead_end = graph.nodes, dead_ends(graph)
    fetches = SettledFetches.of(graph, is_dead_end)
    domain_of_host = np.zeros(len(nodes.hosts), np.int32)
    domain_of_host[nodes.hosts.ids] = nodes.domains.ids
    has_text, is_established = _judged_domains(graph, fetches, domain_of_host[fetches.hosts])
    is_settled = graph.state.has(Flag.ANSWERED) | np.isin(graph.state.status, REFUSALS)
    waiting = np.flatnonzero(has_text[nodes.domains.ids] & (~is_settled | is_dead_end))

    hosts = np.concatenate([fetches.hosts, nodes.hosts.ids[waiting]])
    urls = pa.concat_arrays([fetches.urls, nodes.names.take(waiting)])
    patterns = Patterns.of(targets_of(urls), domain_of_host[hosts])
    outcomes, endorsers = judge(graph, fetches, patterns, waiting)
    is_endorsed = endorsers >= 0
    useful, not_wasted = _tallies(patterns, outcomes)
    kinds, limits = _tightest(patterns, is_endorsed, useful, not_wasted)

    state = graph.state.take(waiting)
    limits[state.has(Flag.IN_SITEMAP) | state.has(Flag.SEED)] = NO_CAP
    # Of what trusted pages link to, the slow start spares retries, new sites and the entries of an index.
    is_spared = state.has(Flag.TRIED) | ~is_established[nodes.domains.ids[waiting]]
    is_entry = is_endorsed & ~patterns.is_generated[len(fetches) :]
    is_spared[is_entry] |= np.bincount(endorsers[is_entry])[endorsers[is_entry]] >= INDEX_ENTRIES
    limits[is_endorsed & is_spared & (limits > 0)] = NO_CAP
    alone = is_dead_end[waiting] & (limits > 0)
    kinds[alone], limits[alone] = PatternKind.SHAPE, 0

    # A pattern may have two rows, since it can give more to the URLs that trusted pages link to.
    limited = np.flatnonzero(limits < NO_CAP)
    kinds, members = kinds[limited], limited + len(fetches)
    keys = patterns.ids[kinds, members].astype(np.int64) << 32 | limits[limited]
    keys, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    ids = keys >> 32
    wildcards = wildcards_of(urls.take(members[firsts]), kinds[firsts])
    columns = [
        _with_hosts(graph, waiting[limited], groups, firsts, wildcards),
        useful.total[ids],
        useful.recent[ids],
        useful.good[ids],
        (not_wasted.recent - not_wasted.good)[ids],
        limits[limited[firsts]],
        len(fetches) - useful.last[ids],
    ]
    rows = np.full(len(nodes), len(keys), np.int32)
    rows[waiting[limited]] = groups
    return Allowances(pa.table(columns, schema=SCHEMA), rows)


def _judged_domains(graph: Graph, fetches: SettledFetches, domains: Ints) -> tuple[Bools, Bools]:
    """Which domains have shown any text to judge their pages by, and which have shown several pages."""
    new_text, count = graph.fetched.new_text[fetches.rows], len(graph.nodes.domains)
    known = np.bincount(domains[~np.isnan(new_text)], minlength=count)
    with_text = np.bincount(domains[~(new_text < NEW_SHINGLES)], minlength=count)
    return (known > 0) & (with_text > 0), known >= MIN_DOMAIN_FETCHES


def _tallies(patterns: Patterns, outcomes: Array) -> tuple[_Tally, _Tally]:
    """Each pattern's record, once with useful fetches as the good ones, and once with thin ones too."""
    past = patterns.ids[:, : len(outcomes)]
    ages = np.array([places_in_groups(ids[::-1])[::-1] for ids in past])

    def count(which: Bools) -> Ints:
        return np.bincount(past[which], minlength=patterns.count + 1)

    total, is_recent, is_last = count(ages >= 0), ages < RECENT, ages == 0
    last = np.zeros(len(total), np.int64)
    last[past[is_last]] = np.nonzero(is_last)[1]

    def tally(is_good: Bools) -> _Tally:
        return _Tally(total, last, count(is_recent & is_good), count(is_last & is_good) > 0)

    return tally(outcomes == Usefulness.USEFUL), tally(outcomes != Usefulness.WASTED)


def _tightest(
    patterns: Patterns, is_endorsed: Bools, useful: _Tally, not_wasted: _Tally
) -> tuple[Ints, Ints]:
    """For each waiting URL, the kind of the pattern that limits it most, and that pattern's allowance."""
    waiting = slice(patterns.ids.shape[1] - len(is_endorsed), None)
    ids = patterns.ids[:, waiting]
    # Thin pages count only against the generated URLs that no trusted page links to.
    is_suspect = patterns.is_generated[waiting] & ~is_endorsed
    # A numbered series, or a shape that does well, is not blamed for its neighbours.
    is_proven = ((useful.good > 1) & (2 * useful.good > useful.recent))[ids[PatternKind.SHAPE]]
    shares_blame = ~is_proven & ~patterns.is_series[waiting]
    is_subject = {
        PatternKind.SHAPE: np.ones(len(is_endorsed), bool),
        PatternKind.ENDING: shares_blame,
        PatternKind.FOLDER: shares_blame,
        PatternKind.SECTION: shares_blame & (is_suspect | patterns.may_be_facet[waiting]),
        PatternKind.DOMAIN: shares_blame & is_suspect,
    }
    strict, lenient = useful.allowance(MIN_THIN, MIN_USEFUL), not_wasted.allowance(MIN_WASTED, MIN_NOT_WASTED)
    kinds, limits = np.zeros(len(is_endorsed), np.int32), np.full(len(is_endorsed), NO_CAP)
    shares = np.ones(len(is_endorsed))
    for kind in PatternKind:
        urls = np.flatnonzero(is_subject[kind] & (ids[kind] < patterns.count))
        own = ids[kind, urls]
        allowed = np.where(is_suspect[urls], np.minimum(strict[own], lenient[own]), lenient[own])
        share = allowed / np.bincount(own)[own]
        # Of patterns that are held back, the broadest is named, unless that is the whole domain.
        is_tighter = (share < shares[urls]) | ((allowed == 0) & (kind != PatternKind.DOMAIN))
        urls = urls[is_tighter]
        kinds[urls], limits[urls], shares[urls] = kind, allowed[is_tighter], share[is_tighter]
    return kinds, limits


def _with_hosts(graph: Graph, members: Ints, groups: Ints, firsts: Ints, wildcards: pa.Array) -> pa.Array:
    """Whole wildcards, as `include` and `exclude` take them, for groups of nodes."""
    nodes, examples = graph.nodes, members[firsts]
    has_other_hosts = np.bincount(groups, nodes.hosts.ids[members] != nodes.hosts.ids[examples][groups]) > 0
    any_host = join("*", nodes.domains.names.take(nodes.domains.ids[examples]))
    own_host = pc.list_element(pc.split_pattern(nodes.names.take(examples), "/", max_splits=3), 2)
    return join("*://", pc.if_else(has_other_hosts, any_host, own_host), wildcards)
