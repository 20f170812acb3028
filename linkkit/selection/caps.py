"""Caps: how many pages each host, domain or other group may have in a selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Floats, Ints, places_in, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Graph, Groups, Nodes
from linkkit.graph.nodes import locate
from linkkit.rank import ScoreOptions
from linkkit.rank.scoring import score_columns
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.resolve.graphs import domain_graph
from linkkit.selection import SelectOptions
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of

NO_CAP = 2**31 - 1


@dataclass(frozen=True)
class Cap:
    """A limit on how many rows of each group a selection may hold."""

    level: str
    """What the groups are: `host`, `domain`, or anything else, such as `pattern`."""
    groups: Groups
    limits: Ints
    """One for each group; NO_CAP for a group that has none."""
    why: Callable[[int], str] = str
    """Given a group, it says in plain words why the cap turned away a row of it."""
    why_ids: Ints | None = None
    """What `why` is given for each row instead, if the rows of a group have different reasons."""

    @property
    def is_nested(self) -> bool:
        """Whether its groups lie within those of every later cap."""
        return self.level in ("host", "domain")

    def less(self, groups: Ints, counts: Ints | None = None) -> "Cap":
        """What is left of the cap once each of these groups has had a row, or so many rows."""
        used = np.bincount(groups, counts, len(self.groups)).astype(np.int64)
        return replace(self, limits=np.where(self.limits < NO_CAP, np.maximum(self.limits - used, 0), NO_CAP))

    def scaled(self, share: float) -> "Cap":
        """The same cap with this share of each limit, rounded up."""
        limits = np.where(self.limits < NO_CAP, np.ceil(self.limits * share), NO_CAP)
        return replace(self, limits=limits.astype(np.int64))


def limits_by_name(groups: Groups, names: pa.Array, limits: Ints, default: int = NO_CAP) -> Ints:
    """A limit for each of some hosts or domains: the one given for its name, or else the default."""
    places = places_in(groups.names, names.cast(groups.names.type))
    return np.asarray(np.append(limits, default).astype(np.int64)[places])


def domain_limits(graph: Graph, options: SelectOptions, domains: Groups | None = None) -> Ints:
    """The cap of each of the graph's domains, or of these, which start with the graph's."""
    domains = graph.nodes.domains if domains is None else domains
    ceiling = NO_CAP if options.domain_cap is None else min(options.domain_cap, NO_CAP)
    limits = np.broadcast_to(np.int64(ceiling), len(domains))
    if options.cap_by:
        earned = _earned(graph, options)
        limits = np.minimum(
            np.append(earned, np.full(len(domains) - len(earned), options.cap_floor)), ceiling
        )
    if options.caps is not None:
        named = limits_by_name(domains, *_named_caps(read_entries(options.caps, "caps"), graph.nodes), -1)
        limits = np.where(named >= 0, named, limits)
    return limits.astype(np.int64, copy=False)


def _named_caps(entries: Entries, nodes: Nodes) -> tuple[pa.Array, Ints]:
    """The domains in a file and their caps, lowest first, so that of two for one domain the lower stands."""
    entries.refuse(entries.values % 1 != 0, "has a cap that is not a whole number")
    hosts = entries.as_hosts()
    entries.refuse(to_numpy(hosts.is_null()), "is not a domain; write it as example.com")
    domains = domains_of(hosts, nodes.private_suffixes)
    if (subdomains := to_numpy(pc.not_equal(hosts, domains))).any():
        domain = domains[int(np.argmax(subdomains))].as_py()
        entries.refuse(subdomains, f"is a host and not a domain; cap {domain}, or use `host_cap`")
    order = np.argsort(entries.values)
    return domains.take(order), np.minimum(entries.values[order], NO_CAP)


def domain_score(graph: Graph, name: str) -> Array:
    """A score of each domain in the graph of links between domains."""
    return graph.cache.get(
        f"domain-{name}", lambda: score_columns(domain_graph(graph), name, ScoreOptions())
    )["score"]


def _earned(graph: Graph, options: SelectOptions) -> Floats:
    assert options.cap_by is not None
    if options.cap_by == "clicked-urls":
        assert options.clicks is not None
        clicked = _clicked_urls(graph.nodes, read_entries(options.clicks, "clicks"))
        caps = np.floor(_without_rounding_error(options.cap_scale * clicked))
    elif options.cap_by == "linking-domains":
        caps = np.floor(_without_rounding_error(options.cap_scale * domain_score(graph, options.cap_by)))
    else:
        assert options.n is not None
        scores = domain_score(graph, options.cap_by)
        shares = scores / scores.sum() if scores.any() else np.full(len(scores), 1 / max(1, len(scores)))
        # Rounded up, so that the caps leave room for the whole budget.
        caps = np.ceil(_without_rounding_error(options.n * shares))
    return np.maximum(caps, options.cap_floor)


def _without_rounding_error(amounts: Array) -> Floats:
    """Round to float32, so that 50.00000001 and 49.99999999 both count as 50."""
    return np.minimum(amounts, NO_CAP).astype(np.float32).astype(np.float64)


def _clicked_urls(nodes: Nodes, clicks: Entries) -> Ints:
    """How many distinct pages of each domain were clicked, whether or not the graph has them yet."""
    domains = nodes.domains
    texts = clicks.named(nodes).names.filter(clicks.values > 0)
    ids = nodes.find(texts)
    others = nodes.normalise(texts.filter(ids < 0)).drop_null().unique()
    hosts = hosts_of(others, nodes.kind)
    found = locate(domains_of(hosts.dictionary, nodes.private_suffixes), domains.names, "host")
    clicked = np.concatenate([domains.ids[np.unique(ids[ids >= 0])], found[to_numpy(hosts.indices)]])
    if not (clicked >= 0).any():
        raise InputError(clicks.file, "none of its clicked pages is in a domain of the graph")
    return np.bincount(clicked[clicked >= 0], minlength=len(domains))
