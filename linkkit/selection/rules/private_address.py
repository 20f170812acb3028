"""Hosts that could point a crawler at its own network (server-side request forgery)."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, to_numpy
from linkkit.graph import Flag, Graph
from linkkit.graph.cache import Arrays
from linkkit.readers.sidefiles.entries import read_entries
from linkkit.selection import SelectOptions
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.urls.domains import are_public
from linkkit.urls.names import hosts_of

log = logging.getLogger(__name__)


class PrivateAddress(Rule):
    """If no fetched page is public, the crawl is of an intranet, and its private hosts are let in."""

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
        hosts = whole.gather(_fetched_hosts)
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


def _fetched_hosts(batch: Graph) -> pa.Table:
    """The private hosts that have been fetched from, and one public one if there is any."""
    nodes = batch.nodes
    is_fetched = batch.cache.get("fetched-hosts", lambda: _mark_fetched_hosts(batch))["is_fetched"]
    # A public page that redirects to a private one is no node, but it was fetched.
    redirecting = hosts_of(nodes.aliases, nodes.kind).dictionary.cast(pa.large_string())
    hosts = pa.concat_arrays([nodes.hosts.names.filter(is_fetched), redirecting])
    is_public = to_numpy(are_public(hosts))
    rows = np.concatenate([np.flatnonzero(~is_public), np.flatnonzero(is_public)[:1]])
    return pa.table({"host": hosts.take(rows), "public": is_public[rows]})


def _mark_fetched_hosts(batch: Graph) -> Arrays:
    is_fetched = np.zeros(len(batch.nodes.hosts), bool)
    is_fetched[batch.nodes.hosts.ids[batch.state.has(Flag.FETCHED)]] = True
    return {"is_fetched": is_fetched}
