"""Learning which URL parameters make no difference, from pairs of pages whose URLs differ only in one.

This is the idea of DustBuster (Bar-Yossef, Keidar and Schonfeld, "Do not crawl in the DUST", 2007), for one
kind of rule. A rule holds on one host and one kind of path. Only a session id, which a site puts on all its
links, is dropped on every path. `probes.py` keeps each rule under test.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, offsets_from, places_in, to_numpy
from linkkit._runtime.groups import group_ids, packed, stable_order
from linkkit._runtime.resources import Share
from linkkit.crawl.answers import Answer, is_success, means
from linkkit.graph import NO_TIME, FetchState, Flag
from linkkit.graph.adjacency import row_blocks
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions
from linkkit.resolve.duplicates.texts import Likeness, Texts
from linkkit.resolve.duplicates.variants import Variants, find_variants, sharing_a_path
from linkkit.urls.domains import bare_hosts, domains_of
from linkkit.urls.names import matches
from linkkit.urls.parameters import are_tokens, path_kinds, paths_of
from linkkit.urls.spelling import LEARNED_SCHEMA, Respelled, Spelling, sites_of

MIN_PAIRS = 5
MIN_TEXTS = 3
"""One text is no evidence: a notice, a login form or an empty list is the same whatever the parameters."""
# These number a page or name an item. Short lists repeat their first page, which says nothing of long ones.
_SELECTS_CONTENT = (
    r"(?i)^(?:id|p|pg|q|s|start|offset|skip|from|query|search|(?:.*[_-])?page(?:d|_?n.*|_?id)?)$"
)
# Over a longer time a page may change, so two of its URLs may differ whatever their parameters.
_SAME_VISIT_MS = 3_600_000
# URLs that differ in a session id and in one more parameter form a pair only once the first is dropped.
_ROUNDS = 3
# Some pages differ at every fetch, which must not bring back the session ids of all the others.
_EXCEPTIONS_PER_PAIR = 0.1
_DENIED = Answer.GONE | Answer.BAD_REQUEST | Answer.REFUSED
_BLOCK, _BYTES_PER_ROW = 1 << 15, 1 << 10


@dataclass(frozen=True)
class _Evidence:
    """Fetched pages of whole hosts."""

    urls: pa.Array
    """The URLs after the fixed spelling rules, so one URL may occur more than once."""
    state: FetchState
    rows: Ints
    """Each page's row in `texts`."""
    texts: Texts

    def take(self, places: Ints) -> "_Evidence":
        return _Evidence(self.urls.take(places), self.state.take(places), self.rows[places], self.texts)


def respell(
    names: pa.Array, state: FetchState, texts: Texts | None, options: GraphOptions
) -> tuple[Spelling, Respelled]:
    """The spelling rules, with the parameters that these pages teach, and the names that they change."""
    spelling = Spelling(options.strip_params)
    fixed = spelling.fixed_changes(names)
    if texts is not None:
        rules = pa.concat_tables([spelling.learned, *_learn(fixed.applied_to(names), state, texts, options)])
        order = [(name, "ascending") for name in rules.column_names]
        spelling = replace(spelling, learned=rules.sort_by(order))
    changes = spelling.add_learned(names, fixed)
    if (is_required := _are_required(spelling, changes, names, state)).any():
        spelling = replace(spelling, learned=spelling.learned.filter(~is_required))
        changes = spelling.add_learned(names, fixed)
    return spelling, changes


def _learn(urls: pa.Array, state: FetchState, texts: Texts, options: GraphOptions) -> Iterator[pa.Table]:
    """Tables of rules with `urls` at 0. They are learned from pieces of whole domains that fit the budget."""
    rows = np.flatnonzero(texts.facts.states("digest"))
    rows, bounds = rows[stable_order(texts.domains[rows])], offsets_from(np.bincount(texts.domains[rows]))
    for block in row_blocks(bounds, min(_BLOCK, Share.BATCH.holds(_BYTES_PER_ROW, per_thread=True))):
        piece = rows[bounds[block.start] : bounds[block.stop]]
        evidence = _Evidence(urls.take(pages := texts.facts.page[piece]), state.take(pages), piece, texts)
        for _ in range(_ROUNDS):
            evidence = evidence.take(sharing_a_path(evidence.urls))
            if not len(evidence.urls) or not len(rules := _rules(evidence, options.private_suffixes)):
                break
            yield rules
            evidence = evidence.take(np.flatnonzero(places_in(sites_of(evidence.urls), rules["host"]) >= 0))
            evidence = replace(evidence, urls=Spelling(learned=rules).drop_learned(evidence.urls))


def _are_required(spelling: Spelling, changes: Respelled, names: pa.Array, state: FetchState) -> Bools:
    """The learned parameters without which a site refuses its URLs, as it does those of signed links."""
    rule_count = len(spelling.learned)
    if not rule_count:
        return np.zeros(0, bool)
    # A URL that has ever been served does not need the parameter, whatever it answered last.
    was_served = (state.last_fetched != NO_TIME) | (state.has(Flag.TRIED) & is_success(state.status))
    is_refused = ~was_served & means(state.status, _DENIED) & ~means(state.status, Answer.OVERLOAD)
    bare_urls = changes.urls.filter(changes.by_learned_rule)
    if not pc.any(pc.is_in(bare_urls, names.filter(is_refused))).as_py():
        return np.zeros(rule_count, bool)
    cleans = locate(bare_urls, names, "url")
    applied = spelling.rules_applied(names.take(changes.places[changes.by_learned_rule]))
    rules, pages = np.unique([to_numpy(applied["rule"]), cleans[to_numpy(applied["url"])]], axis=1)
    refused = np.bincount(rules, is_refused[pages] & (pages >= 0), rule_count)
    served = np.bincount(rules, was_served[pages] & (pages >= 0), rule_count)
    # Any site has some dead links.
    return np.asarray((refused >= MIN_TEXTS) & (refused > 2 * served))


@dataclass(frozen=True)
class _Pairs:
    """Pairs of variants, and what each says of the parameter. The first of a pair is never the bare URL."""

    has_bare: Bools
    is_for: Bools
    is_against: Bools
    is_abridged: Bools
    is_unsure: Bools
    of_tokens: Bools
    texts: Ints
    """A number for the text of the second."""

    def count(self, groups: Ints, which: Bools, distinct: Ints | None = None) -> Ints:
        """For each pair, how many in its group are chosen, or how many `distinct` values those have."""
        chosen = groups[which] if distinct is None else np.unique(packed(groups, distinct)[which]) >> 32
        return np.bincount(chosen, minlength=len(groups))[groups]

    def uphold(self, groups: Ints, among: Bools, tolerance: float = 0) -> Bools:
        """For each pair, whether enough of its group speak for a rule, and few enough against."""
        count = partial(self.count, groups)
        support = count(self.is_for & among)
        holds = (support >= MIN_PAIRS) & (count(self.is_against & among) <= tolerance * support)
        # Some print copies are too short for their sketches to show what they are, and some pages change
        # between two sessions. Such pairs must be few beside the clear ones of their sort.
        is_clear = self.is_abridged | self.is_for & self.of_tokens
        holds &= 2 * count(self.is_unsure & among) <= count(is_clear & among)
        return np.asarray(holds & (count(self.is_for & among, self.texts) >= MIN_TEXTS))


def _rules(evidence: _Evidence, private_suffixes: bool) -> pa.Table:
    variants = find_variants(evidence.urls, evidence.state.last_fetched)
    first, second, in_turn = variants.pairs()
    pairs = _compare(evidence, variants, first, second, in_turn)
    urls = evidence.urls.take(variants.pages[first])
    names, values = variants.names.take(first), variants.values.take(first)
    hosts, paths = sites_of(urls), path_kinds(urls)
    on_host = group_ids(hosts, names)
    on_path = group_ids(on_host, paths)
    of_value = group_ids(on_path, values)
    is_for, selects = pairs.is_for & in_turn, matches(names, _SELECTS_CONTENT)

    # A session id goes with any value, and on every page but those that have shown a difference.
    is_session = pairs.uphold(on_host, in_turn, _EXCEPTIONS_PER_PAIR)
    is_session &= pairs.count(on_host, pairs.is_abridged) == 0
    is_session &= 2 * pairs.count(on_host, is_for & pairs.of_tokens) > pairs.count(on_host, is_for)
    # Another parameter goes with any value if it has been seen with several.
    any_value = pairs.uphold(on_path, in_turn) & (pairs.count(on_path, pairs.is_abridged) == 0) & ~selects
    any_value &= pairs.count(on_path, is_for, of_value) + pairs.count(on_path, is_for & ~pairs.has_bare) > 1
    # Or else one value goes, such as print=1, if it is the same as none.
    one_value = pairs.uphold(of_value, ~in_turn) & (~selects | matches(values, "^[01]?$"))
    # A page has one print copy. Several shorter texts are its variants, such as a product's colours.
    varies = pairs.count(on_path, pairs.is_against & ~pairs.has_bare) > 0
    one_value &= ~varies | (pairs.count(of_value, pairs.is_abridged) == 0)

    scopes = [is_session, any_value, one_value]
    rules = np.select(scopes, [3 * on_host, 3 * on_path + 1, 3 * of_value + 2], -1)
    is_general = is_session | any_value
    rows = np.flatnonzero((rules >= 0) & pairs.is_for & (in_turn == is_general))
    _, firsts, counts = np.unique(rules[rows], return_index=True, return_counts=True)
    rows = rows[firsts]
    differing = np.flatnonzero(is_session & pairs.is_against & in_turn)
    exceptions = defaultdict(set)
    for group, path in zip(on_host[differing], paths_of(urls.take(differing)).to_pylist(), strict=True):
        exceptions[group].add(path)
    columns = [
        domains_of(bare_hosts(hosts.take(rows)), private_suffixes),
        hosts.take(rows),
        paths.take(pa.array(rows, mask=is_session[rows])),
        names.take(rows),
        values.take(pa.array(rows, mask=is_general[rows])),
        [" ".join(sorted(exceptions[group])) or None for group in on_host[rows]],
        counts,
        np.zeros_like(counts),
    ]
    return pa.table(columns, LEARNED_SCHEMA.names).cast(LEARNED_SCHEMA)


def _compare(evidence: _Evidence, variants: Variants, first: Ints, second: Ints, in_turn: Bools) -> _Pairs:
    pages, others, state = variants.pages[first], variants.pages[second], evidence.state
    has_bare, is_token = variants.is_bare[second], are_tokens(variants.names, variants.values)
    of_tokens = is_token[first] & (has_bare | is_token[second])
    likeness = evidence.texts.compare(evidence.rows[pages], evidence.rows[others])
    is_abridged = (likeness == Likeness.ABRIDGED) & has_bare
    # A page may print its session id. Under another parameter, a figure or a link may be what it selects.
    is_for = (likeness == Likeness.SAME) | is_abridged
    is_for |= of_tokens & np.isin(likeness, (Likeness.EMPTY, Likeness.RESTAMPED))

    gap = state.last_fetched[others] - state.last_fetched[pages]
    is_apart = (np.abs(gap) > _SAME_VISIT_MS) | (state.listed_at[pages] != state.listed_at[others])
    # A refetch goes to the bare URL, while the others keep their old texts.
    may_have_changed = (state.changes[pages] > 0) | (state.changes[others] > 0) | (has_bare & (gap > 0))
    differs = ~is_for & (likeness != Likeness.EMPTY) & ~(is_apart & may_have_changed)
    # If most sessions show a page as the one before them did, the others came after it had changed.
    sets = variants.sets[first]
    is_usual = np.bincount(sets, differs & in_turn) >= np.bincount(sets, is_for & in_turn)
    differs &= ~of_tokens | is_usual[sets]
    is_unsure = differs & ((likeness == Likeness.UNSURE) & has_bare | of_tokens & is_apart)
    # A notice may print a time or an id, so figures tell two texts apart only if they are of two pages, and
    # stay the same from one of a page's URLs to the next.
    own_text = evidence.texts.classes[evidence.rows[variants.pages[np.searchsorted(variants.sets, sets)]]]
    wordings = evidence.texts.wordings(evidence.rows[others])
    texts = group_ids(wordings, own_text * (likeness == Likeness.SAME))
    return _Pairs(has_bare, is_for, differs & ~is_unsure, is_abridged, is_unsure, of_tokens, texts)
