"""Range partitioning of the node order into blocks of equal work, from samples, as in TeraSort.

A cut falls between two domains unless the domain is too large.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Floats, Ints, to_numpy
from linkkit.graph import Nodes
from linkkit.options import NodeKind
from linkkit.resolve.facts import Facts
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, node_order, order_key, reverse_labels, sort_distinct

Key = tuple[int | str, str]

# Work is counted in links.
_PAGE_WORK = 4
_LEAST_WORK, _USUAL_WORK, _MOST_WORK = 200_000, 3_000_000, 24_000_000
# Messages grow with the square of the number of blocks, so past this many, blocks grow instead.
_MANY_BLOCKS = 2000
# The share of a block's work by which a cut may move, to fall between two domains.
_SLACK = 0.2


class WorkSample(NamedTuple):
    """A systematic sample of the names in some facts, and the work that each stands for."""

    names: pa.Array
    work: Floats

    @classmethod
    def of(cls, sealed: Facts, size: int) -> "WorkSample":
        sources = sealed.fetches.page[to_numpy(sealed.links["fetch"])]
        done = np.cumsum(np.bincount(sources, minlength=len(sealed.pages)) + _PAGE_WORK)
        step = done[-1] / size
        # Facts in random order would otherwise all give the same few names.
        phase = done[-1] * (math.sqrt(5) - 1) / 2 % 1
        pages, counts = np.unique(np.searchsorted(done, (np.arange(size) + phase) * step), return_counts=True)
        return cls(sealed.pages.take(pages).cast(pa.large_string()), counts * step)


@dataclass(frozen=True)
class Partitioner:
    kind: NodeKind
    starts: list[Key]
    """The `order_key` at which each block but the first begins."""
    private_suffixes: bool

    def __len__(self) -> int:
        return len(self.starts) + 1

    @classmethod
    def choose(
        cls, samples: Sequence[WorkSample], kind: NodeKind, private_suffixes: bool, count: int
    ) -> Self:
        names = pa.concat_arrays([sample.names for sample in samples])
        order = node_order(names, kind)
        names, work = names.take(order), np.concatenate([sample.work for sample in samples])[order]
        before, total = np.cumsum(work) - work, work.sum()
        even_cuts = np.searchsorted(before, np.arange(1, count) * total / count)
        places = np.unique(even_cuts.clip(0, len(names) - 1))
        starts = [order_key(name, kind) for name in names.take(places).to_pylist()]
        if kind != "name" and starts:
            domains = Nodes(kind, names.take(places), private_suffixes).domains
            for at, domain in enumerate(reverse_labels(domains.names).take(domains.ids).to_pylist()):
                if before[places[at]] - before[_place(names, (domain, ""), kind)] <= _SLACK * total / count:
                    starts[at] = (domain, "")
        return cls(kind, sorted(set(starts)), private_suffixes)

    def of_hosts(self) -> "Partitioner":
        """The same ranges for hosts, so that most hosts stay in the block of their pages."""
        return Partitioner("host", sorted({(host, "") for host, _ in self.starts}), self.private_suffixes)

    def blocks_of(self, names: pa.Array) -> Ints:
        """The block of each of some names in any order."""
        distinct, places = sort_distinct(names, self.kind)
        return np.asarray(self.blocks_of_sorted(distinct)[places])

    def blocks_by_domain(self, names: pa.Array, kind: NodeKind) -> Ints:
        """The block in which each name's domain starts. Work that needs a whole domain is done there."""
        if kind == "name":
            return self.blocks_of(names)
        hosts = hosts_of(names, kind)
        domains = domains_of(hosts.dictionary, self.private_suffixes)
        return np.asarray(self.of_hosts().blocks_of(domains)[to_numpy(hosts.indices)])

    def blocks_of_sorted(self, names: pa.Array) -> Ints:
        blocks = np.empty(len(names), np.int32)
        for block, span in self.spans(names):
            blocks[span] = block
        return blocks

    def spans(self, names: pa.Array) -> Iterator[tuple[int, slice]]:
        """Split names that are in node order into the range that each block owns."""
        start = 0
        while start < len(names):
            block = bisect_right(self.starts, order_key(names[start].as_py(), self.kind))
            is_last = block == len(self.starts)
            stop = len(names) if is_last else _place(names, self.starts[block], self.kind, start)
            yield block, slice(start, stop)
            start = stop

    def may_split(self, domain: str) -> bool:
        """False if all the hosts of a domain are sure to be in one block."""
        first = order_key(domain, "host")[0]
        return bisect_right(self.starts, (first, "")) != bisect_left(self.starts, (f"{first}/", ""))


def block_count(samples: Sequence[WorkSample], cores: int) -> int:
    work = sum(sample.work.sum() for sample in samples)
    for_memory = max(min(work / _USUAL_WORK, _MANY_BLOCKS), work / _MOST_WORK)
    return max(math.ceil(for_memory), min(cores, int(work / _LEAST_WORK)))


def _place(names: pa.Array, key: Key, kind: NodeKind, start: int = 0) -> int:
    return bisect_left(names, key, start, key=lambda name: order_key(name.as_py(), kind))
