"""A graph's links as a table, as a scipy matrix, or as GraphML (graphml.graphdrawing.org)."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from linkkit._runtime import files, resources
from linkkit._runtime.arrays import spans
from linkkit.graph import Graph
from linkkit.options import StrPath
from linkkit.writers import BATCH_ROWS, Stream, open_output, save_table
from linkkit.writers.text import joined_lines, xml_text

_HEAD = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
_WEIGHT_KEY = b'<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'


def export(graph: Graph) -> Stream:
    """`source` and `target` in node order, with `weight` if the graph is weighted."""
    links = graph.outlinks

    def batch(block: slice) -> pa.RecordBatch:
        return graph.named(links.links_in(block))

    batches = resources.imap(batch, links.blocks(BATCH_ROWS))
    return Stream(batch(slice(0, 0)).schema, batches, links.link_count)


def save_matrix(graph: Graph, path: StrPath) -> Path:
    """Save the matrix for `scipy.sparse.load_npz`, and return the path of the node table beside it."""
    from scipy.sparse import save_npz

    files.format_of(path, ["npz"])
    resources.require_memory(8 * graph.link_count, f"a scipy matrix of {graph.link_count:,} links")
    table_path = Path(path).with_suffix(".nodes.tsv")
    table = pa.table({"id": np.arange(graph.node_count), "node": graph.nodes.names})
    with files.transaction(graph.inputs), files.replacing(path) as sink:
        save_npz(sink, graph.to_scipy(), compressed=False)
        save_table(table, table_path, header=True)
    return table_path


def save_graphml(graph: Graph, path: StrPath) -> None:
    """Write a graph as GraphML, with its weights if it has any."""
    files.format_of(path, ["graphml", "xml"])
    with files.transaction(graph.inputs), open_output(path) as sink:
        write_graphml(graph, sink)


def write_graphml(graph: Graph, sink: BinaryIO, limit: int | None = None) -> None:
    """Write every node, and all the links or the first `limit`, to a stream. A node's id is its name."""
    names, links = graph.nodes.names, export(graph).head(limit)
    sink.write(_HEAD + (_WEIGHT_KEY if "weight" in links.schema.names else b""))
    sink.write(b'<graph edgedefault="directed">\n')
    nodes = (names[span] for span in spans(len(names), BATCH_ROWS))
    sink.writelines(resources.imap(lambda some: joined_lines('<node id="', xml_text(some), '"/>'), nodes))
    sink.writelines(resources.imap(_edge_lines, links.batches))
    sink.write(b"</graph>\n</graphml>\n")


def _edge_lines(batch: pa.RecordBatch) -> memoryview:
    start = '<edge source="', xml_text(batch["source"]), '" target="', xml_text(batch["target"])
    if "weight" not in batch.schema.names:
        return joined_lines(*start, '"/>')
    return joined_lines(*start, '"><data key="weight">', xml_text(batch["weight"]), "</data></edge>")
