"""Hosts that could point a crawler at its own network (server-side request forgery)."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, run_starts, to_numpy
from linkkit.graph import Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.urls.domains import are_public
from linkkit.urls.names import hosts_of

log = logging.getLogger(__name__)


class PrivateAddress(Rule):
    """If no page that was fetched or is in a sitemap is public, the crawl is of an intranet, and all pass."""

    reason = "private_address"
    parameters = ("allow_hosts",)
    guards_every_request = True

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._in_force = False
        if whole.kind == "name":
            return
        entries = read_entries(options.allow_hosts, "allow-host")
        self._allowed = entries.as_hosts()
        entries.refuse(
            to_numpy(self._allowed.is_null()), "is not a host; write it without a scheme or a path"
        )
        hosts = whole.gather(_crawled_hosts)
        self._in_force = pc.any(hosts["public"], min_count=0).as_py()
        private = hosts["host"].filter(pc.invert(hosts["public"])).unique()
        dropped = private.filter(pc.invert(pc.is_in(private, self._allowed)))
        if self._in_force and len(dropped):
            example = pc.min(dropped).as_py()
            log.warning(
                "the crawl has fetched public pages, so it now leaves out the private host %s; "
                "pass `allow_hosts=['%s']` to go on crawling it",
                f"{example}" + (f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""),
                example,
            )

    def rules_out(self, batch: Graph, candidates: Bools) -> Bools | None:
        if not self._in_force:
            return None
        hosts = batch.nodes.hosts
        is_safe = to_numpy(pc.or_(are_public(hosts.names), pc.is_in(hosts.names, self._allowed)))
        return None if is_safe.all() else np.asarray(~is_safe[hosts.ids])

    def explain(self, graph: Graph, node: int) -> str:
        return "its host is private, and could point the crawler at its own network; see `allow_hosts`"


def _crawled_hosts(batch: Graph) -> pa.Table:
    """The private hosts that were fetched from or given as seeds, and a public host if there is any."""
    nodes = batch.nodes
    flags = batch.cache.get("host-flags", lambda: _host_flags(batch))["flags"]
    # A public page that redirects to a private one is not a node, but it was fetched.
    redirecting = hosts_of(nodes.aliases, nodes.kind).dictionary.cast(pa.large_string())
    hosts = pa.concat_arrays([nodes.hosts.names.filter(flags > 0), redirecting])
    flags = np.append(flags[flags > 0], np.full(len(redirecting), Flag.FETCHED))
    is_public = to_numpy(are_public(hosts))
    # A sitemap comes from the web, so its public URLs put the rule in force. Seeds are the user's own.
    private = np.flatnonzero(~is_public & (flags != Flag.IN_SITEMAP))
    rows = np.append(private, np.flatnonzero(is_public & (flags != Flag.SEED))[:1])
    return pa.table({"host": hosts.take(rows), "public": is_public[rows]})


def _host_flags(batch: Graph) -> Arrays:
    """For each host, which of FETCHED, IN_SITEMAP and SEED its nodes have."""
    starts = np.flatnonzero(run_starts(batch.nodes.hosts.ids))
    flags = np.bitwise_or.reduceat(batch.state.flags, starts)
    return {"flags": flags & np.uint16(Flag.FETCHED | Flag.IN_SITEMAP | Flag.SEED)}
