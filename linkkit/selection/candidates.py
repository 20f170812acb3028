"""What the rules work on: the URL table of some whole domains, and all that is known about it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.crawl.hosts import HostTable
from linkkit.crawl.robots import RobotsFiles
from linkkit.crawl.summary import CrawlSummary
from linkkit.crawl.urls import UrlKind, UrlTable
from linkkit.crawl.waits import NEVER, Waits, holds_page
from linkkit.errors import LinkkitError, UsageError
from linkkit.graph import NO_TIME, Adjacency, Flag, Graph, Nodes
from linkkit.options import NodeKind
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.order import Ranking
from linkkit.selection.scope import Scope

log = logging.getLogger(__name__)

_MILLISECOND = timedelta(milliseconds=1)


class RuledOut(NamedTuple):
    """What a rule gives for the rows that are not to be candidates."""

    rows: Bools
    why: str | Callable[[int], str]
    """A clause in plain words, or a function of the row that gives one."""


class Timing(NamedTuple):
    is_waiting: Bools
    """The rows that are not due yet."""
    is_settled: Bools
    """Those of them that never will be."""


class Round(NamedTuple):
    """Where a crawler stands that asks for many lists in one run. Caps count over the whole run."""

    started_at: int
    """A URL that has been tried since this time is not listed again."""
    pending: Sequence[str]
    """Normal URLs that were handed out, and whose answers the graph lacks. They count against every cap."""
    finished: Mapping[str, int]
    """For each host, how many other pages the run has handed out."""
    host_limits: Callable[[pa.Array, Ints], Ints]
    """Given hosts and how many of their URLs have been tried, the most that each may have in this list."""
    size: int
    """The most URLs in this list."""


@dataclass(frozen=True)
class Settings:
    """What is the same for every domain. On Spark the driver makes it, and sends it to each task."""

    options: SelectOptions
    waits: Waits
    include: Scope | None
    exclude: Scope | None
    allowed_hosts: pa.Array | None
    """The private hosts that may be listed. None allows all, as in the crawl of an intranet."""
    awaits_robots: bool
    """Whether sites are left out until their robots.txt has been read."""
    budget: int | None
    """The most URLs in the list."""
    mean_importance: float | None = None
    """The mean score of the pages that the crawl holds. It is given if the graph has only some of them."""
    round: Round | None = None

    @classmethod
    def of(
        cls, options: SelectOptions, kind: NodeKind, crawl: CrawlSummary, look_up: Callable[[pa.Array], Nodes]
    ) -> Self:
        """`look_up` gives a node table in which some names are found as they are in the whole graph."""
        options = options.at_present()
        if options.require_robots and kind != "url":
            raise UsageError("`require_robots` needs a graph whose nodes are URLs")
        # Before its first night a crawl has only seeds, and then no time is missing.
        if options.refetches and crawl.newest_try == NO_TIME and crawl.has_tries:
            option = "refresh" if options.refetch_after is None else "refetch_after"
            raise LinkkitError(
                f"`{option}` needs fetch times, and the graph has none; ingest with `fetched_at`"
            )
        waits = Waits(
            now=options.now_ms,
            newest_try=crawl.newest_try,
            retry_after=options.retry_after // _MILLISECOND,
            refetch_after=None if options.refetch_after is None else options.refetch_after // _MILLISECOND,
            refresh=options.refresh is not None,
        )
        exclude = Scope(options.exclude, kind, look_up, "exclude") if options.exclude else None
        include = Scope(options.include, kind, look_up, "include") if options.include else None
        allowed_hosts = None if kind == "name" else _allowed_hosts(options, crawl)
        return cls(options, waits, include, exclude, allowed_hosts, options.require_robots, options.n)

    @classmethod
    def of_graph(cls, graph: Graph, options: SelectOptions) -> Self:
        return cls.of(options, graph.nodes.kind, CrawlSummary.of(graph), lambda _: graph.nodes)

    def in_round(self, round: Round) -> Self:
        # A finished crawl makes no new tries, and yet its dead links must come due.
        waits = replace(self.waits, run_started=round.started_at, newest_try=round.started_at)
        return replace(self, round=round, budget=round.size, waits=waits)


class Candidates:
    """Each rule narrows `remain` in turn. The graph is a crawl, or any set of its whole domains."""

    def __init__(self, graph: Graph, settings: Settings, ranking: Ranking | None = None) -> None:
        self.graph, self.settings, self.ranking = graph, settings, ranking
        self.options, self.waits = settings.options, settings.waits
        self.urls = UrlTable.of(graph) if self.options.is_fetch_list else UrlTable.of_nodes(graph)
        self.remain = np.ones(len(self.urls), bool)

    @cached_property
    def hosts(self) -> HostTable:
        return HostTable(self.urls, RobotsFiles(self.graph.robots, self.waits, self.options.user_agent))

    @cached_property
    def timing(self) -> Timing:
        urls = self.urls
        # Most rows are pages that are new or are held for good, and need no sums.
        is_page = urls.is_kind(UrlKind.PAGE)
        is_settled = is_page & holds_page(urls.state) & (not self.waits.refetches)
        is_settled &= ~urls.state.has(Flag.POSSIBLE_NOTICE)
        rows = np.flatnonzero(~is_settled & (urls.state.has(Flag.TRIED | Flag.DECLINED) | ~is_page))
        due, is_waiting = self.waits.due(urls, rows), is_settled.copy()
        is_waiting[rows], is_settled[rows] = due > self.waits.now, due == NEVER
        return Timing(is_waiting, is_settled)

    @cached_property
    def forbidden(self) -> Bools | None:
        """The rows that robots.txt keeps out, of those that remained when this was first asked."""
        if not len(self.graph.robots) or self.graph.nodes.kind != "url":
            return None
        return self.hosts.robots.forbidden(self.urls, self.remain & ~self.urls.is_kind(UrlKind.ROBOTS))

    def blocked_origins(self) -> pa.Array:
        """The origins whose URLs wait for a robots.txt that is unreachable, or too old to go by."""
        if self.forbidden is None:
            return self.urls.nodes.names[:0]
        origins, robots = self.urls.origins, self.hosts.robots
        names = origins.names.take(np.unique(origins.ids[self.forbidden]))
        return names.filter(~robots.is_read[robots.of_origins(names)])

    @cached_property
    def pending(self) -> Ints:
        """The rows that a crawler is fetching already, under any spelling."""
        urls = pa.array(self.settings.round.pending if self.settings.round else [], pa.large_string())
        if not len(urls):
            return np.zeros(0, np.int64)
        rows = self.urls.find(urls)
        rows[rows < 0] = self.graph.nodes.find(urls.filter(rows < 0))
        return np.asarray(np.unique(rows[rows >= 0]))

    def due(self, row: int) -> int:
        return int(self.waits.due(self.urls, np.array([row]))[0])

    def marks(self, rows: Ints) -> Bools:
        """A mask over the table in which these rows are set. A row of -1 is left out."""
        marks = np.zeros(len(self.urls), bool)
        marks[rows[rows >= 0]] = True
        return marks


def without_links(nodes: Nodes) -> Graph:
    return Graph(nodes, lambda: Adjacency.empty(len(nodes)))


def _allowed_hosts(options: SelectOptions, crawl: CrawlSummary) -> pa.Array | None:
    entries = read_entries(options.allow_hosts, "allow-host")
    allowed = entries.as_hosts()
    entries.refuse(to_numpy(allowed.is_null()), "is not a host; write it without a scheme or a path")
    if not crawl.is_public:
        return None
    if len(dropped := crawl.private_hosts.filter(pc.invert(pc.is_in(crawl.private_hosts, allowed))).unique()):
        example = pc.min(dropped).as_py()
        log.warning(
            "the crawl has fetched public pages, so it now leaves out the private host %s; "
            "pass `allow_hosts=['%s']` to go on crawling it",
            f"{example}" + (f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""),
            example,
        )
    return allowed
