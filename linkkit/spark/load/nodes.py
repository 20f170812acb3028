"""Choosing the nodes among the merged pages, applying the graph options, and sending both to their blocks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, to_numpy, with_columns
from linkkit.graph import FetchState, Flag, Merge, Nodes
from linkkit.graph.tables import Tables, table_of
from linkkit.options import NodeKind
from linkkit.resolve.crawl import PageGraph
from linkkit.resolve.facts import link_column
from linkkit.resolve.graphs import PAGE_TABLES, LinkRules
from linkkit.resolve.page_nodes import PageNodes, Reach, choose_nodes
from linkkit.resolve.sites import are_on_sites, within_sites
from linkkit.resolve.steps import Steps
from linkkit.resolve.tables import tables_by_node
from linkkit.spark.load.parcels import NO_LINKS, Parcel, distinct, ends_of, state_table
from linkkit.spark.load.routing import Router
from linkkit.spark.runtime.shuffle import Inbox, Message, Messages, report
from linkkit.urls.names import hosts_of, sort_distinct
from linkkit.urls.spelling import Spelling


def follow_deferred(resolved: Messages, kind: NodeKind) -> Messages:
    """Add parcels of `pages` that mark the locations of the redirects that turn out to be nodes."""
    known = resolved = resolved.checkpoint()
    crossed, is_growing = 0, any(resolved.reports())
    while is_growing:
        followed = known.on_topics("pages", "deferred").reduce(partial(_follow, kind)).checkpoint()
        known, count = resolved + followed, sum(followed.reports())
        crossed, is_growing = count, count > crossed
    return known


def _follow(kind: NodeKind, block: int, inbox: Inbox) -> Iterator[Message]:
    if inbox["deferred"]:
        pages = Parcel.join(inbox["pages"] + inbox["deferred"], kind)
        targets, receivers = pages.columns("deferred", "target", "block")
        is_followed = _choose(pages).followed[targets]
        followed = Parcel.of(pages.names, followed={"page": targets})
        yield from followed.deal("pages", followed=np.where(is_followed, receivers, -1))
        yield report(np.count_nonzero(receivers[is_followed] != block))


def _choose(pages: Parcel) -> PageNodes:
    """The nodes among the pages whose chains end in one block."""
    steps = Steps.combine(Steps(*pages.columns("steps", "source", "target", "reason")))
    deferred = np.array(pages.columns("deferred", "source", "target"))
    reach = Reach(pages.marks("followed"), pages.marks("nofollowed"), deferred)
    state = _with_unlinked(_state_of(pages, "states"), steps, *pages.columns("unlinked", "page", "time"))
    return choose_nodes(steps, state, pages.marks("is_page"), pages.columns("loops", "page")[0], reach)


def _state_of(pages: Parcel, table: str) -> FetchState:
    state, ids = pages.states(table)
    return state.scatter(ids, len(pages.names))


def _with_unlinked(state: FetchState, steps: Steps, pages: Ints, times: Ints) -> FetchState:
    """Add the times at which other blocks' links left some pages. They count for untried pages only."""
    spellings = steps.take(np.isin(steps.reasons, (Merge.SPELLING, Merge.PARAMETER)))
    unlinked_at, counts = np.array(state.unlinked_at), np.ones(len(pages), bool)
    for spelling in (pages, spellings.follow(pages)):
        counts &= ~state.has(Flag.TRIED)[spelling]
        np.maximum.at(unlinked_at, spelling[counts], times[counts])
    return state.updated(unlinked_at=unlinked_at)


def send_to_blocks(router: Router, block: int, inbox: Inbox) -> Iterator[Message]:
    """Send what the final blocks are assembled from."""
    kind, options = router.kind, router.options
    pages = Parcel.join(inbox["pages"] + inbox["details"], kind)
    chosen = _choose(pages)
    nodes = chosen.nodes(pages.names, kind, options.private_suffixes)
    graph = PageGraph(nodes, chosen.state.take(chosen.is_node), [], _tables(pages, chosen, router))
    links = pages.tables.get("links", NO_LINKS)
    links = links.filter(chosen.is_node[to_numpy(links["source"])])
    names, tables = Parcel.of(pages.names, links=links).trimmed()
    link_ends, links = Nodes(kind, names, options.private_suffixes), tables["links"]

    found = [are_on_sites(nodes.hosts.names, [site]).any() for site in options.sites]
    yield Message(0, "sites", np.array(found, np.int64))
    if options.sites:
        graph = within_sites(graph, options.sites)
        is_kept: Bools = are_on_sites(link_ends.hosts.names, options.sites)[link_ends.hosts.ids]
        links = links.filter(is_kept[to_numpy(links["source"])] & is_kept[to_numpy(links["target"])])
    yield from _send_nodes(graph, router, block % len(router.nodes))
    yield from _send_links(link_ends, links, router)


def _tables(pages: Parcel, chosen: PageNodes, router: Router) -> Tables:
    """As in `page_graph`, but the rows of `texts` get URLs and nodes, since a shuffle would renumber them."""
    names, own = pages.names, _state_of(pages, "own_states")
    wanted = pages.tables.keys() & {"robots", "sitemaps", "redirects", "prose", "link_kinds"}
    spelling = Spelling(router.options.strip_params, table_of(pages.tables, "parameters"))
    by_page = {name: pages.tables[name] for name in wanted}
    tables = tables_by_node(by_page, names, chosen, own, spelling if router.merges_duplicates else None)
    if texts := pages.tables.get("texts"):
        ids = to_numpy(texts["page"])
        tables["texts"] = with_columns(texts, url=names.take(ids), node=chosen.node_of[ids]).drop("page")
    return tables


def _send_nodes(graph: PageGraph, router: Router, spare: int) -> Iterator[Message]:
    """The rows of tables go with their nodes, and those that have no node to the block `spare`."""
    nodes, state, tables = graph.nodes, graph.state, graph.tables
    names, aliases, firsts, ends = nodes.names, nodes.aliases, nodes.aliases, nodes.alias_targets
    if (groups := LinkRules(nodes, router.options).groups) is not None:
        names, state = groups.names, state.merged(groups.ids, len(groups))
        tables = {name: table for name, table in tables.items() if name not in PAGE_TABLES}
        aliases, places = sort_distinct(hosts_of(aliases, nodes.kind).dictionary_decode(), "host")
        rows = np.unique(places, return_index=True)[1]
        firsts, ends = firsts.take(rows), groups.ids[ends[rows]]

    parcel = Parcel(names, {"states": state_table(state, np.arange(len(names))), **tables})
    yield from parcel.send("parcels", router.nodes.blocks_of_sorted(names), spare)
    for block, span in router.nodes.spans(aliases):
        table = pa.table({"alias": aliases[span], "first_page": firsts[span], "end": names.take(ends[span])})
        yield Message(block, "aliases", table)


def _send_links(nodes: Nodes, links: pa.Table, router: Router) -> Iterator[Message]:
    """Send each link to its source's block, and tell its target's block about the ghost."""
    rules = LinkRules(nodes, options := router.options)
    ends, keep = rules.apply(ends_of(links))
    names, links = nodes.names, with_columns(links, source=ends.rows, target=ends.columns).filter(keep)
    if rules.groups is not None:  # equal links go as one, so that few are sent between hosts or domains
        names, links = rules.groups.names, _counted(links) if options.weighted else distinct(links)
    if options.undirected:
        back = with_columns(links, source=links["target"], target=links["source"])
        links = pa.concat_tables([links, back.filter(np.not_equal(*ends_of(links)[:2]))])
    blocks, ends = router.nodes.blocks_of_sorted(names), ends_of(links)
    crossing = ends.take(blocks[ends.rows] != blocks[ends.columns])
    ghosts = distinct(pa.table({"page": crossing.columns, "block": blocks[crossing.rows]}))
    return Parcel.of(names, links=links, ghosts=ghosts).send("parcels", blocks)


def _counted(links: pa.Table) -> pa.Table:
    keys = [name for name in links.column_names if name != "repeats"]
    counted = with_columns(links, repeats=link_column(links, "repeats"))
    sums = counted.group_by(keys, use_threads=False).aggregate([("repeats", "sum")])
    return sums.rename_columns([*keys, "repeats"])
