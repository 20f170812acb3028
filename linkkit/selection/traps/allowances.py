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
from linkkit.selection.traps.patterns import PatternKind, Patterns, targets_of
from linkkit.selection.traps.usefulness import NEW_SHINGLES, REFUSALS, SettledFetches, Usefulness, judge
from linkkit.selection.walk import places_in_groups

RECENT = 20
"""A pattern is judged by this many of its newest fetches."""
MIN_FETCHES = 5
LOW_YIELD = 0.15
"""A pattern is held back if less than this share of its recent fetches were good."""
FIRST_ALLOWANCE, EARNED_PER_FETCH = 5, 4
MIN_DOMAIN_FETCHES = 8
"""Until this many of a domain's pages have been read, what its trusted pages link to has no slow start."""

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


class _RecentFetches(NamedTuple):
    """Each pattern's recent fetches."""

    recent: Ints
    good: Ints
    last_was_good: Bools

    @property
    def is_failing(self) -> Bools:
        # One good probe ends the hold, so that a pattern which has changed recovers quickly.
        return (self.recent >= MIN_FETCHES) & (self.good < LOW_YIELD * self.recent) & ~self.last_was_good

    @property
    def allowance(self) -> Ints:
        earned = FIRST_ALLOWANCE + EARNED_PER_FETCH * self.good - (self.recent - self.good)
        return np.select(
            [self.is_failing, 2 * self.good >= RECENT], [0, NO_CAP], np.maximum(earned, 2 * self.good)
        )


def allowances(graph: Graph) -> Allowances:
    """They depend on no option of the selection, so they are kept with the graph."""

    def compute() -> Arrays:
        patterns, rows = _learn(graph)
        return {"rows": rows, **tables_to_arrays({"patterns": patterns})}

    arrays = graph.cache.get("trap-allowances", compute)
    return Allowances(tables_from_arrays(arrays).get("patterns", SCHEMA.empty_table()), arrays["rows"])


def _learn(graph: Graph) -> Allowances:
    nodes, evidence = graph.nodes, SettledFetches.of(graph)
    domain_of_host = np.zeros(len(nodes.hosts), np.int32)
    domain_of_host[nodes.hosts.ids] = nodes.domains.ids
    has_text, is_established = _judged_domains(graph, evidence, domain_of_host[evidence.hosts])
    is_settled = graph.state.has(Flag.ANSWERED) | np.isin(graph.state.status, REFUSALS)
    waiting = np.flatnonzero(has_text[nodes.domains.ids] & ~is_settled)
    hosts = np.concatenate([evidence.hosts, nodes.hosts.ids[waiting]])
    urls = pa.concat_arrays([evidence.urls, nodes.names.take(waiting)])
    patterns = Patterns.of(targets_of(urls), domain_of_host[hosts])
    outcomes, is_endorsed = judge(graph, evidence, patterns, waiting)

    past, count = patterns.ids[:, : len(evidence)], patterns.count
    ages = np.array([places_in_groups(ids[::-1])[::-1] for ids in past])
    useful = _record(past, ages, outcomes == Usefulness.USEFUL, count)
    not_wasted = _record(past, ages, outcomes != Usefulness.WASTED, count)
    kinds, limits = _tightest(patterns, len(evidence), is_endorsed, useful, not_wasted)
    state = graph.state.take(waiting)
    is_exempt = state.has(Flag.IN_SITEMAP) | state.has(Flag.SEED)
    # The slow start spares retries, and the first levels of a new site.
    is_exempt |= (limits > 0) & (
        state.has(Flag.TRIED) | (is_endorsed & ~is_established[nodes.domains.ids[waiting]])
    )
    limits[is_exempt] = NO_CAP

    # A pattern may have two rows, since it can give more to the URLs that trusted pages link to.
    limited = np.flatnonzero(limits < NO_CAP)
    members = limited + len(evidence)
    keys = patterns.ids[kinds[limited], members].astype(np.int64) << 32 | limits[limited]
    keys, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    ids, allowed, examples = keys >> 32, keys.astype(np.int32), members[firsts]
    last_fetches = np.zeros(count + 1, np.int64)
    last_fetches[past[ages == 0]] = np.nonzero(ages == 0)[1]

    has_other_hosts = np.bincount(groups, hosts[members] != hosts[examples][groups], len(keys)) > 0
    wildcards = patterns.wildcards(kinds[limited[firsts]], examples)
    columns = [
        _with_hosts(graph, waiting[limited[firsts]], has_other_hosts, wildcards),
        np.bincount(past.ravel(), minlength=count + 1)[ids],
        useful.recent[ids],
        useful.good[ids],
        (not_wasted.recent - not_wasted.good)[ids],
        allowed,
        len(evidence) - last_fetches[ids],
    ]
    rows = np.full(len(nodes), len(keys), np.int32)
    rows[waiting[limited]] = groups
    return Allowances(pa.table(columns, schema=SCHEMA), rows)


def _judged_domains(graph: Graph, evidence: SettledFetches, domains: Ints) -> tuple[Bools, Bools]:
    """Which domains have shown any text to judge their pages by, and which have shown several pages."""
    new_text, count = graph.fetched.new_text[evidence.rows], len(graph.nodes.domains)
    known = np.bincount(domains[~np.isnan(new_text)], minlength=count)
    with_text = np.bincount(domains[~(new_text < NEW_SHINGLES)], minlength=count)
    return (known > 0) & (with_text > 0), known >= MIN_DOMAIN_FETCHES


def _record(past: Ints, ages: Ints, is_good: Bools, count: int) -> _RecentFetches:
    def tally(which: Bools) -> Ints:
        return np.bincount(past[which], minlength=count + 1)

    is_recent = ages < RECENT
    return _RecentFetches(tally(is_recent), tally(is_recent & is_good), tally((ages == 0) & is_good) > 0)


def _tightest(
    patterns: Patterns, start: int, is_endorsed: Bools, useful: _RecentFetches, not_wasted: _RecentFetches
) -> tuple[Ints, Ints]:
    """For each waiting URL, the kind of the pattern that limits it most, and that pattern's allowance.

    Thin pages count only against the generated URLs that no trusted page links to. The broad patterns apply
    only to those and to what may be facets, and no other pattern applies where the URL's own shape does well.
    """
    ids = patterns.ids[:, start:]
    is_suspect = patterns.is_generated[start:] & ~is_endorsed
    is_proven = ((useful.good > 1) & (2 * useful.good > useful.recent))[ids[PatternKind.SHAPE]]
    strict, lenient = useful.allowance, not_wasted.allowance
    kinds, limits = np.zeros(len(is_suspect), np.int32), np.full(len(is_suspect), NO_CAP)
    shares = np.full(len(is_suspect), np.inf)
    for kind in PatternKind:
        applies: Array = (ids[kind] < patterns.count) & (~is_proven | (kind == PatternKind.SHAPE))
        if kind >= PatternKind.SECTION:
            applies &= is_suspect | (patterns.is_combination | patterns.has_word_value)[start:]
        allowed = np.where(is_suspect, strict[ids[kind]], lenient[ids[kind]])
        share = allowed / np.maximum(np.bincount(ids[kind][applies], minlength=len(strict)), 1)[ids[kind]]
        # Of patterns that are held back, the broadest is named, unless that is the whole domain.
        is_tighter = (
            applies & (share < 1) & (share < shares if kind == PatternKind.DOMAIN else share <= shares)
        )
        kinds[is_tighter], limits[is_tighter], shares[is_tighter] = (
            kind,
            allowed[is_tighter],
            share[is_tighter],
        )
    return kinds, limits


def _with_hosts(graph: Graph, examples: Ints, has_other_hosts: Bools, wildcards: pa.Array) -> pa.Array:
    """Whole wildcards, as `include` and `exclude` take them."""
    domains = graph.nodes.domains
    scheme, star, nothing = (pa.scalar(text, pa.large_string()) for text in ("*://", "*", ""))
    any_host = pc.binary_join_element_wise(star, domains.names.take(domains.ids[examples]), nothing)
    own_host = pc.list_element(pc.split_pattern(graph.nodes.names.take(examples), "/", max_splits=3), 2)
    return pc.binary_join_element_wise(
        scheme, pc.if_else(has_other_hosts, any_host, own_host), wildcards, nothing
    )
