"""Regrouping the blocks by domain, so that a task can run the local engine's functions of whole domains."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import Bools, Ints, places_in, to_numpy, with_columns
from linkkit.crawl.origins import robots_urls
from linkkit.graph import Graph, Nodes
from linkkit.graph.assemble import assemble
from linkkit.graph.tables import Tables, table_of
from linkkit.options import GraphOptions
from linkkit.resolve.link_kinds import with_sorted_dictionary
from linkkit.spark.load.blocks import Block
from linkkit.spark.load.parcels import NO_LINKS, Parcel, ends_of, state_table
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.names import hosts_of, node_order


class DomainOwners(NamedTuple):
    """Gives each domain to one task: that of the block in which the domain starts."""

    partitioner: Partitioner
    options: GraphOptions

    def of_names(self, names: pa.Array) -> Ints:
        if self.partitioner.kind == "name":
            return self.partitioner.blocks_of(names)
        return self._of_hosts(hosts_of(names, self.partitioner.kind))

    def of_origins(self, origins: pa.Array) -> Ints:
        """A URL will do too, since only its host counts."""
        return self._of_hosts(hosts_of(robots_urls(origins), "url"))

    def send(self, block: Block, values: pa.Table, wanted: Bools, with_links: bool) -> Iterator[Message]:
        """Send the wanted nodes, with their rows of `values`, and all that the tables say of each domain."""
        nodes, states = block.own_nodes(), state_table(block.state, np.arange(len(wanted)))
        owners = np.append(np.where(wanted, self.of_names(nodes.names), -1), -1)  # the last is for node -1
        routes = {name: self._routes(table, owners) for name, table in block.tables.items()}
        receivers = np.unique(np.concatenate([owners, *(route.ravel() for route in routes.values())]))
        for receiver in receivers[receivers >= 0].tolist():
            tables = {
                name: block.tables[name].filter((routes[name] == receiver).any(axis=0)) for name in routes
            }
            # A URL may redirect to a page of another domain, which then goes along, but is not a candidate.
            ends = (to_numpy(table["node"]) for table in tables.values() if "node" in table.column_names)
            members = np.unique(np.concatenate([np.flatnonzero(owners == receiver), *ends]))
            members = members[members >= 0]
            tables |= {"states": states.take(members), "values": values.take(members)}
            yield Message(receiver, "domains", Parcel(nodes.names, tables).trimmed())
        if with_links:
            links, domains = ends_of(block.links), block.nodes().domains.ids
            inner = block.links.select(["source", "target"]).filter(
                domains[links.rows] == domains[links.columns]
            )
            yield from Parcel(block.names, {"links": inner}).send("domains", self.of_names(block.names))

    def receive(self, inbox: Inbox) -> tuple[Graph, pa.Table]:
        """The graph of a task's domains, with only the links within each, and the values of its nodes."""
        parcel = Parcel.join(inbox["domains"], self.partitioner.kind)
        (state, ids), (names, tables) = parcel.states("states"), parcel
        state, values = state.take(order := np.argsort(ids)), tables.pop("values").take(order)
        inlinks = assemble([ends_of(tables.pop("links", NO_LINKS)).reversed()], len(names))
        del tables["states"]
        nodes = Nodes(self.partitioner.kind, names, self.options.private_suffixes)
        return Graph(nodes, lambda: inlinks, lambda: state, self.options, _as_built_locally(tables)), values

    def _of_hosts(self, hosts: pa.DictionaryArray) -> Ints:
        return self.partitioner.blocks_by_domain(hosts, self.options.private_suffixes)

    def _routes(self, table: pa.Table, owners: Ints) -> Ints:
        """For each of a table's columns that names a URL or a node, the task that each row goes to for it."""
        routes = [np.full(len(table), -1)]
        if "node" in table.column_names:
            routes.append(owners[to_numpy(table["node"])])
        if key := next((name for name in ("origin", "url") if name in table.column_names), None):
            urls = table[key].combine_chunks()
            routes[0][to_numpy(urls.is_valid())] = self.of_origins(urls.drop_null())
        return np.array(routes)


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
