"""The copying model (Kumar and others, 2000), laid out as a crawl.

A share alpha of the links go to uniform pages, and the rest copy an earlier link's target. A page that
has `a` uniform links and is there for the last share `u` of the process ends with `a / u ** (1 - alpha)`
links, so indegree has a power law of exponent (2 - alpha) / (1 - alpha).

Copying link by link would have to remember every link, and would scatter the copies over all hosts. So
each page takes its number of copies from that law, and they stand on a run of neighbouring pages, each
of which copies the link from the one before, as a site's template does. No page holds a copy twice, so
the law survives deduplication; and any block of pages can be made without the others.

The even pages are fetched: fetched page `f` is page `2 * f`. The odd ones are the frontier.
"""

import math
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from linkkit._runtime.arrays import Ints, concatenated_ranges, spans
from linkkit.generate.sites import Sites

# A block's fetched pages can be numbered in 16 bits, which numpy sorts by radix.
_BLOCK_LINKS = 1 << 16
_SAME_HOST_SHARE = 0.85
_OUTDEGREE_SIGMA = 1.0
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class LinkBatch(NamedTuple):
    """Link `i` goes from `pages[sources[i]]` to `pages[targets[i]]`. A source's links are together."""

    pages: Ints
    sources: Ints
    targets: Ints


class _Runs(NamedTuple):
    """Runs of copied links. In each, the fetched pages from its start to its stop all link to its target."""

    targets: Ints
    starts: Ints
    stops: Ints

    def within(self, first: int, last: int) -> Self:
        overlap = np.flatnonzero((self.starts < last) & (self.stops > first))
        targets, starts, stops = (column[overlap] for column in self)
        return type(self)(targets, np.maximum(starts, first), np.minimum(stops, last))


class CopyingModel:
    """Exactly `links` links, in `block_count` blocks. It needs `2 <= pages <= links + 1`."""

    def __init__(self, pages: int, links: int, alpha: float, random_seed: int) -> None:
        self.sites = Sites(pages, random_seed)
        self.block_count = -(-links // _BLOCK_LINKS)
        self._pages, self._fetched = pages, (pages + 1) // 2
        self._alpha, self._seed = alpha, random_seed
        # Ages form a low-discrepancy sequence, by steps of the golden ratio. So each age occurs once, and
        # every host gets a spread of them.
        self._age_step = next(s for s in count(round(pages * _GOLDEN_RATIO)) if math.gcd(s, pages) == 1)
        self._first_age = int(np.random.default_rng([random_seed, 1]).integers(pages))
        # A block finds the runs up to this long among the pages near it, and the others in a list.
        self._reach = self._fetched // self.block_count + 1
        self._uniform_indegree = _uniform_indegree(links / pages, self._fetched, alpha)
        while (copied := self._count_copies())[0] > links:  # rounding can give too many in a sparse crawl
            self._uniform_indegree *= 0.8
        self._uniform_links, self._long_runs = links - copied[0], self._runs(copied[1])

    def block(self, number: int) -> LinkBatch:
        first, last = self._block_range(self._fetched, number)
        start, stop = self._block_range(self._uniform_links, number)
        # In a very dense crawl, one page's links fill several blocks.
        sources = 2 * np.arange(first, max(last, first + 1))
        random = np.random.default_rng([self._seed, 2, number])
        parts = self._copied(first, last), self._uniform(sources, stop - start, random)
        (copied, copy_sources, copies), (uniform_targets, uniform_sources) = parts
        source_places = np.concatenate([copy_sources, uniform_sources], dtype=np.uint16, casting="unsafe")
        targets = np.concatenate([copies, len(copied) + np.arange(len(uniform_targets))]) + len(sources)
        order = np.argsort(source_places, kind="stable")
        return LinkBatch(
            np.concatenate([sources, copied, uniform_targets]), source_places[order], targets[order]
        )

    def _block_range(self, total: int, block: int) -> tuple[int, int]:
        return total * block // self.block_count, total * (block + 1) // self.block_count

    def _uniform(self, sources: Ints, links: int, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The targets of some uniform links, and the place of each one's source among `sources`."""
        propensities = random.lognormal(sigma=_OUTDEGREE_SIGMA, size=len(sources))
        degrees = random.multinomial(links, propensities / propensities.sum())
        starts, stops = (np.repeat(ends, degrees) for ends in self.sites.host_ranges(sources))
        source_places = np.repeat(np.arange(len(sources)), degrees)
        # A page with more links than its host has pages must link to other hosts.
        stays = random.random(links) < _SAME_HOST_SHARE * np.minimum(
            (stops - starts - 1) / degrees[source_places], 1
        )
        starts, stops = np.where(stays, starts, 0), np.where(stays, stops, self._pages)
        targets = starts + (random.random(links) * (stops - starts - 1)).astype(np.int64)
        return targets + (targets >= sources[source_places]), source_places

    def _copied(self, first: int, last: int) -> tuple[Ints, Ints, Ints]:
        """The targets of these fetched pages' copied links, and each link's source and target index."""
        near = np.arange(
            max(2 * (first - self._reach - 1), 0), min(2 * (last + self._reach + 1), self._pages)
        )
        copies = self._copies(near)
        distances = np.maximum(first - near // 2, near // 2 - last)
        short = self._runs(near[(copies > 0) & (copies <= self._reach) & (copies + 1 >= distances)])
        runs = self._long_runs.within(first, last), short.within(first, last)
        pages, starts, stops = map(np.concatenate, zip(*runs, strict=True))
        sources = concatenated_ranges(starts, stops - starts)
        targets = np.repeat(np.arange(len(pages)), stops - starts)
        others = 2 * sources != pages[targets]
        return pages, sources[others] - first, targets[others]

    def _runs(self, pages: Ints) -> _Runs:
        """The runs that link to these pages. Each surrounds its target, within its host if it fits."""
        # A fetched page lies in its own run, but does not link to itself.
        lengths = self._copies(pages) + (pages % 2 == 0)
        host_start, host_stop = ((ends + 1) // 2 for ends in self.sites.host_ranges(pages))
        limits = host_start, host_stop - lengths
        starts = np.clip((pages + 1 - lengths) // 2, np.minimum(*limits), np.maximum(*limits))
        starts = np.clip(starts, 0, self._fetched - lengths)
        return _Runs(pages, starts, starts + lengths)

    def _copies(self, pages: Ints) -> Ints:
        """How many copied links each page gets. A page of the frontier needs one, to be known at all."""
        ages = ((pages * self._age_step + self._first_age) % self._pages + 0.5) / self._pages
        by_law = np.rint(self._uniform_indegree * (ages ** (self._alpha - 1) - 1))
        copies: Ints = np.maximum(np.minimum(by_law, self._fetched - 1).astype(np.int64), pages & 1)
        return copies

    def _count_copies(self) -> tuple[int, Ints]:
        """The number of copied links, and the pages whose runs are long."""
        total, popular = 0, []
        for span in spans(self._pages, _BLOCK_LINKS):
            copies = self._copies(np.arange(span.start, span.stop))
            total += int(copies.sum())
            popular.append(span.start + np.flatnonzero(copies > self._reach))
        return total, np.concatenate(popular)


def _uniform_indegree(mean: float, ceiling: int, alpha: float) -> float:
    """Solve for the `a` that gives `min(a / u ** (1 - alpha), ceiling)` this mean, by iteration."""
    if alpha == 1 or mean >= ceiling:
        return mean
    excess = max(alpha, 1e-9) / (1 - alpha)
    a = mean
    for _ in range(50):
        a = mean / (1 + (1 - (a / ceiling) ** excess) / excess)
    return a
