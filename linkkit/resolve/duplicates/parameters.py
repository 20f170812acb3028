"""Learning which URL parameters make no difference on a domain, from pairs of its own pages.

This is the idea of DustBuster (Bar-Yossef, Keidar and Schonfeld, "Do not crawl in the DUST", 2007), for one
kind of rule. Once a parameter is dropped, the URLs that could disprove the rule are no longer fetched. So the
evidence must be of a kind that a parameter which selects content cannot give by chance.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Array, Bools, Ints, concatenated_ranges, run_starts, spans, to_numpy
from linkkit.resolve.duplicates.texts import NO_DIGEST, Likeness, Texts
from linkkit.urls.names import hash_names, matches
from linkkit.urls.parameters import PARAMETER_MARKS, Parameters
from linkkit.urls.scanning import with_any_of
from linkkit.urls.spelling import LEARNED_SCHEMA, Spelling

MIN_PAIRS = 5
# One text is weak evidence. The pages past the end of a list, a shop's missing items and a host's error
# notices all share a text, whatever their parameters.
_MIN_TEXTS = 3
# These parameters number a page or name an item. Page 1 may equal the list itself, which says nothing about
# page 2.
_SELECTS_CONTENT = (
    r"(?i)^(?:id|p|pg|q|s|start|offset|skip|from|query|search|(?:.*[_-])?page(?:d|_?n.*|_?id)?)$"
)
# A session shows in its name, or in a value that is a long mix of letters and digits.
_SESSION_NAME = r"(?i)sess|sid$|token|track"
_TOKEN_LENGTH = 8
# Over a longer time a page may change, so two of its URLs may differ whatever their parameters.
_SAME_VISIT_MS = 3_600_000
_PAIRS_PER_CHANGE = 10
# Work grows with the square of a URL's parameters, and with each round.
_MOST_PARTS, _MOST_ROUNDS = 64, 3
_BLOCK = 1 << 14


@dataclass(frozen=True)
class Evidence:
    """The fetched pages of whole domains. Each array has an entry for each row of `texts`."""

    urls: pa.Array
    """The URLs after the fixed spelling rules, so one URL may occur more than once."""
    texts: Texts
    domain_names: pa.Array
    """The names of the domains that `texts.domains` refers to."""
    stable_digests: Array
    fetched_at: Ints
    changing: Bools
    """The page has been seen to change between two fetches."""
    listed_at: Ints
    """The time of the fetch list that it was last on."""


def learn_parameters(evidence: Evidence, private_suffixes: bool = False) -> pa.Table:
    """The parameters to drop, by domain and name, as a table of `LEARNED_SCHEMA` with `urls` at 0."""
    learned = LEARNED_SCHEMA.empty_table()
    for _ in range(_MOST_ROUNDS):
        found = _learn_once(evidence)
        if not len(found):
            break
        # URLs that differed in a session id and in something else may now differ only in that.
        learned = pa.concat_tables([learned, found])
        evidence = replace(evidence, urls=Spelling((), found, private_suffixes).drop_learned(evidence.urls))
    return learned.sort_by([(name, "ascending") for name in ("domain", "parameter", "value")])


@dataclass(frozen=True)
class _Variants:
    """URLs that differ only in one parameter form a set. Its entries lie together, in order of fetch time.

    A pair is an entry and the one before it in its set, and is known by the later entry.
    """

    rows: Ints
    rules: Ints
    """A number for the domain and the parameter together."""
    sets: Ints
    names: pa.Array
    values: pa.Array
    """Null for the URL that lacks the parameter."""

    @cached_property
    def is_bare(self) -> Bools:
        return to_numpy(self.values.is_null())

    @cached_property
    def is_token(self) -> Bools:
        return are_tokens(self.names, self.values)

    @cached_property
    def selects_content(self) -> Bools:
        return matches(self.names, _SELECTS_CONTENT)

    @cached_property
    def value_ids(self) -> Ints:
        return to_numpy(self.values.dictionary_encode().indices.fill_null(0))

    def of_tokens(self, pairs: Ints) -> Bools:
        """Which pairs differ in a session id: each URL has one, or lacks the parameter."""
        fits = self.is_token | self.is_bare
        return np.asarray(fits[pairs] & fits[pairs - 1])

    def count(self, entries: Ints, distinct: Ints | None = None) -> Ints:
        """How many of these entries each rule has, or how many values of a column `distinct` among them."""
        if distinct is not None:
            entries = entries[np.unique(self.rules[entries] << 32 | distinct[entries], return_index=True)[1]]
        return np.bincount(self.rules[entries], minlength=int(self.rules.max(initial=-1)) + 1)


def _learn_once(evidence: Evidence) -> pa.Table:
    variants = _find_variants(evidence)
    rules, classes = variants.rules, evidence.texts.classes[variants.rows]
    pairs = np.flatnonzero(~run_starts(variants.sets))
    likeness = _compare(evidence, variants, pairs)
    support = _support(evidence, variants, pairs, likeness)

    alike = pairs[(likeness == Likeness.SAME) | (likeness == Likeness.NEAR_COPY)]
    seen = np.union1d(alike, alike - 1)
    seen = seen[~variants.is_bare[seen] & (support[rules[seen]] >= MIN_PAIRS)]
    # Any value is dropped if all that were seen are session ids, or if several were seen on several texts.
    any_value = (variants.count(seen, variants.value_ids) > 1) & (variants.count(seen, classes) >= _MIN_TEXTS)
    any_value &= variants.count(seen[variants.selects_content[seen]]) == 0
    any_value |= variants.count(seen[~variants.is_token[seen]]) == 0
    general = seen[any_value[rules[seen]] & run_starts(rules[seen])]
    single, counts = _same_as_no_value(variants, seen[~any_value[rules[seen]]], classes)

    entries = np.concatenate([general, single])
    columns = [
        evidence.domain_names.take(evidence.texts.domains[variants.rows[entries]]),
        variants.names.take(entries),
        variants.values.take(pa.array(entries, mask=np.arange(len(entries)) < len(general))),
        np.concatenate([support[rules[general]], counts]),
        np.zeros(len(entries), np.int32),
    ]
    return pa.table(columns, LEARNED_SCHEMA.names).cast(LEARNED_SCHEMA)


def _compare(evidence: Evidence, variants: _Variants, pairs: Ints) -> Array:
    """The `Likeness` of each pair."""
    is_bare, of_tokens = variants.is_bare, variants.of_tokens(pairs)
    earlier, later = variants.rows[pairs - 1], variants.rows[pairs]
    # Dropping a parameter loses nothing if the URL without it has all the text, and perhaps more.
    first, second = np.where(is_bare[pairs - 1], [later, earlier], [earlier, later])
    likeness = evidence.texts.compare(first, second, one_way=is_bare[pairs - 1] | is_bare[pairs])
    # A page may print the time or its session id.
    stable = evidence.stable_digests
    restamped = (stable[earlier] == stable[later]) & (stable[later] != NO_DIGEST) & of_tokens
    likeness[restamped & (likeness >= Likeness.UNSURE)] = Likeness.NEAR_COPY
    # Two items of a shop may be nearly alike, and are two pages all the same.
    names_items = variants.selects_content[pairs] & ~of_tokens
    likeness[(likeness == Likeness.NEAR_COPY) & names_items] = Likeness.DIFFERENT
    # Pages with little text, such as lists, do show a session id if their texts follow their paths.
    thin = (likeness == Likeness.UNKNOWN) & of_tokens
    texts_shown = variants.count(
        pairs[thin | (likeness == Likeness.SAME)], evidence.texts.classes[variants.rows]
    )
    likeness[thin & (texts_shown[variants.rules[pairs]] >= _MIN_TEXTS)] = Likeness.SAME
    return likeness


def _support(evidence: Evidence, variants: _Variants, pairs: Ints, likeness: Array) -> Ints:
    """For each rule, how many pairs speak for it; 0 if others speak against it."""
    earlier, later = variants.rows[pairs - 1], variants.rows[pairs]
    apart = evidence.fetched_at[later] - evidence.fetched_at[earlier] > _SAME_VISIT_MS
    apart |= evidence.listed_at[later] != evidence.listed_at[earlier]  # each list is a visit of its own
    # A refetch goes to the URL without the parameter, while the others keep their old texts.
    changed = apart & (evidence.changing[earlier] | evidence.changing[later] | variants.is_bare[pairs])
    differing = (likeness >= Likeness.UNSURE) & ~changed
    maybe_changed = differing & apart & variants.of_tokens(pairs)
    differing &= ~maybe_changed

    near_copies = variants.count(pairs[likeness == Likeness.NEAR_COPY], variants.sets)
    support = variants.count(pairs[likeness == Likeness.SAME]) + near_copies
    holds = variants.count(pairs[differing & (likeness == Likeness.DIFFERENT)]) == 0
    # If copies are known to vary a little, some of them will be too short for their sketches to show that
    # they are near copies.
    holds &= 2 * variants.count(pairs[differing], variants.sets) <= near_copies
    holds &= _PAIRS_PER_CHANGE * variants.count(pairs[maybe_changed]) <= support
    return np.asarray(support * holds)


def _same_as_no_value(variants: _Variants, entries: Ints, classes: Ints) -> tuple[Ints, Ints]:
    """An entry for each setting, such as `page=1`, that enough texts show to be needless, and their count."""
    entries = entries[np.isin(variants.sets[entries], variants.sets[variants.is_bare])]
    settings = variants.rules << 32 | variants.value_ids
    entries = entries[np.lexsort((classes[entries], settings[entries]))]
    entries = entries[run_starts(settings[entries], classes[entries])]
    _, firsts, counts = np.unique(settings[entries], return_index=True, return_counts=True)
    return entries[firsts[counts >= MIN_PAIRS]], counts[counts >= MIN_PAIRS]


def _find_variants(evidence: Evidence) -> _Variants:
    """Every set of two or more fetched URLs that differ only in one parameter."""
    urls, domains = evidence.urls, evidence.texts.domains
    has_digest = evidence.texts.digests != NO_DIGEST
    has_parameters = np.zeros(len(urls), bool)
    has_parameters[with_any_of(urls, PARAMETER_MARKS)] = True
    rows = _sharing_a_path(urls, np.flatnonzero(has_parameters & has_digest), has_digest)
    # URLs are compared by their 64-bit hashes. Of several fetches of one URL, the newest stands.
    hashes = hash_names(urls.take(rows))
    order = np.lexsort((-evidence.fetched_at[rows], hashes))
    order = order[run_starts(hashes[order])]
    rows, hashes = rows[order], hashes[order]

    varying = np.sort(rows[has_parameters[rows]])
    blocks = [varying[block] for block in (slice(0), *spans(len(varying), _BLOCK))]
    entries = pa.concat_tables(resources.imap(lambda block: _entries(urls, block), blocks)).combine_chunks()
    own_rows, rests = to_numpy(entries["row"]), to_numpy(entries["rest"])
    names, values = entries["name"].combine_chunks(), entries["value"].combine_chunks()
    keys = domains[own_rows].astype(np.int64) << 32 | to_numpy(names.dictionary_encode().indices)
    rules = np.unique(keys, return_inverse=True)[1]

    # Each set gains the URL without the parameter, if that was fetched.
    order = np.lexsort((rests, rules))
    firsts = order[run_starts(rules[order], rests[order])]
    places = np.minimum(np.searchsorted(hashes, rests[firsts]), len(hashes) - 1)
    found = hashes[places] == rests[firsts]
    entry = np.concatenate([np.arange(len(rules)), firsts[found]])
    all_rows = np.concatenate([own_rows, rows[places[found]]])
    order = np.lexsort((all_rows, evidence.fetched_at[all_rows], rests[entry], rules[entry]))
    sets = np.cumsum(run_starts(rules[entry[order]], rests[entry[order]])) - 1
    shared = np.bincount(sets)[sets] > 1
    order, sets = order[shared], sets[shared]
    entry = entry[order]
    values = values.take(pa.array(entry, mask=order >= len(rules)))
    return _Variants(all_rows[order], rules[entry], sets, names.take(entry), values)


def _sharing_a_path(urls: pa.Array, rows: Ints, among: Bools) -> Ints:
    """Those of these rows, and of the URLs that are just their paths, that share a path. Most URLs do not."""
    if not len(rows):
        return rows
    paths = pc.list_element(pc.split_pattern(urls.take(rows), "?", max_splits=1), 0)
    paths = pc.replace_substring_regex(paths, r";[^;/=]+=[^;/]*", "").dictionary_encode()
    path_ids = np.array(pc.index_in(urls, paths.dictionary).fill_null(-1))
    path_ids[~among] = -1
    path_ids[rows] = to_numpy(paths.indices)
    rows = np.flatnonzero(path_ids >= 0)
    return np.asarray(rows[np.bincount(path_ids[rows])[path_ids[rows]] > 1])


def _entries(urls: pa.Array, rows: Ints) -> pa.Table:
    """For each parameter of these URLs: the row, its name and value, and a hash of the rest of the URL."""
    parameters = Parameters.of(urls.take(rows))
    sizes = np.diff(parameters.offsets)
    named = to_numpy(pc.not_equal(parameters.names, "").fill_null(False))
    parts = np.flatnonzero(named & (sizes <= _MOST_PARTS)[parameters.owners])
    name_ids = to_numpy(parameters.names.dictionary_encode().indices.fill_null(-1))
    # A name that a URL repeats is one parameter.
    parts = parts[np.unique(parameters.owners[parts] << 32 | name_ids[parts], return_index=True)[1]]
    owners = parameters.owners[parts]
    others = name_ids[concatenated_ranges(parameters.offsets[owners], sizes[owners])]
    rests = parameters.repeated(owners).without(others == np.repeat(name_ids[parts], sizes[owners]))
    names, values = parameters.names.take(parts), parameters.values.take(parts)
    return pa.table({"row": rows[owners], "name": names, "value": values, "rest": hash_names(rests)})


def are_tokens(names: pa.Array, values: pa.Array) -> Bools:
    """Which parameters look like session ids."""
    mixed = matches(values, rf"^[0-9A-Za-z]{{{_TOKEN_LENGTH},}}(?:[-_.%][\w.%-]*)?$")
    mixed &= matches(values, r"[0-9][A-Za-z]+[0-9]|[A-Za-z][0-9]+[A-Za-z]")
    return mixed | matches(names, _SESSION_NAME)
