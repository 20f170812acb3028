"""Anchor text, counted in the block of each link's source and then summed."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from linkkit._runtime.arrays import to_numpy
from linkkit.options import NodeKind
from linkkit.resolve.facts import link_column
from linkkit.spark.load.graph import PartitionedGraph
from linkkit.spark.runtime.results import Result
from linkkit.spark.runtime.shuffle import Inbox
from linkkit.structure.anchors import count_anchors, find_pages
from linkkit.urls.names import hosts_of, reverse_labels


def ranked_anchors(graph: PartitionedGraph, nodes: Sequence[str], words: bool, limit: int | None) -> Result:
    kind, weighted, wanted = graph.kind, graph.options.weighted, None
    if nodes:
        excerpt = graph.excerpt(pa.array(nodes, pa.string()))
        wanted = excerpt.names.take(find_pages(nodes, excerpt))

    def rows(inbox: Inbox) -> pa.Table:
        (block,) = inbox["block"]
        links, texts = block.link_arrays(), link_column(block.links, "anchor")
        if wanted is not None:
            keep = to_numpy(pc.is_in(block.nodes.names, wanted))[links.columns]
            links, texts = links.take(keep), texts.filter(keep)
        counts = count_anchors([(links, texts)], weighted, words)
        names = block.nodes.names.take(counts["node"]).combine_chunks()
        return counts.set_column(0, "node", names).append_column("order", _first_key(names, kind))

    count, order = pa.float64() if weighted else pa.int64(), pa.int64() if kind == "name" else pa.string()
    schema = pa.schema({"node": pa.string(), "text": pa.string(), "count": count, "order": order})
    totals = graph.blocks.tabulate(rows, schema).summed("count")
    return totals.ranked(["node", "text", "count"], ["count"], ["order", "node", "text"], limit)


def _first_key(names: pa.Array, kind: NodeKind) -> pa.Array:
    """Sorting by this and then by the name gives node order."""
    if kind == "name":
        return pc.binary_length(names)
    hosts = hosts_of(names, kind)
    return reverse_labels(hosts.dictionary).take(hosts.indices)
