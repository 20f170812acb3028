"""Blocks of pages to blocks of hosts or domains. Each block merges its own pages before anything is sent."""

from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np
import pyarrow as pa

from linkkit._runtime.arrays import to_numpy
from linkkit.graph import FetchState, Groups, Nodes
from linkkit.graph.nodes import locate
from linkkit.options import GraphOptions, Level
from linkkit.resolve.facts import link_column
from linkkit.resolve.graphs import merge_state
from linkkit.spark.load.blocks import Block, joined_links, settle, with_own_names
from linkkit.spark.load.partitioner import Partitioner
from linkkit.spark.load.unresolved import UnresolvedBlock, renumbered
from linkkit.spark.runtime.shuffle import Inbox, Message
from linkkit.urls.domains import domains_of
from linkkit.urls.names import hosts_of, sort_distinct


def host_partitioner(partitioner: Partitioner) -> Partitioner:
    """The same ranges of hosts, so that most of what is merged stays in its block."""
    return Partitioner("host", sorted({(host, "") for host, _ in partitioner.starts}))


def merge_pages(
    block: Block, level: Level, columns: list[str], partitioner: Partitioner
) -> Iterator[Message]:
    """Send each group's state, and its links with these optional columns, to the group's owner."""
    groups, own = (_groups(nodes, level) for nodes in (block.nodes(), block.own_nodes()))
    state, links = merge_state(block.state, own), _combined(renumbered(block.links, groups.ids), columns)
    for owner, span in partitioner.spans(own.names):
        yield Message(owner, "state", (own.names[span], state.take(np.arange(span.start, span.stop))))
    sources = to_numpy(links["source"])
    for owner, span in partitioner.spans(groups.names):
        if len(part := links[slice(*np.searchsorted(sources, [span.start, span.stop]).tolist())]):
            yield Message(owner, "links", with_own_names(part, groups.names))
    # A host whose pages all moved away becomes an alias of where the first of them went.
    hosts, places = sort_distinct(hosts_of(block.aliases, block.kind).dictionary_decode(), "host")
    ends = hosts_of(
        block.alias_ends.take(np.unique(places, return_index=True)[1]), block.kind
    ).dictionary_decode()
    ends = ends if level == "host" else domains_of(ends, block.options.private_suffixes)
    for owner, span in partitioner.spans(hosts):
        yield Message(owner, "aliases", (block.exchange.block, hosts[span], ends[span]))


def unresolved_groups(
    number: int, inbox: Inbox, partitioner: Partitioner, options: GraphOptions
) -> Iterator[Message]:
    empty = UnresolvedBlock.of([], partitioner.kind)
    names, links = joined_links(inbox["links"] or [(empty.pages, empty.links)], partitioner.kind)
    listed, states = zip((empty.pages, empty.state), *inbox["state"], strict=True)
    own = Groups(*sort_distinct(pa.concat_arrays(listed), partitioner.kind))
    columns = zip(*((state.flags, state.tries, state.last_tried) for state in states), strict=True)
    state = merge_state(FetchState(*map(np.concatenate, columns)), own)

    groups = replace(empty, pages=own.names, is_page=np.ones(len(own), bool), state=state)
    unresolved, ids = replace(groups, marks=np.zeros(len(own), np.uint8)).with_pages(
        [names], partitioner.kind
    )
    yield from replace(unresolved, links=renumbered(links, ids)).announced(number, partitioner, options)
    yield from (Message(number, "aliases", aliases) for aliases in inbox["aliases"])


def settle_groups(number: int, inbox: Inbox, partitioner: Partitioner, options: GraphOptions) -> Block:
    block = settle(number, inbox, partitioner, options)
    if not inbox["aliases"]:
        return block
    _, hosts, ends = zip(*sorted(inbox["aliases"], key=itemgetter(0)), strict=True)
    aliases, places = sort_distinct(pa.concat_arrays(hosts), partitioner.kind)
    firsts = pa.concat_arrays(ends).take(np.unique(places, return_index=True)[1])
    moved = locate(aliases, block.names, partitioner.kind) < 0
    return replace(block, aliases=aliases.filter(moved), alias_ends=firsts.filter(moved))


def _groups(nodes: Nodes, level: Level) -> Groups:
    return nodes.hosts if level == "host" else nodes.domains


def _combined(links: pa.Table, columns: list[str]) -> pa.Table:
    """Equal links as one, by source."""
    table = pa.table({name: link_column(links, name) for name in ("source", "target", *columns)})
    keys = [name for name in table.column_names if name != "repeats"]
    distinct = table.group_by(keys, use_threads=False).aggregate(
        [("repeats", "sum")] * ("repeats" in columns)
    )
    return distinct.rename_columns([*keys, "repeats"][: distinct.num_columns]).sort_by("source")
