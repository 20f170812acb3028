"""How many pages each host and each domain may have in a selection."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Floats, Ints, to_numpy
from linkkit.errors import InputError
from linkkit.graph import Graph, Groups, Nodes
from linkkit.graph.nodes import locate
from linkkit.rank import ScoreOptions
from linkkit.rank.scoring import score_columns
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.resolve.graphs import domain_graph
from linkkit.selection import SelectOptions
from linkkit.selection.candidates import Reason
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of

NO_CAP = 2**31 - 1


@dataclass(frozen=True)
class Cap:
    reason: Reason
    groups: Groups
    limits: Ints
    """One for each group."""


def caps_for(graph: Graph, options: SelectOptions) -> list[Cap]:
    """The caps in force, the hosts' before the domains'."""
    caps = []
    if options.host_cap is not None:
        hosts = graph.nodes.hosts
        caps.append(Cap(Reason.HOST_CAP, hosts, np.full(len(hosts), min(options.host_cap, NO_CAP))))
    if options.domain_cap is not None or options.cap_by or options.caps is not None:
        domains = graph.nodes.domains
        ceiling = NO_CAP if options.domain_cap is None else min(options.domain_cap, NO_CAP)
        limits = np.minimum(
            _earned(graph, options) if options.cap_by else np.full(len(domains), np.inf), ceiling
        )
        if options.caps is not None:
            named = named_caps(graph.nodes, read_entries(options.caps, "caps"))
            limits = np.where(named < np.inf, named, limits)
        caps.append(Cap(Reason.DOMAIN_CAP, domains, limits.astype(np.int64)))
    return caps


def named_caps(nodes: Nodes, entries: Entries) -> Floats:
    """Each domain's cap in a file, or infinity. Of two for one domain, the lower stands."""
    entries.refuse(entries.values % 1 != 0, "has a cap that is not a whole number")
    hosts = entries.as_hosts()
    entries.refuse(to_numpy(hosts.is_null()), "is not a domain; write it as example.com")
    domains = domains_of(hosts, nodes.private_suffixes)
    if (subdomains := to_numpy(pc.not_equal(hosts, domains))).any():
        domain = domains[int(np.argmax(subdomains))].as_py()
        entries.refuse(subdomains, f"is a host and not a domain; cap {domain}, or use --host-cap")
    limits = np.full(len(nodes.domains) + 1, np.inf)  # the spare entry takes domains that the graph lacks
    np.minimum.at(limits, locate(domains, nodes.domains.names, "host"), np.minimum(entries.values, NO_CAP))
    return limits[:-1]


def domain_score(graph: Graph, name: str) -> Array:
    """A score of each domain in the graph of links between domains."""
    return graph.cache.get(
        f"domain-{name}", lambda: score_columns(domain_graph(graph), name, ScoreOptions())
    )["score"]


def _earned(graph: Graph, options: SelectOptions) -> Floats:
    assert options.cap_by is not None
    if options.cap_by == "clicked-urls":
        assert options.clicks is not None
        caps = np.floor(
            _tidy(options.cap_scale * _clicked_urls(graph.nodes, read_entries(options.clicks, "clicks")))
        )
    elif options.cap_by == "linking-domains":
        caps = np.floor(_tidy(options.cap_scale * domain_score(graph, options.cap_by)))
    else:
        assert options.n is not None
        scores = domain_score(graph, options.cap_by)
        shares = scores / scores.sum() if scores.any() else np.full(len(scores), 1 / max(1, len(scores)))
        caps = np.ceil(_tidy(options.n * shares))  # up, so that the caps leave room for the whole budget
    return np.maximum(caps, options.cap_floor)


def _tidy(amounts: Array) -> Floats:
    """50.00000001 is 50, and so is 49.99999999."""
    return np.minimum(amounts, NO_CAP).astype(np.float32).astype(np.float64)


def _clicked_urls(nodes: Nodes, clicks: Entries) -> Ints:
    """How many distinct pages of each domain were clicked, whether or not the graph has them yet."""
    domains = nodes.domains
    texts = clicks.names.filter(clicks.values > 0)
    ids = nodes.find(texts)
    others = nodes.normalise(texts.filter(ids < 0)).drop_null().unique()
    hosts = hosts_of(others, nodes.kind)
    found = locate(domains_of(hosts.dictionary, nodes.private_suffixes), domains.names, "host")
    clicked = np.concatenate([domains.ids[np.unique(ids[ids >= 0])], found[to_numpy(hosts.indices)]])
    if not (clicked >= 0).any():
        raise InputError(clicks.file, "none of its clicked pages is in a domain of the graph")
    return np.bincount(clicked[clicked >= 0], minlength=len(domains))
