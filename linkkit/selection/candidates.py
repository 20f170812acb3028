"""Which nodes may be selected at all, and why the others may not."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Array, Bools, to_numpy
from linkkit.errors import LinkkitError
from linkkit.graph import NO_TIME, FetchState, Flag, Graph, Groups, Nodes
from linkkit.graph.nodes import locate
from linkkit.readers.sidefiles.entries import Entries, read_entries
from linkkit.selection import SelectOptions
from linkkit.urls.domains import are_public
from linkkit.urls.names import hosts_of, order_key, reverse_labels
from linkkit.urls.normalise import Verdict, normalise_urls

MAX_TRIES = 3
_WILDCARD = r"^\*?\."


class Reason(IntEnum):
    """Why a node is in or out. Where several apply, the first stands."""

    SELECTED = 0
    EXCLUDED = 1
    PRIVATE_ADDRESS = 2
    GONE = 3
    NOFOLLOW_ONLY = 4
    ALREADY_TRIED = 5
    NOT_DUE = 6
    UNREACHABLE = 7
    HOST_CAP = 8
    DOMAIN_CAP = 9
    BELOW_CUT = 10
    """A candidate that the walk did not get to."""


def rule_out(graph: Graph, options: SelectOptions, unreachable: Bools | None = None) -> Array:
    """A `Reason` for each node, which is BELOW_CUT for the candidates."""
    if options.refetch_after is not None:
        require_times(bool((graph.state.last_tried != NO_TIME).any()))
    rules = dict(ruled_out_by_state(graph.state, options))
    rules[Reason.EXCLUDED] = np.zeros(graph.node_count, bool)
    for listing in options.exclude:
        rules[Reason.EXCLUDED] |= excluded(graph.nodes, read_entries(listing, "exclude"))
    if graph.nodes.kind != "name":
        private = private_nodes(graph.nodes, options.allow_hosts)
        if private.any() and has_public_source(graph.nodes, graph.state):
            rules[Reason.PRIVATE_ADDRESS] = private
    if unreachable is not None:
        rules[Reason.UNREACHABLE] = unreachable
    reasons = np.full(graph.node_count, Reason.BELOW_CUT, np.uint8)
    for reason in sorted(rules, reverse=True):
        reasons[rules[reason]] = reason
    return reasons


def require_times(has_times: bool) -> None:
    if not has_times:
        raise LinkkitError(
            "--refetch-after needs fetch times, and the graph has none; ingest with --fetched-at"
        )


def ruled_out_by_state(state: FetchState, options: SelectOptions) -> Iterator[tuple[Reason, Bools]]:
    def tried_within(period: timedelta) -> Bools:
        now = (options.now or datetime.now(UTC)).timestamp()
        return state.last_tried > (now - period.total_seconds()) * 1000

    yield Reason.NOFOLLOW_ONLY, state.has(Flag.NOFOLLOW_ONLY)
    if options.refetch_after is not None:
        yield Reason.NOT_DUE, tried_within(options.refetch_after)
        return
    yield Reason.GONE, state.has(Flag.GONE)
    if options.unfetched:
        settled = state.has(Flag.ANSWERED) | (state.tries >= MAX_TRIES)
        yield Reason.ALREADY_TRIED, settled
        yield Reason.NOT_DUE, ~settled & tried_within(options.retry_after)


def excluded(nodes: Nodes, entries: Entries) -> Bools:
    """The nodes that a list names: by URL, by host, by domain, or as `*.host`."""
    found = on_listed_hosts(nodes, entries)
    ids = entries.locate(nodes)
    found[ids[ids >= 0]] = True
    return found


def on_listed_hosts(nodes: Nodes, entries: Entries) -> Bools:
    """The nodes that a list names in any way but by their own names."""
    if nodes.kind == "name":
        return np.zeros(len(nodes), bool)
    wild = pc.match_substring_regex(entries.names, _WILDCARD)
    tame = pc.replace_substring_regex(entries.names, _WILDCARD, "")
    hosts = Entries(entries.file, tame, entries.values, entries.lines).as_hosts()
    # A line that means nothing here meant something to whoever wrote it: do not crawl in spite of it.
    meaningless = to_numpy(hosts.is_null()) & (normalise_urls(entries.names)[1] != Verdict.VALID)
    meaningless[meaningless] = nodes.find(entries.names.filter(meaningless)) < 0
    entries.refuse(meaningless, "is not a URL, host or domain; give one a line, and a URL with its scheme")
    found = _members(nodes.hosts, hosts) | _members(nodes.domains, hosts)
    return found | _subdomains(nodes.hosts, hosts.filter(wild).drop_null())


def private_nodes(nodes: Nodes, allow_hosts: tuple[str, ...]) -> Bools:
    """What could point a crawler at its own network."""
    allowed = read_entries(allow_hosts, "allow-host")
    hosts = allowed.as_hosts()
    allowed.refuse(to_numpy(hosts.is_null()), "is not a host; write it without a scheme or a path")
    return np.asarray(
        ~to_numpy(are_public(nodes.hosts.names))[nodes.hosts.ids] & ~_members(nodes.hosts, hosts)
    )


def has_public_source(nodes: Nodes, state: FetchState) -> bool:
    """If none is, the crawl is of an intranet, and its own addresses are what it is for."""
    fetched = np.zeros(len(nodes.hosts), bool)
    fetched[nodes.hosts.ids[state.has(Flag.FETCHED)]] = True
    # A public page that redirects inwards is no node, but it is a source.
    sources = (nodes.hosts.names.filter(fetched), hosts_of(nodes.aliases, nodes.kind).dictionary)
    return any(are_public(hosts).true_count for hosts in sources)


def _members(groups: Groups, names: pa.Array) -> Bools:
    named = np.zeros(len(groups) + 1, bool)  # the spare entry takes the names that are not found
    named[locate(names, groups.names, "host")] = True
    return np.asarray(named[groups.ids])


def _subdomains(hosts: Groups, parents: pa.Array) -> Bools:
    """Hosts are sorted by their reversed names, so those under one parent are a range."""
    under = np.zeros(len(hosts), bool)
    for parent in reverse_labels(parents).to_pylist():
        start, stop = (
            bisect_left(hosts.names, parent + mark, key=lambda host: order_key(host.as_py(), "host")[0])
            for mark in "./"
        )
        under[start:stop] = True
    return np.asarray(under[hosts.ids])
