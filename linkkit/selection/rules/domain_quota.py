"""The most tries that a domain may have over the life of a store."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import Bools, Ints, to_numpy
from linkkit.graph import Graph, Groups, Nodes
from linkkit.selection import SelectOptions
from linkkit.selection.caps import NO_CAP, Cap, limits_by_name
from linkkit.selection.rules.rule import Rule, WholeGraph
from linkkit.urls.robots import ROBOTS_PATH


class DomainQuota(Rule):
    reason = "domain_quota"
    parameters = ("domain_quota",)
    guards_every_request = True

    @staticmethod
    def applies(options: SelectOptions) -> bool:
        return options.domain_quota is not None

    def __init__(self, whole: WholeGraph, options: SelectOptions) -> None:
        super().__init__(whole, options)
        self._quota = min(options.domain_quota or 0, NO_CAP)
        used = whole.gather(_tries_by_domain).group_by("domain").aggregate([("tries", "sum")])
        self._domains, self._tries = used["domain"].combine_chunks(), to_numpy(used["tries_sum"])

    def cap(self, batch: Graph, candidates: Bools) -> Cap:
        domains = batch.nodes.domains
        return Cap(self.reason, "domain", domains, np.maximum(self._quota - self._used(domains), 0))

    def explain(self, graph: Graph, node: int) -> str:
        domains = graph.nodes.domains
        used = self._used(domains)[domains.ids[node]]
        rest = ", and pages that rank higher took the rest" if used < self._quota else ""
        return (
            f"{domains.names[domains.ids[node]]} has had {used:,} tries of `domain_quota={self._quota}`{rest}"
        )

    def _used(self, domains: Groups) -> Ints:
        return limits_by_name(domains, self._domains, self._tries, default=0)


def _tries_by_domain(batch: Graph) -> pa.Table:
    """A try counts for the domain that was asked, even if it redirected to another. robots.txt is free."""
    nodes, tries = batch.nodes, batch.state.tries
    if nodes.kind == "url":
        fetched = batch.fetched
        nodes = Nodes("url", fetched.names, nodes.private_suffixes)
        tries = fetched.state.tries * ~to_numpy(pc.ends_with(fetched.names, ROBOTS_PATH))
    sums = np.bincount(nodes.domains.ids, tries, len(nodes.domains)).astype(np.int64)
    return pa.table({"domain": nodes.domains.names, "tries": sums}).filter(sums > 0)
