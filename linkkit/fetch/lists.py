"""Asking `select` for a round's list, sized by what each host can serve before the next one comes."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Floats, Ints, places_in, to_numpy
from linkkit.crawl.origins import origins_of, robots_urls
from linkkit.fetch import CrawlOptions
from linkkit.fetch.checks import urls_to_check
from linkkit.fetch.graphs import RoundGraphs
from linkkit.fetch.hosts import Purpose, Request
from linkkit.fetch.robots import RobotsFile
from linkkit.fetch.seeds import seeds_of, with_redirects, with_seeds_rules
from linkkit.graph import Flag, Graph
from linkkit.graph.state import NIGHTLY_MS
from linkkit.graph.tables import RobotsOutcome
from linkkit.options import GraphOptions
from linkkit.rank import SCORES
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.resolve.details import current_details
from linkkit.resolve.facts import decoding_once
from linkkit.resolve.site_files import are_robots_urls
from linkkit.selection import SelectOptions
from linkkit.selection.candidates import Round
from linkkit.selection.result import Selection
from linkkit.selection.rules import REASONS
from linkkit.selection.scope import Scope
from linkkit.selection.selection import select
from linkkit.store.snapshot import Snapshot
from linkkit.store.tombstones import Tombstones
from linkkit.urls.robots import ROBOTS_PATH

FIRST_ROUND, GROWTH = 100, 0.5
"""A host gets this many URLs in a round, or this share of those that it has had if that is more. So
what a round teaches is used before much is wasted, and yet a large site takes few rounds."""
_LARGEST_ROUND = 200_000
"""The most URLs that are queued at once, which bounds the memory that they take."""
_WHOLE_STORE_EVERY = 30
"""A list is chosen from the whole store again after this many times as long as the last such took."""
_DECIDED_BY_ORDER = ("n", "domain_cap", "host_cap", "cap_by", "caps", "domain_quota", "max_depth", "scoring")
"""With any of these options, the links from other domains help to decide which pages a run gets."""
_CONDITIONS = {"etag": "If-None-Match", "last_modified": "If-Modified-Since"}
_QUICKEST_PACE, _WELL_KNOWN = 0.2, 500
"""Rounds also grow with what they cost, to keep each host busy. But until this many of its URLs have been
tried, a host is taken to need this many seconds for each, since learning matters more than speed then."""


@dataclass(frozen=True)
class Outlook:
    """The fetcher's state at the start of a round."""

    pending: list[str]
    """URLs that must not be listed, mostly because they are queued or under way."""
    queued: Counter[str]
    active: Set[str]
    """The hosts that have URLs queued, or have been served since the last round."""
    finished: Mapping[str, int]
    """How many pages each host has been asked for in this run."""
    paces: Mapping[str, float]
    """The seconds that each request takes, by host. It is infinite for a host that is closed."""
    usual_pace: float
    horizon: float
    """For how many seconds a host should be kept busy."""
    seconds_left: float
    budget: int | None

    @property
    def size(self) -> int:
        """The most URLs that the next list may have."""
        room = max(_LARGEST_ROUND - len(self.pending), 0)
        return room if self.budget is None else min(room, self.budget)

    def may_request(self, urls: pa.Array) -> Bools:
        pending = set(self.pending)
        return np.array(
            [url not in pending and self.paces.get(host_of(url)) != math.inf for url in urls.to_pylist()],
            bool,
        )

    def host_limits(self, hosts: pa.Array, tried: Ints) -> Ints:
        paces = _values_at(hosts, self.paces, self.usual_pace).clip(1e-3)
        wanted = np.maximum(GROWTH * tried, FIRST_ROUND)
        wanted = np.maximum(wanted, self.horizon / np.maximum(paces, _QUICKEST_PACE * (tried < _WELL_KNOWN)))
        # What a host cannot serve soon is better chosen later, and would hold up budget that others can use.
        seconds = min(max(self.horizon, FIRST_ROUND * self.usual_pace, 60), self.seconds_left)
        # Nor may a few hosts fill the list while others stand idle.
        share = max(_LARGEST_ROUND // max(len(self.active), 1), FIRST_ROUND)
        limits = np.ceil(np.minimum(wanted, seconds / paces)).clip(max=share)
        return np.asarray(np.maximum(limits - _values_at(hosts, self.queued, 0), 0), np.int64)

    def limits_of_active(self, hosts: pa.Array, tried: Ints) -> Ints:
        is_active = to_numpy(pc.is_in(hosts, pa.array(list(self.active), hosts.type)))
        return np.where(is_active, self.host_limits(hosts, tried), 0)


def _values_at(hosts: pa.Array, values: Mapping[str, float], default: float) -> Floats:
    return np.array([*values.values(), default], float).take(
        places_in(hosts, pa.array(list(values), hosts.type))
    )


@dataclass(frozen=True)
class FetchList:
    """One round's requests by host, and what the fetcher must know to send them."""

    requests: Mapping[str, list[Request]] = field(default_factory=dict)
    robots: dict[str, RobotsFile] = field(default_factory=dict)
    """The store's robots.txt files, by their URLs."""
    allowed_hosts: Set[str] = frozenset()
    """The hosts that may have private addresses."""
    failing: Set[str] = frozenset()
    """The hosts and URLs that were failing before the run."""
    exclusions: Scope = field(default_factory=lambda: Scope((), "url"))
    forgotten: Tombstones = field(default_factory=Tombstones)

    def excludes(self, url: str) -> bool:
        urls = pa.array([url])
        return bool(self.exclusions.matches_names(urls)[0] or self.forgotten.matches(urls)[0])


class Planner:
    """Chooses each round's list from the store as it then is."""

    def __init__(
        self, store: Path, options: CrawlOptions, choice: SelectOptions, links: GraphOptions
    ) -> None:
        self.given = choice
        self.choice = choice
        """The options under which the last list was chosen."""
        self.seeds = pa.array([], pa.large_string())
        """With the URLs to which they redirect."""
        self._store, self._options, self._links = store, options, links
        self._started_at = round(time.time() * 1000)
        self.graphs = RoundGraphs(links, self._started_at)
        self._validators: list[pa.Table] = []
        self._whole_store_due, self._forgotten = 0.0, Tombstones()

    def start_over(self, choice: SelectOptions) -> None:
        """Choose the next list under these options from the whole store, which others may have changed."""
        self.given, self._whole_store_due = choice, 0

    def next_list(self, outlook: Outlook) -> FetchList:
        snapshot, began = Snapshot.open(self._store), time.monotonic()
        self._forgotten = Tombstones(**snapshot.manifest.forgotten)
        may_narrow = began < self._whole_store_due and self._takes_all()
        if may_narrow and (fetch_list := self._from_active_domains(snapshot, outlook)):
            return fetch_list
        fetch_list = self._from_whole_store(snapshot, outlook)
        self._whole_store_due = began + _WHOLE_STORE_EVERY * (time.monotonic() - began)
        return fetch_list

    def _takes_all(self) -> bool:
        """Whether the run ends with the same pages in any order, so that links between domains can wait."""
        choice, usual = self.given, SelectOptions()
        is_unlimited = all(getattr(choice, name) == getattr(usual, name) for name in _DECIDED_BY_ORDER)
        return is_unlimited and choice.policy in SCORES and not self._links.sites

    def _from_active_domains(self, snapshot: Snapshot, outlook: Outlook) -> FetchList | None:
        """None if the fetcher would be left with nothing to do, which only the whole store can confirm."""
        if (graph := self.graphs.of_domains(snapshot, outlook.active)) is None:
            return None
        # The graph has other hosts' URLs as the targets of links, but not their fetches.
        urls = self._select(graph, outlook, outlook.limits_of_active).urls
        is_busy = outlook.queued or outlook.may_request(urls).any()
        return self._fetch_list(graph, urls, Purpose.PAGE) if is_busy else None

    def _from_whole_store(self, snapshot: Snapshot, outlook: Outlook) -> FetchList:
        segments = decoding_once(snapshot.segments())
        # An audit needs what a page embeds, which a 304 would not tell.
        if self.graphs.newest is None and self.given.refetches and not self._options.audit:
            self._validators = list(current_details(segments, list(_CONDITIONS), whole=True))
        graph = self.graphs.of_store(segments)
        self.choice = with_seeds_rules(self.given, graph, not self._options.anywhere)
        self.seeds = with_redirects(seeds_of(graph), graph)
        selection = self._select(graph, outlook, outlook.host_limits)
        urls, purpose = selection.urls, Purpose.PAGE
        if outlook.size and not (len(urls) or outlook.queued):
            urls = _robots_to_reread(selection, self._started_at)
            urls = urls.filter(outlook.may_request(urls))
        if self._options.audit and not (len(urls) or outlook.queued):
            urls, purpose = urls_to_check(selection, segments, self._started_at), Purpose.CHECK
            urls = urls.filter(outlook.may_request(urls))[:_LARGEST_ROUND]
        return self._fetch_list(graph, urls, purpose)

    def _select(self, graph: Graph, outlook: Outlook, limits: Callable[[pa.Array, Ints], Ints]) -> Selection:
        graph.is_forgotten = self._forgotten.matches if self._forgotten.rules else None
        this = Round(self._started_at, outlook.pending, outlook.finished, limits, outlook.size)
        return select(graph, self.choice, round=this)

    def _fetch_list(self, graph: Graph, urls: pa.Array, purpose: Purpose) -> FetchList:
        choice = self.choice
        site_files = pa.concat_tables([graph.sitemaps.select(["url"]), graph.robots.select(["url"])])["url"]
        files = set(urls.filter(to_numpy(pc.is_in(urls, site_files)) | are_robots_urls(urls)).to_pylist())
        conditions, requests = self._conditions(urls), defaultdict(list)
        for url in urls.to_pylist():
            request = Request(url, Purpose.SITE_FILE if url in files else purpose, conditions.get(url, {}))
            requests[host_of(url)].append(request)
        allowed = set(read_entries(choice.allow_hosts, "allow-host").as_hosts().to_pylist())
        robots = _robots_files(graph, urls, choice.user_agent)
        robots = {url: file for url, file in robots.items() if url not in files}
        return FetchList(
            requests, robots, allowed, self.graphs.failing, Scope(choice.exclude, "url"), self._forgotten
        )

    def _conditions(self, urls: pa.Array) -> dict[str, dict[str, str]]:
        """The headers with which a host can answer that a page has not changed, by URL."""
        if not self._validators:
            return {}
        known = pa.concat_tables(self._validators).filter(pc.field("url").isin(urls))
        return {
            row["url"]: {
                header: row[name]
                for name, header in _CONDITIONS.items()
                if row[name] and row[name].isprintable()
            }
            for row in known.to_pylist()
        }


def host_of(url: str) -> str:
    """The host of a normal URL, as `hosts_of` gives it."""
    authority = url.split("/", 3)[2]
    return (authority if authority.endswith("]") else authority.rsplit(":", 1)[0]).rstrip(".")


def _robots_files(graph: Graph, urls: pa.Array, user_agent: str) -> dict[str, RobotsFile]:
    is_read = pc.field("outcome").isin([RobotsOutcome.RULES, RobotsOutcome.ALLOW_ALL])
    known = graph.robots.filter(pc.is_in(graph.robots["origin"], origins_of(urls))).filter(is_read)
    return {
        row["origin"] + ROBOTS_PATH: RobotsFile(row["body"], user_agent, row["fetched_at"] / 1000)
        for row in known.select(["origin", "body", "fetched_at"]).to_pylist()
    }


def _robots_to_reread(selection: Selection, started_at: int) -> pa.Array:
    """The files that forbid a seed, or are stale and forbid other URLs. No request would lead to them."""
    graph = selection.graph
    is_forbidden = selection.reasons == REASONS.index("robots")
    origins, of_seeds = (
        origins_of(graph.nodes.names.filter(rows)).unique()
        for rows in (is_forbidden, is_forbidden & graph.state.has(Flag.SEED))
    )
    is_stale = pc.field("origin").isin(origins) & (pc.field("last_tried") < started_at - NIGHTLY_MS)
    is_in_the_way = pc.field("origin").isin(of_seeds) & (pc.field("last_tried") < started_at)
    files = graph.robots.filter((is_stale | is_in_the_way) & (pc.field("outcome") == RobotsOutcome.RULES))
    return robots_urls(files["origin"].combine_chunks())
