"""Each round's graph: that of the whole store, or only of the domains that are still being crawled.

Most domains are done long before the last one, and all that a crawl learns is local to a domain.
"""

from collections.abc import Sequence, Set

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime import resources
from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.crawl.answers import Answer, means
from linkkit.graph import Cache, Flag, Graph, Nodes
from linkkit.options import GraphOptions
from linkkit.resolve.crawl import page_graph
from linkkit.resolve.facts import Facts, Segment
from linkkit.resolve.graphs import build_graph
from linkkit.store.snapshot import Snapshot
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of

_LEAST_LEFT_OUT = 0.2
"""Picking out some domains' facts pays if it leaves out this share of the store's pages."""


class RoundGraphs:
    """They are not saved in the store, where the next round would only make them stale."""

    def __init__(self, options: GraphOptions, started_at: int) -> None:
        self.newest: Graph | None = None
        self.failing: set[str] = set()
        """The hosts and URLs that were failing before the run."""
        self.challenged: set[str] = set()
        """The URLs for which this run has met a bot challenge."""
        self._options, self._started_at = options, started_at
        self._pages = self._pages_before = 0
        self._domain_count = 0
        self._facts: dict[str, Facts | None] = {}
        """What each segment says of the newest graph's domains, by its name."""

    @property
    def new_pages(self) -> int:
        return max(self._pages - self._pages_before, 0)

    def of_store(self, segments: Sequence[Segment]) -> Graph:
        is_first, self._facts = self.newest is None, {}
        graph = self._build(segments, pages_left_out=0)
        if is_first:
            self.failing, self._pages_before = _failing(graph), self._pages
        return graph

    def of_domains(self, snapshot: Snapshot, hosts: Set[str]) -> Graph | None:
        """The graph of these hosts' domains, which the newest graph must have.

        It is None if that would leave out few pages, or if their facts would not fit in memory.
        """
        assert self.newest is not None
        domains = domains_of(pa.array(sorted(hosts), pa.large_string())).unique()
        left_out = self._pages - int(
            (_are_on(domains, self.newest.nodes.names) & _are_pages(self.newest)).sum()
        )
        if left_out <= _LEAST_LEFT_OUT * self._pages:
            return None
        known, room = self._facts, resources.Share.CACHE.holds()
        if len(domains) < self._domain_count:
            known = {name: facts and _facts_on(domains, Segment.of(facts)) for name, facts in known.items()}
        self._domain_count, self._facts = len(domains), {}
        for name in snapshot.manifest.segments:
            facts = known[name] if name in known else _facts_on(domains, *snapshot.segments([name]))
            self._facts[name], room = facts, room - (facts.size if facts else 0)
            if room < 0:
                return None
        segments = [Segment.of(facts) for facts in self._facts.values() if facts]
        return self._build(segments, left_out) if segments else None

    def _build(self, segments: Sequence[Segment], pages_left_out: int) -> Graph:
        self.newest = None  # two are never in memory at once
        self.newest = graph = build_graph(
            lambda: page_graph(segments, "url", self._options), "url", self._options, Cache()
        )
        self._pages, tried = pages_left_out + int(_are_pages(graph).sum()), graph.fetched
        is_challenged = tried.state.has(Flag.CHALLENGED) & (tried.state.last_tried >= self._started_at)
        self.challenged.update(tried.names.filter(is_challenged).to_pylist())
        return graph


def _are_pages(graph: Graph) -> Bools:
    return graph.state.has(Flag.FETCHED) & ~graph.state.has(Flag.GONE | Flag.REDIRECT)


def _are_on(domains: pa.Array, urls: pa.Array) -> Bools:
    own = Nodes("url", urls).domains
    return np.asarray(to_numpy(pc.is_in(own.names, domains))[own.ids])


def _facts_on(domains: pa.Array, segment: Segment) -> Facts | None:
    pages, fetches = segment.read_pages(), segment.read_lean_fetches()
    rows = _are_on(domains, pages)[fetches.page]
    return Facts(pages, fetches, segment.read_links()).keep(rows) if rows.any() else None


def _failing(graph: Graph) -> set[str]:
    """The URLs whose last try failed, and the hosts on which the newest try of all did."""
    tried = graph.fetched
    has_failed = means(tried.state.status, Answer.RETRIED) & tried.state.has(Flag.TRIED)
    if not has_failed.any():
        return set()
    hosts = hosts_of(tried.names, "url").dictionary_decode()
    tries = pa.table({"host": hosts, "failed": has_failed}).take(np.argsort(tried.state.last_tried))
    newest = tries.group_by("host", use_threads=False).aggregate([("failed", "last")])
    return {
        *newest["host"].filter(newest["failed_last"]).to_pylist(),
        *tried.names.filter(has_failed).to_pylist(),
    }
