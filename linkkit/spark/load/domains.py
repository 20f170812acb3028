"""Regrouping the blocks by domain, so that a task can run the local engine's functions of whole domains."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy, with_columns
from linkkit.crawl.origins import robots_urls
from linkkit.graph import Graph, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.tables import Tables, table_of
from linkkit.options import GraphOptions, NodeKind
from linkkit.resolve.link_kinds import with_sorted_dictionary
from linkkit.spark.load.graph import Block
from linkkit.spark.load.parcels import NO_LINKS, Parcel, ends_of, state_table
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.names import node_order


def send_by_domain(
    block: Block, partitioner: Partitioner, values: pa.Table, wanted: Bools
) -> Iterator[Message]:
    """Send the wanted nodes, with their rows of `values`, and all that the tables say of each domain."""
    names, states = block.own_nodes().names, state_table(block.state, np.arange(len(wanted)))
    owners = np.where(wanted, partitioner.blocks_by_domain(names, partitioner.kind), -1)
    routes = {name: _routes(table, owners, partitioner) for name, table in block.tables.items()}
    receivers = np.unique(np.concatenate([owners, *(route.ravel() for route in routes.values())]))
    for receiver in receivers[receivers >= 0].tolist():
        tables = {name: block.tables[name].filter((routes[name] == receiver).any(axis=0)) for name in routes}
        # A URL may redirect to a page of another domain, which then goes along, but is not a candidate.
        ends = (to_numpy(table["node"]) for table in tables.values() if "node" in table.column_names)
        members = np.setdiff1d(np.concatenate([np.flatnonzero(owners == receiver), *ends]), [-1])
        tables |= {"states": states.take(members), "values": values.take(members)}
        yield Message(receiver, "domains", Parcel(names, tables).trimmed())


def send_inner_links(block: Block, partitioner: Partitioner) -> Iterator[Message]:
    """Send the links within each domain."""
    links, domains = ends_of(block.links), block.nodes.domains.ids
    inner = block.links.select(["source", "target"]).filter(domains[links.rows] == domains[links.columns])
    owners = partitioner.blocks_by_domain(block.nodes.names, partitioner.kind)
    return Parcel.of(block.nodes.names, links=inner).send("domains", owners)


def domains_received(inbox: Inbox, kind: NodeKind, options: GraphOptions) -> tuple[Graph, pa.Table]:
    """The graph of a task's domains, and the values of its nodes."""
    parcel = Parcel.join(inbox["domains"], kind)
    (state, ids), (names, tables) = parcel.states("states"), parcel
    state, values = state.take(order := np.argsort(ids)), tables.pop("values").take(order)
    inlinks = assemble([ends_of(tables.pop("links", NO_LINKS)).reversed()], len(names))
    del tables["states"]
    nodes = Nodes(kind, names, options.private_suffixes)
    return Graph(nodes, lambda: inlinks, lambda: state, options, _as_built_locally(tables)), values


def _routes(table: pa.Table, owners: Ints, partitioner: Partitioner) -> Ints:
    """The tasks that each row goes to, or -1: that of its URL's domain, and that of its node's."""
    routes = np.full((2, len(table)), -1)
    if key := next((name for name in ("origin", "url") if name in table.column_names), None):
        urls = table[key].combine_chunks()
        routes[0, to_numpy(urls.is_valid())] = partitioner.blocks_by_domain(
            robots_urls(urls.drop_null()), "url"
        )
    if "node" in table.column_names:
        routes[1] = np.append(owners, -1)[to_numpy(table["node"])]
    return routes


def _as_built_locally(tables: dict[str, pa.Table]) -> Tables:
    """Tables that came in parts, in the order that the local engine gives them, since that breaks ties."""
    for name, table in tables.items():
        encoded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
        if encoded and len(table):
            columns = {column: with_sorted_dictionary(table[column].chunks) for column in encoded}
            order = np.lexsort([to_numpy(columns[column].indices) for column in encoded[::-1]])
            tables[name] = with_columns(table, **columns).take(order)
        elif "url" in table.column_names:
            tables[name] = table.take(node_order(table["url"].combine_chunks(), "url"))
    if (texts := tables.get("texts")) is not None:
        tried = table_of(tables, "tried")
        tables["tried"] = with_columns(tried, text=places_in(tried["url"], texts["url"]).astype(np.int32))
        is_not_in_tried = places_in(texts["url"], tried["url"]) < 0
        of_nodes = np.flatnonzero(is_not_in_tried & (to_numpy(texts["node"]) >= 0))
        tables["node_texts"] = pa.table({"node": texts["node"].take(of_nodes), "text": of_nodes})
    return tables
