"""From batches of facts to blocks."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime import progress
from linkkit._runtime.groups import rows_by_group
from linkkit.graph import Nodes
from linkkit.graph.nodes import locate
from linkkit.graph.tables import renumbered
from linkkit.options import GraphOptions
from linkkit.resolve.graphs import LinkRules, require_spelling
from linkkit.resolve.sites import require_sites, site_host
from linkkit.spark.load.batches import FactBatches
from linkkit.spark.load.graph import Block, GhostExchange, GraphCounts, PartitionedGraph
from linkkit.spark.load.nodes import follow_deferred, send_to_blocks
from linkkit.spark.load.parcels import NO_LINKS, NO_NAMES, Parcel
from linkkit.spark.load.partitioner import Partitioner, block_count
from linkkit.spark.load.resolving import resolve
from linkkit.spark.load.routing import Router, route
from linkkit.spark.runtime.cluster import Cluster
from linkkit.spark.runtime.shuffle import Inbox, Message, report
from linkkit.urls.names import node_order, sort_distinct

log = logging.getLogger(__name__)


def build(cluster: Cluster, facts: FactBatches, options: GraphOptions, anchors: bool) -> PartitionedGraph:
    samples, summary = facts.summary.samples, facts.summary._replace(samples=[])
    count = cluster.blocks or block_count(samples, cluster.cores)
    pages = Partitioner.choose(samples, facts.kind, options.private_suffixes, count)
    router = Router(pages, options, summary)
    _check_options(router)
    with progress.task("Building on Spark"):
        columns = ["anchor"] * anchors + ["weight", "repeats"] * options.weighted
        resolved = resolve(route(cluster, facts, router, columns), router)
        if summary.has_redirects:
            resolved = follow_deferred(resolved, router.kind)
        parts = resolved.on_topics("pages", "details").reduce(partial(send_to_blocks, router))
        blocks = parts.among(len(router.nodes)).reduce(partial(_assemble, router)).shuffled().checkpoint()
    cluster.sort_into(blocks.blocks)
    counts = GraphCounts(*blocks.total())
    found = (site for site, count in zip(options.sites, counts.on_sites, strict=True) if count)
    require_sites(pa.array(map(site_host, found), pa.large_string()), options.sites)
    log.info("%d nodes in %d blocks, with %d ghosts", counts.nodes, blocks.blocks, counts.ghosts)
    return PartitionedGraph(cluster, router, blocks.on_topics("block"), counts, facts.tombstones)


def _check_options(router: Router) -> None:
    """Raise on the driver what every task would raise, such as that plain names have no hosts."""
    empty, options = Nodes(router.kind, NO_NAMES), router.options
    require_spelling(options, router.merges_duplicates)
    for site in options.sites:
        empty.hosts, site_host(site)  # each raises if the option cannot apply
    LinkRules(empty, options)


def _assemble(router: Router, number: int, inbox: Inbox) -> Iterator[Message]:
    parcel = Parcel.join(inbox["parcels"], router.nodes.kind)
    nodes = Nodes(router.nodes.kind, parcel.names, router.options.private_suffixes)
    ghosts = dict(router.nodes.spans(nodes.names))
    ghosted, holders = parcel.columns("ghosts", "page", "block")
    own = ghosts.pop(number, slice(0, 0))
    mirrored = {other: np.unique(ghosted[rows]) - own.start for other, rows in rows_by_group(holders).items()}
    exchange = GhostExchange(number, len(nodes), own, ghosts, mirrored)

    state, ids = parcel.states("states")
    state = state.merged(ids - own.start, exchange.own_count)  # a host or a domain may come in several parts
    tables = {name: parcel.tables[name] for name in parcel.tables.keys() - {"ghosts", "states", "links"}}
    tables = renumbered(tables, np.arange(len(nodes)) - own.start)
    links = parcel.tables.get("links", NO_LINKS)
    aliases = _join_aliases(inbox["aliases"], nodes, router)
    yield Message(number, "block", Block(router.options, exchange, nodes, links, state, aliases, tables))
    counts = GraphCounts(
        nodes=exchange.own_count,
        links=len(links),
        ghosts=len(nodes) - exchange.own_count,
        learned_parameters=len(tables.get("parameters", ())),
        texts=len(tables.get("texts", ())),
        on_sites=sum(inbox["sites"]),
    )
    yield report(counts)


def _join_aliases(parts: list[pa.Table], nodes: Nodes, router: Router) -> pa.Table:
    """As in `merge_nodes`, a host that is not a node leads to where the first of its pages went."""
    table = pa.concat_tables([pa.table(dict.fromkeys(("alias", "first_page", "end"), NO_NAMES)), *parts])
    table = table.take(node_order(table["first_page"].combine_chunks(), router.kind))
    aliases, places = sort_distinct(table["alias"].combine_chunks(), nodes.kind)
    table = table.select(["alias", "end"]).take(np.unique(places, return_index=True)[1])
    return table.filter(locate(aliases, nodes.names, nodes.kind) < 0)
