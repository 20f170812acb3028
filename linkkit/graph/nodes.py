"""The node table: names in node order, and the hosts and domains that they belong to."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import (
    Array,
    Ints,
    Spool,
    StringSpool,
    spans,
    spooled,
    string_buffers,
    strings_from,
    to_numpy,
)
from linkkit.errors import LinkkitError
from linkkit.graph.cache import Arrays, Cache
from linkkit.options import NodeKind
from linkkit.urls.domains import domains_of
from linkkit.urls.merge import SortedRun, merge_runs
from linkkit.urls.names import hosts_of, normalise_names, order_key, sort_distinct
from linkkit.urls.normalise import Verdict
from linkkit.urls.spelling import Spelling

_BLOCK = 1 << 16
# A binary search in Python costs about as much as scanning this many names in Arrow.
_NAMES_PER_SEARCH = 2000


class Merge(IntEnum):
    """Why a URL is not a node of its own, but counts for another."""

    NONE = 0
    REDIRECT = 1
    SPELLING = 2
    """It differs only in its escapes, or in parameters that are well known or in `strip_params`."""
    PARAMETER = 3
    """It differs in a parameter that was learned to make no difference on its domain."""
    CANONICAL = 4
    SAME_TEXT = 5


@dataclass(frozen=True)
class Groups:
    """Nodes grouped by host or by domain."""

    names: pa.LargeStringArray
    """The distinct groups, in node order."""
    ids: Ints
    """Each node's group, as an int32."""

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Nodes:
    """A node's id is its place in `names`, which are distinct and in node order."""

    kind: NodeKind
    names: pa.LargeStringArray
    private_suffixes: bool = False
    aliases: pa.LargeStringArray = field(default_factory=lambda: pa.array([], pa.large_string()))
    """The URLs that were merged into nodes, in node order."""
    alias_targets: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    cache: Cache = field(default_factory=Cache)
    """For what depends on the names alone. Results that depend on links belong in the graph's."""
    alias_reasons: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    """The `Merge` of each alias. If it is left out, all of them are redirects."""
    spelling: Spelling | None = None
    """The rules by which `find` knows spellings that the crawl never saw."""

    def __post_init__(self) -> None:
        if len(self.alias_reasons) != len(self.aliases):
            object.__setattr__(self, "alias_reasons", np.full(len(self.aliases), Merge.REDIRECT, np.uint8))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def hosts(self) -> Groups:
        """Each host's nodes are one range of ids."""
        return self._groups("hosts", self._group_by_host)

    @cached_property
    def domains(self) -> Groups:
        """Unlike a host's, a domain's nodes need not be one range."""
        return self._groups("domains", self._group_by_domain)

    def normalise(self, texts: pa.Array | Sequence[str]) -> pa.Array:
        """Names as users write them, in this graph's spelling; null where one can be no node."""
        names, verdicts = normalise_names(as_strings(texts), self.kind)
        return pc.if_else(verdicts == Verdict.VALID, names, None)

    def find(self, texts: pa.Array | Sequence[str]) -> Ints:
        """The id of the node that each name counts for, in any of its spellings; -1 if there is none."""
        return self._look_up(texts)[0]

    def why_merged(self, texts: pa.Array | Sequence[str]) -> Array:
        """The `Merge` that takes each name to its node. It is NONE for a node's own name, and for no node."""
        return self._look_up(texts)[1]

    def count_merged(self, reason: Merge) -> int:
        return int(np.count_nonzero(self.alias_reasons == reason))

    def take(self, members: Ints) -> "Nodes":
        """The table of just these nodes, given in ascending order, with their aliases."""
        targets = new_ids(members, len(self))[self.alias_targets]
        kept = targets >= 0
        return replace(
            self,
            names=self.names.take(members),
            aliases=self.aliases.filter(kept),
            alias_targets=targets[kept],
            alias_reasons=self.alias_reasons[kept],
            cache=Cache(),
        )

    def _look_up(self, texts: pa.Array | Sequence[str]) -> tuple[Ints, Array]:
        names = self.normalise(texts)
        ids, reasons = self._find_as_spelled(names)
        missing = np.flatnonzero(ids < 0)
        if len(missing) and self.kind == "host":
            ids[missing] = self._find_by_url(as_strings(texts).take(missing))
        elif len(missing) and self.spelling is not None:
            places, cleaned, by_learned_rule = self.spelling.changes(names.take(missing))
            found = ids[missing[places]] = self._find_as_spelled(cleaned)[0]
            rules = np.where(by_learned_rule, Merge.PARAMETER, Merge.SPELLING)
            reasons[missing[places]] = np.where(found >= 0, rules, Merge.NONE)
        return ids, reasons

    def _find_as_spelled(self, names: pa.Array) -> tuple[Ints, Array]:
        ids, reasons = locate(names, self.names, self.kind), np.zeros(len(names), np.uint8)
        if len(self.aliases):
            aliases = locate(names, self.aliases, self.kind)
            found, aliases = aliases >= 0, aliases[aliases >= 0]
            ids[found], reasons[found] = self.alias_targets[aliases], self.alias_reasons[aliases]
        return ids, reasons

    def _find_by_url(self, texts: pa.Array) -> Ints:
        """In a graph of hosts or domains, a URL stands for its host or, failing that, its domain."""
        urls, verdicts = normalise_names(texts, "url")
        valid = verdicts == Verdict.VALID
        hosts = hosts_of(urls.filter(valid), "url")
        by_host = locate(hosts.dictionary, self.names, "host")
        by_domain = locate(domains_of(hosts.dictionary, self.private_suffixes), self.names, "host")
        ids = np.full(len(texts), -1, np.int32)
        ids[valid] = np.where(by_host >= 0, by_host, by_domain)[to_numpy(hosts.indices)]
        return ids

    def _groups(self, name: str, compute: Callable[[], Groups]) -> Groups:
        if self.kind == "name":
            raise LinkkitError(
                f"this graph's nodes are plain names, which have no {name}; "
                "if they are URLs or hosts, read them with `nodes='url'` or `nodes='host'`"
            )

        def flattened() -> Arrays:
            groups = compute()
            offsets, text = string_buffers(groups.names)
            return {"offsets": offsets, "text": text, "ids": groups.ids}

        arrays = self.cache.get(name, flattened)
        return Groups(strings_from(arrays["offsets"], arrays["text"]), arrays["ids"])

    def _group_by_host(self) -> Groups:
        def runs(block: slice) -> tuple[pa.Array, Ints]:
            """The hosts that start in a block, and each node's place among them; -1 for an earlier host."""
            hosts = hosts_of(self.names[max(0, block.start - 1) : block.stop], self.kind)
            # Nodes are sorted by host, so a host's spellings, with and without a port, are neighbours.
            distinct = pc.run_end_encode(hosts.dictionary)
            sizes = np.diff(to_numpy(distinct.run_ends), prepend=0)
            places = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[to_numpy(hosts.indices)]
            seen = min(1, block.start)
            return distinct.values[seen:], places[seen:] - seen

        names, ids = StringSpool(), Spool(np.int32)
        for hosts, places in resources.imap(runs, spans(len(self), _BLOCK)):
            ids.append(places + len(names))
            names.append(hosts)
        return Groups(names.finish(), ids.finish())

    def _group_by_domain(self) -> Groups:
        """An external sort: each block of hosts gives a sorted run of domains, and the runs are merged."""
        hosts = self.hosts

        def sort(block: slice) -> tuple[pa.Array, Ints]:
            return sort_distinct(domains_of(hosts.names[block], self.private_suffixes), "host")

        spool, places, bounds = StringSpool(), Spool(np.int32), [0]
        for domains, own in resources.imap(sort, spans(len(hosts), _BLOCK)):
            places.append(own + len(spool))
            spool.append(domains)
            bounds.append(len(spool))
        all_runs, in_runs = spool.finish(), places.finish()
        names, ids = merge_runs([SortedRun.of(all_runs[a:b]) for a, b in pairwise(bounds)], "host")
        domain_of = spooled(ids, np.int32)
        blocks = (domain_of[in_runs[hosts.ids[block]]] for block in spans(len(self), _BLOCK))
        return Groups(names, spooled(blocks, np.int32))


def new_ids(members: Ints, count: int) -> Ints:
    """The place among `members` of each of `count` nodes, or -1."""
    ids = np.full(count, -1, np.int32)
    ids[members] = np.arange(len(members))
    return ids


def locate(wanted: pa.Array, names: pa.Array, kind: NodeKind) -> Ints:
    """The place of each wanted name among `names`, which are in node order; -1 if absent or null."""
    if len(wanted) * _NAMES_PER_SEARCH < len(names):
        return _search(wanted.to_pylist(), names, kind)
    # Hash the few and scan the many.
    distinct = wanted.cast(names.type).dictionary_encode()
    matches = pc.index_in(names, value_set=distinct.dictionary)
    places = np.full(len(distinct.dictionary) + 1, -1, np.int32)
    places[to_numpy(matches.drop_null())] = to_numpy(pc.indices_nonzero(matches.is_valid()))
    found: Ints = places[to_numpy(distinct.indices.fill_null(-1))]
    return found


def _search(wanted: list[str | None], names: pa.Array, kind: NodeKind) -> Ints:
    offsets, text = (array.data for array in string_buffers(names))  # far quicker to index than Arrow

    # Searches share their first steps, and those for one site's pages share most of the rest.
    @lru_cache(1 << 14)
    def key_at(place: int) -> tuple[int | str, str]:
        return order_key(str(text[offsets[place] : offsets[place + 1]], "utf-8"), kind)

    def place_of(name: str) -> int:
        place = bisect_left(range(len(names)), order_key(name, kind), key=key_at)
        return place if place < len(names) and key_at(place)[1] == name else -1

    return np.array([-1 if name is None else place_of(name) for name in wanted], np.int32)


def as_strings(texts: pa.Array | pa.ChunkedArray | Iterable[object]) -> pa.Array:
    """An Arrow array of strings from a name or from any collection of names or numbers."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_string()).combine_chunks()
    elif not isinstance(texts, pa.Array):
        texts = pa.array([texts] if isinstance(texts, str) else [*map(str, texts)], pa.large_string())
    return texts.cast(pa.large_string()).fill_null("")
