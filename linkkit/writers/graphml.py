"""A graph as GraphML (graphml.graphdrawing.org), which Gephi, Cytoscape, networkx and igraph read."""

from typing import BinaryIO

import pyarrow as pa

from linkkit._runtime import resources
from linkkit.writers import Stream
from linkkit.writers.text import joined_lines, xml_text

_HEAD = b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
_WEIGHT_KEY = b'<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'


def write_graphml(nodes: Stream, links: Stream, sink: BinaryIO) -> None:
    """A node's id is its name. `links` has the columns `source` and `target`, and may have `weight`."""
    sink.write(_HEAD + (_WEIGHT_KEY if "weight" in links.schema.names else b""))
    sink.write(b'<graph edgedefault="directed">\n')
    sink.writelines(resources.imap(_node_lines, nodes.batches))
    sink.writelines(resources.imap(_edge_lines, links.batches))
    sink.write(b"</graph>\n</graphml>\n")


def _node_lines(batch: pa.RecordBatch) -> memoryview:
    return joined_lines('<node id="', xml_text(batch.column(0)), '"/>')


def _edge_lines(batch: pa.RecordBatch) -> memoryview:
    start = '<edge source="', xml_text(batch["source"]), '" target="', xml_text(batch["target"])
    if "weight" not in batch.schema.names:
        return joined_lines(*start, '"/>')
    return joined_lines(*start, '"><data key="weight">', xml_text(batch["weight"]), "</data></edge>")
